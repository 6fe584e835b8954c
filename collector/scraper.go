package collector

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/url"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/inference-exporter/inference_exporter/collector/internal/budget"
	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// endpointLock admits one request for metrics to an endpoint. It passes to a target that replaces another there.
type endpointLock chan struct{}

// scraper is a target and all that is kept for it. It has one request under way at most, which concurrent scrapes share.
type scraper struct {
	collector *Collector
	// target has only the fields that cannot change.
	target   Target
	endpoint string
	labels   page.Labels
	logger   *slog.Logger
	lock     endpointLock
	engine   *fetch.Engine
	account  *budget.Account
	health   *healthSeries
	// kept is previous, for Snapshot.OutdatedMemory to read without the lock.
	kept atomic.Pointer[mapping.Mapped]

	mu sync.Mutex
	// latest is the target with the fields that may change in place.
	latest   Target
	inFlight *request
	retired  bool
	last     *result
	// previous is the last page that was mapped. It outlasts a failure, to tell afterwards whether the engine restarted.
	previous *mapping.Mapped
	// model is the engine's only one when it last said. Its share of GPUs keeps that name while it is down.
	model string
	// hasServed is set once the engine has answered well.
	hasServed bool
	// hasSeries is set if a scrape has shown a target that this one replaced.
	hasSeries bool
	counts    counts
	// quietUntil is set while an optional target that has no metrics is left alone.
	quietUntil time.Time
	quietPause backoff.Backoff
	warnedLate bool
}

// request is one scrape of the engine.
type request struct {
	done   chan struct{}
	cancel context.CancelCauseFunc
	// late is set if a scraper could not wait for it.
	late bool
}

// counts are what a target's counters show.
type counts struct {
	failures [fetch.Reasons]int
	restarts int
}

// newScraper takes the scraper that had the target's name, if any. The caller holds the Collector's mu.
func (c *Collector) newScraper(t Target, namesake *scraper) *scraper {
	s := &scraper{
		collector: c, target: t.fixedPart(), labels: t.seriesLabels(),
		logger:     cmp.Or(c.logger, slog.New(slog.DiscardHandler)).With("target", t.Name),
		quietPause: backoff.Backoff{Min: 15 * time.Second, Max: 5 * time.Minute},
	}
	s.endpoint = targeturl.Endpoint(s.url())
	if c.locks[s.endpoint] == nil {
		c.locks[s.endpoint] = make(endpointLock, 1)
	}
	s.lock, s.account, s.health = c.locks[s.endpoint], c.memory.Open(s.evict), newHealthSeries(s.labels)
	s.engine = fetch.NewEngine(fetch.Options{
		Server: fetch.Server{
			URL: s.url(), HTTPClient: t.HTTPClient, AllowedNetworks: t.AllowedNetworks, OwnPortOnly: t.OwnPortOnly, BeforeDial: s.checkGuard,
		},
		Runtime: t.Runtime, Version: t.Version, VersionURL: t.VersionURL,
		Account: s.account, Connections: &c.connections, Logger: s.logger, Go: c.work.Go,
	})
	s.update(t)
	if namesake != nil {
		s.takeOverRestarts(namesake)
		if namesake.endpoint == s.endpoint {
			s.model = namesake.holder().Model
		}
	}
	return s
}

// url is empty for a target that has none, which is then down.
func (s *scraper) url() *url.URL { return cmp.Or(s.target.URL, &url.URL{}) }

func (s *scraper) checkGuard(ctx context.Context) error {
	s.mu.Lock()
	guard := s.latest.Guard
	s.mu.Unlock()
	if guard == nil {
		return nil
	}
	return guard.Check(ctx)
}

// takeOverRestarts also counts a restart that the target's source has seen, and that a new scraper therefore cannot.
func (s *scraper) takeOverRestarts(namesake *scraper) {
	namesake.mu.Lock()
	defer namesake.mu.Unlock()
	s.counts.restarts, s.hasSeries = namesake.counts.restarts, namesake.hasSeries || namesake.last != nil
	if s.hasSeries && namesake.target.Discovery == s.target.Discovery && namesake.target.Incarnation != s.target.Incarnation {
		s.counts.restarts++
	}
}

// update takes over t's changeable fields, or reports that t is another target.
func (s *scraper) update(t Target) bool {
	if !reflect.DeepEqual(s.target, t.fixedPart()) {
		return false
	}
	s.engine.SetHints(fetch.Hints{Stored: t.StoredVersion, Declared: t.DeclaredVersion, OnVersion: t.OnVersion})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = t
	return true
}

// retire lets a request end by itself: a scrape that waits for it must not see a healthy engine fail.
func (s *scraper) retire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = true
	if s.inFlight == nil {
		s.releaseAll()
	}
}

func (s *scraper) releaseAll() {
	s.engine.Close()
	s.releasePage()
}

func (s *scraper) releasePage() {
	s.keep(nil)
	s.account.Shrink(0)
}

func (s *scraper) keep(mapped *mapping.Mapped) {
	s.previous = mapped
	s.kept.Store(mapped)
}

