//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func startPrometheusWithMixin(t *testing.T, exporters ...*testbed.Exporter) *testbed.Prometheus {
	t.Helper()
	var addresses []string
	for _, exporter := range exporters {
		addresses = append(addresses, exporter.Address)
	}
	return testbed.StartPrometheus(t, fmt.Sprintf(`
global: {scrape_interval: 2s, scrape_timeout: 2s, evaluation_interval: 2s}
rule_files: [%q]
scrape_configs: [{job_name: inference_exporter, static_configs: [{targets: [%s]}]}]
`, filepath.Join(testbed.Root(), "mixin/generated/*.yml"), strings.Join(addresses, ", ")))
}

type alertRule struct {
	Alert, Expr string
	Labels      model.LabelSet
}

func shippedAlerts(t *testing.T) (alerts []alertRule) {
	t.Helper()
	for _, group := range decodeAs[struct{ Groups []struct{ Rules []alertRule } }](t, shipped(t, "mixin/generated/alerts.yml")).Groups {
		alerts = append(alerts, group.Rules...)
	}
	return alerts
}

// startDemoBesideGPUStack is the demo with every module that the mixin shows, one GPUStack instance and one orphan.
func startDemoBesideGPUStack(t *testing.T) *testbed.Exporter {
	t.Helper()
	server, docker := gpustacktest.Start(t, gpustacktest.V22), testbed.StartDocker(t)
	engine := httptest.NewServer(enginesim.VLLM("0.18.0", "served", 1))
	t.Cleanup(engine.Close)
	runOnGPUStack(server, engine.Listener.Addr().(*net.TCPAddr).Port)
	docker.Import(t, "local/empty:test", t.TempDir())
	docker.Run(t, "create", "--pull=never", "--network=none", "--name=left-run-0",
		"--label=runtime.gpustack.ai/workload=left", "--label=runtime.gpustack.ai/component=run", "local/empty:test", "/none")
	return testbed.StartExporter(t, "demo", "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", fmt.Sprintf(`
gpustack: {url: %q, token_file: %q}
cleanup: {docker: {host: %q}, interval: 1s}
registration: {token_file: %q}
`, server.URL, server.TokenFile, docker.Host, testbed.WriteFile(t, t.TempDir(), "token", "a-token-for-registrations"))))
}

type mixinDashboard struct {
	Templating struct {
		List []struct{ Type, Name, Query, AllValue string }
	}
	Annotations struct {
		List []struct{ Name, Expr string }
	}
	Panels []struct {
		Title, Description string
		Targets            []struct{ Expr, LegendFormat string }
	}
}

// queries returns the PromQL of the panel or annotation with this title.
func (d mixinDashboard) queries(t *testing.T, title string) (queries []string) {
	t.Helper()
	for _, annotation := range d.Annotations.List {
		if annotation.Name == title {
			queries = append(queries, annotation.Expr)
		}
	}
	for _, panel := range d.Panels {
		for _, target := range panel.Targets {
			if panel.Title == title {
				queries = append(queries, target.Expr)
			}
		}
	}
	if queries == nil {
		t.Fatalf("the dashboard has no %q", title)
	}
	return queries
}

// troubledEngine is a vLLM with what the demo's healthy engines never show. Everything on it
// takes longer than the last bucket, and its version is the number of its restarts after "25.".
type troubledEngine struct {
	*testbed.Engine
	restarts atomic.Int64
}

func startTroubledEngine(t *testing.T) *troubledEngine {
	e := &troubledEngine{Engine: testbed.StartEngine(t, "", "25.0")}
	var scrapes atomic.Int64
	e.Handle("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		n := scrapes.Add(1)
		fmt.Fprintf(w, "process_start_time_seconds %d\n", 1_800_000_000+e.restarts.Load())
		for _, name := range []string{"num_requests_waiting", "prompt_tokens_total", "admission_rejections_total", "nixl_num_failed_transfers_total"} {
			fmt.Fprintf(w, "vllm:%s{model_name=\"troubled\"} %d\n", name, n)
		}
		for _, name := range []string{
			"time_to_first_token_seconds", "inter_token_latency_seconds", "request_time_per_output_token_seconds",
			"e2e_request_latency_seconds", "request_queue_time_seconds", "request_prompt_tokens", "request_generation_tokens",
		} {
			fmt.Fprintf(w, `# TYPE vllm:%[1]s histogram
vllm:%[1]s_bucket{model_name="troubled",le="1.0"} 0
vllm:%[1]s_bucket{model_name="troubled",le="10.0"} 0
vllm:%[1]s_bucket{model_name="troubled",le="+Inf"} %[2]d
vllm:%[1]s_count{model_name="troubled"} %[2]d
vllm:%[1]s_sum{model_name="troubled"} %[2]d00
`, name, n)
		}
	})
	return e
}

func (e *troubledEngine) restartWithNewVersion() {
	e.SetVersion(fmt.Sprint("25.", e.restarts.Load()+1))
	e.restarts.Add(1)
}

// selection is a choice of a dashboard's variables.
type selection map[string]string

