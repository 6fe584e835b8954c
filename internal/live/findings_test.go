package live_test

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// findingCase is about its first engine.
type findingCase struct {
	name    string
	engines []engine
	// seconds is how long it is watched; one window if 0.
	seconds float64
	want    []diagnosis.Code
	says    []string
}

func checkFindings(t *testing.T, cases []findingCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			requireFindings(t, newRig(t, c.engines...).until(cmp.Or(c.seconds, 5)), c.want, c.says...)
		})
	}
}

func one(e engine) []engine { return []engine{e} }

func codes(list ...diagnosis.Code) []diagnosis.Code { return list }

func role(name model.LabelValue) collector.Target {
	return collector.Target{Labels: model.LabelSet{"engine_role": name}}
}

// steady makes tokens, and keeps its gauges.
func steady(v vllm) engine {
	return vllmEngine(func(s float64) vllm {
		now := v
		now.tokens = 100 * s
		return now
	})
}

func frozen(v vllm) engine { return vllmEngine(func(float64) vllm { return v }) }

// prefilling takes two seconds for each chunk.
func prefilling() engine {
	return vllmEngine(func(s float64) vllm { return vllm{running: 1, kv: 0.1 + 0.01*math.Floor(s/2)} })
}

func TestNoProgress(t *testing.T) {
	const (
		sglang   = "sglang:num_running_reqs 2\nsglang:num_queue_reqs 0\nsglang:generation_tokens_total 7\nsglang:realtime_tokens_total{mode=\"decode\"} %v"
		llama    = "llamacpp:requests_processing 1\nllamacpp:tokens_predicted_total 7\nllamacpp:n_decode_total %.6g"
		frontend = "dynamo_frontend_inflight_requests{model=\"m\"} 1\ndynamo_frontend_queued_requests{model=\"m\"} 1\n" +
			"dynamo_frontend_output_tokens_total{model=\"m\"} 7\ndynamo_frontend_requests_total{model=\"m\",status=\"success\"} %v"
	)
	stalled := codes(diagnosis.NoProgress)
	twoShards := func(second vllm) engine {
		second.shard = "1"
		return engine{page: func(s float64) string { return vllm{shard: "0", running: 1, tokens: 9 * s}.String() + second.String() }}
	}
	idleShards := engine{page: func(float64) string { return vllm{shard: "0"}.String() + vllm{shard: "1"}.String() }}
	checkFindings(t, []findingCase{
		{name: "idle", engines: one(frozen(vllm{}))},
		{name: "busy", engines: one(steady(vllm{running: 8, kv: 0.95}))},
		{name: "a hang", engines: one(frozen(vllm{running: 2})), seconds: 70, want: stalled, says: []string{"2 requests", "70 s", "restart it"}},
		{name: "a hang that is shorter than the window", engines: one(frozen(vllm{running: 2})), seconds: 4},
		{name: "a dead core with only a queue", engines: one(frozen(vllm{waiting: 3})), want: stalled},
		{name: "a hang with a full cache and a queue", engines: one(frozen(vllm{running: 2, waiting: 3, kv: 0.99})), want: stalled},
		{name: "one shard of two", engines: one(twoShards(vllm{running: 3})), want: stalled, says: []string{"Shard 1: It holds 3"}},
		{name: "a hang from idle, on two shards", engines: one(idleShards.withRoute("/load", `{"server_load": 4}`)), want: stalled},
		{name: "asleep with requests", engines: one(frozen(vllm{running: 2, waiting: 1, asleep: 1}))},
		{name: "one shard asleep with requests", engines: one(twoShards(vllm{running: 3, asleep: 1}))},
		{name: "a chunked prefill", engines: one(prefilling()), seconds: 40, want: codes(diagnosis.PrefillBound)},
		{name: "a chunked prefill on a prefill server", engines: one(prefilling().with(role("prefill"))), seconds: 40},
		{
			name: "a chunked prefill after an abort", seconds: 20, want: codes(diagnosis.PrefillBound),
			engines: one(vllmEngine(func(s float64) vllm { return vllm{running: 1, kv: math.Abs(s-1) / 100} })),
		},
		{
			name: "a hang in a prefill", seconds: 9, want: stalled,
			engines: one(vllmEngine(func(s float64) vllm { return vllm{running: 1, kv: min(s, 3) / 10} })),
		},
		{
			name: "a cache that churns", seconds: 8, want: stalled,
			engines: one(vllmEngine(func(s float64) vllm { return vllm{running: 1, kv: 0.5 + math.Mod(s, 2)/10} })),
		},
		{name: "SGLang in a long request", engines: one(pageOf(sglang, 0, 50)), seconds: 40},
		{name: "SGLang whose gauges may lag", engines: one(pageOf(sglang, 9, 0)), seconds: 30},
		{name: "SGLang in a hang", engines: one(pageOf(sglang, 9, 0)), seconds: 35, want: stalled, says: []string{"--watchdog-timeout"}},
		{name: "SGLang with no sign of progress", engines: one(pageOf("sglang:num_running_reqs 2\nsglang:generation_tokens_total %v", 7, 0)), seconds: 40},
		{name: "llama.cpp in a long request", engines: one(pageOf(llama, 0, 50))},
		{name: "llama.cpp whose counter moves in steps of 100", engines: one(pageOf(llama, 2e7, 5)), seconds: 9},
		{name: "llama.cpp in a hang", engines: one(pageOf(llama, 900, 0)), want: stalled},
		{name: "a frontend of embeddings", engines: one(pageOf(frontend, 0, 5)), seconds: 40},
		{name: "a frontend that waits for a prefill", engines: []engine{pageOf(frontend, 0, 0), prefilling().with(role("prefill"))}, seconds: 40},
		{name: "a frontend that waits for nothing", engines: one(pageOf(frontend, 0, 0)), seconds: 40, want: stalled},
		{
			name:    "a decode server that waits for a prefill",
			engines: []engine{frozen(vllm{waiting: 1}).with(role("decode")), prefilling().with(role("prefill"))}, seconds: 40,
		},
	})
}

