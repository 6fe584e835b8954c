package web

import (
	"github.com/prometheus/common/version"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/cleanup"
	"github.com/inference-exporter/inference_exporter/internal/discovery/gpustack"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/naming"
)

// status is the body of /api/v1/status.
type status struct {
	Version   string         `json:"version"`
	Simulated bool           `json:"simulated"`
	Targets   []targetStatus `json:"targets"`
	Config    ConfigStatus   `json:"config"`
	Modules   []moduleStatus `json:"modules"`
	// GPUs is nil if there is no GPU source.
	GPUs *collector.GPUStatus `json:"gpus,omitempty"`
}

// moduleStatus adds the lists that only one module has.
type moduleStatus struct {
	module.Status
	Backends []gpustack.Backend `json:"backends,omitempty"`
	Orphans  []cleanup.Orphan   `json:"orphans,omitempty"`
}

func (s *Server) status() status {
	return status{
		Version: version.Version, Simulated: s.Simulated, Targets: s.targets(), Config: s.Config(), Modules: s.modules(),
		GPUs: s.Collector.GPUStatus(),
	}
}

func (s *Server) modules() []moduleStatus {
	statuses := []moduleStatus{}
	for m, common := range s.Modules.Statuses() {
		status := moduleStatus{Status: common}
		switch m := m.(type) {
		case *gpustack.BackendCache:
			status.Backends = m.Backends()
		case *cleanup.Cleaner:
			status.Orphans = m.Orphans()
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// targetStatus adds the load of the last scrape. A figure that the engine did not give is left out.
type targetStatus struct {
	collector.Status
	Models   []string      `json:"models,omitempty"`
	Running  figure.Figure `json:"running,omitzero"`
	Waiting  figure.Figure `json:"waiting,omitzero"`
	InFlight figure.Figure `json:"requests_in_flight,omitzero"`
	// KVUsage is that of the fullest shard.
	KVUsage figure.Figure `json:"kv_cache_usage_ratio,omitzero"`
}

func (s *Server) targets() []targetStatus {
	targets, _ := s.Collector.Status("") // Only a name can be unknown.
	statuses := make([]targetStatus, len(targets))
	for i, t := range targets {
		statuses[i].Status = t
		if t.History != nil {
			load := t.History.Latest().Measures
			statuses[i] = targetStatus{
				t, t.History.Models, load[history.AllRunning], load[history.AllWaiting], load[history.AllInFlight], load[history.FullestKVCache],
			}
		} else if given := t.Labels[naming.ModelLabel]; given != "" {
			statuses[i].Models = []string{string(given)}
		}
	}
	return statuses
}