func (s selection) fill(query string) string {
	return regexp.MustCompile(`\$[a-z_]\w*`).ReplaceAllStringFunc(query, func(variable string) string { return s[variable[1:]] })
}

func (s selection) with(variable, value string) selection {
	s = maps.Clone(s)
	s[variable] = value
	return s
}

// selections works out the variables as Grafana does, and returns every combination that a user could pick.
func (d mixinDashboard) selections(t *testing.T, prometheus *testbed.Prometheus) []selection {
	t.Helper()
	selections := []selection{{"__rate_interval": "5m", "__range": "1h"}}
	for _, variable := range d.Templating.List {
		if variable.Type == "custom" {
			for _, s := range selections {
				s[variable.Name], _, _ = strings.Cut(variable.Query, ",")
			}
		}
		if variable.Type != "query" {
			continue
		}
		call := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(variable.Query)
		var next []selection
		for _, s := range selections {
			if variable.AllValue != "" {
				next = append(next, s.with(variable.Name, variable.AllValue))
			}
			choices := prometheus.Query(t, fmt.Sprintf("group by (%s) (%s)", call[2], s.fill(call[1])))
			for _, choice := range choices {
				if value := choice.Metric[model.LabelName(call[2])]; value != "" {
					next = append(next, s.with(variable.Name, string(value)))
				}
			}
		}
		if selections = next; len(selections) == 0 {
			t.Fatalf("the variable %s has no values", variable.Name)
		}
	}
	return selections
}

func hasNumber(page testbed.Page) bool {
	return slices.ContainsFunc(page, func(sample *model.Sample) bool { return !math.IsNaN(float64(sample.Value)) })
}

