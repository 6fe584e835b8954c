package budget

import "context"

// Parsing or mapping a page takes up to a hundred times its size for a moment, and no account holds that.
// So only a few pages are worked on at once. Each size has its own lane, so that a usual page never waits for a large one.

const (
	mediumPage, largePage = 128 << 10, 1 << 20

	smallPagesAtOnce = 4
	// largeJSONAtOnce is more than one, because such a turn includes the wait for the engine.
	largeJSONAtOnce = 4
)

// turns has a value for each turn that is taken.
type turns chan struct{}

// during runs work in a turn, and reports false if ctx ends before one is free.
func (t turns) during(ctx context.Context, work func()) bool {
	// A free turn is taken even if the time is up, which one select of both would leave to chance.
	select {
	case t <- struct{}{}:
	default:
		select {
		case t <- struct{}{}:
		case <-ctx.Done():
			return false
		}
	}
	defer func() { <-t }()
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
	of := func(atOnce int) lane { return lane{make(turns, atOnce), make(turns, atOnce)} }
	return &lanes{small: of(smallPagesAtOnce), medium: of(1), large: of(1), largeJSON: make(turns, largeJSONAtOnce)}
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
	return a.lanes.forPage(pageSize).work.during(ctx, work)
}

// Parse is like Map, but lets pages that are already parsed go first: only once mapped do they replace their predecessors.
func (a *Account) Parse(ctx context.Context, pageSize int, work func()) (ran bool) {
	a.lanes.forPage(pageSize).parse.during(ctx, func() { ran = a.Map(ctx, pageSize, work) })
	return ran
}

// LargeJSON is like Map, for reading a large JSON reply of which nothing is kept.
func (a *Account) LargeJSON(ctx context.Context, work func()) bool {
	return a.lanes.largeJSON.during(ctx, work)
}
