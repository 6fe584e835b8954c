//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

var shippedMixin = filepath.Join(testbed.Root(), "mixin/generated")

// renderMixin returns a folder like shippedMixin, for the settings of a Jsonnet object.
func renderMixin(t *testing.T, settings string) string {
	t.Helper()
	dir := t.TempDir()
	runIn(t, filepath.Join(testbed.Root(), "mixin"), "go", "tool", "jsonnet", "-S", "-c", "-m", dir, "-e",
		fmt.Sprintf("(import 'lib/render.libsonnet')((import 'mixin.libsonnet') + %s)", settings))
	return dir
}

// Each setting gets a value of its own, so that two which are mixed up would show.
func TestHelmFillsInEverySettingAsJsonnetDoes(t *testing.T) {
	t.Parallel()
	settings := decodeAs[map[string]json.RawMessage](t, `
inferenceGrafanaURL: https://grafana.example.com/a&b/
inferenceRunbookURLPattern: https://wiki.example.com/on%20call#%s
inferenceAlertLabels: {owner: "ml: {{ platform }}", severity: page}
inferenceAlerts:
  InferenceGPUsIdle: {enabled: false}
  InferenceQueueDeep: {for: 7m, labels: {severity: critical, owner: ""}}
  InferenceModelDown: {for: 0s}
  InferenceLatencySLOFastBurn: {enabled: false}
  InferenceLatencySLOSlowBurn: {enabled: false}
  InferenceLatencySLOUndecided: {enabled: false}
  InferenceLatencySLOUnmeasurable: {enabled: false}
inferenceExporterSelector: job="a", env!~"dev\\d"
inferenceKVCacheHeldSelector: runtime="vLLM"
inferenceSilentWhenIdleRuntimes: TGI|Acme
inferenceClientErrorRuntimes: Acme
inferenceCostLabels: [project, unit]
inferenceGPUFaultXids: [48, 79]
inferenceDashboardPrefix: 'The "LLM" '
inferenceCleanupOverdueSeconds: 2000000`)
	defaults := decodeAs[map[string]json.RawMessage](t, shipped(t, chart+"/generated/defaults.json"))
	delete(defaults, "inferenceMetricPrefix")
	for i, name := range slices.Sorted(maps.Keys(defaults)) {
		switch value := string(defaults[name]); {
		case settings[name] != nil:
		case regexp.MustCompile(`^"\d+[mh]"$`).MatchString(value):
			settings[name] = fmt.Appendf(nil, `"%dm"`, 100+i)
		case regexp.MustCompile(`^"[\d.]+"$`).MatchString(value):
			settings[name] = fmt.Appendf(nil, "0.%d1", i)
		default:
			t.Fatalf("the test has no value for %s", name)
		}
	}
	for _, withLatencyAlerts := range []bool{false, true} {
		if withLatencyAlerts {
			delete(settings, "inferenceAlerts")
		}
		text, err := json.Marshal(settings)
		testbed.Must(t, err)
		want := renderMixin(t, fmt.Sprintf("{_config+:: %s + {inferenceMetricPrefix: ''}}", text))
		values := fmt.Sprintf("{prometheusRule: {enabled: true}, dashboards: {enabled: true}, metricPrefix: '', mixin: %s}", text)
		checkPrometheusRule(t, renderTemplate(t, values, "prometheusrule.yaml"), want)

		var dashboards []corev1.ConfigMap
		for document := range strings.SplitSeq(renderTemplate(t, values, "dashboards.yaml"), "\n---\n") {
			dashboards = append(dashboards, decodeAs[corev1.ConfigMap](t, document))
		}
		checkDashboards(t, dashboards, want)
	}
}

func TestHelmsExampleSettingsGiveValidRules(t *testing.T) {
	t.Parallel()
	// --set gives a whole number as a number, and any other as text.
	manifest := renderTemplate(t, commentedValues(t), "prometheusrule.yaml",
		"--set=prometheusRule.enabled=true,metricPrefix=llm_,mixin.inferenceTargetUsage=0.55,mixin.inferenceRestarts=17")
	testbed.Contains(t, manifest, "llm_progress_total", "owner: ml-platform", "/ 0.55", ">= 17")
	for _, unwanted := range []string{"gpustack:", "@@", "InferenceGPUsIdle", "_url"} {
		if strings.Contains(manifest, unwanted) {
			t.Errorf("the rules have %q", unwanted)
		}
	}
	rules, err := yaml.Marshal(decodeAs[struct{ Spec ruleFile }](t, manifest).Spec)
	testbed.Must(t, err)
	runIn(t, "", "promtool3", "check", "rules", "--lint-fatal", testbed.WriteFile(t, t.TempDir(), "rules.yml", string(rules)))
}

type ruleFile struct {
	Groups []json.RawMessage `json:"groups"`
}

// checkPrometheusRule compares a manifest with a folder like shippedMixin.
func checkPrometheusRule(t *testing.T, manifest, mixin string) {
	t.Helper()
	var want []json.RawMessage
	for _, file := range []string{"alerts.yml", "rules.yml"} {
		want = append(want, decodeAs[ruleFile](t, testbed.ReadFile(t, mixin, file)).Groups...)
	}
	got := decodeAs[struct{ Spec ruleFile }](t, manifest).Spec.Groups
	if len(got) != len(want) {
		t.Fatalf("the PrometheusRule has %d groups, and the mixin %d", len(got), len(want))
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Errorf("the PrometheusRule has\n%s\nand the mixin\n%s", got[i], want[i])
		}
	}
}

func checkDashboards(t *testing.T, configMaps []corev1.ConfigMap, mixin string) {
	t.Helper()
	got := map[string]string{}
	for _, configMap := range configMaps {
		maps.Copy(got, configMap.Data)
	}
	files, err := filepath.Glob(filepath.Join(mixin, "dashboards/*.json"))
	testbed.Must(t, err)
	if len(got) == 0 || len(got) != len(files) {
		t.Errorf("the ConfigMaps hold %d dashboards, and the mixin has %d", len(got), len(files))
	}
	for _, file := range files {
		if !reflect.DeepEqual(decodeAs[json.RawMessage](t, got[filepath.Base(file)]), decodeAs[json.RawMessage](t, testbed.ReadFile(t, file))) {
			t.Errorf("no ConfigMap holds the mixin's %s", filepath.Base(file))
		}
	}
}
