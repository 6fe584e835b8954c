package fetch

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/version"
)

const (
	// probeTimeout is long because SGLang's route waits for its schedulers.
	probeTimeout     = 30 * time.Second
	maxVersionLength = 128
)

// Hints are what a source of targets knows of an engine's version, and wants to be told.
type Hints struct {
	// Stored, then Declared, stand in once a probe has failed.
	Stored, Declared string
	// OnVersion is told each probed version. It may be nil.
	OnVersion func(version string)
}

// probe learns what cannot change while an engine runs: its version, its model, and the numbers of some JSON routes.
// It asks once for each start of the engine, and again with back-off for what did not answer.
type probe struct {
	client  *Client
	options Options

	mu    sync.Mutex
	hints Hints
	// models are those on the page, if the runtime has a route for each.
	models  []string
	running bool
	// generation grows when the engine may have restarted, which makes a running probe's answer worthless.
	generation int
	known      facts
	// ended is set once a probe has ended since the engine started.
	ended bool
	// awaited is set if a scrape should wait a moment for the next probe.
	awaited bool
	retryAt time.Time
	pause   backoff.Backoff
}

// facts are what probes have learnt.
type facts struct {
	version, model string
	// versionAnswered is set once there is no need to ask a version route again.
	versionAnswered bool
	// readings has an entry for each JSON route that there is no need to ask again.
	readings map[question][]mapping.Reading
}

// question is a JSON route, by its position, and the model that it is asked of if its path needs one.
type question struct {
	position int
	model    string
}

func (q question) compare(other question) int {
	return cmp.Or(cmp.Compare(q.position, other.position), strings.Compare(q.model, other.model))
}

// unanswered lists what is still to be asked of an engine with these models.
func (f facts) unanswered(runtime *mapping.Runtime, models []string) (questions []question) {
	for position, route := range runtime.JSONRoutes {
		subjects := []string{""}
		if route.IsForEachModel() {
			subjects = models
		}
		for _, model := range subjects {
			if _, answered := f.readings[question{position, model}]; route.When == mapping.EachStart && !answered {
				questions = append(questions, question{position, model})
			}
		}
	}
	return questions
}

func newProbe(client *Client, options Options) *probe {
	return &probe{client: client, options: options, awaited: true, pause: backoff.Backoff{Min: 5 * time.Second, Max: 10 * time.Minute}}
}

func (p *probe) setHints(hints Hints) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hints = hints
}

// setModels forgets the models that have gone, and has a new one asked about at once.
func (p *probe) setModels(models []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Equal(p.models, models) {
		p.models, p.awaited, p.retryAt = models, true, time.Time{}
		maps.DeleteFunc(p.known.readings, func(q question, _ []mapping.Reading) bool { return q.model != "" && !slices.Contains(models, q.model) })
	}
}

func (p *probe) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.startOver(facts{})
}

// forgetAllButModel is for an engine that is back, with no sign of a restart. Without the model, all its series would be new ones.
func (p *probe) forgetAllButModel() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.startOver(facts{model: p.known.model})
}

func (p *probe) startOver(known facts) {
	p.generation++
	p.known, p.ended, p.awaited, p.retryAt = known, false, true, time.Time{}
	p.pause.Reset()
}

// recheck has the version route asked again if nothing else would show a new server: the model's name came from
// that route, or the runtime has no page.
func (p *probe) recheck(runtime *mapping.Runtime) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known.versionAnswered && (p.known.model != "" || runtime != nil && runtime.NoMetrics) {
		p.known.versionAnswered, p.awaited, p.retryAt = false, true, time.Time{}
		p.pause.Reset()
	}
}

func (p *probe) current() (version, source, model string, readings []mapping.Reading) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, q := range slices.SortedFunc(maps.Keys(p.known.readings), question.compare) {
		readings = append(readings, p.known.readings[q]...)
	}
	version, source = p.bestVersion()
	return version, source, p.known.model, readings
}

