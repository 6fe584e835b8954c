package collector

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// recordsPause is how long a path that gave a JSON list is left out of the search. Reading TensorRT-LLM's /metrics consumes its records.
const recordsPause = time.Minute

// routeMemory is what has been learnt about the server's routes since it was last unreachable.
type routeMemory struct {
	// metricsPath is the one that worked.
	metricsPath string
	// lastGoodPath outlasts a failure. A JSON list there is a passing fault, and not the engine's records.
	lastGoodPath string
	// missing has the routes that are not there, so that a search which ran out of time goes on where it stopped.
	missing []string
	// recordsPath gave a JSON list, and is not asked again before recordsUntil.
	recordsPath  string
	recordsUntil time.Time
}

// fetch gets the engine's page, unless that would wake it.
func (e *engine) fetch(ctx context.Context, s *settings) (page exposition.Page, asleep bool, failed *failure) {
	var candidates []*mapping.Runtime
	if runtime := e.runtime(s.mappings); runtime != nil && (e.route.metricsPath != "" || s.mappings.Runtime(e.Runtime) != nil) {
		candidates = []*mapping.Runtime{runtime}
	} else {
		candidates = s.mappings.Runtimes()
	}
	candidates, asleep, failed = e.askState(ctx, s.mappings, candidates)
	if !asleep && failed == nil {
		page, failed = e.search(ctx, s, candidates)
	}
	if failed == nil {
		return page, asleep, nil
	}
	if failed.reason == reasonConnect || failed.status == http.StatusNotFound || (failed.reason == reasonParse && !failed.unreachable) {
		// Another kind of server may have taken the address.
		e.route.metricsPath = ""
	}
	if failed.reason != reasonTimeout && e.route.metricsPath == "" {
		e.route.missing = nil
	}
	if failed.status == http.StatusNotFound && e.URL.Path != "" && !slices.Contains(s.mappings.SearchPaths(), e.URL.Path) {
		failed.advice = "The path in the target's URL is taken for the metrics path. Leave it out, and the exporter looks for the page."
	} else if failed.reason == reasonStatus {
		failed.advice = strings.TrimSpace(failed.advice + " Check the URL, and that the engine's metrics are on. " + enableAdvice(candidates...))
	}
	return page, false, failed
}

// askState asks the state route of each runtime that the engine may have. One that answers leaves only its runtime.
func (e *engine) askState(ctx context.Context, mappings *mapping.Set, candidates []*mapping.Runtime) (left []*mapping.Runtime, asleep bool, failed *failure) {
	for _, runtime := range candidates {
		state := runtime.State
		if state == nil || slices.Contains(e.route.missing, state.Path) {
			continue
		}
		var body []byte
		failed := e.client.get(ctx, withStateQuery(sibling(e.URL, state.Path, mappings), runtime), acceptJSON, readJSONInto(ctx, &body))
		unloaded := failed != nil && state.Unloaded != "" && bytes.Contains(body, []byte(state.Unloaded))
		answered := failed == nil && json.Unmarshal(field(body, state.Sleeping), &asleep) == nil
		switch {
		case answered || unloaded:
			e.detected, e.detectedBy = runtime, nil
			return []*mapping.Runtime{runtime}, asleep || unloaded, nil
		case failed == nil:
			// A build from before engines could sleep, a router, or another kind of server.
		case failed.unreachable, failed.transient && len(candidates) == 1:
			return candidates, false, failed
		case failed.status == http.StatusNotFound:
			e.route.missing = append(e.route.missing, state.Path)
		}
	}
	return candidates, false, nil
}

// search returns the first readable page among the paths that the engine may use, or the most telling failure.
func (e *engine) search(ctx context.Context, s *settings, candidates []*mapping.Runtime) (exposition.Page, *failure) {
	var paths []string
	switch {
	case e.URL.Path != "":
		paths = []string{e.URL.Path}
	case e.route.metricsPath != "":
		paths = []string{e.route.metricsPath}
	case len(candidates) == 1:
		paths = []string{candidates[0].Path}
	default:
		paths = s.mappings.SearchPaths()
	}
	searching := len(paths) > 1
	telling := badStatus(http.StatusNotFound)
	for _, path := range paths {
		if searching && slices.Contains(e.route.missing, path) {
			continue
		}
		page, failed := e.tryPath(ctx, s, path, candidates, searching)
		if failed == nil {
			e.route.metricsPath, e.route.lastGoodPath = path, path
			return page, nil
		}
		if failed.status != http.StatusNotFound || !searching {
			failed.cause = path + ": " + failed.cause
		} else {
			e.route.missing = append(e.route.missing, path)
		}
		if failed.unreachable || !searching {
			return page, failed
		}
		if failed.tellsMoreThan(telling) {
			telling = failed
		}
	}
	if telling.status == http.StatusNotFound {
		telling.cause = strings.Join(paths, ", ") + ": " + telling.cause
	}
	return exposition.Page{}, telling
}

// tellsMoreThan prefers a refusal of the key to any other, and any to a route that is not there.
func (f *failure) tellsMoreThan(other *failure) bool {
	return f.status != http.StatusNotFound && (other.status == http.StatusNotFound || (f.reason == reasonAuth && other.reason != reasonAuth))
}

func (e *engine) tryPath(ctx context.Context, s *settings, path string, candidates []*mapping.Runtime, searching bool) (exposition.Page, *failure) {
	if searching && path == e.route.recordsPath && time.Now().Before(e.route.recordsUntil) {
		return exposition.Page{}, unreadable(exposition.ErrJSONList, 0)
	}
	u := *e.URL
	u.Path = path
	page, failed := e.getPage(ctx, withStateQuery(&u, candidates...), s.limits)
	if searching && failed != nil && failed.records && path != e.route.lastGoodPath {
		e.route.recordsPath, e.route.recordsUntil = path, time.Now().Add(recordsPause)
	}
	return page, failed
}

// sibling is another route of the same engine. Behind a proxy it keeps the prefix that the metrics path has.
func sibling(metrics *url.URL, path string, mappings *mapping.Set) *url.URL {
	u := *metrics
	u.Path, u.RawPath = path, ""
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

// field returns the JSON value at a dotted path, or nil.
func field(document []byte, path string) json.RawMessage {
	for name := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		if json.Unmarshal(document, &object) != nil {
			return nil
		}
		document = object[name]
	}
	return document
}
