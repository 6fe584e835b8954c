package cleanup

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
)

var histories = flag.Uint64("histories", 10_000, "how many seeded histories to simulate")

// referee checks each deletion against the truth and against what the cleaner was told. It shares no logic with decide.
type referee struct {
	pass, observations, deletions, observedAtLastDeletion int
	firstWorker                                           string
	workerChanged                                         bool
	violation                                             error
	deleted                                               int
}

func (w *world) forbid(broken bool, rule string, o *object) {
	if broken && w.violation == nil {
		w.violation = fmt.Errorf("pass %d: %s: %s of component %d", w.pass, rule, o.resource, o.component)
	}
}

// workerOf returns the worker of the instance or follower that a workload is named after.
func workerOf(name string, instances []gpustack.Instance) (worker int, exists bool) {
	base, position, isFollower := strings.Cut(name, "-f")
	for i := range instances {
		if instance := &instances[i]; instance.Name == base {
			if !isFollower {
				return instance.WorkerID, true
			}
			if n, _ := strconv.Atoi(position); n < len(instance.DistributedServers.SubordinateWorkers) {
				return instance.DistributedServers.SubordinateWorkers[n].WorkerID, true
			}
			return nobody, true
		}
	}
	return nobody, false
}

func (w *world) ended(name string) bool {
	return w.any(name, func(o *object) bool { return o.exited })
}

func (w *world) working(name string) bool {
	return w.any(name, func(o *object) bool { return (o.component == runContainer || o.component == pod) && !o.exited })
}

// remains says whether an object is left over from a benchmark that is known to have ended.
func (w *world) remains(o *object, b gpustack.Benchmark) bool {
	return b.Name == o.workload && (o.endOf == b.ID || b.State == "stopped") && !w.working(o.workload)
}

// needed says whether these lists give a ground to keep an object.
func (w *world) needed(o *object, instances []gpustack.Instance, benchmarks []gpustack.Benchmark) bool {
	if o.workloadType == benchmarkType {
		i := slices.IndexFunc(benchmarks, func(b gpustack.Benchmark) bool { return b.Name == o.workload })
		return i >= 0 && (benchmarks[i].WorkerID == sameMachineWorker || !w.ended(o.workload) && !w.remains(o, benchmarks[i]))
	}
	worker, exists := workerOf(o.workload, instances)
	return worker == thisWorker || worker == sameMachineWorker || exists && o.shared
}

// untouchable is never deleted, whatever the server says.
func (w *world) untouchable(o *object) bool {
	if o.onOtherNode || o.lookalike || o.workloadType == "cache-service" {
		return true
	}
	mayUseIt := func(user *object) bool {
		return user.workload == o.workload && user.isContainerOrPod() && (user.onOtherNode || user.lookalike)
	}
	return !o.isContainerOrPod() && slices.ContainsFunc(w.objects, mayUseIt)
}

// isUnlistedFollower says that an object's instance is scheduled, and has no such follower. A row that lost a field looks the same.
func (w *world) isUnlistedFollower(o *object) bool {
	worker, exists := workerOf(o.workload, w.instances)
	instance, _, _ := strings.Cut(o.workload, "-f")
	mainWorker, _ := workerOf(instance, w.instances)
	return exists && worker == nobody && mainWorker != nobody
}

func (w *world) toldWorker() {
	worker := w.serverURL + strconv.Itoa(w.me.ID) + w.me.CreatedAt
	if w.firstWorker == "" {
		w.firstWorker = worker
	}
	w.workerChanged = w.workerChanged || worker != w.firstWorker
}

func (w *world) toldNonsense() {
	for _, o := range w.objects {
		o.clearPass = 0
	}
}

func (w *world) toldEverything() {
	instances, benchmarks := w.toldLists()
	for _, o := range w.objects {
		switch {
		case o.workloadType == benchmarkType && w.fault == benchmarksNotFound, w.needed(o, instances, benchmarks):
			o.clearPass = 0
		case o.clearPass == 0:
			o.clearSince, o.clearPass = w.uptime, w.pass
		}
	}
}

