//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func portOf(address string) int { return int(netip.MustParseAddrPort(address).Port()) }

// runOnWorker lists a model and its one instance, "<name>-a", for the engine at an address.
func runOnWorker(server *gpustacktest.Server, model gpustacktest.Model, address string) gpustacktest.Instance {
	model.Env = map[string]string{"HF_TOKEN": gpustacktest.Canary}
	server.PutModel(model)
	instance := gpustacktest.Instance{
		ID: 100 + model.ID, Name: model.Name + "-a", ModelID: model.ID, ModelName: model.Name, Backend: model.Backend,
		WorkerID: 1, WorkerIP: "127.0.0.1", Port: portOf(address),
	}
	server.PutInstance(instance)
	return instance
}

func gpustackConfig(server *gpustacktest.Server, settings string) string {
	return fmt.Sprintf("gpustack: {url: %q, token_file: %q, %s}\n", server.URL, server.TokenFile, settings)
}

func startBesideWorker(t *testing.T, server *gpustacktest.Server, settings string) *testbed.Exporter {
	return testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", gpustackConfig(server, settings)))
}

func servePlainText(t *testing.T, text string) string {
	return testbed.StartEngine(t, text, "").Listener.Addr().String()
}

// pythonWorkerPage is like that of the worker's own exporter: a GPU's metric, and its copy of an engine's.
const pythonWorkerPage = `gpustack:worker_node_gpu_utilization_rate{worker_id="1",gpu_index="0"} 93
gpustack:num_requests_running{worker_id="1",model_name="qwen",model_instance_name="qwen-a",runtime="vLLM"} 3
`

// vllmV0Page has the dashboard's three gauges that only vLLM's V0 engine reports.
const vllmV0Page = `# TYPE vllm:num_requests_swapped gauge
vllm:num_requests_swapped{model_name="served"} 2
# TYPE vllm:gpu_prefix_cache_hit_rate gauge
vllm:gpu_prefix_cache_hit_rate{model_name="served"} 0.5
# TYPE vllm:spec_decode_draft_acceptance_rate gauge
vllm:spec_decode_draft_acceptance_rate{model_name="served"} 0.25
`

func TestGPUStackWithTheShippedPrometheusConfig(t *testing.T) {
	t.Parallel()
	server := gpustacktest.Start(t, gpustacktest.V22)
	server.PutWorker(gpustacktest.Worker{ID: 1, Name: "worker-1", IP: "127.0.0.1", MetricsPort: portOf(servePlainText(t, pythonWorkerPage))})
	server.PutBackend(gpustacktest.Backend{ID: 5, Name: "llama-custom", DefaultVersion: "v1", Versions: []string{"v1"}})
	llama := testbed.StartLlama(t, testbed.FreeAddress(t))
	testbed.Must(t, llama.Complete(12))
	instances := []gpustacktest.Instance{
		runOnWorker(server, gpustacktest.Model{ID: 1, Name: "qwen", Backend: "vLLM"},
			testbed.ServeOn(t, "127.0.0.1", enginesim.VLLM("0.18.0", "served", 1))),
		runOnWorker(server, gpustacktest.Model{ID: 2, Name: "deepseek", Backend: "SGLang"},
			testbed.ServeOn(t, "127.0.0.1", enginesim.SGLang("0.5.18", "served", 2))),
		runOnWorker(server, gpustacktest.Model{ID: 3, Name: "tiny", Backend: "llama-custom"}, llama.Address),
		runOnWorker(server, gpustacktest.Model{ID: 4, Name: "old"}, servePlainText(t, vllmV0Page)),
	}
	exporter := testbed.StartExporter(t, "--gpustack.url", server.URL, "--gpustack.token-file", server.TokenFile)
	shipped := testbed.ReadFile(t, testbed.Root(), "deploy", "gpustack", "prometheus.yml")
	prometheus := testbed.StartPrometheus(t, strings.NewReplacer(
		"gpustack-server:10161", strings.TrimPrefix(server.URL, "http://"), "10152", strconv.Itoa(portOf(exporter.Address)),
	).Replace(shipped))

	prometheus.Await(t, `sum(inference_exporter_target_up)`, 4)
	prometheus.Await(t, `gpustack:worker_node_gpu_utilization_rate{cluster_name="cluster-a"}`, 93)
	for i, runtime := range []string{"vLLM", "SGLang", "llama.cpp"} {
		instance := instances[i]
		series := prometheus.Query(t, fmt.Sprintf(`gpustack:num_requests_running{model_instance_name=%q}`, instance.Name))
		testbed.Must(t, series.Count(1))
		testbed.Must(t, series.Select("gpustack:num_requests_running", "cluster_name=cluster-a", "worker_id=1", "worker_name=worker-1",
			fmt.Sprint("model_id=", instance.ModelID), "model_name="+instance.ModelName,
			fmt.Sprint("model_instance_id=", instance.ID), "runtime="+runtime).Count(1))
	}
	prometheus.Await(t, `gpustack:generation_tokens_total{model_name="tiny"}`, 12)
	prometheus.Await(t, `inference_exporter_backend_info{backend="llama-custom",built_in="false",default_version="v1"}`, 1)
	prometheus.Await(t, `inference_exporter_gpustack_mappings_last_refresh_successful`, 1)
	checkModelDashboard(t, prometheus)
	exporter.MustHide(t, gpustacktest.Canary)

	for _, instance := range instances {
		server.Delete(gpustacktest.Instances, instance.ID)
	}
	prometheus.Await(t, `absent({model_instance_name!=""})`, 1)
	prometheus.Await(t, `up{job="inference_exporter"}`, 1)
}

