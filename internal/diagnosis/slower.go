package diagnosis

import (
	"fmt"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/capacity"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
)

func (c course) slower() []Finding {
	t := c.target
	// Reading the whole hour costs more than all other findings together, and it changes little within a minute.
	startsAMinute := len(t.Recent) > 1 && t.Recent[len(t.Recent)-2].At.Before(t.At.Truncate(time.Minute))
	if !startsAMinute && !c.held.has(Slower) {
		return nil
	}
	slowdown, found := capacity.SlowdownOf(t)
	if !found {
		return nil
	}
	when := figure.Duration(slowdown.Ago) + " ago"
	advice := "Look for a throttled GPU, another process on the GPU, or a drop in prefix cache hits."
	if slowdown.Restarted {
		isUpgrade := func(e history.Event) bool { return e.Kind == history.NewVersion && t.At.Sub(e.At) <= slowdown.Ago }
		if when += ", before it restarted"; slices.ContainsFunc(t.Events, isUpgrade) {
			when += " as version " + t.Version
		}
		advice = "Compare its version, flags and GPUs with those from before the restart."
	}
	evidence := fmt.Sprintf("With about %s at once, a token takes %s. That is %s more than the %s that it took %s.",
		figure.Plural(max(slowdown.Batch, 1), "request"), figure.Of(slowdown.Now).Seconds(), figure.Of(slowdown.Now/slowdown.Earlier-1).Percent(),
		figure.Of(slowdown.Earlier).Seconds(), when)
	return []Finding{{Code: Slower, Severity: Warning, Evidence: evidence, Advice: advice}}
}
