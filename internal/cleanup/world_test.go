package cleanup

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/gpustack"
)

const (
	interval = time.Minute

	nobody, thisWorker, neighbourWorker, farWorker = 0, 1, 2, 3
)

var (
	fleet = []gpustack.Worker{
		{ID: thisWorker, Name: "gpu-1", IP: "10.0.0.1"},
		{ID: neighbourWorker, Name: "gpu-1b", IP: "10.0.0.1"},
		{ID: farWorker, Name: "gpu-3", IP: "10.0.0.3"},
	}
	errInjected = errors.New("injected")
)

// fault is what is wrong with the cleaner's sources.
type fault int

const (
	healthy fault = iota
	identityFails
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

// object is a part and what only the world knows about it.
type object struct {
	part
	// stuck can never be deleted.
	stuck bool
	// abandoned was live when the server was replaced, and is until an operator restarts the exporter.
	abandoned bool
	// endOf is the benchmark that had ended when its deletion was begun, or -1 for one that was not listed.
	endOf int
	// The run of good looks that gave no ground to keep it.
	clearSince time.Duration
	clearPass  int
}

// world is a server, a machine and the clocks. The cleaner under test is the real one.
type world struct {
	random   *rand.Rand
	settings config.Cleanup
	cleaner  *Cleaner
	latch    *Latch

	uptime, skew time.Duration
	serial       int
	serverURL    string
	me           gpustack.Worker
	instances    []gpustack.Instance
	benchmarks   []gpustack.Benchmark
	objects      []*object

	calm  bool
	fault fault
	// The server gives believable empty lists until emptyUntil, and not again before a look has seen otherwise.
	emptyUntil time.Duration
	mayLie     bool

	referee
}

func newWorld(seed uint64) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 0)), serverURL: "http://server", me: fleet[0], mayLie: true}
	w.settings = config.Cleanup{
		Mode:                 pick(w, config.CleanupReport, config.CleanupDelete, config.CleanupDelete, config.CleanupDelete, config.CleanupDelete),
		GracePeriod:          pick(w, interval/2, 5*interval/2, 4*interval),
		BenchmarkGracePeriod: pick(w, interval/2, 5*interval/2, 4*interval),
		MaxDeletions:         pick(w, 1, 2, 5),
	}
	if w.chance(50) {
		w.settings.Kubernetes = &config.CleanupKubernetes{}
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
	w.cleaner = assemble(&w.settings, w, w.serverURL, w, w.latch, w.now, slog.New(slog.DiscardHandler))
}

func (w *world) restart() {
	w.latch, w.firstIdentity, w.identityChanged, w.me.ID = &Latch{}, "", false, thisWorker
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
	case roll < 85 && len(w.benchmarks) > 0:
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
	instance.WorkerID = pick(w, nobody, thisWorker, thisWorker, thisWorker, neighbourWorker, farWorker)
	instance.WorkerIP, instance.State = ipOf(instance.WorkerID), pick(w, "pending", "starting", "error", "unreachable")
	w.start(instance.Name, "", instance.WorkerID)
	instance.DistributedServers.SubordinateWorkers = nil
	for i := range pick(w, 0, 0, 0, 2) {
		worker := pick(w, thisWorker, neighbourWorker, farWorker)
		subordinates := &instance.DistributedServers.SubordinateWorkers
		*subordinates = append(*subordinates, gpustack.SubordinateWorker{WorkerID: worker, WorkerIP: ipOf(worker)})
		w.start(followerName(instance.Name, i), "", worker)
	}
}

func followerName(instance string, position int) string {
	return instance + [...]string{"-f0", "-f1"}[position]
}

