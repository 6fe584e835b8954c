//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const mappedEnginePage = `# TYPE vllm:num_requests_running gauge
vllm:num_requests_running 1
# TYPE vllm:num_requests_waiting gauge
vllm:num_requests_waiting 2
# TYPE vllm:busy gauge
vllm:busy 3
# TYPE vllm:heat gauge
vllm:heat 4
# TYPE vllm:generation_tokens_total counter
vllm:generation_tokens_total 5
# TYPE vllm:request_success_total counter
vllm:request_success_total{finished_reason="stop"} 10
vllm:request_success_total{finished_reason="abort"} 20
`

// operatorConfig changes one rule, removes one, adds a family, and maps a custom backend.
var operatorConfig = strings.NewReplacer(
	`"vllm:num_requests_running":`, `"vllm:busy":`,
	`"vllm:num_requests_waiting": "gpustack:num_requests_waiting"`, `"vllm:heat": "gpustack:heat"`,
	`"gpustack_metrics": {`, `"gpustack_metrics": {"gpustack:heat": {"type": "Gauge", "description": "Heat."},`,
	`"runtime_mapping": {`, `"runtime_mapping": {"own-custom": {"*": {"own_queue": "gpustack:num_requests_waiting"}},`,
).Replace(gpustacktest.DefaultConfig)

// mappedSums has the sum of some families by model. A family that is absent has no entry.
type mappedSums map[string]float64

var builtInSums = mappedSums{
	"m num_requests_running":    1,
	"m num_requests_waiting":    2,
	"m generation_tokens_total": 5,
	"m request_success_total":   10,
}

func awaitMapped(t *testing.T, exporter *testbed.Exporter, want mappedSums) (page testbed.Page) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error {
		got := mappedSums{}
		page = exporter.Scrape(t)
		for _, family := range []string{
			"num_requests_running", "num_requests_waiting", "generation_tokens_total", "request_success_total", "heat",
		} {
			for _, sample := range page.Select("gpustack:" + family) {
				got[string(sample.Metric["model_name"])+" "+family] += float64(sample.Value)
			}
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		return nil
	})
	return page
}

func startMappedServer(t *testing.T) *gpustacktest.Server {
	server := gpustacktest.Start(t, gpustacktest.V22)
	runOnWorker(server, gpustacktest.Model{ID: 1, Name: "m", Backend: "vLLM"}, servePlainText(t, mappedEnginePage))
	runOnWorker(server, gpustacktest.Model{ID: 2, Name: "own", Backend: "own-custom"}, servePlainText(t, "# TYPE own_queue gauge\nown_queue 6\n"))
	server.SetMetricsConfig(gpustacktest.MetricsConfig, operatorConfig)
	return server
}

func TestGPUStackMappingModes(t *testing.T) {
	t.Parallel()
	const refreshed = "inference_exporter_gpustack_mappings_last_refresh_successful"
	server, dir := startMappedServer(t), t.TempDir()
	configure := func(settings string) { testbed.WriteFile(t, dir, "config.yml", gpustackConfig(server, settings)) }
	configure("mappings: ignore")
	exporter := testbed.StartExporter(t, "--config.file", filepath.Join(dir, "config.yml"))
	reload := func(settings string) {
		configure(settings)
		exporter.Signal(syscall.SIGHUP)
	}
	testbed.Must(t, awaitMapped(t, exporter, builtInSums).Select(refreshed).Count(0))
	if fetched := server.Requests(http.MethodGet, "/v2/metrics"); len(fetched) > 0 {
		t.Errorf("ignore fetched %v", fetched)
	}

	// Our rule for generated tokens stays, and so does our correction that an abort is no success.
	reload("mappings: overlay")
	awaitMapped(t, exporter, mappedSums{
		"m num_requests_running": 3, "m heat": 4, "m generation_tokens_total": 5, "m request_success_total": 10, "own num_requests_waiting": 6,
	})

	reload("mappings: replace")
	replaced := mappedSums{"m num_requests_running": 3, "m heat": 4, "m request_success_total": 30, "own num_requests_waiting": 6}
	awaitMapped(t, exporter, replaced)
	exporter.AwaitText(t, "/metrics", refreshed+" 1")

	// Another setting restarts the refresher, which then fetches at once.
	server.SetMetricsConfig(gpustacktest.MetricsConfig, `{"runtime_mapping": []}`)
	reload("mappings: replace, resync_interval: 1m")
	exporter.AwaitText(t, "/api/v1/status", "metrics config is invalid")
	testbed.Must(t, awaitMapped(t, exporter, replaced).Select(refreshed).Is(0))

	reload("mappings: ignore")
	awaitMapped(t, exporter, builtInSums)
}

func TestGPUStackMappingsFallBackToTheBuiltInOnes(t *testing.T) {
	t.Parallel()
	server := startMappedServer(t)
	server.Break(gpustacktest.MetricsConfig, gpustacktest.Status(http.StatusInternalServerError))
	exporter := startBesideWorker(t, server, "mappings: replace")
	exporter.AwaitText(t, "/api/v1/status", "GET /v2/metrics/config: answered 500")
	testbed.Must(t, awaitMapped(t, exporter, builtInSums).Select("inference_exporter_gpustack_mappings_last_refresh_successful").Is(0))
}

func TestGPUStackRecordedMappings(t *testing.T) {
	t.Parallel()
	for _, release := range []string{"v2.0.3", "v2.1.2", "v2.2.3"} {
		for mode, successes := range map[string]float64{"overlay": 10, "replace": 30} {
			t.Run(release+"/"+mode, func(t *testing.T) {
				content := testbed.ReadFile(t, testbed.Shared(t, "recorded", "gpustack", release, "metrics-config.json"))
				var recorded struct{ Body json.RawMessage }
				testbed.Must(t, json.Unmarshal([]byte(content), &recorded))
				server := startMappedServer(t)
				server.SetMetricsConfig(gpustacktest.MetricsConfig, string(recorded.Body))
				server.SetMetricsConfig(gpustacktest.DefaultMetricsConfig, string(recorded.Body))
				exporter := startBesideWorker(t, server, "mappings: "+mode)
				exporter.AwaitText(t, "/api/v1/status", "in force, in mode "+mode)
				want := maps.Clone(builtInSums)
				want["m request_success_total"] = successes
				awaitMapped(t, exporter, want)
			})
		}
	}
}
