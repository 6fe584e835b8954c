//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestLlamaThroughPrometheus(t *testing.T) {
	t.Parallel()
	address := testbed.FreeAddress(t)
	llama := testbed.StartLlama(t, address)
	exporter := testbed.StartExporter(t, "--target", "tiny="+address)
	prometheus := testbed.StartPrometheus(t, testbed.ScrapeConfig(exporter.Address, "/metrics"))
	const generated = `gpustack:generation_tokens_total{model_instance_name="tiny",model_name="tiny",runtime="llama.cpp"}`
	for _, tokens := range []int{16, 100, 7} {
		testbed.Must(t, llama.Complete(tokens))
	}
	prometheus.Await(t, generated, 123)
	prometheus.Await(t, `inference_exporter_target_info{runtime="llama.cpp",runtime_version=~"b.+",version_source="probe"}`, 1)
	prometheus.Await(t, "gpustack:max_running_requests", 2)
	prometheus.Await(t, "gpustack:max_context_tokens", 32768/2)
	prometheus.Await(t, "gpustack:engine_sleeping", 0)
	prometheus.Await(t, "gpustack:decode_time_seconds_total > bool 0 and gpustack:prefill_time_seconds_total", 1)
	testbed.Contains(t, testbed.Run(t, "", "explain", address).Stdout, "gpustack:kv_cache_usage_ratio\n    Only in builds up to about b5440.")

	// Five long requests on two slots, each asked again when it ends.
	ctx, giveUp := context.WithTimeout(t.Context(), 3*time.Minute)
	var clients sync.WaitGroup
	for range 5 {
		clients.Go(func() {
			for ctx.Err() == nil {
				request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/completion", strings.NewReader(`{"prompt":"hello","n_predict":16000}`))
				if response, err := http.DefaultClient.Do(request); err == nil {
					response.Body.Close()
				}
			}
		})
	}
	prometheus.Await(t, "gpustack:num_requests_waiting and gpustack:num_requests_running == 2", 3)
	// Progress shows while no request ends.
	prometheus.Await(t, "count(idelta(gpustack:progress_total[1m]) > 0 and idelta(gpustack:generation_tokens_total[1m]) == 0)", 1)
	giveUp()
	clients.Wait()

	llama.Stop()
	prometheus.Await(t, "inference_exporter_target_up", 0)
	prometheus.Await(t, `absent({__name__=~"gpustack:.+"})`, 1)
	prometheus.Await(t, "inference_exporter_target_restarts_total", 0)
	testbed.Must(t, testbed.StartLlama(t, address).Complete(5))
	prometheus.Await(t, generated, 5)
	prometheus.Await(t, "inference_exporter_target_up", 1)
	prometheus.Await(t, "inference_exporter_target_restarts_total", 1)
}

// No scrape fails and no counter falls, so only the start time in its header tells.
func TestLlamaRestartsBetweenTwoScrapes(t *testing.T) {
	t.Parallel()
	llama := testbed.StartLlama(t, testbed.FreeAddress(t))
	exporter := testbed.StartExporter(t, "--target", llama.Address)
	testbed.Must(t, llama.Complete(3))
	testbed.Must(t, exporter.Scrape(t).Select("gpustack:generation_tokens_total", "model_name=tiny").Is(3))

	llama.Stop()
	model := testbed.WriteFile(t, t.TempDir(), "tiny.gguf", string(testbed.TinyModel()))
	flags := []string{"-m", model, "--alias", "other", "--metrics", "-c", "3072", "--parallel", "3"}
	testbed.Must(t, testbed.StartLlamaWith(t, llama.Address, flags...).Complete(30))
	page := exporter.Scrape(t)
	testbed.Must(t, errors.Join(page.Select("inference_exporter_target_restarts_total").Is(1),
		page.Select("gpustack:generation_tokens_total", "model_name=other").Is(30),
		page.Select("gpustack:max_running_requests").Is(limitInFlags(t, flags)), page.Select("gpustack:max_context_tokens").Is(1024)))
}

func TestLlamaEmbeddingsShowProgress(t *testing.T) {
	t.Parallel()
	llama := testbed.StartLlama(t, testbed.FreeAddress(t), "--embeddings", "--pooling", "mean")
	exporter := testbed.StartExporter(t, "--target", llama.Address)
	before := exporter.Scrape(t).Select("gpustack:progress_total")
	if status, body, err := testbed.Request(http.MethodPost, "http://"+llama.Address+"/v1/embeddings", `{"input":"hello world"}`, nil); status != http.StatusOK {
		t.Fatalf("%d %s %v", status, body, err)
	}
	after := exporter.Scrape(t)
	if progress := after.Select("gpustack:progress_total"); len(before) != 1 || progress.Sum() <= before.Sum() {
		t.Errorf("progress went from %v to %v", before, progress)
	}
	testbed.Must(t, after.Select("gpustack:generation_tokens_total").Is(0))
}

