package mapping

import (
	"fmt"
	"math/bits"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/mapping/page"
)

func TestASumTakesAnySubsetOfItsQueues(t *testing.T) {
	queues := []string{"num_queue_reqs", "num_grammar_queue_reqs", "num_prefill_bootstrap_queue_reqs", "num_decode_transfer_queue_reqs"}
	set := withBuiltIn(t)
	// Each queue's length is its bit of the subset, so the sum is the subset. Every release has the first queue.
	for subset := 1; subset < 1<<len(queues); subset += 2 {
		var lines []string
		for i, queue := range queues {
			if subset&(1<<i) != 0 {
				lines = append(lines, fmt.Sprintf("sglang:%s{tp_rank=\"0\"} %d", queue, 1<<i))
			}
		}
		text := strings.Join(lines, "\n")
		mappingCase{name: text, page: text, only: "num_requests_waiting ", want: fmt.Sprint("num_requests_waiting ", subset)}.check(t, set)
		if bits.OnesCount(uint(subset)) > 1 {
			mappingCase{name: text + " with its last line unreadable", page: text + "x", only: "num_requests_waiting "}.check(t, set)
		}
	}
	mappingCase{
		name: "only the shard that lost a line is withheld", only: "num_requests_waiting{",
		page: "sglang:num_queue_reqs{dp_rank=\"0\"} 1\nsglang:num_queue_reqs{dp_rank=\"1\"} 2\n" +
			"sglang:num_grammar_queue_reqs{dp_rank=\"0\"} 4\nsglang:num_grammar_queue_reqs{dp_rank=\"1\"} ?",
		want: `num_requests_waiting{engine="0"} 5`,
	}.check(t, set)
}

const twoIdleShards = `vllm:num_requests_running{engine="0",model_name="m"} 0
vllm:num_requests_running{engine="1",model_name="m"} 0
vllm:num_requests_waiting{engine="0",model_name="m"} 0
vllm:num_requests_waiting{engine="1",model_name="m"} 0
`

func TestNumbersOfTheWholeServer(t *testing.T) {
	const oneIdleShard = `vllm:num_requests_running{engine="0",model_name="m"} 0
vllm:num_requests_waiting{engine="0",model_name="m"} 0
vllm:num_requests_waiting_by_reason{engine="0",model_name="m",reason="capacity"} 0`
	load := []Reading{{Name: "api_server_load", Value: 3}}
	set := withBuiltIn(t)
	flags := set.Launches().Flags([]string{"--max-num-seqs", "8", "--max-running-requests", "9"})
	for _, c := range []mappingCase{
		{name: "a total is the only shard's, and has no reason", page: oneIdleShard, readings: load, only: "num_requests_waiting",
			want: `num_requests_waiting{engine="0",model_name="m"} 3`},
		{name: "a total is no shard's among several", page: twoIdleShards, readings: load, only: "num_requests_waiting",
			want: `num_requests_waiting{model_name="m"} 3`},
		{name: "the runtime's own flag is each shard's limit", page: twoIdleShards, engine: Engine{Flags: flags}, only: "max_running",
			want: `max_running_requests{engine="0",model_name="m"} 8; max_running_requests{engine="1",model_name="m"} 8`},
		{name: "the config wins over a flag", page: oneIdleShard, engine: Engine{Flags: flags, MaxRunningRequests: 4}, only: "max_running",
			want: `max_running_requests{engine="0",model_name="m"} 4`},
		{name: "the engine wins over both", page: "sglang:num_running_reqs{dp_rank=\"0\"} 1\nsglang:num_running_reqs{dp_rank=\"1\"} 1",
			engine: Engine{Flags: flags, MaxRunningRequests: 4}, readings: []Reading{{Name: "api_max_running_requests", Value: 48}},
			only: "max_running", want: `max_running_requests{engine="0"} 48; max_running_requests{engine="1"} 48`},
	} {
		c.check(t, set)
	}
}

