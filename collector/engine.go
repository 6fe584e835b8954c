package collector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
	"github.com/inference-exporter/inference_exporter/internal/target"
	"github.com/inference-exporter/inference_exporter/mapping"
)

const (
	// coolDown gives an engine time to notice that a request was abandoned before the next one comes.
	coolDown = 100 * time.Millisecond
	// optionalInterval is how often a server that seems to have no metrics is asked again.
	optionalInterval = 5 * time.Minute
)

// gate admits one request for metrics to an endpoint. It passes to a target that replaces another there.
type gate chan struct{}

// engine is a target and all that is kept for it.
type engine struct {
	// Target is without the fields that may change in place, which version holds.
	Target
	collector *Collector
	logger    *slog.Logger
	endpoint  string
	gate      gate
	labels    exposition.Labels
	health    *healthSeries
	client    *client
	version   *versionProbe

	// These belong to the flight, of which there is one at a time.
	route    routeMemory
	detected *mapping.Runtime
	// detectedBy is the mappings with which shape was last looked at.
	detectedBy *mapping.Set
	shape      *exposition.Shape
	plan       *mapping.Plan
	restarts   restartDetector

	mu       sync.Mutex
	flight   *flight
	retired  bool
	failures [len(failureReasons)]int
	last     *outcome
	// quietUntil is set while an optional target is left alone.
	quietUntil time.Time
}

// flight is one visit to an engine, which all concurrent scrapes share.
type flight struct {
	done    chan struct{}
	outcome *outcome
	// recorded is set once the flight, or a scrape that could not wait for it, has been counted and logged.
	recorded bool
}

// outcome is what one visit found. It is immutable.
type outcome struct {
	state    State
	failure  *failure
	at       time.Time
	duration time.Duration
	// known is what the page was mapped with or, for a target that is not up, what was last known.
	known         mapping.Engine
	versionSource string

	page     exposition.Page
	mappings *mapping.Set
	plan     *mapping.Plan
	result   mapping.Result
}

func (c *Collector) newEngine(t Target, endpoint string, g gate) *engine {
	e := &engine{Target: t.identity(), collector: c, logger: c.logger.With("target", t.Name), endpoint: endpoint, gate: g}
	for name, value := range t.Labels {
		e.labels = e.labels.With(string(name), string(value))
	}
	e.labels = e.labels.With("model_instance_name", t.Name)
	e.health, e.client = newHealthSeries(e.labels), newClient(t)
	e.version = newVersionProbe(e, t)
	return e
}

// identity is the part of a target that cannot change without making it another one.
func (t Target) identity() Target {
	t.StoredVersion, t.DeclaredVersion, t.OnVersion = "", "", nil
	return t
}

// update takes over t's changeable fields, or reports that t is another target.
func (e *engine) update(t Target) bool {
	if !reflect.DeepEqual(e.Target, t.identity()) {
		return false
	}
	e.version.setHints(t)
	return true
}

// retire lets a flight end by itself: a scrape that waits for it must not see a healthy engine fail.
func (e *engine) retire() {
	e.version.stop()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.retired = true; e.flight == nil {
		e.client.close()
	}
}

// join returns the flight that is under way, or starts one.
func (e *engine) join(s *settings, deadline time.Time) *flight {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.flight != nil {
		return e.flight
	}
	f := &flight{done: make(chan struct{})}
	if time.Now().Before(e.quietUntil) {
		f.outcome = e.last
		close(f.done)
		return f
	}
	e.flight = f
	e.collector.work.Go(func() { e.fly(f, s, deadline) })
	return f
}

// fly may outlast the scrape that started it, so that a slow engine is not asked again and again.
func (e *engine) fly(f *flight, s *settings, deadline time.Time) {
	ctx, cancel := context.WithTimeout(e.collector.lifetime, s.limits.Timeout)
	defer cancel()
	started := time.Now()
	o := e.visit(ctx, s, deadline)
	o.at, o.duration = started, time.Since(started)

	e.mu.Lock()
	defer e.mu.Unlock()
	e.record(f, o)
	f.outcome, e.flight = o, nil
	close(f.done)
	if e.retired {
		e.client.close()
	}
}

// await returns the flight's outcome, or a timeout if ctx ends first.
func (e *engine) await(ctx context.Context, f *flight, started time.Time) scraped {
	select {
	case <-f.done:
	case <-ctx.Done():
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	o := f.outcome
	if o == nil {
		o = &outcome{state: Down, failure: timedOut(), at: started, duration: time.Since(started)}
		if e.last != nil {
			o.known, o.versionSource = e.last.known, e.last.versionSource
		}
		// A scraper that hung up says nothing about the engine.
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			e.record(f, o)
		}
	}
	return scraped{e, o, e.failures}
}

// record counts an outcome, and logs it if the state changed.
func (e *engine) record(f *flight, o *outcome) {
	if f.recorded || e.collector.lifetime.Err() != nil {
		return
	}
	f.recorded = true
	switch o.state {
	case Down:
		e.failures[o.failure.reason]++
	case NoMetrics:
		e.quietUntil = time.Now().Add(optionalInterval)
	}
	if e.last == nil || e.last.condition() != o.condition() {
		e.log(o)
	}
	kept := *o
	kept.result.Metrics = nil // The plan can make them again for the status page.
	e.last = &kept
}

// condition is what must differ for an outcome to be worth a line in the log.
type condition struct {
	state  State
	reason reason
	mapped bool
}

func (o *outcome) condition() condition {
	c := condition{state: o.state, mapped: o.result.Families > 0}
	if o.failure != nil {
		c.reason = o.failure.reason
	}
	return c
}

func (e *engine) log(o *outcome) {
	logger := e.logger.With("url", target.Display(e.URL))
	switch {
	case o.state == Down:
		logger.Warn("Target is down", "reason", failureReasons[o.failure.reason], "err", o.failure.cause, "advice", o.advice())
	case o.state == NoMetrics:
		logger.Info("Target has no metrics and will be asked rarely", "err", o.failure.cause, "interval", optionalInterval)
	case o.state == Sleeping:
		logger.Info("Target is asleep and will not be woken")
	case o.result.Families == 0:
		logger.Warn("Target is up, but none of its metrics are mapped", "advice", o.advice())
	default:
		logger.Info("Target is up", "runtime", o.runtimeName(), "version", o.known.Version, "families", o.result.Families)
	}
}

func (o *outcome) runtimeName() string {
	if o.known.Runtime == nil {
		return ""
	}
	return o.known.Runtime.Name
}

// advice says what to do about an outcome, if anything needs doing.
func (o *outcome) advice() string {
	switch {
	case o.state == Down:
		return o.failure.advice
	case o.state != Up || o.result.Families > 0:
		return ""
	}
	switch looksLike := o.mappings.Detect(o.page.Shape); {
	case looksLike != nil && looksLike != o.known.Runtime:
		return fmt.Sprintf("The page looks like %s's. Correct the target's runtime, or leave it out.", looksLike.Name)
	case o.known.Runtime != nil:
		return fmt.Sprintf("Some engines show nothing before their first request. Otherwise check that this one is %s. %s",
			o.known.Runtime.Name, enableAdvice(o.known.Runtime))
	default:
		return "Some engines show nothing before their first request. Otherwise run explain on it, and turn its statistics on or add a mappings file. " +
			enableAdvice(o.mappings.Runtimes()...)
	}
}
