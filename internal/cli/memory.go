package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// tuneMemory sets Go's memory limit from the cgroup's, unless GOMEMLIMIT is set. The memory budget for pages follows that limit.
func (in *invocation) tuneMemory() {
	runtime.MemProfileRate = 0 // No profile is served, and sampling keeps tables of its own.
	if os.Getenv("GOGC") == "" {
		collectSoonerAsTheHeapGrows(0)
	}
	if _, err := memlimit.Set(); err != nil {
		in.logger.Debug("No memory limit was read from the cgroup", "err", err)
	}
}

// collectSoonerAsTheHeapGrows trades a little CPU for a smaller process, since a sidecar's memory is reserved on every node.
// A large heap is mostly the text of pages, which costs the garbage collector nothing to scan. It runs again after each collection.
func collectSoonerAsTheHeapGrows(percentInForce int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	var percent int
	switch mebibytes := live[0].Value.Uint64() >> 20; {
	case mebibytes < 16:
		percent = 50
	case mebibytes < 64:
		percent = 40
	default:
		percent = 20
	}
	if percent != percentInForce {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new([64]byte), collectSoonerAsTheHeapGrows, percent)
}
