package gpustack

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/discoverytest"
	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
)

func TestRecordedModels(t *testing.T) {
	gpustacktest.EachRecording(t, "models-list.json", func(t *testing.T, _ string, content []byte) {
		var got []modelTraits
		for _, m := range gpustacktest.Decode[struct{ Body struct{ Items []api.Model } }](t, content).Body.Items {
			traits := traitsOf(m, discoverytest.Builtin(t))
			traits.flags = modelFlags{}
			got = append(got, traits)
		}
		want := []modelTraits{{}, {backend: "VoxBox", ineligible: "it is an audio model"}, {backend: "SGLang"}, {backend: "vLLM"}}
		if !reflect.DeepEqual(got[max(0, len(got)-len(want)):], want) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestRecordedFollowerListensOnTheInstancesPort(t *testing.T) {
	gpustacktest.EachRecording(t, "*-instance-distributed.json", func(t *testing.T, _ string, content []byte) {
		instance := gpustacktest.Decode[struct{ Body api.Instance }](t, content).Body
		s := newSource(t, gpustacktest.Start(t, gpustacktest.V22))
		s.models = map[int]modelTraits{instance.ModelID: {backend: "vLLM", followersServe: true}}
		var result discovery.Result
		s.addInstance(&result, api.Worker{ID: 1}, instance)
		if want := fmt.Sprint("127.0.0.1:", instance.Ports[0]); len(result.Targets) != 1 || result.Targets[0].URL.Host != want {
			t.Errorf("got %+v, want a target at %s", result, want)
		}
	})
}
