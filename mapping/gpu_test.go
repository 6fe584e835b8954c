package mapping

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	pageoutput "github.com/inference-exporter/inference_exporter/internal/output"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// gpuCase wants exactly these samples of the families whose names start with only.
type gpuCase struct{ name, page, only, want string }

func (c gpuCase) checkMapped(t *testing.T, mapped *Mapped) {
	t.Helper()
	testbed.Gather(t, pageoutput.Group(mapped.Samples))
	lines := slices.DeleteFunc(strings.Split(render(t, mapped), "\n"), func(line string) bool { return !strings.HasPrefix(line, c.only) })
	if got := strings.ReplaceAll(strings.Join(lines, "; "), `"`, ""); got != c.want || mapped.Runtime == nil {
		t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
	}
}

func checkGPUCases(t *testing.T, set *Set, cases []gpuCase) {
	t.Helper()
	for _, c := range cases {
		c.checkMapped(t, set.MapGPUs(GPUInput{Page: read(t, c.page)}, nil))
	}
}

// rows writes samples of one name. Each row is like `gpu=0,pod=a 300`.
func rows(name string, rows ...string) (text string) {
	for _, row := range rows {
		labels, value, _ := strings.Cut(row, " ")
		text += fmt.Sprintf("%s{%s\"} %s\n", name, strings.NewReplacer("=", `="`, ",", `",`).Replace(labels), value)
	}
	return text
}

