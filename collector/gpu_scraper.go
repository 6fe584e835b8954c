package collector

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/collector/internal/budget"
	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/gpu"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// targetPace is the least time between two requests for scrapes of single targets. Through /sd each target asks for itself,
// and Ascend's exporter allows 20 requests a second. Those that come meanwhile share the next one, so none gets an old reading.
const targetPace = 100 * time.Millisecond

// gpuScraper is the GPU source and all that is kept for it. It has one request under way at most, which concurrent scrapes share.
type gpuScraper struct {
	collector *Collector
	source    config.GPUs
	// url and client are nil for nvidia-smi.
	url     *url.URL
	client  *fetch.Client
	account *budget.Account
	logger  *slog.Logger

	mu sync.Mutex
	// inFlight is closed when the request under way has ended. It is nil if there is none.
	inFlight    chan struct{}
	lastRequest time.Time
	retired     bool
	last        *gpuResult
	attribution *attribution
}

// gpuResult is what one request to the GPU source found. It is immutable once recorded.
type gpuResult struct {
	failure  *fetch.Failure
	at       time.Time
	duration time.Duration
	// source is the name of the last one that was recognised.
	source string

	// These are set unless there is a failure.
	mappings *mapping.Set
	input    mapping.GPUInput
	mapped   *mapping.Mapped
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
	s := &gpuScraper{collector: c, source: source, logger: cmp.Or(c.logger, slog.New(slog.DiscardHandler))}
	s.account = c.memory.Open(s.evict)
	if source.URL.URL != nil {
		s.url = new(*source.URL.URL)
		s.url.Path = cmp.Or(s.url.Path, "/metrics")
		s.client = fetch.NewClient(fetch.Server{URL: s.url, HTTPClient: source.HTTPClient}, &c.connections)
	}
	return s
}

// startOrJoin returns a channel that is closed when the request under way, or a new one, has ended.
func (s *gpuScraper) startOrJoin(job gpuJob) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inFlight != nil {
		return s.inFlight
	}
	started := time.Now()
	var pause time.Duration
	if job.paced {
		pause = max(targetPace-started.Sub(s.lastRequest), 0)
	}
	s.inFlight, s.lastRequest = make(chan struct{}), started.Add(pause)
	job.scraper, job.previous = s, cmp.Or(s.last, &gpuResult{})
	s.collector.work.Go(func() {
		ctx, cancel := context.WithDeadline(s.collector.lifetime, started.Add(job.settings.limits.Timeout))
		defer cancel()
		if pause > 0 {
			backoff.Sleep(ctx, pause)
		}
		r := job.run(ctx)
		r.at, r.duration, r.source = started, time.Since(started), cmp.Or(r.source, job.previous.source)
		s.finish(r)
	})
	return s.inFlight
}

func (s *gpuScraper) finish(r *gpuResult) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record(r)
	close(s.inFlight)
	if s.inFlight = nil; s.retired {
		s.release()
	}
}

// record makes a result the last one, and logs it if the state changed.
func (s *gpuScraper) record(r *gpuResult) {
	earlier := s.last
	s.last = r
	if r.failure != nil {
		s.attribution = nil
		s.account.Shrink(0)
	}
	if s.collector.lifetime.Err() != nil {
		return
	}
	wasUp, wasDown := earlier != nil && earlier.failure == nil, earlier != nil && earlier.failure != nil
	switch {
	case r.failure == nil && !wasUp:
		s.logger.Info("GPU source is up", "gpu_source", r.source, "gpus", len(r.inventory().GPUs))
	case r.failure != nil && (!wasDown || earlier.failure.Reason != r.failure.Reason):
		s.logger.Warn("GPU source is down", "reason", r.failure.Reason.String(), "err", r.failure.Cause, "advice", r.failure.Advice)
	}
}

// resultAfter returns the latest result if the request has ended. If not, the source is down on this scrape's page alone.
func (s *gpuScraper) resultAfter(done <-chan struct{}) *gpuResult {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-done:
		return s.last
	default:
		return &gpuResult{failure: s.timedOut(), at: s.lastRequest, duration: time.Since(s.lastRequest)}
	}
}

func (s *gpuScraper) timedOut() *fetch.Failure {
	if s.client == nil {
		return fetch.OfSMI(context.DeadlineExceeded)
	}
	return fetch.OfGPUExporter(fetch.TimedOut())
}

// evict gives up the source's memory for a smaller page.
func (s *gpuScraper) evict(cause budget.Exceeded) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last != nil && s.last.mapped != nil {
		s.record(&gpuResult{failure: fetch.OfGPUExporter(fetch.OverBudget(cause)), at: s.last.at, source: s.last.source})
	}
}

// retire lets a request end by itself, as for an engine.
func (s *gpuScraper) retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retired = true; s.inFlight == nil {
		s.release()
	}
}

func (s *gpuScraper) release() {
	if s.client != nil {
		s.client.Close()
	}
	s.account.Shrink(0)
}
