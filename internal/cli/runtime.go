package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// tuneRuntime sets Go's memory limit from the cgroup's, unless GOMEMLIMIT is set. The memory budget for pages follows that limit.
func (in *invocation) tuneRuntime() {
	runtime.MemProfileRate = 0 // No profile is served, and sampling keeps tables of its own.
	followHeapSize(0)
	if _, err := memlimit.Set(); err != nil {
		in.logger.Debug("No memory limit was read from the cgroup", "err", err)
	}
}

// followHeapSize runs again after each garbage collection. It leaves GOGC and GOMAXPROCS alone if they are set.
//
// A larger heap is collected sooner, since a sidecar's memory is reserved on every node. It is mostly the text of pages, which
// costs nothing to scan. A small exporter runs on one CPU at a time: handing a scrape's work between CPUs adds a fifth to it.
func followHeapSize(percentInForce int) {
	const small, medium, large = 90, 40, 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := large
	if mebibytes := live[0].Value.Uint64() >> 20; mebibytes < 24 {
		percent = small
	} else if mebibytes < 64 {
		percent = medium
	}
	runtime.AddCleanup(new([64]byte), followHeapSize, percent)
	if percent != percentInForce && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
	switch {
	case percent == percentInForce || os.Getenv("GOMAXPROCS") != "":
	case percent == large:
		runtime.SetDefaultGOMAXPROCS()
	default:
		runtime.GOMAXPROCS(1)
	}
}
