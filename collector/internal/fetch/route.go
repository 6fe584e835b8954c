package fetch

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// An engine's page is either located, and then only its path is asked, or it is searched for:
//
//  1. the state route of each runtime that the engine may have, so that a sleeping one is not woken;
//  2. each metrics path, the most harmless first;
//  3. if none of those exists, the route of each runtime that has no metrics page.
//
// A failure that suggests another server at the address starts the search again.

// jsonListPause is how long a path that gave a JSON list is left out of the search. Reading TensorRT-LLM's /metrics consumes its records.
const jsonListPause = time.Minute

// routes is what has been learnt about the server's routes.
type routes struct {
	// located is the path that worked, or empty during a search.
	located string
	// lastLocated outlasts a failure. A JSON list there is a passing fault, and not the engine's records.
	lastLocated string
	// absent has the paths that are not there, so that a search which ran out of time goes on where it stopped.
	absent []string
	// jsonListPath is not searched before jsonListUntil.
	jsonListPath  string
	jsonListUntil time.Time
}

func (r *routes) isAbsent(path string) bool { return slices.Contains(r.absent, path) }

func (r *routes) markAbsent(path string) { r.absent = append(r.absent, path) }

func (r *routes) locate(path string) { r.located, r.lastLocated = path, path }

func (r *routes) afterFailure(failed *Failure) {
	if failed.Reason == Connect || failed.status == http.StatusNotFound || failed.otherDocument {
		r.located = ""
	}
	if r.located == "" && failed.Reason != Timeout {
		r.absent = nil
	}
}

// findAndFetch sets the result's runtime only if one of that runtime's own routes has answered.
func (s *session) findAndFetch(ctx context.Context) Result {
	// known stays nil while any runtime is possible.
	known := s.Mappings.Runtime(s.options.Runtime)
	if s.routes.located != "" {
		known = s.knownRuntime(s.Mappings)
	}
	result := s.askState(ctx, known)
	if result.Runtime != nil {
		known = result.Runtime
	}
	switch {
	case result.Failure != nil, result.Asleep, result.Routing != nil:
	case known != nil && known.NoMetrics:
		result = s.askInPlaceOfPage(ctx, known)
	default:
		result = s.fetchPage(ctx, known)
	}
	if failed := result.Failure; failed != nil && failed.MeansNoMetrics() {
		failed.engineAnswers = s.options.KnownProcess || s.answersOnAnotherRoute(ctx)
	} else {
		s.life = signOfLife{}
	}
	if result.Failure != nil {
		s.routes.afterFailure(result.Failure)
		s.advise(result.Failure, known)
	}
	if result.Failure != nil && result.Routing != nil && result.Failure.Reason != Auth {
		result.Failure.Advice = "The target is a router that does not list its models. " +
			"Add a target for each model, at /metrics?" + result.Routing.Parameter + "=NAME."
	}
	return result
}

func (s *session) candidates(known *mapping.Runtime) []*mapping.Runtime {
	if known != nil {
		return []*mapping.Runtime{known}
	}
	return s.Mappings.Runtimes()
}

// likelyRuntime is one whose version is in a reply of this scrape, or nil.
func (s *session) likelyRuntime() *mapping.Runtime {
	for _, runtime := range s.Mappings.Runtimes() {
		for _, route := range runtime.VersionRoutes {
			if s.replies[route.Path].versions[route].version != "" {
				return runtime
			}
		}
	}
	return nil
}

func (s *session) advise(failed *Failure, runtime *mapping.Runtime) {
	if runtime == nil {
		runtime = cmp.Or(s.likelyRuntime(), s.Mappings.Runtime(s.life.runtime))
	}
	givenPath := s.options.URL.Path
	switch {
	case failed.status == http.StatusNotFound && givenPath != "" && !slices.Contains(s.Mappings.SearchPaths(), givenPath):
		failed.Advice = "The path in the target's URL is used as the metrics path. Remove the path, and the exporter finds the metrics page itself."
	case failed.Reason != Status || failed.status == http.StatusTooManyRequests:
	case failed.retryable:
		failed.Advice = strings.TrimSpace(failed.Advice + " Otherwise check that its metrics are on. " + EnableAdvice(runtime))
	default:
		failed.Advice = strings.TrimSpace("Check the URL, and that the engine's metrics are on. " + EnableAdvice(runtime))
	}
}

// askState returns the zero Result if no state route says anything.
func (s *session) askState(ctx context.Context, known *mapping.Runtime) Result {
	for _, runtime := range s.candidates(known) {
		state := runtime.State
		if state == nil || known == nil && s.routes.isAbsent(state.Path) {
			continue
		}
		failed := retryIf(ctx, known != nil, func() *Failure { return s.askJSON(ctx, state.Path, runtime).failed })
		reply := s.replies[state.Path]
		asleep, answered := reply.asleep[runtime]
		switch {
		case reply.routerOf == runtime:
			return s.askRouter(ctx, runtime)
		case answered:
			return Result{Runtime: runtime, Asleep: asleep}
		case failed == nil:
			// A build from before engines could sleep, or another kind of server.
		case slices.Contains(reply.unloaded, runtime):
			s.starts = startWatcher{} // Loading the model again is no restart.
			return Result{Runtime: runtime, Asleep: true}
		case failed.endsSearch, failed.retryable && known != nil:
			return Result{Failure: failed}
		case failed.status == http.StatusNotFound && known == nil:
			s.routes.markAbsent(state.Path)
		}
	}
	return Result{}
}

