package fetch

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/collector/internal/budget"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// Options are what cannot change about an engine.
type Options struct {
	Server
	// Runtime and Version are empty unless they were given.
	Runtime, Version string
	// VersionURL is the server to probe, where that is not URL's.
	VersionURL *url.URL
	// KnownProcess says that the target's source knows what runs at its address, so that any reply from there is the engine's.
	KnownProcess bool

	Account     *budget.Account
	Connections *Connections
	Logger      *slog.Logger
	// Go starts a probe, which may outlast the scrape.
	Go func(func())
}

// Engine fetches from one inference server, and remembers what it has learnt of it. It takes one Fetch at a time.
type Engine struct {
	options Options
	client  *Client
	probe   *probe
	routes  routes
	starts  startWatcher
	life    signOfLife
	leaks   leaks
	// scrapes counts the calls of Fetch.
	scrapes int
	// runtime is the one that the engine was last seen to have.
	runtime *mapping.Runtime
	// refusedRoutes are JSON routes that are not asked again until the engine restarts.
	refusedRoutes []string
	// wasDown is set from a failure until the next page.
	wasDown bool
}

// NewEngine sends nothing yet. Close it when done.
func NewEngine(options Options) *Engine {
	e := &Engine{options: options, client: NewClient(options.Server, options.Connections)}
	e.probe = newProbe(e.client, options)
	return e
}

// Close ends all requests, probes included.
func (e *Engine) Close() { e.client.Close() }

// SetHints may be called at any time.
func (e *Engine) SetHints(hints Hints) { e.probe.setHints(hints) }

// Request is one scrape of an engine.
type Request struct {
	Mappings *mapping.Set
	Limits   config.Scrape
	// Previous is the engine's last page, mapped, or nil.
	Previous *mapping.Mapped
	// Deadline is when the scraper that asked first gives up. Nothing but the page itself is waited for that long.
	Deadline time.Time
}

// Result is what an engine gave. With a Failure, only the Runtime is set, which is the last one known.
type Result struct {
	Failure *Failure
	Runtime *mapping.Runtime
	// Page is empty for an engine that sleeps, or whose runtime has no metrics page.
	Page     page.Page
	Readings []mapping.Reading
	// Asleep is set if the page was not asked for, so as not to wake the engine.
	Asleep bool
	// Routing is set in place of a Page if the server is a router.
	Routing *Routing
	// Restarted is set if the engine has started anew since its previous page.
	Restarted bool

	Version, VersionSource string
	// Model is the one that the version route names.
	Model string
}

// Routing is what a router has loaded.
type Routing struct {
	// Parameter picks one of the Models in a URL's query.
	Parameter string
	Models    []string
}

// session is one Fetch, with the replies that it has had so far.
type session struct {
	*Engine
	Request
	// replies are by the path of a JSON route.
	replies map[string]jsonReply
	header  http.Header
}

// Fetch gets the engine's page, unless that would wake it, and whatever else is due.
func (e *Engine) Fetch(ctx context.Context, request Request) Result {
	s := &session{Engine: e, Request: request, replies: map[string]jsonReply{}}
	e.scrapes++
	dialled := e.client.dialled.Load()
	result := s.findAndFetch(ctx)
	if result.Failure != nil {
		e.wasDown = true
		return Result{Failure: result.Failure, Runtime: e.knownRuntime(request.Mappings)}
	}
	s.identify(&result)
	s.noticeRestart(&result, e.client.dialled.Load() != dialled)
	if result.Runtime == nil {
		result.Version, result.VersionSource, _, _ = e.probe.current()
		return result
	}
	if shape := result.Page.Shape; shape != request.Previous.Page().Shape {
		e.probe.setModels(result.Runtime.ModelsToAsk(shape))
	}
	e.probe.ensure(ctx, request.Mappings, result.Runtime, s.replies, request.Deadline)
	result.Version, result.VersionSource, result.Model, result.Readings = e.probe.current()
	if result.Routing != nil {
		result.Model = "" // It gives its program's name.
		return result
	}
	result.Readings = append(result.Readings, s.read(ctx, result.Runtime, result.Page.Shape, mapping.EachScrape, !result.Asleep)...)
	return result
}

