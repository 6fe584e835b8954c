package live_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestTokensPerSecond(t *testing.T) {
	llama := func(before, ended float64) engine {
		// Its two slots have been busy for a third of its life, and are now.
		return engine{page: func(s float64) string {
			steps := before + 50*s
			return fmt.Sprintf("llamacpp:requests_processing 2\nllamacpp:tokens_predicted_total %.6g\nllamacpp:n_decode_total %.6g\n"+
				"llamacpp:n_busy_slots_per_decode %.6g\n", ended, steps, (before*4/3+100*s)/steps)
		}}
	}
	// Each of its requests generates 100 tokens a second for so many seconds. They start evenly spaced.
	tgi := func(running, lasting float64) engine {
		return engine{page: func(s float64) string {
			ended := math.Floor(s * running / lasting)
			return fmt.Sprintf("tgi_batch_current_size %v\ntgi_batch_inference_count %v\ntgi_request_success %v\ntgi_request_generated_tokens_sum %v\n",
				running, s, ended, ended*lasting*100)
		}}
	}
	const sglang = "sglang:num_running_reqs 1\nsglang:generation_tokens_total 0\nsglang:realtime_tokens_total{mode=\"decode\"} %v"
	const unknown = -1
	for _, c := range []struct {
		name          string
		engine        engine
		seconds, want float64
	}{
		{"one scrape", steady(vllm{running: 1}), 0, unknown},
		{"two scrapes", steady(vllm{running: 1}), 1, 100},
		{"idle", frozen(vllm{tokens: 500}), 5, 0},
		{"only the window counts", vllmEngine(func(s float64) vllm { return vllm{tokens: 1000*min(s, 5) + 10*s} }), 10, 10},
		{"SGLang in one long request", pageOf(sglang, 0, 40), 5, 40},
		{"llama.cpp in long requests", llama(3000, 3000), 5, 100},
		{"llama.cpp with coarse counters", llama(3e7, 3e7), 5, unknown},
		{"llama.cpp with coarse counters, watched longer", llama(3e7, 3e7), 50, 100},
		{"llama.cpp with speculative decoding", llama(3000, 9000), 5, unknown},
		{"TGI in one long request", tgi(1, 20), 10, unknown},
		{"TGI as one long request ends", tgi(1, 20), 21, unknown},
		{"TGI with many short requests", tgi(7, 2), 12, 700},
		{"TGI idle", tgi(0, 1), 5, 0},
		{"a runtime with no count", pageOf("mistralrs_sequences_running %v", 1, 0), 5, unknown},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := newRig(t, c.engine).until(c.seconds).TokenRate
			if got.Known != (c.want != unknown) || got.Known && math.Abs(got.Value-c.want) > c.want/10 {
				t.Errorf("got %+v, want %v", got, c.want)
			}
		})
	}
}

func TestNoUpsetGivesANegativeOrHugeRate(t *testing.T) {
	const shards, perShard = 3, 100
	// In the last three, a counter's line is lost just before the other server answers, which hides its fall.
	for _, seed := range []uint64{0, 1, 2, 3, 4, 5, 6, 7, 55, 87, 116} {
		random := rand.New(rand.NewPCG(seed, 17))
		tokens, finished := [shards]float64{1e6, 1e6, 1e6}, 1e4
		upsetting := engine{page: func(second float64) string {
			var page string
			finished++
			for i := range tokens {
				tokens[i] += perShard
				switch luck := random.IntN(25); {
				case second == 0:
				case luck == 0:
					tokens[i] = 0 // The shard restarts.
				case luck == 1:
					continue // It is missing once.
				}
				page += vllm{shard: fmt.Sprint(i), running: 1, tokens: tokens[i], finished: finished}.String()
			}
			switch luck := random.IntN(20); {
			case second == 0:
				return page
			case luck == 0:
				return ""
			case luck == 1:
				return strings.Replace(page, "vllm:generation_tokens_total{", "vllm:generation_tokens_total{{", 1)
			case luck == 2:
				return vllm{shard: "0", running: 1, tokens: 5, finished: 1}.String() // Another server answers at its address.
			default:
				return page
			}
		}}
		r, known := newRig(t, upsetting), 0
		for second := range 100 {
			a := r.until(float64(second))
			if a.TokenRate.Value < 0 || a.TokenRate.Value > 1.1*shards*perShard || a.FirstToken.Count > shards*6 {
				t.Fatalf("seed %d, second %d: %+v", seed, second, a.Figures)
			}
			if a.TokenRate.Known {
				known++
			}
		}
		if known < 40 {
			t.Errorf("seed %d: the rate was known only %d times of 100", seed, known)
		}
	}
}

