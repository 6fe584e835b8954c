package module

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
)

const (
	// waitingInterval is the pause after a WaitingError.
	waitingInterval = time.Second
	// maxDebounces ends a burst of hints that would not end by itself.
	maxDebounces = 6
)

// Schedule says when a Loop refreshes, besides at its start.
type Schedule struct {
	// Interval is the longest pause between two refreshes.
	Interval time.Duration
	// Retry replaces Interval after a failure, and hints are then ignored: a server in trouble may still send many.
	// Leave it zero where a refresh is cheap or local.
	Retry backoff.Backoff
	// Debounce is how long hints must pause before they cause a refresh, so that a burst causes one.
	Debounce time.Duration
	Watches  []Watch
}

// Task is what a Loop does.
type Task struct {
	// Name is the module's.
	Name string
	Schedule
	// Refresh is never called twice at once.
	Refresh func(context.Context) error
	// Overdue, if set, is how long a Refresh may take before the status says that it is stuck.
	Overdue time.Duration
	// Fallback says what stays in force while it fails, such as "the last known targets stay".
	Fallback string
	// OnFailure, if set, is called for each failure of Refresh or of a required watch.
	OnFailure func(error)
	// Close, if set, is called whenever Run ends.
	Close func()
}

// WaitingError is no failure: something that the module needs is not there yet. It is tried again every second.
type WaitingError struct {
	// For completes the sentence "Waiting for".
	For string
	// Cause may be nil.
	Cause error
}

func (w WaitingError) Error() string { return "waiting for " + w.For }

// Loop calls a Task's Refresh at once, at intervals and on a hint. It backs off, logs each problem once, and keeps the status.
// Embedded in a type with a Status method, it makes a Module.
type Loop struct {
	Task
	logger               *slog.Logger
	changed, reconnected signal

	refreshing sync.Mutex
	stopped    bool

	mu        sync.Mutex
	refreshed bool
	// refreshingSince is zero between refreshes.
	refreshingSince time.Time
	problem         problem
	// watchErrors has the current error of each required watch, by name.
	watchErrors map[string]error
}

// NewLoop starts nothing.
func NewLoop(task Task, logger *slog.Logger) *Loop {
	return &Loop{
		Task:        task,
		logger:      logger.With("module", task.Name),
		changed:     make(signal, 1),
		reconnected: make(signal, 1),
		watchErrors: map[string]error{},
	}
}

// Name implements Module.
func (l *Loop) Name() string { return l.Task.Name }

// Routes implements Module.
func (*Loop) Routes() []Route { return nil }

// Collectors implements Module.
func (*Loop) Collectors() []prometheus.Collector { return nil }

// Logger adds the module's name to each line.
func (l *Loop) Logger() *slog.Logger { return l.logger }

// Hint asks for a refresh soon, and returns at once.
func (l *Loop) Hint() { l.changed.raise() }

// Run implements Module.
func (l *Loop) Run(ctx context.Context) error {
	if l.Close != nil {
		defer l.Close()
	}
	l.setStopped(false)
	defer l.setStopped(true)
	group, ctx := NewGroup(ctx)
	group.Go(func() error { return l.refreshUntilDone(ctx) })
	for _, watch := range l.Watches {
		group.Go(func() error { return l.keepWatching(ctx, watch) })
	}
	return group.Wait()
}

func (l *Loop) setStopped(stopped bool) {
	l.refreshing.Lock()
	defer l.refreshing.Unlock()
	l.stopped = stopped
}

func (l *Loop) refreshUntilDone(ctx context.Context) error {
	retry := l.Retry
	for ctx.Err() == nil {
		l.changed.lower()
		l.reconnected.lower()
		switch state := l.RefreshNow(ctx); {
		case state == Waiting:
			l.pause(ctx, waitingInterval, nil)
		case state == Failing && retry.Max > 0:
			l.pause(ctx, retry.Next(), nil)
		default:
			retry.Reset()
			l.pause(ctx, l.Interval, l.changed)
		}
	}
	return nil
}

// RefreshNow refreshes in the caller's goroutine, and says how that went.
// Once the Loop has been stopped it does nothing, since a reload may have put another in its place.
func (l *Loop) RefreshNow(ctx context.Context) State {
	l.refreshing.Lock()
	defer l.refreshing.Unlock()
	if l.stopped {
		return Waiting
	}
	l.setRefreshingSince(time.Now())
	defer l.setRefreshingSince(time.Time{})
	err := l.Refresh(ctx)
	if ctx.Err() == nil {
		l.record(err)
	}
	return stateOf(err)
}

func (l *Loop) setRefreshingSince(since time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refreshingSince = since
}

// pause returns after a time, or once a burst of hints is over. A watch that reconnects is always a hint.
func (l *Loop) pause(ctx context.Context, longest time.Duration, changed signal) {
	due := time.After(longest)
	var quiet, cutOff <-chan time.Time
	for {
		select {
		case <-changed:
		case <-l.reconnected:
		case <-ctx.Done():
			return
		case <-due:
			return
		case <-quiet:
			return
		case <-cutOff:
			return
		}
		quiet = time.After(l.Debounce)
		if cutOff == nil {
			cutOff = time.After(maxDebounces * l.Debounce)
		}
	}
}

func stateOf(err error) State {
	if err == nil {
		return OK
	}
	if _, waiting := errors.AsType[WaitingError](err); waiting {
		return Waiting
	}
	return Failing
}

func (l *Loop) record(err error) {
	state := stateOf(err)
	if state == Failing && l.OnFailure != nil {
		l.OnFailure(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refreshed = true
	if isNews := l.problem.set(err); !isNews {
		return
	}
	switch state {
	case OK:
		l.logger.Info("Refresh succeeded")
	case Waiting:
		waiting, _ := errors.AsType[WaitingError](err)
		l.logger.Info("Waiting", "for", waiting.For, "err", waiting.Cause)
	case Failing:
		l.logger.Warn("Refresh failed", "effect", l.Fallback, "err", err)
	}
}

// StatusWith returns the state and error of the last refresh, with a summary of what the module knows.
func (l *Loop) StatusWith(summary string) Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	var failures []string
	if stateOf(l.problem.err) == Failing {
		failures = append(failures, l.problem.err.Error())
	}
	for _, err := range l.watchErrors {
		failures = append(failures, err.Error())
	}
	if l.Overdue > 0 && !l.refreshingSince.IsZero() && time.Since(l.refreshingSince) > l.Overdue {
		failures = append(failures, fmt.Sprintf("a refresh has not finished after %s, so a read is probably stuck", l.Overdue))
	}
	slices.Sort(failures)

	status := Status{State: OK, Summary: summary}
	switch waiting, isWaiting := errors.AsType[WaitingError](l.problem.err); {
	case len(failures) > 0:
		status.State = Failing
		status.Error = fmt.Sprintf("%s (%s)", strings.Join(slices.Compact(failures), ". "), l.Fallback)
	case isWaiting:
		status.State, status.Summary = Waiting, "Waiting for "+waiting.For+"."
		if waiting.Cause != nil {
			status.Error = waiting.Cause.Error()
		}
	case !l.refreshed:
		status.State = Waiting
	}
	return status
}

// signal remembers that it was raised, but not how often.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) lower() {
	select {
	case <-s:
	default:
	}
}
