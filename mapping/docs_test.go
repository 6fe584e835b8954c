package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestGeneratedDocsAreCurrent(t *testing.T) {
	const path, marker = "../docs/metrics.md", "by make generate. -->\n"
	before, rest, _ := strings.Cut(testbed.ReadFile(t, path), marker)
	_, after, _ := strings.Cut("\n"+rest, "\n## ")
	testbed.Golden(t, path, before+marker+familyTables(withBuiltIn(t))+"\n## "+after)
}

func familyTables(set *Set) string {
	runtimes := set.Runtimes()
	slices.SortFunc(runtimes, func(a, b *Runtime) int {
		return cmp.Or(len(b.rules)-len(a.rules), strings.Compare(a.Name, b.Name))
	})
	meanings := "\n| Family | Type | Meaning |\n|---|---|---|\n"
	coverage := "\n### By runtime\n\n● is mapped, and ◐ has a note below. Some versions and backends have less; `explain` shows what yours has.\n\n| Family |"
	notes := "\n### Notes\n\n| Runtime | Family | Source | Note |\n|---|---|---|---|\n"
	for _, runtime := range runtimes {
		coverage += " " + runtime.Name + " |"
		for _, f := range set.families {
			for _, r := range runtime.rules[f.key] {
				if r.note != "" {
					notes += fmt.Sprintf("| %s | `%s` | `%s` | %s |\n", runtime.Name, f.name, r.operands[0].selector.name, r.note)
				}
			}
		}
	}
	coverage += "\n|---|" + strings.Repeat(":-:|", len(runtimes)) + "\n"
	for _, f := range set.families {
		labels := ""
		if f.labels != nil {
			labels = "{" + strings.Join(f.labels, ", ") + "}"
		}
		meanings += fmt.Sprintf("| `%s%s` | %s | %s |\n", f.name, labels, f.kind, f.help)
		coverage += "| `" + f.name + "` |"
		for _, runtime := range runtimes {
			switch rules := runtime.rules[f.key]; {
			case slices.ContainsFunc(rules, func(r *rule) bool { return r.note != "" }):
				coverage += " ◐ |"
			case len(rules) > 0:
				coverage += " ● |"
			default:
				coverage += " |"
			}
		}
		coverage += "\n"
	}
	return meanings + coverage + notes
}