func (p *probe) bestVersion() (text, source string) {
	switch {
	case p.options.Version != "":
		return p.options.Version, "config"
	case !p.ended:
		return "", "" // A stored version may be from before an upgrade.
	case !version.IsPlaceholder(p.known.version):
		return p.known.version, "probe"
	case !version.IsPlaceholder(p.hints.Stored):
		return p.hints.Stored, "stored"
	case !version.IsPlaceholder(p.hints.Declared):
		return p.hints.Declared, "declared"
	case p.known.version != "":
		return p.known.version, "probe" // A placeholder is shown, and selects no rule.
	default:
		return "", ""
	}
}

// ensure starts a probe if one is due, and waits a moment for it unless it is a retry. replies are those that the scrape already has.
func (p *probe) ensure(ctx context.Context, mappings *mapping.Set, runtime *mapping.Runtime, replies map[string]jsonReply, deadline time.Time) {
	if done := p.startIfDue(mappings, runtime, replies); done != nil {
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(sideWait(deadline)):
		}
	}
}

func (p *probe) startIfDue(mappings *mapping.Set, runtime *mapping.Runtime, replies map[string]jsonReply) (awaited chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.needsVersion(runtime) && p.known.unanswered(runtime, p.models) == nil {
		p.ended = true
		return nil
	}
	if p.needsVersion(runtime) && p.options.VersionURL == nil && len(runtime.VersionRoutes) == 1 &&
		replies[runtime.VersionRoutes[0].Path].versions != nil {
		p.awaited, p.retryAt = true, time.Time{} // The answer is in hand, so there is nothing to back off from.
	}
	if p.running || time.Now().Before(p.retryAt) {
		return nil
	}
	run := &probeRun{
		probe: p, mappings: mappings, runtime: runtime, generation: p.generation, asksVersion: p.needsVersion(runtime),
		models: p.models, learnt: p.known, replies: map[askedRoute]jsonReply{},
	}
	run.learnt.readings = maps.Clone(p.known.readings)
	for path, reply := range replies {
		run.replies[askedRoute{p.urlOf(path, mappings, runtime).String(), path}] = reply
	}
	done := make(chan struct{})
	p.running = true
	p.options.Go(func() {
		defer close(done)
		if failed := Recovering(func() *Failure { run.ask(); return nil }); failed != nil {
			p.options.Logger.Error("Target could not be probed", "err", failed.Cause, "advice", failed.Advice)
		}
		p.finish(run)
	})
	if !p.awaited {
		return nil
	}
	p.awaited = false
	return done
}

func (p *probe) needsVersion(runtime *mapping.Runtime) bool {
	namesModel := slices.ContainsFunc(runtime.VersionRoutes, func(route mapping.VersionRoute) bool { return route.Model != "" })
	return len(runtime.VersionRoutes) > 0 && !p.known.versionAnswered && (p.options.Version == "" || namesModel)
}

func (p *probe) urlOf(path string, mappings *mapping.Set, runtime *mapping.Runtime) *url.URL {
	return withStateQuery(sibling(p.options.URL, path, mappings), runtime)
}

// publish makes what a run has learnt so far known. It reports false if that is of no use any more.
func (p *probe) publish(run *probeRun) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if run.generation != p.generation || p.client.lifetime.Err() != nil {
		return false
	}
	p.known, p.ended = run.learnt, true
	p.known.readings = maps.Clone(run.learnt.readings)
	return true
}

func (p *probe) finish(run *probeRun) {
	current := p.publish(run)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = false
	if current {
		p.retryAt = time.Now().Add(p.pause.Next())
	}
}

// probeRun is one probe.
type probeRun struct {
	*probe
	mappings    *mapping.Set
	runtime     *mapping.Runtime
	generation  int
	asksVersion bool
	models      []string
	learnt      facts
	// replies are kept so that no route is asked twice.
	replies map[askedRoute]jsonReply
}

