package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
)

const (
	// DefaultFirstTokenObjective is for a model that is given none. It is the alerts' default, in mixin/config.libsonnet.
	DefaultFirstTokenObjective = 10 * time.Second
	// longestLookBack is how far back a quiet engine's requests are counted, as in the alerts, unless the window is longer.
	longestLookBack = 5 * time.Minute

	periodLength = 30 * time.Second
)

// Period is what a shard did in about half a minute, or the sum of several such. Its histograms have no buckets.
// Periods reach further back than a window, which holds too few of a quiet engine's requests to judge them.
type Period struct {
	From time.Time
	Counts
	// LateFirstTokens and LateTokens are the latencies that certainly missed the model's objectives.
	LateFirstTokens, LateTokens float64
}

func (p *Period) add(other *Period) {
	p.Add(&other.Counts)
	p.LateFirstTokens, p.LateTokens = p.LateFirstTokens+other.LateFirstTokens, p.LateTokens+other.LateTokens
}

// FirstTokenObjective is in seconds.
func (r *Reading) FirstTokenObjective() float64 {
	return cmp.Or(r.Gauges[FirstTokenObjective].Value, DefaultFirstTokenObjective.Seconds())
}

// addToPeriods takes the time of the scrape before. Periods begin by the clock, so that those of all shards match.
func (s *step) addToPeriods(before time.Time, window time.Duration) {
	growth, earlier := &s.point.Growth, s.periods
	next := &Period{From: before, Counts: Counts{growth.Counters, growth.FirstToken.withoutBuckets(), growth.InterToken.withoutBuckets()}}
	next.LateFirstTokens = growth.FirstToken.fewestOver(s.FirstTokenObjective())
	if objective := s.Gauges[InterTokenObjective]; objective.Known {
		next.LateTokens = growth.InterToken.fewestOver(objective.Value)
	}
	if last := len(earlier) - 1; last >= 0 && earlier[last].From.Truncate(periodLength).Equal(before.Truncate(periodLength)) {
		next.From = earlier[last].From
		next.add(earlier[last])
		earlier = earlier[:last]
	}
	for len(earlier) > 0 && s.point.At.Sub(earlier[0].From) > max(longestLookBack, window)+periodLength {
		earlier = earlier[1:]
	}
	s.periods = slices.Concat(earlier, []*Period{next})
}

// LookBack adds up the shards' latest periods: those of a window, and then more until the sum is enough or there are none left.
func (t *Target) LookBack(shards []*Shard, isEnough func(Period) bool) Period {
	sum := Period{From: t.At}
	for back := 1; t.At.Sub(sum.From) < Nearly(t.Window) || !isEnough(sum); back++ {
		found := false
		for _, s := range shards {
			if i := len(s.periods) - back; i >= 0 {
				sum.add(s.periods[i])
				if found = true; s.periods[i].From.Before(sum.From) {
					sum.From = s.periods[i].From
				}
			}
		}
		if !found {
			break
		}
	}
	return sum
}

// TimePerToken is the mean by the best measure that the engine has, as in the alerts, and how many times it is the mean of.
func (c *Counts) TimePerToken() (seconds figure.Figure, count float64) {
	tokens := c.Counters[GeneratedTokens].Value
	for _, measure := range []struct {
		seconds figure.Figure
		count   float64
	}{
		{figure.Of(c.InterToken.Sum), c.InterToken.Count},
		{c.Counters[AnswerTokenSeconds], c.Counters[TimedAnswers].Value},
		{c.Counters[DecodeSeconds], tokens},
		{c.Counters[InferenceSeconds], tokens}, // It includes prefill.
	} {
		if measure.seconds.Known && measure.count > 0 {
			return measure.seconds.Over(measure.count), measure.count
		}
	}
	return figure.Figure{}, 0
}

func (h Histogram) withoutBuckets() Histogram {
	return Histogram{Count: h.Count, Sum: h.Sum, known: h.known}
}

// fewestOver counts the observations that were certainly above a threshold. Of those in the bucket that holds it,
// as many count as it takes for all to add up to the sum. The mixin's rules reckon the same way.
func (h Histogram) fewestOver(threshold float64) float64 {
	bucket, _ := slices.BinarySearch(h.Bounds, threshold)
	if bucket >= len(h.Cumulative) {
		return 0
	}
	over := h.Count - h.Cumulative[bucket]
	if h.Bounds[bucket] == threshold || h.Count > h.Cumulative[len(h.Cumulative)-1] {
		return over
	}
	unexplained, below := h.Sum, 0.0
	for i, cumulative := range h.Cumulative {
		ceiling := h.Bounds[i]
		if i == bucket {
			ceiling = threshold
		}
		unexplained, below = unexplained-max(ceiling, 0)*(cumulative-below), cumulative
	}
	return min(over+max(unexplained, 0)/(h.Bounds[bucket]-threshold), h.Count)
}
