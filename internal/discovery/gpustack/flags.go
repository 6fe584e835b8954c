package gpustack

import (
	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

// modelFlags is what the mappings make of a model's backend parameters.
type modelFlags struct {
	flags []launch.Flag
	// digest tells whether the parameters were edited, without keeping them.
	digest uint64
}

// followFlags notes the flags of each running instance. An edit of a model leaves its instances as they were started,
// so each keeps the parameters that its model had when it was first seen to run.
func (s *source) followFlags(instances []api.Instance) {
	next := map[string]modelFlags{}
	for _, instance := range instances {
		traits, known := s.models[instance.ModelID]
		if !known || instance.State != api.Running {
			continue
		}
		started, wasSeen := s.flags[instance.Incarnation()]
		if !wasSeen || started.digest == traits.flags.digest {
			started = traits.flags // The mappings may have changed.
		}
		next[instance.Incarnation()] = started
	}
	s.flags = next
}
