package capacity

import (
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/history"
)

// Slowdown compares an engine with itself at an earlier time, under the same load.
type Slowdown struct {
	// Now and Earlier are the seconds for a token at this batch.
	Now, Earlier, Batch float64
	// Ago is when the earlier time ended.
	Ago time.Duration
	// Restarted is set if the engine has started anew since then.
	Restarted bool
}

// SlowdownOf finds the latest part of the last hour in which a token took so much less time that it now takes a third longer.
func SlowdownOf(t *history.Target) (slowdown Slowdown, found bool) {
	e := newEngine(t)
	if e.whyNoSpeed() != "" || e.paysForGaps() {
		return Slowdown{}, false
	}
	past := e.readPast(time.Hour)
	if len(past.windows) < fewestWindows || past.windows[0].age > present {
		return Slowdown{}, false
	}
	now, sinceRestart := newFit(past.windows[:fewestWindows]), blocks(past.windows[fewestWindows:])
	for i, block := range slices.Concat(sinceRestart, blocks(past.beforeRestart)) {
		if slowdown, found = compare(now, newFit(block)); found {
			slowdown.Ago, slowdown.Restarted = block[0].age, i >= len(sinceRestart)
			return slowdown, true
		}
	}
	return Slowdown{}, false
}

// compare reads the earlier fit only at a batch that it has seen, since a step may get dearer past those.
// A slower engine runs a larger batch for the same traffic, so the later fit is read below its own.
func compare(now, earlier fit) (slowdown Slowdown, isSlower bool) {
	const slower, otherMix = 4.0 / 3, 1.5
	hasMorePrompts := now.mean.scaledTo(earlier.mean.batch).promptTokens > otherMix*earlier.mean.promptTokens
	hasLongerContexts := now.kvCachePerRequest > otherMix*earlier.kvCachePerRequest
	if hasMorePrompts || hasLongerContexts {
		return Slowdown{}, false
	}
	read := func(f fit, batch float64) (seconds, margin float64) {
		seconds, standardError := f.at(now.mean.scaledTo(batch))
		return seconds / f.tokensPerOutput, 2 * standardError / f.tokensPerOutput
	}
	batch := min(max(now.mean.batch, earlier.leastBatch), earlier.mostBatch)
	then, thenMargin := read(earlier, batch)
	// A step is no faster with more requests, so a smaller batch can stand in.
	lately, latelyMargin := read(now, min(batch, now.mean.batch))
	isSlower = lately-latelyMargin >= slower*(then+thenMargin)
	return Slowdown{Now: lately, Earlier: then, Batch: batch}, isSlower && then > 0
}
