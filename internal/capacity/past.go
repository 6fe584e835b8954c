package capacity

import (
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/history"
)

const (
	// windowLength is that of the windows from which the floor is learned, unless they need longer to have enough tokens.
	windowLength = 15 * time.Second
	// present is what counts as now.
	present = 5 * time.Minute
	// fewestLooks is how many scrapes it takes to say what a gauge mostly is.
	fewestLooks = 4
	// longestBlindSpell is how long scrapes may fail before the load may have become quite another.
	longestBlindSpell = time.Minute
)

// past is a history, cut into windows. They leave out the time of which nothing is known, and the latest is first.
type past struct {
	// stretches are those between the moments of the present, since the engine last started or was out of sight.
	stretches []window
	// windows have enough tokens to be timed. They are split at the engine's last change of speed, and at its last start.
	windows, beforeChange, beforeRestart []window
	// mostRunning is the most requests that a shard was seen to run since that start.
	mostRunning float64
}

func (e engine) canTime(w *window) bool { return w.outputs >= e.fewestOutputs && w.spent > 0 }

// startedAt is zero if the engine has not been seen to start.
func (e engine) startedAt() time.Time {
	for _, event := range slices.Backward(e.Events) {
		if event.Kind == history.Restart || event.Kind == history.NewVersion {
			return event.At
		}
	}
	return time.Time{}
}

// readPast looks back no further than it is told to.
func (e engine) readPast(length time.Duration) (p past) {
	var growing, stretch window
	var stretchEnd time.Time
	var isKnown bool
	started, seenSince := e.startedAt(), e.At
	// A moment has the growth since the one before it, so its stretch is complete only when that one comes.
	for m := range e.Backward() {
		stretch.age, stretch.seconds = e.At.Sub(m.At), stretchEnd.Sub(m.At).Seconds()
		if stretch.age > length {
			break
		}
		isCurrent := !m.At.Before(started)
		isPresent := stretch.age <= present+windowLength/2 && seenSince.Sub(stretchEnd) <= longestBlindSpell
		if isKnown && isCurrent && isPresent {
			p.stretches, seenSince = append(p.stretches, stretch), m.At
		}
		growing.extend(&stretch)
		spansRestart := !isCurrent && !stretchEnd.Before(started)
		if !isKnown || spansRestart {
			growing = window{}
		}
		if growing.lasts(windowLength) && e.canTime(&growing) {
			if isCurrent {
				p.windows = append(p.windows, growing)
			} else {
				p.beforeRestart = append(p.beforeRestart, growing)
			}
			growing = window{}
		}
		if isCurrent {
			p.mostRunning = max(p.mostRunning, m.Measures[history.BusiestShardRunning].Value)
		}
		stretch, isKnown = e.growthOf(m)
		stretchEnd = m.At
	}
	if !e.paysForGaps() {
		p.windows, p.beforeChange = splitAtChange(p.windows)
	}
	return p
}

func (e engine) growthOf(m *history.Moment) (w window, isKnown bool) {
	of := &m.Measures
	outputs, spent := of[history.InterTokens], of[history.InterTokenSeconds]
	tokens := outputs.Plus(of[history.Accepted])
	if e.countsAtEnd {
		outputs, spent = of[history.Generated], of[history.SecondsInDecode]
		tokens = outputs
	}
	return window{
		outputs: outputs.Value, tokens: tokens.Value, spent: spent.Value, inBatch: spent.Value / float64(len(e.working)),
		inPrefill: of[history.SecondsInPrefill].Value / float64(len(e.working)),
		steps:     of[history.Stepped].Value, stepTokens: of[history.GeneratedSoFar].Value, prompted: of[history.Prompted].Value,
		runningSeconds: of[history.RunningSeconds].Value, kvCacheSeconds: of[history.KVCacheSeconds].Value, queuedSeconds: of[history.QueuedSeconds].Value,
	}, outputs.Known && spent.Known && of[history.RunningSeconds].Known
}

// minutes cuts the present into parts in which the load is about level. A part grows until it has enough looks at the gauges
// and, unless it was idle, until its tokens can be timed. What is left over joins the oldest part.
func (e engine) minutes(stretches []window) []window {
	parts, first := []window{}, 0
	for i := range stretches {
		part := together(stretches[first : i+1])
		if i+1-first >= fewestLooks && part.lasts(time.Minute) && (e.canTime(&part) || part.isIdle()) {
			parts, first = append(parts, part), i+1
		}
	}
	rest := together(stretches[first:])
	if len(parts) == 0 {
		return []window{rest}
	}
	parts[len(parts)-1].extend(&rest)
	return parts
}

func together(windows []window) (all window) {
	for i := range windows {
		all.extend(&windows[i])
	}
	return all
}
