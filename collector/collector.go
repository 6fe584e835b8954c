package collector

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/target"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// ErrUnknownTarget is Scrape's error for a name that no target has.
var ErrUnknownTarget = errors.New("unknown target")

// Collector is a prometheus.Collector that scrapes its targets whenever it is collected.
type Collector struct {
	logger   *slog.Logger
	settings atomic.Pointer[settings]

	// lifetime ends all requests when the Collector is closed, and work counts the goroutines that make them.
	lifetime context.Context
	end      context.CancelFunc
	work     sync.WaitGroup

	mu sync.Mutex
	// engines is sorted by name, and replaced, never changed.
	engines []*engine
	// gates are by endpoint.
	gates map[string]gate
}

// settings are the same for every target of a scrape.
type settings struct {
	mappings *mapping.Set
	limits   config.Scrape
}

// New returns a Collector with no targets. Close it when done.
func New(mappings *mapping.Set, limits config.Scrape, logger *slog.Logger) *Collector {
	c := &Collector{logger: logger}
	c.lifetime, c.end = context.WithCancel(context.Background())
	c.Configure(mappings, limits)
	return c
}

// Configure takes effect from the next scrape.
func (c *Collector) Configure(mappings *mapping.Set, limits config.Scrape) {
	c.settings.Store(&settings{mappings, limits})
}

// SetTargets replaces the targets. One that is unchanged keeps what was learnt about it; for the others all is released.
// Of several with one name, the first is kept.
func (c *Collector) SetTargets(targets []Target) {
	c.mu.Lock()
	defer c.mu.Unlock()
	previous, gates := make(map[string]*engine, len(c.engines)), make(map[string]gate, len(c.engines))
	for _, e := range c.engines {
		previous[e.Name] = e
	}
	for endpoint, g := range c.gates {
		if len(g) > 0 { // A target that has gone may come back before its last request has ended.
			gates[endpoint] = g
		}
	}
	engines, named := make([]*engine, 0, len(targets)), make(map[string]bool, len(targets))
	for _, t := range targets {
		if named[t.Name] {
			continue
		}
		named[t.Name] = true
		e := previous[t.Name]
		if e != nil && e.update(t) {
			delete(previous, t.Name)
		} else {
			endpoint := target.Endpoint(t.URL)
			e = c.newEngine(t, endpoint, cmp.Or(gates[endpoint], c.gates[endpoint], make(gate, 1)))
		}
		engines, gates[e.endpoint] = append(engines, e), e.gate
	}
	slices.SortFunc(engines, func(a, b *engine) int { return strings.Compare(a.Name, b.Name) })
	c.engines, c.gates = engines, gates
	for _, gone := range previous {
		gone.retire()
	}
}

// Close ends all requests to engines and waits for them. No scrape may follow.
func (c *Collector) Close() {
	c.end()
	c.SetTargets(nil)
	c.work.Wait()
}

// selectEngines returns the engine of this name, or all if the name is empty. The caller holds mu.
func (c *Collector) selectEngines(name string) ([]*engine, error) {
	if name == "" {
		return c.engines, nil
	}
	i, found := slices.BinarySearchFunc(c.engines, name, func(e *engine, name string) int { return strings.Compare(e.Name, name) })
	if !found {
		return nil, ErrUnknownTarget
	}
	return c.engines[i : i+1], nil
}

// Scrape asks the target of this name, or all if the name is empty, and returns by
// ctx's deadline or the scrape timeout, whatever they do. A failed target is no error.
func (c *Collector) Scrape(ctx context.Context, name string) (*Snapshot, error) {
	s, started := c.settings.Load(), time.Now()
	ctx, cancel := context.WithTimeout(ctx, s.limits.Timeout)
	defer cancel()
	deadline, _ := ctx.Deadline()

	// Under the lock, no flight starts for a target that has gone.
	c.mu.Lock()
	engines, err := c.selectEngines(name)
	flights := make([]*flight, len(engines))
	for i, e := range engines {
		flights[i] = e.join(s, deadline)
	}
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}

	snapshot := &Snapshot{targets: make([]scraped, len(engines))}
	for i, e := range engines {
		snapshot.targets[i] = e.await(ctx, flights[i], started).mappedBy(s.mappings)
	}
	return snapshot, nil
}

// Describe sends nothing, because the families depend on the mappings and the engines.
func (c *Collector) Describe(chan<- *prometheus.Desc) {}

// Collect scrapes all targets and sends the unified page.
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	snapshot, _ := c.Scrape(context.Background(), "") // Only a name can be unknown.
	snapshot.Collect(metrics)
}
