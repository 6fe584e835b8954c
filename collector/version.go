package collector

import (
	"context"
	"encoding/json"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/target"
	"github.com/inference-exporter/inference_exporter/mapping"
)

const (
	// probeWait is the longest that a scrape waits for a probe, which then goes on without it.
	probeWait = time.Second
	// probeTimeout is long because SGLang's route waits for its schedulers.
	probeTimeout     = 30 * time.Second
	maxVersionLength = 128
)

// versionProbe learns an engine's version, once for each time the engine starts.
type versionProbe struct {
	engine   *engine
	lifetime context.Context
	stop     context.CancelFunc

	mu               sync.Mutex
	stored, declared string
	onVersion        func(string)
	running          bool
	// generation grows when the engine may have restarted, which makes a running probe's answer worthless.
	generation int
	learnt     probeResult
	pause      backoff.Backoff
}

// probeResult is what is known since the engine started. The zero value means that the first probe has yet to end.
type probeResult struct {
	ended, answered bool
	version, model  string
	retryAt         time.Time
}

func newVersionProbe(e *engine, t Target) *versionProbe {
	p := &versionProbe{engine: e, pause: backoff.Backoff{Min: 5 * time.Second, Max: 10 * time.Minute}}
	p.lifetime, p.stop = context.WithCancel(e.collector.lifetime)
	p.setHints(t)
	return p
}

func (p *versionProbe) setHints(t Target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stored, p.declared, p.onVersion = t.StoredVersion, t.DeclaredVersion, t.OnVersion
}

func (p *versionProbe) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.generation++
	p.learnt = probeResult{}
	p.pause.Reset()
}

// current returns no version until the first probe has ended: a stored one may be from before an upgrade.
func (p *versionProbe) current() (version, source, model string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch probed := p.learnt; {
	case p.engine.Version != "":
		return p.engine.Version, "config", ""
	case !probed.ended:
		return "", "", ""
	case !mapping.IsPlaceholder(probed.version):
		return probed.version, "probe", probed.model
	case !mapping.IsPlaceholder(p.stored):
		return p.stored, "stored", probed.model
	case !mapping.IsPlaceholder(p.declared):
		return p.declared, "declared", probed.model
	case probed.answered:
		return probed.version, "probe", probed.model // A placeholder is shown, and selects no rule.
	default:
		return "", "", ""
	}
}

// ensure starts a probe if one is due. Only the first since the engine started is waited for, and never until deadline.
func (p *versionProbe) ensure(ctx context.Context, mappings *mapping.Set, runtime *mapping.Runtime, deadline time.Time) {
	if first := p.startIfDue(mappings, runtime); first != nil {
		select {
		case <-first:
		case <-ctx.Done():
		case <-time.After(min(probeWait, time.Until(deadline)/2)):
		}
	}
}

func (p *versionProbe) startIfDue(mappings *mapping.Set, runtime *mapping.Runtime) (first chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(runtime.VersionRoutes) == 0 {
		p.learnt.ended = true
		return nil
	}
	if p.engine.Version != "" || p.running || p.learnt.answered || time.Now().Before(p.learnt.retryAt) {
		return nil
	}
	p.running = true
	done, generation := make(chan struct{}), p.generation
	p.engine.collector.work.Go(func() {
		defer close(done)
		p.finish(generation, p.ask(mappings, runtime))
	})
	if p.learnt.ended {
		return nil
	}
	return done
}

// answer is how a probe ended.
type answer struct {
	version, model string
	// problem is set if there is no version. It holds nothing of the reply, which may hold the engine's API key.
	problem string
}

func (p *versionProbe) ask(mappings *mapping.Set, runtime *mapping.Runtime) answer {
	ctx, cancel := context.WithTimeout(p.lifetime, probeTimeout)
	defer cancel()
	var problems []string
	for _, route := range runtime.VersionRoutes {
		var body []byte
		u := p.urlOf(route, mappings)
		failed := p.engine.client.getOnce(ctx, withStateQuery(u, runtime), acceptJSON, readJSONInto(ctx, &body))
		if failed != nil {
			problems = append(problems, u.Path+": "+failed.cause)
			if failed.unreachable {
				break
			}
			continue
		}
		if version := textField(body, route.Field); version != "" && len(version) <= maxVersionLength {
			return answer{version: version, model: textField(body, route.Model)}
		}
		problems = append(problems, u.Path+": no version in the field "+route.Field)
	}
	return answer{problem: strings.Join(problems, "; ")}
}

func (p *versionProbe) urlOf(route mapping.VersionRoute, mappings *mapping.Set) *url.URL {
	given := p.engine.VersionURL
	if given == nil {
		return sibling(p.engine.URL, route.Path, mappings)
	}
	u := *given
	if u.Path == "" {
		u.Path = route.Path
	}
	return &u
}

// textField returns a string that is fit for a label, or "".
func textField(document []byte, path string) string {
	var text string
	if json.Unmarshal(field(document, path), &text) != nil || target.CheckName(text) != nil {
		return ""
	}
	return strings.TrimSpace(text)
}

func (p *versionProbe) finish(generation int, a answer) {
	p.mu.Lock()
	p.running = false
	if generation != p.generation || p.lifetime.Err() != nil {
		p.mu.Unlock()
		return
	}
	first, onVersion := !p.learnt.ended, p.onVersion
	p.learnt = probeResult{ended: true, answered: a.problem == "", version: a.version, model: a.model, retryAt: time.Now().Add(p.pause.Next())}
	p.mu.Unlock()

	if a.problem != "" && first {
		p.engine.logger.Info("Target did not tell its version", "err", a.problem,
			"advice", "Only the rules that depend on a version are affected. Set the target's version or version_url.")
	}
	if onVersion != nil && !mapping.IsPlaceholder(a.version) {
		onVersion(a.version)
	}
}
