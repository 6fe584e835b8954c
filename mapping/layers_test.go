package mapping

import (
	"fmt"
	"testing"

	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

// A release may add a name that a stored file already uses in another way.
func TestALaterLayerKeepsItsNames(t *testing.T) {
	const own = "{metrics: {%s: %s}, runtimes: [{name: vLLM, metrics: {%[1]s: own}}]}"
	const page = "vllm:num_requests_swapped 0\nown{why=\"a\",tier=\"x\"} 1\nown{why=\"b\",tier=\"x\"} 2"
	const swapped = "num_requests_swapped 0"
	for _, test := range []struct{ file, page, want string }{
		{fmt.Sprintf(own, "http_responses", "{type: counter, labels: [tier]}"), page, `http_responses_total{tier="x"} 3; ` + swapped},
		{fmt.Sprintf(own, "model_memory_bytes", "{type: gauge, labels: []}"), page, "model_memory_bytes 3; " + swapped},
		{fmt.Sprintf(own, "max_context_tokens", "{type: gauge, combine: sum}"), page, "max_context_tokens 3; " + swapped},
		{fmt.Sprintf(own, "requests_rejected_total", "{type: gauge}"), page, swapped + "; requests_rejected_total 3"},
		{fmt.Sprintf(own, "request_params_n_count", "{type: gauge}"), page, swapped + "; request_params_n_count 3"},
		{fmt.Sprintf(own, "kv_transfer_seconds_sum", "{type: gauge}"), page, "kv_transfer_seconds_sum 3; " + swapped},
		{"{gpustack_metrics: {'gpustack:http_responses': {type: Gauge}}, runtime_mapping: {vLLM: {'*': {own: 'gpustack:http_responses'}}}}",
			page, "http_responses 3; " + swapped},
		{"runtimes: [{name: xinference, detect: ['xinference:*'], metrics: {num_requests_running: 'xinference:model_serve_count'}}]",
			`xinference:model_serve_count 2`, "num_requests_running 2; requests_in_flight 2"},
	} {
		mappingCase{name: test.file, page: test.page, want: test.want}.check(t, withBuiltIn(t, layer(t, test.file)))
	}
	for _, file := range []string{"runtimes: [{name: Ollama, detect: [ollama_*]}]", "runtimes: [{name: Ollama, metrics: {progress: ollama_tokens}}]"} {
		if withBuiltIn(t, layer(t, file)).Runtime("Ollama").NoMetrics {
			t.Errorf("%s: its page would not be read", file)
		}
	}
}

func TestAStoredFileWithReplaceableLoads(t *testing.T) {
	set := withBuiltIn(t, layer(t, `
replaceable: {metrics: [mine], runtimes: [Mine]}
metrics: {mine: {type: gauge}}
runtimes: [{name: Mine, detect: my_*, metrics: {mine: my_value}}]`))
	mappingCase{page: "my_value 4", want: "mine 4"}.check(t, set)
}

func TestALaterLayerKeepsTheKeysThatItLeavesOut(t *testing.T) {
	earlier := layer(t, `runtimes: [{name: Mine, detect: my_*, enable: --stats, labels: {shard: rank, role: kind},
  state: {path: /a, sleeping: asleep, query: a=b}, live: {tokens_at_end: true, digits: 6, advice: {queueing: Wait., no_progress: Restart.}},
  discover: {commands: mine, port: {flags: --port, default: 80}}, flags: {max_running_requests: {names: --slots, unless: --shared}}}]`)
	later := layer(t, `runtimes: [{name: MINE, labels: {fixed_role: decode}, state: {path: /b, sleeping: asleep}, start_time: {header: Started},
  live: {tokens_at_end: false, advice: {queueing: Scale.}}, discover: {port: {default: 81}}, flags: {max_running_requests: {names: --slots}}}]`)
	set := withBuiltIn(t, earlier, later)
	r := set.Runtime("mine")
	portOf := func(args ...string) uint16 {
		started, _ := set.Launches().OfProcess(launch.Command{Args: args})
		return started.Endpoints[0].Port()
	}
	got := fmt.Sprintln(r.Name, r.Enable, r.Labels.Shard, r.Labels.Role, *r.State, r.StartTime, r.Live.TokensAtEnd, r.Live.Digits,
		r.Live.Advice.Queueing, r.Live.Advice.NoProgress, portOf("mine"), portOf("mine", "--port=9"),
		len(set.Launches().Flags([]string{"--slots=4", "--shared"})))
	if want := "Mine --stats [rank] [] {/b asleep   <nil>} { Started} false 6 Scale. Restart. 81 9 1\n"; got != want {
		t.Errorf(" got %swant %s", got, want)
	}
	if alone := withBuiltIn(t, earlier).Runtime("mine"); !alone.Live.TokensAtEnd || alone.State.Path != "/a" {
		t.Errorf("the later layer has changed the earlier one: %+v", alone)
	}
}

func TestALaterLayerMakesACounterOfAGaugeNamedTotal(t *testing.T) {
	const file = "{metrics: {mine_total: {type: %s}}, runtimes: [{name: Mine, detect: my_*, metrics: {mine_total: %s}}]}"
	set := withBuiltIn(t, layer(t, fmt.Sprintf(file, "gauge", "my_old")), layer(t, fmt.Sprintf(file, "counter", "my_new")))
	mappingCase{page: "my_old 1\nmy_new 2", want: "mine_total 2"}.check(t, set)
}
