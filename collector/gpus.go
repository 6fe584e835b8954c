package collector

import (
	"reflect"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector/internal/slot"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/gpu"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

type (
	// GPUClaim is what is known about the GPUs of a target: Configured, Assigned, PIDs and DeviceIDs.
	// It may change without making it another target.
	GPUClaim = gpu.Claim
	// AssignedGPU is a GPU that GPUStack gave a target.
	AssignedGPU = gpu.Assigned
)

// GPUOptions say where this host's GPU readings come from. With neither URL nor NvidiaSMI, there are none.
type GPUOptions struct {
	config.GPUs
	// Labels go on every GPU's series, but for model_name and engine_role: a GPU may serve several models.
	Labels model.LabelSet
	// ProcPath is where the host's processes are. It is /proc if empty.
	ProcPath string
}

func (o GPUOptions) input() mapping.GPUInput {
	labels := page.LabelsOf(o.Labels).With(naming.ModelLabel, "").With(naming.RoleLabel, "")
	return mapping.GPUInput{Labels: labels, Prices: o.Prices}
}

// useGPUSource keeps the scraper of a source that is unchanged. The caller holds mu.
func (c *Collector) useGPUSource(source config.GPUs) {
	source.Prices = nil
	earlier := c.gpus
	if earlier != nil && reflect.DeepEqual(earlier.source, source) {
		return
	}
	if c.gpus = nil; source.HasSource() {
		c.gpus = c.newGPUScraper(source)
	}
	if earlier != nil {
		if last := earlier.lastResult(); last != nil && c.gpus != nil && c.gpus.endpoint == earlier.endpoint {
			c.gpus.setHistory(last.history)
		}
		earlier.slot.Retire()
	}
}

// holderList is all who may hold GPUs at one moment. Its slices are replaced, never changed.
type holderList struct {
	scrapers []*scraper
	// unscraped are the targets that are HolderOnly.
	unscraped []gpu.Holder
}

// holders is called with mu held.
func (c *Collector) holders() holderList { return holderList{c.scrapers, c.unscraped} }

// current has each target's model as it was last seen.
func (l holderList) current() []gpu.Holder {
	holders := make([]gpu.Holder, 0, len(l.scrapers)+len(l.unscraped))
	for _, s := range l.scrapers {
		if holder := s.holder(); holder.MayHold() {
			holders = append(holders, holder)
		}
	}
	return append(holders, l.unscraped...)
}

func (s *scraper) holder() gpu.Holder {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.routing != nil && len(s.routing.Models) > 0 {
		return gpu.Holder{} // Its models hold the GPUs.
	}
	return gpu.Holder{Labels: s.labels, Model: s.model, Claim: s.latest.GPUs}
}

// gpuScrape is the GPU source's part of one scrape.
type gpuScrape struct {
	source  *gpuScraper
	holders holderList
	// target is empty for a scrape of all.
	target  string
	request *slot.Request
}

// startGPUs returns nil if there is no source, or if the scrape is of one target that cannot hold a GPU. The caller holds mu.
func (c *Collector) startGPUs(current *Settings, target string) *gpuScrape {
	if c.gpus == nil {
		return nil
	}
	holders := c.holders().current()
	if target != "" && !slices.ContainsFunc(holders, func(h gpu.Holder) bool { return h.Name() == target }) {
		return nil
	}
	job := &gpuJob{
		scraper: c.gpus, settings: current, holders: c.holders(), paced: target != "",
		wantsProcesses: slices.ContainsFunc(holders, func(h gpu.Holder) bool { return len(h.PIDs) > 0 }),
	}
	return &gpuScrape{source: c.gpus, holders: c.holders(), target: target, request: c.gpus.startOrJoin(job)}
}

// status is taken after the engines' results, so that a share has its model from the first scrape on.
func (g *gpuScrape) status(mappings *mapping.Set) *GPUStatus {
	if g == nil {
		return nil
	}
	var r *gpuResult
	if g.request.HasEnded() {
		r = g.source.lastResult().mappedBy(mappings)
	} else { // The source is down on this scrape's page alone.
		r = &gpuResult{failure: g.source.timedOut(), at: g.request.Started, duration: time.Since(g.request.Started)}
	}
	status := g.source.statusAfter(r, g.holders)
	if g.target != "" {
		status.keepOnly(g.target)
	}
	return status
}
