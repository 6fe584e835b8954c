package gpu

import (
	"fmt"
	"slices"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/gpupage"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// Share is the part of a physical GPU that one holder has, through the GPU itself or one of its slices.
type Share struct {
	Holder Holder
	// GPU is the slice, if it holds one.
	GPU    *gpupage.GPU
	Method Method
	Ratio  float64
}

// Labels are those of the share's series.
func (s Share) Labels() page.Labels {
	instance := s.Holder.Labels
	if instance.Get(naming.ModelLabel) == "" {
		instance = instance.With(naming.ModelLabel, s.Holder.Model)
	}
	return mapping.GPUSeriesLabels(s.GPU.Labels.With(naming.MethodLabel, string(s.Method)), instance)
}

// Attribute splits a host's GPUs among their holders. The shares of one physical GPU add up to at most 1, and are in
// the inventory's order. The warnings tell of shares that are left out.
func Attribute(inventory *gpupage.Inventory, holders []Holder, ancestry Ancestry) (shares []Share, warnings []string) {
	d := newDirectory(inventory, holders, ancestry)
	sharesOf := map[*gpupage.GPU][]Share{}
	for _, holder := range holders {
		held, method := d.heldBy(holder)
		for i, g := range held {
			// Unless it is told to, the source names just one of a time-sliced GPU's pods, which would get all of it.
			if holder.TimeSliced && method == ByPod && len(g.Pods) == 1 {
				const format = "The target %s shares GPU %s by time-slicing, but the GPU source names no other pod on that GPU, " +
					"so the target's share is not known."
				warnings = append(warnings, fmt.Sprintf(format, holder.Name(), g.Index))
			} else if !slices.Contains(held[:i], g) {
				sharesOf[g] = append(sharesOf[g], Share{Holder: holder, GPU: g, Method: method})
			}
		}
		for _, name := range holder.Configured {
			if d.named(name) == nil {
				const format = "The target %s has %s in its gpus setting, but the GPU source lists no such GPU."
				warnings = append(warnings, fmt.Sprintf(format, holder.Name(), name))
			}
		}
	}
	for _, whole := range inventory.GPUs {
		// Whoever holds the whole GPU gets what the holders of its slices leave.
		left := 1.0
		for _, slice := range whole.Slices {
			shares = append(shares, d.split(slice, slice.Part, sharesOf[slice])...)
			if len(sharesOf[slice]) > 0 || len(slice.Pods) > 0 {
				left -= slice.Part
			}
		}
		shares = append(shares, d.split(whole, max(left, 0), sharesOf[whole])...)
	}
	return shares, warnings
}

// split gives equal parts to our holders of a GPU and to the others that are known, whose parts stay unattributed.
func (d *directory) split(g *gpupage.GPU, part float64, ours []Share) []Share {
	// The same holder may show both as a pod and as a process.
	holders := len(ours) + max(otherPods(g, ours), d.otherProcesses(g, ours))
	if g.HasManyPods {
		holders = max(holders, 2)
	}
	for i := range ours {
		ours[i].Ratio = part / float64(holders)
	}
	return ours
}

// otherPods counts the pods on a GPU that cannot be one of our holders. A holder whose pod is not known may be any of them.
func otherPods(g *gpupage.GPU, ours []Share) int {
	isOurs, unknown := map[gpupage.Pod]bool{}, 0
	for _, share := range ours {
		if pod, known := share.Holder.pod(); known {
			isOurs[pod] = true
		} else {
			unknown++
		}
	}
	others := 0
	for _, pod := range g.Pods {
		if !isOurs[pod] {
			others++
		}
	}
	return max(others-unknown, 0)
}

// otherProcesses counts the processes on a GPU that are not our holders'.
// It is 0 unless each holder's own were found there, since one that cannot be traced may own them all.
func (d *directory) otherProcesses(g *gpupage.GPU, ours []Share) int {
	isOurs := map[int]bool{}
	for _, share := range ours {
		if !slices.Contains(d.usedBy(share.Holder), g) {
			return 0
		}
		for _, pid := range share.Holder.PIDs {
			isOurs[pid] = true
		}
	}
	others := 0
	for _, pid := range g.PIDs {
		if !isOurs[d.ownerOf[pid]] {
			others++
		}
	}
	return others
}

// Device is a physical GPU, and who holds it.
type Device struct {
	Index   string    `json:"gpu"`
	UUID    string    `json:"gpu_uuid,omitempty"`
	Model   string    `json:"gpu_model,omitempty"`
	Holders []Holding `json:"holders,omitempty"`
}

// Holding is a Share as people see it.
type Holding struct {
	// Name is a target's, which may be one that only holds GPUs.
	Name   string  `json:"name"`
	Slice  string  `json:"slice,omitempty"`
	Share  float64 `json:"share"`
	Method string  `json:"method"`
}
