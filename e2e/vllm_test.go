//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// watchedVLLM is a real vLLM, an exporter that scrapes it, and a Prometheus that scrapes the exporter.
type watchedVLLM struct {
	*testbed.VLLM
	exporter   *testbed.Exporter
	prometheus *testbed.Prometheus
}

func watchVLLM(t *testing.T, options testbed.VLLMOptions) watchedVLLM {
	v := watchedVLLM{VLLM: testbed.StartVLLM(t, options)}
	config := fmt.Sprintf("targets: [{name: tiny-0, url: %q, max_running_requests: %v}]", v.Address, limitInFlags(t, options.Flags))
	v.exporter = testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", config))
	v.prometheus = testbed.StartPrometheus(t, testbed.ScrapeConfig(v.exporter.Address, "/metrics"))
	v.prometheus.Await(t, `inference_exporter_target_info{runtime="vLLM",runtime_version="0.10.2"}`, 1)
	v.prometheus.Await(t, "gpustack:max_context_tokens", 8192)
	return v
}

// run starts a subtest on an idle engine.
func (v watchedVLLM) run(t *testing.T, name string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) {
		v.AwaitIdle(t)
		// Or the exporter could take the last subtest's requests and this one's for the same, which had leaked.
		v.awaitServerLoad(t, 0)
		v.exporter.Scrape(t)
		test(t)
	})
}

// now is the sum of a unified family on a page of this moment.
func (v watchedVLLM) now(t *testing.T, family string, labels ...string) float64 {
	t.Helper()
	return v.exporter.Scrape(t).Select("gpustack:"+family, labels...).Sum()
}

// sendLong starts streams that outlast a test.
func (v watchedVLLM) sendLong(t *testing.T, count int) (calls []*testbed.Call) {
	for range count {
		calls = append(calls, v.Send(t, testbed.Completion{PromptTokens: 10, OutputTokens: 4000, Stream: true}))
	}
	return calls
}

func (v watchedVLLM) awaitLoad(t *testing.T, running, waiting float64) {
	t.Helper()
	v.prometheus.Await(t, fmt.Sprintf("sum(gpustack:num_requests_waiting) and sum(gpustack:num_requests_running) == %v", running), waiting)
}

func awaitFirstToken(t *testing.T, call *testbed.Call) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error {
		if call.Streamed() == 0 {
			return errors.New("no token has come")
		}
		return nil
	})
}

// stalledShards is the core of the stall alert, on a window of seconds.
const stalledShards = `gpustack:num_requests_running + gpustack:num_requests_waiting > 0 and rate(gpustack:progress_total[4s]) == 0`

func TestVLLMThroughPrometheus(t *testing.T) {
	t.Parallel()
	v := watchVLLM(t, testbed.VLLMOptions{KVBlocks: 600, Flags: []string{"--max_num_s=2", "--enable-server-load-tracking"}})
	// These two count from the start, so they come first.
	t.Run("exact tokens", v.checkExactTokens)
	t.Run("prefix hits", v.checkPrefixHits)

	v.run(t, "a queue", v.checkQueue)
	v.run(t, "KV cache use and capacity", v.checkKVCache)
	v.run(t, "a preemption", v.checkPreemption)
	v.run(t, "a long chunked prefill", v.checkChunkedPrefill)
	v.run(t, "a hang in decode", v.checkHangInDecode)
	v.run(t, "a hang from idle", v.checkHangFromIdle)
	v.run(t, "several completions of one prompt", v.checkSeveralCompletions)
	v.run(t, "clients that leave or err", v.checkClientsThatLeaveOrErr)
	v.run(t, "a client that stops reading", v.checkClientThatStopsReading)
	v.run(t, "queries on its own names", v.checkMigration)
	v.run(t, "a restart", v.checkRestart)
}

func (v watchedVLLM) checkExactTokens(t *testing.T) {
	v.prometheus.Await(t, "gpustack:prompt_tokens_total", 0)
	v.Complete(t, testbed.Completion{PromptTokens: 100, OutputTokens: 7})
	v.Complete(t, testbed.Completion{PromptTokens: 33, OutputTokens: 50, Stream: true})
	v.Complete(t, testbed.Completion{PromptTokens: 267, OutputTokens: 1})
	for expression, want := range map[string]float64{
		`gpustack:prompt_tokens_total{model_name="tiny",engine="0"}`: 400,
		`gpustack:request_success_total{finished_reason="length"}`:   3,

		"gpustack:generation_tokens_total":           58,
		"gpustack:request_prompt_tokens_sum":         400,
		"gpustack:request_generation_tokens_sum":     58,
		"gpustack:progress_total":                    458,
		"gpustack:time_to_first_token_seconds_count": 3,
		"gpustack:inter_token_latency_seconds_count": 55,
		// A step takes at least 10 ms.
		"gpustack:prefill_time_seconds_total >= bool 3 * 0.01": 1,
		"gpustack:decode_time_seconds_total >= bool 55 * 0.01": 1,
		"sum(inference_exporter_target_dropped_samples)":       0,
	} {
		v.prometheus.Await(t, expression, want)
	}
}

