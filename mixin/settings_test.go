package mixin

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// testRules runs one of promtool's tests on the recording rules that these settings give.
func testRules(t *testing.T, settings, test string) {
	t.Helper()
	dir := t.TempDir()
	rules := evaluate[string](t, settings, "std.manifestYamlDoc(mixin.prometheusRules)")
	must(t, os.WriteFile(filepath.Join(dir, "rules.yml"), []byte(rules), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "test.yml"), []byte("rule_files: [rules.yml]\ntests:"+test), 0o644))
	if output, err := exec.Command("promtool", "test", "rules", filepath.Join(dir, "test.yml")).CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, output)
	}
}

// In a regular expression, the dot of 1.0 would match the bound 160, and that of 2.5 the list of bounds 2,5.
func TestTheDefaultObjectiveSelectsOnlyItsOwnBound(t *testing.T) {
	const test = `
- interval: 1m
  input_series:
    - {series: 'gpustack:time_to_first_token_seconds_count{job="inference_exporter"}', values: 0+100x10}
    - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", le="1"}', values: 0+75x10}
    - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", le="2.5"}', values: 0+90x10}
    - {series: 'gpustack:time_to_first_token_seconds_bucket{job="inference_exporter", le="160"}', values: 0+100x10}
    - {series: 'gpustack:first_token_bounds_info{job="inference_exporter", bounds="1,2,5,160"}', values: 1x10}
  promql_expr_test:
    - {expr: 'sum(model:inference_slo_misses:ratio_rate5m)', eval_time: 10m, exp_samples: [%s]}
`
	testRules(t, "{inferenceSLOSeconds: 1}", fmt.Sprintf(test, "{value: 0.25}"))
	testRules(t, "{inferenceSLOSeconds: 2.5}", fmt.Sprintf(test, ""))
}

type alertRule struct {
	Alert, For          string
	Labels, Annotations map[string]string
}

func alerts(t *testing.T, settings string) map[string]alertRule {
	t.Helper()
	return evaluate[map[string]alertRule](t, settings, "{[rule.alert]: rule for group in mixin.prometheusAlerts.groups for rule in group.rules}")
}

func TestALinkWithNoAddressIsLeftOut(t *testing.T) {
	for settings, want := range map[string][]string{
		"{}":                                    {"description", "summary"},
		"{inferenceGrafanaURL: 'https://a'}":    {"dashboard_url", "description", "summary"},
		"{inferenceRunbookURLPattern: 'a%20b'}": {"description", "runbook_url", "summary"},
	} {
		for name, alert := range alerts(t, settings) {
			if got := slices.Sorted(maps.Keys(alert.Annotations)); !slices.Equal(got, want) {
				t.Errorf("with %s, %s has %v, want %v", settings, name, got, want)
			}
		}
	}
}

func TestSingleAlertsCanBeChanged(t *testing.T) {
	changed := alerts(t, `{
		inferenceAlertLabels: {owner: 'ml', channel: 'models'},
		inferenceAlerts: {
			InferenceGPUsIdle: {enabled: false},
			InferenceQueueDeep: {'for': '7m', labels: {severity: 'critical', channel: 'queues'}},
		},
	}`)
	if _, kept := changed["InferenceGPUsIdle"]; kept || len(changed) != len(alerts(t, "{}"))-1 {
		t.Error("want every alert but InferenceGPUsIdle")
	}
	if deep := changed["InferenceQueueDeep"]; deep.For != "7m" || !strings.HasSuffix(deep.Annotations["description"], "for 7m.") {
		t.Errorf("the new wait is missing from %v", deep)
	}
	for name, want := range map[string]string{
		"InferenceQueueDeep": "map[channel:queues owner:ml severity:critical]",
		"InferenceQueueSlow": "map[channel:models owner:ml severity:warning]",
	} {
		if got := fmt.Sprint(changed[name].Labels); got != want {
			t.Errorf("%s has %s, want %s", name, got, want)
		}
	}
}

func TestAMistakenChangeToAnAlertIsRefused(t *testing.T) {
	for changes, want := range map[string]string{
		"{GPUsIdle: {enabled: false}}":                              "no alert named GPUsIdle",
		"{InferenceModelDown: {labels: {namespace: 'monitoring'}}}": "the label namespace tells alerts apart",
		"{InferenceGPUsIdle: {disabled: true}}":                     "InferenceGPUsIdle takes only enabled, for and labels",
	} {
		snippet := fmt.Sprintf("((import 'mixin.libsonnet') + {_config+:: {inferenceAlerts: %s}}).prometheusAlerts", changes)
		if output, err := exec.Command("go", "tool", "jsonnet", "--exec", snippet).CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%s: want %q, got %.300s", changes, want, output)
		}
	}
}
