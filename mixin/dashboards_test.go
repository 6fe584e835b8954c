package mixin

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/plugins"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

func init() { plugins.RegisterDefaultPlugins() }

type classicDashboard = dashboard.Dashboard //nolint:staticcheck // Its successor needs Grafana 12.

// strict fails on an unknown or missing key. The SDK reports success as an empty list of errors.
func strict(t *testing.T, name string, value interface{ UnmarshalJSONStrict([]byte) error }, raw []byte) {
	t.Helper()
	err := value.UnmarshalJSONStrict(raw)
	if list, ok := errors.AsType[cog.BuildErrors](err); err != nil && (!ok || len(list) > 0) {
		t.Errorf("%s: %v", name, err)
	}
}

// board is what the tests read of a dashboard, beyond the SDK's checks.
type board struct {
	UID        string
	Templating struct{ List []struct{ Name string } }
	Panels     []struct {
		Type, Title, Description string
		Targets                  []json.RawMessage
		FieldConfig              struct {
			Defaults  struct{ Unit string }
			Overrides []struct {
				Matcher    struct{ Options string }
				Properties []property
			}
		}
	}
	raw []byte
}

type property struct {
	ID    string
	Value json.RawMessage
}

func boards(t *testing.T, settings string) map[string]board {
	t.Helper()
	byUID := map[string]board{}
	for _, raw := range evaluate[[]json.RawMessage](t, settings, "std.objectValues(mixin.grafanaDashboards)") {
		b := board{raw: raw}
		must(t, json.Unmarshal(raw, &b))
		byUID[b.UID] = b
	}
	if len(byUID) != 5 {
		t.Fatalf("want five dashboards with ids of their own, got %d", len(byUID))
	}
	return byUID
}

func (b board) has(variable string) bool {
	return slices.Contains(b.Templating.List, struct{ Name string }{variable})
}

func TestDashboardsFitGrafanasSchema(t *testing.T) {
	knownUnits := []string{units.Short, units.Seconds, units.PercentUnit, units.RequestsPerSecond, units.OpsPerSecond, units.BytesIEC, units.Watt, units.Celsius}
	for _, settings := range []string{"{}", overridden} {
		for uid, b := range boards(t, settings) {
			strict(t, uid, &classicDashboard{}, b.raw)
			// Validate sees the panels only in a copy that was read the plain way.
			var plain classicDashboard
			must(t, json.Unmarshal(b.raw, &plain))
			if err := plain.Validate(); err != nil {
				t.Errorf("%s: %v", uid, err)
			}

			for _, panel := range b.Panels {
				if panel.Type == "row" {
					continue
				}
				name := uid + ": " + panel.Title
				if _, known := cog.ConfigForPanelcfgVariant(panel.Type); !known {
					t.Errorf("%s: unknown type %q", name, panel.Type)
				}
				if unit := panel.FieldConfig.Defaults.Unit; !slices.Contains(knownUnits, unit) {
					t.Errorf("%s: unknown unit %q", name, unit)
				}
				if panel.Description == "" || len(panel.Targets) == 0 {
					t.Errorf("%s: needs a description and a query", name)
				}
				for _, target := range panel.Targets {
					strict(t, name, &prometheus.Dataquery{}, target)
				}
			}
		}
	}
}

func TestVariablesAndLinksResolve(t *testing.T) {
	used := regexp.MustCompile(`\$\{?([a-z]\w*)`)
	all := boards(t, overridden)
	linking := evaluate[string](t, overridden, "std.toString(mixin.prometheusAlerts)")
	for uid, b := range all {
		for _, variable := range used.FindAllSubmatch(b.raw, -1) {
			if !b.has(string(variable[1])) {
				t.Errorf("%s uses $%s and does not define it", uid, variable[1])
			}
		}
		linking += string(b.raw)
	}
	links := regexp.MustCompile(`/d/([\w-]+)\?([^"]*)"`).FindAllStringSubmatch(linking, -1)
	for _, link := range links {
		for _, variable := range regexp.MustCompile(`var-(\w+)=`).FindAllStringSubmatch(link[2], -1) {
			if !all[link[1]].has(variable[1]) {
				t.Errorf("%s has no variable %s for the link %s", link[1], variable[1], link[0])
			}
		}
	}
	if len(links) <= strings.Count(linking, `"alert":`) {
		t.Errorf("found %d links, and want one from each alert and more from the tables", len(links))
	}
}

func TestTablesShowLabelsAsText(t *testing.T) {
	labels := 0
	for uid, b := range boards(t, "{}") {
		for _, panel := range b.Panels {
			for _, column := range panel.FieldConfig.Overrides {
				if panel.Type != "table" || strings.HasPrefix(column.Matcher.Options, "Value") {
					continue
				}
				labels++
				isText := func(p property) bool { return p.ID == "unit" && string(p.Value) == `"string"` }
				if !slices.ContainsFunc(column.Properties, isText) {
					t.Errorf("%s: %s: a %s such as 8000 would be shown as 8 K", uid, panel.Title, column.Matcher.Options)
				}
			}
		}
	}
	if labels == 0 {
		t.Error("found no column of labels")
	}
}

func TestPanelsNameTheRuntimesThatCannotFillThem(t *testing.T) {
	unreported := evaluate[map[string][]string](t, "{}", "import 'unreported.jsonnet'")
	series := regexp.MustCompile(`gpustack:(\w+?)(?:_total|_bucket|_sum|_count)?\{`)
	ofAnyRuntime, gaps := regexp.MustCompile(`^(objective|gpu|forwarded|histogram)_`), regexp.MustCompile(`(?m)^No (\w+) from (.+)\.$`)
	saysWhoLacks := func(description string, lacking []string) bool {
		return slices.ContainsFunc(gaps.FindAllStringSubmatch(description, -1), func(gap []string) bool {
			return !slices.ContainsFunc(strings.Split(gap[2], ", "), func(runtime string) bool { return !slices.Contains(lacking, runtime) })
		})
	}
	for uid, b := range boards(t, "{}") {
		for _, panel := range b.Panels {
			for _, target := range panel.Targets {
				for _, found := range series.FindAllStringSubmatch(string(target), -1) {
					if _, declared := unreported[found[1]]; !declared && !strings.HasPrefix(found[1], "gpu_") {
						t.Errorf("%s: %s: mappings.yaml has no family %s", uid, panel.Title, found[1])
					}
				}
				// A query's first family is the one that it is about, and the others stand in for it.
				first := series.FindStringSubmatch(string(target))
				if first == nil || ofAnyRuntime.MatchString(first[1]) || len(unreported[first[1]]) == 0 {
					continue
				}
				if !strings.Contains(panel.Description, "Empty unless") && !saysWhoLacks(panel.Description, unreported[first[1]]) {
					t.Errorf("%s: %s: the description does not say who lacks %s", uid, panel.Title, first[1])
				}
			}
			for _, gap := range gaps.FindAllStringSubmatch(panel.Description, -1) {
				for runtime := range strings.SplitSeq(gap[2], ", ") {
					if !slices.Contains(unreported[gap[1]], runtime) {
						t.Errorf("%s: %s: %s does have %s", uid, panel.Title, runtime, gap[1])
					}
				}
			}
		}
	}
}