// ReadIdleRoutes asks the JSON routes that are for a page which shows no work. It follows a Fetch.
func (e *Engine) ReadIdleRoutes(ctx context.Context, request Request, idle *mapping.Mapped) []mapping.Reading {
	s := &session{Engine: e, Request: request, replies: map[string]jsonReply{}}
	readings := s.read(ctx, idle.Runtime, idle.Page().Shape, mapping.WhileIdle, true)
	for _, reply := range s.replies {
		if reply.failed != nil {
			return nil // Without the count, nothing can be said of what has leaked into it.
		}
	}
	return e.leaks.discount(readings, idle, e.scrapes)
}

// knownRuntime is the one that the target was given, or else the one last seen, or nil.
func (e *Engine) knownRuntime(mappings *mapping.Set) *mapping.Runtime {
	if given := mappings.Runtime(e.options.Runtime); given != nil || e.runtime == nil {
		return given
	}
	return mappings.Runtime(e.runtime.Name)
}

// identify settles the result's runtime. Until now it is set only if a route of that runtime has answered.
func (s *session) identify(result *Result) {
	if given := s.Mappings.Runtime(s.options.Runtime); given != nil {
		result.Runtime = given
	} else if result.Page.Shape != nil {
		result.Runtime = s.Mappings.Redetect(result.Page.Shape, s.Previous)
	}
	if !sameRoutes(s.runtime, result.Runtime) {
		s.startAfresh()
	}
	s.runtime = result.Runtime
}

// startAfresh is for what may be another server, with another version, and with routes that the last one lacked.
func (e *Engine) startAfresh() {
	e.probe.forget()
	e.routes.absent, e.refusedRoutes, e.leaks = nil, nil, nil
}

// sameRoutes tells a runtime that a reload has only parsed again from another one, or one whose routes were edited.
func sameRoutes(a, b *mapping.Runtime) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	return a.Name == b.Name && reflect.DeepEqual(a.VersionRoutes, b.VersionRoutes) && reflect.DeepEqual(a.JSONRoutes, b.JSONRoutes)
}

// noticeRestart also decides how much of what was probed still holds.
func (s *session) noticeRestart(result *Result, reconnected bool) {
	var seen startEvidence
	if result.Page.Shape != nil {
		seen = s.starts.observe(result.Page, s.header, result.Runtime, s.Previous)
	}
	result.Restarted = seen.restarted
	switch {
	case seen.mayBeNewProcess:
		s.startAfresh()
	case seen.sameStart:
	case s.wasDown:
		s.probe.forgetAllButModel()
	case reconnected:
		// Another server may have taken the port, with counters that happen to be no lower.
		s.probe.recheck(result.Runtime)
	}
	s.wasDown = false
}

// read returns the numbers of the JSON routes that are for this occasion. A route that fails costs only its own.
func (s *session) read(ctx context.Context, runtime *mapping.Runtime, shape *page.Shape, when mapping.Occasion, mayAsk bool,
) (readings []mapping.Reading) {
	for i, route := range runtime.JSONRoutes {
		if route.When != when || !runtime.Wants(route, shape) {
			continue
		}
		if _, asked := s.replies[route.Path]; !asked && mayAsk && !slices.Contains(s.refusedRoutes, route.Path) {
			ctx, cancel := context.WithTimeout(ctx, sideWait(s.Deadline))
			if failed := s.askJSON(ctx, route.Path, runtime).failed; failed != nil && isFinal(failed) {
				s.refusedRoutes = append(s.refusedRoutes, route.Path)
			}
			cancel()
		}
		readings = append(readings, s.replies[route.Path].readings[&runtime.JSONRoutes[i]]...)
	}
	return readings
}

// askJSON keeps the reply for whatever else reads the same route in this scrape.
func (s *session) askJSON(ctx context.Context, path string, runtime *mapping.Runtime) jsonReply {
	u := withStateQuery(sibling(s.options.URL, path, s.Mappings), runtime)
	reply := s.client.getJSON(ctx, jsonRequest{url: u, path: path, mappings: s.Mappings, account: s.options.Account})
	if err := s.options.Account.Add(reply.memory()); err != nil {
		reply = jsonReply{failed: OverBudget(err)}
	}
	s.replies[path] = reply
	return reply
}

// isFinal reports whether a JSON route would give the same refusal until the engine restarts.
func isFinal(failed *Failure) bool {
	return failed.MeansNoMetrics() || failed.Reason == Auth && failed.status != 0
}

// sideWait is how long a scrape waits for anything but the page.
func sideWait(deadline time.Time) time.Duration {
	const longest, shortest = time.Second, 50 * time.Millisecond
	return max(min(longest, time.Until(deadline)/2), shortest)
}
