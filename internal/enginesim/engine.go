// Package enginesim simulates inference engines for the demo, the tests and the benchmark.
// The names, labels and buckets are the real engines'. The values come from a model of a scheduler.
package enginesim

import (
	"encoding/json"
	"hash/fnv"
	"net/http"
	"sync"
	"time"
)

// warmUp is how long an engine has been working when it is made, so that its first page is not empty.
const warmUp = time.Minute

// Engine is an http.Handler with a runtime's metrics and version routes.
type Engine struct {
	versionPath string
	versionBody map[string]string
	write       func(*page, []*shard)
	started     time.Time

	mu     sync.Mutex
	shards []*shard
}

func (e *Engine) start(name string, shards int, bounds map[quantity][]float64) *Engine {
	seed := fnv.New64()
	seed.Write([]byte(name))
	for i := range shards {
		e.shards = append(e.shards, newShard(seed.Sum64()+uint64(i), bounds))
	}
	e.started = time.Now().Add(-warmUp)
	return e
}

// Page returns the metrics as they are now.
func (e *Engine) Page() []byte {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, s := range e.shards {
		s.advanceTo(time.Since(e.started).Seconds())
	}
	p := &page{started: float64(e.started.UnixMicro()) / 1e6}
	e.write(p, e.shards)
	return p.text
}

func (e *Engine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/metrics":
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = w.Write(e.Page())
	case e.versionPath:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(e.versionBody)
	default:
		http.NotFound(w, r)
	}
}

// Fleet returns the demo's engines by name. Each of its two models runs on two runtimes.
func Fleet() map[string]*Engine {
	return map[string]*Engine{
		"simulated-vllm-old":   VLLM("0.8.5", "demo-8b", 1),
		"simulated-vllm-dp2":   VLLM("0.18.0", "demo-70b", 2),
		"simulated-sglang-tp2": SGLang("0.5.18", "demo-70b", 2),
		"simulated-tgi":        TGI("3.0.1", "demo-8b"),
	}
}
