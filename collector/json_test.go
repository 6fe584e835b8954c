package collector_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const (
	maxContext = "gpustack:max_context_tokens"
	maxRunning = "gpustack:max_running_requests"
	idlePage   = "vllm:num_requests_running 0\nvllm:num_requests_waiting 0\n"
)

func TestWhatCannotChangeIsAskedOncePerStart(t *testing.T) {
	engine := testbed.StartEngine(t, "process_start_time_seconds 1\n"+busyPage, "0.11.0")
	engine.Serve("/v1/models", `{"data": [{"max_model_len": 8192}]}`)
	f := start(t, at(t, "a", engine.URL, runtime("vLLM")))
	check(t, f.await(maxContext).Select(maxContext).Is(8192))
	engine.Handle("/metrics", reset)
	f.scrape()
	engine.Serve("/metrics", "process_start_time_seconds 1\n"+busyPage)
	engine.Requests()
	check(t, f.scrape().Select(maxContext).Is(8192))
	if asked := engine.Requests(); asked != "/metrics" {
		t.Errorf("a busy vLLM that has not restarted was asked for %s", asked)
	}

	engine.Handle("/v1/models", testbed.Reply(http.StatusUnauthorized, ""))
	engine.Serve("/metrics", "process_start_time_seconds 2\n"+busyPage)
	check(t, f.scrape().Select(maxContext).Count(0))
}

func TestOneReplyServesTheVersionAndTheLimits(t *testing.T) {
	engine := testbed.StartEngine(t, "sglang:num_running_reqs 3\n", "")
	engine.Serve("/server_info", `{"version": "0.5.18", "internal_states": [{"effective_max_running_requests_per_dp": 48}]}`)
	f := start(t, at(t, "a", engine.URL, runtime("SGLang")))
	check(t, f.await(maxRunning).Select(maxRunning).Is(48))
	if asked := engine.Requests(); strings.Count(asked, "/server_info") != 1 {
		t.Errorf("the engine was asked for %s", asked)
	}
}

func TestLoadIsAskedOnlyWhileThePageShowsNoWork(t *testing.T) {
	engine := testbed.StartEngine(t, idlePage, "")
	f := start(t, at(t, "a", engine.URL, runtime("vLLM"), trusted))
	for _, step := range []struct {
		name, page string
		load       http.HandlerFunc
		asked      string
		waiting    float64
	}{
		{"idle", idlePage, testbed.Reply(200, `{"server_load": 0}`), "/metrics /load", 0},
		{"hung from idle", idlePage, testbed.Reply(200, `{"server_load": 3}`), "/metrics /load", 3},
		{"busy", "vllm:num_requests_running 2\nvllm:num_requests_waiting 1\n", testbed.Reply(200, `{"server_load": 3}`), "/metrics", 1},
		{"running is unreadable", "vllm:num_requests_running ?\nvllm:num_requests_waiting 0\n", testbed.Reply(200, `{"server_load": 3}`), "/metrics", 0},
		{"no earlier answer stands in", idlePage, testbed.Reply(500, ""), "/metrics /load", 0},
		{"a hung route costs the page nothing", idlePage, testbed.Hang, "/metrics /load", 0},
		{"a release without the route", idlePage, nil, "/metrics /load", 0},
		{"is not asked for it again", idlePage, nil, "/metrics", 0},
	} {
		t.Run(step.name, func(t *testing.T) {
			engine.Serve("/metrics", step.page)
			engine.Handle("/load", step.load)
			check(t, f.scrape().Select(waiting).Is(step.waiting))
			requireAsked(t, engine, step.asked)
		})
	}
}