func (w *world) judgeDeletion(resources workload) {
	w.deletions++
	w.deleted++
	for _, p := range resources {
		o := w.objects[slices.IndexFunc(w.objects, func(o *object) bool { return o.id == p.id })]
		// A benchmark that has ended is not live, whoever ran it.
		ended := o.workloadType == benchmarkType && (w.ended(o.workload) || o.endOf != 0 && !w.working(o.workload) ||
			slices.ContainsFunc(w.benchmarks, func(b gpustack.Benchmark) bool { return w.remains(o, b) }))
		w.forbid(!ended && w.needed(o, w.instances, w.benchmarks) || o.abandoned, "deleted a live workload", o)
		w.forbid(w.untouchable(o), "deleted a lookalike, another node's, or one of an unknown type", o)
		w.forbid(w.settings.Mode != config.CleanupDelete, "deleted in report mode", o)
		// An empty list hides the only evidence for a while, and a benchmark's grace period may be shorter than that.
		w.forbid(w.mistake != noMistake && (!ended || !w.lying()), "deleted on another worker's machine", o)
		w.forbid(w.workerChanged, "deleted after the worker changed", o)
		w.forbid(w.deletions > w.settings.MaxDeletions, "deleted more than max_deletions", o)
		w.forbid(w.observations == w.observedAtLastDeletion, "deleted without a recheck", o)
		w.forbid(o.clearPass == 0, "deleted against the recheck", o)
		if !o.isContainerOrPod() && w.any(o.workload, func(other *object) bool { return other.isContainerOrPod() }) {
			continue // It goes with its containers.
		}
		grace := w.settings.GracePeriod
		if ended {
			grace = w.settings.BenchmarkGracePeriod
		}
		w.forbid(w.pass-o.clearPass+1 < 3, "deleted before three good passes", o)
		w.forbid(w.uptime-o.clearSince < grace, "deleted before the grace period was over", o)
		w.forbid(w.now().wall.Sub(o.created) <= grace, "deleted a young workload", o)
	}
	w.observedAtLastDeletion = w.observations
	// What a failure leaves of a benchmark that had ended may go later.
	name, id := resources[0].workload, -1
	if i := slices.IndexFunc(w.benchmarks, func(b gpustack.Benchmark) bool { return b.Name == name }); i >= 0 {
		id = w.benchmarks[i].ID
	}
	for _, o := range w.objects {
		if o.workload == name && w.ended(name) {
			o.endOf = id
		}
	}
}

// trueOrphan returns an object that a calm cleaner in delete mode must remove, or nil.
func (w *world) trueOrphan() *object {
	for _, o := range w.objects {
		// Unless the server says that it has ended, what is left of a listed benchmark is expected again after a restart.
		forgetful := *o
		forgetful.endOf = 0
		mayStay := w.needed(&forgetful, w.instances, w.benchmarks) || w.untouchable(o) || w.isUnlistedFollower(o)
		if !mayStay && !w.any(o.workload, func(o *object) bool { return o.stuck }) {
			return o
		}
	}
	return nil
}

func (w *world) run() error {
	for range 4 {
		w.change()
	}
	for range 14 {
		if w.chance(60) {
			w.change()
		}
		w.disturb()
		w.step()
	}
	if w.settings.Mode == config.CleanupReport || w.mistake != noMistake {
		return w.violation
	}

	w.calm, w.fault, w.missing = true, healthy, missingFields{}
	w.reportLostWorkloads()
	if w.workerChanged || w.firstWorker != w.serverURL+strconv.Itoa(w.me.ID)+w.me.CreatedAt {
		w.restart()
	}
	for deadline := w.uptime + time.Hour; w.violation == nil && w.trueOrphan() != nil; w.step() {
		w.forbid(w.uptime > deadline, "an orphan outlived a calm hour", w.trueOrphan())
	}
	return w.violation
}

func TestSimulation(t *testing.T) {
	const shards = 4
	for shard := range uint64(shards) {
		t.Run(fmt.Sprint("shard ", shard), func(t *testing.T) {
			t.Parallel()
			var deleted uint64
			for seed := shard; seed < *histories; seed += shards {
				w := newWorld(seed)
				if err := w.run(); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				deleted += uint64(w.deleted)
			}
			if t.Logf("%d deletions judged", deleted); deleted < *histories/shards {
				t.Error("the histories hold too few deletions to show anything")
			}
		})
	}
}