// startFrontend has served one more request on each scrape. No engine of its model is in sight.
func startFrontend(t *testing.T) *testbed.Engine {
	frontend, requests := testbed.StartEngine(t, "", ""), new(atomic.Int64)
	frontend.Handle("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `dynamo_frontend_inflight_requests{model="behind"} 0
dynamo_frontend_requests_total{model="behind",status="success"} %[1]d
dynamo_frontend_requests_total{model="behind",status="error"} 0
dynamo_frontend_input_sequence_tokens_sum{model="behind"} %[1]d0
dynamo_frontend_output_tokens_total{model="behind"} %[1]d00
`, requests.Add(1))
	})
	return frontend
}

func TestMixin(t *testing.T) {
	t.Parallel()
	// Both demos use the same target names, as sidecars may.
	troubled, noProgress := startTroubledEngine(t), testbed.StartEngine(t, "te_queue_size 3\n", "")
	others := testbed.StartExporter(t, "--target", "troubled="+troubled.URL, "--target", "no-progress="+noProgress.URL,
		"--target", "frontend="+startFrontend(t).URL,
		"--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", "objectives: [{model: troubled, time_to_first_token: 20s}]"))
	prometheus := startPrometheusWithMixin(t, testbed.StartExporter(t, "demo"), startDemoBesideGPUStack(t), others)
	prometheus.Await(t, "count(count_over_time(up[5m]) >= 5)", 3)
	dashboard := func(name string) mixinDashboard {
		return decodeAs[mixinDashboard](t, shipped(t, "mixin/generated/dashboards/inference-"+name+".json"))
	}

	fleet := dashboard("fleet")
	all := fleet.selections(t, prometheus)[0]

	t.Run("restarts and new versions are marked", func(t *testing.T) {
		recent := all.with("__rate_interval", "8s")
		restarts, versions := recent.fill(fleet.queries(t, "Restarts")[0]), recent.fill(fleet.queries(t, "New versions")[0])
		prometheus.Await(t, "absent("+restarts+") and absent("+versions+")", 1)
		for restart := 1; restart <= 3; restart++ {
			troubled.restartWithNewVersion()
			prometheus.Await(t, fmt.Sprintf(`(%s) and on (runtime_version) inference_exporter_target_info{runtime_version="25.%d"}`, versions, restart), 1)
			prometheus.Await(t, "count("+restarts+")", 1)
		}
	})

	t.Run("findings are on the timelines, also for a target that was given no model", func(t *testing.T) {
		const slow = `max by (code) (%s) and on (code) inference_exporter_target_finding{code="slow_decoding"}`
		timeline := dashboard("model").queries(t, "Findings")[0]
		prometheus.Await(t, fmt.Sprintf(slow, all.with("model", "troubled").fill(timeline)), 1)
		prometheus.Await(t, "absent("+fmt.Sprintf(slow, all.with("model", "demo-8b").fill(timeline))+")", 1)
	})

	t.Run("what cannot be seen is not shown as 0", func(t *testing.T) {
		stalls, failing := fleet.queries(t, "Shards without progress")[0], fleet.queries(t, "Requests failing")[0]
		prometheus.Await(t, all.with("runtime", "SGLang").fill(stalls), 0)
		prometheus.Await(t, "absent("+all.fill(stalls)+")", 1)
		prometheus.Await(t, "absent("+all.with("runtime", "TEI").fill(failing)+")", 1)
	})

	t.Run("a quantile past the last bound is drawn apart", func(t *testing.T) {
		queries, troubled := dashboard("model").queries(t, "Time to first token"), all.with("model", "troubled")
		estimated, pastLastBound := troubled.fill(queries[2]), troubled.fill(queries[3])
		prometheus.Await(t, pastLastBound, 10)
		prometheus.Await(t, "absent("+estimated+")", 1)
	})

	t.Run("latencies are compared by their means, which no bucket hides", func(t *testing.T) {
		troubled := all.with("model", "troubled")
		prometheus.Await(t, "round("+troubled.fill(fleet.queries(t, "Inter-token latency, mean")[0])+")", 100)
		prometheus.Await(t, "round(max("+troubled.fill(dashboard("model").queries(t, "Inter-token latency by version, mean")[0])+"))", 100)
	})

	t.Run("a frontend stands in for engines that are out of sight", func(t *testing.T) {
		model, behind := dashboard("model"), all.with("model", "behind")
		prometheus.Await(t, "count("+behind.fill(fleet.queries(t, "Output tokens/s")[0])+" > 0)", 1)
		prometheus.Await(t, "round("+behind.fill(model.queries(t, "Output size")[5])+")", 100)
	})

	t.Run("the filters reach a target that was given no model", func(t *testing.T) {
		up := fleet.queries(t, "Targets up")[0]
		prometheus.Await(t, all.with("model", "demo-8b").fill(up), 4)
		prometheus.Await(t, all.with("model", "demo-8b").with("runtime", "TGI").fill(up), 2)
	})

	t.Run("every query of every panel has data", func(t *testing.T) {
		for _, name := range []string{"fleet", "model", "instance", "gpus", "exporter"} {
			d := dashboard(name)
			selections := d.selections(t, prometheus)
			testbed.Eventually(t, time.Minute, func() error {
				var empty []string
				for _, panel := range d.Panels {
					for _, target := range panel.Targets {
						if !slices.ContainsFunc(selections, func(s selection) bool { return hasNumber(prometheus.Query(t, s.fill(target.Expr))) }) {
							empty = append(empty, panel.Title+": "+target.Expr)
						}
					}
				}
				return listed("no data on the "+name+" dashboard", empty)
			})
		}
	})

	t.Run("a panel that is empty for a runtime says why", func(t *testing.T) {
		d := dashboard("instance")
		for _, s := range d.selections(t, prometheus) {
			if !strings.HasPrefix(s["target"], "simulated-") {
				continue
			}
			info := prometheus.Query(t, s.fill(`inference_exporter_target_info{instance="$instance", model_instance_name="$target"}`))
			runtime := string(info[0].Metric["runtime"])
			excuse := regexp.MustCompile(`(?m)Empty unless|^No \w+ from .*\b` + regexp.QuoteMeta(runtime) + `\b`)
			testbed.Eventually(t, time.Minute, func() error {
				var empty []string
				for _, panel := range d.Panels {
					for _, target := range panel.Targets {
						excused := excuse.MatchString(panel.Description) || strings.Contains(target.LegendFormat, "past the last bucket")
						if !excused && !hasNumber(prometheus.Query(t, s.fill(target.Expr))) {
							empty = append(empty, panel.Title)
						}
					}
				}
				return listed("empty without a reason for "+s["target"]+" on "+runtime, empty)
			})
		}
	})

	// These have no drills, and the rule tests write their own series. This shows that the real ones have those names.
	t.Run("every alert on the exporter sees the demo once its thresholds are gone", func(t *testing.T) {
		threshold := regexp.MustCompile(`(>=|>|==) [\d.]+( \* [\d.]+)?`)
		for _, rule := range shippedAlerts(t) {
			if !strings.HasPrefix(rule.Alert, "InferenceExporter") {
				continue
			}
			query := threshold.ReplaceAllString(rule.Expr, "!= -1")
			query = strings.NewReplacer("absent(", "(", "unless", "and").Replace(query)
			testbed.Eventually(t, time.Minute, func() error {
				if len(prometheus.Query(t, query)) == 0 {
					return fmt.Errorf("%s selects nothing: %s", rule.Alert, query)
				}
				return nil
			})
		}
	})

	t.Run("the rules evaluate, and find nothing broken", func(t *testing.T) {
		prometheus.Each(t, func(t *testing.T, prometheus *testbed.Prometheus) {
			rules, err := testbed.Get(prometheus.URL + "/api/v1/rules")
			testbed.Must(t, err)
			if strings.Contains(rules, `"health":"err"`) || !strings.Contains(rules, `"health":"ok"`) {
				t.Errorf("a rule fails: %s", rules)
			}
		})
		prometheus.Await(t, `absent(ALERTS{model_name!="troubled", model_instance_name!~"troubled|no-progress"})`, 1)
		for _, record := range regexp.MustCompile(`record: "(model:.+|team:.+|deployment:.+:sum)"`).FindAllStringSubmatch(shipped(t, "mixin/generated/rules.yml"), -1) {
			prometheus.Await(t, "group("+record[1]+")", 1)
		}
	})
}

func listed(problem string, items []string) error {
	if len(items) == 0 {
		return nil
	}
	return fmt.Errorf("%s:\n%s", problem, strings.Join(items, "\n"))
}
