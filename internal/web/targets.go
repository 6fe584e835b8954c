package web

import (
	"maps"
	"slices"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

const maxListedModels = 256

// targetStatus adds the load of the last scrape. A figure that the engine did not give is nil, not 0.
type targetStatus struct {
	collector.Status
	// Models are those that the page's series carry, up to maxListedModels.
	Models  []string `json:"models,omitempty"`
	Running *float64 `json:"running,omitempty"`
	Waiting *float64 `json:"waiting,omitempty"`
	// KVUsage is that of the fullest shard.
	KVUsage *float64 `json:"kv_cache_usage_ratio,omitempty"`
}

func (s *Server) targets() []targetStatus {
	targets, _ := s.Collector.Status("") // Only a name can be unknown.
	statuses := make([]targetStatus, len(targets))
	sum := func(a, b float64) float64 { return a + b }
	most := func(a, b float64) float64 { return max(a, b) }
	for i, t := range targets {
		statuses[i] = targetStatus{
			Status:  t,
			Models:  modelsOf(t),
			Running: figure(t, mapping.Running, sum),
			Waiting: figure(t, mapping.Waiting, sum),
			KVUsage: figure(t, "kv_cache_usage_ratio", most),
		}
	}
	return statuses
}

func modelsOf(t collector.Status) []string {
	names := []string{string(t.Labels[naming.ModelLabel])}
	for _, s := range t.Samples() {
		names = append(names, s.Series.Labels.Get(naming.ModelLabel))
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
	return slices.Clone(names[:min(len(names), maxListedModels)])
}

func figure(t collector.Status, key string, combine func(a, b float64) float64) *float64 {
	samples := sample.Select(t.Samples(), key)
	if samples == nil {
		return nil
	}
	// Of models that count the same request, as a Triton ensemble and its steps do, only the largest counts.
	runtime := t.RuntimeMappings()
	byModel := map[[2]string]float64{}
	for _, s := range samples {
		var model [2]string
		if runtime != nil && runtime.Live.ModelsOverlap {
			model = [2]string{s.Series.Labels.Get(naming.ModelLabel), s.Series.Labels.Get(naming.ServedModelLabel)}
		}
		byModel[model] = combine(byModel[model], s.Value)
	}
	return new(slices.Max(slices.Collect(maps.Values(byModel))))
}
