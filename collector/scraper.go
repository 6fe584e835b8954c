package collector

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/url"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/inference-exporter/inference_exporter/collector/internal/budget"
	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
	"github.com/inference-exporter/inference_exporter/collector/internal/slot"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// scraper is a target and all that is kept for it.
type scraper struct {
	collector *Collector
	// target tells it from any other. Its fields that may change are empty here, and are in latest.
	target   Target
	endpoint string
	labels   page.Labels
	logger   *slog.Logger
	slot     *slot.Slot
	engine   *fetch.Engine
	account  *budget.Account
	health   *healthSeries
	// previous is the last page that was mapped. It outlasts a failure, to tell afterwards whether the engine restarted.
	previous atomic.Pointer[mapping.Mapped]
	// history is that of the last result, for the findings about other targets.
	history atomic.Pointer[history.Target]

	mu     sync.Mutex
	latest Target
	last   *result
	// past is nil once the target has gone.
	past *past
	// settings are those of the latest request.
	settings *Settings
	// model is the engine's only one when it last said. Its share of GPUs keeps that name while it is down.
	model string
	// routing is nil for any server but a router. It outlasts a failure, so that the models are seen to be down too.
	routing *fetch.Routing
	// hasServed is set once the engine has answered well.
	hasServed bool
	// A replacement counts as a restart only if one of the targets that it replaced was ever on a page.
	predecessorWasShown bool
	counts              counts
	// quietUntil is set while an optional target that has no metrics is left alone.
	quietUntil time.Time
	quietPause backoff.Backoff
	warnedLate bool
	// warnings are those of the last page.
	warnings []string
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
		logger:     c.logger.With("target", t.Name),
		quietPause: backoff.Backoff{Min: 15 * time.Second, Max: 5 * time.Minute},
	}
	s.endpoint = targeturl.Endpoint(s.url())
	s.slot, s.account, s.health = c.endpoints.Open(s.endpoint, s.release), c.memory.Open(s.evict), newHealthSeries(s.labels)
	s.engine = fetch.NewEngine(fetch.Options{
		Server: fetch.Server{
			URL: s.url(), OtherPorts: t.OtherPorts, HTTPClient: t.HTTPClient,
			AllowedNetworks: t.AllowedNetworks, OwnPortOnly: t.OwnPortOnly, BeforeDial: s.checkGuard,
		},
		Runtime: t.Runtime, Version: t.Version, VersionURL: t.VersionURL, KnownProcess: t.Incarnation != "" || t.Optional,
		Account: s.account, Connections: c.connections, Logger: s.logger, Go: c.endpoints.Go,
	})
	s.update(t)
	s.past = c.pastFor(s, namesake)
	if namesake != nil {
		s.takeOverCounts(namesake)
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

// takeOverCounts keeps the counters from falling, which would hide a failed scrape from the alerts.
// It also counts a restart that the target's source has seen, and that a new scraper therefore cannot.
func (s *scraper) takeOverCounts(namesake *scraper) {
	namesake.mu.Lock()
	defer namesake.mu.Unlock()
	s.counts, s.predecessorWasShown = namesake.counts, namesake.predecessorWasShown || namesake.last != nil
	isAnotherProcess := namesake.target.Discovery == s.target.Discovery && namesake.target.Incarnation != s.target.Incarnation
	if s.predecessorWasShown && isAnotherProcess && !s.latest.OnDemand {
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

func (s *scraper) release() {
	s.engine.Close()
	s.releasePage()
}

func (s *scraper) releasePage() {
	s.previous.Store(nil)
	s.account.Shrink(0)
}

// evict gives up the target's memory for a smaller page.
func (s *scraper) evict(cause budget.Exceeded) {
	s.record(func() *result {
		s.previous.Store(nil)
		s.slot.Abort(fetch.OverBudget(cause))
		if s.last == nil || s.last.mapped == nil {
			return nil
		}
		refused := s.failed(fetch.OverBudget(cause), s.last.runtime)
		refused.at, refused.duration = s.last.at, s.last.duration
		return refused
	})
}

// startOrJoin takes the time at which the scrape gives up.
func (s *scraper) startOrJoin(settings *Settings, deadline time.Time) *slot.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.quietUntil) {
		return slot.Skipped
	}
	s.settings = settings
	job := &scrapeJob{scraper: s, settings: settings, target: s.latest, deadline: deadline}
	finish := func(request *slot.Request) { s.record(func() *result { return s.conclude(job.result, request) }) }
	return s.slot.StartOrJoin(slot.Job{Timeout: settings.Limits.Timeout, TimedOut: fetch.TimedOut, Run: job.run, Finish: finish})
}

// conclude takes what the job found, which is of no use if the request failed. The caller holds mu.
func (s *scraper) conclude(found result, request *slot.Request) *result {
	r := &found
	if failure := request.Failure(); failure != nil {
		r = s.failed(failure, found.runtime)
	}
	r.at, r.duration, r.late = request.Started, time.Since(request.Started), request.Late.Load()
	switch previous := s.previous.Load(); {
	case r.mapped != nil:
		s.previous.Store(r.mapped)
	case r.failure.Reason == fetch.TooLarge || r.failure.Panicked || previous == nil:
		s.releasePage()
	default:
		s.account.Shrink(memoryFor(previous))
	}
	if r.state == Down && s.target.Optional && !s.hasServed && r.failure.MeansNoMetrics() {
		r.state, s.quietUntil = NoMetrics, time.Now().Add(s.quietPause.Next())
	}
	if model := r.mapped.Model(); model != "" || r.state == Up {
		s.model = model
	}
	if r.state == Up {
		s.routing = r.routing
	}
	if r.warnings = slices.Concat(r.mapped.Warnings(), r.lackingFlags(s.latest.Flags)); r.hasPage() || len(r.warnings) > 0 {
		logged := s.warnings
		s.warnings = r.warnings
		r.newWarnings = slices.DeleteFunc(slices.Clone(s.warnings), func(text string) bool { return slices.Contains(logged, text) })
	}
	s.hasServed = s.hasServed || r.mapped != nil
	if r.late && r.state != Down && !s.warnedLate {
		r.isFirstLate, s.warnedLate = true, true
	}
	return r
}

// record runs next under the lock. Its result, unless that is nil, is counted and becomes the last one.
// The log is written only afterwards, since every scrape needs the lock.
func (s *scraper) record(next func() *result) {
	s.mu.Lock()
	earlier, r := s.last, next()
	if r != nil {
		if r.state == Down {
			s.counts.failures[r.failure.Reason]++
		}
		if r.restarted && !s.latest.OnDemand {
			s.counts.restarts++
		}
		r.counts = s.counts
		r.health = s.health.samples(r, s.latest)
		s.remember(r)
		s.last = r
	}
	s.mu.Unlock()
	if r != nil && s.collector.lifetime.Err() == nil {
		s.logChanges(earlier, r)
	}
}

// resultAfter returns the latest result if the request has ended.
func (s *scraper) resultAfter(request *slot.Request, started time.Time, whyNot error, h host) *result {
	hasEnded := request.HasEnded()
	if last := s.diagnosed(h); hasEnded {
		return last
	}
	if errors.Is(whyNot, context.DeadlineExceeded) {
		request.Late.Store(true)
	}
	return s.downOnThisPage(fetch.TimedOut(), started)
}

// downOnThisPage records nothing: a target's state, its counters and the log follow what the engine does, and not who gave up on it.
func (s *scraper) downOnThisPage(failure *fetch.Failure, started time.Time) *result {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.failed(failure, nil)
	if s.last != nil {
		r.runtime, r.version, r.versionSource = s.last.runtime, s.last.version, s.last.versionSource
		r.findings, r.findingSamples = s.last.findings, s.last.findingSamples
	}
	r.at, r.duration, r.counts = started, time.Since(started), s.counts
	r.health = s.health.samples(r, s.latest)
	return r
}

func (s *scraper) failed(failure *fetch.Failure, runtime *mapping.Runtime) *result {
	return &result{scraper: s, state: Down, failure: failure, runtime: runtime}
}

func (s *scraper) logChanges(earlier, r *result) {
	if r.isFirstLate {
		s.logger.Warn("Target answered too late for a scrape, so that scrape reported it as down", "took", r.duration, "advice", lateAdvice)
	}
	for _, warning := range r.newWarnings {
		s.logger.Warn("Target's numbers are incomplete", "advice", warning)
	}
	if r.restarted {
		s.logger.Info("Target has restarted")
	}
	if earlier != nil && earlier.summary() == r.summary() {
		return
	}
	logger := s.logger.With("url", targeturl.Display(s.url()))
	switch {
	case r.state == Down:
		logger.Warn("Target is down", "reason", r.failure.Reason.String(), "err", r.failure.Cause, "advice", r.advice())
	case r.state == NoMetrics:
		logger.Info("Target has no metrics and will be scraped less often", "err", r.failure.Cause, "longest_interval", s.quietPause.Max)
	case r.state == Sleeping:
		logger.Info("Target is asleep and will not be woken")
	case r.nothingMapped():
		logger.Warn("Target is up, but none of its metrics are mapped", "advice", r.advice())
	default:
		logger.Info("Target is up", "runtime", r.runtimeName(), "version", r.version, "families", r.mapped.Families)
	}
}