// evict gives up the target's memory for a smaller page.
func (s *scraper) evict(cause budget.Exceeded) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keep(nil)
	if s.inFlight != nil {
		s.inFlight.cancel(cause)
	}
	if s.last != nil && s.last.mapped != nil {
		refused := s.failed(fetch.OverBudget(cause), s.last.runtime)
		refused.at, refused.duration = s.last.at, s.last.duration
		s.record(refused)
	}
}

var alreadyDone = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

// startOrJoin returns a channel that is closed when the request under way, or a new one, has ended.
// The request may outlast the scrape that started it, so that a slow engine is not asked again and again.
func (s *scraper) startOrJoin(current settings, deadline time.Time) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inFlight != nil {
		return s.inFlight.done
	}
	started := time.Now()
	if started.Before(s.quietUntil) {
		return alreadyDone
	}
	ctx, cancel := context.WithCancelCause(s.collector.lifetime)
	s.inFlight = &request{done: make(chan struct{}), cancel: cancel}
	job := scrapeJob{s, current, s.latest, s.previous, deadline}
	s.collector.work.Go(func() {
		defer cancel(nil)
		limited, stop := context.WithDeadline(ctx, started.Add(current.limits.Timeout))
		defer stop()
		r := job.run(limited)
		s.finish(ctx, r, started)
	})
	return s.inFlight.done
}

func (s *scraper) finish(ctx context.Context, r *result, started time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if exceeded, evicted := errors.AsType[budget.Exceeded](context.Cause(ctx)); evicted {
		r = s.failed(fetch.OverBudget(exceeded), r.runtime)
	}
	r.at, r.duration, r.late = started, time.Since(started), s.inFlight.late
	switch {
	case r.mapped != nil:
		s.keep(r.mapped)
	case r.failure.Reason == fetch.TooLarge || s.previous == nil:
		s.releasePage()
	default:
		s.account.Shrink(memoryFor(s.previous))
	}
	if r.state == Down && s.target.Optional && !s.hasServed && r.failure.MeansNoMetrics() {
		r.state, s.quietUntil = NoMetrics, time.Now().Add(s.quietPause.Next())
	}
	if model := r.mapped.Model(); model != "" || r.state == Up {
		s.model = model
	}
	s.hasServed = s.hasServed || r.mapped != nil
	s.record(r)
	close(s.inFlight.done)
	s.inFlight = nil
	if s.retired {
		s.releaseAll()
	}
}

// record makes a result the last one, counts it, and logs it if the state changed.
func (s *scraper) record(r *result) {
	if r.state == Down {
		s.counts.failures[r.failure.Reason]++
	}
	if r.restarted {
		s.counts.restarts++
	}
	r.counts = s.counts
	r.health = s.health.samples(r, s.latest)
	if s.collector.lifetime.Err() == nil {
		s.logChanges(r)
	}
	s.last = r
}

// resultAfter returns the latest result if the request has ended. If not, the target is down on this scrape's page
// alone: its state, its counters and the log follow what the engine does, and not who gave up on it.
func (s *scraper) resultAfter(done <-chan struct{}, started time.Time, whyNot error) *result {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-done:
		return s.last
	default:
	}
	s.inFlight.late = s.inFlight.late || errors.Is(whyNot, context.DeadlineExceeded)
	r := s.failed(fetch.TimedOut(), nil)
	if s.last != nil {
		r.runtime, r.version, r.versionSource = s.last.runtime, s.last.version, s.last.versionSource
	}
	r.at, r.duration = started, time.Since(started)
	r.counts = s.counts
	r.health = s.health.samples(r, s.latest)
	return r
}

func (s *scraper) failed(failure *fetch.Failure, runtime *mapping.Runtime) *result {
	return &result{scraper: s, state: Down, failure: failure, runtime: runtime}
}

func (s *scraper) logChanges(r *result) {
	if r.late && r.state != Down && !s.warnedLate {
		s.warnedLate = true
		s.logger.Warn("Target answered after a scraper had given up, and was down on that scraper's page", "took", r.duration, "advice", lateAdvice)
	}
	if r.restarted {
		s.logger.Info("Target has restarted")
	}
	if s.last != nil && s.last.summary() == r.summary() {
		return
	}
	logger := s.logger.With("url", targeturl.Display(s.url()))
	switch {
	case r.state == Down:
		logger.Warn("Target is down", "reason", r.failure.Reason.String(), "err", r.failure.Cause, "advice", r.advice())
	case r.state == NoMetrics:
		logger.Info("Target has no metrics and will be asked rarely", "err", r.failure.Cause, "longest_interval", s.quietPause.Max)
	case r.state == Sleeping:
		logger.Info("Target is asleep and will not be woken")
	case r.nothingMapped():
		logger.Warn("Target is up, but none of its metrics are mapped", "advice", r.advice())
	default:
		logger.Info("Target is up", "runtime", r.runtimeName(), "version", r.version, "families", r.mapped.Families)
	}
}
