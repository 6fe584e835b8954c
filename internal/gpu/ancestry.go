package gpu

import (
	"cmp"

	"github.com/prometheus/procfs"

	"github.com/inference-exporter/inference_exporter/internal/platform/proc"
	"github.com/inference-exporter/inference_exporter/mapping/gpupage"
)

// Ancestry lists, for each process on a GPU, its parent, that one's parent, and so on.
type Ancestry map[int][]int

// ReadAncestry traces the processes that an inventory names, as far as they can be read. An empty procPath is /proc.
// The process on a GPU is mostly not the engine's own, but a child that it started.
func ReadAncestry(procPath string, inventory *gpupage.Inventory) Ancestry {
	ancestry := Ancestry{}
	processes, err := proc.Open(cmp.Or(procPath, procfs.DefaultMountPoint))
	if err != nil {
		return ancestry
	}
	for _, g := range withSlices(inventory) {
		for _, pid := range g.PIDs {
			ancestry[pid] = processes.Ancestors(pid)
		}
	}
	return ancestry
}