func TestARuntimeWithNoMetricsPage(t *testing.T) {
	engine := testbed.StartEngine(t, "", "")
	engine.Handle("/metrics", nil)
	engine.Serve("/api/version", `{"version": "0.24.0"}`)
	engine.Serve("/api/ps", `{"models": []}`)
	f := start(t, at(t, "a", engine.URL))
	page := f.await(info, "runtime=Ollama", "runtime_version=0.24.0")
	check(t, page.Select(up).Is(1), page.Select("inference_exporter_target_mapped_families").Count(0))
	f.requireLogged("none of its metrics are mapped", 0)

	engine.Requests()
	engine.Serve("/api/ps", `{"models": [{"name": "a:8b", "size": 10, "size_vram": 6}, {"name": "b", "size": 5, "size_vram": 5}]}`)
	page = f.scrape()
	const memory = "gpustack:model_memory_bytes"
	check(t, page.Select(memory, "model_name=a:8b", "tier=cpu").Is(4), page.Select(memory, "model_name=b", "tier=gpu").Is(5), page.Select(running).Count(0))
	requireAsked(t, engine, "/api/ps")
	check(t, f.raw().Count(0))

	engine.Serve("/api/ps", "<html>")
	check(t, f.scrape().Select(up).Is(0))
	engine.Serve("/metrics", busyPage)
	check(t, f.scrape().Select(running, "runtime=vLLM").Is(3))
}

func TestATargetSleepsWhenAllItsShardsDo(t *testing.T) {
	const first, second = `vllm:engine_sleep_state{engine="0",sleep_state="awake"} `, `vllm:engine_sleep_state{engine="1",sleep_state="awake"} `
	engine := testbed.StartEngine(t, busyPage+first+"0\n"+second+"1\n", "")
	f := start(t, at(t, "a", engine.URL, trusted))
	check(t, f.scrape().Select("inference_exporter_target_sleeping").Is(0))
	engine.Serve("/metrics", busyPage+first+"0\n"+second+"0\n")
	page := f.scrape()
	check(t, page.Select("inference_exporter_target_sleeping").Is(1), page.Select(up).Is(1), page.Select(running).Is(3))
}

func TestANewLimitOrNodeDoesNotResetTheTarget(t *testing.T) {
	engine := testbed.StartEngine(t, busyPage, "0.11.0")
	target := at(t, "a", engine.URL)
	f := start(t, target)
	f.await(info, "runtime_version=0.11.0")
	engine.Requests()
	target.MaxRunningRequests, target.Node = 8, "gpu-1"
	f.SetTargets([]collector.Target{target})
	page := f.scrape()
	check(t, page.Select(maxRunning, "node=").Is(8), page.Select(info, "node=gpu-1").Is(1))
	requireAsked(t, engine, "/metrics")
}

func TestAVLLMWithoutItsStatisticsShowsNothingMapped(t *testing.T) {
	engine := testbed.StartEngine(t, `http_requests_total{handler="/v1/completions",method="POST",status="2xx"} 9`, "")
	engine.Serve("/load", `{"server_load": 40}`)
	f := start(t, at(t, "a", engine.URL, runtime("vLLM"), trusted))
	page := f.scrape()
	check(t, page.Select(waiting).Count(0), page.Select("inference_exporter_target_mapped_families").Is(0))
	requireAsked(t, engine, "/metrics")
	f.requireLogged("--disable-log-stats", 1)
}

func TestWhatCountsAsLeakedFromTheLoad(t *testing.T) {
	type step struct {
		running, tokens int
		load            http.HandlerFunc
	}
	four := testbed.Reply(200, `{"server_load": 4}`)
	for _, test := range []struct {
		name  string
		steps []step
		want  float64
	}{
		{"requests seen once, in their first step, do not hide a later hang", []step{{0, 1, four}, {4, 2, four}, {0, 3, four}, {0, 3, four}}, 4},
		{"a count that held, and outlasted some work, has leaked", []step{{0, 1, four}, {0, 1, four}, {1, 2, four}, {0, 3, four}}, 0},
		{"a failed request does not make it a hang again", []step{{0, 1, four}, {0, 2, four}, {0, 2, testbed.Reply(500, "")}, {0, 2, four}}, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			engine := testbed.StartEngine(t, "", "")
			f := start(t, at(t, "a", engine.URL, runtime("vLLM"), trusted))
			var page testbed.Page
			for _, s := range test.steps {
				engine.Serve("/metrics", fmt.Sprintf("vllm:num_requests_running %d\nvllm:num_requests_waiting 0\nvllm:prompt_tokens_total %d\n", s.running, s.tokens))
				engine.Handle("/load", s.load)
				page = f.scrape()
			}
			check(t, page.Select(waiting).Is(test.want))
		})
	}
}

