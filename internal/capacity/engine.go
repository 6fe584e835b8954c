package capacity

import (
	"cmp"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// engine is a target at its last scrape, and what its families allow.
type engine struct {
	*history.Target
	// working are the shards that take requests.
	working []*history.Shard
	// countsAtEnd is set if a request's tokens are timed only when it ends, for lack of a histogram.
	countsAtEnd, timesTokens bool
	// fewestOutputs is how many it takes to time one.
	fewestOutputs float64
}

func newEngine(t *history.Target) engine {
	const mostRounding = 0.05
	e := engine{Target: t}
	var hasHistogram bool
	var generated, decodeSeconds figure.Figure
	for _, s := range t.Shards {
		if s.Works() {
			e.working = append(e.working, s)
		}
		hasHistogram = hasHistogram || s.Totals.InterToken.Known()
		generated, decodeSeconds = generated.Plus(s.Totals.Counters[history.GeneratedTokens]), decodeSeconds.Plus(s.Totals.Counters[history.DecodeSeconds])
	}
	e.countsAtEnd, e.timesTokens = !hasHistogram, hasHistogram || generated.Known && decodeSeconds.Known
	e.fewestOutputs = max(fewestTokens, history.RoundingError(generated.Value, t.Runtime)/mostRounding)
	return e
}

func (e engine) anyWorking(holds func(*history.Shard) bool) bool {
	return slices.ContainsFunc(e.working, holds)
}

func (e engine) lacks(gauge history.Gauge) bool {
	return e.anyWorking(func(s *history.Shard) bool { return !s.Gauges[gauge].Known })
}

// withAdvice adds what the mappings say about a family that the runtime lacks, unless it is they that have turned it off.
func (e engine) withAdvice(reason, family string) string {
	return cmp.Or(e.Capacity.TurnedOff(family), strings.TrimSpace(reason+" "+e.Capacity.WhyAbsent(family)))
}

// whyNoSpeed is empty if the engine generates tokens, and tells enough to time them against its batch.
func (e engine) whyNoSpeed() string {
	passesOn := func(s *history.Shard) bool { return s.Role == naming.FrontendRole || s.Role == naming.PrefillRole }
	isAnotherModel := func(s *history.Shard) bool {
		first := e.working[0]
		return s.Model != first.Model || s.ServedModel != first.ServedModel || s.Role != first.Role
	}
	switch {
	case e.State == history.Asleep:
		return "It is asleep."
	case e.State != history.Up:
		return "Its metrics cannot be read."
	case e.Capacity.Withheld != "":
		return e.Capacity.Withheld
	case slices.ContainsFunc(e.Shards, passesOn):
		return "It is a frontend or a prefill server. The estimate is made for the engines that generate the tokens."
	case len(e.working) == 0:
		return e.withAdvice("It does not report how many requests it runs.", mapping.Running)
	case e.anyWorking(isAnotherModel):
		return "Its page has several models or roles. Make each engine a target of its own."
	case !e.timesTokens:
		return e.withAdvice("It does not report the time between tokens, or has not done so yet.", "inter_token_latency_seconds")
	case e.anyWorking(e.IsStuck):
		return "It holds requests and makes no progress."
	default:
		return ""
	}
}

// slots is the limit of one shard, or why it is not known what fills first. It takes the most requests that one was seen to run.
func (e engine) slots(mostRunning float64) (slots float64, whyNot string) {
	for _, s := range e.working {
		slots += s.Gauges[history.MaxRunning].Value / float64(len(e.working))
	}
	if slots == 0 || e.lacks(history.MaxRunning) {
		if e.Capacity.LeastSlots == 0 {
			return 0, e.withAdvice("Its limit on running requests is not known.", mapping.MaxRunning)
		}
		slots = max(e.Capacity.LeastSlots, mostRunning)
	}
	switch {
	case e.lacks(history.Waiting):
		return 0, e.withAdvice("It does not report how many requests are waiting.", mapping.Waiting)
	case !e.Capacity.KVCachePerSlot && e.lacks(history.KVUsage):
		return 0, e.withAdvice("It does not report how full its KV cache is, and the cache may fill before its slots do.", "kv_cache_usage_ratio")
	case e.Capacity.KVCachePerSlot && e.sharedKVCacheMayFill(slots):
		return 0, e.withAdvice("Its slots may share a KV cache that is too small for its longest requests, "+
			"and it does not report how full that cache is.", mapping.CapacityUsage)
	default:
		return slots, ""
	}
}

func (e engine) mayShareKVCache(slots float64) bool {
	return e.Capacity.SharesKVCache || !e.Capacity.LimitGiven && slots == float64(e.Capacity.SharedDefaultSlots)
}

// paysForGaps is true of llama.cpp with a KV cache for each slot. Its step takes a pass for each run of neighbouring slots in use,
// so the same batch may take several times as long, and gains less than a full one will.
func (e engine) paysForGaps() bool {
	return e.Capacity.KVCachePerSlot && e.anyWorking(func(s *history.Shard) bool {
		slots := s.Gauges[history.MaxRunning].Value
		return slots > 2 && !e.mayShareKVCache(slots)
	})
}

func (e engine) sharedKVCacheMayFill(slots float64) bool {
	return e.mayShareKVCache(slots) && e.anyWorking(func(s *history.Shard) bool {
		longest := s.Gauges[history.LongestRequest]
		return !longest.Known || longest.Value*slots > s.Gauges[history.MaxContext].Value
	})
}

// objective is the seconds that the model's objective allows between two tokens, or 0 if it has none.
func (e engine) objective() (seconds float64) {
	for _, s := range e.Shards {
		seconds = max(seconds, s.Gauges[history.InterTokenObjective].Value)
	}
	return seconds
}
