package module

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
)

// Watch is a stream of events that a Loop keeps connected, to refresh as soon as something changes.
type Watch struct {
	// Name tells a Loop's watches apart.
	Name string
	// Follow reads one connection to its end. It calls connected once that is open, and hint for each event that matters.
	// It returns nil for a connection that merely ended.
	Follow func(ctx context.Context, connected, hint func()) error
	// Retry spaces out the connections.
	Retry backoff.Backoff
	// Required says that Refresh relies on what the watch reads, so the module is failing while the watch is.
	Required bool
}

func (l *Loop) keepWatching(ctx context.Context, watch Watch) error {
	var current problem
	connected := func() {
		l.recordWatch(watch, &current, nil)
		l.reconnected.raise()
	}
	for {
		began := time.Now()
		err := watch.Follow(ctx, connected, l.Hint)
		if ctx.Err() != nil {
			return nil
		}
		if time.Since(began) > watch.Retry.Max {
			watch.Retry.Reset()
		}
		switch stateOf(err) {
		case Waiting: // Refresh waits for the same thing, and says so.
			backoff.Sleep(ctx, waitingInterval)
		case Failing:
			l.recordWatch(watch, &current, err)
			watch.Retry.Wait(ctx)
		case OK:
			l.logger.Debug("Watch ended", "watch", watch.Name)
			watch.Retry.Wait(ctx)
		}
	}
}

func (l *Loop) recordWatch(watch Watch, current *problem, err error) {
	effect := "changes show only at the next periodic refresh"
	if watch.Required {
		effect = l.Fallback
		l.setWatchError(watch.Name, err)
	}
	switch isNews := current.set(err); {
	case isNews && err == nil:
		l.logger.Info("Watching again", "watch", watch.Name)
	case isNews:
		l.logger.Warn("Watch failed", "watch", watch.Name, "effect", effect, "err", err)
	}
}

func (l *Loop) setWatchError(name string, err error) {
	if err != nil && l.OnFailure != nil {
		l.OnFailure(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		delete(l.watchErrors, name)
	} else {
		l.watchErrors[name] = err
	}
}

// problem is the last error of something that is tried again and again.
type problem struct {
	err error
	// seen are the latest distinct errors since the last success. An outage often alternates between a few.
	seen []string
}

const maxSeen = 8

// localPort differs for each connection, as in "read tcp 10.0.0.1:41234->10.0.0.2:80".
var localPort = regexp.MustCompile(`:\d+->`)

// set reports whether err is worth a log line: a new error, or the first success after one.
func (p *problem) set(err error) (isNews bool) {
	if err == nil {
		recovered := p.err != nil
		*p = problem{}
		return recovered
	}
	p.err = err
	text := localPort.ReplaceAllString(err.Error(), "->")
	if slices.Contains(p.seen, text) {
		return false
	}
	p.seen = append(p.seen, text)
	if len(p.seen) > maxSeen {
		p.seen = p.seen[1:]
	}
	return true
}
