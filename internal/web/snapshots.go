package web

import (
	"context"
	"sync"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
)

// heldSnapshots are those that are being written. Once a later scrape has replaced its pages, a snapshot is outside the memory budget.
type heldSnapshots struct {
	mu       sync.Mutex
	byClient map[*client]*collector.Snapshot
}

// hold notes that a client holds a snapshot until its reply ends.
func (h *heldSnapshots) hold(c *client, snapshot *collector.Snapshot) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byClient == nil {
		h.byClient = map[*client]*collector.Snapshot{}
	}
	h.byClient[c] = snapshot
	c.atEnd(func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.byClient, c)
	})
}

// makeRoom comes before a scrape. If the outdated snapshots take too much memory, their slow clients are cut off,
// and with wait set the scrape waits for the memory. It reports false if ctx ends first.
func (h *heldSnapshots) makeRoom(ctx context.Context, budget int64, wait bool) bool {
	for {
		over := h.cutOffSlowIfOver(budget / 8)
		if !over || !wait {
			return true
		}
		if !backoff.Sleep(ctx, pollInterval) {
			return false
		}
	}
}

func (h *heldSnapshots) cutOffSlowIfOver(allowance int64) (over bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var held int64
	var holders []*client
	for c, snapshot := range h.byClient {
		if outdated := snapshot.OutdatedMemory(); outdated > 0 {
			held, holders = held+outdated, append(holders, c)
		}
	}
	if held <= allowance {
		return false
	}
	for _, c := range holders {
		c.cutOffIfSlow()
	}
	return true
}
