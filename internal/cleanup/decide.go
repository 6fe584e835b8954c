package cleanup

import (
	"cmp"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/module"
)

// minPasses is how many good passes in a row must find an orphan.
const minPasses = 3

// policy is the settings that the decision depends on.
type policy struct{ grace, benchmarkGrace time.Duration }

// instant is a reading of both clocks.
type instant struct {
	// wall is only compared with creation times.
	wall time.Time
	// uptime is monotonic.
	uptime time.Duration
}

// view is one complete look at the workloads and the server.
type view struct {
	lists
	parts []part
	node  string
	// now is read after everything else.
	now instant
	// pass counts from 1. A last look has the number of its pass.
	pass int
}

// reason is why a workload is an orphan.
type reason string

const (
	reasonUnknown   reason = "the server has no instance or benchmark of this name"
	reasonMoved     reason = "its instance is not assigned to this worker"
	reasonNeighbour reason = "its name is claimed by another worker, which may be on this machine"
	reasonOver      reason = "the benchmark is over"
)

// cause is what must stay the same throughout the grace period.
type cause struct {
	reason reason
	// benchmarkID tells a benchmark from a later one of the same name.
	benchmarkID int
}

// suspicion is what is remembered about one part of an orphan.
type suspicion struct {
	cause
	// since and firstPass are the start of the unbroken run of looks that found the cause. Pass 0 means none yet.
	since     time.Duration
	firstPass int
	failures  int
}

// memory holds suspicions by part id. Nothing changes one once it is made.
type memory map[string]suspicion

// afterSpoiltPass starts every grace period again, but still knows which deletions were begun.
func (m memory) afterSpoiltPass() memory {
	next := memory{}
	for id, s := range m {
		if s.failures > 0 {
			next[id] = suspicion{cause: s.cause, failures: s.failures}
		}
	}
	return next
}

func (m memory) afterFailure(w workload) memory {
	next := make(memory, len(m))
	for id, s := range m {
		if w.has(func(p part) bool { return p.id == id }) {
			s.failures++
		}
		next[id] = s
	}
	return next
}

// halfDeleted says whether w is what remains of a failed deletion, with the containers that showed the cause gone.
func (m memory) halfDeleted(w workload, c cause) bool {
	return !w.has(part.doesTheWork) && !w.core().has(func(p part) bool { return m[p.id].failures == 0 || m[p.id].cause != c })
}

// standing is how far an orphan is from deletion.
type standing int

const (
	waiting standing = iota
	held
	terminating
	due
)

// orphan is a verdict and its evidence, which is that of the newest part in its core.
type orphan struct {
	name, kind string
	reason     reason
	standing   standing
	// parts are those to delete, in order.
	parts    workload
	created  time.Time
	since    time.Duration
	grace    time.Duration
	passes   int
	failures int
}

// verdicts is the outcome of one look. A workload that is expected appears nowhere in it.
type verdicts struct {
	// orphans are in the order of deletion.
	orphans []orphan
	// unjudged may or may not be orphans.
	unjudged []module.Skipped
	memory   memory
}

// decide is the whole decision. It reads no clock, does no I/O and changes none of its arguments.
func decide(p policy, before memory, v view) verdicts {
	out := verdicts{memory: memory{}}
	instances, benchmarks := v.claims(v.node)
	for _, w := range group(v.parts) {
		name := w[0].workload
		claim := instances.to(name)
		benchmark, listed := benchmarks[name]
		if w = w.own(claim != unclaimed); claim == ours || len(w) == 0 {
			continue
		}
		ended := cause{reasonOver, benchmark.id}
		over := w.isOver() || before.halfDeleted(w, ended) || benchmark.ended && w.isIdleBenchmark()
		c := cause{reason: reasonUnknown}
		switch {
		case listed && !over:
			continue
		case w.hasUnknownType():
			out.unjudged = append(out.unjudged, module.Skipped{Name: name, Reason: "kept: its type label is not one that this release knows"})
			continue
		case w.isBenchmark() && v.benchmarksUnknown:
			out.unjudged = append(out.unjudged, module.Skipped{Name: name, Reason: "kept: the server answers 404 for its list of benchmarks"})
			continue
		case claim == neighbour || benchmark.claim == neighbour:
			c.reason = reasonNeighbour
		case over:
			c = ended
		case claim == elsewhere:
			c.reason = reasonMoved
		}
		for _, part := range w {
			out.memory[part.id] = before[part.id].renewed(c, v)
		}
		out.orphans = append(out.orphans, p.judge(w, c.reason, out.memory, v))
	}
	// One that failed goes behind the others, or a few stuck ones would use up max_deletions for ever.
	slices.SortStableFunc(out.orphans, func(a, b orphan) int {
		return cmp.Or(cmp.Compare(a.failures, b.failures), a.created.Compare(b.created))
	})
	return out
}

func (s suspicion) renewed(c cause, v view) suspicion {
	if s.cause != c {
		s = suspicion{cause: c}
	}
	if s.firstPass == 0 {
		s.since, s.firstPass = v.now.uptime, v.pass
	}
	return s
}

func (p policy) judge(w workload, why reason, m memory, v view) orphan {
	o := orphan{
		name: w[0].workload, kind: w.kind(), reason: why, grace: p.grace, passes: v.pass,
		parts: w.without(func(p part) bool { return p.terminating }),
	}
	if why == reasonOver {
		o.grace = p.benchmarkGrace
	} else if w.isBenchmark() {
		// It may be running, so a short benchmark grace period must not shorten its protection from a wrong list.
		o.grace = max(p.grace, p.benchmarkGrace)
	}
	for _, part := range w {
		o.failures = max(o.failures, m[part.id].failures)
	}
	for _, part := range w.core() {
		s := m[part.id]
		o.since, o.passes = max(o.since, s.since), min(o.passes, v.pass-s.firstPass+1)
		if part.created.After(o.created) {
			o.created = part.created
		}
	}
	switch {
	case why == reasonNeighbour:
		o.standing = held
	case len(o.parts) == 0:
		o.standing = terminating
	case o.passes >= minPasses && v.now.uptime-o.since >= o.grace && v.now.wall.Sub(o.created) > o.grace:
		o.standing = due
	}
	return o
}
