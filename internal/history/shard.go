package history

import (
	"math"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/naming"
)

// SlowestStep is the longest that a healthy engine takes for a token. It is the alerts' default, in mixin/config.libsonnet.
const SlowestStep = time.Second

// Point is a shard at one scrape.
type Point struct {
	At     time.Time
	Gauges [gaugeCount]figure.Figure
	// Queue is for findings. Where the gauge Waiting is not known, it is a part of the queue or an estimate.
	Queue figure.Figure
	// Growth is since the point before. It is unknown for a counter that is new, and for all if one began again.
	Growth Counts
	// WithoutProgress is how long it has been since the point before, if the shard had work and counted no progress.
	WithoutProgress time.Duration
	// InPrefill is set if its KV cache has filled since the last progress.
	InPrefill bool
}

func (p *Point) time() time.Time { return p.At }

// Requests is how many are running or waiting.
func (p *Point) Requests() figure.Figure {
	if p.Gauges[InFlight].Known {
		return p.Gauges[InFlight]
	}
	return p.Gauges[Running].Plus(p.Gauges[Waiting]).Plus(p.Gauges[BeforeQueue])
}

// estimateQueue stands in for the queue of a frontend, which tells only what it has in flight.
// The seconds that pass between tokens in one second are the number of requests that have had their first.
func (p *Point) estimateQueue(r *Reading, gap time.Duration) figure.Figure {
	servesEmbeddings := r.Role == naming.FrontendRole && r.Totals.Counters[Progress].Is(0) && r.Totals.Counters[Successes].Value > 0
	if p.Gauges[Waiting].Known || !p.Gauges[InFlight].Known || !p.Growth.InterToken.known && !servesEmbeddings {
		return p.Gauges[Waiting].Plus(p.Gauges[BeforeQueue])
	}
	return figure.Of(max(math.Round(p.Gauges[InFlight].Value-p.Growth.InterToken.Sum/gap.Seconds()), 0))
}

// join makes the point stand for the one before it too.
func (p *Point) join(before *Point) {
	joinGrowth(p.Growth.Counters[:], before.Growth.Counters[:])
	p.Growth.FirstToken, p.Growth.InterToken = p.Growth.FirstToken.plus(before.Growth.FirstToken), p.Growth.InterToken.plus(before.Growth.InterToken)
	if p.WithoutProgress > 0 {
		p.WithoutProgress += before.WithoutProgress
	}
}

// Shard is the latest reading of one part of an engine, and what led up to it.
type Shard struct {
	*Reading
	// Points span the window, or as much of it as has been seen. Looks end with the same points, and may begin earlier.
	Points, Looks []*Point
	// StuckSince is zero unless it has work. It is when it last had none, or showed progress.
	StuckSince time.Time

	queue   streak
	periods []*Period
	// kvChange is how much the KV cache grew in the last scrape. The other two say what it has done since the last progress.
	kvChange float64
	kvRose   bool
	kvFalls  int
}

// Latest is the point of the last scrape.
func (s *Shard) Latest() *Point { return s.Points[len(s.Points)-1] }

// Schedules is false for the part of a target that has only counters of the whole server.
func (s *Shard) Schedules() bool { return s.Latest().Requests().Known || s.Gauges[KVUsage].Known }

// QueuedSince is since when the queue is known not to have emptied, or zero if it is empty.
func (s *Shard) QueuedSince() time.Time { return s.queue.since(s.Latest().At) }

// IsStuck reports whether a shard has had work and shown no progress throughout a whole window.
func (t *Target) IsStuck(s *Shard) bool {
	// A counter with few digits takes many steps to move.
	var unseenSteps float64
	if digits := t.Runtime.Digits; digits > 0 {
		unseenSteps = math.Pow(10, math.Floor(math.Log10(s.Totals.Counters[Progress].Value))+1-float64(digits))
	}
	throughout := !s.StuckSince.IsZero() && !s.StuckSince.After(s.Points[0].At) && s.Span() >= Nearly(t.Window)
	return throughout && s.Latest().At.Sub(s.StuckSince).Seconds() >= unseenSteps*SlowestStep.Seconds()
}

// Span is how much time the Points cover.
func (s *Shard) Span() time.Duration { return s.Latest().At.Sub(s.Points[0].At) }

// Growth adds up what happened within the window.
func (s *Shard) Growth() (total Counts) {
	for _, p := range s.Points[1:] {
		total.Add(&p.Growth)
	}
	return total
}

// GrowthOf is one counter of the Growth, which is much quicker to add up than all with their histograms.
func (s *Shard) GrowthOf(c Counter) (total figure.Figure) {
	for _, p := range s.Points[1:] {
		total = total.Plus(p.Growth.Counters[c])
	}
	return total
}

// Rate leaves out the time in which the counter's growth is unknown.
func (s *Shard) Rate(c Counter) figure.Figure {
	var growth figure.Figure
	var seconds float64
	for i, p := range s.Points[1:] {
		if step := p.Growth.Counters[c]; step.Known {
			growth, seconds = growth.Plus(step), seconds+p.At.Sub(s.Points[i].At).Seconds()
		}
	}
	growth.Value = max(growth.Value, 0) // Rounded values can fall a little.
	return growth.Over(seconds)
}