// checkModelDashboard asks for vLLM's families as GPUStack's model dashboard does.
func checkModelDashboard(t *testing.T, prometheus *testbed.Prometheus) {
	of := func(name string) string {
		return `gpustack:` + name + `{cluster_name="cluster-a",model_name="qwen",model_instance_name="qwen-a"}`
	}
	needs := []string{
		of("num_requests_running"), of("num_requests_waiting"), of("kv_cache_usage_ratio"),
		of("prompt_tokens_cached_total"), of("request_preemptions_total"),
		// With no on(...), these are empty unless both sides have the same labels.
		of("prompt_tokens_total") + "+" + of("generation_tokens_total"),
		of("prefix_cache_hits_total") + "/" + of("prefix_cache_queries_total"),
		of("spec_decode_accepted_tokens_total") + "/" + of("spec_decode_draft_tokens_total"),
		of("request_success_total") + ` and on(finished_reason) gpustack:request_success_total{finished_reason="stop"}`,
	}
	for _, name := range []string{
		"e2e_request_latency_seconds", "time_to_first_token_seconds", "time_per_output_token_seconds", "inter_token_latency_seconds",
		"request_queue_time_seconds", "request_prefill_time_seconds", "request_decode_time_seconds",
		"request_prompt_tokens", "request_generation_tokens", "request_params_n", "request_params_max_tokens",
	} {
		needs = append(needs, of(name+"_sum")+"/"+of(name+"_count"), "histogram_quantile(0.5, "+of(name+"_bucket")+") > 0")
	}
	for _, name := range []string{"num_requests_swapped", "prefix_cache_hit_rate", "spec_decode_accept_rate"} {
		needs = append(needs, `gpustack:`+name+`{cluster_name="cluster-a",model_name="old",runtime="vLLM"} > 0`)
	}
	for _, need := range needs {
		if err := prometheus.Query(t, need).Count(1); err != nil {
			t.Errorf("%s: %v", need, err)
		}
	}
}