func documentedHitRatio(t *testing.T) string {
	return docExample(t, "metrics.md", "prefix_cache_hits_total")
}

func (v watchedVLLM) checkPrefixHits(t *testing.T) {
	for range 3 {
		v.Complete(t, testbed.Completion{PromptTokens: 200, OutputTokens: 1, Prefix: 1})
	}
	// The second and third find the 12 whole blocks of the first.
	v.prometheus.Await(t, "gpustack:prefix_cache_hits_total", 2*12*16)
	v.prometheus.Await(t, "gpustack:prefix_cache_queries_total", 1000)
	v.prometheus.Await(t, fmt.Sprintf("round(1000 * (%s))", documentedHitRatio(t)), 384)
}

func (v watchedVLLM) checkQueue(t *testing.T) {
	v.SetStepTime(t, 100*time.Millisecond)
	v.sendLong(t, 5)
	v.awaitLoad(t, 2, 3)
	v.prometheus.Await(t, "gpustack:num_requests_running / gpustack:max_running_requests", 1)
	v.prometheus.Await(t, "absent("+stalledShards+")", 1)

	proxy := testbed.StartEngine(t, "", "")
	for _, path := range []string{"/metrics", "/version", "/v1/models", "/load"} {
		proxy.Handle(path, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: v.Address}).ServeHTTP)
	}
	exporter := testbed.StartExporter(t, "--target", proxy.URL)
	exporter.AwaitText(t, "/metrics", "gpustack:max_context_tokens")
	proxy.Requests()
	for range 5 {
		exporter.Scrape(t)
	}
	if asked := proxy.Requests(); asked != strings.TrimSpace(strings.Repeat("/metrics ", 5)) {
		t.Errorf("five scrapes of a busy vLLM asked for %s", asked)
	}
}

func (v watchedVLLM) checkKVCache(t *testing.T) {
	v.prometheus.Await(t, "gpustack:kv_cache_capacity_tokens", 600*16)
	v.prometheus.Await(t, "gpustack:kv_cache_usage_ratio", 0)
	v.SetStepTime(t, time.Second)
	// The prompt just reaches its 101st block, which has room for 15 steps more.
	awaitFirstToken(t, v.Send(t, testbed.Completion{PromptTokens: 1601, OutputTokens: 100, Stream: true}))
	v.Hang(t)
	v.prometheus.Await(t, "round(599 * gpustack:kv_cache_usage_ratio)", 101)
}

func (v watchedVLLM) checkPreemption(t *testing.T) {
	v.prometheus.Await(t, "gpustack:request_preemptions_total", 0)
	// Both prompts fit in the 9584 tokens of the cache, and both answers do not.
	completion := testbed.Completion{PromptTokens: 4700, OutputTokens: 200}
	resume := v.Hang(t)
	first, second := v.Send(t, completion), v.Send(t, completion)
	v.awaitLoad(t, 0, 2)
	resume()
	testbed.Must(t, errors.Join(first.Wait(), second.Wait()))
	v.prometheus.Await(t, "gpustack:request_preemptions_total", 1)

	// No two prompts had a block in common, but the one that waited found its own at every step.
	v.prometheus.Await(t, "absent(gpustack:prefix_cache_hits_total or gpustack:prefix_cache_queries_total)", 1)
}

func (v watchedVLLM) checkChunkedPrefill(t *testing.T) {
	before := v.now(t, "progress_total")
	v.SetStepTime(t, 3*time.Second)
	v.Complete(t, testbed.Completion{PromptTokens: 8000, OutputTokens: 1})
	v.prometheus.Await(t, "gpustack:progress_total", before+8001)
	// Of its four chunks, three end without a token. Only the KV cache tells them from a hang.
	usage := fmt.Sprintf("gpustack:kv_cache_usage_ratio and gpustack:num_requests_running == 1 and gpustack:progress_total == %v", before)
	v.prometheus.Await(t, fmt.Sprintf("round(599 * max_over_time((%s)[5m:500ms]))", usage), 3*2048/16)
	v.prometheus.Await(t, fmt.Sprintf("changes((%s)[5m:500ms]) > bool 0", usage), 1)
}

func (v watchedVLLM) checkHangInDecode(t *testing.T) {
	v.SetStepTime(t, 100*time.Millisecond)
	v.sendLong(t, 3)
	v.awaitLoad(t, 2, 1)
	resume := v.Hang(t)
	v.prometheus.Await(t, stalledShards, 3)

	// The notes say that later arrivals are not counted until the engine steps again.
	v.sendLong(t, 2)
	v.awaitServerLoad(t, 5)
	if waiting := v.now(t, "num_requests_waiting"); waiting != 1 {
		t.Errorf("%v requests wait at a hung engine, whose page said 1", waiting)
	}
	resume()
	v.awaitLoad(t, 2, 3)
	v.prometheus.Await(t, "absent("+stalledShards+")", 1)
}