func TestQueues(t *testing.T) {
	limited := collector.Target{MaxRunningRequests: 4}
	queue := steady(vllm{running: 4, waiting: 6, kv: 0.2})
	slow := func(firstToken, prefill, decode float64) engine {
		return vllmEngine(func(s float64) vllm {
			return vllm{running: 2, tokens: 100 * s, finished: s, firstTokenSum: firstToken * s, prefill: prefill * s, decode: decode * s}
		})
	}
	checkFindings(t, []findingCase{
		{name: "at its limit with no queue", engines: one(steady(vllm{running: 4}).with(limited))},
		{name: "slots full", engines: one(queue.with(limited)), want: codes(diagnosis.SlotLimited), says: []string{"limit of 4", "20%", "--max-num-seqs"}},
		{name: "no known limit", engines: one(queue), want: codes(diagnosis.Queueing), says: []string{"6 requests waiting", "may be its limit"}},
		{
			name: "slots full, with little room in the KV cache", engines: one(steady(vllm{running: 4, waiting: 6, kv: 0.8}).with(limited)),
			want: codes(diagnosis.SlotLimited), says: []string{"A higher limit would soon fill the KV cache"},
		},
		{name: "below its limit", engines: one(queue.with(collector.Target{MaxRunningRequests: 9})), want: codes(diagnosis.Queueing)},
		{
			name:    "a queue that empties now and then",
			engines: one(vllmEngine(func(s float64) vllm { return vllm{running: 4, waiting: math.Mod(s, 4), tokens: s} }).with(limited)), seconds: 7,
		},
		{
			name:    "a short wait for the next step",
			engines: one(vllmEngine(func(s float64) vllm { return vllm{running: 90, waiting: 2, tokens: s, finished: 40 * s} })),
		},
		{
			name: "slots and KV cache full", engines: one(steady(vllm{running: 4, waiting: 1, kv: 0.97}).with(limited)),
			want: codes(diagnosis.KVCacheLimited), says: []string{"97%", "--gpu-memory-utilization"},
		},
		{
			name: "slots full on one shard, and the KV cache on another", want: codes(diagnosis.KVCacheLimited), says: []string{"Shard 1"},
			engines: one(engine{target: limited, page: func(s float64) string {
				return vllm{shard: "0", running: 4, waiting: 1, tokens: s}.String() + vllm{shard: "1", running: 4, waiting: 1, kv: 1, tokens: s}.String()
			}}),
		},
		{
			name:    "preemptions with no queue",
			engines: one(vllmEngine(func(s float64) vllm { return vllm{running: 4, kv: 0.99, tokens: s, preemptions: s} })),
			want:    codes(diagnosis.KVCacheLimited), says: []string{"5 preemptions"},
		},
		{
			name: "llama.cpp's slots", want: codes(diagnosis.SlotLimited), says: []string{"--parallel"},
			engines: one(pageOf("llamacpp:requests_processing 2\nllamacpp:requests_deferred 3\nllamacpp:n_decode_total %v", 0, 9).
				withRoute("/props", `{"total_slots": 2, "is_sleeping": false}`)),
		},
		{name: "late first tokens from prefill", engines: one(slow(3, 3, 1)), want: codes(diagnosis.PrefillBound), says: []string{"75%", "3.0s"}},
		{name: "mostly prefill, but quick", engines: one(slow(0.3, 0.3, 0.1))},
		{name: "late first tokens, but mostly decode", engines: one(slow(3, 3, 20))},
		{name: "a prefill server", engines: one(slow(3, 3, 0).with(role("prefill")))},
	})

	t.Run("the advice asks for the limit only where it is not known", func(t *testing.T) {
		for limit, asks := range map[int]bool{0: true, 9: false} {
			advice := newRig(t, queue.with(collector.Target{MaxRunningRequests: limit})).until(5).Findings[0].Advice
			if strings.Contains(advice, "max_running_requests") != asks {
				t.Errorf("with a limit of %d: %s", limit, advice)
			}
		}
	})

	t.Run("two scrapes far apart prove no lasting queue", func(t *testing.T) {
		r := newRig(t, queue)
		r.next()
		r.second = 50
		requireFindings(t, r.until(50), nil)
		requireFindings(t, r.until(55), codes(diagnosis.Queueing), "for 5 s")
	})

	t.Run("an objective says what is late", func(t *testing.T) {
		for objective, want := range map[time.Duration][]diagnosis.Code{200 * time.Millisecond: codes(diagnosis.PrefillBound), time.Minute: nil} {
			r := newRig(t, slow(1, 1, 0.1))
			r.settings.Objectives = []mapping.Objective{{Model: "*", TimeToFirstToken: objective}}
			requireFindings(t, r.until(5), want)
		}
	})
}

