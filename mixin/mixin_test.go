// Package mixin checks the Jsonnet and what is rendered from it. tests/ has the rules' own tests.
package mixin

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// overridden changes each setting that shapes the queries.
const overridden = `{
	inferenceExporterSelector: 'team="ml"',
	inferenceMetricPrefix: 'llm_',
	inferenceAlignedBuckets: false,
	inferenceScopeLabels: ['cluster_name'],
	inferenceCostLabels: ['project', 'namespace'],
	inferenceSLOSeconds: 0.25,
	inferenceSLOObjective: 0.999,
	inferenceGrafanaURL: 'https://grafana.example.com',
}`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// jsonnet runs the command. As an import, its 8 MB of generated code would cost golangci-lint minutes.
func jsonnet(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", append([]string{"tool", "jsonnet"}, args...)...)
	cmd.Stderr = t.Output()
	text, err := cmd.Output()
	must(t, err)
	return string(text)
}

// evaluated saves rendering the dashboards again, which takes seconds.
var evaluated = map[string]string{}

// evaluate decodes a Jsonnet expression, in which `mixin` is the mixin with these settings.
func evaluate[T any](t *testing.T, settings, expression string) T {
	t.Helper()
	snippet := fmt.Sprintf("local mixin = (import 'mixin.libsonnet') + {_config+:: %s}; %s", settings, expression)
	if _, known := evaluated[snippet]; !known {
		evaluated[snippet] = jsonnet(t, "--exec", snippet)
	}
	var value T
	must(t, json.Unmarshal([]byte(evaluated[snippet]), &value))
	return value
}

// queries returns the PromQL of every rule, alert, panel and annotation.
func queries(t *testing.T, settings string) []string {
	t.Helper()
	all := evaluate[[]string](t, settings, `
		[rule.expr for group in mixin.prometheusRules.groups + mixin.prometheusAlerts.groups for rule in group.rules] +
		[target.expr for dashboard in std.objectValues(mixin.grafanaDashboards) for panel in dashboard.panels for target in std.get(panel, 'targets', [])] +
		[annotation.expr for dashboard in std.objectValues(mixin.grafanaDashboards) for annotation in dashboard.annotations.list]`)
	if len(all) == 0 {
		t.Fatal("the mixin has no queries")
	}
	return all
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	want := evaluate[map[string]string](t, "{}", "import 'render.jsonnet'")
	want["unreported.json"] = jsonnet(t, "unreported.jsonnet")
	must(t, fs.WalkDir(os.DirFS("generated"), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if strings.TrimSpace(read(t, filepath.Join("generated", name))) != strings.TrimSpace(want[name]) {
			t.Errorf("generated/%s is out of date: run make generate", name)
		}
		delete(want, name)
		return nil
	}))
	for name := range want {
		t.Errorf("generated/%s is missing: run make generate", name)
	}
}

var (
	summing = regexp.MustCompile(`\bsum(?: (by|without) \(([^)]*)\))? ?\(`)
	// A GPU and its exporter are in none of the models' namespaces.
	namesGPUsOrExporter = regexp.MustCompile(`\bgpu_(id|uuid)\b|^job, instance(, gpu)?$`)
	joining             = regexp.MustCompile(`\bon \(([^)]*)\)`)
)

func TestQueriesKeepApartWhatMustNotBeAdded(t *testing.T) {
	for _, c := range []struct {
		settings, prefix string
		aligned          bool
	}{{"{}", "gpustack:", true}, {overridden, "llm_", false}} {
		for _, query := range queries(t, c.settings) {
			for _, join := range joining.FindAllStringSubmatch(query, -1) {
				// An engine on one GPU is the same engine, whichever exporter watches it.
				if strings.Contains(join[1], "model_instance_name") && !strings.Contains(join[1], "job, instance") && !strings.Contains(join[1], "gpu_id") {
					t.Errorf("joins on less than a whole target: %s", query)
				}
				if join[1] != "" && !namesGPUsOrExporter.MatchString(join[1]) && !strings.Contains(join[1], "namespace") {
					t.Errorf("joins across namespaces: %s", query)
				}
			}
			if !strings.Contains(query, c.prefix) {
				continue
			}
			for _, group := range summing.FindAllStringSubmatch(query, -1) {
				keeps := func(label string) bool {
					return slices.Contains(strings.Split(group[2], ", "), label) != (group[1] == "without")
				}
				if ofOneGPU := group[1] == "by" && keeps("gpu_id"); !keeps("engine_role") && !ofOneGPU {
					t.Errorf("adds across roles: %s", query)
				}
				// Misses of an objective add up whatever the buckets are.
				mayMerge := c.aligned && strings.Contains(query, "_seconds_bucket") || strings.Contains(query, "objective")
				if strings.Contains(query, "_bucket") && !keeps("runtime") && !mayMerge {
					t.Errorf("merges the buckets of different runtimes: %s", query)
				}
			}
		}
	}
}

