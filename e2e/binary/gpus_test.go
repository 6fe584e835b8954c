package binary

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestCapturedGPUPagesGiveTheExpectedValues(t *testing.T) {
	t.Parallel()
	dir := testbed.Shared(t, "gpus")
	rows := correctedRows(t, dir, 2, 3)
	source, smi := testbed.StartEngine(t, "", ""), testbed.NewNvidiaSMI(t, "", "")
	byURL := testbed.StartExporter(t, "--gpus.url", source.Listener.Addr().String())
	bySMI := smi.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", "gpus: {nvidia_smi: true}"))

	pages := map[string]map[string]testbed.Page{}
	for _, row := range rows {
		file, gpu, family, wanted := row[0], row[1], row[2], row[3]
		if pages[file] == nil {
			content, exporter := testbed.ReadFile(t, dir, file), byURL
			if strings.HasSuffix(file, ".csv") {
				exporter = bySMI
			}
			source.Serve("/metrics", content)
			smi.Print(content, "")
			explained := runExplain(t, 0, content, "-", "--output=metrics")
			pages[file] = map[string]testbed.Page{"served": exporter.Scrape(t), "explained": testbed.ParsePage(t, explained)}
			if err := pages[file]["served"].Select("inference_exporter_gpu_source_up").Is(1); err != nil {
				t.Errorf("%s: %v", file, err)
			}
		}
		index, slice, _ := strings.Cut(gpu, "/")
		want, err := strconv.ParseFloat(wanted, 64)
		count := 1
		if err != nil {
			count = 0
		}
		for how, page := range pages[file] {
			if got := page.Select("gpustack:"+family, "gpu="+index, "slice="+slice); len(got) != count || math.Abs(got.Sum()-want) > 1e-9*want {
				t.Errorf("%s, %s: %s of GPU %s is %v, want %s", file, how, family, gpu, got, wanted)
			}
		}
	}
}

const twoGPUs = `DCGM_FI_DEV_POWER_USAGE{gpu="0",UUID="GPU-aaaaaaaa-0000-0000-0000-000000000000",modelName="NVIDIA H100 PCIe"} 300
DCGM_FI_DEV_POWER_USAGE{gpu="1",UUID="GPU-bbbbbbbb-0000-0000-0000-000000000000",modelName="NVIDIA L4"} 70
`

func gpuStatus(t *testing.T, exporter *testbed.Exporter) collector.GPUStatus {
	t.Helper()
	var status struct{ GPUs collector.GPUStatus }
	testbed.Must(t, json.Unmarshal([]byte(exporter.Get(t, "/api/v1/status")), &status))
	return status.GPUs
}