func TestImbalance(t *testing.T) {
	queue, idle := steady(vllm{running: 4, waiting: 6}), frozen(vllm{})
	both, alone := codes(diagnosis.Queueing, diagnosis.Imbalanced), codes(diagnosis.Queueing)
	twoShards := engine{page: func(s float64) string {
		return vllm{shard: "0", running: 4, waiting: 6, tokens: s}.String() + vllm{shard: "1"}.String()
	}}
	checkFindings(t, []findingCase{
		{name: "an idle replica", engines: []engine{queue, idle}, want: both, says: []string{"while b has had nothing to do"}},
		{name: "an idle shard", engines: one(twoShards), want: both, says: []string{"while its shard 1 has"}},
		{name: "a replica that serves short requests", engines: []engine{queue, steady(vllm{})}, want: alone},
		{name: "a sleeping replica", engines: []engine{queue, frozen(vllm{asleep: 1})}, want: alone},
		{name: "another model", engines: []engine{queue, frozen(vllm{model: "2"})}, want: alone},
		{name: "another role", engines: []engine{queue.with(role("prefill")), idle.with(role("decode"))}, want: alone},
		{name: "another namespace", engines: []engine{queue, idle.with(collector.Target{Labels: model.LabelSet{"namespace": "test"}})}, want: alone},
	})
}

