package binary

import (
	"errors"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// recordedValue is the sum of a unified family on a page that a real engine served, or "absent".
type recordedValue struct{ file, series, labels, value, why string }

// checkRecordedPages serves every page of a directory. Each must be understood whole, and give its values.
func checkRecordedPages(t *testing.T, dir string, routes map[string]http.HandlerFunc, values []recordedValue) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.prom"))
	testbed.Must(t, err)
	var args []string
	for _, path := range paths {
		engine := testbed.StartEngine(t, testbed.ReadFile(t, path), "")
		for route, handler := range routes {
			engine.Handle(route, handler)
		}
		args = append(args, "--target", filepath.Base(path)+"="+engine.URL)
	}
	exporter := testbed.StartExporter(t, args...)
	testbed.Eventually(t, 30*time.Second, func() error {
		page := exporter.Scrape(t)
		var wrong []error
		if up := page.Select("inference_exporter_target_up").Sum(); up != float64(len(paths)) {
			wrong = append(wrong, errors.New("not all targets are up"))
		}
		if page.Select("inference_exporter_target_dropped_samples").Sum() != 0 {
			wrong = append(wrong, errors.New("samples were dropped"))
		}
		for _, v := range values {
			wrong = append(wrong, checkRow(page, []string{v.file + ".prom", v.series, v.labels, v.value, v.why}, "model_instance_name="+v.file+".prom"))
		}
		return errors.Join(wrong...)
	})
}

func TestPagesRecordedFromVLLM(t *testing.T) {
	t.Parallel()
	ratio := func(used, blocks float64) string { return strconv.FormatFloat(1-(blocks-used)/blocks, 'g', -1, 64) }
	checkRecordedPages(t, testbed.Shared(t, "recorded", "vllm"), nil, []recordedValue{
		{"idle", "kv_cache_capacity_tokens", "-", "16384", "It has 1024 blocks of 16"},
		{"idle-after-traffic", "request_success_total", "-", "9", "Nine requests ended"},
		{"busy", "num_requests_waiting", "-", "3", "Five requests share two slots"},
		{"busy", "progress_total", "-", "5672", "Prompt and generated tokens"},
		{"hung-busy", "progress_total", "-", "5672", "A hang freezes the page"},
		{"hung-busy", "num_requests_running", "-", "2", "The same"},
		{"hung-from-idle", "num_requests_waiting", "-", "0", "Without /load it shows nothing"},
		{"after-abort", "requests_aborted_total", "-", "absent", "A client that leaves is not counted"},
		{"after-abort", "progress_total", "-", "10878", "Prompt and generated tokens"},
		{"mid-prefill", "progress_total", "-", "10878", "A chunk of a prefill moves no token counter"},
		{"mid-prefill", "kv_cache_usage_ratio", "-", ratio(256, 1023), "Two chunks are in the cache"},
		{"during-preemption", "request_preemptions_total", "-", "0", "It is counted when the request resumes"},
		{"after-preemption", "request_preemptions_total", "-", "1", "The same"},
		{"dp2-idle", "kv_cache_capacity_tokens", "-", "32768", "Each engine reports the blocks of both"},
		{"dp2-busy", "progress_total", "engine=1", "713", "Each engine has its own"},
		{"dp2-one-hung", "progress_total", "engine=1", "713", "This one is hung"},
		{"dp2-one-hung", "progress_total", "engine=0", "980", "This one goes on"},
		{"api2-idle", "num_requests_running", "-", "absent", "No gauge is written before the first request"},
		{"api2-busy", "num_requests_waiting", "-", "6", "The gauge is the engine's, whichever server wrote it"},
		{"api2-busy", "kv_cache_usage_ratio", "-", ratio(16, 1023), "The same"},
		{"api2-busy", "kv_cache_capacity_tokens", "-", "absent", "Its blocks are None"},
		{"disable-log-stats", "num_requests_running", "-", "absent", "It has none of vLLM's families"},
	})
}

// replay answers with the status and body of a recorded reply.
func replay(t *testing.T, dir, file string) http.HandlerFunc {
	head, body, _ := strings.Cut(strings.ReplaceAll(testbed.ReadFile(t, dir, file), "\r\n", "\n"), "\n\n")
	status, err := strconv.Atoi(strings.Fields(head)[1])
	testbed.Must(t, err)
	return testbed.Reply(status, body)
}

func TestPagesRecordedFromLlamaCpp(t *testing.T) {
	t.Parallel()
	dir := testbed.Shared(t, "recorded", "llamacpp")
	checkRecordedPages(t, dir, map[string]http.HandlerFunc{"/props": replay(t, dir, "props.http")}, []recordedValue{
		{"metrics-idle", "max_running_requests", "model_name=tiny", "2", "/props has the slots and the model"},
		{"metrics-idle", "max_context_tokens", "-", "16384", "The slots share 32768 tokens"},
		{"metrics-idle", "engine_sleeping", "-", "0", "/props says so"},
		{"metrics-after-4-requests", "prefill_time_seconds_total", "-", "0.052", "It is prompt_seconds_total"},
		{"metrics-busy", "num_requests_waiting", "-", "3", "Five requests share two slots"},
		{"metrics-busy", "progress_total", "-", "1833", "Decode calls are counted in the middle of a request"},
		{"metrics-after-cancelled", "generation_tokens_total", "-", "35", "This build leaves out cancelled requests"},
		{"metrics-after-cancelled", "prefix_cache_queries_total", "-", "absent", "This build does not count cached tokens"},
	})
}

func TestRefusalsRecordedFromLlamaCpp(t *testing.T) {
	t.Parallel()
	dir := testbed.Shared(t, "recorded", "llamacpp")
	for _, c := range []struct{ name, props, metrics, want string }{
		{"metrics are off", "metrics-off.props.http", "metrics-off.metrics.http", "start it with --metrics"},
		{"a router with no model named", "router.props.http", "router.metrics.http", "/metrics?model=NAME"},
		{"no API key", "api-key.nokey.props.http", "api-key.nokey.metrics.http", "http_client"},
		{"asleep", "sleeping.props.http", "metrics-idle.http", "is asleep"},
	} {
		t.Run(c.name, func(t *testing.T) {
			engine := testbed.StartEngine(t, "", "")
			engine.Handle("/props", replay(t, dir, c.props))
			engine.Handle("/metrics", replay(t, dir, c.metrics))
			engine.Handle("/v1/models", replay(t, dir, "router.v1-models.http"))
			testbed.Contains(t, runExplain(t, 2, "", engine.URL), engine.URL, c.want)
		})
	}
}
