package web

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// targetPagesAtOnce is for the metrics of single targets, and for /sd.
	targetPagesAtOnce = 40
	// viewsAtOnce is low, because a view is made whole in memory before it is written.
	viewsAtOnce = 2
	// protobufPagesAtOnce is low, because each holds a whole encoded family while it is written.
	protobufPagesAtOnce = 2
	// longestWait is for a turn, where the client states no timeout of its own.
	longestWait = 10 * time.Second
	// pollInterval is how often a request that waits looks for slow clients.
	pollInterval = 20 * time.Millisecond
)

// turns bounds how many replies of one kind are written at once. A slow client loses its turn when another waits for one.
type turns struct {
	// limit is 0 for none.
	limit int

	mu sync.Mutex
	// holders have the earliest first.
	holders []*client
	// waiting is a stack. Served in order of arrival, a scrape would wait for every stalled client before it to be found slow.
	waiting []*waiter
}

// pageTurns are those of one metrics route.
type pageTurns struct{ whole, wholeAsProtobuf, ofTarget turns }

// newPageTurns takes 0 for no limit on whole pages.
func newPageTurns(maxWhole int) *pageTurns {
	p := &pageTurns{}
	p.whole.limit, p.wholeAsProtobuf.limit, p.ofTarget.limit = maxWhole, min(maxWhole, protobufPagesAtOnce), targetPagesAtOnce
	return p
}

func (p *pageTurns) forRequest(r *http.Request) *turns {
	switch {
	case r.URL.Query().Has("target"):
		return &p.ofTarget
	case isText(formatFor(r)):
		return &p.whole
	default:
		return &p.wholeAsProtobuf
	}
}

type waiter struct {
	client *client
	// admitted is closed once the client holds a turn.
	admitted chan struct{}
}

// take gives the client a turn until its reply ends. It reports false if ctx ends first.
func (t *turns) take(ctx context.Context, c *client) bool {
	w := &waiter{c, make(chan struct{})}
	t.change(func() { t.waiting = append(t.waiting, w) })
	for ctx.Err() == nil && !w.isAdmitted() {
		t.cutOffOneFor(w)
		select {
		case <-w.admitted:
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
	t.change(func() { t.waiting = slices.DeleteFunc(t.waiting, func(other *waiter) bool { return other == w }) })
	c.allowWriting()
	if !w.isAdmitted() {
		return false
	}
	c.atEnd(func() {
		t.change(func() { t.holders = slices.DeleteFunc(t.holders, func(other *client) bool { return other == c }) })
	})
	return true
}

func (w *waiter) isAdmitted() bool {
	select {
	case <-w.admitted:
		return true
	default:
		return false
	}
}

// change edits the lists, and then hands out the turns that are free.
func (t *turns) change(edit func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	edit()
	for last := len(t.waiting) - 1; last >= 0 && (t.limit == 0 || len(t.holders) < t.limit); last-- {
		next := t.waiting[last]
		t.waiting, t.holders = slices.Delete(t.waiting, last, last+1), append(t.holders, next.client)
		close(next.admitted)
	}
}

// cutOffOneFor acts only for the waiter whose turn is next, so that no more clients are cut off than are needed.
func (t *turns) cutOffOneFor(w *waiter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.waiting) == 0 || t.waiting[len(t.waiting)-1] != w {
		return
	}
	for _, holder := range t.holders {
		if holder.cutOffIfSlow() {
			return
		}
	}
}

// takeOrRefuse is take for a request that has no deadline. It has answered the request if it reports false.
func (t *turns) takeOrRefuse(w http.ResponseWriter, r *http.Request) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), longestWait)
	defer cancel()
	got := t.take(ctx, clientOf(r))
	if !got {
		http.Error(w, "Too many requests for pages are being answered. Try again in a moment.", http.StatusServiceUnavailable)
	}
	return got
}

// around runs a whole handler in a turn.
func (t *turns) around(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if t.takeOrRefuse(w, r) {
			handler(w, r)
		}
	}
}
