package cleanup

import (
	"sync"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
)

// WorkerGuard remembers whether the server or this worker has ever changed. A new server knows none of the workloads
// that the old one started. Make one for the process, so that it outlives a reload. Its zero value is ready.
type WorkerGuard struct {
	mu      sync.Mutex
	first   *workerKey
	changed bool
}

// workerKey has the worker's creation time, because a server that lost its database hands out the same ids again.
type workerKey struct {
	server              string
	workerID, clusterID int
	created             string
}

// hasChanged takes the worker that the server has just confirmed, and says whether any differed from the first.
func (g *WorkerGuard) hasChanged(server string, me gpustack.Worker) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	current := workerKey{server, me.ID, me.ClusterID, me.CreatedAt}
	if g.first == nil {
		g.first = &current
	}
	if current != *g.first {
		g.changed = true
	}
	return g.changed
}
