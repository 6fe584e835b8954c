package web

import (
	"context"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
)

// responses bounds what the pages that are being written may cost: how many there are, and how much memory they hold.
type responses struct {
	// turns has a value for each whole page that is being written. It is nil if there is no limit.
	turns chan struct{}

	mu     sync.Mutex
	active map[*response]struct{}
}

type response struct {
	snapshot *collector.Snapshot
	started  time.Time
	cutOff   func()
}

func newResponses(maxWholePages int) *responses {
	r := &responses{active: map[*response]struct{}{}}
	if maxWholePages > 0 {
		r.turns = make(chan struct{}, maxWholePages)
	}
	return r
}

// takeTurn reports false if ctx ends first.
func (r *responses) takeTurn(ctx context.Context) (endTurn func(), got bool) {
	if r.turns == nil {
		return func() {}, true
	}
	endTurn = func() { <-r.turns }
	// A free turn is taken even if the time is up, which a select of both would leave to chance.
	select {
	case r.turns <- struct{}{}:
		return endTurn, true
	default:
	}
	select {
	case r.turns <- struct{}{}:
		return endTurn, true
	case <-ctx.Done():
		return nil, false
	}
}

// track notes that a response holds a snapshot until done is called. cutOff must make it end soon.
func (r *responses) track(snapshot *collector.Snapshot, cutOff func()) (done func()) {
	tracked := &response{snapshot, time.Now(), cutOff}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.active[tracked] = struct{}{}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.active, tracked)
	}
}

// makeRoom comes before a scrape. When engines' series keep changing, each response holds pages of its own, which are
// outside the memory budget. If those are too many, slow responses are cut off, and with wait set the scrape waits
// for the memory. It reports false if ctx ends first.
func (r *responses) makeRoom(ctx context.Context, budget int64, wait bool) bool {
	const pollInterval = 20 * time.Millisecond
	for {
		over := r.cutOffSlowIfOver(budget / 8)
		if !over || !wait {
			return true
		}
		if !backoff.Sleep(ctx, pollInterval) {
			return false
		}
	}
}

func (r *responses) cutOffSlowIfOver(allowance int64) (over bool) {
	const slow = time.Second
	r.mu.Lock()
	defer r.mu.Unlock()
	var held int64
	var slowHolders []*response
	for active := range r.active {
		outdated := active.snapshot.OutdatedMemory()
		if held += outdated; outdated > 0 && time.Since(active.started) > slow {
			slowHolders = append(slowHolders, active)
		}
	}
	if held <= allowance {
		return false
	}
	for _, holder := range slowHolders {
		holder.cutOff()
	}
	return true
}
