// Package gpu works out who holds which of a host's GPUs, runs nvidia-smi, and knows what Xid codes mean.
package gpu

import (
	"slices"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping/gpupage"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// Claim is what is known about the GPUs of one holder. The first field that names a GPU of this host decides,
// in the order below. The pod labels of the GPU source's page, which need no field, come after Configured.
type Claim struct {
	// Configured are the operator's word: indexes, as the GPU source counts them, or UUIDs.
	Configured []string
	// Assigned are the GPUs that GPUStack gave the holder.
	Assigned []Assigned
	// PIDs are the holder's processes, as this host numbers them. What their descendants use counts too.
	PIDs []int
	// DeviceIDs are those of Docker's device requests: host indexes, UUIDs or CDI names. "all" names no GPU.
	DeviceIDs []string
	// TimeSliced is set for a pod that asks for a GPU which it may share with others.
	TimeSliced bool
}

// Or fills the fields that c lacks from what another source knows of the same engine.
func (c Claim) Or(other Claim) Claim {
	return Claim{
		Configured: listOr(c.Configured, other.Configured), Assigned: listOr(c.Assigned, other.Assigned),
		PIDs: listOr(c.PIDs, other.PIDs), DeviceIDs: listOr(c.DeviceIDs, other.DeviceIDs), TimeSliced: c.TimeSliced || other.TimeSliced,
	}
}

func listOr[Item any](first, second []Item) []Item {
	if len(first) > 0 {
		return first
	}
	return second
}

// Assigned is a GPU in a GPUStack worker's list of devices.
type Assigned struct {
	UUID string
	// Position in the list is all that the worker's own page knows the GPU by.
	Position int
}

// Holder is an instance that may hold GPUs.
type Holder struct {
	// Labels are the instance's. They have its name, and the namespace and name of its pod if it has one.
	Labels page.Labels
	// Model stands in where Labels name none.
	Model string
	Claim
}

// Name is the instance's.
func (h Holder) Name() string { return h.Labels.Get(naming.InstanceLabel) }

func (h Holder) pod() (pod gpupage.Pod, known bool) {
	pod = gpupage.Pod{Namespace: h.Labels.Get(naming.NamespaceLabel), Name: h.Labels.Get(naming.PodLabel)}
	return pod, pod.Namespace != "" && pod.Name != ""
}

// MayHold is false if nothing could tie the holder to a GPU, whatever the source says.
func (h Holder) MayHold() bool {
	_, hasPod := h.pod()
	return hasPod || len(h.Configured)+len(h.Assigned)+len(h.PIDs)+len(h.DeviceIDs) > 0
}

// Equal reports whether both would get the same shares.
func (h Holder) Equal(other Holder) bool {
	return h.Model == other.Model && h.TimeSliced == other.TimeSliced && slices.Equal(h.Labels, other.Labels) &&
		slices.Equal(h.Configured, other.Configured) && slices.Equal(h.Assigned, other.Assigned) &&
		slices.Equal(h.PIDs, other.PIDs) && slices.Equal(h.DeviceIDs, other.DeviceIDs)
}
