// Package enginesim simulates inference engines for the demo, the tests and the benchmark.
// The names, labels and buckets are the real engines'. The values come from a model of a scheduler.
package enginesim

import (
	"cmp"
	"hash/fnv"
	"io"
	"net/http"
	"sync"
	"time"
)

// warmUp is how long an engine has been working when it is made, so that its first page is not empty.
const warmUp = time.Minute

// Engine is an http.Handler with a runtime's metrics and version routes.
type Engine struct {
	versionPath string
	// versionBody returns JSON.
	versionBody func() string
	write       func(*page, []*shard)
	seed        uint64
	bounds      map[quantity][]float64
	now         func() time.Time
	server      Server
	// onEnd is nil unless the engine is driven.
	onEnd func(Outcome)

	mu           sync.Mutex
	started      time.Time
	shards       []*shard
	trouble      Trouble
	troubleSince time.Time
	sent         int
}

func (e *Engine) start(name string, shards int, bounds map[quantity][]float64) *Engine {
	seed := fnv.New64()
	seed.Write([]byte(name))
	e.seed, e.bounds, e.now, e.shards = seed.Sum64(), bounds, time.Now, make([]*shard, shards)
	e.server = cmp.Or(e.server, demoServer)
	e.restart(e.now().Add(-warmUp))
	return e
}

// SetClock starts the engine anew on another clock.
func (e *Engine) SetClock(now func() time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.now = now
	e.restart(now().Add(-warmUp))
}

func (e *Engine) restart(at time.Time) {
	e.started = at
	for i := range e.shards {
		e.shards[i] = newShard(e.seed+uint64(i), e.server, e.bounds)
		e.shards[i].onEnd = e.onEnd
	}
}

func (e *Engine) advance() {
	for _, s := range e.shards {
		s.advanceTo(e.now().Sub(e.started).Seconds())
	}
}

// Page returns the metrics as they are now.
func (e *Engine) Page() []byte {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.advance()
	p := &page{started: float64(e.started.UnixMicro()) / 1e6}
	e.write(p, e.shards)
	return p.text
}

func (e *Engine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if e.crashed() {
		panic(http.ErrAbortHandler) // The server then closes the connection without a reply.
	}
	switch r.URL.Path {
	case "/metrics":
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = w.Write(e.Page())
	case e.versionPath:
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, e.versionBody())
	default:
		http.NotFound(w, r)
	}
}

// Fleet returns the demo's engines by name. Each of its two models runs on two runtimes.
func Fleet() map[string]*Engine {
	return map[string]*Engine{
		"simulated-vllm-old":   VLLM("0.8.5", "demo-8b", 1),
		IncidentEngine:         VLLM("0.18.0", "demo-70b", 2),
		"simulated-sglang-tp2": SGLang("0.5.18", "demo-70b", 2),
		"simulated-tgi":        TGI("3.0.1", "demo-8b"),
	}
}
