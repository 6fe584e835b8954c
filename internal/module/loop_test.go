package module_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// timedLoop records when a Loop refreshes, on a fake clock.
type timedLoop struct {
	*module.Loop
	log      testbed.Log
	failures atomic.Int64

	mu     sync.Mutex
	result func() error
	times  []time.Duration
}

var slowSchedule = module.Schedule{
	Interval: time.Hour,
	Retry:    backoff.Backoff{Min: time.Second, Max: 30 * time.Second},
	Debounce: 500 * time.Millisecond,
}

// startLoop returns ten seconds after the loop's start.
func startLoop(t *testing.T, schedule module.Schedule, result func() error) *timedLoop {
	l, start := &timedLoop{result: result}, time.Now()
	refresh := func(context.Context) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.times = append(l.times, time.Since(start))
		return l.result()
	}
	task := module.Task{Name: "test", Schedule: schedule, Refresh: refresh, Fallback: "all stays"}
	task.OnFailure = func(error) { l.failures.Add(1) }
	l.Loop = module.NewLoop(task, slog.New(slog.NewTextHandler(&l.log, nil)))
	var running sync.WaitGroup
	running.Go(func() { _ = l.Run(t.Context()) })
	t.Cleanup(running.Wait)
	pass(10 * time.Second)
	return l
}

func pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func (l *timedLoop) refreshes() []time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.times)
}

func (l *timedLoop) setResult(result func() error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.result = result
}

func (l *timedLoop) hintFor(duration time.Duration) {
	for end := time.Now().Add(duration); time.Now().Before(end); time.Sleep(7 * time.Millisecond) {
		l.Hint()
	}
}

func succeed() error { return nil }

func fail() error { return errors.New("refused") }

func TestABurstOfHintsIsOneRefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := startLoop(t, slowSchedule, succeed)
		l.hintFor(2 * time.Second)
		pass(time.Minute)
		if times := l.refreshes(); len(times) != 2 || times[1].Truncate(time.Second) != 12*time.Second {
			t.Errorf("refreshed at %v, want at the start and once the burst is over", times)
		}
	})
}

func TestAnEndlessBurstStillRefreshes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := startLoop(t, slowSchedule, succeed)
		l.hintFor(10 * time.Second)
		if times := l.refreshes(); len(times) != 4 || times[1] != 13*time.Second {
			t.Errorf("refreshed at %v, want every three seconds of the burst", times)
		}
	})
}

func TestAFailureBacksOffUntilAWatchReconnects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reconnect := make(chan struct{})
		schedule := slowSchedule
		schedule.Watches = []module.Watch{{Follow: func(ctx context.Context, connected, _ func()) error {
			<-reconnect
			connected()
			<-ctx.Done()
			return nil
		}}}
		l := startLoop(t, schedule, fail)
		l.hintFor(2 * time.Minute)
		before := len(l.refreshes())
		if before < 8 || before > 10 {
			t.Errorf("refreshed at %v, want pauses that double to 30s whatever the hints", l.refreshes())
		}
		close(reconnect)
		if pass(time.Second); len(l.refreshes()) == before {
			t.Error("no refresh followed the reconnection")
		}
	})
}

func TestWithNoRetryAFailureKeepsTheSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := startLoop(t, module.Schedule{Interval: 4 * time.Second}, fail)
		l.Hint()
		pass(time.Second)
		want := []time.Duration{0, 4 * time.Second, 8 * time.Second, 10 * time.Second}
		if got := l.refreshes(); !slices.Equal(got, want) || int(l.failures.Load()) != len(want) {
			t.Errorf("refreshed at %v with %d failures, want %v", got, l.failures.Load(), want)
		}
	})
}

func TestEachErrorOfAnOutageIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		port := 40000
		l := startLoop(t, module.Schedule{Interval: time.Second}, func() error {
			if port++; port%2 == 0 {
				return fail()
			}
			return fmt.Errorf("read tcp 127.0.0.1:%d->127.0.0.1:80: reset", port)
		})
		if status := l.StatusWith(""); status.State != module.Failing || !strings.HasSuffix(status.Error, " (all stays)") {
			t.Errorf("during the outage: %+v", status)
		}
		l.setResult(succeed)
		pass(10 * time.Second)
		if log := l.log.String(); strings.Count(log, "level=WARN") != 2 || strings.Count(log, "level=INFO") != 1 {
			t.Errorf("want a line for each of two errors, and one for the recovery:\n%s", log)
		}
		if status := l.StatusWith(""); status.State != module.OK || status.Error != "" {
			t.Errorf("after the outage: %+v", status)
		}
	})
}

func TestWaitingIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := startLoop(t, slowSchedule, func() error { return module.WaitingError{For: "a token"} })
		if status := l.StatusWith("unused"); status.State != module.Waiting || status.Summary != "Waiting for a token." {
			t.Errorf("got %+v", status)
		}
		if tries := len(l.refreshes()); tries != 11 || l.failures.Load() != 0 {
			t.Errorf("%d tries in ten seconds, and %d failures", tries, l.failures.Load())
		}
	})
}

func TestOnlyARequiredWatchFailsItsModule(t *testing.T) {
	for required, want := range map[bool]module.State{true: module.Failing, false: module.OK} {
		synctest.Test(t, func(t *testing.T) {
			schedule := slowSchedule
			schedule.Watches = []module.Watch{{
				Follow:   func(context.Context, func(), func()) error { return fail() },
				Retry:    schedule.Retry,
				Required: required,
			}}
			l := startLoop(t, schedule, succeed)
			if state := l.StatusWith("").State; state != want || (l.failures.Load() > 0) != required {
				t.Errorf("required %t: the module is %s after %d failures", required, state, l.failures.Load())
			}
			if log := l.log.String(); strings.Count(log, "Watch failed") != 1 {
				t.Errorf("required %t: want one line, got:\n%s", required, log)
			}
		})
	}
}
