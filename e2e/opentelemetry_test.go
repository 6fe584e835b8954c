//go:build e2e && otel

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// startCollector runs the shipped config on the Collector that `make otel` builds.
func startCollector(t *testing.T, exporter *testbed.Exporter, prometheus *testbed.Prometheus) *testbed.Process {
	t.Helper()
	cmd := exec.Command(filepath.Join(testbed.Root(), "dist/otelcol/otelcol"),
		"--config", filepath.Join(testbed.Root(), "deploy/opentelemetry/collector.yml"),
		"--set", "service.telemetry.metrics.level=none") // It would listen on a fixed port.
	cmd.Env = []string{
		"INFERENCE_EXPORTER_ADDRESS=" + exporter.Address, "SCRAPE_INTERVAL=2s",
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + prometheus.URL + "/api/v1/otlp",
	}
	return testbed.Start(t, cmd)
}

// latencyPage has histograms of ten requests. The first took 1 s in all, the second 2 s, and so on.
func latencyPage(labels string, families ...string) string {
	var page strings.Builder
	for i, family := range families {
		fmt.Fprintf(&page, "# TYPE %s histogram\n", family)
		fmt.Fprintf(&page, "%[1]s_bucket{%[2]s,le=\"0.4\"} 6\n%[1]s_bucket{%[2]s,le=\"+Inf\"} 10\n", family, labels)
		fmt.Fprintf(&page, "%[1]s_sum{%[2]s} %[3]d\n%[1]s_count{%[2]s} 10\n", family, labels, i+1)
	}
	return page.String()
}

func TestOpenTelemetryGenAIHistograms(t *testing.T) {
	const served = `model_name="served"`
	vllmPage := latencyPage(served+`,engine="0"`,
		"vllm:e2e_request_latency_seconds", "vllm:time_to_first_token_seconds", "vllm:request_time_per_output_token_seconds")
	vllmPage += `# TYPE vllm:request_generation_tokens histogram
vllm:request_generation_tokens_bucket{le="1"} 0
vllm:request_generation_tokens_bucket{le="+Inf"} 10
vllm:request_generation_tokens_sum 90
vllm:request_generation_tokens_count 10
`
	vllm := testbed.StartEngine(t, vllmPage, "0.11.0")
	other := func(labels string, families ...string) string {
		return testbed.StartEngine(t, latencyPage(labels, families...), "").URL
	}
	exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", fmt.Sprintf(`
targets:
  - {name: vllm, url: %q, labels: {model_name: qwen3}}
  - {name: prefill, url: %q, labels: {engine_role: prefill}}
  - {name: sglang, url: %q}
  - {name: tgi, url: %q}
  - {name: triton, url: %q, runtime: Triton}
  - {name: lmdeploy, url: %q}
`, vllm.URL, testbed.StartEngine(t, vllmPage, "0.11.0").URL,
		other(served, "sglang:e2e_request_latency_seconds", "sglang:time_to_first_token_seconds"),
		other(`a="b"`, "tgi_request_duration", "tgi_request_mean_time_per_token_duration"),
		other(`model="served",version="1"`, "vllm:time_to_first_token_seconds"),
		other(served, "lmdeploy:e2e_request_latency_seconds", "lmdeploy:time_to_first_token_seconds"))))
	prometheus := testbed.StartPrometheus3(t, "", "--web.enable-otlp-receiver")
	startCollector(t, exporter, prometheus)

	for _, family := range []struct {
		ours, conventional string
		// The targets that serve our family, and those of them whose meaning is the conventions'.
		served, same string
		vllmSum      float64
	}{
		{"e2e_request_latency", "request_duration", "vllm prefill sglang tgi lmdeploy", "vllm sglang tgi", 1},
		{"time_to_first_token", "time_to_first_token", "vllm prefill sglang triton lmdeploy", "vllm sglang", 2},
		{"time_per_output_token", "time_per_output_token", "vllm prefill", "vllm", 3},
	} {
		ours, conventional := "gpustack:"+family.ours+"_seconds", "gen_ai_server_"+family.conventional+"_seconds"
		for name, targets := range map[string][]string{ours: strings.Fields(family.served), conventional: strings.Fields(family.same)} {
			for _, target := range targets {
				prometheus.Await(t, fmt.Sprintf("%s_count{model_instance_name=%q}", name, target), 10)
			}
			prometheus.Await(t, "count("+name+"_count)", float64(len(targets)))
		}
		const attributes = `gen_ai_operation_name="chat", gen_ai_provider_name="vllm", gen_ai_request_model="qwen3", ` +
			`gen_ai_response_model="served", model_name="", runtime="", engine="0", job="inference_exporter"`
		prometheus.Await(t, conventional+"_sum{"+attributes+"}", family.vllmSum)
		prometheus.Await(t, conventional+"_bucket{"+attributes+`, le="0.4"}`, 6)
	}
	const requests = "gen_ai_server_request_duration_seconds_count"
	prometheus.Await(t, requests+`{gen_ai_request_model="served", gen_ai_response_model="served"}`, 10)
	prometheus.Await(t, requests+`{gen_ai_provider_name="tgi", gen_ai_request_model=""}`, 10)

	// A dead engine's series end at once, and not after Prometheus's five minutes.
	vllm.Close()
	prometheus.Await(t, `inference_exporter_target_up{model_instance_name="vllm"}`, 0)
	prometheus.Await(t, `absent({__name__=~"(gpustack:|gen_ai_).+", model_instance_name="vllm"})`, 1)
}

func TestOpenTelemetryKeepsWhatTheMixinReads(t *testing.T) {
	exporter := testbed.StartExporter(t, "demo")
	prometheus := testbed.StartPrometheus3(t, fmt.Sprintf("global: {evaluation_interval: 2s}\nrule_files: [%q]",
		filepath.Join(testbed.Root(), "mixin/generated/*.yml")), "--web.enable-otlp-receiver")
	collector := startCollector(t, exporter, prometheus)

	prometheus.Await(t, fmt.Sprintf(`up{job="inference_exporter", instance=%q}`, exporter.Address), 1)
	names := map[model.LabelValue]bool{}
	for _, sample := range exporter.Scrape(t) {
		names[sample.Metric[model.MetricNameLabel]] = true
	}
	for name := range names {
		prometheus.Await(t, fmt.Sprintf("group(%s)", name), 1)
	}
	prometheus.Await(t, "group(model:inference_requests_in_flight:sum)", 1)
	if log := collector.Log.String(); strings.Contains(log, "\twarn\t") || strings.Contains(log, "\terror\t") {
		t.Errorf("the Collector complains:\n%s", log)
	}

	exporter.Stop()
	prometheus.Await(t, "up", 0)
	prometheus.Await(t, "absent(model:inference_requests_in_flight:sum)", 1)
}