func TestANewConnectionMayLeadToAnotherServer(t *testing.T) {
	t.Run("Ollama's version", func(t *testing.T) {
		engine := testbed.StartEngine(t, "", "")
		engine.Serve("/api/ps", `{"models": []}`)
		f := start(t, at(t, "a", engine.URL, runtime("Ollama")))
		for _, version := range []string{"0.11.0", "0.12.9"} {
			engine.Serve("/api/version", fmt.Sprintf(`{"version": %q}`, version))
			f.await(info, "runtime_version="+version)
			engine.CloseClientConnections()
		}
	})
	t.Run("TGI's limits", func(t *testing.T) {
		engine := testbed.StartEngine(t, "tgi_queue_size 0\n", "")
		f := start(t, at(t, "a", engine.URL))
		for limit, model := range map[int]string{100: "first", 200: "second"} {
			engine.Serve("/info", fmt.Sprintf(`{"version": "3.0.1", "model_id": %q, "max_total_tokens": %d}`, model, limit))
			check(t, f.await(maxContext, "model_name="+model).Select(maxContext).Is(float64(limit)))
			engine.CloseClientConnections()
		}
	})
}

func TestALargeJSONReplyIsReadAndALongListIsRefused(t *testing.T) {
	engine := testbed.StartEngine(t, "", "")
	f := start(t, at(t, "a", engine.URL, runtime("Ollama")))
	engine.Serve("/api/ps", `{"padding": "`+strings.Repeat("x", 1<<20)+`", "models": [{"name": "a", "size": 5, "size_vram": 5}]}`)
	check(t, f.scrape().Select("gpustack:model_memory_bytes", "tier=gpu").Is(5))

	engine.Serve("/api/ps", `{"models": [`+numbered(1001, `{"name": "%d", "size": 5, "size_vram": 5},`)+`{}]}`)
	page := f.scrape()
	check(t, page.Select("gpustack:model_memory_bytes").Count(0), page.Select(failures, "reason=too_large").Is(1))
	f.requireLogged("more items than the limit of 1000", 1)
}

func TestEnginesThatStallInALargeJSONReplyCostOnlyThemselves(t *testing.T) {
	largeStart := `{"padding": "` + strings.Repeat("x", 200_000)
	healthy, stalled := testbed.StartEngine(t, "", ""), testbed.StartEngine(t, "", "")
	healthy.Serve("/api/ps", largeStart+`", "models": []}`)
	stalled.Handle("/api/ps", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, largeStart)
		_ = http.NewResponseController(w).Flush()
		testbed.Hang(w, r)
	})
	targets := []collector.Target{at(t, "healthy", healthy.URL, runtime("Ollama"))}
	for i := range 16 {
		targets = append(targets, at(t, fmt.Sprint(i), fmt.Sprint(stalled.URL, "?n=", i), runtime("Ollama")))
	}
	f := start(t, targets...)
	f.scrapeWithin(500 * time.Millisecond)
	snapshot, err := f.Scrape(t.Context(), "healthy")
	check(t, err, snapshot.Err())
	if timeouts := f.scrapeWithin(time.Millisecond).Select(failures, "reason=timeout").Sum(); timeouts != 0 {
		t.Error("the healthy engine was served only once the others had timed out")
	}
}
