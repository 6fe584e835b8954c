//go:build e2e

package drills

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	"gopkg.in/yaml.v3"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// recording holds each exporter's series in promtool's notation, one value for each minute.
type recording struct {
	minutes    int
	byInstance map[string]map[string][]string
}

const noSample, staleMarker = "_", "stale"

func newRecording(minutes int) *recording {
	return &recording{minutes, map[string]map[string][]string{}}
}

// add stores a scrape as Prometheus does, which marks the series that it lacks as stale.
func (r *recording) add(index int, instance string, page testbed.Page) {
	if r.byInstance[instance] == nil {
		r.byInstance[instance] = map[string][]string{}
	}
	stored := r.byInstance[instance]
	for _, values := range stored {
		if last := values[index-1]; last != noSample && last != staleMarker {
			values[index] = staleMarker
		}
	}
	for _, sample := range page {
		sample.Metric[model.JobLabel], sample.Metric[model.InstanceLabel] = "inference_exporter", model.LabelValue(instance)
		series := sample.Metric.String()
		if stored[series] == nil {
			stored[series] = slices.Repeat([]string{noSample}, r.minutes)
		}
		stored[series][index] = sample.Value.String()
	}
}

// ruleFile is what the drills read of the rendered rules.
type ruleFile struct{ Groups []ruleGroup }

type ruleGroup struct {
	Name  string
	Rules []struct {
		Record, Alert, Expr, For string         `yaml:",omitempty"`
		Labels                   model.LabelSet `yaml:",omitempty"`
	}
}

var rulePaths = []string{
	filepath.Join(testbed.Root(), "mixin/generated/rules.yml"),
	filepath.Join(testbed.Root(), "mixin/generated/alerts.yml"),
}

func shippedRules(t *testing.T) ruleFile {
	var all ruleFile
	for _, path := range rulePaths {
		var file ruleFile
		testbed.Must(t, yaml.Unmarshal([]byte(testbed.ReadFile(t, path)), &file))
		all.Groups = append(all.Groups, file.Groups...)
	}
	return all
}

func alertSeverities(t *testing.T) map[string]string {
	severities := map[string]string{}
	for _, group := range shippedRules(t).Groups {
		for _, rule := range group.Rules {
			if rule.Alert != "" {
				severities[rule.Alert] = string(rule.Labels["severity"])
			}
		}
	}
	return severities
}

// faults returns queries that must give nothing at the last minute, by what it means if they do.
func (d drill) faults() map[string]string {
	// The minute at which an alert first fired in each namespace.
	firstFired := func(matchers string) string {
		return fmt.Sprintf(`(min by (alertname, namespace) (min_over_time(timestamp(ALERTS{alertstate="firing", %s})[%dm:1m])) / 60 - %d)`,
			matchers, d.History+d.Minutes+1, d.History)
	}
	faults := map[string]string{
		"unexpected alert, at minute":   firstFired(fmt.Sprintf("alertname!~%q", strings.Join(append(d.Also, d.Fires), "|"))),
		"fired before the drill began":  firstFired(`severity!="info"`) + " < 0",
		"a page filled no family":       `max_over_time(inference_exporter_target_mapped_families[1d]) == 0`,
		"the exporter dropped samples":  `max_over_time(inference_exporter_target_dropped_samples[1d]) > 0`,
		"the exporter was never called": `absent(last_over_time(inference_exporter_target_up[1d]) or last_over_time(inference_exporter_discovery_skipped[1d]))`,
	}
	for query, want := range d.Values {
		faults[fmt.Sprintf("%s is not %v", query, want)] = fmt.Sprintf("(%[1]s) != %[2]v or absent(%[1]s)", query, want)
	}
	if d.Fires == "" {
		return faults
	}

	fired := firstFired(fmt.Sprintf("alertname=%q", d.Fires))
	// Prometheus 2's windows hold one sample more than Prometheus 3's, which can be worth a minute.
	faults[fmt.Sprintf("expected by minute %d, and fired much sooner, at", d.Within)] = fmt.Sprintf("max(%s) < %d", fired, d.Within-1)
	faults[fmt.Sprintf("expected by minute %d, and fired at", d.Within)] = fmt.Sprintf("%s > %d", fired, d.Within)
	faults["never fired"] = "absent(" + fired + ")"
	if d.EveryRuntime {
		cannot := strings.Join(d.Cannot, "|")
		played := fmt.Sprintf(`group by (namespace) (last_over_time(inference_exporter_target_up{namespace!~%q}[1d]))`, cannot)
		faults["never fired on"] = played + " unless on (namespace) " + fired
		faults["fired where it is said not to"] = firstFired(fmt.Sprintf("alertname=%q, namespace=~%q", d.Fires, cannot))
	}
	return faults
}