func TestFailures(t *testing.T) {
	// Like a real one, it has no series for a class before its first reply.
	replies := func(class string, perSecond, good float64) engine {
		return engine{page: func(s float64) string {
			const line = "http_requests_total{method=\"POST\",handler=\"/v1/completions\",status=%q} %v\n"
			page := vllm{running: 1, tokens: s, finished: good * s}.String() + fmt.Sprintf(line, "2xx", 1+good*s)
			if count := math.Floor(perSecond * s); count > 0 {
				page += fmt.Sprintf(line, class, count)
			}
			return page
		}}
	}
	failing := codes(diagnosis.Failing)
	checkFindings(t, []findingCase{
		{name: "5xx", engines: one(replies("5xx", 4, 6)), want: failing, says: []string{"20 of 50 requests (40%) got a 5xx", "critical"}},
		{name: "a tenth", engines: one(replies("5xx", 1, 9)), want: failing, says: []string{"warning"}},
		{name: "a few among many", engines: one(replies("5xx", 1, 100))},
		{name: "fewer than three", engines: one(replies("5xx", 0.4, 0))},
		{name: "all of an engine's few requests", engines: one(replies("5xx", 0.25, 0)), seconds: 12, want: failing},
		{name: "clients' mistakes", engines: one(replies("4xx", 9, 1))},
		{name: "errors from before", engines: one(steady(vllm{errors: 500}))},
		{
			name: "errors inside streams", want: failing, says: []string{"ended in an error"},
			engines: one(vllmEngine(func(s float64) vllm { return vllm{tokens: s, finished: s, errors: s} })),
		},
	})
}

func TestStates(t *testing.T) {
	restarting := vllmEngine(func(s float64) vllm {
		if s < 3 {
			return vllm{tokens: 1e6 + s}
		}
		return vllm{tokens: s}
	})
	goesDown := engine{page: func(s float64) string {
		if s >= 2 {
			return ""
		}
		return vllm{running: 3}.String()
	}}
	ollama := func(size, onGPU int) engine {
		models := fmt.Sprintf(`{"models": [{"name": "qwen3", "size": %d, "size_vram": %d}]}`, size<<30, onGPU<<30)
		return frozen(vllm{}).with(collector.Target{Runtime: "Ollama"}).withRoute("/api/ps", models)
	}
	unknownPage := pageOf("foo %v", 1, 0)
	checkFindings(t, []findingCase{
		{name: "down", engines: one(goesDown), want: codes(diagnosis.Down), says: []string{"for 3 s", "503", "critical"}},
		{name: "restarted", engines: one(restarting), seconds: 20, want: codes(diagnosis.Restarted), says: []string{"17 s ago"}},
		{name: "restarted long ago", engines: one(restarting), seconds: 70},
		{name: "nothing mapped", engines: one(unknownPage), want: codes(diagnosis.NothingMapped), says: []string{"warning"}},
		{name: "a TGI before its first request", engines: one(unknownPage.with(collector.Target{Runtime: "TGI"}))},
		{name: "partly on the CPU", engines: one(ollama(20, 15)), want: codes(diagnosis.CPUOffload), says: []string{"5.0 GiB of qwen3 (25%)", "num_ctx"}},
		{name: "all on the GPU", engines: one(ollama(20, 20))},
		{name: "with no GPU", engines: one(ollama(20, 0))},
	})

	t.Run("wholly on the CPU of a host that has a GPU", func(t *testing.T) {
		r := newRig(t, ollama(20, 0)).withGPUs(func(float64) string { return dcgm(0, "") })
		requireFindings(t, r.until(0), codes(diagnosis.CPUOnly), "All 20.0 GiB of qwen3", "--gpus all")
	})

	t.Run("troubled ones come first", func(t *testing.T) {
		r := newRig(t, frozen(vllm{asleep: 1}), steady(vllm{}), unknownPage, goesDown)
		r.until(4)
		var got string
		for _, target := range r.next().Targets {
			got += fmt.Sprint(target.Name, ":", target.Health, ":", target.Models, " ")
		}
		if want := "d:critical:[m] c:warning:[] b:healthy:[m] a:asleep:[m] "; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})

	t.Run("it does not call an engine well too early", func(t *testing.T) {
		r := newRig(t, vllmEngine(func(s float64) vllm { return vllm{running: 1, waiting: min(s, 1), tokens: s} }))
		for second, want := range []bool{true, true, true, true, true, true, false} {
			if a := r.until(float64(second)); a.Undecided != want || (len(a.Findings) == 0) != want {
				t.Errorf("second %d: undecided is %v, with the findings %v", second, a.Undecided, a.Findings)
			}
		}
	})
}
