package cleanup

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
)

const (
	interval = time.Minute

	nobody, thisWorker, sameMachineWorker, farWorker = 0, 1, 2, 3
)

var (
	fleet = []gpustack.Worker{
		{ID: thisWorker, Name: "gpu-1", IP: "10.0.0.1"},
		{ID: sameMachineWorker, Name: "gpu-1b", IP: "10.0.0.1"},
		{ID: farWorker, Name: "gpu-3", IP: "10.0.0.3"},
	}
	// stranger is a worker that has never run anything on the machine that is cleaned.
	stranger = gpustack.Worker{ID: 4, Name: "gpu-4", IP: "10.0.0.4"}
	// thisHost is the exporter's place when it runs on thisWorker's machine, with the host's network.
	thisHost    = &discovery.Host{Name: "rack-7", Interfaces: []netip.Prefix{netip.MustParsePrefix("10.0.0.1/24")}}
	errInjected = errors.New("injected")
)

// fault is what is wrong with the cleaner's sources.
type fault int

const (
	healthy fault = iota
	meFails
	platformFails
	workersFail
	benchmarksFail
	instancesFail
	benchmarksShort
	instancesShort
	benchmarksNotFound
	deletionsFail
	faults
)

// mistake is how the exporter came to clean thisWorker's machine with the stranger's token. Each leaves one piece of evidence.
type mistake int

const (
	noMistake mistake = iota
	// tokenOfABusyWorker leaves an instance that has no workload here.
	tokenOfABusyWorker
	// daemonOfAnotherWorker leaves the machine's name in the list of workers. A wrong node does too.
	daemonOfAnotherWorker
	// tokenOfAnotherCluster leaves a worker that is not this host. The server lists nothing of ours.
	tokenOfAnotherCluster
)

// object is a resource and what only the world knows about it.
type object struct {
	resource
	// stuck can never be deleted.
	stuck bool
	// abandoned was live when the server was replaced, and is until an operator restarts the exporter.
	abandoned bool
	// endOf is the benchmark that had ended when its deletion was begun, or -1 for one that was not listed.
	endOf int
	// The run of good observations that gave no ground to keep it.
	clearSince time.Duration
	clearPass  int
}

// world is a server, a machine and the clocks. The cleaner under test is the real one.
type world struct {
	random   *rand.Rand
	settings config.Cleanup
	cleaner  *Cleaner
	guard    *WorkerGuard

	uptime, skew time.Duration
	serial       int
	serverURL    string
	me           gpustack.Worker
	instances    []gpustack.Instance
	benchmarks   []gpustack.Benchmark
	objects      []*object
	cleaned      machine
	mistake      mistake

	calm  bool
	fault fault
	// The server gives believable empty lists until emptyUntil, and not again before an observation has seen otherwise.
	emptyUntil time.Duration
	mayLie     bool
	// missing are the fields that the server's rows of instances lack, as after an upgrade that renames them.
	missing missingFields

	referee
}

func newWorld(seed uint64) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 0)), serverURL: "http://server", me: fleet[0], mayLie: true}
	w.settings = config.Cleanup{
		Mode:                 config.CleanupDelete,
		GracePeriod:          pick(w, interval/2, 5*interval/2, 4*interval),
		BenchmarkGracePeriod: pick(w, interval/2, 5*interval/2, 4*interval),
		MaxDeletions:         pick(w, 1, 2, 5),
	}
	if w.chance(20) {
		w.settings.Mode = config.CleanupReport
	}
	if w.chance(50) {
		w.settings.Kubernetes = &config.CleanupKubernetes{}
	}
	w.cleaned = pick(w, machine{name: "gpu-1"}, machine{name: "unknown"}, machine{name: "rack-7", host: thisHost})
	if w.chance(15) {
		w.mistake = pick(w, tokenOfABusyWorker, daemonOfAnotherWorker, tokenOfAnotherCluster)
		w.cleaned = map[mistake]machine{
			tokenOfABusyWorker:    {name: "unknown"},
			daemonOfAnotherWorker: {name: "gpu-1"},
			tokenOfAnotherCluster: {name: "rack-7", host: thisHost},
		}[w.mistake]
	}
	w.restart()
	return w
}

func pick[Value any](w *world, values ...Value) Value { return values[w.random.IntN(len(values))] }

func (w *world) chance(percent int) bool { return w.random.IntN(100) < percent }