// judge has promtool evaluate the shipped rules on a recording, once a minute.
// A source changes only which targets are listed, so its play leaves out the older Prometheus and the rules on latency objectives.
func (d drill) judge(t *testing.T, stored *recording, source sourceName) {
	type series struct{ Series, Values string }
	type query struct {
		Expr     string
		EvalTime string `yaml:"eval_time"`
	}
	type test struct {
		Interval string
		Input    []series `yaml:"input_series"`
		Queries  []query  `yaml:"promql_expr_test"`
	}
	// Most of a page is in no query, and promtool would spend its time loading it.
	queries := fmt.Sprint(testbed.ReadFile(t, rulePaths[0]), testbed.ReadFile(t, rulePaths[1]), d.faults())
	isRead := func(series string) bool {
		name, _, _ := strings.Cut(series, "{")
		if bound := anyBound.FindStringSubmatch(series); bound != nil && !strings.Contains(queries, `\Q`+bound[1]+`\`) {
			return false
		}
		return strings.Contains(queries, strings.TrimPrefix(name, "gpustack:"))
	}
	played := test{Interval: "1m"}
	for _, instance := range stored.byInstance {
		for name, values := range instance {
			if isRead(name) {
				played.Input = append(played.Input, series{name, strings.Join(values, " ")})
			}
		}
	}
	for meaning, expr := range d.faults() {
		played.Queries = append(played.Queries, query{
			Expr: fmt.Sprintf(`label_replace(%s, "FAULT", %q, "", "")`, expr, meaning), EvalTime: fmt.Sprint(d.History+d.Minutes, "m"),
		})
	}
	// Every rule is parsed again at every minute, and those on GPUs can give nothing without a GPU source.
	rules := shippedRules(t)
	if !slices.ContainsFunc(played.Input, func(s series) bool { return strings.Contains(s.Series, "gpu") }) {
		rules.Groups = slices.DeleteFunc(rules.Groups, func(group ruleGroup) bool { return strings.Contains(group.Name, "gpus") })
	}
	if source != static && !strings.Contains(d.Fires, "SLO") {
		rules.Groups = slices.DeleteFunc(rules.Groups, func(group ruleGroup) bool { return strings.Contains(group.Name, "slo") })
	}
	rendered, err := yaml.Marshal(rules)
	testbed.Must(t, err)
	file := struct {
		RuleFiles []string `yaml:"rule_files"`
		Order     []string `yaml:"group_eval_order"`
		Tests     []test
	}{RuleFiles: []string{testbed.WriteFile(t, t.TempDir(), "rules.yml", string(rendered))}, Tests: []test{played}}
	for _, group := range rules.Groups {
		file.Order = append(file.Order, group.Name)
	}
	text, err := yaml.Marshal(file)
	testbed.Must(t, err)

	if source == static {
		runPromtool(t, "promtool", string(text))
	}
	// Prometheus 3 stores every bound as a float.
	runPromtool(t, "promtool3", wholeBound.ReplaceAllString(string(text), `le="$1.0"`))
}

var (
	anyBound   = regexp.MustCompile(`\ble="([^"]+)"`)
	wholeBound = regexp.MustCompile(`\ble="(\d+)"`)
	// quotedQuery is the part of a failure that repeats the query, which the FAULT label says better.
	quotedQuery = regexp.MustCompile(`(?m)^\s*(expr: .*,|exp: nil)\n`)
)

// runPromtool gives way to the tests that run beside the drills, some of which must be on time.
func runPromtool(t *testing.T, program, test string) {
	cmd := exec.Command("nice", "-n", "19", program, "test", "rules", testbed.WriteFile(t, t.TempDir(), "drill.yml", test))
	cmd.Env = append(os.Environ(), "GOGC=800", "GOMAXPROCS=1") // It parses every rule again at every minute.
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%s: %v\n%s", program, err, quotedQuery.ReplaceAll(output, nil))
	}
}