func (v watchedVLLM) checkHangFromIdle(t *testing.T) {
	v.awaitLoad(t, 0, 0)
	resume := v.Hang(t)
	v.sendLong(t, 3)
	v.prometheus.Await(t, stalledShards, 3)
	own := v.Metrics(t)
	testbed.Must(t, errors.Join(own.Select("vllm:num_requests_running").Is(0), own.Select("vllm:num_requests_waiting").Is(0)))
	resume()
	v.awaitLoad(t, 2, 1)
}

func (v watchedVLLM) checkRestart(t *testing.T) {
	v.prometheus.Await(t, "inference_exporter_target_restarts_total", 0)
	v.Kill()
	v.prometheus.Await(t, "inference_exporter_target_up", 0)
	v.prometheus.Await(t, `absent({__name__=~"gpustack:.+"})`, 1)
	v.prometheus.Await(t, "inference_exporter_target_restarts_total", 0)

	v.Restart(t)
	v.Complete(t, testbed.Completion{PromptTokens: 12, OutputTokens: 5})
	v.prometheus.Await(t, "gpustack:generation_tokens_total", 5)
	v.prometheus.Await(t, "inference_exporter_target_restarts_total", 1)
}

// Engine 0 listens on every interface, so this needs a network of its own.
func TestVLLMWithTwoEngines(t *testing.T) {
	testbed.Isolated(t, func(t *testing.T) {
		v := watchVLLM(t, testbed.VLLMOptions{KVBlocks: 600, Flags: []string{"--data-parallel-size", "2", "--max-num-seqs", "2"}})
		v.prometheus.Await(t, "sum(gpustack:kv_cache_capacity_tokens)", 2*600*16)
		v.prometheus.Await(t, "count(gpustack:max_running_requests == 2)", 2)
		for range 4 {
			v.Complete(t, testbed.Completion{PromptTokens: 25, OutputTokens: 3})
		}
		v.prometheus.Await(t, "sum(gpustack:prompt_tokens_total)", 100)
		v.prometheus.Await(t, "sum(gpustack:generation_tokens_total)", 12)

		v.SetStepTime(t, 100*time.Millisecond)
		v.sendLong(t, 8)
		v.awaitLoad(t, 4, 4)
		v.HangEngine(t, 1)
		v.prometheus.AwaitThat(t, stalledShards, func(stalled testbed.Page) error {
			if len(stalled) != 1 || stalled[0].Metric["engine"] != "1" {
				return fmt.Errorf("want only engine 1 stalled, got %v", stalled)
			}
			return nil
		})
	})
}

func TestVLLMWithTwoAPIServers(t *testing.T) {
	t.Parallel()
	v := watchVLLM(t, testbed.VLLMOptions{Flags: []string{"--api-server-count", "2", "--max_num_seqs", "2"}})
	v.prometheus.Await(t, `absent({__name__=~"gpustack:(num_requests_running|kv_cache_capacity_tokens)"})`, 1)
	testbed.Contains(t, testbed.Run(t, "", "explain", v.Address).Stdout, "it appears with the first request", "or with --api-server-count above 1")
	for range 10 {
		v.Complete(t, testbed.Completion{PromptTokens: 20, OutputTokens: 3})
	}
	v.prometheus.Await(t, "gpustack:prompt_tokens_total", 200)
	v.prometheus.Await(t, "gpustack:generation_tokens_total", 30)

	t.Run("a queue", func(t *testing.T) {
		v.SetStepTime(t, 100*time.Millisecond)
		v.sendLong(t, 5)
		v.awaitLoad(t, 2, 3)
	})
	// Each step's figures go to one server, and which takes a request is chance. So this goes on until one is left with a stale figure.
	testbed.Eventually(t, 2*time.Minute, func() error {
		first := v.Send(t, testbed.Completion{PromptTokens: 800, OutputTokens: 20, Stream: true})
		second := v.Send(t, testbed.Completion{PromptTokens: 800, OutputTokens: 40, Stream: true})
		testbed.Must(t, errors.Join(first.Wait(), second.Wait()))
		own := v.Metrics(t)
		if own.Select("vllm:kv_cache_usage_perc").Sum() == 0 {
			return errors.New("no API server has a stale figure")
		}
		return errors.Join(own.Select("vllm:num_requests_running").Is(0), v.exporter.Scrape(t).Select("gpustack:kv_cache_usage_ratio").Is(0))
	})
	v.prometheus.Await(t, "gpustack:kv_cache_usage_ratio", 0)
	// It has no start time, and its servers take turns to answer.
	v.prometheus.Await(t, "inference_exporter_target_restarts_total", 0)
}