func TestGPUsFromTheConfigFile(t *testing.T) {
	source, dir := testbed.StartEngine(t, twoGPUs, ""), t.TempDir()
	engine := testbed.StartEngine(t, `vllm:num_requests_running{model_name="qwen"} 1`+"\n", "0.17.0")
	t.Setenv("GPU_EXPORTER", source.Listener.Addr().String())
	writeConfig := func(gpus string) string {
		return testbed.WriteFile(t, dir, "config.yml", fmt.Sprintf(`
gpus:
  url: "me:hunter2@${GPU_EXPORTER}"
  price_per_hour: {"*h100*": 2.5, "*": 0.8, "*L4": 9}
targets: [{name: a, url: %q, gpus: %s}]
`, engine.URL, gpus))
	}
	exporter := testbed.StartExporter(t, "--config.file", writeConfig("[0, 7]"))
	const share = "gpustack:instance_gpu_share_ratio"

	if status := gpuStatus(t, exporter); status.State != collector.Pending || source.Requests() != "" {
		t.Errorf("before a scrape the source is %s, and the status must not ask it", status.State)
	}
	page := exporter.Scrape(t)
	testbed.Must(t, errors.Join(
		page.Select("gpustack:gpu_price_per_hour", "gpu=0").Is(2.5),
		page.Select("gpustack:gpu_price_per_hour", "gpu=1").Is(0.8),
		page.Select(share, "model_instance_name=a", "model_name=qwen", "gpu=0", "method=config").Is(1),
		page.Select(share).Count(1)))
	testbed.Contains(t, fmt.Sprint(gpuStatus(t, exporter)), "up dcgm-exporter", "NVIDIA H100 PCIe [{a  1 config}]", "a has 7 in its gpus")

	t.Run("a reload moves the share, and does not reset the target", func(t *testing.T) {
		engine.Handle("/metrics", testbed.Reply(http.StatusForbidden, ""))
		exporter.Scrape(t)
		writeConfig("[GPU-BBBBBBBB-0000-0000-0000-000000000000]")
		exporter.Signal(syscall.SIGHUP)
		testbed.Eventually(t, time.Minute, func() error { return exporter.Logged("Reloaded") })
		page := exporter.Scrape(t)
		testbed.Must(t, errors.Join(
			page.Select(share, "model_name=qwen", "gpu=1").Is(1), page.Select(share).Count(1),
			page.Select("inference_exporter_target_failures_total", "reason=auth").Is(2)))
	})
	t.Run("a failing source shows with advice, and no secret", func(t *testing.T) {
		source.Handle("/metrics", testbed.Reply(http.StatusUnauthorized, ""))
		testbed.Must(t, exporter.Scrape(t).Select("inference_exporter_gpu_source_up").Is(0))
		testbed.Contains(t, fmt.Sprint(gpuStatus(t, exporter)), "down", "HTTP 401", "gpus.http_client")
		testbed.Eventually(t, time.Minute, func() error { return exporter.Logged("GPU source is down") })
		if strings.Contains(exporter.Log.String()+exporter.Get(t, "/api/v1/status")+exporter.Get(t, "/"), "hunter2") {
			t.Error("the source's password is shown")
		}
	})
}

func TestExplainReadsGPUSources(t *testing.T) {
	t.Parallel()
	source := testbed.StartEngine(t, twoGPUs, "")
	for _, report := range []string{runExplain(t, 0, twoGPUs, "-"), runExplain(t, 0, "", source.URL)} {
		testbed.Contains(t, report, "GPU source dcgm-exporter", "from DCGM_FI_DEV_POWER_USAGE", `gpu="1"`,
			"Add DCGM_FI_DEV_CLOCK_THROTTLE_REASONS")
		if strings.Contains(report, "num_requests_running") {
			t.Errorf("a GPU source's report has an engine's families:\n%s", report)
		}
	}
	testbed.Contains(t, runExplain(t, 0, "\uFEFFindex, power.draw [W]\r\n\r\n0, 71.50 W\r\n", "-"), "GPU source nvidia-smi", `{gpu="0"} 71.5`)
	if report := runExplain(t, 0, "", "testdata/vllm-blocks.prom"); strings.Contains(report, "gpustack:gpu_") {
		t.Errorf("an engine's report has GPU families:\n%s", report)
	}
	testbed.Contains(t, testbed.Run(t, twoGPUs, "explain", "-", "--against", "testdata/vllm-blocks.prom").Stderr, "cannot be compared")
	testbed.Contains(t, testbed.Run(t, "", "explain", "-", "--runtime", "dcgm-exporter").Stderr, "unknown runtime")
}

func TestTheDemoHasGPUs(t *testing.T) {
	t.Parallel()
	page := testbed.StartExporter(t, "demo", "--incident", "gpu-fault").Scrape(t)
	testbed.Must(t, errors.Join(
		page.Select("gpustack:gpu_price_per_hour", "simulated=true").Count(8),
		page.Select("gpustack:instance_gpu_share_ratio", "model_name=demo-70b").Count(4),
		page.Select("gpustack:instance_gpu_share_ratio", "gpu=1", "model_instance_name="+enginesim.IncidentEngine).Is(1),
		page.Select("gpustack:gpu_last_xid", "gpu=1").Is(48)))
	if healthy := page.Select("gpustack:gpu_healthy").Sum(); healthy != 7 {
		t.Errorf("%v GPUs are healthy, want all but one", healthy)
	}

	own := testbed.StartExporter(t, "demo", "--gpus.url", testbed.StartEngine(t, twoGPUs, "").URL).Scrape(t)
	testbed.Must(t, errors.Join(own.Select("gpustack:gpu_info", "simulated=").Count(2), own.Select("gpustack:instance_gpu_share_ratio").Count(0)))
}