func llamaIsAsleep(llama *testbed.Llama) error {
	props, err := testbed.Get("http://" + llama.Address + "/props")
	if err == nil && !strings.Contains(props, `"is_sleeping":true`) {
		return errors.New("the server is awake")
	}
	return err
}

func TestLlamaSleep(t *testing.T) {
	t.Parallel()
	llama := testbed.StartLlama(t, testbed.FreeAddress(t), "--sleep-idle-seconds", "3")
	exporter := testbed.StartExporter(t, "--target", llama.Address)
	testbed.Eventually(t, time.Minute, func() error { return llamaIsAsleep(llama) })
	for range 5 {
		page := exporter.Scrape(t)
		testbed.Must(t, errors.Join(page.Select("inference_exporter_target_up").Is(1), page.Select("inference_exporter_target_sleeping").Is(1),
			page.Select("gpustack:engine_sleeping", "model_name=tiny").Is(1), page.Select("gpustack:max_running_requests").Is(2),
			page.Select("gpustack:num_requests_running").Count(0), llamaIsAsleep(llama)))
	}

	// The docs say that scrapes which come faster than the idle time keep an awake server awake.
	testbed.Must(t, llama.Complete(4))
	for until := time.Now().Add(8 * time.Second); time.Now().Before(until); time.Sleep(100 * time.Millisecond) {
		testbed.Must(t, exporter.Scrape(t).Select("inference_exporter_target_sleeping").Is(0))
	}
	testbed.Eventually(t, time.Minute, func() error { return llamaIsAsleep(llama) })
	page := exporter.Scrape(t)
	testbed.Must(t, page.Select("inference_exporter_target_sleeping").Is(1))
	testbed.Must(t, page.Select("inference_exporter_target_restarts_total").Is(0))
}

func TestLlamaRouterLoadsNoModel(t *testing.T) {
	t.Parallel()
	models := filepath.Dir(testbed.WriteFile(t, t.TempDir(), "tiny.gguf", string(testbed.TinyModel())))
	router := testbed.StartLlamaWith(t, testbed.FreeAddress(t), "--models-dir", models, "--metrics", "-c", "1024")
	exporter := testbed.StartExporter(t, "--target", "model="+router.Address+"/metrics?model=tiny", "--target", "bare="+router.Address)
	for range 3 {
		page := exporter.Scrape(t)
		testbed.Must(t, errors.Join(page.Select("inference_exporter_target_sleeping", "model_instance_name=model").Is(1),
			page.Select("inference_exporter_target_up", "model_instance_name=bare").Is(1)))
	}
	listed, err := testbed.Get("http://" + router.Address + "/v1/models")
	testbed.Must(t, err)
	testbed.Contains(t, listed, `"unloaded"`)

	testbed.Must(t, router.Complete(9))
	testbed.Must(t, exporter.Scrape(t).Select("gpustack:generation_tokens_total").Is(9))
}

func TestLlamaRefusals(t *testing.T) {
	t.Parallel()
	keyed := testbed.StartLlama(t, testbed.FreeAddress(t), "--api-key", "canary-key")
	off := testbed.StartLlamaWith(t, testbed.FreeAddress(t), "-m", testbed.WriteFile(t, t.TempDir(), "tiny.gguf", string(testbed.TinyModel())), "-c", "1024")
	exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", fmt.Sprintf(`targets:
- {name: keyed, url: %[1]q, http_client: {authorization: {credentials: canary-key}}}
- {name: keyless, url: "%[1]s/?another"}
- {name: "off", url: %[2]q}`, keyed.Address, off.Address)))
	page := exporter.Scrape(t)
	testbed.Must(t, errors.Join(page.Select("gpustack:num_requests_running", "model_instance_name=keyed").Is(0),
		page.Select("inference_exporter_target_failures_total", "model_instance_name=keyless", "reason=auth").Is(1),
		page.Select("inference_exporter_target_failures_total", "model_instance_name=off", "reason=status").Is(1)))
	exporter.AwaitText(t, "/api/v1/status", "metrics are on. llama.cpp: start it with --metrics")
	exporter.MustHide(t, "canary-key")
}
