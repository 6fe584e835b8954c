package collector

import (
	"errors"
	"time"

	"github.com/inference-exporter/inference_exporter/collector/internal/slot"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// Answers is a scrape that has ended, and whose results have yet to be taken. It holds no page, so a scrape
// that waits, for a hung engine or for its turn to be written, keeps none in memory.
type Answers struct {
	collector *Collector
	mappings  *mapping.Set
	scrapers  []*scraper
	// pending has the request of each scraper.
	pending []*slot.Request
	gpus    *gpuScrape
	started time.Time
	// gaveUp is why the scrape did not wait for all requests, or nil.
	gaveUp error
}

// Snapshot has each target's latest result, which is that of this scrape or of a later one.
func (a *Answers) Snapshot() *Snapshot {
	snapshot := &Snapshot{results: make([]*result, len(a.scrapers))}
	host := a.collector.host()
	for i, s := range a.scrapers {
		snapshot.results[i] = s.resultAfter(a.pending[i], a.started, a.gaveUp, host).mappedBy(a.mappings)
	}
	snapshot.gpus = a.gpus.status(a.mappings)
	return snapshot
}

// Snapshot is the result of one scrape. It is immutable.
type Snapshot struct {
	results []*result
	// gpus is nil if no GPU source was asked.
	gpus *GPUStatus
}

// Err says why the first target that was down in this scrape failed. It is nil if none was down.
func (s *Snapshot) Err() error {
	for _, r := range s.results {
		if r.state == Down {
			return errors.New(r.failure.Cause)
		}
	}
	return nil
}

// Targets reports how each target did in this scrape, in order of name.
func (s *Snapshot) Targets() []Status {
	statuses := make([]Status, len(s.results))
	for i, r := range s.results {
		statuses[i] = r.scraper.statusAfter(r)
	}
	return statuses
}

// Samples returns the unified page, as several lists: each target's unified samples, its estimates, its health and its findings, and then those of the GPUs.
func (s *Snapshot) Samples() [][]sample.Sample {
	lists := make([][]sample.Sample, 0, 4*len(s.results)+4)
	for _, r := range s.results {
		lists = append(lists, r.samples(), r.mapped.Estimated(r.capacity.Families()), r.health, r.findingSamples)
	}
	return append(lists, s.gpus.samples()...)
}

// Pages returns the engines' own pages, each with the labels of its target and its runtime.
func (s *Snapshot) Pages() []page.Labelled {
	var pages []page.Labelled
	for _, r := range s.results {
		if r.hasPage() {
			pages = append(pages, page.Labelled{Page: r.mapped.Page(), Labels: r.scraper.labels.With(naming.RuntimeLabel, r.runtimeName())})
		}
	}
	return pages
}

// OutdatedMemory estimates the bytes of the snapshot's pages that the Collector has since let go of.
// They are outside its memory budget for as long as the snapshot is held.
func (s *Snapshot) OutdatedMemory() (bytes int64) {
	for _, r := range s.results {
		bytes += r.mapped.MemoryBeside(r.scraper.previous.Load())
	}
	return bytes
}
