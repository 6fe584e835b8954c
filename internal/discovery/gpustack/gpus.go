package gpustack

import (
	"slices"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
)

// claimOf looks the assigned indexes up in the worker's own list of devices, since no GPU exporter counts as GPUStack does.
// follower is nil on the main worker.
func claimOf(me api.Worker, instance api.Instance, follower *api.SubordinateWorker) collector.GPUClaim {
	assignment := instance.GPUAssignment
	if follower != nil {
		assignment = follower.GPUAssignment
	}
	var claim collector.GPUClaim
	for position, device := range me.Status.GPUDevices {
		sameType := assignment.GPUType == "" || device.Type == "" || assignment.GPUType == device.Type
		if sameType && device.Index != nil && slices.Contains(assignment.GPUIndexes, *device.Index) {
			claim.Assigned = append(claim.Assigned, collector.AssignedGPU{UUID: device.UUID, Position: position})
		}
	}
	return claim
}

// holdingStates are those in which an instance's workload runs. An unreachable one is only cut off from the server.
var holdingStates = []string{"starting", api.Running, "unreachable"}

// holderOf is for an instance that is not scraped here. It has the name and labels that its target would have.
func holderOf(me api.Worker, instance api.Instance, follower *api.SubordinateWorker) (holder collector.Target, holds bool) {
	hasFailed := follower != nil && follower.State == "error"
	if hasFailed || !slices.Contains(holdingStates, instance.State) || naming.CheckName(instance.Name) != nil {
		return collector.Target{}, false
	}
	holder = collector.Target{Name: instance.Name, Labels: labelsOf(me, instance), GPUs: claimOf(me, instance, follower)}
	return holder, len(holder.GPUs.Assigned) > 0
}
