package cleanup

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// role is what a part does in its workload. Parts are deleted in this order.
type role int

const (
	// roleRestarter goes first, or it would start the stopped containers again.
	roleRestarter role = iota
	roleRun
	// roleHelper is an init container, or a component that we do not know.
	roleHelper
	rolePause
	rolePod
	roleVolume
	roleService
	roleConfigMap
)

func (r role) runs() bool { return r <= rolePod }

const (
	typeLabel     = "type"
	benchmarkType = "benchmark"
)

// part is a container, pod, volume, service or configmap that has the workload label.
type part struct {
	// id is never reused by a later object of the same name.
	id, name string
	// workload and workloadType are the values of its labels.
	workload, workloadType string
	role                   role
	created                time.Time
	stopTimeout            time.Duration
	exited, terminating    bool
	// foreign is a container or pod that we never touch, but which may need the workload's other parts.
	foreign bool
	// shared says that its place does not tie it to this worker, so it belongs to whichever worker has its name.
	shared bool
}

func (p part) String() string {
	if p.role == roleVolume {
		return p.name
	}
	return fmt.Sprintf("%s(%.12s)", p.name, p.id)
}

// workload is the parts that share a name, in the order of deletion.
type workload []part

func group(parts []part) []workload {
	sorted := slices.Clone(parts)
	slices.SortFunc(sorted, func(a, b part) int {
		return cmp.Or(cmp.Compare(a.workload, b.workload), cmp.Compare(a.role, b.role), cmp.Compare(a.id, b.id))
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

func (w workload) has(match func(part) bool) bool { return slices.ContainsFunc(w, match) }

func (w workload) without(match func(part) bool) workload {
	if !w.has(match) {
		return w
	}
	return slices.DeleteFunc(slices.Clone(w), match)
}

// own leaves out the parts that may be another worker's, or that a foreign part may need.
func (w workload) own(claimed bool) workload {
	needed := w.has(func(p part) bool { return p.foreign })
	return w.without(func(p part) bool { return p.foreign || needed && !p.role.runs() || claimed && p.shared })
}

// core is the containers or pods or, once those are gone, what they left. It alone sets a workload's age,
// because Docker before 23 gives a volume a new creation time whenever a file is added to it.
func (w workload) core() workload {
	if first := slices.IndexFunc(w, func(p part) bool { return !p.role.runs() }); first > 0 {
		return w[:first]
	}
	return w
}

func (w workload) isBenchmark() bool {
	return w.has(func(p part) bool { return p.workloadType == benchmarkType })
}

func (w workload) hasUnknownType() bool {
	return w.has(func(p part) bool { return p.workloadType != "" && p.workloadType != benchmarkType })
}

func (p part) doesTheWork() bool { return p.role == roleRun || p.role == rolePod }

// isOver says whether it is a benchmark that ran and ended. A pause container alone may be waiting for an image.
func (w workload) isOver() bool {
	return w.has(part.doesTheWork) &&
		!w.has(func(p part) bool { return p.doesTheWork() && (!p.exited || p.workloadType != benchmarkType) })
}

// isIdleBenchmark says whether it is a benchmark with nothing in it that works or prepares to.
// Only the server can tell whether such a one is yet to start or is what a deletion left.
func (w workload) isIdleBenchmark() bool {
	return w.isBenchmark() && !w.has(func(p part) bool { return p.doesTheWork() || p.role == roleHelper && !p.exited })
}

// kind is the value of the metric label.
func (w workload) kind() string {
	switch {
	case !w[0].role.runs():
		return "leftover"
	case w.isBenchmark():
		return "benchmark"
	}
	return "instance"
}