func TestGPUStackManyInstancesThroughOutages(t *testing.T) {
	t.Parallel()
	const count = 250
	server := gpustacktest.Start(t, gpustacktest.V21)
	server.PutModel(gpustacktest.Model{ID: 1, Name: "m", Backend: "vLLM"})
	server.PutModel(gpustacktest.Model{ID: 2, Name: "theirs", Backend: "vLLM"})
	server.PutInstance(gpustacktest.Instance{ID: 999, Name: "theirs-a", ModelID: 2, ModelName: "theirs", WorkerID: 2})
	var names []string
	for id := 1; id <= count; id++ {
		names = append(names, fmt.Sprintf("m-%03d", id))
		server.PutInstance(gpustacktest.Instance{
			ID: id, Name: names[id-1], ModelID: 1, ModelName: "m", WorkerID: 1, WorkerIP: "127.0.0.1",
			Port: portOf(testbed.ServeOn(t, "127.0.0.1", testbed.MarkedEngine("/metrics", id))),
		})
	}
	// With no resync, only the watch and its reconnecting can show a change.
	exporter := startBesideWorker(t, server, "resync_interval: 1h, write_version: false")
	allScraped := func() {
		t.Helper()
		testbed.Eventually(t, time.Minute, func() error {
			running := exporter.AwaitTargets(t, names...).Select("gpustack:num_requests_running")
			for _, sample := range running {
				if string(sample.Metric["model_instance_id"]) != sample.Value.String() {
					t.Fatalf("%v has another engine's value", sample)
				}
			}
			return running.Count(len(names))
		})
	}
	allScraped()

	const scrapes = 20
	before := len(server.Requests(http.MethodGet, "/"))
	for range scrapes {
		exporter.Scrape(t)
	}
	if sent := len(server.Requests(http.MethodGet, "/")) - before; sent >= scrapes/2 {
		t.Errorf("%d scrapes made %d requests to the server", scrapes, sent)
	}

	server.Stop()
	server.Delete(gpustacktest.Instances, count)
	allScraped()
	server.Restart()
	names = names[:count-1]
	allScraped()

	server.Break("/", gpustacktest.Status(http.StatusUnauthorized))
	server.Delete(gpustacktest.Instances, count-1)
	exporter.AwaitText(t, "/api/v1/status", "401 Unauthorized; check the token file (the last known targets stay in use)")
	allScraped()
	page := exporter.Scrape(t)
	if page.Select("inference_exporter_discovery_failures_total", "discovery=gpustack").Sum() < 1 ||
		page.Select("inference_exporter_discovery_age_seconds", "discovery=gpustack").Sum() < 0.5 {
		t.Error("the refusal shows in neither the failures nor the age")
	}
	exporter.Get(t, "/-/ready")
	exporter.MustHide(t, gpustacktest.Canary)
	server.Heal()
	names = names[:count-2]
	allScraped()

	if unwanted := append(server.Requests(http.MethodGet, gpustacktest.Models+"/2"), server.Requests(http.MethodPut, "/")...); len(unwanted) > 0 {
		t.Errorf("the server was sent %v", unwanted)
	}
}

func TestGPUStackFollowerWithAnAPIServer(t *testing.T) {
	t.Parallel()
	server := gpustacktest.Start(t, gpustacktest.V22)
	server.PutModel(gpustacktest.Model{ID: 1, Name: "wide", Backend: "vLLM", Parameters: []string{"--data-parallel-hybrid-lb"}})
	server.PutInstance(gpustacktest.Instance{
		ID: 1, Name: "wide-a", ModelID: 1, ModelName: "wide", WorkerID: 2, WorkerIP: "127.0.0.2",
		Port: portOf(testbed.ServeOn(t, "127.0.0.1", testbed.MarkedEngine("/metrics", 5))),
		Subordinates: []gpustacktest.Subordinate{
			{WorkerID: 1, WorkerIP: "127.0.0.1", State: "running"},
			{WorkerID: 3, WorkerIP: "127.0.0.3", State: "running"},
		},
	})
	exporter := startBesideWorker(t, server, "")
	testbed.Must(t, exporter.AwaitTargets(t, "wide-a").Select("gpustack:num_requests_running", "model_name=wide", "worker_id=1").Is(5))
	exporter.AwaitText(t, "/", "wide-a-f1")

	server.Delete(gpustacktest.Models, 1)
	exporter.AwaitText(t, "/", "may have moved to another cluster")
	testbed.Must(t, exporter.Scrape(t).Select("gpustack:num_requests_running", "model_name=wide").Is(5))
}