// startBenchmark reuses names, as people do. Nobody could know of that if every look since were lied to.
func (w *world) startBenchmark() {
	if w.lying() {
		return
	}
	w.mayLie = false
	b := gpustack.Benchmark{ID: w.next(), Name: pick(w, "bench-a", "bench-b"), WorkerID: pick(w, thisWorker, thisWorker, neighbourWorker)}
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
	roles := pick(w, []role{rolePause}, []role{rolePause, roleRun}, []role{roleVolume, rolePause, roleRun, roleRestarter})
	if w.settings.Kubernetes != nil {
		roles = pick(w, []role{roleConfigMap}, []role{rolePod}, []role{roleConfigMap, roleService, rolePod})
	} else if worker == farWorker {
		return
	}
	if worker == nobody {
		return
	}
	if w.chance(30) {
		w.objects = slices.DeleteFunc(w.objects, func(o *object) bool { return o.workload == name && o.role.runs() })
	}
	for _, r := range roles {
		p := part{
			id: strconv.Itoa(w.next()), name: name, workload: name, workloadType: workloadType, role: r, created: w.now().wall,
			foreign: r == rolePod && worker == farWorker, shared: r > roleVolume,
		}
		if !w.any(name, func(o *object) bool { return o.role == r && o.foreign == p.foreign }) {
			w.objects = append(w.objects, &object{part: p})
		}
	}
}

func (w *world) any(name string, match func(*object) bool) bool {
	return slices.ContainsFunc(w.objects, func(o *object) bool { return o.workload == name && match(o) })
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
	case roll < 70 && w.identityChanged:
		w.me.CreatedAt = "" // The first identity may be back, though not its rows.
	}
}

func (w *world) replaceServer() {
	if w.firstIdentity == "" {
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

// Me begins each look. The world also moves between the looks of one pass.
func (w *world) Me(context.Context) (gpustack.Worker, error) {
	if w.looks++; w.looks > 1 && !w.calm {
		w.uptime += time.Second
		w.change()
		if w.chance(10) {
			w.fault = fault(w.random.IntN(int(faults)))
		}
	}
	w.mayLie = w.mayLie || !w.lying()
	if err := w.failIf(identityFails); err != nil {
		return gpustack.Worker{}, err
	}
	w.toldIdentity()
	return w.me, nil
}

func (w *world) failIf(f fault) error {
	if w.fault != f {
		return nil
	}
	w.toldNonsense()
	return errInjected
}

func (w *world) Workers(context.Context) ([]gpustack.Worker, error) {
	return fleet, w.failIf(workersFail)
}

func (w *world) toldLists() ([]gpustack.Instance, []gpustack.Benchmark) {
	if w.lying() {
		return nil, nil
	}
	return w.instances, w.benchmarks
}

func (w *world) Benchmarks(context.Context) ([]gpustack.Benchmark, error) {
	if w.fault == benchmarksNotFound {
		return nil, gpustack.ErrNotFound
	}
	if err := w.failIf(benchmarksFail); err != nil {
		return nil, err
	}
	_, rows := w.toldLists()
	if len(rows) > 0 && w.failIf(benchmarksShort) != nil {
		return rows[1:], gpustack.CheckWhole(rows[1:], len(rows))
	}
	return slices.Clone(rows), nil
}

func (w *world) Instances(context.Context) ([]gpustack.Instance, error) {
	if err := w.failIf(instancesFail); err != nil {
		return nil, err
	}
	rows, _ := w.toldLists()
	if len(rows) > 0 && w.failIf(instancesShort) != nil {
		return rows[1:], gpustack.CheckWhole(rows[1:], len(rows))
	}
	w.toldEverything()
	return slices.Clone(rows), nil
}

func (w *world) list(context.Context) ([]part, error) {
	parts := make([]part, len(w.objects))
	for i, o := range w.objects {
		parts[i] = o.part
	}
	return parts, w.failIf(platformFails)
}

func (w *world) remove(_ context.Context, parts workload) error {
	w.judgeDeletion(parts)
	for _, p := range parts {
		i := slices.IndexFunc(w.objects, func(o *object) bool { return o.id == p.id })
		switch {
		case w.objects[i].stuck, w.fault == deletionsFail && w.chance(50):
			return errInjected
		case p.role == rolePod:
			w.objects[i].terminating = true
		default:
			w.objects = slices.Delete(w.objects, i, i+1)
		}
	}
	return nil
}

func (w *world) node() string { return "" }
func (w *world) Close()       {}
func (w *world) close()       {}

// step lets an interval go by and runs a pass.
func (w *world) step() {
	w.uptime += interval
	w.objects = slices.DeleteFunc(w.objects, func(o *object) bool { return o.terminating && (w.calm || w.chance(50)) })
	w.pass++
	w.looks, w.deletions, w.lookAtLastDeletion = 0, 0, 1
	w.cleaner.pass(context.Background())
}