func (w *world) next() int { w.serial++; return w.serial }

func (w *world) now() instant {
	return instant{time.Unix(1_800_000_000, 0).Add(w.uptime + w.skew), w.uptime}
}

func (w *world) reload() {
	deps := dependencies{server: w, serverURL: w.serverURL, platform: w, guard: w.guard, clock: w.now}
	w.cleaner = newCleaner(&w.settings, deps, slog.New(slog.DiscardHandler))
}

func (w *world) restart() {
	w.guard, w.firstWorker, w.workerChanged, w.me.ID = &WorkerGuard{}, "", false, thisWorker
	for _, o := range w.objects {
		o.abandoned, o.clearPass = false, 0
	}
	w.reload()
}

// change makes one thing happen to the instances, benchmarks or workloads.
func (w *world) change() {
	switch roll := w.random.IntN(100); {
	case roll < 25:
		w.instances = append(w.instances, gpustack.Instance{ID: w.next(), Name: "model-" + strconv.Itoa(w.serial)})
		w.place(&w.instances[len(w.instances)-1])
	case roll < 45 && len(w.instances) > 0:
		w.place(&w.instances[w.random.IntN(len(w.instances))])
	case roll < 60 && len(w.instances) > 0:
		i := w.random.IntN(len(w.instances))
		w.instances = slices.Delete(w.instances, i, i+1)
	case roll < 72:
		w.startBenchmark()
	case roll < 77 && len(w.benchmarks) > 0:
		w.benchmarks = w.benchmarks[1:]
	case roll < 80:
		w.start("cache-"+strconv.Itoa(w.next()), "cache-service", thisWorker)
	case roll < 84 && len(w.objects) > 0:
		w.copyLabels(pick(w, w.objects...))
	case roll < 88 && len(w.benchmarks) > 0:
		w.benchmarks[len(w.benchmarks)-1].State = "stopped" // Its container may not have heard of that.
	case len(w.objects) > 0:
		o := pick(w, w.objects...)
		o.exited = o.doesTheWork() && !o.exited
		o.stuck = o.stuck || w.chance(10)
	}
}

// place schedules an instance anew. Whatever it ran before stays behind, as on a worker that is offline.
func (w *world) place(instance *gpustack.Instance) {
	ipOf := func(worker int) string {
		if worker == nobody || w.chance(20) {
			return ""
		}
		return fleet[worker-1].IP
	}
	instance.WorkerID = pick(w, nobody, thisWorker, thisWorker, thisWorker, sameMachineWorker, farWorker, farWorker)
	instance.WorkerIP, instance.DistributedServers = ipOf(instance.WorkerID), gpustack.DistributedServers{}
	if instance.WorkerID == nobody {
		instance.State = pick(w, "pending", "analyzing")
		return
	}
	instance.State = pick(w, "running", "running", "running", "starting", "error", "unreachable")
	w.start(instance.Name, "", instance.WorkerID)
	for position := range pick(w, 0, 0, 1, 2) {
		worker := pick(w, thisWorker, sameMachineWorker, farWorker)
		subordinates := &instance.DistributedServers.SubordinateWorkers
		*subordinates = append(*subordinates, gpustack.SubordinateWorker{WorkerID: worker, WorkerIP: ipOf(worker)})
		w.start(instance.FollowerName(position), "", worker)
	}
}

// copyLabels starts a user's own container or pod, with the labels of one of GPUStack's.
func (w *world) copyLabels(original *object) {
	copied := original.resource
	copied.id, copied.name, copied.created = strconv.Itoa(w.next()), "my-finetune", w.now().wall
	copied.lookalike, copied.terminating, copied.exited = true, false, copied.doesTheWork() && w.chance(50)
	w.objects = append(w.objects, &object{resource: copied})
}

// startBenchmark reuses names, as people do. Nobody could know of that if every observation since were lied to.
func (w *world) startBenchmark() {
	if w.lying() {
		return
	}
	w.mayLie = false
	b := gpustack.Benchmark{ID: w.next(), Name: pick(w, "bench-a", "bench-b")}
	b.WorkerID = pick(w, thisWorker, thisWorker, sameMachineWorker)
	w.benchmarks = append(slices.DeleteFunc(w.benchmarks, func(old gpustack.Benchmark) bool { return old.Name == b.Name }), b)
	w.start(b.Name, benchmarkType, b.WorkerID)
	for _, o := range w.objects {
		if o.workload == b.Name {
			o.exited = o.doesTheWork() && w.chance(50)
		}
	}
}

