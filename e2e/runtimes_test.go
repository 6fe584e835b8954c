//go:build e2e

package e2e

import (
	"fmt"
	"math"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// limitInFlags is the most running requests, as the mappings read it from a command line that a real parser reads too.
func limitInFlags(t *testing.T, args []string) float64 {
	t.Helper()
	mappings, err := mapping.New(mapping.Options{}, mapping.Builtin())
	testbed.Must(t, err)
	flags := mappings.Launches().Flags(args)
	if len(flags) == 0 {
		t.Fatalf("no limit is read from %v", args)
	}
	return flags[0].Value
}

func TestPrometheusTakesEveryCapturedPageAtOnce(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(filepath.Join(testbed.Shared(t, "corpus"), "*.prom"))
	testbed.Must(t, err)
	var args []string
	for _, path := range paths {
		args = append(args, "--target", filepath.Base(path)+"="+testbed.StartEngine(t, testbed.ReadFile(t, path), "0.10.2").URL)
	}
	exporter := testbed.StartExporter(t, args...)
	address := testbed.StartExporter(t, append(args, "--no-metrics.align-buckets")...).Address
	prometheus := testbed.StartPrometheus(t, fmt.Sprintf(`
global: {scrape_interval: 4s, scrape_timeout: 4s}
scrape_configs:
  - {job_name: unified, static_configs: [{targets: [%[1]q]}]}
  - {job_name: raw, metrics_path: /metrics/raw, static_configs: [{targets: [%[1]q]}]}
  - {job_name: unaligned, static_configs: [{targets: [%[2]q]}]}`, exporter.Address, address))

	prometheus.Await(t, `sum(inference_exporter_target_up{job="unified"})`, float64(len(paths)))
	prometheus.Await(t, `count(count by (model_instance_name) ({job="raw",model_instance_name!=""}))`, float64(len(paths)))
	prometheus.Await(t, "count(sum_over_time(up[1m]) >= 2)", 3)
	for _, job := range []string{"unified", "raw", "unaligned"} {
		// A repeated series would be scraped but not stored.
		prometheus.Await(t, fmt.Sprintf(`count({job=%[1]q,__name__!~"up|scrape_.+"}) - sum(scrape_samples_scraped{job=%[1]q})`, job), 0)
	}
	prometheus.Each(t, func(t *testing.T, prometheus *testbed.Prometheus) {
		own, err := testbed.Get(prometheus.URL + "/metrics")
		testbed.Must(t, err)
		for _, rejection := range []string{"duplicate_timestamp", "out_of_order", "out_of_bounds"} {
			testbed.Must(t, testbed.ParsePage(t, own).Select("prometheus_target_scrapes_sample_"+rejection+"_total").Is(0))
		}
	})
	prometheus.Await(t, "sum(inference_exporter_page_errors_total)", 0)
	testbed.ParsePage(t, exporter.Get(t, "/metrics/raw"))
}

func TestAlignedBucketsMergeAcrossRuntimes(t *testing.T) {
	t.Parallel()
	const median, sigma, requests = 0.25, 0.5, 100_000
	serve := func(name string, bounds ...float64) string {
		var page strings.Builder
		for _, bound := range append(bounds, math.Inf(1)) {
			share := (1 + math.Erf(math.Log(bound/median)/(sigma*math.Sqrt2))) / 2
			fmt.Fprintf(&page, "%s_bucket{le=\"%v\"} %.0f\n", name, bound, share*requests)
		}
		fmt.Fprintf(&page, "%[1]s_sum 28329\n%[1]s_count %d\n", name, requests)
		return "--target=" + testbed.StartEngine(t, page.String(), "").URL
	}
	vllm := serve("vllm:time_to_first_token_seconds", .001, .005, .01, .02, .04, .06, .08, .1, .25, .5, .75, 1, 2.5, 5, 7.5, 10, 20, 40, 80, 160, 640, 2560)
	sglang := serve("sglang:time_to_first_token_seconds", .1, .2, .4, .6, .8, 1, 2, 4, 6, 8, 10, 20, 40, 60, 80, 100, 200, 400)
	native, aligned := testbed.StartExporter(t, vllm, sglang, "--no-metrics.align-buckets"), testbed.StartExporter(t, vllm, sglang)
	prometheus := testbed.StartPrometheus(t, testbed.ScrapeConfig(aligned.Address, "/metrics")+
		fmt.Sprintf("  - {job_name: native, static_configs: [{targets: [%q]}]}\n", native.Address))
	prometheus.Await(t, "sum(gpustack:time_to_first_token_seconds_count)", 4*requests)
	prometheus.Await(t, "sum(gpustack:time_to_first_token_seconds_sum)", 4*28329)

	for quantile, truth := range map[float64]float64{0.5: median, 0.95: median * math.Exp(sigma*1.644854)} {
		merged := func(job string) float64 {
			return prometheus.Query(t, fmt.Sprintf(`histogram_quantile(%v, sum by (le) (gpustack:time_to_first_token_seconds_bucket{job=%q}))`, quantile, job)).Sum()
		}
		estimate, naive := merged("inference_exporter"), merged("native")
		t.Logf("quantile %v: truth %.3f, aligned %.3f, not aligned %.3f", quantile, truth, estimate, naive)
		if math.Abs(estimate/truth-1) > 0.1 || naive/truth < 1.5 {
			t.Error("aligned must be within 10% of the truth, and not aligned far from it")
		}
	}
}

// Prometheus takes any fall of a native histogram's bucket for a reset, and then counts all its observations again.
func TestAlignedBucketsAsNativeHistogramsNeverReset(t *testing.T) {
	t.Parallel()
	const name, already = "sglang:time_to_first_token_seconds", 30_000
	engine := testbed.StartEngine(t, "", "")
	var scrapes atomic.Int64
	engine.Handle("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		// Each scrape adds one request to the engine's first bucket, which the grid cuts into eight.
		count := already + scrapes.Add(1)
		fmt.Fprintf(w, "%[1]s_bucket{le=\"0.1\"} %[2]d\n%[1]s_bucket{le=\"+Inf\"} %[2]d\n%[1]s_sum %[2]d\n%[1]s_count %[2]d\n", name, count)
	})
	exporter := testbed.StartExporter(t, "--target", engine.URL)
	prometheus := testbed.StartPrometheus3(t, fmt.Sprintf(`
global: {scrape_interval: 200ms, convert_classic_histograms_to_nhcb: true}
scrape_configs: [{job_name: native, static_configs: [{targets: [%q]}]}]`, exporter.Address))

	const native = "gpustack:time_to_first_token_seconds"
	prometheus.Await(t, "count_over_time("+native+"[1m]) >= bool 40", 1)
	prometheus.Await(t, "absent("+native+"_bucket)", 1)
	testbed.Must(t, prometheus.Query(t, "resets("+native+"[1m])").Is(0))
	// The count by itself is a plain counter, whose rate is the truth: five a second unless scrapes were missed.
	rate := prometheus.Query(t, "histogram_count(rate("+native+"[6s]))").Sum()
	truth := prometheus.Query(t, "rate(histogram_count("+native+")[6s:200ms])").Sum()
	t.Logf("rate %.2f, truth %.2f", rate, truth)
	if math.Abs(rate/truth-1) > 0.2 || rate == 0 {
		t.Error("the rate must be within 20% of the truth")
	}
}
