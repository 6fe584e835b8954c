package mixin

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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
