package cleanup

import (
	"maps"
	"time"
)

// history has a record for each resource of an orphan, by id. Nothing changes one once it is made.
type history map[string]record

type record struct {
	cause cause
	// since and firstPass are the start of the unbroken run of observations that found the cause. Pass 0 means none yet.
	since     time.Duration
	firstPass int
	// failedDeletions outlives a failed pass.
	failedDeletions int
}

// foundAgain starts a new run of observations unless the cause is the same.
func (r record) foundAgain(c cause, seen observation) record {
	if r.cause != c {
		r = record{cause: c}
	}
	if r.firstPass == 0 {
		r.since, r.firstPass = seen.now.uptime, seen.pass
	}
	return r
}

// afterFailedPass starts every grace period again, but still knows which deletions were begun.
func (h history) afterFailedPass() history {
	next := history{}
	for id, r := range h {
		if r.failedDeletions > 0 {
			next[id] = record{cause: r.cause, failedDeletions: r.failedDeletions}
		}
	}
	return next
}

func (h history) afterFailedDeletion(w workload) history {
	next := maps.Clone(h)
	for _, resource := range w {
		r := next[resource.id]
		r.failedDeletions++
		next[resource.id] = r
	}
	return next
}

// isHalfDeleted says whether w is what remains of a failed deletion, with the containers that showed the cause gone.
func (h history) isHalfDeleted(w workload, c cause) bool {
	deletionFailed := func(r resource) bool { return h[r.id].failedDeletions > 0 && h[r.id].cause == c }
	return !w.has(resource.doesTheWork) && w.core().all(deletionFailed)
}
