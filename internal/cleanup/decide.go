package cleanup

import (
	"cmp"
	"fmt"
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

// observation is one complete reading of the workloads and of the server's lists.
type observation struct {
	serverLists
	resources []resource
	machine   machine
	// now is read after everything else.
	now instant
	// pass counts from 1. The recheck before a deletion has the number of its pass.
	pass int
}

// cause is why a workload is an orphan. It must stay the same throughout the grace period.
type cause struct {
	text string
	// benchmarkID tells a benchmark from a later one of the same name.
	benchmarkID int
	// disputed says that the machine may not be this worker's. So no time spent in that doubt counts towards a deletion.
	disputed bool
}

// The texts of a cause.
const (
	causeUnlisted      = "the server has no instance or benchmark of this name"
	causeMoved         = "its instance is not assigned to this worker"
	causeSameMachine   = "its name is claimed by another worker, which may be on this machine"
	causeBenchmarkOver = "the benchmark is over"
)

// The reasons why a workload can be judged neither expected nor an orphan.
const (
	doubtUnknownType = "kept: its type label is not one that this release knows"
	doubtNoList      = "kept: the server answers 404 for its list of benchmarks"
	doubtUnstated    = "kept: its instance exists, and the server does not say which worker runs this workload"
)

// orphanState is how far an orphan is from deletion.
type orphanState int

const (
	inGracePeriod orphanState = iota
	onlyReported
	terminating
	due
)

// orphan is a workload that the server does not expect here. Its times are those of the newest resource in its core.
type orphan struct {
	name, kind string
	cause      cause
	state      orphanState
	// resources are those to delete, in order.
	resources       workload
	created         time.Time
	since           time.Duration
	grace           time.Duration
	passes          int
	failedDeletions int
}

// decision is what follows from one observation. A workload that is expected appears nowhere in it.
type decision struct {
	// orphans are in the order of deletion.
	orphans []orphan
	// skipped may or may not be orphans.
	skipped []module.Note
	// objection is what speaks against the machine being this worker's. With one, every orphan is only reported.
	objection string
	history   history
}

// decide is the whole decision. It reads no clock, does no I/O and changes none of its arguments.
func decide(p policy, before history, seen observation) decision {
	placed := seen.placements(seen.machine)
	d := decision{objection: seen.findObjection(placed), history: history{}}
	for _, labelled := range groupByWorkload(seen.resources) {
		d.skipped = append(d.skipped, lookalikes(labelled)...)
		name := labelled.name()
		c := candidate{instance: placed.ofInstance(name), benchmark: placed.benchmarks[name]}
		c.workload = labelled.ownResources(c.instance != unlisted)
		if len(c.workload) == 0 || c.isExpected(before) {
			continue
		}
		if doubt := c.doubt(seen); doubt != "" {
			d.skipped = append(d.skipped, module.Note{Name: name, Reason: doubt})
			continue
		}
		why := c.cause(before)
		why.disputed = d.objection != ""
		for _, r := range c.workload {
			d.history[r.id] = before[r.id].foundAgain(why, seen)
		}
		d.orphans = append(d.orphans, p.newOrphan(c.workload, why, d.history, seen))
	}
	// One that failed goes behind the others, or a few stuck ones would use up max_deletions for ever.
	slices.SortStableFunc(d.orphans, func(a, b orphan) int {
		return cmp.Or(cmp.Compare(a.failedDeletions, b.failedDeletions), a.created.Compare(b.created))
	})
	return d
}

func lookalikes(w workload) []module.Note {
	var notes []module.Note
	for _, r := range w {
		if r.lookalike && !r.onOtherNode {
			reason := fmt.Sprintf("kept: it has a label of the workload %s, but its name is not one that GPUStack would give it", r.workload)
			notes = append(notes, module.Note{Name: r.name, Reason: reason})
		}
	}
	return notes
}

// candidate is a workload's own resources, and what the server has under its name.
type candidate struct {
	workload  workload
	instance  placement
	benchmark listedBenchmark
}

func (c candidate) isExpected(before history) bool {
	isOurInstance := c.instance == here
	isLiveBenchmark := c.benchmark.placement != unlisted && !c.isFinishedBenchmark(before)
	return isOurInstance || isLiveBenchmark
}

func (c candidate) isFinishedBenchmark(before history) bool {
	exited := c.workload.isExitedBenchmark()
	halfDeleted := before.isHalfDeleted(c.workload, cause{text: causeBenchmarkOver, benchmarkID: c.benchmark.id})
	endedForTheServer := c.benchmark.ended && c.workload.isIdleBenchmark()
	return exited || halfDeleted || endedForTheServer
}

// doubt is empty if a workload that is not expected is certainly an orphan.
func (c candidate) doubt(seen observation) string {
	switch {
	case c.workload.hasUnknownType():
		return doubtUnknownType
	case c.workload.isBenchmark() && seen.benchmarksUnknown:
		return doubtNoList
	case c.instance == unstated:
		return doubtUnstated
	default:
		return ""
	}
}

func (c candidate) cause(before history) cause {
	switch {
	case c.instance == sameMachine || c.benchmark.placement == sameMachine:
		return cause{text: causeSameMachine}
	case c.isFinishedBenchmark(before):
		return cause{text: causeBenchmarkOver, benchmarkID: c.benchmark.id}
	case c.instance == elsewhere:
		return cause{text: causeMoved}
	default:
		return cause{text: causeUnlisted}
	}
}

func (p policy) newOrphan(w workload, why cause, h history, seen observation) orphan {
	o := orphan{
		name:      w.name(),
		kind:      w.kind(),
		cause:     why,
		resources: w.only(func(r resource) bool { return !r.terminating }),
		grace:     p.graceFor(w, why),
		passes:    seen.pass,
	}
	for _, r := range w {
		o.failedDeletions = max(o.failedDeletions, h[r.id].failedDeletions)
	}
	for _, r := range w.core() {
		o.since = max(o.since, h[r.id].since)
		o.passes = min(o.passes, seen.pass-h[r.id].firstPass+1)
		if r.created.After(o.created) {
			o.created = r.created
		}
	}
	o.state = o.stateAt(seen.now)
	return o
}

func (p policy) graceFor(w workload, why cause) time.Duration {
	switch {
	case why.text == causeBenchmarkOver:
		return p.benchmarkGrace
	case w.isBenchmark():
		// It may be running, so a short benchmark grace period must not shorten its protection from a wrong list.
		return max(p.grace, p.benchmarkGrace)
	default:
		return p.grace
	}
}

func (o orphan) stateAt(now instant) orphanState {
	foundOftenEnough := o.passes >= minPasses
	orphanLongEnough := now.uptime-o.since >= o.grace
	oldEnough := now.wall.Sub(o.created) > o.grace
	switch {
	case o.cause.disputed, o.cause.text == causeSameMachine:
		return onlyReported
	case len(o.resources) == 0:
		return terminating
	case foundOftenEnough && orphanLongEnough && oldEnough:
		return due
	default:
		return inGracePeriod
	}
}