func TestSettingsDoNotHideThatNothingIsMapped(t *testing.T) {
	set := withBuiltIn(t)
	mapped := set.Map(Input{
		Page: read(t, "process_open_fds 3"), Readings: []Reading{{Name: "api_max_model_len", Value: 8192}},
		Engine: Engine{Runtime: set.Runtime("vLLM"), MaxRunningRequests: 4, Objectives: []Objective{{Model: "*", TimeToFirstToken: time.Second}}},
	}, nil)
	if mapped.Families != 0 || len(mapped.Samples) != 3 {
		t.Errorf("got %d families and:\n%s", mapped.Families, render(t, mapped))
	}
}

func TestTheLatestOfSeveralInfoSeriesCounts(t *testing.T) {
	adapters := func(none, two int) string {
		return fmt.Sprintf("vllm:lora_requests_info{max_lora=\"4\",running_lora_adapters=\"\"} %d\n"+
			"vllm:lora_requests_info{max_lora=\"4\",running_lora_adapters=\"a,b\"} %d", none, two)
	}
	scrapeInTurn(t, "lora", []mappingCase{
		{name: "two run", page: adapters(100, 200), want: "lora_adapters_max 4; lora_adapters_running 2"},
		{name: "none runs, with the same series on the page", page: adapters(300, 200), want: "lora_adapters_max 4; lora_adapters_running 0"},
	})
}

func TestObjectivesCountOnlyCertainMisses(t *testing.T) {
	// 10 first tokens within 0.1 s, 20 more within 0.25 s, 5 more within 1.1 s, and 2 later.
	firstTokens := histogramText("vllm:time_to_first_token_seconds", `model_name="chat-org/8b"`, 9, 0.1, 10, 0.25, 30, 1.1, 35, 37)
	series := func(values ...string) string {
		for i, value := range values {
			family, number, _ := strings.Cut(value, " ")
			values[i] = "objective_" + family + `{model_name="chat-org/8b",objective="time_to_first_token"} ` + number
		}
		return strings.Join(values, "; ")
	}
	within := func(threshold time.Duration) Engine {
		return Engine{Objectives: []Objective{
			{Model: "other", TimeToFirstToken: time.Hour}, {Model: "chat-*", TimeToFirstToken: threshold}, {Model: "*", InterTokenLatency: time.Hour},
		}}
	}
	for _, set := range []*Set{withBuiltIn(t), aligned(t, Builtin())} {
		for _, c := range []mappingCase{
			{name: "at a bound", page: firstTokens, engine: within(1100 * time.Millisecond),
				want: series("bound_seconds 1.1", "lower_bound_seconds 1.1", "misses_total 2", "observations_total 37", "threshold_seconds 1.1", "undecided_total 0")},
			{name: "between two bounds, though the grid has it", page: firstTokens, engine: within(200 * time.Millisecond),
				want: series("bound_seconds 0.25", "latency_ceiling_seconds_total 2.0000105e+06", "latency_seconds_total 9", "lower_bound_seconds 0.1",
					"misses_total 7", "observations_total 37", "threshold_seconds 0.2", "undecided_total 20")},
			{name: "below the first bound", page: firstTokens, engine: within(time.Millisecond),
				want: series("bound_seconds 0.1", "latency_ceiling_seconds_total 2.00001051e+06", "latency_seconds_total 9",
					"misses_total 27", "observations_total 37", "threshold_seconds 0.001", "undecided_total 10")},
			{name: "above the last bound", page: firstTokens, engine: within(time.Minute),
				want: series("lower_bound_seconds 1.1", "misses_total 0", "observations_total 37", "threshold_seconds 60", "undecided_total 2")},
			{name: "no histogram", page: `vllm:num_requests_running{model_name="chat-org/8b"} 1`, engine: within(time.Second), want: series("threshold_seconds 1")},
			{name: "no objective matches", page: firstTokens, engine: Engine{Objectives: []Objective{{Model: "chat", TimeToFirstToken: time.Second}}}},
			{name: "the target's model_name is what matches", page: firstTokens, engine: within(time.Second),
				labels: page.Labels{{Name: "model_name", Value: "prod"}},
				want:   `objective_threshold_seconds{model_name="prod",objective="inter_token_latency",served_model_name="chat-org/8b"} 3600`},
		} {
			c.only = "objective"
			c.check(t, set)
		}
	}
}
