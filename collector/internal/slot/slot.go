// Package slot admits one request to an endpoint at a time, and lets the scrapes that come meanwhile share it.
// A slow /metrics can starve an engine's health checks, and more requests make it slower.
package slot

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
)

// Slot has the request under way of one target, or of the GPU source. It never calls its owner with its own lock held.
type Slot struct {
	endpoints *Endpoints
	endpoint  string
	release   func()

	mu       sync.Mutex
	inFlight *Request
	retired  bool
}

// Job is what a request does.
type Job struct {
	// Timeout includes the wait for another slot's request to the same endpoint. TimedOut is the failure if that wait is too long.
	Timeout  time.Duration
	TimedOut func() *fetch.Failure
	// Run asks the endpoint. A panic in it is a failure of this request alone.
	Run func(context.Context) *fetch.Failure
	// Finish records the outcome, before any scrape that waits is woken.
	Finish func(*Request)
}

// Request is one run of a Job.
type Request struct {
	Started time.Time
	// Done is closed once the job has finished.
	Done chan struct{}
	// Late is set by a scrape that could not wait that long.
	Late atomic.Bool

	cancel  context.CancelFunc
	failure atomic.Pointer[fetch.Failure]
}

// Skipped stands for a request that was not made. It has ended.
var Skipped = func() *Request {
	r := &Request{Done: make(chan struct{})}
	close(r.Done)
	return r
}()

// Failure is the one that the request was aborted with, or else that of its job. It is nil if there is none.
func (r *Request) Failure() *fetch.Failure { return r.failure.Load() }

// HasEnded reports whether Done is closed.
func (r *Request) HasEnded() bool {
	select {
	case <-r.Done:
		return true
	default:
		return false
	}
}

// StartOrJoin returns the request under way, or else starts the job.
// The request may outlast the scrape that started it, so that a slow engine is not asked again and again.
func (s *Slot) StartOrJoin(job Job) *Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inFlight == nil {
		ctx, cancel := context.WithTimeout(s.endpoints.lifetime, job.Timeout)
		r := &Request{Started: time.Now(), Done: make(chan struct{}), cancel: cancel}
		s.inFlight = r
		s.endpoints.Go(func() {
			defer cancel()
			r.failure.CompareAndSwap(nil, s.endpoints.inTurn(ctx, s.endpoint, job))
			job.Finish(r)
			s.end(r)
		})
	}
	return s.inFlight
}

func (s *Slot) end(r *Request) {
	s.mu.Lock()
	s.inFlight = nil
	retired := s.retired
	s.mu.Unlock()
	if retired {
		s.release()
	}
	close(r.Done)
}

// InFlight returns the request under way, or nil.
func (s *Slot) InFlight() *Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inFlight
}

// Abort ends the request under way, if there is one, with this failure.
func (s *Slot) Abort(failure *fetch.Failure) {
	if r := s.InFlight(); r != nil {
		r.failure.Store(failure)
		r.cancel()
	}
}

// Retire lets a request end by itself, since a scrape that waits for it must not see a healthy engine fail. No request may follow.
func (s *Slot) Retire() {
	s.mu.Lock()
	s.retired = true
	isIdle := s.inFlight == nil
	s.mu.Unlock()
	if isIdle {
		s.release()
	}
}
