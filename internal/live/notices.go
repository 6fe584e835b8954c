package live

import (
	"fmt"
	"slices"

	"github.com/maruel/natural"

	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

// Notice is trouble that no target's row shows.
type Notice struct {
	Severity diagnosis.Health
	Text     string
}

// Notices are about GPUs that no target holds, engines that cannot be made targets, and the config.
func (r Report) Notices() (notices []Notice) {
	for _, f := range r.GPUFindings {
		notices = append(notices, Notice{f.Severity, f.Evidence + " No target is known to use this GPU. " + f.Advice})
	}
	for _, source := range r.Sources {
		if source.Invalid > 0 && len(source.Skipped) > 0 {
			first := source.Skipped[0]
			notices = append(notices, Notice{diagnosis.Warning, fmt.Sprintf("%s cannot watch %s. %s: %s",
				source.Name, figure.Plural(float64(source.Invalid), "engine"), first.Name, first.Reason)})
		}
	}
	for _, warning := range r.ConfigWarnings {
		notices = append(notices, Notice{diagnosis.Warning, warning})
	}
	return notices
}

// Warnings are those of the sources and of the targets.
func (r Report) Warnings() (notes []module.Note) {
	for _, source := range r.Sources {
		notes = append(notes, source.Warnings...)
	}
	for i := range r.Targets {
		for _, warning := range r.Targets[i].Warnings {
			notes = append(notes, module.Note{Name: r.Targets[i].Name, Reason: warning})
		}
	}
	slices.SortStableFunc(notes, func(a, b module.Note) int { return natural.Compare(a.Name, b.Name) })
	return notes
}
