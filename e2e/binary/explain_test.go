package binary

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/explain"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func runExplain(t *testing.T, code int, stdin string, args ...string) string {
	t.Helper()
	result := testbed.Run(t, stdin, append([]string{"explain"}, args...)...)
	if result.Code != code {
		t.Fatalf("%v: got %+v", args, result)
	}
	return result.Stdout + result.Stderr
}

func TestExplainGivesEachRuleAndEachReason(t *testing.T) {
	t.Parallel()
	const page = "testdata/vllm-blocks.prom"
	testbed.Contains(t, runExplain(t, 0, "", page), "runtime vLLM (detected), version unknown", "needs a version: vllm:gpu_prefix_cache_hits_total",
		"not on this page: vllm:num_requests_running", "vLLM has no such metric", "that no rule uses (2)\n  vllm:gpu_prefix_cache_hits_total (counter)")
	testbed.Contains(t, runExplain(t, 0, testbed.ReadFile(t, page), "-", "--runtime-version", "0.8.5", "--runtime", "VLLM"), "runtime vLLM (given), version 0.8.5",
		"from vllm:gpu_prefix_cache_hits_total times label block_size of vllm:cache_config_info (versions <0.9.0)  [built-in mappings.yaml:",
		"note: Counted in blocks", `{engine="0", model_name="qwen"} 800`)
	if text := runExplain(t, 0, "{\"a\x1b[2J\"} 1\n", "-"); strings.Contains(text, "\x1b") || !strings.Contains(text, "runtime not recognised") {
		t.Errorf("got %q", text)
	}
}

func TestExplainSaysWhatToDoAboutAnAbsence(t *testing.T) {
	t.Parallel()
	testbed.Contains(t, runExplain(t, 0, "llamacpp:requests_processing 1\n", "-"),
		"  gpustack:kv_cache_usage_ratio\n    Only in builds up to about b5440. Watch",
		"  gpustack:prompt_tokens_cached_total gpustack:prefix_cache_queries_total gpustack:prefix_cache_hits_total\n    Only in builds from")
	testbed.Contains(t, runExplain(t, 0, "process_open_fds 7\n", "-", "--runtime", "vllm"), "do not pass --disable-log-stats")

	text := runExplain(t, 0, "", "testdata/incidents/dynamo-vllm-decode-worker.prom")
	testbed.Contains(t, text, "give any other target an engine_role", "dynamo_request_queue")
	if count := strings.Count(text, "vLLM has no such metric"); count != 1 {
		t.Errorf("the families that vLLM lacks are in %d lists:\n%s", count, text)
	}
}

func TestExplainGivesWhatAScrapeServes(t *testing.T) {
	t.Parallel()
	const path = "testdata/sglang-dp2-tp2.prom"
	engine := testbed.StartEngine(t, testbed.ReadFile(t, path), "0.5.18")
	flags := []string{"--metrics.align-buckets", "--target", "sglang-dp2-tp2.prom=" + engine.URL}
	served := regexp.MustCompile(`(?m)^.*inference_exporter_.*\n`).ReplaceAllString(testbed.StartExporter(t, flags...).Get(t, "/metrics?target=sglang-dp2-tp2.prom"), "")
	for _, source := range []string{path, "sglang-dp2-tp2.prom"} {
		if got := runExplain(t, 0, "", append(flags, source, "--output=metrics")...); got != served || got == "" {
			t.Errorf("%s gives:\n%s\nbut a scrape:\n%s", source, got, served)
		}
	}
	var report explain.Report
	testbed.Must(t, json.Unmarshal([]byte(runExplain(t, 0, "", engine.Listener.Addr().String(), "--output=json")), &report))
	if running := report.Families[0]; report.Runtime != "SGLang" || running.Name != "gpustack:num_requests_running" || running.Series[1].Value != 7 {
		t.Errorf("got %+v", report)
	}
}

func TestExplainAgainst(t *testing.T) {
	t.Parallel()
	const old = "testdata/vllm-v0.prom"
	page := testbed.ReadFile(t, old)
	harmless := strings.NewReplacer("gpu_cache_usage_perc", "kv_cache_usage_perc", `le="0.025"`, `le="0.05"`,
		"toks_per_s gauge", "toks_per_s counter").Replace(page) + "vllm:prompt_tokens_cached_total 1\n"
	testbed.Contains(t, runExplain(t, 0, harmless, "-", "--against", old, "--no-metrics.align-buckets"), "Unified families lost (0)",
		"gained (1)\n  gpustack:prompt_tokens_cached_total", "source: vllm:gpu_cache_usage_perc -> vllm:kv_cache_usage_perc",
		"gpustack:inter_token_latency_seconds  buckets: removed 0.025; added 0.05", "vllm:avg_generation_throughput_toks_per_s  type: gauge -> counter")
	testbed.Contains(t, runExplain(t, 1, strings.ReplaceAll(page, "num_requests_waiting", "queued"), "-", "--against", old),
		"Unified families lost (1)\n  gpustack:num_requests_waiting  not on this page")
	testbed.Contains(t, runExplain(t, 1, "vllm:x 1\n", "-", "--against", "testdata/vllm-blocks.prom", "--output=json"), `"family": "gpustack:prefix_cache_hits_total"`)
}

func TestExplainErrorsAreNotMistakenForALoss(t *testing.T) {
	t.Parallel()
	testbed.Contains(t, runExplain(t, 2, "", "none.prom"), "none.prom: no such file")
	testbed.Contains(t, runExplain(t, 2, "", "testdata/tgi.prom", "--against", "-"), "nothing on the --against page stdin is mapped")
	testbed.Contains(t, runExplain(t, 2, "<html>", "-"), "HTML")
	testbed.Contains(t, runExplain(t, 2, "", testbed.FreeAddress(t)), "connection refused")
	testbed.Contains(t, runExplain(t, 2, "", testbed.FreeAddress(t)+"/metrics?model=qwen:Q4_0"), "connection refused")
	testbed.Contains(t, runExplain(t, 2, "", "-", "--runtime=nothing"), "unknown runtime")
	testbed.Contains(t, runExplain(t, 2, ""), "SOURCE")
}

func TestExplainListsOnlyTheFirstSeriesAndNamesALimit(t *testing.T) {
	t.Parallel()
	shards := func(count int) string {
		var lines strings.Builder
		for shard := range count {
			fmt.Fprintf(&lines, "vllm:num_requests_running{engine=\"%d\"} 1\n", shard)
		}
		return lines.String()
	}
	exporter := testbed.StartExporter(t, "--target", "a="+testbed.StartEngine(t, shards(300), "").URL)
	testbed.Must(t, exporter.Scrape(t).Select("gpustack:num_requests_running").Count(300))
	for _, shown := range []string{exporter.Get(t, "/explain?target=a"), testbed.Run(t, shards(300), "explain", "-").Stdout} {
		if testbed.Contains(t, shown, "and 44 more series"); strings.Count(shown, "{engine=") != 256 {
			t.Errorf("%d series are listed", strings.Count(shown, "{engine="))
		}
	}
	testbed.Contains(t, testbed.Run(t, shards(10_001), "explain", "-").Stderr, "more series than the limit of 10000")
}