func TestServersBehindOneAddressGiveOneServersRateOrNone(t *testing.T) {
	const servers, perSecond = 4, 100
	for name, tellsStart := range map[string]bool{"with start times": true, "without": false} {
		for seed := range uint64(4) {
			random := rand.New(rand.NewPCG(seed, 17))
			r := newRig(t, engine{page: func(second float64) string {
				server := float64(random.IntN(servers))
				// With no start time, a first leap up to a server that has never answered is like any growth.
				if !tellsStart && second < servers {
					server = servers - 1 - second
				}
				page := vllm{running: 1, tokens: 1e6*server + perSecond*second}.String()
				if tellsStart {
					page += fmt.Sprintln("process_start_time_seconds", 1e9-server)
				}
				return page
			}})
			for second := range 80 {
				if rate := r.until(float64(second)).TokenRate; rate.Known && rate.Value != perSecond {
					t.Fatalf("%s, seed %d, second %d: %v tokens a second", name, seed, second, rate.Value)
				}
			}
		}
	}
}

func TestAnEngineThatStopsAnsweringIsNotHealthyUntilTheTimeout(t *testing.T) {
	r := newRig(t, steady(vllm{running: 1}))
	r.until(5)
	lastAnswer, err := r.collector.Status("")
	testbed.Must(t, err)
	lastAnswer[0].AskedAt = r.now()
	for _, want := range []string{"healthy up", "healthy up", "unknown no reply"} {
		a := live.NewReport(r.now(), lastAnswer, nil).Targets[0]
		if got := fmt.Sprint(a.Health, " ", a.Label()); got != want {
			t.Errorf("at second %v it is %s, want %s", r.second, got, want)
		}
		r.second++
	}
	if a := r.next().Targets[0]; a.Health != diagnosis.Healthy {
		t.Errorf("once it answers again it is %s", a.Health)
	}
}

func TestLatencies(t *testing.T) {
	// Each second brings so many up to 0.1 s, up to 1 s, and above. Before the window, a great many were slow.
	histogram := func(fast, middling, slow, mean float64) engine {
		return engine{page: func(s float64) string {
			return fmt.Sprintf(`vllm:time_to_first_token_seconds_bucket{le="0.1"} %v
vllm:time_to_first_token_seconds_bucket{le="1"} %v
vllm:time_to_first_token_seconds_bucket{le="+Inf"} %[3]v
vllm:time_to_first_token_seconds_count %[3]v
vllm:time_to_first_token_seconds_sum %v
`, math.Floor(fast*s), math.Floor((fast+middling)*s), 1e6+math.Floor((fast+middling+slow)*s), 1e7+mean*math.Floor((fast+middling+slow)*s))
		}}
	}
	for name, c := range map[string]struct {
		engine engine
		want   string
	}{
		"none in the window":    {histogram(0, 0, 0, 0), "– – –"},
		"between two bounds":    {histogram(0, 20, 0, 0.5), "550ms 955ms 500ms"},
		"below the first bound": {histogram(20, 0, 0, 0.02), "<100ms <100ms 20ms"},
		"above the last bound":  {histogram(0, 16, 4, 20), "662ms >1.0s 20s"},
		"only one":              {histogram(0, 0, 0.2, 40), "40s 40s 40s"},
	} {
		latency := newRig(t, c.engine).until(5).FirstToken
		if got := fmt.Sprint(latency.P50, " ", latency.P95, " ", latency.Mean.Seconds()); got != c.want {
			t.Errorf("%s: p50, p95 and mean are %s, want %s", name, got, c.want)
		}
	}
}

