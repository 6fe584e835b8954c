// Package discoverytest runs a source of targets inside a testing/synctest bubble, and records what it finds.
package discoverytest

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// Recorder stands where the collector would.
type Recorder struct {
	Set    *discovery.Set
	Logger *slog.Logger
	Log    testbed.Log

	source       discovery.Source
	mu           sync.Mutex
	targets      []collector.Target
	publications int
}

// NewRecorder has one source on.
func NewRecorder(source discovery.Source, static ...collector.Target) *Recorder {
	r := &Recorder{source: source}
	r.Logger = slog.New(slog.NewTextHandler(&r.Log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	r.Set = discovery.NewSet(func(targets []collector.Target) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.targets = targets
		r.publications++
	})
	r.Set.Configure(nil, static, []discovery.Source{source})
	return r
}

// Targets is the latest merged list.
func (r *Recorder) Targets() []collector.Target {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.targets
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
	var got []string
	for _, found := range r.Targets() {
		got = append(got, found.Name)
	}
	if slices.Sort(got); !slices.Equal(got, names) {
		t.Fatalf("the targets are %q, want %q", got, names)
	}
}

// Metric is the source's value of inference_exporter_discovery_<name>.
func (r *Recorder) Metric(t testing.TB, name string) float64 {
	t.Helper()
	samples := testbed.Gather(t, r.Set).Select("inference_exporter_discovery_"+name, fmt.Sprint("discovery=", r.source))
	testbed.Must(t, samples.Count(1))
	return samples.Sum()
}

// Run starts a module's Run, which must last until stop is called or the test ends.
func Run(t *testing.T, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); ctx.Err() == nil {
			t.Errorf("the module ended by itself: %v", err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	synctest.Wait()
	return stop
}

// Pass moves the fake clock on, and lets everything that is due finish.
func Pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}