// Peak is a gauge's greatest value within the window.
func (s *Shard) Peak(g Gauge) (peak figure.Figure) {
	for _, p := range s.Points {
		peak = peak.Greater(p.Gauges[g])
	}
	return peak
}

// step is a shard while a scrape is being added to it, with that scrape's point.
type step struct {
	Shard
	point *Point
}

// newStep takes the zero Shard for one that is new, and the time since the scrape before.
func newStep(before Shard, next *Reading, marks *[counterCount]marks, t *Target, gap time.Duration) *step {
	s, anyBreak := &step{before, &Point{At: t.At, Gauges: next.Gauges}}, before.Reading == nil
	for c, now := range next.Totals.Counters {
		if now.Known && marks[c].advance(now.Value, before.Reading == nil, t.Runtime) {
			anyBreak = true
		}
	}
	// One counter is enough to show that the page may be another process's, and then none of its growth is real.
	if !anyBreak {
		s.point.Growth = next.Totals.since(&before.Totals)
	}
	if s.kvChange = 0; before.Reading != nil && before.Gauges[KVUsage].Known && next.Gauges[KVUsage].Known {
		s.kvChange = next.Gauges[KVUsage].Value - before.Gauges[KVUsage].Value
	}
	s.point.Queue = s.point.estimateQueue(next, gap)
	s.Reading, s.queue = next, s.queue.extended(s.point.Queue.Value > 0, t.At, gap, t.Window)
	if !anyBreak {
		s.addToPeriods(t.At.Add(-gap), t.Window)
	}
	return s
}

func (s *step) showsWork() bool {
	growth := &s.point.Growth
	return growth.Counters[Progress].Value > 0 || growth.Counters[GeneratedTokens].Value > 0 || growth.Completions().Value > 0 || s.kvChange > 0
}

// progress is the shard's own or else its model's, since a vLLM that hangs from idle shows its load for the whole server.
// It also tells whether the KV cache of any of those shards grew or shrank.
func (s *step) progress(all []*step) (growth figure.Figure, kvRose, kvFell bool) {
	for _, other := range all {
		standsIn := !s.Totals.Counters[Progress].Known && other.Model == s.Model && !other.Asleep()
		if other != s && !standsIn {
			continue
		}
		counters := &other.point.Growth.Counters
		growth = growth.Plus(counters[Progress])
		if growth.Known && s.Role == naming.FrontendRole {
			growth = growth.Plus(counters[Successes]) // An embedding has no output token.
		}
		kvRose, kvFell = kvRose || other.kvChange > 0, kvFell || other.kvChange < 0
	}
	return growth, kvRose, kvFell
}

// trackProgress takes the steps of all the target's shards.
//
// vLLM counts no progress until a prompt is done, so a KV cache that grows is work too.
// It may shrink once, for a request that its client gave up. One that keeps shrinking is churning.
func (s *step) trackProgress(all []*step, gap time.Duration) {
	p := s.point
	growth, kvRose, kvFell := s.progress(all)
	hasWork := p.Requests().Value > 0
	if !hasWork || !growth.Is(0) {
		s.StuckSince, s.kvRose, s.kvFalls = since(time.Time{}, p.At, hasWork), false, 0
		return
	}
	if !s.StuckSince.IsZero() {
		p.WithoutProgress = gap
	}
	if kvFell {
		s.kvFalls++
	}
	churns := s.kvFalls > 1
	s.kvRose = s.kvRose || kvRose
	if s.StuckSince.IsZero() || kvRose && !churns {
		s.StuckSince = p.At
	}
	p.InPrefill = s.kvRose && !churns && p.WithoutProgress > 0
}

// resume takes over what still holds of the shard as it was before some scrapes failed. No growth is taken across them.
func (s *step) resume(before *Shard, gap, window time.Duration) {
	s.periods, s.queue = before.periods, before.queue.extended(s.point.Queue.Value > 0, s.point.At, gap, window)
	progress := s.Totals.Counters[Progress]
	if !s.StuckSince.IsZero() && !before.StuckSince.IsZero() && progress.Known && progress == before.Totals.Counters[Progress] {
		s.StuckSince = before.StuckSince
	}
}

// finish returns the shard with its new point. With joins set, that takes the place of the last one.
func (s *step) finish(joins bool, window time.Duration) *Shard {
	shard, earlier := s.Shard, s.Looks
	if last := len(earlier) - 1; joins && last >= 0 {
		s.point.join(earlier[last])
		earlier = earlier[:last]
	}
	shard.Looks = withLook(earlier, s.point, window)
	shard.Points = windowOf(shard.Looks, window)
	return &shard
}

func (s *Shard) memory() int64 {
	const fixed, perPoint, perBucket, perPeriod = 1700, 820, 8, 520
	buckets := len(s.Totals.FirstToken.Cumulative) + len(s.Totals.InterToken.Cumulative)
	return int64(fixed + (1+len(s.Looks))*(perPoint+perBucket*buckets) + perPeriod*len(s.periods))
}
