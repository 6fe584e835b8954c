package gpustack

import (
	"slices"
	"testing"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// The recorded worker has the devices 0 and 2. It runs one instance on device 2, and another's follower on device 0.
func TestRecordedAssignments(t *testing.T) {
	dir := testbed.Shared(t, "recorded", "gpustack", "gpus")
	for _, release := range []string{"v212", "v223", "main"} {
		read := func(name string) []byte { return []byte(testbed.ReadFile(t, dir, release+"-"+name+".json")) }
		me := gpustacktest.Decode[struct{ Body struct{ Items []api.Worker } }](t, read("workers-me")).Body.Items[0]
		s := newSource(t, gpustacktest.Start(t, gpustacktest.V22))
		var result discovery.Result
		for _, name := range []string{"instance-single", "instance-distributed"} {
			instance := gpustacktest.Decode[struct{ Body api.Instance }](t, read(name)).Body
			s.models = map[int]modelTraits{instance.ModelID: {backend: "vLLM"}}
			s.addInstance(&result, me, instance)
		}
		if len(result.Targets) != 1 || len(result.Holders) != 1 {
			t.Fatalf("%s: got %+v, want one target and one holder", release, result)
		}
		got := slices.Concat(result.Targets[0].GPUs.Assigned, result.Holders[0].GPUs.Assigned)
		want := []collector.AssignedGPU{
			{UUID: "GPU-00000000-0000-0000-0001-000000000002", Position: 1}, {UUID: "GPU-00000000-0000-0000-0001-000000000000", Position: 0},
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", release, got, want)
		}
	}
}
