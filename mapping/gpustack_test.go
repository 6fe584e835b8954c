package mapping

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const gpustackFile = `
gpustack_metrics:
  gpustack:prompt_tokens: {type: Counter, description: Prompt.}
  gpustack:old_tokens: {type: COUNTER, description: Old.}
  gpustack:build: {type: Info, description: Build.}
  team_latency: {type: Summary, description: Latency.}
runtime_mapping:
  vLLM:
    "*":
      vllm:prompt_tokens: gpustack:prompt_tokens
      build: gpustack:build
      s: team_latency
    ">=0.8,<0.9": {vllm:prompt_tokens: gpustack:old_tokens}
    "<0.10": {vllm:other: gpustack:prompt_tokens, vllm:prompt_tokens: gpustack:prompt_tokens}
    dev: {vllm:other: gpustack:old_tokens}
`

func TestGPUStackFormat(t *testing.T) {
	const both = "vllm:prompt_tokens_total{pid=\"1\"} 5\nvllm:prompt_tokens_total{pid=\"2\"} 5\nvllm:other 9\n"
	set := withBuiltIn(t, layer(t, gpustackFile))
	for _, c := range []mappingCase{
		{name: "no version takes *, with the built-in folding", page: both, want: "progress_total 5; prompt_tokens_total 5"},
		{name: "a range goes before *", page: both, version: "0.9.2rc1", only: "prompt", want: "prompt_tokens_total 9"},
		{name: "the first range that lists a source has it", page: "vllm:prompt_tokens_total 5", version: "0.8.5", want: "old_tokens_total 5; progress_total 5"},
		{name: "a key that is no range", page: both, version: "dev", only: "old", want: "old_tokens_total 9"},
		{name: "Summary and Info pass through",
			page: "vllm:x 1\nbuild_info{pid=\"1\",runtime=\"py\"} 1\nbuild_info{pid=\"2\"} 1\n# TYPE s summary\ns{quantile=\"0.5\",pid=\"1\"} 2\ns_sum{pid=\"1\"} 4\ns_count{pid=\"1\"} 3",
			want: `build_info{pid="2"} 1; build_info{exported_runtime="py",pid="1"} 1; team_latency{pid="1",quantile="0.5"} 2; team_latency_sum{pid="1"} 4; team_latency_count{pid="1"} 3`},
	} {
		c.check(t, set)
	}

	prefixed, err := New(Options{Prefix: "llm_"}, Builtin(), layer(t, gpustackFile))
	testbed.Must(t, err)
	if got := prefixed.family("old_tokens").served.Name + " " + prefixed.family("team_latency").served.Name; got != "llm_old_tokens_total team_latency" {
		t.Errorf("got %s", got)
	}
}

const serverDefaults = `{
"gpustack_metrics": {
  "gpustack:num_requests_running": {"type": "Gauge", "description": "R."}, "gpustack:num_requests_waiting": {"type": "Gauge", "description": "W."},
  "gpustack:request_success": {"type": "Counter", "description": "S."}, "gpustack:future": {"type": "Gauge", "description": "F."}},
"runtime_mapping": {"vLLM": {"*": {
  "vllm:num_requests_running": "gpustack:num_requests_running", "vllm:num_requests_waiting": "gpustack:num_requests_waiting",
  "vllm:request_success": "gpustack:request_success", "vllm:future": "gpustack:future", "vllm:x": "gpustack:undeclared"}}}}`

func TestServerMappings(t *testing.T) {
	const page = "vllm:num_requests_running 1\nvllm:num_requests_waiting 2\nvllm:queue 3\nvllm:future 4\nvllm:kv_cache_usage_perc 0.5\nvllm:request_success_total{finished_reason=\"abort\"} 6"
	const waitingRule = `"vllm:num_requests_waiting": "gpustack:num_requests_waiting",`
	for _, test := range []struct{ name, old, changed, only, want string }{
		{"our corrections stay", "", "", "request_success", ""},
		{"a family that we lack", "", "", "future", "future 4"},
		{"an added rule goes first", waitingRule, waitingRule + `"vllm:queue": "gpustack:num_requests_waiting",`, "num", "num_requests_running 1; num_requests_waiting 3"},
		{"a removed rule", waitingRule, "", "num", "num_requests_running 1"},
		{"a changed rule", waitingRule, `"vllm:num_requests_waiting": "gpustack:num_requests_running",`, "num", "num_requests_running 2"},
		{"a removed family", `"gpustack:num_requests_running": {"type": "Gauge", "description": "R."},`, "", "num", "num_requests_waiting 2"},
		{"a changed type", `"Gauge", "description": "R."`, `"Counter", "description": "R."`, "num", "num_requests_running_total 1; num_requests_waiting 2"},
	} {
		overlay, err := Overlay([]byte(strings.Replace(serverDefaults, test.old, test.changed, 1)), []byte(serverDefaults))
		testbed.Must(t, err)
		mappingCase{name: test.name, page: page, only: test.only, want: test.want}.check(t, withBuiltIn(t, overlay))
	}

	replace, err := Replace([]byte(serverDefaults))
	testbed.Must(t, err)
	mappingCase{name: "replace", page: page, want: `future 4; num_requests_running 1; num_requests_waiting 2; request_success_total{finished_reason="abort"} 6`}.
		check(t, withBuiltIn(t, replace))

	for _, invalid := range []string{"", "{}", "[]", "<html>", `{"gpustack_metrics": {"a": {"type": "Meter"}}, "runtime_mapping": {}}`} {
		if _, err := Replace([]byte(invalid)); err == nil {
			t.Errorf("%q was accepted", invalid)
		}
	}
}

func TestARealServersDefaultsChangeNothingEvenWhenSorted(t *testing.T) {
	parsed := read(t, string(enginesim.VLLM("0.8.5", "m", 1).Page()))
	mapped := func(set *Set) string {
		return render(t, set.Map(Input{Page: parsed, Engine: Engine{Runtime: set.Runtime("vLLM"), Version: "0.8.5"}}, nil))
	}
	for _, release := range []string{"v2.0.3", "v2.1.2", "v2.2.3"} {
		var recorded struct{ Body json.RawMessage }
		testbed.Must(t, json.Unmarshal([]byte(testbed.ReadFile(t, testbed.Shared(t, "recorded", "gpustack", release, "metrics-config.json"))), &recorded))
		var decoded map[string]map[string]map[string]any
		testbed.Must(t, json.Unmarshal(recorded.Body, &decoded))
		sorted, err := json.Marshal(decoded)
		testbed.Must(t, err)
		overlay, err := Overlay(sorted, recorded.Body)
		testbed.Must(t, err)
		ours := withBuiltIn(t)
		if mapped(withBuiltIn(t, overlay)) != mapped(ours) {
			t.Errorf("%s changes the page", release)
		}
		for name, declared := range decoded["gpustack_metrics"] {
			if f := ours.gpustackFamily(name); f == nil || !strings.EqualFold(string(f.kind), declared["type"].(string)) {
				t.Errorf("%s of %s is not in the schema with its type", name, release)
			}
		}
	}
}
