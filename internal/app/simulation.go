package app

import (
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
)

// Simulation is what the demo adds to the config. Its zero value adds nothing.
type Simulation struct {
	Targets []collector.Target
	// GPUs are read unless the config has a GPU source of its own.
	GPUs config.GPUs
	// Labels mark the GPUs' series, as the targets' own labels do theirs.
	Labels model.LabelSet
	// Clock is the history's. Rehearse is called once the collector has its targets, and may set that clock back meanwhile.
	Clock    func() time.Time
	Rehearse func(*collector.Collector)
}

func (s Simulation) isOn() bool { return s.Targets != nil }

func (s Simulation) gpuOptions(configured collector.GPUOptions) collector.GPUOptions {
	if s.isOn() && !configured.HasSource() {
		configured.GPUs, configured.Labels = s.GPUs, configured.Labels.Merge(s.Labels)
	}
	return configured
}
