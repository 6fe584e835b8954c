package slot

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
)

func job(run func(context.Context) *fetch.Failure) Job {
	return Job{Timeout: time.Minute, TimedOut: fetch.TimedOut, Run: run, Finish: func(*Request) {}}
}

// taking is a job that takes this long, or is abandoned when its context ends.
func taking(duration time.Duration) Job {
	return job(func(ctx context.Context) *fetch.Failure {
		if !backoff.Sleep(ctx, duration) {
			return fetch.TimedOut()
		}
		return nil
	})
}

func requireEndsAfter(t *testing.T, r *Request, want time.Duration) {
	t.Helper()
	if <-r.Done; time.Since(r.Started) != want {
		t.Errorf("the request ended after %s, want %s", time.Since(r.Started), want)
	}
}

func TestScrapesShareTheRequestUnderWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewEndpoints(t.Context()).Open("a", nil)
		first := s.StartOrJoin(taking(time.Second))
		if s.StartOrJoin(taking(time.Hour)) != first || first.HasEnded() {
			t.Error("a second request was started")
		}
		requireEndsAfter(t, first, time.Second)
		requireEndsAfter(t, s.StartOrJoin(taking(2*time.Second)), 2*time.Second)
	})
}

func TestSlotsForOneEndpointTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		endpoints := NewEndpoints(t.Context())
		hung := endpoints.Open("a", nil).StartOrJoin(taking(time.Hour))
		synctest.Wait()
		hasty, patient := taking(0), taking(time.Second)
		hasty.Timeout, patient.Timeout = 2*time.Second, time.Hour
		gaveUp, waited := endpoints.Open("a", nil).StartOrJoin(hasty), endpoints.Open("a", nil).StartOrJoin(patient)
		requireEndsAfter(t, endpoints.Open("b", nil).StartOrJoin(taking(time.Second)), time.Second)
		requireEndsAfter(t, gaveUp, 2*time.Second)
		requireEndsAfter(t, hung, time.Minute)
		requireEndsAfter(t, waited, time.Minute+coolDown+time.Second)
		if gaveUp.Failure().Reason != fetch.Timeout || waited.Failure() != nil || len(endpoints.busy) > 0 {
			t.Errorf("the failures are %v and %v, and %d endpoints are still busy", gaveUp.Failure(), waited.Failure(), len(endpoints.busy))
		}
	})
}

func TestARetiredSlotIsReleasedOnceItsRequestHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		endpoints, released := NewEndpoints(t.Context()), new(atomic.Int64)
		endpoints.Open("idle", func() { released.Add(1) }).Retire()
		busy := endpoints.Open("busy", func() { released.Add(1) })
		request := busy.StartOrJoin(taking(time.Second))
		if busy.Retire(); released.Load() != 1 {
			t.Errorf("%d slots are released, want only the idle one", released.Load())
		}
		if requireEndsAfter(t, request, time.Second); released.Load() != 2 || request.Failure() != nil {
			t.Errorf("%d slots are released, and the failure is %v", released.Load(), request.Failure())
		}
	})
}

func TestAPanicOrAnAbortFailsOnlyThatRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewEndpoints(t.Context()).Open("a", nil)
		panicked := s.StartOrJoin(job(func(context.Context) *fetch.Failure { panic("a fault") }))
		requireEndsAfter(t, panicked, 0)
		aborted := s.StartOrJoin(taking(time.Second))
		s.Abort(&fetch.Failure{Cause: "no memory"})
		requireEndsAfter(t, aborted, 0)
		next := s.StartOrJoin(taking(time.Second))
		requireEndsAfter(t, next, coolDown+time.Second)
		if panicked.Failure().Cause != "internal error: a fault" || aborted.Failure().Cause != "no memory" || next.Failure() != nil {
			t.Errorf("the failures are %v, %v and %v", panicked.Failure(), aborted.Failure(), next.Failure())
		}
	})
}
