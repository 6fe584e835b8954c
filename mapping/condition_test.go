package mapping

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/mapping/page"
)

func TestAConditionHoldsForEachSeriesOnEachScrape(t *testing.T) {
	set := withBuiltIn(t, layer(t, `
runtimes:
  - name: Acme
    detect: acme_*
    labels: {shard: rank}
    metrics:
      num_requests_running:
        - {from: acme_exact, only_while: 'acme_fresh{ok="a>1"} == 1', not_while: acme_exact > 2 * acme_limit}
        - {from: acme_rough, not_while: acme_broken}
`))
	pageWith := func(fresh, exact int) string {
		return fmt.Sprintf("acme_fresh{ok=\"a>1\"} %d\nacme_limit 4\nacme_exact{rank=\"0\"} %d\nacme_exact{rank=\"1\"} 1\n"+
			"acme_rough{rank=\"0\"} 70\nacme_rough{rank=\"1\"} 71\nacme_broken{rank=\"1\"} 0", fresh, exact)
	}
	const first, second = `num_requests_running{engine="0"} `, `; num_requests_running{engine="1"} 1`
	var previous *Mapped
	for _, c := range []mappingCase{
		{name: "both are true", page: pageWith(1, 8), want: first + "8" + second},
		{name: "one gives way", page: pageWith(1, 9), want: first + "70" + second},
		{name: "neither is true, and one has no rule left", page: pageWith(0, 8), want: first + "70"},
		{name: "a line of a condition is unreadable", page: pageWith(1, 8) + "\nacme_limit{rank=\"1\"} x"},
	} {
		previous = c.checkAfter(t, set, previous)
	}
}

func TestFalseZerosLeaveAHistogramWhichNeverFalls(t *testing.T) {
	pageWith := func(oneToken, answers, zeros, timed float64) string {
		return histogramText("vllm:request_generation_tokens", "", 900, 1, oneToken, answers) +
			histogramText("vllm:request_time_per_output_token_seconds", "", 1.5, 0.01, zeros, timed)
	}
	const name = "time_per_output_token_seconds"
	const want = name + `_bucket{le="0.01"} 0; ` + name + `_bucket{le="+Inf"} 25; ` + name + "_sum 1.5; " + name + "_count 25"
	scrapeInTurn(t, name, []mappingCase{
		{name: "75 answers of one token", page: pageWith(75, 100, 75, 100), want: want},
		{name: "the next is in one histogram only", page: pageWith(76, 101, 75, 100)},
		{name: "and now in both", page: pageWith(76, 101, 76, 101), want: want},
		{name: "other buckets do not tell", page: histogramText("vllm:request_generation_tokens", "", 900, 2, 75, 100) +
			histogramText("vllm:request_time_per_output_token_seconds", "", 1.5, 0.01, 75, 100)},
	})
}

func TestAnObjectiveIsNotJudgedOnAWithheldHistogram(t *testing.T) {
	set := withBuiltIn(t, layer(t, `
runtimes:
  - name: Acme
    detect: acme_*
    metrics:
      inter_token_latency_seconds: {from: acme_gap_seconds, minus: {of: acme_tokens, le: 1}}
`))
	pageWith := func(zeros, timed float64) string {
		return histogramText("acme_tokens", "", 900, 1, 75, 100) + histogramText("acme_gap_seconds", "", 1.5, 0.01, zeros, timed)
	}
	for _, c := range []mappingCase{
		{name: "both have every request", page: pageWith(75, 100), want: `objective_observations_total{objective="inter_token_latency"} 25`},
		{name: "one has a request more", page: pageWith(76, 101)},
	} {
		c.only, c.engine = "objective_observations", Engine{Objectives: []Objective{{Model: "*", InterTokenLatency: time.Second}}}
		c.check(t, set)
	}
}

func TestAnyRuntimeGivesUpWhatItsRoleDoesNotOwn(t *testing.T) {
	const engine = "tgi_batch_current_size 6\ntgi_queue_size 3\ntgi_request_success 40\ntgi_request_failure{err=\"generation\"} 2"
	set := withBuiltIn(t)
	for role, want := range map[string]string{
		"decode": `num_requests_running{R} 6; num_requests_waiting{R} 3; request_failures_total{R} 2; request_success_total{R} 40`,
		"prefill": `forwarded_requests_total{R,outcome="failure"} 2; forwarded_requests_total{R,outcome="success"} 40; ` +
			`num_requests_running{R} 6; num_requests_waiting{R} 3`,
		"frontend": `forwarded_requests_total{R,outcome="failure"} 2; forwarded_requests_total{R,outcome="success"} 40; requests_in_flight{R} 9`,
	} {
		want = strings.ReplaceAll(want, "{R", fmt.Sprintf("{engine_role=%q", role))
		mappingCase{name: role, page: engine, labels: page.Labels{{Name: "engine_role", Value: role}}, want: want}.check(t, set)
	}
}

