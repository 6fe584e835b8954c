//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// documentInChromium returns a page's document as the browser built it, after any script has run.
func documentInChromium(t *testing.T, url string) string {
	t.Helper()
	args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom", url}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root without it.
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	document, err := exec.CommandContext(ctx, "chromium", args...).Output()
	testbed.Must(t, err)
	return string(document)
}

func TestStatusPageInChromium(t *testing.T) {
	const markup, asText = `<img src=x onerror=alert(1)><script>document.body.remove()</script>`, `&lt;img src=x onerror=alert(1)&gt;&lt;script&gt;`
	const name = `a"><b>&x=1`
	engine := testbed.StartEngine(t, fmt.Sprintf("vllm:num_requests_running{model_name=%q} 41\nvllm:num_requests_waiting 17\nvllm:kv_cache_usage_perc 0.63\n", markup), "0.11.0<i>")
	exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml",
		fmt.Sprintf("targets:\n- {name: %q, url: %q}\n- {name: broken, url: %q, runtime: SGLang}", name, engine.URL, engine.URL+"/"+markup)))
	testbed.Eventually(t, time.Minute, func() error {
		return exporter.Scrape(t).Select("inference_exporter_target_info", "version_source=probe").Count(1)
	})
	engine.Requests()

	status := documentInChromium(t, exporter.URL("/"))
	testbed.Contains(t, status, `<small class="model">`+asText, `<p class="error">status: /`+asText, "is taken for the metrics path", "0.11.0&lt;i&gt;",
		">41</td>", ">17</td>", "63%", "1 of 2 up, 1 down", "built-in mappings.yaml")
	_, link, _ := strings.Cut(status, `href="explain`)
	link, _, _ = strings.Cut(link, `"`)
	explained := documentInChromium(t, exporter.URL("/explain"+link))
	testbed.Contains(t, explained, `<h1>a"&gt;&lt;b&gt;&amp;x=1`, asText, "<code>vllm:kv_cache_usage_perc</code>")
	for _, element := range []string{"<img", "<script", "<b>", "<i>", `href="http`, `src="`} {
		if strings.Contains(status+explained, element) {
			t.Errorf("the pages hold %s", element)
		}
	}
	if asked := engine.Requests(); asked != "" {
		t.Errorf("looking at the pages asked the engine for %s", asked)
	}
}
