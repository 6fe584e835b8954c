//go:build e2e

package e2e

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/gpu/gputest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
)

func awaitNear(t *testing.T, server *testbed.Prometheus, query string, want, tolerance float64) {
	t.Helper()
	server.AwaitThat(t, query, func(answer testbed.Page) error {
		if len(answer) != 1 || math.Abs(answer.Sum()-want) > tolerance*want {
			return fmt.Errorf("got %v, want %v", answer, want)
		}
		return nil
	})
}

// The example of docs/gpus.md, scraped through /sd, with a second exporter that sees the same GPUs.
func TestTheWorkedExampleOfCostAndEnergy(t *testing.T) {
	t.Parallel()
	docs, started := shipped(t, "docs/gpus.md"), time.Now()
	testbed.Contains(t, docs, "1,000 tokens a second", "400 W")
	engine, source := testbed.StartEngine(t, "", "0.18.0"), testbed.StartEngine(t, "", "")
	engine.Handle("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "vllm:generation_tokens_total{model_name=\"qwen3\"} %f\n", 1000*time.Since(started).Seconds())
	})
	source.Handle("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		for gpu := range 3 {
			labels := fmt.Sprintf(`{gpu="%d",UUID="GPU-a%[1]d",modelName="NVIDIA H100 80GB HBM3"}`, gpu)
			fmt.Fprintf(w, "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION%s %d\n", labels, 400*time.Since(started).Milliseconds())
			fmt.Fprintf(w, "DCGM_FI_DEV_POWER_USAGE%s 123\n", labels)
		}
	})
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(docs)[1]
	example = strings.NewReplacer("127.0.0.1:9400", source.URL, "127.0.0.1:8000", engine.Listener.Addr().String()).Replace(example)
	exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", example))
	second := testbed.StartExporter(t, "--gpus.url", source.URL)

	jobs := strings.NewReplacer("[localhost:10152]", "["+exporter.Address+", "+second.Address+"]", "localhost:10152", exporter.Address).
		Replace(shipped(t, "deploy/prometheus/sd.yml"))
	server := testbed.StartPrometheus(t, fmt.Sprintf("global: {scrape_interval: 2s, evaluation_interval: 2s}\nrule_files: [%q]\n%s",
		filepath.Join(testbed.Root(), "mixin/generated/rules.yml"), jobs))

	rows := regexp.MustCompile("(?m)^\\| `(model:\\S+)` \\|.* \\*\\*([\\d.]+)\\*\\* \\|$").FindAllStringSubmatch(docs, -1)
	if len(rows) != 4 {
		t.Fatalf("the example has %d results, want 4", len(rows))
	}
	for _, row := range rows {
		want, err := strconv.ParseFloat(row[2], 64)
		testbed.Must(t, err)
		awaitNear(t, server, row[1]+`{model_name="qwen3"}`, want, 0.01)
	}
	server.Await(t, "count(gpustack:gpu_power_watts)", 6)
	server.Await(t, "sum(gpu:inference_unattributed:ratio)", 1)

	testbed.Contains(t, docs, "`search` pays 5 an hour and 2.5 is unattributed")
	byTeam := docExample(t, "gpus.md", "team:inference")
	server.Await(t, byTeam+`and on (team) model:inference_gpus:sum{team="search"}`, 5)
	server.Await(t, byTeam+`and on (usage) gpu:inference_part:ratio{usage="unattributed"}`, 2.5)
	server.Await(t, "count("+byTeam+")", 2)
}

// serveSidecar embeds the Collector, since a process for each of many sidecars would be slow.
func serveSidecar(t *testing.T, source string, holders []collector.Target) *testbed.Exporter {
	address, err := url.Parse(source)
	testbed.Must(t, err)
	gpus := collector.New(nil, config.Scrape{}, nil)
	t.Cleanup(gpus.Close)
	gpus.Configure(collector.Settings{GPUs: collector.GPUOptions{GPUs: config.GPUs{
		URL: config.URL{URL: address}, Prices: []mapping.Price{{Model: "*H100*", PerHour: 2.5}, {Model: "*A30*", PerHour: 0.7}},
	}}})
	gpus.SetTargets(holders)
	registry := prometheus.NewRegistry()
	registry.MustRegister(gpus)
	server := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	t.Cleanup(server.Close)
	return &testbed.Exporter{Address: server.Listener.Addr().String()}
}

func TestThePartsAddUpToTheHostsWattsAndCost(t *testing.T) {
	t.Parallel()
	var sidecars []*testbed.Exporter
	var watts float64
	for seed := range uint64(25) {
		host := gputest.NewHost(seed)
		watts += host.Watts
		for i, holder := range host.Holders {
			if team := []model.LabelValue{"search", "ads", ""}[i%3]; team != "" {
				holder.Labels["team"] = team
			}
		}
		// Each sees all the GPUs, and knows only some of their holders.
		source, half := testbed.StartEngine(t, host.Page, "").URL, len(host.Holders)/2
		sidecars = append(sidecars, serveSidecar(t, source, host.Holders[:half]), serveSidecar(t, source, host.Holders[half:]))
	}
	server := startPrometheusWithMixin(t, sidecars...)
	server.Await(t, "sum(inference_exporter_gpu_source_up)", float64(len(sidecars)))
	server.Await(t, "group(sum by (gpu_id) (holder:inference_gpu_claim:ratio) > 1)", 1)
	server.Await(t, "count(count by (instance) (gpu:inference_seen:bool))", float64(len(sidecars)))
	awaitNear(t, server, "sum(model:inference_gpu_watts:sum) + sum(gpu:inference_unattributed:ratio * gpu:inference_watts:max)", watts, 1e-9)
	awaitNear(t, server, "max(sum by (gpu_id) (holder:inference_gpu_share:ratio))", 1, 1e-9)

	// The AMD cards have no price.
	cost := server.Query(t, "sum(gpu:inference_price_per_hour:max)").Sum()
	awaitNear(t, server, "sum(team:inference_cost_per_hour:sum)", cost, 1e-9)
	dashboard := decodeAs[mixinDashboard](t, shipped(t, "mixin/generated/dashboards/inference-gpus.json"))
	all := dashboard.selections(t, server)[0]
	graph := all.fill(dashboard.queries(t, "Cost per hour by payer")[0])
	awaitNear(t, server, "sum("+graph+")", cost, 1e-9)
	payers := server.Query(t, graph)
	for _, payer := range []string{"search", "ads", "no team", "unattributed"} {
		if len(payers) != 4 || payers.Select("", "cost_payer="+payer).Sum() <= 0 {
			t.Errorf("want four payers, with %s among them, got %v", payer, payers)
		}
	}
	table := dashboard.queries(t, "Who pays")
	awaitNear(t, server, "sum("+all.fill(table[0])+") / count(group by (gpu_id) (gpu:inference_seen:bool))", 1, 1e-9)
	awaitNear(t, server, "sum("+all.fill(table[1])+") / count(group by (gpu_id) (gpu:inference_seen:bool) unless gpu:inference_price_per_hour:max)", 1, 1e-9)
}
