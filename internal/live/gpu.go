package live

import (
	"cmp"
	"strings"
)

// GPU is a physical GPU or, in a target's list, the part of one that the target holds.
type GPU struct {
	Index string `json:"gpu"`
	UUID  string `json:"gpu_uuid,omitempty"`
	Model string `json:"gpu_model,omitempty"`
	// Slice and Share are set only in a target's list.
	Slice   string   `json:"slice,omitempty"`
	Share   Figure   `json:"share,omitzero"`
	Holders []string `json:"holders,omitempty"`
	Health  Health   `json:"health"`
	// Condition is a few words on what is wrong, or was.
	Condition string `json:"condition,omitempty"`

	Utilization Figure `json:"utilization_ratio,omitzero"`
	MemoryUsed  Figure `json:"memory_used_bytes,omitzero"`
	MemoryTotal Figure `json:"memory_total_bytes,omitzero"`
	Power       Figure `json:"power_watts,omitzero"`
	Temperature Figure `json:"temperature_celsius,omitzero"`
}

// Name is the index, with the slice if there is one.
func (g GPU) Name() string { return strings.TrimSuffix(g.Index+"/"+g.Slice, "/") }

// Label is a few words for its condition.
func (g GPU) Label() string { return cmp.Or(g.Condition, "ok") }

// Memory writes the memory in use, and of how much.
func (g GPU) Memory() string {
	if !g.MemoryUsed.Known || !g.MemoryTotal.Known {
		return g.MemoryUsed.Bytes()
	}
	return g.MemoryUsed.over(1<<30).Rate() + "/" + g.MemoryTotal.over(1<<30).Rate() + " GiB"
}

// GPUNames lists the target's GPUs.
func (t Target) GPUNames() string {
	if len(t.GPUs) == 0 {
		return Dash
	}
	names := make([]string, len(t.GPUs))
	for i, g := range t.GPUs {
		names[i] = g.Name()
	}
	return "#" + strings.Join(names, ",")
}

// GPUUtilization is the mean of the target's GPUs.
func (t Target) GPUUtilization() Figure {
	var sum float64
	for _, g := range t.GPUs {
		if !g.Utilization.Known {
			return Figure{}
		}
		sum += g.Utilization.Value
	}
	return known(sum / float64(len(t.GPUs)))
}
