package capacity

import (
	"fmt"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
)

const (
	// Full is the occupancy from which an engine is full, whatever its floor.
	Full = 0.9
	// Least is the usage below which an estimate says little about how much more there is room for.
	Least = 0.1
	// computeBound is the share of the usage that must be compute, for more slots or KV cache to be of little help.
	computeBound = 2.0 / 3
	// kneeBatch is about where a GPU's arithmetic starts to take longer than reading the weights.
	kneeBatch = 150
)

const (
	stillLearning = "It takes 3 minutes of scrapes under a load that varies, or 10 scrapes if those take longer."
	oneAtATime    = "It has only run one request at a time, so what a second one costs is not known. Requests that overlap would show it."
	tooFewDigits  = "Its counters have grown too large for their few digits to show this load. More load or a restart would mend that."
)

func (e engine) usage(past past, floor floor) Estimate {
	slots, why := e.slots(past.mostRunning)
	now := together(past.stretches)
	switch objective := e.objective(); {
	case why != "":
		return Estimate{WhyNot: why}
	case !now.lasts(time.Minute) || len(past.stretches) < fewestLooks-1: // One failed scrape in five minutes must not cost the answer.
		return Estimate{WhyNot: stillLearning}
	case !e.canTime(&now):
		return e.untimed(now)
	case objective > 0 && floor.perOutput.Value >= objective:
		const format = "A lone request takes %s for a token, so no number of replicas can meet the objective of %s. Raise it, or use a faster GPU."
		return Estimate{WhyNot: fmt.Sprintf(format, floor.perOutput.Seconds(), figure.Of(objective).Seconds())}
	case past.mostRunning <= 1 && slots > 1 && now.busy() > Least:
		return Estimate{WhyNot: oneAtATime}
	}

	minutes := e.minutes(past.stretches)
	latest := e.fullnessIn(&minutes[0], slots, floor)
	// An engine that has just filled up must not seem to have room.
	if latest.held >= Full {
		return Estimate{Usage: figure.Of(latest.usage), LastMinute: figure.Of(latest.usage), LimitedBy: latest.limit()}
	}
	if !floor.perOutput.Known {
		return Estimate{WhyNot: stillLearning}
	}
	var mean fullness
	for i := range minutes {
		mean.add(e.fullnessIn(&minutes[i], slots, floor), minutes[i].seconds/now.seconds)
	}
	return Estimate{Usage: figure.Of(mean.usage), LastMinute: figure.Of(latest.usage), LimitedBy: mean.limit()}
}

// untimed says why the present has too few tokens.
func (e engine) untimed(now window) Estimate {
	switch {
	case now.outputs >= fewestTokens:
		return Estimate{WhyNot: tooFewDigits}
	case now.running() >= 0.5 || now.prompted >= fewestTokens && now.outputs == 0:
		const format = "It has work, but has counted under %d generated tokens in 5 minutes. Only generating text can be estimated, and not embedding."
		return Estimate{WhyNot: fmt.Sprintf(format, fewestTokens)}
	default:
		return Estimate{Idle: true, WhyNot: fmt.Sprintf("It is idle. An estimate takes %d generated tokens in 5 minutes.", fewestTokens)}
	}
}

// fullness is the shares of an engine that are in use.
type fullness struct {
	usage, compute, slots, kvCache float64
	// held is the greatest of the slots, the KV cache and the share of the time with a queue.
	held float64
}

func (f *fullness) add(other fullness, weight float64) {
	f.usage, f.compute = f.usage+weight*other.usage, f.compute+weight*other.compute
	f.slots, f.kvCache = f.slots+weight*other.slots, f.kvCache+weight*other.kvCache
}

// fullnessIn takes a floor that is not known for 0, which makes an engine that has work full.
func (e engine) fullnessIn(w *window, slots float64, floor floor) (f fullness) {
	if w.outputs == 0 || w.spent == 0 {
		return f
	}
	if f.slots = min(w.running()/slots, 1); !e.Capacity.KVCachePerSlot {
		f.kvCache = min(w.kvCache(), 1)
	}
	f.held = min(max(f.slots, f.kvCache, w.queuedSeconds/w.seconds), 1)
	f.compute = max(1-floor.perOutput.Value/w.perOutput(), 0)
	// Below its knee a GPU's tokens seem free, so a small batch is taken to use up a share of it, as it does of the slots.
	occupancy := max(f.slots, f.kvCache, w.running()/(w.running()+kneeBatch))
	// An engine is no fuller than the share of the time in which it has work.
	f.usage = max(min(1-(1-occupancy)*(1-f.compute), w.busy()), f.held)
	return f
}

func (f fullness) limit() Limit {
	switch {
	case max(f.slots, f.kvCache) < Full && f.compute > computeBound*f.usage:
		return Compute
	case f.kvCache > f.slots:
		return KVCache
	default:
		return Slots
	}
}
