package web

import (
	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/naming"
)

// targetStatus adds the load of the last scrape. A figure that the engine did not give is left out.
type targetStatus struct {
	collector.Status
	Models  []string      `json:"models,omitempty"`
	Running figure.Figure `json:"running,omitzero"`
	Waiting figure.Figure `json:"waiting,omitzero"`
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
			statuses[i] = targetStatus{t, t.History.Models, load[history.AllRunning], load[history.AllWaiting], load[history.FullestKVCache]}
		} else if given := t.Labels[naming.ModelLabel]; given != "" {
			statuses[i].Models = []string{string(given)}
		}
	}
	return statuses
}