func TestAPrefillServersFailuresAreForwardedOnce(t *testing.T) {
	mappingCase{
		page: `vllm:request_success_total{engine="0",finished_reason="error"} 7
vllm:request_success_total{engine="0",finished_reason="length"} 2
http_requests_total{handler="/v1/completions",method="POST",status="5xx"} 7`,
		labels: page.Labels{{Name: "engine_role", Value: "prefill"}},
		want:   `forwarded_requests_total{engine_role="prefill",outcome="failure"} 7; forwarded_requests_total{engine="0",engine_role="prefill",outcome="success"} 2`,
	}.check(t, withBuiltIn(t))
}

// Under Ray, a counter has no series until it first grows.
func TestTheFirstCacheHitChangesNoSource(t *testing.T) {
	const missed = "ray_vllm_prompt_tokens_total 100\nray_vllm_prefix_cache_queries_total 115\nray_vllm_prefix_cache_hits_total 15\n" +
		"ray_vllm_prompt_tokens_by_source_total{source=\"local_compute\"} 99\n"
	scrapeInTurn(t, "prefix_cache", []mappingCase{
		{name: "before", page: missed, want: "prefix_cache_queries_total 100"},
		{name: "after", page: missed + `ray_vllm_prompt_tokens_by_source_total{source="local_cache_hit"} 1`,
			want: "prefix_cache_hits_total 1; prefix_cache_queries_total 100"},
	})
}

func TestAnAddedPartMayGiveWayLikeAnyReading(t *testing.T) {
	set := withBuiltIn(t, layer(t, "gpu_sources: [{name: Acme, detect: acme_*, labels: {index: n}, "+
		"metrics: {gpu_power_watts: [acme_core, {from: acme_memory, adds: true}, acme_board]}}]"))
	checkGPUCases(t, set, []gpuCase{{"both parts, and then the board", rows("acme_core", "n=0 70", "n=1 0") + rows("acme_memory", "n=0 5", "n=1 5") +
		rows("acme_board", "n=0 90", "n=1 90"), "gpu_power", "gpu_power_watts{gpu=0} 75; gpu_power_watts{gpu=1} 90"}})
}

func TestWhenCoreFamiliesAreMissing(t *testing.T) {
	const load = "sglang:num_running_reqs 3\nsglang:num_queue_reqs 0\n"
	set := withBuiltIn(t)
	for _, c := range []struct {
		name, page string
		want       []string
	}{
		{"no work yet", "vllm:num_requests_running 0", nil},
		{"only latencies are left", histogramText("vllm:time_to_first_token_seconds", "", 1, 4),
			[]string{Running, Waiting, "prompt_tokens_total", "generation_tokens_total"}},
		{"an embedding model", "vllm:num_requests_running 1\nvllm:num_requests_waiting 0\nvllm:prompt_tokens_total 9\n" +
			histogramText("vllm:request_generation_tokens", "", 0, 4), nil},
		{"the main queue of a sum", "sglang:num_running_reqs 3\nsglang:num_grammar_queue_reqs 0", []string{Waiting}},
		{"tokens that count when a request ends", load, nil},
		{"one has ended", load + "sglang:num_requests_total 1\nsglang:prompt_tokens_total 9", []string{"generation_tokens_total"}},
	} {
		if got := set.Map(Input{Page: read(t, c.page)}, nil).MissingCore(); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestOnlyPlainNamesAreAskedAbout(t *testing.T) {
	var text string
	for _, model := range []string{"llm", "../../health", "a/generate?", "..", "llm"} {
		text += fmt.Sprintf("nv_inference_request_success{model=%q,n=\"%d\"} 1\n", model, len(text))
	}
	if got := withBuiltIn(t).Runtime("Triton").ModelsToAsk(read(t, text).Shape); !slices.Equal(got, []string{"llm"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzCondition(f *testing.F) {
	for _, seed := range []string{"a", "a > 1", `a{b=">2"} == 1e3`, "a < 1.2 * b", "a > * b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var first, again condition
		if first.UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := again.UnmarshalText([]byte(first.text)); err != nil || again.number != first.number || first.subject.Name == "" {
			t.Errorf("%q is read as %+v, and then as %+v: %v", text, first, again, err)
		}
	})
}
