package fetch

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/inference-exporter/inference_exporter/internal/openfiles"
)

// Connections keeps the connections to all engines within the process's limit on open files.
// If they took every file, the exporter could not accept a scrape or a health check.
type Connections struct {
	fileLimit int64
	allowed   int64
	open      *semaphore.Weighted
	// unproven is the part of open that servers may take which did not answer their last request. Hung ones must not take it all.
	unproven *semaphore.Weighted
	scarce   atomic.Bool
}

// NewConnections reads the limit on open files.
func NewConnections() *Connections {
	shares := openfiles.Divide()
	allowed := int64(shares.Engines)
	return &Connections{
		fileLimit: int64(shares.Limit), allowed: allowed,
		open: semaphore.NewWeighted(allowed), unproven: semaphore.NewWeighted(allowed - allowed/4),
	}
}

// SetTargetCount decides whether connections may stay open between scrapes.
func (c *Connections) SetTargetCount(targets int) {
	const perTarget = 2 // One for the page, and one for a probe that outlasts it.
	c.scarce.Store(int64(targets)*perTarget > c.allowed)
}

// acquire waits until a connection may be opened. answered says whether its server answered the last request.
func (c *Connections) acquire(ctx context.Context, answered bool) (release func(), err error) {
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
