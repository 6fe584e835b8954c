package collector_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
)

// Another program serves an engine's unified metrics from its own registry.
func ExampleNew() {
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, `vllm:num_requests_waiting{model_name="qwen"} 7`)
	}))
	defer engine.Close()
	address, err := url.Parse(engine.URL + "/metrics")
	if err != nil {
		log.Fatal(err)
	}

	engines := collector.New(nil, config.Scrape{}, nil) // The built-in mappings, the default limits, and no log.
	defer engines.Close()
	engines.SetTargets([]collector.Target{{Name: "qwen-0", URL: address}})
	registry := prometheus.NewRegistry()
	registry.MustRegister(engines)

	families, err := registry.Gather()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(families[0].GetName(), families[0].Metric[0].Gauge.GetValue())
	// Output: gpustack:num_requests_waiting 7
}
