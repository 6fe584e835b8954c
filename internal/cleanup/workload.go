package cleanup

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// component is what a resource does in its workload. Resources are deleted in this order.
type component int

const (
	// restarterContainer goes first, or it would start the stopped containers again.
	restarterContainer component = iota
	runContainer
	initContainer
	pauseContainer
	pod
	volume
	service
	configMap
)

const (
	typeLabel     = "type"
	benchmarkType = "benchmark"
)

// resource is a container, pod, volume, service or configmap that has the workload label.
type resource struct {
	// id is never reused by a later resource of the same name.
	id, name string
	// workload and workloadType are the values of its labels.
	workload, workloadType string
	component              component
	created                time.Time
	stopTimeout            time.Duration
	exited, terminating    bool
	// lookalike has GPUStack's labels, but not the name that GPUStack would have given it.
	// A container inherits such labels from an image that was committed from one of GPUStack's.
	lookalike bool
	// onOtherNode is a pod that is not on the node that is cleaned.
	onOtherNode bool
	// shared says that nothing ties it to this machine, so it belongs to whichever worker has its name.
	shared bool
}

func (r resource) String() string {
	if r.component == volume {
		return r.name
	}
	return fmt.Sprintf("%s(%.12s)", r.name, r.id)
}

func (r resource) isContainerOrPod() bool { return r.component <= pod }

// doesTheWork is true of what runs the engine or the benchmark itself.
func (r resource) doesTheWork() bool { return r.component == runContainer || r.component == pod }

// isForeign is true of what is never touched.
func (r resource) isForeign() bool { return r.lookalike || r.onOtherNode }

// workload is the resources that share a workload label, in the order of deletion.
type workload []resource

func groupByWorkload(resources []resource) []workload {
	sorted := slices.Clone(resources)
	slices.SortFunc(sorted, func(a, b resource) int {
		return cmp.Or(cmp.Compare(a.workload, b.workload), cmp.Compare(a.component, b.component), cmp.Compare(a.id, b.id))
	})
	var workloads []workload
	for len(sorted) > 0 {
		size := 1
		for size < len(sorted) && sorted[size].workload == sorted[0].workload {
			size++
		}
		if sorted[0].workload != "" {
			workloads = append(workloads, sorted[:size:size])
		}
		sorted = sorted[size:]
	}
	return workloads
}

func (w workload) name() string { return w[0].workload }

func (w workload) has(match func(resource) bool) bool { return slices.ContainsFunc(w, match) }

// all is true of no resources too.
func (w workload) all(match func(resource) bool) bool {
	for _, r := range w {
		if !match(r) {
			return false
		}
	}
	return true
}

func (w workload) only(match func(resource) bool) workload {
	if w.all(match) {
		return w
	}
	var matching workload
	for _, r := range w {
		if match(r) {
			matching = append(matching, r)
		}
	}
	return matching
}

// is matches the resources of some components.
func is(components ...component) func(resource) bool {
	return func(r resource) bool { return slices.Contains(components, r.component) }
}

// ownResources are those that are this worker's to delete, should the workload be an orphan.
func (w workload) ownResources(instanceExists bool) workload {
	hasForeignUser := w.has(func(r resource) bool { return r.isForeign() && r.isContainerOrPod() })
	return w.only(func(r resource) bool {
		switch {
		case r.isForeign():
			return false
		case hasForeignUser && !r.isContainerOrPod(): // It may need this volume, service or configmap.
			return false
		case instanceExists && r.shared: // Another node may be about to use it.
			return false
		default:
			return true
		}
	})
}

// core is the containers or pods or, once those are gone, what they left. It alone sets a workload's age,
// because Docker before 23 gives a volume a new creation time whenever a file is added to it.
func (w workload) core() workload {
	if w.isLeftover() {
		return w
	}
	return w.only(resource.isContainerOrPod)
}

func (w workload) isLeftover() bool { return !w.has(resource.isContainerOrPod) }

func (w workload) isBenchmark() bool {
	return w.has(func(r resource) bool { return r.workloadType == benchmarkType })
}

func (w workload) hasUnknownType() bool {
	return w.has(func(r resource) bool { return r.workloadType != "" && r.workloadType != benchmarkType })
}

// isExitedBenchmark says whether it is a benchmark that ran and ended. A pause container alone may be waiting for an image.
func (w workload) isExitedBenchmark() bool {
	work := w.only(resource.doesTheWork)
	return len(work) > 0 && work.all(func(r resource) bool { return r.exited && r.workloadType == benchmarkType })
}

// isIdleBenchmark says whether it is a benchmark with nothing in it that works or prepares to.
// Only the server can tell whether such a one is yet to start, or is what a deletion left.
func (w workload) isIdleBenchmark() bool {
	works := w.has(resource.doesTheWork)
	prepares := w.has(func(r resource) bool { return r.component == initContainer && !r.exited })
	return w.isBenchmark() && !works && !prepares
}

// kind is the value of the metric label.
func (w workload) kind() string {
	switch {
	case w.isLeftover():
		return "leftover"
	case w.isBenchmark():
		return "benchmark"
	default:
		return "instance"
	}
}
