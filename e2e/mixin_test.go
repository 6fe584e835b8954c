//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"math"
	"net"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/internal/gpustack/gpustacktest"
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
		List []struct{ Type, Name, Query string }
	}
	Panels []struct {
		Title, Description string
		Targets            []struct{ Expr string }
	}
}

// selection is a choice of a dashboard's variables.
type selection map[string]string

func (s selection) fill(query string) string {
	return regexp.MustCompile(`\$\w+`).ReplaceAllStringFunc(query, func(variable string) string { return s[variable[1:]] })
}

// selections works out the variables as Grafana does, and returns every combination that a user could pick.
func (d mixinDashboard) selections(t *testing.T, prometheus *testbed.Prometheus) []selection {
	t.Helper()
	selections := []selection{{"__rate_interval": "5m", "__range": "1h"}}
	for _, variable := range d.Templating.List {
		if variable.Type != "query" {
			continue
		}
		call := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(variable.Query)
		var next []selection
		for _, s := range selections {
			choices := prometheus.Query(t, fmt.Sprintf("group by (%s) (%s)", call[2], s.fill(call[1])))
			for _, choice := range choices {
				if value := choice.Metric[model.LabelName(call[2])]; value != "" {
					s = maps.Clone(s)
					s[variable.Name] = string(value)
					next = append(next, s)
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

func TestMixin(t *testing.T) {
	// Both demos use the same target names, as sidecars may.
	prometheus := startPrometheusWithMixin(t, testbed.StartExporter(t, "demo"), startDemoBesideGPUStack(t))
	prometheus.Await(t, "count(count_over_time(up[5m]) >= 5)", 2)
	dashboard := func(name string) mixinDashboard {
		return decodeAs[mixinDashboard](t, shipped(t, "mixin/generated/dashboards/inference-"+name+".json"))
	}

	t.Run("every query of every panel has data", func(t *testing.T) {
		for _, name := range []string{"fleet", "model", "instance", "exporter"} {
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
			info := prometheus.Query(t, s.fill(`inference_exporter_target_info{instance="$instance", model_instance_name="$target"}`))
			runtime := string(info[0].Metric["runtime"])
			excuse := regexp.MustCompile(`(?m)Empty unless|^No \w+ from .*\b` + regexp.QuoteMeta(runtime) + `\b`)
			testbed.Eventually(t, time.Minute, func() error {
				var empty []string
				for _, panel := range d.Panels {
					for _, target := range panel.Targets {
						if !excuse.MatchString(panel.Description) && !hasNumber(prometheus.Query(t, s.fill(target.Expr))) {
							empty = append(empty, panel.Title)
						}
					}
				}
				return listed("empty without a reason for "+s["target"]+" on "+runtime, empty)
			})
		}
	})

	// The rule tests write their own series. This shows that the real ones have those names, and labels that join.
	t.Run("every alert sees the demo once its thresholds are gone", func(t *testing.T) {
		threshold := regexp.MustCompile(`(>=|>|==) [\d.]+( \* [\d.]+)?`)
		alerts := decodeAs[struct {
			Groups []struct {
				Rules []struct{ Alert, Expr string }
			}
		}](t, shipped(t, "mixin/generated/alerts.yml"))
		for _, group := range alerts.Groups {
			for _, rule := range group.Rules {
				query := threshold.ReplaceAllString(rule.Expr, "!= -1")
				query = strings.NewReplacer("absent(", "(", "unless", "and").Replace(query)
				testbed.Eventually(t, time.Minute, func() error {
					if len(prometheus.Query(t, query)) == 0 {
						return fmt.Errorf("%s selects nothing: %s", rule.Alert, query)
					}
					return nil
				})
				if rule.Alert == "InferenceEngineStalled" || rule.Alert == "InferenceQueueNotMoving" {
					// No shard goes unwatched.
					prometheus.Await(t, "count(gpustack:num_requests_waiting) - count("+query+")", 0)
				}
			}
		}
	})

	t.Run("the rules evaluate, and find nothing broken", func(t *testing.T) {
		rules, err := testbed.Get(prometheus.URL + "/api/v1/rules")
		testbed.Must(t, err)
		if strings.Contains(rules, `"health":"err"`) || !strings.Contains(rules, `"health":"ok"`) {
			t.Errorf("a rule fails: %s", rules)
		}
		// The demo's peaks do overload its engines, so alerts on queues and latency may be pending.
		prometheus.Await(t, `absent(ALERTS{alertname=~".*(Stalled|Down|Mapped|Unmeasurable|Exporter).*"})`, 1)
		for _, record := range regexp.MustCompile(`record: "(.+)"`).FindAllStringSubmatch(shipped(t, "mixin/generated/rules.yml"), -1) {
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
