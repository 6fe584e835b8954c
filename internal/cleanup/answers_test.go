package cleanup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
)

// The world answers the cleaner as its server and as its platform.

// Me begins each observation. The world also moves between the observations of one pass.
func (w *world) Me(context.Context) (gpustack.Worker, error) {
	if w.observations++; w.observations > 1 && !w.calm {
		w.uptime += time.Second
		w.change()
		if w.chance(10) {
			w.fault = fault(w.random.IntN(int(faults)))
		}
	}
	w.mayLie = w.mayLie || !w.lying()
	if err := w.failIf(meFails); err != nil {
		return gpustack.Worker{}, err
	}
	w.toldWorker()
	if w.mistake != noMistake {
		tokenOwner := stranger
		tokenOwner.CreatedAt = fmt.Sprint(w.me.ID, w.me.CreatedAt) // A new server registers it anew too.
		return tokenOwner, nil
	}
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
	if w.mistake == tokenOfAnotherCluster {
		return []gpustack.Worker{stranger}, w.failIf(workersFail)
	}
	return append([]gpustack.Worker{stranger}, fleet...), w.failIf(workersFail)
}

func (w *world) toldLists() ([]gpustack.Instance, []gpustack.Benchmark) {
	switch {
	case w.lying(), w.mistake == tokenOfAnotherCluster:
		return nil, nil
	case w.mistake == tokenOfABusyWorker:
		return append([]gpustack.Instance{{ID: 1 << 20, Name: "strangers", State: "running", WorkerID: stranger.ID}}, w.instances...), w.benchmarks
	default:
		return w.instances, w.benchmarks
	}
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
	if w.mistake == tokenOfABusyWorker {
		return rows, nil // Its one piece of evidence is in these fields.
	}
	return w.missing.from(rows), nil
}

func (w *world) list(context.Context) ([]resource, error) {
	resources := make([]resource, len(w.objects))
	for i, o := range w.objects {
		resources[i] = o.resource
	}
	return resources, w.failIf(platformFails)
}

func (w *world) remove(_ context.Context, resources workload) error {
	w.judgeDeletion(resources)
	for _, p := range resources {
		i := slices.IndexFunc(w.objects, func(o *object) bool { return o.id == p.id })
		switch {
		case w.objects[i].stuck, w.fault == deletionsFail && w.chance(50):
			return errInjected
		case p.component == pod:
			w.objects[i].terminating = true
		default:
			w.objects = slices.Delete(w.objects, i, i+1)
		}
	}
	return nil
}

func (w *world) machine(context.Context) (machine, error) {
	w.cleaned.isNode = w.settings.Kubernetes != nil
	return w.cleaned, nil
}

func (w *world) Close() {}
func (w *world) close() {}

type missingFields struct{ workerID, workerIP, state, distributedServers, subordinateID bool }

func (m missingFields) from(instances []gpustack.Instance) []gpustack.Instance {
	rows := slices.Clone(instances)
	for i := range rows {
		row := &rows[i]
		subordinates := slices.Clone(row.DistributedServers.SubordinateWorkers)
		if m.workerID {
			row.WorkerID = 0
		}
		if m.workerIP {
			row.WorkerIP = ""
		}
		if m.state {
			row.State = ""
		}
		if m.distributedServers {
			subordinates = nil
		}
		for j := range subordinates {
			if m.subordinateID {
				subordinates[j].WorkerID = 0
			}
		}
		row.DistributedServers.SubordinateWorkers = subordinates
	}
	return rows
}
