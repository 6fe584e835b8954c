package diagnosis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/inference-exporter/inference_exporter/internal/history"
)

// hostMemory finds a model that is in host memory, in part or whole. On a host that has no GPU, that is where it belongs.
func (c course) hostMemory(s *history.Shard) []Finding {
	onGPU, onCPU := s.Gauges[history.BytesOnGPU], s.Gauges[history.BytesOnCPU]
	model := cmp.Or(s.ServedModel, s.Model, "the model")
	usesAGPU := func(other *history.Shard) bool { return other.Gauges[history.BytesOnGPU].Value > 0 }
	switch {
	case onCPU.Value == 0:
		return nil
	case onGPU.Value > 0:
		return []Finding{{Code: CPUOffload, Severity: Warning, Advice: adviceFor(c.target).CPUOffload, Evidence: fmt.Sprintf(
			"%s of %s (%s) is in host memory and %s on a GPU, which makes every token slow.",
			onCPU.Bytes(), model, onCPU.Over(onCPU.Value+onGPU.Value).Percent(), onGPU.Bytes())}}
	case onGPU.Known && (len(c.gpus.history.Devices) > 0 || slices.ContainsFunc(c.target.Shards, usesAGPU)):
		return []Finding{{Code: CPUOnly, Severity: Warning, Advice: adviceFor(c.target).CPUOnly, Evidence: fmt.Sprintf(
			"All %s of %s is in host memory, though this host has a GPU. That makes every token slow.", onCPU.Bytes(), model)}}
	default:
		return nil
	}
}
