package live

import (
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// point is a shard at one scrape.
type point struct {
	at     time.Time
	gauges [gaugeCount]Figure
	// growth is since the scrape before. It is unknown for a counter that is new, and for all if one began again.
	growth counts
	// withoutProgress is how long it has been since the scrape before, if the shard had work and counted no progress.
	withoutProgress time.Duration
	// inPrefill is set if its KV cache filled in that stretch without progress.
	inPrefill bool
}

func (p *point) requests() Figure { return p.gauges[running].plus(p.gauges[waiting]) }

// shard is the window of one of a target's shards.
type shard struct {
	*reading
	points []point
	marks  *[counterCount]marks
	// Each of these is zero unless its condition holds now.
	queuedSince, stuckSince time.Time
	// These say what the KV cache has done since the last progress.
	kvRose  bool
	kvFalls int
}

func (s *shard) latest() *point { return &s.points[len(s.points)-1] }

func (s *shard) asleep() bool { return s.gauges[sleeping].Value > 0 }

// schedules is false for the part of a target that has only counters of the whole server.
func (s *shard) schedules() bool { return s.latest().requests().Known || s.gauges[kvUsage].Known }

func (s *shard) add(at time.Time, next *reading, runtime mapping.Live) {
	p := point{at: at, gauges: next.gauges}
	anyBreak := false
	for c, now := range next.totals.counters {
		if now.Known && s.marks[c].advance(now.Value, s.reading == nil, runtime) {
			anyBreak = true
		}
	}
	// One counter is enough to show that the page may be another process's, and then none of its growth is real.
	if s.reading != nil && !anyBreak {
		p.growth = next.totals.since(&s.totals)
	}
	s.reading, s.points = next, append(s.points, p)
	s.queuedSince = since(s.queuedSince, at, next.gauges[waiting].Value > 0)
}

// since returns when a condition began to hold, or zero if it does not hold now.
func since(began, now time.Time, holds bool) time.Time {
	switch {
	case !holds:
		return time.Time{}
	case began.IsZero():
		return now
	default:
		return began
	}
}

// kvChange is how much the KV cache grew up to the latest point.
func (s *shard) kvChange() float64 {
	if len(s.points) < 2 {
		return 0
	}
	before, now := s.points[len(s.points)-2].gauges[kvUsage], s.gauges[kvUsage]
	if !before.Known || !now.Known {
		return 0
	}
	return now.Value - before.Value
}

// progressGrowth is the shard's own or else its model's, since a vLLM that hangs from idle shows its load for the whole server.
// It also tells whether the KV cache of any of those shards grew or shrank.
func (s *shard) progressGrowth(all []*shard) (growth Figure, kvRose, kvFell bool) {
	for _, other := range all {
		standsIn := !s.totals.counters[progress].Known && other.id.model == s.id.model && !other.asleep()
		if other != s && !standsIn {
			continue
		}
		counters := &other.latest().growth.counters
		growth = growth.plus(counters[progress])
		if growth.Known && s.role == naming.FrontendRole {
			growth = growth.plus(counters[successes]) // An embedding has no output token.
		}
		kvRose, kvFell = kvRose || other.kvChange() > 0, kvFell || other.kvChange() < 0
	}
	return growth, kvRose, kvFell
}

// trackProgress is called once all of a target's shards have their latest point.
//
// vLLM counts no progress until a prompt is done, so a KV cache that grows is work too.
// It may shrink once, for a request that its client gave up. One that keeps shrinking is churning.
func (s *shard) trackProgress(all []*shard) {
	p := s.latest()
	growth, kvRose, kvFell := s.progressGrowth(all)
	hasWork := p.requests().Value > 0
	if !hasWork || !growth.isZero() {
		s.stuckSince, s.kvRose, s.kvFalls = since(time.Time{}, p.at, hasWork), false, 0
		return
	}
	if len(s.points) > 1 && !s.stuckSince.IsZero() {
		p.withoutProgress = p.at.Sub(s.points[len(s.points)-2].at)
	}
	if kvFell {
		s.kvFalls++
	}
	churns := s.kvFalls > 1
	s.kvRose = s.kvRose || kvRose
	if s.stuckSince.IsZero() || kvRose && !churns {
		s.stuckSince = p.at
	}
	// A chunk can take several scrapes, so the verdict goes for the whole stretch.
	for i := len(s.points) - 1; i >= 0 && s.points[i].withoutProgress > 0; i-- {
		s.points[i].inPrefill = s.kvRose && !churns
	}
}

func (s *shard) span() time.Duration { return s.latest().at.Sub(s.points[0].at) }

// growth adds up what happened within the window.
func (s *shard) growth() (total counts) {
	for i := 1; i < len(s.points); i++ {
		total.add(&s.points[i].growth)
	}
	return total
}

// rate leaves out the time in which the counter's growth is unknown.
func (s *shard) rate(c counter) Figure {
	var growth Figure
	var seconds float64
	for i := 1; i < len(s.points); i++ {
		if step := s.points[i].growth.counters[c]; step.Known {
			growth = growth.plus(step)
			seconds += s.points[i].at.Sub(s.points[i-1].at).Seconds()
		}
	}
	growth.Value = max(growth.Value, 0) // Rounded values can fall a little.
	return growth.over(seconds)
}

func (s *shard) peak(g gauge) (peak Figure) {
	for i := range s.points {
		peak = peak.greater(s.points[i].gauges[g])
	}
	return peak
}

// share is the part of the window's scrapes in which a condition held.
func (s *shard) share(holds func(*point) bool) float64 {
	held := 0
	for i := range s.points {
		if holds(&s.points[i]) {
			held++
		}
	}
	return float64(held) / float64(len(s.points))
}

// trim keeps as few of the latest items as span a window.
func trim[Item any](items []Item, window time.Duration, timeOf func(*Item) time.Time) []Item {
	const mostItems = 2 * ScrapesPerWindow
	first := max(len(items)-mostItems, 0)
	for first+1 < len(items) && timeOf(&items[len(items)-1]).Sub(timeOf(&items[first+1])) >= shortestSpan(window) {
		first++
	}
	return slices.Delete(items, 0, first)
}

// shortestSpan allows for scrapes that do not come exactly on time.
func shortestSpan(window time.Duration) time.Duration { return window - window/10 }
