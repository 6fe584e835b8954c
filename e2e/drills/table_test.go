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

func (d drill) row(severities map[string]string) string {
	raises, within := "Nothing", ""
	if d.Fires != "" {
		verb := map[string]string{"critical": "**Page**", "warning": "Warning", "info": "Info"}[severities[d.Fires]]
		raises = fmt.Sprintf("%s: [%s](runbook.md#%s)", verb, strings.TrimPrefix(d.Fires, "Inference"), strings.ToLower(d.Fires))
		within = fmt.Sprint(d.Within, " min")
	} else if len(d.Also) > 0 {
		raises = "A warning at most"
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
