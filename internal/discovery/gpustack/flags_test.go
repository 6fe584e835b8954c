package gpustack

import (
	"fmt"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

func TestAnInstanceHasTheFlagsThatItWasStartedWith(t *testing.T) {
	r := newRig(t, gpustacktest.V22)
	setParameters := func(parameters ...string) {
		r.PutModel(gpustacktest.Model{ID: 1, Name: "m", Backend: "vLLM", Parameters: append(parameters, "--api-key="+gpustacktest.Canary)})
	}
	want := func(when string, flags ...string) {
		t.Helper()
		r.refresh()
		got := map[string]string{}
		for _, target := range r.Targets() {
			got[target.Name] = fmt.Sprint(target.Flags)
		}
		for i, wanted := range flags {
			if name := fmt.Sprint("m-", i+1); got[name] != wanted {
				t.Errorf("%s: %s has the flags %s, want %s", when, name, got[name], wanted)
			}
		}
	}
	setParameters("--max-num-seqs 8")
	r.PutInstance(instance(1))
	r.start()
	r.awaitTargets("m-1")
	want("with no rule", "[]")

	r.UseMappings(t, "runtimes: [{name: vLLM, flags: {max_running_requests: {names: [--max-num-seqs]}}}]")
	const eight, sixteen = "[{vLLM max_running_requests --max-num-seqs 8}]", "[{vLLM max_running_requests --max-num-seqs 16}]"
	want("once the mappings have a rule", eight)

	setParameters("--max-num-seqs", "16")
	r.PutInstance(instance(2))
	want("after an edit of the model", eight, sixteen)
}

func TestOnlyTheBackendsOwnCommandLeavesTheLimitToTheEngine(t *testing.T) {
	r := newRig(t, gpustacktest.V22)
	r.UseMappings(t, "runtimes: [{name: vLLM, flags: {max_running_requests: {names: [--max-num-seqs]}, least_default_max_running_requests: 256}}]")
	r.PutModel(gpustacktest.Model{ID: 1, Name: "m", Backend: "vLLM", HasNoCommand: true})
	r.PutInstance(instance(1))
	r.start()
	r.awaitTargets("m-1")
	if flags := r.Targets()[0].Flags; len(flags) != 1 || flags[0].Key != launch.LeastMaxRunning {
		t.Errorf("got %v", flags)
	}

	r.PutModel(gpustacktest.Model{ID: 1, Name: "m", Backend: "vLLM"})
	r.refresh()
	if flags := r.Targets()[0].Flags; flags != nil {
		t.Errorf("with a command of the user's, got %v", flags)
	}
}
