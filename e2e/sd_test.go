//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestSDGivesEachEngineItsOwnUp(t *testing.T) {
	t.Parallel()
	const oddName = "serving/qwen 0&a=b"
	var broken atomic.Bool
	steady := testbed.ServeOn(t, "127.0.0.1", testbed.MarkedEngine("/metrics", 1))
	failing := testbed.ServeOn(t, "127.0.0.1", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if broken.Load() {
			panic(http.ErrAbortHandler)
		}
		testbed.MarkedEngine("/metrics", 2).ServeHTTP(w, r)
	}))
	exporter := startRegistrar(t, "", "--target", "steady="+steady)
	config := testbed.ReadFile(t, testbed.Root(), "deploy", "prometheus", "sd.yml")
	prometheus := testbed.StartPrometheus(t, "global: {scrape_interval: 2s}\n"+
		strings.NewReplacer("localhost:10152", exporter.Address, "refresh_interval: 15s", "refresh_interval: 1s").Replace(config))
	of := func(metric, name string) string { return fmt.Sprintf("%s{model_instance_name=%q}", metric, name) }

	exporter.register(t, url.PathEscape(oddName), failing, http.StatusCreated)
	prometheus.Await(t, of("up", "steady"), 1)
	prometheus.Await(t, of("up", oddName), 1)
	prometheus.Await(t, of("gpustack:num_requests_running", oddName), 2)
	// Nothing is stored twice, and the mixin's join holds.
	prometheus.Await(t, "count(inference_exporter_target_up)", 2)
	prometheus.Await(t, "sum(gpustack:num_requests_running * on (job, instance, model_instance_name) inference_exporter_target_up)", 3)
	testbed.Must(t, prometheus.Query(t, `{exported_model_instance_name!=""}`).Count(0))

	broken.Store(true)
	prometheus.Await(t, of("up", oddName), 0)
	prometheus.Await(t, of("inference_exporter_target_up", oddName), 0)
	prometheus.Await(t, "sum(gpustack:num_requests_running)", 1)
	prometheus.Await(t, of("up", "steady"), 1)
	prometheus.Await(t, `up{job="inference_exporter"}`, 1)

	exporter.call(t, http.MethodDelete, url.PathEscape(oddName), "", http.StatusNoContent)
	prometheus.Await(t, `count(up{job="inference_engines"})`, 1)
}

func TestSDTargetParameterNamesOneKnownTarget(t *testing.T) {
	t.Parallel()
	var others atomic.Int64
	other := testbed.ServeOn(t, "127.0.0.1", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { others.Add(1) }))
	exporter := testbed.StartExporter(t, "--target", "other="+other, "--target", "down=me:CANARY@"+testbed.FreeAddress(t),
		"--target", "one="+testbed.ServeOn(t, "127.0.0.1", testbed.MarkedEngine("/metrics", 1)))

	page := testbed.ParsePage(t, exporter.Get(t, "/metrics?target=one"))
	testbed.Must(t, page.Select("gpustack:num_requests_running").Is(1))
	for _, sample := range page {
		if sample.Metric["model_instance_name"] != "one" {
			t.Errorf("the target's page has %s", sample.Metric)
		}
	}
	testbed.Must(t, testbed.ParsePage(t, exporter.Get(t, "/metrics?target=down")).Select("inference_exporter_target_up").Is(0))
	for query, want := range map[string]int{
		"target=one&fail_if_down=true":  http.StatusOK,
		"target=down&fail_if_down=true": http.StatusServiceUnavailable,
		"target=":                       http.StatusNotFound,
		"target=" + other:               http.StatusNotFound,
	} {
		for _, route := range []string{"/metrics?", "/metrics/raw?"} {
			status, body, err := testbed.Request(http.MethodGet, exporter.URL(route+query), "", nil)
			if err != nil || status != want || strings.Contains(body, "CANARY") {
				t.Errorf("%s%s: got %d %s, %v; want %d and no secret", route, query, status, body, err, want)
			}
		}
	}
	if got := others.Load(); got != 0 {
		t.Errorf("another target got %d requests", got)
	}
}
