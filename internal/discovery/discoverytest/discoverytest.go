// Package discoverytest runs a source of targets, and records what it finds.
package discoverytest

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// Recorder stands where the collector would.
type Recorder struct {
	// Env starts with mappings whose only runtime is vLLM.
	Env discovery.Env
	Log testbed.Log

	mappings     atomic.Pointer[mapping.Set]
	static       []collector.Target
	mu           sync.Mutex
	targets      []collector.Target
	publications int
}

// NewRecorder has no source on but the static targets.
func NewRecorder(t testing.TB, static ...collector.Target) *Recorder {
	r := &Recorder{static: static}
	r.UseMappings(t, "runtimes: [{name: vLLM}]")
	r.Env = discovery.Env{
		Targets:  discovery.NewSet(r.record),
		Mappings: r.mappings.Load,
		Now:      time.Now,
		Logger:   slog.New(slog.NewTextHandler(&r.Log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	return r
}

// UseMappings puts a file's text in force, over the layers below it, if any.
func (r *Recorder) UseMappings(t testing.TB, text string, below ...*mapping.Layer) {
	t.Helper()
	layer, err := mapping.Parse("mappings.yaml", []byte(text))
	testbed.Must(t, err)
	mappings, err := mapping.New(mapping.Options{}, append(below, layer)...)
	testbed.Must(t, err)
	r.mappings.Store(mappings)
}

// Builtin returns the built-in mappings.
func Builtin(t testing.TB) *mapping.Set {
	t.Helper()
	mappings, err := mapping.New(mapping.Options{}, mapping.Builtin())
	testbed.Must(t, err)
	return mappings
}

func (r *Recorder) record(targets []collector.Target) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.targets = targets
	r.publications++
}

// Start turns a source on and runs it, inside a testing/synctest bubble. It returns after the first refresh.
func (r *Recorder) Start(t testing.TB, source *discovery.Module) (stop func()) {
	r.Env.Targets.Configure(nil, r.static, []*discovery.Module{source})
	stop = Run(t, source)
	synctest.Wait()
	return stop
}

// Targets is the latest merged list.
func (r *Recorder) Targets() []collector.Target {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.targets
}

// Names are those of the targets, sorted.
func (r *Recorder) Names() []string {
	var names []string
	for _, t := range r.Targets() {
		names = append(names, t.Name)
	}
	slices.Sort(names)
	return names
}

// Publications counts the merged lists so far.
func (r *Recorder) Publications() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.publications
}

// Want fails the test unless the targets have exactly these names, given in sorted order.
func (r *Recorder) Want(t testing.TB, names ...string) {
	t.Helper()
	if got := r.Names(); !slices.Equal(got, names) {
		t.Fatalf("the targets are %q, want %q", got, names)
	}
}

// Metric is the only value of inference_exporter_discovery_<name> with these labels.
func (r *Recorder) Metric(t testing.TB, name string, labels ...string) float64 {
	t.Helper()
	samples := testbed.Gather(t, r.Env.Targets).Select("inference_exporter_discovery_"+name, labels...)
	testbed.Must(t, samples.Count(1))
	return samples.Sum()
}

// Run starts a module, which must last until stop is called or the test ends.
func Run(t testing.TB, m module.Module) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := m.Run(ctx); err != nil || ctx.Err() == nil {
			t.Errorf("module %s ended by itself: %v", m.Name(), err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// Pass moves the fake clock on, and lets everything that is due finish.
func Pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}
