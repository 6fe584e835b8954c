package capacity

import (
	"time"

	"github.com/inference-exporter/inference_exporter/internal/history"
)

// fewestTokens is how many it takes to time one.
const fewestTokens = 50

// window is what happened in a stretch of time. Its gauges are those of one shard, times the seconds for which they held.
type window struct {
	// age is how long ago it began.
	age     time.Duration
	seconds float64
	// An output is a token or, with speculative decoding, may be a step's tokens. spent is the time that they took.
	outputs, tokens, spent float64
	// inBatch and inPrefill are the seconds that requests spent in one shard.
	inBatch, inPrefill float64
	// steps and stepTokens are 0 unless the engine counts its steps.
	steps, stepTokens float64
	prompted          float64

	runningSeconds, kvCacheSeconds, queuedSeconds float64
}

// extend adds the stretch before.
func (w *window) extend(before *window) {
	w.age, w.seconds = max(w.age, before.age), w.seconds+before.seconds
	w.outputs, w.tokens, w.spent, w.inBatch = w.outputs+before.outputs, w.tokens+before.tokens, w.spent+before.spent, w.inBatch+before.inBatch
	w.steps, w.stepTokens, w.prompted = w.steps+before.steps, w.stepTokens+before.stepTokens, w.prompted+before.prompted
	w.inPrefill += before.inPrefill
	w.runningSeconds += before.runningSeconds
	w.kvCacheSeconds += before.kvCacheSeconds
	w.queuedSeconds += before.queuedSeconds
}

func (w *window) perOutput() float64 { return w.spent / w.outputs }

// decoding is the mean number of requests between their first token and their last, by Little's law.
func (w *window) decoding() float64 { return w.inBatch / w.seconds }

// running trusts the gauge only halfway, since it is seldom read. The counters are exact, but may leave out requests that have not ended.
func (w *window) running() float64 {
	counted := w.inBatch + w.inPrefill
	return max(counted, (counted+w.runningSeconds)/2) / w.seconds
}

// kvCache is the mean share in use. What each request holds varies less than their number, which is known better than by a gauge.
func (w *window) kvCache() float64 {
	if w.runningSeconds == 0 {
		return w.kvCacheSeconds / w.seconds
	}
	return w.kvCachePerRequest() * w.running()
}

func (w *window) kvCachePerRequest() float64 {
	if w.runningSeconds == 0 {
		return 0
	}
	return w.kvCacheSeconds / w.runningSeconds
}

// busy is at least the share of the time in which the engine had work.
func (w *window) busy() float64 { return min(w.running(), 1) }

// load is that of the mean step. Where the engine does not count its steps, it is the mean over time, idle time included.
func (w *window) load() stepLoad {
	if w.countsSteps() {
		return stepLoad{w.stepTokens / w.steps, w.prompted / w.steps}
	}
	return stepLoad{w.decoding(), w.prompted / w.outputs * w.decoding()}
}

// loneBatch is the batch at which requests no longer meet. For a mean over time, that is when there are next to none.
func (w *window) loneBatch() float64 {
	if w.countsSteps() {
		return 1
	}
	return 0
}

func (w *window) countsSteps() bool { return w.steps > 0 && w.stepTokens > 0 }

func (w *window) isIdle() bool {
	return w.outputs == 0 && w.steps == 0 && w.runningSeconds == 0 && w.queuedSeconds == 0
}

func (w *window) lasts(length time.Duration) bool {
	return w.seconds >= history.Nearly(length).Seconds()
}
