package collector

import (
	"cmp"
	"context"
	"net/url"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/collector/internal/budget"
	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
	"github.com/inference-exporter/inference_exporter/collector/internal/slot"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/gpu"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// gpuScraper is the GPU source and all that is kept for it.
type gpuScraper struct {
	collector *Collector
	source    config.GPUs
	endpoint  string
	// url and client are nil for nvidia-smi.
	url     *url.URL
	client  *fetch.Client
	slot    *slot.Slot
	account *budget.Account
	// These belong to the job that is running. indexByBus is from nvidia-smi's earlier tables.
	lastRequest time.Time
	indexByBus  map[string]string

	mu          sync.Mutex
	last        *gpuResult
	attribution *attribution
	history     history.GPUs
}

// gpuResult is what one request to the GPU source found. It is immutable once recorded.
type gpuResult struct {
	failure  *fetch.Failure
	at       time.Time
	duration time.Duration
	// source is the name of the last one that was recognised.
	source  string
	history history.GPUs
	// lost has the indexes of the GPUs on which the source blames its failure.
	lost []string

	// These are set unless there is a failure.
	mappings *mapping.Set
	input    mapping.GPUInput
	mapped   *mapping.Mapped
	devices  []gpu.Device
	// ancestry is nil if no holder has processes.
	ancestry gpu.Ancestry
	// processesError is why nvidia-smi listed its GPUs but not their processes.
	processesError error
}

// mappedBy is as for an engine's result.
func (r *gpuResult) mappedBy(mappings *mapping.Set) *gpuResult {
	if r.mapped == nil || r.mappings == mappings {
		return r
	}
	again := *r
	again.mappings, again.mapped = mappings, mappings.MapGPUs(r.input, nil)
	return &again
}

func (c *Collector) newGPUScraper(source config.GPUs) *gpuScraper {
	s := &gpuScraper{collector: c, source: source, endpoint: gpu.SMIProgram, indexByBus: map[string]string{}}
	if source.URL.URL != nil {
		s.url = new(*source.URL.URL)
		s.url.Path = cmp.Or(s.url.Path, "/metrics")
		s.client = fetch.NewClient(fetch.Server{URL: s.url, HTTPClient: source.HTTPClient}, c.connections)
		s.endpoint = targeturl.Endpoint(s.url)
	}
	s.slot, s.account = c.endpoints.Open(s.endpoint, s.release), c.memory.Open(s.evict)
	return s
}

func (s *gpuScraper) startOrJoin(job *gpuJob) *slot.Request {
	finish := func(request *slot.Request) {
		s.record(func() *gpuResult {
			r := new(job.result) // A copy: the job holds the result before it, and that one all the earlier ones.
			if failure := request.Failure(); failure != nil {
				r = &gpuResult{failure: failure, source: r.source, lost: r.lost}
				s.setHistory(s.history.Failed(job.settings.Now(), r.lost))
			} else {
				s.setHistory(s.history.With(job.settings.Now(), job.settings.Window, r.devices, r.mapped.Samples))
			}
			r.at, r.duration = request.Started, time.Since(request.Started)
			return r
		})
	}
	return s.slot.StartOrJoin(slot.Job{Timeout: job.settings.Limits.Timeout, TimedOut: s.timedOut, Run: job.run, Finish: finish})
}

// record is as for an engine's scraper.
func (s *gpuScraper) record(next func() *gpuResult) {
	s.mu.Lock()
	earlier, r := s.last, next()
	if r != nil {
		if s.last = r; r.source == "" && earlier != nil {
			r.source = earlier.source
		}
		if r.history = s.history; r.failure != nil {
			s.attribution = nil
			s.account.Shrink(0)
		}
	}
	s.mu.Unlock()
	if r == nil || s.collector.lifetime.Err() != nil {
		return
	}
	defer s.logFaults(cmp.Or(earlier, &gpuResult{}).history, r.history)
	wasUp, wasDown := earlier != nil && earlier.failure == nil, earlier != nil && earlier.failure != nil
	switch logger := s.collector.logger; {
	case r.failure == nil && !wasUp:
		logger.Info("GPU source is up", "gpu_source", r.source, "gpus", len(r.inventory().GPUs))
		for _, warning := range r.mapped.Warnings() {
			logger.Warn("GPU source's readings are incomplete", "advice", warning)
		}
	case r.failure != nil && (!wasDown || earlier.failure.Reason != r.failure.Reason):
		logger.Warn("GPU source is down", "reason", r.failure.Reason.String(), "err", r.failure.Cause, "advice", r.failure.Advice)
	}
}

// logFaults also tells of a GPU that nobody holds, whose fault is no target's finding.
func (s *gpuScraper) logFaults(earlier, now history.GPUs) {
	had, has := diagnosis.OfGPUs(earlier).Faults(), diagnosis.OfGPUs(now).Faults()
	for index, evidence := range has {
		if had[index] == "" {
			s.collector.logger.Warn("GPU fault began", "gpu", index, "evidence", evidence)
		}
	}
	for index := range had {
		if has[index] == "" {
			s.collector.logger.Info("GPU fault ended", "gpu", index)
		}
	}
}

// setHistory keeps the memory budget in step. The caller holds mu, unless no request can be under way.
func (s *gpuScraper) setHistory(next history.GPUs) {
	s.collector.memory.Reserve(next.Memory() - s.history.Memory())
	s.history = next
}

// lastResult is nil before the first one.
func (s *gpuScraper) lastResult() *gpuResult {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last
}

func (s *gpuScraper) timedOut() *fetch.Failure {
	if s.client == nil {
		return fetch.OfSMI(context.DeadlineExceeded)
	}
	return fetch.OfGPUExporter(fetch.TimedOut())
}

// evict gives up the source's memory for a smaller page.
func (s *gpuScraper) evict(cause budget.Exceeded) {
	s.record(func() *gpuResult {
		s.slot.Abort(fetch.OfGPUExporter(fetch.OverBudget(cause)))
		if s.last == nil || s.last.mapped == nil {
			return nil
		}
		return &gpuResult{failure: fetch.OfGPUExporter(fetch.OverBudget(cause)), at: s.last.at}
	})
}

func (s *gpuScraper) release() {
	if s.client != nil {
		s.client.Close()
	}
	s.account.Shrink(0)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setHistory(history.GPUs{})
}
