package fetch

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/inference-exporter/inference_exporter/internal/openfiles"
)

// Connections keeps the connections to all engines within the process's limit on open files.
// If they took every file, the exporter could not accept a scrape or a health check. Its zero value is ready.
type Connections struct {
	setUp     sync.Once
	fileLimit int64
	allowed   int64
	open      *semaphore.Weighted
	// unproven is the part of open that servers may take which did not answer their last request. Hung ones must not take it all.
	unproven *semaphore.Weighted
	scarce   atomic.Bool
}

func (c *Connections) init() {
	c.setUp.Do(func() {
		shares := openfiles.Divide()
		c.fileLimit, c.allowed = int64(shares.Limit), int64(shares.Engines)
		c.open, c.unproven = semaphore.NewWeighted(c.allowed), semaphore.NewWeighted(c.allowed-c.allowed/4)
	})
}

// SetTargetCount decides whether connections may stay open between scrapes.
func (c *Connections) SetTargetCount(targets int) {
	c.init()
	const perTarget = 2 // One for the page, and one for a probe that outlasts it.
	c.scarce.Store(int64(targets)*perTarget > c.allowed)
}

// acquire waits until a connection may be opened. answered says whether its server answered the last request.
func (c *Connections) acquire(ctx context.Context, answered bool) (release func(), err error) {
	c.init()
	if answered || !c.scarce.Load() {
		return func() { c.open.Release(1) }, c.open.Acquire(ctx, 1)
	}
	if err := c.unproven.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if err := c.open.Acquire(ctx, 1); err != nil {
		c.unproven.Release(1)
		return nil, err
	}
	return func() {
		c.open.Release(1)
		c.unproven.Release(1)
	}, nil
}
