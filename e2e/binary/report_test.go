package binary

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestReport(t *testing.T) {
	t.Parallel()
	const key = "s3cr3t-of-the-engine"
	engine := testbed.StartEngine(t, hungPage+"vllm:cache_config_info{block_size=\"16\",api_key=\""+key+"\",peer=\"gpu7\"} 1\n", "0.11.0")
	config := testbed.WriteFile(t, t.TempDir(), "config.yml", fmt.Sprintf(
		"targets: [{name: qwen, url: %q, max_running_requests: 4, labels: {team: search}, http_client: {authorization: {credentials: %s}}}]", engine.URL, key))
	requireReport := func(t *testing.T, result testbed.Result, texts ...string) {
		t.Helper()
		requireExit(t, result, 0, append(texts, "## vLLM 0.11.0: ", "4 running requests", "### The last hour", `block_size="16"`)...)
		for _, private := range []string{key, "gpu7", "127.0.0.1", "search"} {
			if strings.Contains(result.Stdout, private) {
				t.Errorf("the report has %s:\n%s", private, result.Stdout)
			}
		}
	}

	t.Run("with no exporter it watches for itself", func(t *testing.T) {
		requireReport(t, testbed.Run(t, "", "report", "--config.file", config, "qwen"), "| no_progress | critical |")
	})

	exporter := testbed.StartExporter(t, "--config.file", config)
	exporter.Scrape(t)
	t.Run("of an engine that has died, it has the last page", func(t *testing.T) {
		engine.Close()
		testbed.Eventually(t, patience, func() error {
			return exporter.Scrape(t).Select("inference_exporter_target_finding", "model_instance_name=qwen", "code=down", "team=search").Is(1)
		})
		requireReport(t, testbed.Run(t, "", "report", "--exporter", exporter.URL("/metrics"), "qwen"), "| down | critical |", "connection refused")
	})
	t.Run("it asks the exporter of this host unless it is told of another", func(t *testing.T) {
		requireReport(t, testbed.Run(t, "", "report", "--web.listen-address", exporter.Address, "qwen"), "It is down")
	})
	t.Run("mistakes", func(t *testing.T) {
		requireExit(t, testbed.Run(t, "", "report", "--exporter", exporter.Address, "Qwen"), 2, `no target is named "Qwen"`, `"qwen"`)
		requireExit(t, testbed.Run(t, "", "report", "--exporter", testbed.StartEngine(t, "", "").URL, "qwen"), 2, "For an engine, use --target")
		requireExit(t, testbed.Run(t, "", "report", "--exporter=a:1", "--target=b:1", "qwen"), 2, "cannot be used with --target")
		if status, _, err := testbed.Request(http.MethodGet, exporter.URL("/report"), "", nil); status != http.StatusNotFound {
			t.Errorf("with no target: %d, %v", status, err)
		}
	})
}