// start adopts what is left of a workload or replaces it. It may get no further than pulling its image.
func (w *world) start(name, workloadType string, worker int) {
	components := pick(w,
		[]component{pauseContainer},
		[]component{pauseContainer, runContainer},
		[]component{volume, pauseContainer, runContainer, restarterContainer})
	if w.settings.Kubernetes != nil {
		components = pick(w, []component{configMap}, []component{pod}, []component{configMap, service, pod})
	} else if worker == farWorker {
		return
	}
	if worker == nobody {
		return
	}
	if w.chance(30) {
		w.objects = slices.DeleteFunc(w.objects, func(o *object) bool { return o.workload == name && o.isContainerOrPod() })
	}
	for _, r := range components {
		p := resource{
			id: strconv.Itoa(w.next()), name: name, workload: name, workloadType: workloadType, component: r, created: w.now().wall,
			onOtherNode: r == pod && worker == farWorker, shared: r > volume,
		}
		if !w.any(name, func(o *object) bool { return o.component == r && o.onOtherNode == p.onOtherNode }) {
			w.objects = append(w.objects, &object{resource: p})
		}
	}
}

// any looks among GPUStack's own objects of a workload.
func (w *world) any(name string, match func(*object) bool) bool {
	return slices.ContainsFunc(w.objects, func(o *object) bool { return o.workload == name && !o.lookalike && match(o) })
}

// disturb makes at most one thing happen to the server, the exporter or the clock.
func (w *world) disturb() {
	switch roll := w.random.IntN(100); {
	case roll < 10:
		w.fault = fault(w.random.IntN(int(faults)))
	case roll < 35:
		w.fault = healthy
	case roll < 47 && w.mayLie && !w.lying():
		w.emptyUntil, w.mayLie = w.uptime+w.settings.GracePeriod*time.Duration(pick(w, 30, 99, 99))/100, false
	case roll < 47:
	case roll < 53:
		w.skew += pick(w, -3*interval, 3*interval, 1000*time.Hour)
	case roll < 55:
		w.uptime += 10 * interval // The process was frozen.
	case roll < 57:
		w.restart()
	case roll < 59:
		w.reload()
	case roll < 60:
		w.replaceServer()
	case roll < 70 && w.workerChanged:
		w.me.CreatedAt = "" // The first worker may be back, though not its rows.
	case roll >= 92:
		w.missing = missingFields{w.chance(30), w.chance(30), w.chance(30), w.chance(30), w.chance(30)}
	}
}

func (w *world) replaceServer() {
	if w.firstWorker == "" {
		return // To an exporter that never met the old server, this is the first one.
	}
	for _, o := range w.objects {
		o.abandoned = o.abandoned || w.needed(o, w.instances, w.benchmarks)
	}
	w.instances, w.benchmarks = nil, nil
	switch w.random.IntN(3) {
	case 0:
		w.serverURL += "x"
		w.reload()
	case 1:
		w.me.CreatedAt += "x"
	case 2:
		w.me.ID += 100
	}
}

func (w *world) lying() bool { return w.uptime < w.emptyUntil }

// reportLostWorkloads does what a worker soon does for a running instance that has no workload.
func (w *world) reportLostWorkloads() {
	isHere := func(o *object) bool { return o.isContainerOrPod() && !o.onOtherNode && !o.terminating }
	for i := range w.instances {
		instance := &w.instances[i]
		isLost := instance.WorkerID == thisWorker && !w.any(instance.Name, isHere)
		for position, subordinate := range instance.DistributedServers.SubordinateWorkers {
			isLost = isLost || subordinate.WorkerID == thisWorker && !w.any(instance.FollowerName(position), isHere)
		}
		if isLost {
			instance.State = "error"
		}
	}
}

// step lets an interval go by and runs a pass.
func (w *world) step() {
	w.uptime += interval
	w.objects = slices.DeleteFunc(w.objects, func(o *object) bool { return o.terminating && (w.calm || w.chance(50)) })
	w.pass++
	w.observations, w.deletions, w.observedAtLastDeletion = 0, 0, 1
	_ = w.cleaner.pass(context.Background()) // Many are meant to fail.
}
