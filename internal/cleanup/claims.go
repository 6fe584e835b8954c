package cleanup

import (
	"strconv"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/gpustack"
)

// claim is who the server gives a workload's name to. Of two claims to one name the greater holds.
type claim int

const (
	unclaimed claim = iota
	// elsewhere is a worker on another machine, or no worker yet.
	elsewhere
	// neighbour is another worker that may be on this machine.
	neighbour
	ours
)

// lists is what the server said in one look.
type lists struct {
	me         gpustack.Worker
	workers    []gpustack.Worker
	instances  []gpustack.Instance
	benchmarks []gpustack.Benchmark
	// benchmarksUnknown says that their route is a 404.
	benchmarksUnknown bool
}

type benchmarkClaim struct {
	id    int
	claim claim
	// ended says that the server expects nothing more of it.
	ended bool
}

type instanceClaims map[string]claim

// to also counts a follower that its instance no longer lists, because scheduling it anew may bring that name back.
func (c instanceClaims) to(name string) claim {
	if i := strings.LastIndex(name, "-f"); i >= 0 && c[name[:i]] != unclaimed {
		if _, err := strconv.Atoi(name[i+len("-f"):]); err == nil {
			return max(c[name], elsewhere)
		}
	}
	return c[name]
}

// claims returns the claims to workload names. node is the Kubernetes node that we clean, if any.
func (l lists) claims(node string) (instances instanceClaims, benchmarks map[string]benchmarkClaim) {
	workers := make(map[int]gpustack.Worker, len(l.workers))
	for _, worker := range l.workers {
		workers[worker.ID] = worker
	}
	claimOf := func(workerID int, recordedIP string) claim {
		worker := workers[workerID]
		switch {
		case workerID == l.me.ID:
			return ours
		case workerID == 0 && recordedIP == "":
			return elsewhere
		case worker.IP == l.me.IP, recordedIP == l.me.IP:
			return neighbour
		case l.me.IP == "", worker.IP == "" && recordedIP == "":
			return neighbour
		case node != "" && worker.Name == node:
			// Workers are named after their node, so we were given another worker's, as by a config that all nodes share.
			return neighbour
		}
		return elsewhere
	}

	instances = make(instanceClaims, len(l.instances))
	for _, instance := range l.instances {
		main := claimOf(instance.WorkerID, instance.WorkerIP)
		if instance.WorkerID == 0 && instance.State == "running" {
			main = neighbour // It runs somewhere, and that may be here.
		}
		instances[instance.Name] = max(instances[instance.Name], main)
		for i, subordinate := range instance.DistributedServers.SubordinateWorkers {
			name := instance.Name + "-f" + strconv.Itoa(i)
			instances[name] = max(instances[name], claimOf(subordinate.WorkerID, subordinate.WorkerIP))
		}
	}
	benchmarks = make(map[string]benchmarkClaim, len(l.benchmarks))
	for _, benchmark := range l.benchmarks {
		ended := benchmark.State == "completed" || benchmark.State == "stopped" || benchmark.State == "error"
		benchmarks[benchmark.Name] = benchmarkClaim{benchmark.ID, claimOf(benchmark.WorkerID, ""), ended}
	}
	return instances, benchmarks
}
