package collector

import (
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/gpu"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
	"github.com/inference-exporter/inference_exporter/mapping/gpupage"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// GPUStatus is how the GPU source did in a scrape. It holds no secret. Its slices must not be changed.
type GPUStatus struct {
	// State is Pending, Up or Down.
	State State `json:"state"`
	// Source is its name in the mappings, once its page has been recognised.
	Source string `json:"source,omitempty"`
	// URL is empty for nvidia-smi.
	URL        string    `json:"url,omitempty"`
	LastScrape time.Time `json:"last_scrape,omitzero"`
	Seconds    float64   `json:"last_scrape_duration_seconds,omitempty"`
	Error      string    `json:"error,omitempty"`
	Advice     string    `json:"advice,omitempty"`
	// Warnings are sentences about what costs a holder its share or a GPU its readings, while the source is up.
	Warnings []string `json:"warnings,omitempty"`
	// Devices are the physical GPUs, in order of index. A source that is down has none.
	Devices []gpu.Device `json:"devices,omitempty"`

	// Readings are the gpu_* samples, and Shares those of instance_gpu_share_ratio. The label gpu joins the two.
	Readings []sample.Sample `json:"-"`
	Shares   []sample.Sample `json:"-"`
	// History outlasts a failure, so that a fault is not forgotten.
	History history.GPUs `json:"-"`

	// missing names the core families that the source lacks.
	missing []string
	// lost has the indexes of the GPUs on which a source that is down blames that.
	lost []string
}

// GPUStatus reports the last request to the GPU source, or nil if there is no source. It scrapes nothing.
func (c *Collector) GPUStatus() *GPUStatus {
	c.mu.Lock()
	source, holders := c.gpus, c.holders()
	c.mu.Unlock()
	if source == nil {
		return nil
	}
	return source.statusAfter(source.lastResult(), holders)
}

// statusAfter takes nil for a source that has not been asked.
func (s *gpuScraper) statusAfter(r *gpuResult, holders holderList) *GPUStatus {
	status := &GPUStatus{State: Pending}
	if s.url != nil {
		status.URL = targeturl.Display(s.url)
	}
	if r == nil {
		return status
	}
	status.Source, status.LastScrape, status.Seconds, status.History = r.source, r.at, r.duration.Seconds(), r.history
	if r.failure != nil {
		status.State, status.Error, status.Advice, status.lost = Down, r.failure.Cause, r.failure.Advice, r.lost
		return status
	}
	a := s.attribute(r, holders.current())
	status.State, status.Readings, status.Shares, status.Devices, status.Warnings = Up, r.mapped.Samples, a.shares, a.devices, a.warnings
	if len(a.devices) == 0 {
		status.Warnings = append(slices.Clip(status.Warnings), "The GPU source lists no GPU. See that source's log and the kernel's log.")
	}
	status.missing, status.Warnings = r.mapped.MissingCore(), slices.Concat(status.Warnings, r.mapped.Warnings())
	if r.processesError != nil {
		status.Warnings = append(slices.Clip(status.Warnings), "nvidia-smi did not list the GPUs' processes: "+r.processesError.Error())
	}
	return status
}

// attribution is who holds what, with all that it was worked out from. It is immutable.
type attribution struct {
	inventory   *gpupage.Inventory
	holders     []gpu.Holder
	hadAncestry bool

	shares   []sample.Sample
	devices  []gpu.Device
	warnings []string
}

// attribute works the shares out again only if the GPUs or the holders have changed.
func (s *gpuScraper) attribute(r *gpuResult, holders []gpu.Holder) *attribution {
	s.mu.Lock()
	defer s.mu.Unlock()
	inventory, hasAncestry := r.inventory(), r.ancestry != nil
	if a := s.attribution; a != nil && a.inventory == inventory && a.hadAncestry == hasAncestry &&
		slices.EqualFunc(a.holders, holders, gpu.Holder.Equal) {
		return a
	}
	a := &attribution{inventory: inventory, holders: holders, hadAncestry: hasAncestry}
	var shares []gpu.Share
	shares, a.warnings = gpu.Attribute(inventory, holders, r.ancestry)
	holdersOf := map[string][]gpu.Holding{}
	for _, share := range shares {
		if family := r.mappings.GPUShareFamily(); family != nil {
			series := &sample.Series{Family: family, Labels: sample.NewLabels(share.Labels())}
			a.shares = append(a.shares, sample.Sample{Series: series, Value: share.Ratio})
		}
		index, slice := share.GPU.Labels.Get(naming.GPULabel), share.GPU.Labels.Get(naming.SliceLabel)
		holdersOf[index] = append(holdersOf[index], gpu.Holding{Name: share.Holder.Name(), Slice: slice, Share: share.Ratio, Method: string(share.Method)})
	}
	for _, g := range inventory.GPUs {
		index := g.Labels.Get(naming.GPULabel)
		a.devices = append(a.devices, gpu.Device{Index: index, UUID: g.Labels.Get(naming.GPUUUIDLabel), Model: g.Model, Holders: holdersOf[index]})
	}
	s.attribution = a
	return a
}

// keepOnly leaves one target's shares, and the GPUs that it holds.
func (s *GPUStatus) keepOnly(target string) {
	s.Devices = slices.DeleteFunc(slices.Clone(s.Devices), func(device gpu.Device) bool {
		return !slices.ContainsFunc(device.Holders, func(holder gpu.Holding) bool { return holder.Name == target })
	})
	s.Readings = slices.DeleteFunc(slices.Clone(s.Readings), func(reading sample.Sample) bool {
		index := reading.Series.Labels.Get(naming.GPULabel)
		return !slices.ContainsFunc(s.Devices, func(device gpu.Device) bool { return device.Index == index })
	})
	s.Shares = slices.DeleteFunc(slices.Clone(s.Shares), func(share sample.Sample) bool {
		return share.Series.Labels.Get(naming.InstanceLabel) != target
	})
}

var gpuSourceUp = &sample.Series{Family: &sample.Family{
	Name: "inference_exporter_gpu_source_up", Type: page.Gauge, Help: "Whether the source of GPU readings answered this scrape.",
}}

var gpuMissingFamily = &sample.Family{
	Name: "inference_exporter_gpu_source_missing_family", Type: page.Gauge,
	Help: "Present for each core family that the GPU source reports for none of its GPUs. A new release may have renamed the metric.",
}

var gpuLostFamily = &sample.Family{
	Name: "inference_exporter_gpu_source_lost_gpu", Type: page.Gauge,
	Help: "Present for a GPU that has fallen off the bus and makes the whole GPU source fail. " +
		"The gpu label is absent if the source does not say which GPU it is.",
}

// samples is the source's part of the unified page.
func (s *GPUStatus) samples() [][]sample.Sample {
	if s == nil {
		return nil
	}
	missing := missingSamples(gpuMissingFamily, page.Labels{}.With(naming.SourceLabel, s.Source), s.missing)
	health := []sample.Sample{{Series: gpuSourceUp, Value: oneIf(s.State == Up)}}
	for _, index := range s.lost {
		series := &sample.Series{Family: gpuLostFamily, Labels: sample.NewLabels(page.Labels{}.With(naming.GPULabel, index))}
		health = append(health, sample.Sample{Series: series, Value: 1})
	}
	return [][]sample.Sample{s.Readings, s.Shares, missing, health}
}
