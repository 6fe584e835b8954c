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
	const byAThird = 4.0 / 3
	e := newEngine(t)
	if e.whyNoSpeed() != "" || e.paysForGaps() {
		return Slowdown{}, false
	}
	past := e.readPast(time.Hour)
	if len(past.windows) < fewestWindows || past.windows[0].age > present {
		return Slowdown{}, false
	}
	latest := blocks(past.windows)
	now, sinceRestart := newFit(latest[0]), slices.Concat(latest[1:], blocks(past.beforeChange))
	for i, block := range slices.Concat(sinceRestart, blocks(past.beforeRestart)) {
		if slowdown, found = compare(now, newFit(block), byAThird); found {
			slowdown.Ago, slowdown.Restarted = block[0].age, i >= len(sinceRestart)
			return slowdown, true
		}
	}
	return Slowdown{}, false
}

// splitAtChange finds where the engine last became slower or faster while it ran, as under a throttled GPU.
// Its batch changes with its speed, so a fit across that point would blame the batch, and find far too low a floor.
func splitAtChange(windows []window) (since, before []window) {
	const leastJump, leastChange, fewest = 1.25, 1.1, 4
	// The change lies in one of the two windows between the sides.
	for i := fewest; i+2+fewest <= len(windows); i++ {
		jump := windows[i-1].perOutput() / windows[i+1].perOutput()
		if max(jump, 1/jump) < leastJump {
			continue
		}
		since, before = windows[:i], windows[i+2:]
		slow, fast := newFit(since[max(i-fewestWindows, 0):]), newFit(before[:min(len(before), blockWindows)])
		if jump < 1 {
			slow, fast = fast, slow
		}
		// A few windows may fit well by chance.
		slow.noise = max(slow.noise, fast.noise)
		fast.noise = slow.noise
		if _, isSlower := compare(slow, fast, leastChange); isSlower {
			return since, before
		}
	}
	return windows, nil
}

// compare reads the earlier fit only at a batch that it has seen, since a step may get dearer past those.
// A slower engine runs a larger batch for the same traffic, so the later fit is read below its own.
func compare(now, earlier fit, factor float64) (slowdown Slowdown, isSlower bool) {
	const otherMix = 1.5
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
	isSlower = lately-latelyMargin >= factor*(then+thenMargin)
	return Slowdown{Now: lately, Earlier: then, Batch: batch}, isSlower && then > 0
}