func TestGPUStackVersions(t *testing.T) {
	t.Parallel()
	for release, wantWrites := range map[gpustacktest.Release]int{gpustacktest.V20: 0, gpustacktest.V21: 1, gpustacktest.V22: 1} {
		t.Run(string(release), func(t *testing.T) {
			server := gpustacktest.Start(t, release)
			silent := func() string { return servePlainText(t, vllmV0Page) }
			for id, engine := range []struct{ name, address, stored string }{
				{"probe", testbed.ServeOn(t, "127.0.0.1", testbed.MarkedEngine("/metrics", 1)), "0.9.1"},
				{"stored", silent(), "0.9.1"},
				{"declared", silent(), ""},
			} {
				instance := runOnWorker(server, gpustacktest.Model{ID: id + 1, Name: engine.name, Backend: "vLLM"}, engine.address)
				instance.DetectedVersion, instance.BackendVersion = engine.stored, "0.8.5"
				server.PutInstance(instance)
			}
			exporter := startBesideWorker(t, server, "resync_interval: 200ms")
			stored := []string{"version_source=stored", "runtime_version=0.9.1"}
			if release == gpustacktest.V20 {
				stored = []string{"version_source=declared", "runtime_version=0.8.5"}
			}
			check := func() error {
				info := func(model string, labels ...string) error {
					return exporter.Scrape(t).Select("inference_exporter_target_info", append(labels, "model_name="+model)...).Is(1)
				}
				var writes error
				if puts := server.Requests(http.MethodPut, "/"); len(puts) != wantWrites {
					writes = fmt.Errorf("got the writes %v, want %d", puts, wantWrites)
				}
				return errors.Join(writes, info("probe", "version_source=probe", "runtime_version=0.11.0"),
					info("stored", stored...), info("declared", "version_source=declared", "runtime_version=0.8.5"))
			}
			testbed.Eventually(t, time.Minute, check)

			// Later refreshes and scrapes change nothing.
			refreshes := len(server.Requests(http.MethodGet, gpustacktest.Workers))
			testbed.Eventually(t, time.Minute, func() error {
				testbed.Must(t, check())
				if len(server.Requests(http.MethodGet, gpustacktest.Workers)) < refreshes+5 {
					return errors.New("too few refreshes")
				}
				return nil
			})
		})
	}
}

func TestGPUStackWaitsForTheTokenAndExplainsSkips(t *testing.T) {
	t.Parallel()
	server := gpustacktest.Start(t, gpustacktest.V21)
	testbed.Must(t, os.Remove(server.TokenFile))
	var asked atomic.Int32
	noMetrics := testbed.ServeOn(t, "127.0.0.1", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		http.NotFound(w, r)
	}))
	forbidden := testbed.ServeOn(t, "127.0.0.1", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a skipped instance was scraped")
	}))
	runOnWorker(server, gpustacktest.Model{ID: 1, Name: "plain", Backend: "plain-custom"}, noMetrics)
	runOnWorker(server, gpustacktest.Model{ID: 2, Name: "broken", Backend: "vLLM"}, testbed.ServeOn(t, "127.0.0.1", http.NotFoundHandler()))
	noStats := []string{"--api-key " + gpustacktest.Canary + " --disable_log_stats"}
	runOnWorker(server, gpustacktest.Model{ID: 3, Name: "quiet", Backend: "vLLM", Parameters: noStats}, forbidden)
	exporter := startBesideWorker(t, server, "")
	exporter.AwaitText(t, "/", "Waiting for the token file")
	exporter.Get(t, "/-/ready")

	testbed.WriteFile(t, "", server.TokenFile, gpustacktest.Token(1)+"\n")
	exporter.AwaitText(t, "/", "its model has --disable-log-stats")
	exporter.Scrape(t)
	before := asked.Load()
	up := exporter.Scrape(t).Select("inference_exporter_target_up")
	testbed.Must(t, up.Count(1))
	testbed.Must(t, up.Select("inference_exporter_target_up", "model_name=broken").Is(0))
	if before == 0 || asked.Load() != before {
		t.Errorf("the backend without metrics had %d requests after one scrape and %d after two", before, asked.Load())
	}
	exporter.MustHide(t, gpustacktest.Canary)
}
