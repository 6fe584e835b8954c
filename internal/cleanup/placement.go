package cleanup

import (
	"regexp"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
)

// placement is where the server puts a workload's name. If it gives one name two, the greater holds.
type placement int

const (
	// unlisted is a name that the server does not have.
	unlisted placement = iota
	// elsewhere is a worker on another machine, or an instance that waits to be scheduled.
	elsewhere
	// unstated is any other row that names no worker, perhaps because the server has renamed a field. It may run here.
	unstated
	// sameMachine is another worker that may be on this machine.
	sameMachine
	// here is this worker.
	here
)

// serverLists is what the server said in one observation.
type serverLists struct {
	me         gpustack.Worker
	workers    []gpustack.Worker
	instances  []gpustack.Instance
	benchmarks []gpustack.Benchmark
	// benchmarksUnknown says that their route is a 404.
	benchmarksUnknown bool
}

// placements has the server's lists by workload name.
type placements struct {
	instances map[string]placement
	// otherFollowers has, by the name of an instance, the placement of any follower that its row does not list.
	otherFollowers map[string]placement
	benchmarks     map[string]listedBenchmark
}

// listedBenchmark is zero for a name that the server does not have.
type listedBenchmark struct {
	id        int
	placement placement
	// ended says that the server expects nothing more of it.
	ended bool
}

func (l serverLists) placements(cleaned machine) placements {
	workers := workerIndex{me: l.me, cleaned: cleaned, byID: make(map[int]gpustack.Worker, len(l.workers))}
	for _, worker := range l.workers {
		workers.byID[worker.ID] = worker
	}
	p := placements{
		instances:      make(map[string]placement, len(l.instances)),
		otherFollowers: make(map[string]placement, len(l.instances)),
		benchmarks:     make(map[string]listedBenchmark, len(l.benchmarks)),
	}
	for _, instance := range l.instances {
		withoutWorker := unstated
		if awaitsScheduling(instance) {
			withoutWorker = elsewhere
		}
		place := func(name string, workerID int, workerIP string) {
			p.instances[name] = max(p.instances[name], workers.place(workerID, workerIP, withoutWorker))
		}
		place(instance.Name, instance.WorkerID, instance.WorkerIP)
		for position, subordinate := range instance.DistributedServers.SubordinateWorkers {
			place(instance.FollowerName(position), subordinate.WorkerID, subordinate.WorkerIP)
		}
		p.otherFollowers[instance.Name] = max(p.otherFollowers[instance.Name], withoutWorker)
	}
	for _, benchmark := range l.benchmarks {
		p.benchmarks[benchmark.Name] = listedBenchmark{
			id:        benchmark.ID,
			placement: workers.place(benchmark.WorkerID, "", unstated),
			ended:     benchmark.State == "completed" || benchmark.State == "stopped" || benchmark.State == "error",
		}
	}
	return p
}

// awaitsScheduling is true of the only states in which an instance is known to run nowhere.
func awaitsScheduling(instance gpustack.Instance) bool {
	return instance.State == "pending" || instance.State == "analyzing"
}

var followerName = regexp.MustCompile(`^(.+)-f\d+$`)

// ofInstance places the workload of an instance or of one of its followers.
func (p placements) ofInstance(workload string) placement {
	if listed, found := p.instances[workload]; found {
		return listed
	}
	if match := followerName.FindStringSubmatch(workload); match != nil {
		return p.otherFollowers[match[1]]
	}
	return unlisted
}

type workerIndex struct {
	me      gpustack.Worker
	cleaned machine
	byID    map[int]gpustack.Worker
}

// place takes the worker that a row names, the IP that the row records for it, and the placement of a row that names none.
func (w workerIndex) place(workerID int, recordedIP string, withoutWorker placement) placement {
	if workerID == w.me.ID {
		return here
	}
	worker := w.byID[workerID]
	hasOurIP := w.me.IP != "" && (worker.IP == w.me.IP || recordedIP == w.me.IP)
	addressUnknown := w.me.IP == "" || (worker.IP == "" && recordedIP == "")
	switch {
	case hasOurIP || w.cleaned.isNamedLike(worker):
		return sameMachine
	case workerID == 0:
		return withoutWorker
	case addressUnknown:
		return sameMachine
	default:
		return elsewhere
	}
}
