package diagnosis

import (
	"fmt"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
)

// restartShownFor is longer than a window, so that a restart does not flash by.
const restartShownFor = time.Minute

const restartAdvice = "Look at the end of its previous log, and in the kernel's log for an out-of-memory kill. " +
	"If several servers share its address, give each server its own target."

// restarted leaves out a restart that was noticed after a long gap, since it may be long over.
func restarted(t *history.Target) []Finding {
	for _, event := range slices.Backward(t.Events) {
		if ago := t.At.Sub(event.At); event.Kind == history.Restart && ago < restartShownFor && event.At.Sub(event.After) <= history.LongestGap {
			evidence := fmt.Sprintf("It came back from a restart %s ago. The exporter has seen %s.", figure.Duration(ago), figure.Plural(float64(t.Restarts), "restart"))
			return []Finding{{Code: Restarted, Severity: Warning, Evidence: evidence, Advice: restartAdvice}}
		}
	}
	return nil
}

func crashLoop(t *history.Target) []Finding {
	lately := func(times []time.Time) []time.Time {
		for len(times) > 0 && t.At.Sub(times[0]) > restartWindow {
			times = times[1:]
		}
		return times
	}
	starts, what := lately(t.RestartedAt), "restarted"
	if len(starts) < fewestRestarts {
		starts, what = lately(t.ReturnedAt), "stopped taking connections and come back"
	}
	if len(starts) < fewestRestarts {
		return nil
	}
	evidence := fmt.Sprintf("It has %s %d times in the last %s, most recently %s ago.",
		what, len(starts), figure.Duration(t.At.Sub(starts[0])), figure.Duration(t.At.Sub(starts[len(starts)-1])))
	return []Finding{{Code: CrashLoop, Severity: Warning, Since: starts[0], Evidence: evidence, Advice: restartAdvice}}
}
