package gpu

import (
	"fmt"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/gpupage"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// inventoryOf takes the labels of each row of one family, written like `gpu=0,pod=a`.
func inventoryOf(t *testing.T, family string, rows ...string) *gpupage.Inventory {
	var builder page.Builder
	for _, row := range rows {
		var labels page.Labels
		for label := range strings.SplitSeq(row, ",") {
			name, value, _ := strings.Cut(label, "=")
			labels = labels.With(name, strings.ReplaceAll(value, "+", ","))
		}
		builder.Add(family, labels.With("namespace", "ns"), 1)
	}
	built, err := builder.Page(nil)
	testbed.Must(t, err)
	set, err := mapping.New(mapping.Options{}, mapping.Builtin())
	testbed.Must(t, err)
	return set.MapGPUs(mapping.GPUInput{Page: built}, nil).Inventory()
}

func holder(name string, claim Claim) Holder {
	return Holder{Labels: page.Labels{}.With(naming.InstanceLabel, name), Claim: claim}
}

func configured(name string, gpus ...string) Holder { return holder(name, Claim{Configured: gpus}) }

func (h Holder) inPod(namespace string) Holder {
	h.Labels = h.Labels.With(naming.NamespaceLabel, namespace).With(naming.PodLabel, h.Name())
	return h
}

func TestShares(t *testing.T) {
	const dcgm, smi = "DCGM_FI_DEV_POWER_USAGE", "nvidia_smi_gpu_info"
	pod := func(name string) Holder { return holder(name, Claim{}).inPod("ns") }
	process := func(name string, pid int) Holder { return holder(name, Claim{PIDs: []int{pid}}) }
	everyWay := Claim{Configured: []string{"0"}, Assigned: []Assigned{{UUID: "GPU-C"}}, PIDs: []int{30}, DeviceIDs: []string{"4"}}
	five := inventoryOf(t, "gpu_gfx_activity", "gpu_id=0", "gpu_id=1,pod=a", "gpu_id=2,gpu_uuid=c", "gpu_id=3,kfd_process_id=31", "gpu_id=4")
	mig := inventoryOf(t, dcgm,
		"gpu=0,GPU_I_ID=1,GPU_I_PROFILE=3g.40gb,pod=a", "gpu=0,GPU_I_ID=2,GPU_I_PROFILE=1g.10gb,pod=other",
		"gpu=0,GPU_I_ID=3,GPU_I_PROFILE=2g.20gb")
	timeSliced := inventoryOf(t, dcgm, "gpu=0,pod=a", "gpu=0,pod=b", "gpu=0,pod=c", "gpu=0,pod=d")
	processes := inventoryOf(t, smi, "index=0,pid=31", "index=0,pid=32", "index=0,pid=99", "index=1,pid=41")
	ancestry := Ancestry{31: {30, 1}, 32: {31, 30, 1}, 41: {40, 30, 1}, 99: {1}}

	for _, c := range []struct {
		name      string
		inventory *gpupage.Inventory
		holders   []Holder
		want      string
	}{
		{"the config comes first", five, []Holder{holder("a", everyWay).inPod("ns")}, "a 0 config 1"},
		{"then the pod", five, []Holder{holder("a", Claim{Configured: []string{"9"}}.Or(everyWay)).inPod("ns")}, "a 1 pod 1"},
		{"then GPUStack", five, []Holder{holder("a", Claim{Configured: []string{"9"}}.Or(everyWay)).inPod("other")}, "a 2 gpustack 1"},
		{"then processes", five, []Holder{holder("a", Claim{PIDs: []int{30}, DeviceIDs: []string{"4"}})}, "a 3 process 1"},
		{"then Docker", five, []Holder{holder("a", Claim{PIDs: []int{70}, DeviceIDs: []string{"4", "nvidia.com/gpu=GPU-C"}})},
			"a 2 docker 1; a 4 docker 1"},
		{"all or unknown is nothing", five, []Holder{holder("a", Claim{
			Assigned: []Assigned{{Position: 0}}, DeviceIDs: []string{"all", "nvidia.com/gpu=all", "example.com/nic=0", ""},
		})}, ""},
		{"a GPU that is named twice", five, []Holder{configured("a", "2", "GPU-C")}, "a 2 config 1"},
		{"two holders split it", five, []Holder{configured("a", "0"), configured("b", "0", "4")}, "a 0 config 0.5; b 0 config 0.5; b 4 config 1"},

		{"a time-sliced pod that the source names alone", five, []Holder{holder("a", Claim{TimeSliced: true}).inPod("ns")}, ""},
		{"one that it names with the others", timeSliced, []Holder{holder("a", Claim{TimeSliced: true}).inPod("ns")}, "a 0 pod 0.25"},
		{"pods that are not ours count", timeSliced, []Holder{pod("a")}, "a 0 pod 0.25"},
		{"a holder with no pod may be one of them", timeSliced, []Holder{configured("sidecar", "0")}, "sidecar 0 config 0.25"},
		{"a pod that the page hides", inventoryOf(t, dcgm, "gpu=0,pod=b"), []Holder{configured("a", "0").inPod("ns")}, "a 0 config 0.5"},
		{"pods that Ascend does not name", inventoryOf(t, "npu_chip_info_power", "id=0,pod_name=not_displayed_for_multi_pod"),
			[]Holder{configured("a", "0"), pod("not_displayed_for_multi_pod")}, "a 0 config 0.5"},

		{"a slice has its units", mig, []Holder{pod("a"), configured("b", "0/3")}, "a 0/1 pod 0.429; b 0/3 config 0.286"},
		{"the whole GPU's holder has the rest", mig, []Holder{pod("a"), configured("b", "0")}, "a 0/1 pod 0.429; b 0 config 0.429"},
		{"an A30 has four units", inventoryOf(t, dcgm, "gpu=0,modelName=NVIDIA A30,GPU_I_ID=1,GPU_I_PROFILE=2g.12gb,pod=a"),
			[]Holder{pod("a")}, "a 0/1 pod 0.5"},
		{"a slice by its UUID", inventoryOf(t, smi, "index=0,uuid=a,gpu_instance_id=2,mig_uuid=ee,profile=7g.80gb"),
			[]Holder{configured("a", "MIG-EE")}, "a 0/2 config 1"},
		{"AMD's partitions", inventoryOf(t, "gpu_gfx_activity",
			"gpu_id=4,gpu_partition_id=0,serial_number=s,pod=a", "gpu_id=5,gpu_partition_id=1,serial_number=s"),
			[]Holder{pod("a"), configured("b", "5")}, "a 4/0 pod 0.5; b 4/1 config 0.5"},

		{"descendants count once, and a stranger too", processes, []Holder{process("a", 30)}, "a 0 process 0.5; a 1 process 1"},
		{"the nearest ancestor owns a process", processes, []Holder{process("a", 30), process("b", 40)}, "a 0 process 0.5; b 1 process 1"},
		{"processes that may be the holder's own", processes, []Holder{configured("a", "0")}, "a 0 config 1"},
		{"a list of processes", inventoryOf(t, "gpu_gfx_activity", "gpu_id=0,kfd_process_id=31+41"),
			[]Holder{process("a", 31), process("b", 40)}, "a 0 process 0.5; b 0 process 0.5"},
	} {
		shares, _ := Attribute(c.inventory, c.holders, ancestry)
		var got []string
		for _, s := range shares {
			gpu := strings.TrimSuffix(s.Labels().Get("gpu")+"/"+s.Labels().Get("slice"), "/")
			got = append(got, fmt.Sprintf("%s %s %s %.3g", s.Holder.Name(), gpu, s.Method, s.Ratio))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, strings.Join(got, "; "), c.want)
		}
	}
}

func TestATargetsLabelsDoNotPassForAGPUs(t *testing.T) {
	h := configured("a", "0")
	h.Labels, h.Model = h.Labels.With("gpu", "a100").With("slice", "blue").With("method", "GET"), "qwen"
	shares, _ := Attribute(inventoryOf(t, "DCGM_FI_DEV_GPU_TEMP", "gpu=0"), []Holder{h}, nil)
	const want = `exported_gpu="a100",exported_method="GET",exported_slice="blue",` +
		`gpu="0",method="config",model_instance_name="a",model_name="qwen"`
	if got := shares[0].Labels().String(); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
