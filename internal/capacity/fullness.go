package capacity

import "github.com/inference-exporter/inference_exporter/internal/history"

const (
	// computeBound is the share of a full engine's time that must be compute, for more slots or KV cache to be of little help.
	computeBound = 0.75
	// kneeBatch is about where a GPU's arithmetic starts to take longer than reading the weights.
	kneeBatch = 150
)

// fullness is the shares of an engine that are in use, and the share of the time in which requests wait.
type fullness struct{ usage, compute, slots, kvCache, queued float64 }

func (f *fullness) add(other fullness, weight float64) {
	f.usage, f.compute = f.usage+weight*other.usage, f.compute+weight*other.compute
	f.slots, f.kvCache = f.slots+weight*other.slots, f.kvCache+weight*other.kvCache
	f.queued += weight * other.queued
}

// held is the least that the usage can be, whatever the floor.
func (f fullness) held() float64 { return max(f.slots, f.kvCache, f.queued) }

// with is the package's formula.
func (f fullness) with(occupancy float64) float64 { return 1 - (1-occupancy)*(1-f.compute) }

// fullnessIn counts no compute while the floor is not known.
func (e engine) fullnessIn(w *window, slots float64, floor floor) (f fullness) {
	if w.outputs == 0 || w.spent == 0 {
		return f
	}
	f.slots, f.queued = min(w.running()/slots, 1), min(w.queuedSeconds/w.seconds, 1)
	if !e.Capacity.KVCachePerSlot {
		f.kvCache = min(w.kvCache(), 1)
	}
	if floor.perOutput.Known {
		f.compute = max(1-floor.perOutput.Value/w.perOutput(), 0)
	}
	// Below its knee a GPU's tokens seem free, so a small batch is taken to use up a share of it, as it does of the slots.
	occupancy := max(f.slots, f.kvCache, w.running()/(w.running()+kneeBatch))
	usage := f.with(occupancy)
	// The formula counts a request's own compute twice, since the floor has it too. That margin is not needed where the gaps give one.
	if e.paysForGaps() {
		usage -= f.compute / slots
	}
	// An engine is no fuller than the share of the time in which it has work.
	f.usage = max(min(usage, w.busy()), f.held())
	return f
}

// limit goes by what the engine reports alone, which leaves out the guess at a knee.
func (e engine) limit(f fullness) Limit {
	explained := f.with(max(f.slots, f.kvCache))
	switch {
	case f.queued > mostError*explained:
		return Unreported
	case f.compute > computeBound*explained:
		return Compute
	case f.kvCache > f.slots:
		return KVCache
	case e.lacks(history.MaxRunning):
		return AssumedSlots
	default:
		return Slots
	}
}
