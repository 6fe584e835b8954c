// Package logqueue keeps a log that blocks, such as a pipe that nobody reads, from holding up those who write to it.
package logqueue

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

const (
	// patience is how long a caller waits for its line. A log that works has the line before the call returns.
	patience = 250 * time.Millisecond
	// mostWaiting is how many lines are kept for a log that blocks. Later ones are dropped and counted.
	mostWaiting = 1000
)

// Wrap returns a logger whose lines reach the given one in order. Once that blocks, no caller waits for it again until it has caught up.
func Wrap(logger *slog.Logger) *slog.Logger {
	if _, isWrapped := logger.Handler().(handler); isWrapped {
		return logger
	}
	return slog.New(handler{logger.Handler(), &queue{out: logger}})
}

type handler struct {
	slog.Handler
	queue *queue
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.queue}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.queue}
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	record, written := record.Clone(), make(chan struct{})
	giveUpAt := h.queue.add(func() {
		defer close(written)
		_ = h.Handler.Handle(ctx, record) // A log that fails has nowhere to say so.
	})
	select {
	case <-written:
	case <-time.After(time.Until(giveUpAt)):
	}
	return nil
}

type queue struct {
	out *slog.Logger

	mu      sync.Mutex
	waiting []func()
	dropped int
	// busySince is zero while no goroutine is writing.
	busySince time.Time
}

// add returns the time after which the line is not worth waiting for.
func (q *queue) add(write func()) time.Time {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) < mostWaiting {
		q.waiting = append(q.waiting, write)
	} else {
		q.dropped++
	}
	if q.busySince.IsZero() {
		q.busySince = time.Now()
		go q.drain()
	}
	return q.busySince.Add(patience)
}

func (q *queue) drain() {
	for lines, dropped := q.take(); lines != nil; lines, dropped = q.take() {
		for _, write := range lines {
			write()
		}
		if dropped > 0 {
			q.out.Warn("Lines were dropped because the log was blocked", "lines", dropped)
		}
	}
}

func (q *queue) take() (lines []func(), dropped int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	lines, dropped, q.waiting, q.dropped = q.waiting, q.dropped, nil, 0
	if lines == nil {
		q.busySince = time.Time{}
	}
	return lines, dropped
}
