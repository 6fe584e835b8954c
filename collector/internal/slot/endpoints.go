package slot

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
)

// coolDown gives a server time to notice that a request was abandoned before the next one comes.
const coolDown = 100 * time.Millisecond

// Endpoints makes the slots for one endpoint take turns. There are two for a while when a reload replaces a target or the GPU source.
type Endpoints struct {
	lifetime context.Context
	work     sync.WaitGroup

	mu sync.Mutex
	// busy has a channel for each endpoint that is being asked. It is closed when the turn ends.
	busy map[string]chan struct{}
}

// NewEndpoints takes a context whose end cancels all requests.
func NewEndpoints(lifetime context.Context) *Endpoints {
	return &Endpoints{lifetime: lifetime, busy: map[string]chan struct{}{}}
}

// Open returns a slot. release is called once, when the slot is retired and its last request has ended.
func (e *Endpoints) Open(endpoint string, release func()) *Slot {
	return &Slot{endpoints: e, endpoint: endpoint, release: release}
}

// Go starts work that Wait waits for.
func (e *Endpoints) Go(work func()) { e.work.Go(work) }

// Wait returns once all requests have ended.
func (e *Endpoints) Wait() { e.work.Wait() }

func (e *Endpoints) inTurn(ctx context.Context, endpoint string, job Job) *fetch.Failure {
	growStack(false)
	for taken := e.take(endpoint); taken != nil; taken = e.take(endpoint) {
		select {
		case <-taken:
		case <-ctx.Done():
			return job.TimedOut()
		}
	}
	failure := fetch.Recovering(func() *fetch.Failure { return job.Run(ctx) })
	if failure != nil && failure.Abandoned {
		time.AfterFunc(coolDown, func() { e.free(endpoint) })
	} else {
		e.free(endpoint)
	}
	return failure
}

// take returns nil if the caller now has the endpoint's turn, or else the channel of whoever has it.
func (e *Endpoints) take(endpoint string) <-chan struct{} {
	e.mu.Lock()
	defer e.mu.Unlock()
	taken := e.busy[endpoint]
	if taken == nil {
		e.busy[endpoint] = make(chan struct{})
	}
	return taken
}

func (e *Endpoints) free(endpoint string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	close(e.busy[endpoint])
	delete(e.busy, endpoint)
}

// growStack gives a new goroutine the stack that a request needs while there is little of it to copy.
// Growing it step by step, deep inside net/http, took a twentieth of a scrape's CPU.
// The frame counts even if it is not touched.
//
//go:noinline
func growStack(touch bool) {
	if touch {
		runtime.KeepAlive(new([10 << 10]byte))
	}
}
