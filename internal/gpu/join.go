package gpu

import (
	"slices"
	"strconv"
	"strings"

	"github.com/inference-exporter/inference_exporter/mapping/gpupage"
)

// Method is how a holder was tied to its GPUs, and a value of the share's method label.
type Method string

// The methods, in the order they are tried.
const (
	ByConfig   Method = "config"
	ByPod      Method = "pod"
	ByGPUStack Method = "gpustack"
	ByProcess  Method = "process"
	ByDocker   Method = "docker"
)

// directory finds a host's GPUs and slices by what holders know of them.
type directory struct {
	byIndex, byUUID map[string]*gpupage.GPU
	inGPUStackOrder bool
	byPod           map[gpupage.Pod][]*gpupage.GPU
	// byProcess is by a holder's own process. It has the GPUs that this process and its descendants use.
	byProcess map[int][]*gpupage.GPU
	// ownerOf is by a process on a GPU. It has the nearest holder's process at or above it, if there is one.
	ownerOf map[int]int
}

func newDirectory(inventory *gpupage.Inventory, holders []Holder, ancestry Ancestry) *directory {
	d := &directory{
		byIndex: map[string]*gpupage.GPU{}, byUUID: map[string]*gpupage.GPU{}, inGPUStackOrder: inventory.InGPUStackOrder,
		byPod: map[gpupage.Pod][]*gpupage.GPU{}, byProcess: map[int][]*gpupage.GPU{}, ownerOf: map[int]int{},
	}
	isHolders := map[int]bool{}
	for _, holder := range holders {
		for _, pid := range holder.PIDs {
			isHolders[pid] = true
		}
	}
	for _, g := range withSlices(inventory) {
		d.byIndex[g.Index], d.byUUID[g.UUID] = g, g
		for _, pod := range g.Pods {
			d.byPod[pod] = append(d.byPod[pod], g)
		}
		for _, pid := range g.PIDs {
			lineage := append([]int{pid}, ancestry[pid]...)
			if nearest := slices.IndexFunc(lineage, func(pid int) bool { return isHolders[pid] }); nearest >= 0 {
				owner := lineage[nearest]
				d.ownerOf[pid], d.byProcess[owner] = owner, append(d.byProcess[owner], g)
			}
		}
	}
	delete(d.byIndex, "")
	delete(d.byUUID, "")
	return d
}

func withSlices(inventory *gpupage.Inventory) []*gpupage.GPU {
	var all []*gpupage.GPU
	for _, g := range inventory.GPUs {
		all = append(append(all, g), g.Slices...)
	}
	return all
}

// heldBy returns the GPUs of the first method that finds any. One may be listed twice.
func (d *directory) heldBy(h Holder) ([]*gpupage.GPU, Method) {
	if held := findEach(h.Configured, d.named); held != nil {
		return held, ByConfig
	}
	if pod, known := h.pod(); known && d.byPod[pod] != nil {
		return d.byPod[pod], ByPod
	}
	if held := findEach(h.Assigned, d.assigned); held != nil {
		return held, ByGPUStack
	}
	if held := d.usedBy(h); held != nil {
		return held, ByProcess
	}
	return findEach(h.DeviceIDs, d.dockerDevice), ByDocker
}

func findEach[Key any](keys []Key, find func(Key) *gpupage.GPU) (found []*gpupage.GPU) {
	for _, key := range keys {
		if g := find(key); g != nil {
			found = append(found, g)
		}
	}
	return found
}

func (d *directory) named(indexOrUUID string) *gpupage.GPU {
	if g := d.byIndex[indexOrUUID]; g != nil {
		return g
	}
	return d.byUUID[gpupage.NormalUUID(indexOrUUID)]
}

func (d *directory) assigned(a Assigned) *gpupage.GPU {
	if d.inGPUStackOrder {
		return d.byIndex[strconv.Itoa(a.Position)]
	}
	return d.byUUID[gpupage.NormalUUID(a.UUID)]
}

func (d *directory) usedBy(h Holder) (used []*gpupage.GPU) {
	for _, pid := range h.PIDs {
		used = append(used, d.byProcess[pid]...)
	}
	return used
}

// dockerDevice also takes a CDI name, such as nvidia.com/gpu=0.
func (d *directory) dockerDevice(id string) *gpupage.GPU {
	if kind, name, isCDI := strings.Cut(id, "="); isCDI {
		if !strings.HasSuffix(kind, "gpu") && !strings.HasSuffix(kind, "npu") {
			return nil
		}
		id = name
	}
	return d.named(id)
}
