package budget

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// Parsing or mapping a page takes up to a hundred times its size for a moment, of which an account holds at most an estimate.
// So only a few pages are worked on at once. Each size has its own lane, so that a usual page never waits for a large one.

const (
	mediumPage, largePage = 128 << 10, 1 << 20

	smallPagesAtOnce = 4
	largeJSONAtOnce  = 4
	// longestJSONTurn keeps an engine that stalls in the middle of a reply from holding up the others.
	longestJSONTurn = 250 * time.Millisecond
)

type turns struct{ *semaphore.Weighted }

func newTurns(atOnce int64) turns { return turns{semaphore.NewWeighted(atOnce)} }

// take reports false if ctx ends before a turn is free. A free turn is taken even if the time is up.
func (t turns) take(ctx context.Context) bool { return t.TryAcquire(1) || t.Acquire(ctx, 1) == nil }

func (t turns) end() { t.Release(1) }

// during runs work in a turn, and reports false if it got none.
func (t turns) during(ctx context.Context, work func()) bool {
	if !t.take(ctx) {
		return false
	}
	defer t.end()
	work()
	return true
}

// lane is for the pages of one range of sizes. To parse one, a goroutine queues at parse first, and then at work.
type lane struct{ parse, work turns }

type lanes struct {
	small, medium, large lane
	largeJSON            turns
}

func newLanes() *lanes {
	of := func(atOnce int64) lane { return lane{newTurns(atOnce), newTurns(atOnce)} }
	return &lanes{small: of(smallPagesAtOnce), medium: of(1), large: of(1), largeJSON: newTurns(largeJSONAtOnce)}
}

func (l *lanes) forPage(size int) lane {
	switch {
	case size >= largePage:
		return l.large
	case size >= mediumPage:
		return l.medium
	default:
		return l.small
	}
}

// Map runs the mapping of a page in its turn, and reports false if ctx ends first. work should charge the account for what it keeps.
func (a *Account) Map(ctx context.Context, pageSize int, work func()) bool {
	return a.budget.lanes.forPage(pageSize).work.during(ctx, work)
}

// Parse is like Map, but lets pages that are already parsed go first: only once mapped do they replace their predecessors.
func (a *Account) Parse(ctx context.Context, pageSize int, work func()) (ran bool) {
	a.budget.lanes.forPage(pageSize).parse.during(ctx, func() { ran = a.Map(ctx, pageSize, work) })
	return ran
}

// LargeJSON reads a large JSON reply in its turn and, unless read returns 0, parses it as Map would. It reports false if ctx ends first.
// Read all at once, such replies would come faster than the budget can take memory back.
//
// A read that outlasts its turn goes on without one, so it must charge the account as it goes.
// Parsing never does: on a slow CPU, each reply that ran out of time would let in one more to share it.
func (a *Account) LargeJSON(ctx context.Context, read func() (size int), parse func()) bool {
	if !a.budget.lanes.largeJSON.take(ctx) {
		return false
	}
	end := sync.OnceFunc(a.budget.lanes.largeJSON.end)
	defer end()
	stalled := time.AfterFunc(longestJSONTurn, end)
	size := read()
	stalled.Stop()
	return size == 0 || a.Map(ctx, size, parse)
}
