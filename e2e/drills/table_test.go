//go:build e2e

package drills

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestGeneratedTable(t *testing.T) {
	severities := alertSeverities(t)
	table := "| Situation | Raises | Within | Runtimes |\n|---|---|--:|---|\n"
	for _, k := range kinds {
		for _, d := range k.drills(t) {
			table += d.row(severities)
		}
	}
	path := filepath.Join(testbed.Root(), "mixin/README.md")
	generated := regexp.MustCompile(`(?m)^\| Situation \|.*\n(\|.*\n)*`)
	readme := testbed.ReadFile(t, path)
	if !generated.MatchString(readme) {
		t.Fatalf("%s has no table of drills", path)
	}
	testbed.Golden(t, path, generated.ReplaceAllLiteralString(readme, table))
}

func (o outcome) describe(severities map[string]string) string {
	switch {
	case o.Fires != "":
		verb := map[string]string{"critical": "**Page**", "warning": "Warning", "info": "Info"}[severities[o.Fires]]
		return fmt.Sprintf("%s: [%s](runbook.md#%s)", verb, strings.TrimPrefix(o.Fires, "Inference"), strings.ToLower(o.Fires))
	case len(o.Also) > 0:
		return "A warning at most"
	default:
		return "Nothing"
	}
}

func (d drill) row(severities map[string]string) string {
	raises, within := d.describe(severities), ""
	if d.Fires != "" {
		within = fmt.Sprint(d.Within, " min")
	}
	for _, source := range d.sources() {
		if other := d.through(source).describe(severities); other != d.describe(severities) {
			raises += fmt.Sprintf(". Found by `%s`: %s", source, other)
		}
	}

	var played []string
	for _, s := range d.Servers {
		if runtime := filepath.Base(s.Runtime); !slices.Contains(played, runtime) {
			played = append(played, runtime)
		}
	}
	where := "Played on " + strings.Join(played, ", ")
	if len(d.Cannot) > 0 {
		where = "**Cannot work** on " + strings.Join(d.Cannot, ", ")
	} else if d.EveryRuntime {
		where = "All"
	}
	return fmt.Sprintf("| %s | %s | %s | %s |\n", d.Situation, raises, within, where)
}