func TestDCGMRowsFoldAndNeverAdd(t *testing.T) {
	const power, util, used, free = "DCGM_FI_DEV_POWER_USAGE", "DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_DEV_FB_USED", "DCGM_FI_DEV_FB_FREE"
	const health, remap = "DCGM_EXP_GPU_HEALTH_STATUS", "DCGM_FI_DEV_ROW_REMAP_FAILURE"
	checkGPUCases(t, withBuiltIn(t), []gpuCase{
		{"pods repeat a GPU", rows(power, "gpu=0,pod=a 300", "gpu=0,pod=b 301"), "gpu_power", "gpu_power_watts{gpu=0} 301"},
		{"slices repeat a GPU", rows(power, "gpu=0,GPU_I_ID=1 90", "gpu=0,GPU_I_ID=2 91"), "gpu_power", "gpu_power_watts{gpu=0} 91"},
		{"the GPU's own row wins", rows(util, "gpu=0,pod=a 90", "gpu=0 40"), "gpu_util", "gpu_utilization_ratio{gpu=0} 0.4"},
		{"a slice's GPU_UTIL is not true", rows(util, "gpu=0,GPU_I_ID=1 0", "gpu=1 50") +
			rows("DCGM_FI_PROF_GR_ENGINE_ACTIVE", "gpu=0,GPU_I_ID=1 0.7", "gpu=1 0.1"),
			"gpu_util", "gpu_utilization_ratio{gpu=1} 0.5; gpu_utilization_ratio{gpu=0,slice=1} 0.7"},
		{"memory is the GPU's or its slices'", rows(used, "gpu=0 0", "gpu=0,GPU_I_ID=1 0", "gpu=1,GPU_I_ID=1 0"),
			"gpu_memory", "gpu_memory_used_bytes{gpu=0} 0; gpu_memory_used_bytes{gpu=1,slice=1} 0"},
		{"a total needs used, free and reserved", rows(used, "gpu=0 1", "gpu=1 1", "gpu=3 1") + rows(free, "gpu=0 1", "gpu=2 1", "gpu=3 1") +
			rows("DCGM_FI_DEV_FB_RESERVED", "gpu=0 0", "gpu=1 0", "gpu=2 0"),
			"gpu_memory_total", "gpu_memory_total_bytes{gpu=0} 2.097152e+06"},
		{"a total with a lost part", rows(used, "gpu=0 1") + rows(free, "gpu=0 1") + rows("DCGM_FI_DEV_FB_RESERVED", "gpu=0 x"),
			"gpu_memory_total", ""},
		{"sentinels", rows(power, "gpu=0 2147483634", "gpu=1 9223372036854775794", "gpu=2 140737488355330", "gpu=3 NaN", "gpu=4 -1",
			"gpu=5,pod=a 2147483634", "gpu=5,pod=b 70"), "gpu_power", "gpu_power_watts{gpu=5} 70"},
		{"real energy passes 2^31", rows("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "gpu=0 2147484000", "gpu=1 9223372036854775794"),
			"gpu_energy", "gpu_energy_joules_total{gpu=0} 2.147484e+06"},
		{"idle is not throttled", rows("DCGM_FI_DEV_CLOCK_THROTTLE_REASONS", "gpu=0 65", "gpu=1 9223372036854775794"), "gpu_throttled",
			"gpu_throttled{gpu=0,reason=hardware} 0; gpu_throttled{gpu=0,reason=power} 0; gpu_throttled{gpu=0,reason=thermal} 1"},
		{"a warning is healthy, and any failure is not",
			rows(health, "gpu=0,health_watch=a 10", "gpu=0,health_watch=b 10", "gpu=1,health_watch=a 0", "gpu=1,health_watch=b 20", "gpu=2 0") +
				rows(remap, "gpu=0 0", "gpu=1 0", "gpu=2 1"),
			"gpu_healthy", "gpu_healthy{gpu=0} 1; gpu_healthy{gpu=1} 0; gpu_healthy{gpu=2} 0"},
		{"a UUID that repeats is none", rows(power, "gpu=0,UUID=GPU-0 1", "gpu=1,UUID=GPU-0 2", "gpu=2,UUID=GPU-AB 3"),
			"gpu_power", "gpu_power_watts{gpu=0} 1; gpu_power_watts{gpu=1} 2; gpu_power_watts{gpu=2,gpu_uuid=ab} 3"},
		{"a switch is no GPU", rows(power, "gpu=0,modelName=L4,Hostname=h 1", "nvswitch=0 2"),
			"gpu_info", "gpu_info{gpu=0,gpu_model=L4,host=h,source=dcgm-exporter,vendor=nvidia} 1"},
	})
}

func TestOtherGPUExporters(t *testing.T) {
	info := rows("nvidia_smi_gpu_info", "uuid=ab,index=3 1")
	partitions := []string{"gpu_id=4,gpu_partition_id=0,serial_number=s ", "gpu_id=5,gpu_partition_id=1,serial_number=s "}
	amd := rows("amd_gpu_gfx_activity", partitions[0]+"50", partitions[1]+"0") + rows("amd_gpu_used_vram", partitions[0]+"0", partitions[1]+"0")
	checkGPUCases(t, withBuiltIn(t), []gpuCase{
		{"the index is on the info alone", info + rows("nvidia_smi_power_draw_watts", "uuid=ab 9"),
			"gpu_power", "gpu_power_watts{gpu=3,gpu_uuid=ab} 9"},
		{"with no index at all", rows("nvidia_smi_gpu_info", "uuid=ab 1") + rows("nvidia_smi_power_draw_watts", "uuid=ab 9"),
			"gpu_power", "gpu_power_watts{gpu=ab,gpu_uuid=ab} 9"},
		{"the latest Xid", info + rows("nvidia_smi_xid_last_timestamp_seconds", "uuid=ab,xid=79 100", "uuid=ab,xid=13 200"),
			"gpu_last", "gpu_last_xid{gpu=3,gpu_uuid=ab} 13"},
		{"a recovery action", info + rows("nvidia_smi_gpu_recovery_action", "uuid=ab 2") + rows("nvidia_smi_remapped_rows_failure", "uuid=ab 0"),
			"gpu_healthy", "gpu_healthy{gpu=3,gpu_uuid=ab} 0"},
		{"a card's activity is its first partition's", amd, "gpu_util", "gpu_utilization_ratio{gpu=4} 0.5"},
		{"memory is each partition's", amd, "gpu_memory", "gpu_memory_used_bytes{gpu=4,slice=0} 0; gpu_memory_used_bytes{gpu=4,slice=1} 0"},
		{"cards that share a placeholder serial", rows("gpu_gfx_activity", partitions[0]+"50", "gpu_id=5,gpu_partition_id=0,serial_number=s 20"),
			"gpu_util", "gpu_utilization_ratio{gpu=4} 0.5; gpu_utilization_ratio{gpu=5} 0.2"},
		{"AMD's unsupported values", rows("gpu_gfx_activity", "gpu_id=0 255") + rows("gpu_power_usage", "gpu_id=0 255", "gpu_id=1 65535"),
			"gpu_", "gpu_info{gpu=0,source=AMD,vendor=amd} 1; gpu_info{gpu=1,source=AMD,vendor=amd} 1; gpu_power_watts{gpu=0} 255"},
		{"Ascend's failed read, timestamp and model_name", rows("npu_chip_info_temperature", "id=0,model_name=910B 50 1767", "id=1 -1"),
			"gpu_temp", "gpu_temperature_celsius{gpu=0} 50"},
		{"GPUStack's unknown memory", rows("gpustack:worker_node_gram_total_bytes", "gpu_index=0 0", "gpu_index=1 8"),
			"gpu_memory", "gpu_memory_total_bytes{gpu=1} 8"},
	})
}

func TestRecordedGPUStackWorkerPages(t *testing.T) {
	for _, release := range []string{"v212", "v223", "main"} {
		checkGPUCases(t, withBuiltIn(t), []gpuCase{{
			release, testbed.ReadFile(t, testbed.Shared(t, "recorded", "gpustack", "gpus", release+"-worker-exporter-gpu.txt")),
			"gpu_util", "gpu_utilization_ratio{gpu=0} 0.4; gpu_utilization_ratio{gpu=1} 0.42",
		}})
	}
}

func TestGPUPagesThatMustNotBeServed(t *testing.T) {
	for want, text := range map[string]string{
		"nvidia_smi_last_collect_success is 0": "nvidia_smi_last_collect_success 0\n" + rows("nvidia_smi_gpu_info", "uuid=a,index=0 1"),
		"two UUIDs":                            rows("DCGM_FI_DEV_GPU_TEMP", "gpu=0,UUID=a 1", "gpu=0,UUID=b 1"),
		"two hosts":                            rows("gpu_gfx_activity", "gpu_id=0,hostname=a 1", "gpu_id=0,hostname=b 1"),
	} {
		testbed.Contains(t, fmt.Sprint(withBuiltIn(t).MapGPUs(GPUInput{Page: read(t, text)}, nil).GPUError()), want)
	}
}

func TestGPUTables(t *testing.T) {
	set := withBuiltIn(t)
	const header = "index, uuid, power.draw [W], clocks_event_reasons.active, gpu_recovery_action\n"
	for _, c := range []gpuCase{
		{"units", header + "0, GPU-A, 62.40 W, 0x0, None", "gpu_power", "gpu_power_watts{gpu=0,gpu_uuid=a} 62.4"},
		{"as Windows saves it", "\uFEFF" + strings.ToUpper(header) + "\r\n0, GPU-A, 62.40, 0x0, None\r\n", "gpu_power",
			"gpu_power_watts{gpu=0,gpu_uuid=a} 62.4"},
		{"missing values", header + "0, [N/A], [Unknown Error], N/A, [Not Supported]", "gpu_",
			"gpu_info{gpu=0,source=nvidia-smi,vendor=nvidia} 1"},
		{"a mask in hex", header + "0, N/A, 1, 0x0000000000000084, None", "gpu_throttled",
			"gpu_throttled{gpu=0,reason=hardware} 1; gpu_throttled{gpu=0,reason=power} 1; gpu_throttled{gpu=0,reason=thermal} 0"},
		{"words", header + "0, N/A, 1, 0x0, None\n1, N/A, 1, 0x0, Reboot\n2, N/A, 1, 0x0, Novel", "gpu_healthy",
			"gpu_healthy{gpu=0} 1; gpu_healthy{gpu=1} 0"},
		{"errors among the rows", "Unable to determine the device handle for GPU1: Unknown Error\n" + header +
			"0, N/A, 5, 0x0, None\nWARNING: a, b, c, d, e", "gpu_power", "gpu_power_watts{gpu=0} 5"},
		{"no header", "2, N/A, L4, 7, 1, 2, 70.5, 40", "gpu_power", "gpu_power_watts{gpu=2} 70.5"},
	} {
		table, err := set.SMI().ReadTables(nil, []byte(c.page))
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		c.checkMapped(t, set.MapGPUs(GPUInput{Page: table}, nil))
	}
}

func TestCapturedProcessesJoinTheirGPU(t *testing.T) {
	set, dir := withBuiltIn(t), testbed.Shared(t, "gpus")
	table, err := set.SMI().ReadTables(nil,
		[]byte(testbed.ReadFile(t, dir, "nvidia-smi-h200.csv")), []byte(testbed.ReadFile(t, dir, "nvidia-smi-h200-apps.csv")))
	testbed.Must(t, err)
	for name, read := range map[string]page.Page{"CSV": table, "page": read(t, testbed.ReadFile(t, dir, "nvidia_gpu_exporter-h200.prom"))} {
		gpus := set.MapGPUs(GPUInput{Page: read}, nil).Inventory().GPUs
		if len(gpus) != 1 || !slices.Equal(gpus[0].PIDs, []int{10291, 10293, 10309}) {
			t.Errorf("%s: got %d GPUs, the first %+v", name, len(gpus), gpus[0])
		}
	}
}

func FuzzGPUTable(f *testing.F) {
	f.Add("index, uuid, name, power.draw [W], clocks_event_reasons.active\n0, GPU-a, L4, 1 W, 0x4\n", "GPU-a, 7, 100\n")
	f.Add("0, GPU-a, \"L4\\, 7, 1, 2, 70.5, 40\n1, GPU-a, L4, [N/A], 1, 2, 70.5, 40", "gpu_uuid, pid\nGPU-b, x")
	set := withBuiltIn(f)
	f.Fuzz(func(t *testing.T, gpus, processes string) {
		if table, err := set.SMI().ReadTables(nil, []byte(gpus), []byte(processes)); err == nil {
			testbed.ParsePage(t, render(t, set.MapGPUs(GPUInput{Page: table}, nil)))
		}
	})
}

func TestASteadyGPUPageKeepsItsPlan(t *testing.T) {
	set, in := withBuiltIn(t), GPUInput{Page: read(t, rows("DCGM_FI_DEV_POWER_USAGE", "gpu=0 1")), Prices: []Price{{"*", 2}}}
	first := set.MapGPUs(in, nil)
	in.Page.Values = []float64{5}
	if second := set.MapGPUs(in, first); second.plan != first.plan || second.Samples[2].Value != 5 {
		t.Errorf("the page was planned again, or its values are old:\n%s", render(t, second))
	}
	in.Prices = []Price{{"*", 3}}
	testbed.Contains(t, render(t, set.MapGPUs(in, first)), `gpu_price_per_hour{gpu="0"} 3`)
}

func TestAFileAddsAndChangesGPUSources(t *testing.T) {
	set := withBuiltIn(t, layer(t, `
gpu_sources:
  - name: Gaudi
    detect: habanalabs_*
    labels: {uuid: UUID, index: device}
    unsupported: 7
    metrics: {gpu_power_watts: {from: habanalabs_power_mW, scale: 0.001}}
  - name: DCGM-Exporter
    labels: {index: card}
    metrics: {gpu_energy_joules_total: my_energy}
`))
	dcgm := rows("DCGM_FI_DEV_POWER_USAGE", "card=0,UUID=a 9") + rows("my_energy", "card=0 4")
	checkGPUCases(t, set, []gpuCase{
		{"a new source", rows("habanalabs_power_mW", "device=0 2000", "device=1 7"), "gpu_power", "gpu_power_watts{gpu=0} 2"},
		{"what a file changes", dcgm, "gpu_energy", "gpu_energy_joules_total{gpu=0,gpu_uuid=a} 4"},
		{"what it leaves", dcgm, "gpu_power", "gpu_power_watts{gpu=0,gpu_uuid=a} 9"},
	})
	if set.Runtime("Gaudi") != nil || set.Detect(read(t, dcgm).Shape) != nil {
		t.Error("a GPU source passes for a runtime")
	}
}

func TestMistakesInGPUSources(t *testing.T) {
	for source, want := range map[string]string{
		"{name: x, labels: {index: i}}":                                        "m.yml:1: gpu_sources[0]: a new GPU source needs detect",
		"{name: x, detect: x_*}":                                               "needs labels.index or labels.uuid",
		"{name: AMD, labels: {idx: i}}":                                        `unknown key "idx"`,
		"{name: AMD, labels: {index: a-b}}":                                    "not a valid label name",
		"{name: AMD, metrics: {num_requests_running: x}}":                      "is not a GPU reading; they are gpu_utilization_ratio",
		"{name: AMD, metrics: {gpu_info: x}}":                                  "is not a GPU reading",
		"{name: AMD, metrics: {gpu_healthy: {from: x, any_bit: 1, below: 2}}}": "not both",
		"{name: nvidia-smi, queries: [[index, --gpu-reset]]}":                  "expected one of nvidia-smi's fields",
		"{name: AMD}, {name: amd}":                                             "twice",
	} {
		parsed, err := Parse("m.yml", []byte("gpu_sources: ["+source+"]"))
		if err == nil {
			_, err = New(Options{}, Builtin(), parsed)
		}
		testbed.Contains(t, fmt.Sprint(err), want)
	}
}

// Before there were GPU families, a user's file could give their names to families of an engine.
func TestAUsersFamilyKeepsAGPUFamilysName(t *testing.T) {
	set := withBuiltIn(t, layer(t, `
metrics:
  gpu_power_watts: {type: gauge, help: Mine.}
  gpu_temperature_celsius: {type: counter}
  gpu_last_xid: {type: summary}
runtimes:
  - {name: Mine, detect: my_*, metrics: {gpu_power_watts: my_power, gpu_temperature_celsius: my_power, gpu_last_xid: my_xid}}
`))
	engine := set.Map(Input{Page: read(t, "my_power 5\n# TYPE my_xid summary\nmy_xid_sum 1\nmy_xid_count 1")}, nil)
	gpus := set.MapGPUs(GPUInput{Page: read(t, rows("DCGM_FI_DEV_POWER_USAGE", "gpu=0 9")+rows("DCGM_FI_DEV_XID_ERRORS", "gpu=0 0"))}, nil)
	both := testbed.ParsePage(t, render(t, &Mapped{Samples: slices.Concat(engine.Samples, gpus.Samples)}))
	for name, err := range map[string]error{
		"the engine's series":     both.Select("gpu_power_watts", "runtime=Mine").Is(5),
		"the GPU's, of that type": both.Select("gpu_power_watts", "gpu=0").Is(9),
		"the engine's summary":    both.Select("gpu_last_xid_count").Is(1),
		"the GPU's, of another":   both.Select("gpu_last_xid").Count(0),
	} {
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAGPUSourcesNoteIsOneLineAsARuntimesIs(t *testing.T) {
	set := withBuiltIn(t, layer(t, "gpu_sources:\n- name: dcgm-exporter\n  notes:\n  - |\n    Ours is\n    patched.\n"))
	got := set.MapGPUs(GPUInput{Page: read(t, rows("DCGM_FI_DEV_GPU_UTIL", "gpu=0 50"))}, nil).Explain().Notes
	if want := []string{"Ours is patched."}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestImpossibleReadingsAreAbsent(t *testing.T) {
	const amd, smi, worker = "gpu_id=0,gpu_partition_id=0 ", "index=0 ", "gpustack:worker_node_"
	strixHalo := rows("gpu_gfx_activity", amd+"0") + rows("gpu_package_power", amd+"0") + rows("gpu_edge_temperature", amd+"0")
	checkGPUCases(t, withBuiltIn(t), []gpuCase{
		{"0 W", strixHalo, "gpu_power", ""},
		{"0 degrees", strixHalo, "gpu_temp", ""},
		{"an idle GPU", strixHalo, "gpu_util", "gpu_utilization_ratio{gpu=0} 0"},
		{"another sensor stands in", rows("gpu_junction_temperature", amd+"0") + rows("gpu_edge_temperature", amd+"41"),
			"gpu_temp", "gpu_temperature_celsius{gpu=0} 41"},
		{"a code for watts", rows("smi_row", smi+"1") + rows("smi_power_draw", smi+"4294967") + rows("smi_power_limit", smi+"4294967"), "gpu_power", ""},
		{"a code for memory", rows("smi_row", smi+"1") + rows("smi_memory_used", smi+"4294967295"), "gpu_memory", ""},
		{"a GPU that the worker cannot read", rows(worker+"gram_total_bytes", "gpu_index=0 0", "gpu_index=1 8") +
			rows(worker+"gpu_utilization_rate", "gpu_index=0 0", "gpu_index=1 0"), "gpu_util", "gpu_utilization_ratio{gpu=1} 0"},
	})
}

func TestAGPUIsHealthyOnlyByAHealthWatch(t *testing.T) {
	checkGPUCases(t, withBuiltIn(t), []gpuCase{
		{"no watch", rows("DCGM_FI_DEV_XID_ERROR", "gpu=0 0", "gpu=1 31") + rows("DCGM_FI_DEV_ROW_REMAP_FAILED", "gpu=0 0", "gpu=1 1"),
			"gpu_healthy", "gpu_healthy{gpu=1} 0"},
		{"Xid 79 wins over a watch", rows("DCGM_FI_DEV_XID_ERROR", "gpu=0 31", "gpu=1 79") + rows("DCGM_EXP_GPU_HEALTH_STATUS", "gpu=0 0", "gpu=1 0"),
			"gpu_healthy", "gpu_healthy{gpu=0} 1; gpu_healthy{gpu=1} 0"},
	})
}
