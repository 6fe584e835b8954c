package mapping

import (
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/figure"
)

func TestAnEstimateHasOneSeriesForAllShards(t *testing.T) {
	const page = `vllm:num_requests_running{model_name="m",engine="0"} 1
vllm:num_requests_running{model_name="m",engine="1"} 2`
	estimates := []Estimate{{Key: CapacityUsage, Value: figure.Of(0.5)}, {Key: UnloadedTimePerToken, WhyNot: "Not yet."}}
	got := withBuiltIn(t).Map(Input{Page: read(t, page)}, nil).Estimated(estimates)
	if len(got) != 1 || got[0].Value != 0.5 || got[0].Series.Labels.String() != `model_name="m",runtime="vLLM"` {
		t.Errorf("got %+v", got)
	}

	own := layer(t, "metrics: {capacity_usage_ratio: {type: gauge}}\nruntimes: [{name: vLLM, metrics: {capacity_usage_ratio: vllm:num_requests_running}}]")
	if got := withBuiltIn(t, own).Map(Input{Page: read(t, page)}, nil).Estimated(estimates); got != nil {
		t.Errorf("a family that a user's rule fills got an estimate too: %+v", got)
	}
}

func TestTheCapacitySection(t *testing.T) {
	got := withBuiltIn(t, layer(t, "runtimes: [{name: llama.cpp, capacity: {shared_default_slots: 0}}]")).Runtime("llama.cpp").Capacity
	if got.SharedDefaultSlots != 0 || !got.KVCachePerSlot || got.steps == nil {
		t.Errorf("a layer changed more than its key: %+v", got)
	}
	for section, want := range map[string]string{
		"{held_back: x}":             `unknown key "held_back"`,
		"{shared_default_slots: -1}": "capacity.shared_default_slots: must not be negative",
		"{steps: {times: a}}":        "a rule needs the key from",
	} {
		_, err := New(Options{}, layer(t, "runtimes: [{name: vLLM, capacity: "+section+"}]"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", section, err, want)
		}
	}
}