// groupsModels is false for a query that groups only by GPU or exporter.
func groupsModels(query string) bool {
	groupings := regexp.MustCompile(` by \(([^)]*)\)`).FindAllStringSubmatch(query, -1)
	return slices.ContainsFunc(groupings, func(labels []string) bool { return !namesGPUsOrExporter.MatchString(labels[1]) })
}

func TestSettingsReachEveryQuery(t *testing.T) {
	// What the rules wrote has passed the selector already.
	recorded := regexp.MustCompile(`(:inference_\w+:\w+|ALERTS)\{`)
	var rules []map[string]string
	for i, query := range queries(t, overridden) {
		if strings.Contains(query, "gpustack:") {
			t.Errorf("has the default prefix: %s", query)
		}
		if strings.Count(query, "{") != strings.Count(query, `{team="ml"`)+len(recorded.FindAllString(query, -1)) {
			t.Errorf("has a series without the selector: %s", query)
		}
		if strings.Contains(query, "llm_") && groupsModels(query) && !strings.Contains(query, "cluster_name") {
			t.Errorf("ignores the scope: %s", query)
		}
		query = strings.NewReplacer("$__rate_interval", "1m", "$__range", "1h", "$cost_label", "project").Replace(query)
		rules = append(rules, map[string]string{"record": fmt.Sprint("query_", i), "expr": query})
	}
	check := exec.Command("promtool", "check", "rules", filepath.Join(t.TempDir(), "rules.json"))
	file, err := json.Marshal(map[string]any{"groups": []any{map[string]any{"name": "all", "rules": rules}}})
	must(t, err)
	must(t, os.WriteFile(check.Args[3], file, 0o644))
	if output, err := check.CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, output)
	}

	const model = "std.toString(mixin.grafanaDashboards['inference-model.json'])"
	for _, want := range []string{`sum by (engine_role, served_model_name, runtime, le)`, `Q0.25\\\\E`, `/ (1 - 0.999)"`} {
		if !strings.Contains(evaluate[string](t, overridden, model), want) {
			t.Errorf("the model dashboard lacks %s", want)
		}
	}
}

func TestEveryAlertHasARunbookEntryAndTests(t *testing.T) {
	type outcome struct {
		alert  string
		firing bool
	}
	tested := map[outcome]bool{}
	paths, err := filepath.Glob("tests/*.yml")
	must(t, err)
	for _, path := range paths {
		var file struct {
			Tests []struct {
				Cases []struct {
					Alert  string     `json:"alertname"`
					Firing []struct{} `json:"exp_alerts"`
				} `json:"alert_rule_test"`
			}
		}
		must(t, yaml.Unmarshal([]byte(read(t, path)), &file))
		for _, test := range file.Tests {
			for _, c := range test.Cases {
				tested[outcome{c.Alert, len(c.Firing) > 0}] = true
			}
		}
	}

	names := evaluate[[]string](t, "{}", "[rule.alert for group in (import 'prometheusrule.jsonnet').spec.groups for rule in group.rules if 'alert' in rule]")
	for _, alert := range names {
		if !tested[outcome{alert, true}] || !tested[outcome{alert, false}] {
			t.Errorf("tests/ must show %s both firing and quiet", alert)
		}
	}
	var entries []string
	for _, heading := range regexp.MustCompile(`(?m)^### (.+)$`).FindAllStringSubmatch(read(t, "runbook.md"), -1) {
		entries = append(entries, heading[1])
	}
	if !slices.Equal(entries, names) {
		t.Errorf("the runbook has entries for\n%v\nand the alerts are\n%v", entries, names)
	}
}
