//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestFileSDFollowsAConfigMap(t *testing.T) {
	t.Parallel()
	first := testbed.ServeOn(t, "127.0.0.1", testbed.MarkedEngine("/metrics", 1))
	second := testbed.ServeOn(t, "127.0.0.1", testbed.MarkedEngine("/v2/stats", 2))
	dir, generation := t.TempDir(), 0
	// The kubelet writes a new directory, swaps the link to it, and removes the old one.
	mount := func(content string) {
		old, next := fmt.Sprint("..", generation), fmt.Sprint("..", generation+1)
		generation++
		testbed.WriteFile(t, dir, next+"/engines.yml", content)
		testbed.Must(t, os.Symlink(next, filepath.Join(dir, "..data_tmp")))
		testbed.Must(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
		testbed.Must(t, os.RemoveAll(filepath.Join(dir, old)))
	}
	mount(fmt.Sprintf(`[{"targets": [%q], "labels": {"team": "search"}}]`, first))
	testbed.Must(t, os.Symlink("..data/engines.yml", filepath.Join(dir, "engines.yml")))
	exporter := testbed.StartExporter(t, "--log.level=debug", "--config.file",
		testbed.WriteFile(t, t.TempDir(), "config.yml", fmt.Sprintf("file_sd: {files: [%q]}", dir+"/*")))
	testbed.Must(t, exporter.AwaitTargets(t, first).Select("gpustack:num_requests_running", "team=search").Is(1))

	mount("\uFEFF- targets: [me:CANARY@" + second + "]\r\n\r\n" +
		"  labels: {__metrics_path__: /v2/stats, __param_key: CANARY, model_instance_name: qwen-0}\r\n")
	testbed.Must(t, exporter.AwaitTargets(t, "qwen-0").Select("gpustack:num_requests_running").Is(2))

	for broken, report := range map[string]string{"": "the file is empty", `- targets: ["me:CANARY@`: "unexpected end"} {
		mount(broken)
		exporter.AwaitText(t, "/api/v1/status", report)
		page := exporter.Scrape(t)
		testbed.Must(t, page.Select("gpustack:num_requests_running", "model_instance_name=qwen-0").Is(2))
		if page.Select("inference_exporter_discovery_failures_total", "discovery=file").Sum() == 0 {
			t.Error("the broken file is not counted")
		}
		exporter.MustHide(t, "CANARY")
	}

	mount("[]")
	exporter.AwaitTargets(t)
}

func TestFileSDMergesWithStaticTargets(t *testing.T) {
	t.Parallel()
	var scrapes atomic.Int64
	shared := testbed.ServeOn(t, "127.0.0.1", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/metrics" {
			scrapes.Add(1)
		}
		testbed.MarkedEngine("/metrics", 1).ServeHTTP(w, r)
	}))
	other := testbed.ServeOn(t, "127.0.0.1", testbed.MarkedEngine("/metrics", 2))
	dir := t.TempDir()
	testbed.WriteFile(t, dir, "engines.yml", fmt.Sprintf(`
- {targets: ["http://%s/metrics"], labels: {model_instance_name: twin}}
- {targets: [%q], labels: {model_instance_name: qwen}}`, shared, other))
	const files = "file_sd: {files: [engines.yml]}\n"
	exporter := testbed.StartExporter(t, "--config.file",
		testbed.WriteFile(t, dir, "config.yml", files+fmt.Sprintf("targets: [{name: qwen, url: %q}]", shared)))

	exporter.AwaitTargets(t, "qwen", "qwen@"+other)
	before := scrapes.Load()
	page := exporter.Scrape(t)
	if got := scrapes.Load() - before; got != 1 {
		t.Errorf("the engine that was found twice was scraped %d times", got)
	}
	testbed.Must(t, page.Select("gpustack:num_requests_running", "model_instance_name=qwen").Is(1))
	testbed.Must(t, page.Select("gpustack:num_requests_running", "model_instance_name=qwen@"+other).Is(2))
	exporter.AwaitText(t, "/api/v1/status", "the same endpoint as the static target qwen")

	testbed.WriteFile(t, dir, "config.yml", files)
	exporter.Signal(syscall.SIGHUP)
	exporter.AwaitTargets(t, "qwen@"+other, "twin")

	testbed.WriteFile(t, dir, "config.yml", "version: 1")
	exporter.Signal(syscall.SIGHUP)
	exporter.AwaitTargets(t)
}