func TestShardsAndHeadroom(t *testing.T) {
	a := newRig(t, engine{target: collector.Target{MaxRunningRequests: 8}, page: func(s float64) string {
		return vllm{shard: "10", running: 3, kv: 0.2, tokens: 10 * s}.String() + vllm{shard: "2", running: 8, kv: 0.6, tokens: 30 * s}.String() +
			"vllm:cache_config_info{block_size=\"10\",num_gpu_blocks=\"100\"} 1\n"
	}}).until(5)
	got := fmt.Sprintln(a.Load(), a.KVUsage.Percent(), a.TokenRate.Rate(), a.FreeSlots.Count(), a.FreeKVTokens.Count())
	for _, shard := range a.Shards {
		got += fmt.Sprintln(shard.Name, shard.Load(), shard.TokenRate.Rate())
	}
	if want := "11/16 60% 40 5 600\n2 8/8 30\n10 3/8 10\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestATritonEnsembleAndItsStepsCountARequestOnce(t *testing.T) {
	// Each second 10 requests go through the pipeline, and 4 of them fail in its second step.
	pipeline := engine{page: func(s float64) (page string) {
		for _, m := range []struct {
			name                      string
			waiting, succeeded, fails float64
		}{{"ensemble", 7, 6, 4}, {"preprocessing", 0, 10, 0}, {"tensorrt_llm", 7, 6, 4}} {
			page += fmt.Sprintf(`nv_inference_pending_request_count{model=%[1]q,version="1"} %v
nv_inference_request_success{model=%[1]q,version="1"} %[3]v
nv_inference_request_failure{model=%[1]q,version="1",reason="BACKEND"} %[4]v
`, m.name, m.waiting, m.succeeded*s, m.fails*s)
		}
		return page
	}}
	for name, labels := range map[string]model.LabelSet{"under their own names": nil, "under one name": {"model_name": "chat"}} {
		a := newRig(t, pipeline.with(collector.Target{Labels: labels})).until(5)
		got := fmt.Sprint(a.Waiting.Count(), " ", live.Peak(a.Trends.Waiting).Count(), " ", a.Errors.Count(), " ", a.ErrorRatio.Percent())
		if want := "7 7 20 40%"; got != want {
			t.Errorf("%s: the queue, its peak, the errors and their share are %s, want %s", name, got, want)
		}
		requireFindings(t, a, codes(diagnosis.Failing, diagnosis.Queueing), "20 of 50 requests (40%) ended in an error in ensemble")
	}
}

func TestJSONLeavesOutWhatIsNotKnown(t *testing.T) {
	overflowing := pageOf("vllm:num_requests_running{engine=\"0\"} %[1]v\nvllm:num_requests_running{engine=\"1\"} %[1]v", 1e308, 0)
	r := newRig(t, pageOf("llamacpp:requests_processing %v", 2, 0), overflowing)
	r.until(4)
	report := r.next()
	encoded, err := json.Marshal(report)
	testbed.Must(t, err)
	testbed.Contains(t, string(encoded), `"window_seconds":5,"targets":[{"name":"a","state":"up"`, `"running":2,`, `"findings":[]`)
	for _, key := range []string{"waiting", "generation_tokens_per_second", "time_to_first_token", "errors", "null"} {
		if strings.Contains(string(encoded), `"`+key) || strings.Contains(string(encoded), ":"+key) {
			t.Errorf("it has %s: %s", key, encoded)
		}
	}
	var decoded live.Report
	testbed.Must(t, json.Unmarshal(encoded, &decoded))
	if decoded.Targets[0].Figures != report.Targets[0].Figures {
		t.Errorf("it reads back as %+v", decoded.Targets[0].Figures)
	}
}

func TestTheHistoryIsBoundedAndKeepsNoPage(t *testing.T) {
	const shards = 3000
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // For the pools.
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	r := newRig(t, engine{page: func(s float64) string {
		var page strings.Builder
		for i := range shards {
			fmt.Fprintf(&page, "vllm:num_requests_running{engine=\"%d\",padding=\"%01000v\"} 1\n", i, s)
		}
		return page.String()
	}})
	if a := r.until(12); a.Running.Value != shards || len(a.Shards) > 257 {
		t.Errorf("%v are running on %d shards", a.Running.Value, len(a.Shards))
	}
	statuses, err := r.collector.Status("")
	testbed.Must(t, err)
	kept := statuses[0].History
	r.collector.SetTargets(nil)
	with := heap()
	runtime.KeepAlive(kept)
	// The labels of one page are over 3 MB.
	if held := with - heap(); held > 2<<20 {
		t.Errorf("the history holds %d bytes", held)
	}
}