func (s *session) askRouter(ctx context.Context, runtime *mapping.Runtime) Result {
	router := runtime.State.Router
	failed := withRetries(ctx, func() *Failure { return s.askJSON(ctx, router.Path, runtime).failed })
	models, isList := s.replies[router.Path].loadedModels[router]
	if failed == nil && !isList {
		failed = &Failure{Reason: Parse, Cause: "the router's reply is not a list of models, or the list is too long"}
	}
	if failed != nil {
		return Result{Failure: atPath(router.Path, failed), Routing: &Routing{Parameter: router.Parameter}}
	}
	return Result{Runtime: runtime, Routing: &Routing{router.Parameter, models}}
}

// retryIf is for requests that are not repeated during a search, which would multiply them at an engine that is loading.
func retryIf(ctx context.Context, retry bool, try func() *Failure) *Failure {
	if retry {
		return withRetries(ctx, try)
	}
	return try()
}

func (s *session) fetchPage(ctx context.Context, known *mapping.Runtime) Result {
	var path string
	switch {
	case s.options.URL.Path != "":
		path = s.options.URL.Path
	case s.routes.located != "":
		path = s.routes.located
	case known != nil:
		path = known.Path
	default:
		return s.search(ctx)
	}
	var result Result
	withRetries(ctx, func() *Failure {
		result = s.tryPath(ctx, path, known)
		return result.Failure
	})
	return result
}

// search returns the first readable page among the paths that an engine may use, or the most telling failure.
func (s *session) search(ctx context.Context) Result {
	paths := s.Mappings.SearchPaths()
	telling := badStatus(http.StatusNotFound)
	telling.Cause = strings.Join(paths, ", ") + ": " + telling.Cause
	for _, path := range paths {
		if s.routes.isAbsent(path) {
			continue
		}
		result := s.tryDuringSearch(ctx, path)
		switch failed := result.Failure; {
		case failed == nil || failed.endsSearch:
			return result
		case failed.status == http.StatusNotFound:
			s.routes.markAbsent(path)
		// A server that is loading, or wants a key, says the same on every path. The one to name is the usual one.
		case failed.weight() > telling.weight(), failed.status == telling.status && path == mapping.UsualPath:
			telling = failed
		}
	}
	for _, runtime := range s.Mappings.Runtimes() {
		if !runtime.NoMetrics || telling.status != http.StatusNotFound {
			continue
		}
		if result := s.askInPlaceOfPage(ctx, runtime); result.Failure == nil || !result.Failure.MeansNoMetrics() && result.Failure.Reason != Auth {
			return result
		}
	}
	return Result{Failure: telling}
}

func (s *session) tryDuringSearch(ctx context.Context, path string) Result {
	if path == s.routes.jsonListPath && time.Now().Before(s.routes.jsonListUntil) {
		return Result{Failure: atPath(path, unreadable(page.ErrJSONList, 0))}
	}
	result := s.tryPath(ctx, path, nil)
	if result.Failure != nil && result.Failure.jsonList && path != s.routes.lastLocated {
		s.routes.jsonListPath, s.routes.jsonListUntil = path, time.Now().Add(jsonListPause)
	}
	return result
}

func (s *session) tryPath(ctx context.Context, path string, known *mapping.Runtime) (result Result) {
	u := *s.options.URL
	u.Path = path
	reader := PageReader{Limits: s.Limits, Account: s.options.Account, Previous: s.Previous.Page().Shape, Kept: s.Previous.Memory()}
	result.Page, s.header, result.Failure = s.client.pageOnce(ctx, withStateQuery(&u, s.candidates(known)...), reader)
	if result.Failure != nil {
		return Result{Failure: atPath(path, result.Failure)}
	}
	s.routes.locate(path)
	return result
}

// askInPlaceOfPage asks the route by which a runtime that has no metrics page is known, and is up.
func (s *session) askInPlaceOfPage(ctx context.Context, runtime *mapping.Runtime) Result {
	route := &runtime.JSONRoutes[0]
	failed := retryIf(ctx, s.routes.located != "", func() *Failure { return s.askJSON(ctx, route.Path, runtime).failed })
	if _, recognised := s.replies[route.Path].readings[route]; failed == nil && !recognised {
		failed = &Failure{Reason: Parse, Cause: "the reply does not look like it comes from " + runtime.Name, otherDocument: true,
			Advice: "Check the target's URL and runtime."}
	}
	if failed != nil {
		return Result{Failure: atPath(route.Path, failed)}
	}
	s.routes.locate(route.Path)
	return Result{Runtime: runtime}
}

func atPath(path string, failed *Failure) *Failure {
	if failed.Reason != Connect { // No path would have done better.
		failed.Cause = path + ": " + failed.Cause
	}
	return failed
}

// sibling is another route of the same engine. Behind a proxy it keeps the prefix that the metrics path has.
func sibling(metrics *url.URL, path string, mappings *mapping.Set) *url.URL {
	u := *metrics
	u.Path, u.RawPath = path, ""
	if metrics.Path == "" {
		return &u
	}
	longest := 0
	for _, known := range mappings.SearchPaths() {
		if prefix, cut := strings.CutSuffix(strings.TrimSuffix(metrics.Path, "/"), known); cut && len(known) > longest {
			u.Path, longest = prefix+path, len(known)
		}
	}
	return &u
}

// withStateQuery adds to u, if it has a query, what keeps a router from loading the model that the query names.
func withStateQuery(u *url.URL, runtimes ...*mapping.Runtime) *url.URL {
	for _, runtime := range runtimes {
		if u.RawQuery != "" && runtime.State != nil && runtime.State.Query != "" {
			query := u.Query()
			extra, _ := url.ParseQuery(runtime.State.Query) // It was checked with the mappings.
			maps.Copy(query, extra)
			u.RawQuery = query.Encode()
		}
	}
	return u
}
