//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// startPrometheusWithShortWindows watches one engine with the mixin's rules, whose minutes are seconds here.
func startPrometheusWithShortWindows(t *testing.T, engine string) *testbed.Prometheus {
	t.Helper()
	dir := renderMixin(t, `{
		grafanaDashboards:: {},
		_config+:: {
			inferenceFlatWindow: '4s', inferenceStalledFor: '8s', inferenceCrashLoopWindow: '20s',
			inferenceGrafanaURL: 'https://grafana.example.com',
		},
	}`)
	exporter := testbed.StartExporter(t, "--target", engine)
	prometheus := testbed.StartPrometheus(t, fmt.Sprintf("rule_files: [%q]", dir+"/*.yml")+testbed.ScrapeConfig(exporter.Address, "/metrics"))
	prometheus.Await(t, "deployment:inference_up:bool{model_name='tiny'}", 1)
	return prometheus
}

const (
	firing       = `ALERTS{alertstate="firing"}`
	nothingFired = "absent(last_over_time(" + firing + "[1h]))"
)

func TestAlertsOnARealVLLM(t *testing.T) {
	vllm := testbed.StartVLLM(t, testbed.VLLMOptions{Flags: []string{"--enable-server-load-tracking", "--max-num-batched-tokens", "400"}})
	prometheus := startPrometheusWithShortWindows(t, vllm.Address)
	const stalled = `ALERTS{alertstate="firing", alertname="InferenceEngineStalled", severity="critical", model_name="tiny"}`

	t.Run("a long prefill raises nothing", func(t *testing.T) {
		vllm.SetStepTime(t, 1250*time.Millisecond)
		call := vllm.Send(t, testbed.Completion{PromptTokens: 8000, OutputTokens: 1})
		// It looks like a stall for longer than the alert waits, but for the KV cache.
		prometheus.Await(t, "min_over_time(gpustack:num_requests_running[15s]) and changes(gpustack:progress_total[15s]) == 0", 1)
		testbed.Must(t, call.Wait())
		prometheus.Await(t, nothingFired, 1)
	})

	t.Run("a hang in decode pages, until it is over", func(t *testing.T) {
		vllm.Send(t, testbed.Completion{PromptTokens: 10, OutputTokens: 8000})
		prometheus.Await(t, "gpustack:num_requests_running and rate(gpustack:generation_tokens_total[4s]) > 1", 1)
		resume := vllm.Hang(t)
		prometheus.Await(t, stalled, 1)
		prometheus.Each(t, func(t *testing.T, prometheus *testbed.Prometheus) {
			alerts, err := testbed.Get(prometheus.URL + "/api/v1/alerts")
			testbed.Must(t, err)
			testbed.Contains(t, alerts, "Shard 0 of "+vllm.Address, "holds 1 requests", "/d/inference-instance?", "var-target=127.0.0.1%3A")
		})
		resume()
		prometheus.Await(t, "absent("+firing+")", 1)
	})

	t.Run("a hang from idle pages", func(t *testing.T) {
		vllm.AwaitIdle(t)
		prometheus.Await(t, "gpustack:num_requests_running", 0)
		vllm.Hang(t)
		vllm.Send(t, testbed.Completion{PromptTokens: 10, OutputTokens: 10})
		prometheus.Await(t, stalled, 1)
		testbed.Must(t, vllm.Metrics(t).Select("vllm:num_requests_running").Is(0))
	})
}

func TestAlertsOnARealCrashLoop(t *testing.T) {
	llama := testbed.StartLlama(t, testbed.FreeAddress(t))
	prometheus := startPrometheusWithShortWindows(t, llama.Address)
	crash := func(downFor time.Duration) {
		llama.Signal(os.Kill)
		prometheus.Await(t, "deployment:inference_up:bool", 0)
		time.Sleep(downFor)
		llama = testbed.StartLlama(t, llama.Address)
		prometheus.Await(t, "deployment:inference_up:bool", 1)
	}

	crash(0)
	prometheus.Await(t, "inference_exporter_target_restarts_total", 1)
	prometheus.Await(t, nothingFired, 1)

	crash(8 * time.Second)
	crash(8 * time.Second)
	llama.Signal(os.Kill)
	prometheus.Await(t, `ALERTS{alertstate="firing", alertname="InferenceModelCrashLooping", severity="critical", model_name="tiny"}`, 1)
	prometheus.Await(t, `ALERTS{alertstate="firing", alertname="InferenceEngineRestarting"}`, 1)
}
