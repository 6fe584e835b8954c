// Package capacity estimates how full an engine is. It is a pure function of the engine's history.
//
// A step has a fixed cost, the floor, plus work that grows with traffic. So floor / time per token is the share of the engine's
// time that more traffic could still use. More traffic also makes each request stay longer, which fills the slots and the
// KV cache faster than the traffic grows. By Little's law the two combine to
//
//	usage = 1 - (1 - occupancy) * floor / time per token
//
// docs/capacity.md has the measured errors.
package capacity

import (
	"cmp"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// Limit is what an engine runs out of first.
type Limit string

// The limits.
const (
	Slots   Limit = "slots"
	KVCache Limit = "kv_cache"
	Compute Limit = "compute"
	// AssumedSlots are those of an engine that was given no limit, and may have chosen a higher one than is assumed.
	AssumedSlots Limit = "assumed_slots"
	// Unreported is the limit of an engine in which requests wait while all that it reports has room.
	Unreported Limit = "unreported"
)

const (
	// Full is the usage, or the share of the slots or of the KV cache, from which an engine has no room to count on.
	Full = 0.9
	// Least is the usage below which an estimate says little about how much more there is room for.
	Least = 0.1
	// mostError is the factor by which an estimate may be off.
	mostError = 1.5
)

// Range is how many times the present load the true capacity may be, for a usage of at least Least.
func Range(usage float64) (least, most float64) {
	return max(1/usage/mostError, 1), mostError / usage
}

// Estimate is about a whole target, however many shards it has.
type Estimate struct {
	// Usage is the present load over the most that it can sustain with the present mix, over the last five minutes.
	Usage figure.Figure
	// LastMinute is the same for the last minute alone.
	LastMinute figure.Figure
	LimitedBy  Limit
	// Unloaded is a lone request's seconds for each token.
	Unloaded figure.Figure
	// WhyNot is set if the usage is unknown. It says what would bring it.
	WhyNot string
	// Idle is set if the reason is that the engine has next to no load.
	Idle bool
}

// Families are what is served of the estimate.
func (e Estimate) Families() []mapping.Estimate {
	return []mapping.Estimate{
		{Key: mapping.CapacityUsage, Value: e.Usage, WhyNot: e.WhyNot},
		{Key: mapping.CapacityUsageLastMinute, Value: e.LastMinute, WhyNot: e.WhyNot},
		{Key: mapping.UnloadedTimePerToken, Value: e.Unloaded, WhyNot: cmp.Or(e.WhyNot, stillLearning)},
	}
}

// OfPage says what stands in the way of an estimate, for an engine of which there is only one page.
func OfPage(page *mapping.Mapped) Estimate {
	scrape := history.Scrape{At: time.Unix(1, 0), Window: history.DefaultWindow, State: history.Up, Capacity: page.Capacity()}
	var recorder history.Recorder
	recorder.Add(scrape, history.Read(page.Samples, page.ForHistory()))
	return Of(recorder.Target())
}

// Of estimates a target as it is at its last scrape.
func Of(t *history.Target) Estimate {
	e := newEngine(t)
	if why := e.whyNoSpeed(); why != "" {
		return Estimate{WhyNot: why}
	}
	past := e.readPast(learnedFrom)
	floor := learnFloor(past.windows)
	estimate := e.usage(past, floor)
	estimate.Unloaded = floor.perToken
	return estimate
}
