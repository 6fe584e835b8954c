package gpustack

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

const (
	// A burst of hints is over after quietTime without one, and is cut off at longestBurst.
	quietTime    = 500 * time.Millisecond
	longestBurst = 3 * time.Second
	tokenPoll    = time.Second
)

// loop is what the modules of this package share: it calls refresh at once, at intervals and on a hint, and knows how that went.
type loop struct {
	name     string
	logger   *slog.Logger
	client   *Client
	refresh  func(context.Context) error
	interval time.Duration
	retry    backoff.Backoff
	// failure is logged when refreshing starts to fail. It says what stays in force.
	failure string
	watches []watch

	changed, reconnected signal

	mu    sync.Mutex
	state module.State
	err   error
}

func newLoop(name string, client *Client, logger *slog.Logger) *loop {
	return &loop{
		name: name, client: client, logger: logger.With("module", name),
		changed: make(signal, 1), reconnected: make(signal, 1), state: module.Waiting,
	}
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

// Name implements module.Module.
func (l *loop) Name() string { return l.name }

// Routes implements module.Module.
func (l *loop) Routes() []module.Route { return nil }

// Collectors implements module.Module.
func (l *loop) Collectors() []prometheus.Collector { return nil }

// Run implements module.Module.
func (l *loop) Run(ctx context.Context) error {
	defer l.client.Close()
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, w := range l.watches {
		watching.Go(func() { l.follow(ctx, w) })
	}
	for ctx.Err() == nil {
		l.changed.lower()
		l.reconnected.lower()
		err := l.refresh(ctx)
		if ctx.Err() != nil {
			break
		}
		switch l.record(err) {
		case module.OK:
			l.retry.Reset()
			l.pause(ctx, l.interval, l.changed)
		case module.Waiting:
			l.pause(ctx, tokenPoll, nil)
		case module.Failing:
			// Events do not end the back-off: a server that is in trouble may still send many.
			l.pause(ctx, l.retry.Next(), nil)
		}
	}
	return nil
}

// pause returns after a time, or once a burst of hints is over. A watch that reconnects is always a hint.
func (l *loop) pause(ctx context.Context, longest time.Duration, changed signal) {
	var quiet, cutOff <-chan time.Time
	for due := time.After(longest); ; {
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
		quiet = time.After(quietTime)
		if cutOff == nil {
			cutOff = time.After(longestBurst)
		}
	}
}

func stateOf(err error) module.State {
	switch {
	case err == nil:
		return module.OK
	case errors.Is(err, errNoToken):
		return module.Waiting
	default:
		return module.Failing
	}
}

// record logs a change of state, or of the status that the server refuses with.
func (l *loop) record(err error) module.State {
	l.mu.Lock()
	defer l.mu.Unlock()
	state := stateOf(err)
	switch {
	case state == stateOf(l.err) && statusOf(err) == statusOf(l.err):
	case state == module.Waiting:
		l.logger.Info("Waiting for the token file, which the worker writes once it has registered", "err", err)
	case state == module.Failing:
		l.logger.Warn("Refresh from the GPUStack server failed", "effect", l.failure, "err", err)
	default:
		l.logger.Info("Refresh from the GPUStack server succeeded")
	}
	l.state, l.err = state, err
	return state
}

func (l *loop) status(summary string) module.Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	status := module.Status{State: l.state, Summary: summary}
	switch stateOf(l.err) {
	case module.Waiting:
		status.Summary = "Waiting for the token file, which the worker writes once it has registered."
		status.Error = l.err.Error()
	case module.Failing:
		status.Error = l.err.Error() + " (" + l.failure + ")"
	}
	return status
}
