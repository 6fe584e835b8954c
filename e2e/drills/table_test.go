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
	// The table has each alert's first drill, and any later one that cannot work on some runtime.
	listed := map[string]bool{"": true}
	for _, k := range kinds {
		for _, d := range k.drills(t) {
			if !listed[d.Fires] || len(d.Cannot) > 0 {
				table += d.row(severities)
			}
			listed[d.Fires] = true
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
	verb := map[string]string{"critical": "**Page**", "warning": "Warning", "info": "Info"}[severities[d.Fires]]
	raises := fmt.Sprintf("%s: [%s](runbook.md#%s)", verb, strings.TrimPrefix(d.Fires, "Inference"), strings.ToLower(d.Fires))

	var played []string
	for _, s := range d.Servers {
		if runtime := filepath.Base(s.Runtime); !slices.Contains(played, runtime) {
			played = append(played, runtime)
		}
	}
	where := "Tested on " + strings.Join(played, ", ")
	if len(d.Cannot) > 0 {
		where = "**Cannot work** on " + strings.Join(d.Cannot, ", ")
	} else if d.EveryRuntime {
		where = "All"
	}
	return fmt.Sprintf("| %s | %s | %d min | %s |\n", d.Situation, raises, d.Within, where)
}