// askedRoute is a URL, and the path that the mappings have for it.
type askedRoute struct{ url, path string }

func (r *probeRun) ask() {
	ctx, cancel := context.WithTimeout(r.client.lifetime, probeTimeout)
	defer cancel()
	if r.asksVersion {
		before := r.learnt
		problem := r.askVersion(ctx)
		if r.learnt.version != before.version || r.learnt.model != before.model {
			r.learnt.readings = nil // They are another server's.
		}
		r.announceVersion(problem)
	}
	if r.learnt.readings == nil {
		r.learnt.readings = map[question][]mapping.Reading{}
	}
	for _, q := range r.learnt.unanswered(r.runtime, r.models) {
		route := &r.runtime.JSONRoutes[q.position]
		switch reply := r.get(ctx, r.questionURL(route, q.model), route.Path); {
		case reply.failed == nil:
			r.learnt.readings[q] = r.runtime.OfModel(q.model, reply.readings[route])
		// A server refuses to speak of a model that it has unloaded.
		case isFinal(reply.failed), q.model != "" && reply.failed.status == http.StatusBadRequest:
			r.learnt.readings[q] = nil
		}
	}
}

// questionURL asks about a model where the version is asked, since that is the engine's API if its metrics have a port of their own.
func (r *probeRun) questionURL(route *mapping.JSONRoute, model string) *url.URL {
	if model == "" || r.options.VersionURL == nil {
		return r.urlOf(route.PathFor(model), r.mappings, r.runtime)
	}
	u := *r.options.VersionURL
	u.Path, u.RawPath = route.PathFor(model), ""
	return &u
}

func (r *probeRun) get(ctx context.Context, u *url.URL, path string) jsonReply {
	route := askedRoute{u.String(), path}
	reply, asked := r.replies[route]
	if !asked {
		reply = r.client.getJSON(ctx, jsonRequest{url: u, path: path, mappings: r.mappings, account: r.options.Account})
		r.replies[route] = reply
	}
	return reply
}

// askVersion returns the problem if there is no version. That holds nothing of the replies.
func (r *probeRun) askVersion(ctx context.Context) (problem string) {
	var problems []string
	for _, route := range r.runtime.VersionRoutes {
		u := r.versionURL(route)
		reply := r.get(ctx, u, route.Path)
		if reply.failed != nil {
			problems = append(problems, u.Path+": "+reply.failed.Cause)
			if reply.failed.endsSearch {
				break
			}
			continue
		}
		if route.Model != "" {
			r.learnt.model = reply.versions[route].model
		}
		if version := reply.versions[route].version; version != "" && len(version) <= maxVersionLength {
			r.learnt.version, r.learnt.versionAnswered = version, true
			return ""
		}
		problems = append(problems, u.Path+": no version in the field "+route.Field)
	}
	return strings.Join(problems, "; ")
}

func (r *probeRun) versionURL(route mapping.VersionRoute) *url.URL {
	if r.options.VersionURL == nil {
		return r.urlOf(route.Path, r.mappings, r.runtime)
	}
	u := *r.options.VersionURL
	if u.Path == "" {
		u.Path = route.Path
	}
	return withStateQuery(&u, r.runtime)
}

// announceVersion does not wait for the other routes, which may be slow.
func (r *probeRun) announceVersion(problem string) {
	r.mu.Lock()
	first, onVersion := !r.ended, r.hints.OnVersion
	r.mu.Unlock()
	if !r.publish(r) || r.options.Version != "" {
		return
	}
	if problem != "" && first {
		r.options.Logger.Info("Target did not report its version", "err", problem,
			"advice", "Only the mapping rules that depend on a version are affected. Set the target's version or version_url.")
	}
	if problem == "" && onVersion != nil && !version.IsPlaceholder(r.learnt.version) {
		onVersion(r.learnt.version)
	}
}
