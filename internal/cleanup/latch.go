package cleanup

import (
	"sync"

	"github.com/inference-exporter/inference_exporter/internal/gpustack"
)

// Latch notices for good that the server or this worker has changed. A new server knows none of the workloads
// that the old one started. Make one for the process, so that it outlives a reload. Its zero value is ready.
type Latch struct {
	mu      sync.Mutex
	first   *identity
	tripped bool
}

// identity has the worker's creation time, because a server that lost its database hands out the same ids again.
type identity struct {
	server              string
	workerID, clusterID int
	created             string
}

// confirm takes an identity that the server has just confirmed, and says whether it ever differed from the first.
func (l *Latch) confirm(server string, me gpustack.Worker) (changed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	current := identity{server, me.ID, me.ClusterID, me.CreatedAt}
	if l.first == nil {
		l.first = &current
	}
	l.tripped = l.tripped || current != *l.first
	return l.tripped
}
