package live

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/gpu"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

// GPU is a physical GPU or, in a target's list, the part of one that the target holds.
type GPU struct {
	Index string `json:"gpu"`
	UUID  string `json:"gpu_uuid,omitempty"`
	Model string `json:"gpu_model,omitempty"`
	// Slice and Share are set only in a target's list.
	Slice   string           `json:"slice,omitempty"`
	Share   figure.Figure    `json:"share,omitzero"`
	Holders []string         `json:"holders,omitempty"`
	Health  diagnosis.Health `json:"health"`
	// Condition is a few words on what is wrong, or was.
	Condition string `json:"condition,omitempty"`

	Utilization figure.Figure `json:"utilization_ratio,omitzero"`
	MemoryUsed  figure.Figure `json:"memory_used_bytes,omitzero"`
	MemoryTotal figure.Figure `json:"memory_total_bytes,omitzero"`
	Power       figure.Figure `json:"power_watts,omitzero"`
	Temperature figure.Figure `json:"temperature_celsius,omitzero"`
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
	return g.MemoryUsed.Over(1<<30).Rate() + "/" + g.MemoryTotal.Over(1<<30).Rate() + " GiB"
}

// GPUNames lists the target's GPUs.
func (t Target) GPUNames() string {
	if len(t.GPUs) == 0 {
		return figure.Dash
	}
	names := make([]string, len(t.GPUs))
	for i, g := range t.GPUs {
		names[i] = g.Name()
	}
	return "#" + strings.Join(names, ",")
}

// GPUUtilization is the mean of the target's GPUs.
func (t Target) GPUUtilization() figure.Figure {
	var sum float64
	for _, g := range t.GPUs {
		if !g.Utilization.Known {
			return figure.Figure{}
		}
		sum += g.Utilization.Value
	}
	return figure.Of(sum / float64(len(t.GPUs)))
}

// describeGPU takes the name of a slice, or none for the whole GPU.
func describeGPU(gpus history.GPUs, d *history.Device, slice string) GPU {
	g := GPU{Index: d.Index, UUID: d.UUID, Model: d.Model, Slice: slice}
	for _, holder := range d.Holders {
		if !slices.Contains(g.Holders, holder.Name) {
			g.Holders = append(g.Holders, holder.Name)
		}
	}
	if g.Health, g.Condition = diagnosis.OfGPUs(gpus).Health(d); d.IsGone() || gpus.IsDown() {
		return g
	}
	g.Utilization, g.Power, g.Temperature = d.Use[slice].Utilization, d.Power, d.Temperature
	// A source gives the memory of the whole GPU or of its slices, and never both.
	for name, use := range d.Use {
		if slice == "" || slice == name {
			g.MemoryUsed, g.MemoryTotal = g.MemoryUsed.Plus(use.MemoryUsed), g.MemoryTotal.Plus(use.MemoryTotal)
		}
	}
	return g
}

// shownDevices are all of them or, while their source is down, those that are known to be faulty.
func shownDevices(gpus history.GPUs) []*history.Device {
	if !gpus.IsDown() {
		return gpus.Devices
	}
	return slices.DeleteFunc(slices.Clone(gpus.Devices), func(d *history.Device) bool {
		health, _ := diagnosis.OfGPUs(gpus).Health(d)
		return health != diagnosis.Critical
	})
}

func hostGPUs(gpus history.GPUs) (all []GPU) {
	for _, d := range shownDevices(gpus) {
		all = append(all, describeGPU(gpus, d, ""))
	}
	return all
}

func gpusOf(target string, gpus history.GPUs) (held []GPU) {
	for _, d := range shownDevices(gpus) {
		for _, holder := range d.Holders {
			if holder.Name == target {
				g := describeGPU(gpus, d, holder.Slice)
				g.Share = figure.Of(holder.Share)
				held = append(held, g)
			}
		}
	}
	return held
}

// gpuSource tells of the GPU source as a module would.
func gpuSource(status *collector.GPUStatus) module.Status {
	source := module.Status{Name: "gpus", State: module.OK}
	name := cmp.Or(status.URL, gpu.SMIProgram)
	switch status.State {
	case collector.Pending:
		source.State, source.Summary = module.Waiting, name+" has not answered yet."
	case collector.Down:
		source.State, source.Summary = module.Failing, "There are no GPU readings from "+name+"."
		source.Error = fmt.Sprintf("%s: %s. %s", name, strings.TrimSuffix(status.Error, "."), status.Advice)
	default:
		source.Summary = fmt.Sprintf("%s from %s.", figure.Plural(float64(len(status.Devices)), "GPU"), name)
	}
	for _, warning := range status.Warnings {
		source.Warnings = append(source.Warnings, module.Note{Name: "gpus", Reason: warning})
	}
	return source
}
