//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestOllamaThroughPrometheus(t *testing.T) {
	t.Parallel()
	ollama := testbed.StartOllama(t)
	ollama.Create(t, "other")
	exporter := testbed.StartExporter(t, "--target", ollama.Address)
	prometheus := testbed.StartPrometheus(t, testbed.ScrapeConfig(exporter.Address, "/metrics"))
	prometheus.Await(t, `inference_exporter_target_info{runtime="Ollama",runtime_version="0.24.0"}`, 1)
	prometheus.Await(t, "inference_exporter_target_up", 1)
	// With no model loaded, a 0 would raise the alert for a page that is not understood.
	prometheus.Await(t, `absent({__name__=~"gpustack:.+|inference_exporter_target_mapped_families"})`, 1)
	testbed.Contains(t, testbed.Run(t, "", "explain", ollama.Address).Stdout, "Ollama reports nothing about its load", "No model is loaded")
	if loaded := ollama.Loaded(t); len(loaded) != 0 {
		t.Errorf("scrapes loaded %+v", loaded)
	}

	ollama.Load(t, "tiny", 512)
	ollama.Load(t, "other", 1024)
	prometheus.Await(t, `gpustack:max_context_tokens{model_name="tiny:latest"}`, 512)
	prometheus.Await(t, `gpustack:max_context_tokens{model_name="other:latest"}`, 1024)
	for _, model := range ollama.Loaded(t) {
		memory := fmt.Sprintf("gpustack:model_memory_bytes{model_name=%q,tier=", model.Name)
		prometheus.Await(t, memory+`"gpu"}`, float64(model.GPUBytes))
		prometheus.Await(t, memory+`"cpu"}`, float64(model.Bytes-model.GPUBytes))
	}
	prometheus.Await(t, `count(count by (__name__) ({__name__=~"gpustack:.+"}))`, 2)

	ollama.Unload(t, "tiny")
	prometheus.Await(t, "gpustack:max_context_tokens", 1024)
	prometheus.Await(t, "inference_exporter_target_restarts_total", 0)
	ollama.Stop()
	prometheus.Await(t, "inference_exporter_target_up", 0)
	prometheus.Await(t, `absent({__name__=~"gpustack:.+"})`, 1)
}
