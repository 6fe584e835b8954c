package collector

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/collector/internal/budget"
	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
	"github.com/inference-exporter/inference_exporter/collector/internal/slot"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/gpu"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/logqueue"
	"github.com/inference-exporter/inference_exporter/internal/output"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// ErrUnknownTarget is Scrape's error for a name that no target has.
var ErrUnknownTarget = errors.New("unknown target")

// Collector is a prometheus.Collector that scrapes its targets whenever it is collected.
type Collector struct {
	logger      *slog.Logger
	memory      *budget.Budget
	connections *fetch.Connections
	endpoints   *slot.Endpoints
	// lifetime ends all requests when the Collector is closed.
	lifetime context.Context
	end      context.CancelFunc
	// smi is here so that a run which hangs is still known after a reload.
	smi gpu.SMI

	mu       sync.Mutex
	settings *Settings
	// given are the targets of SetTargets. routings has, by a router's name, the models that have been added to those.
	given    []Target
	routings map[string]*fetch.Routing
	// scrapers is sorted by name, and replaced, never changed.
	scrapers []*scraper
	// departed has the histories of the latest targets that have gone, the oldest first.
	departed []*past
	// gpus is nil if there is no GPU source.
	gpus *gpuScraper
	// unscraped are the targets that are HolderOnly. The slice is replaced, never changed.
	unscraped []gpu.Holder
}

// Settings are the same for every target of a scrape. Each field that is left out has its default.
type Settings struct {
	Mappings *mapping.Set
	Limits   config.Scrape
	// Objectives are tried in order for each model.
	Objectives []mapping.Objective
	GPUs       GPUOptions
	// Window is how far back rates and findings look. Now is the history's clock.
	Window time.Duration
	Now    func() time.Time
}

var builtinMappings = sync.OnceValue(func() *mapping.Set {
	set, _ := mapping.New(mapping.Options{Prefix: mapping.DefaultPrefix}, mapping.Builtin()) // The built-in layer fits itself.
	return set
})

// New returns a Collector with no targets. Close it when done.
// Nil mappings are the built-in ones, limits that are 0 are the defaults, and a nil logger is silent.
func New(mappings *mapping.Set, limits config.Scrape, logger *slog.Logger) *Collector {
	c := &Collector{logger: logqueue.Wrap(cmp.Or(logger, slog.New(slog.DiscardHandler))), memory: budget.New(), connections: fetch.NewConnections()}
	c.lifetime, c.end = context.WithCancel(context.Background())
	c.endpoints, c.routings = slot.NewEndpoints(c.lifetime), map[string]*fetch.Routing{}
	c.Configure(Settings{Mappings: mappings, Limits: limits})
	return c
}

// Configure replaces all the settings at once, from the next scrape on. They must not be changed afterwards.
func (c *Collector) Configure(settings Settings) {
	if settings.Mappings == nil {
		settings.Mappings = builtinMappings()
	}
	if settings.Now == nil {
		settings.Now = time.Now
	}
	settings.Limits, settings.Window = settings.Limits.WithDefaults(), cmp.Or(settings.Window, history.DefaultWindow)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settings = &settings
	c.useGPUSource(settings.GPUs.GPUs)
}

// SetTargets replaces the targets. One that is unchanged keeps what was learnt about it; for the others all is released.
// Of several with one name, the first is kept.
func (c *Collector) SetTargets(targets []Target) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.given = slices.Clone(targets)
	c.updateScrapers()
}

// updateScrapers is called with mu held.
func (c *Collector) updateScrapers() {
	targets := slices.Concat(c.given, c.routedTargets())
	previous := make(map[string]*scraper, len(c.scrapers))
	for _, s := range c.scrapers {
		previous[s.target.Name] = s
	}
	c.unscraped = nil
	scrapers, named := make([]*scraper, 0, len(targets)), make(map[string]bool, len(targets))
	for _, t := range targets {
		if named[t.Name] {
			continue
		}
		named[t.Name] = true
		if t.HolderOnly {
			c.unscraped = append(c.unscraped, gpu.Holder{Labels: t.seriesLabels(), Claim: t.GPUs})
			continue
		}
		s := previous[t.Name]
		if s != nil && s.update(t) {
			delete(previous, t.Name)
		} else {
			s = c.newScraper(t, s)
		}
		scrapers = append(scrapers, s)
	}
	slices.SortFunc(scrapers, func(a, b *scraper) int { return strings.Compare(a.target.Name, b.target.Name) })
	c.scrapers = scrapers
	c.connections.SetTargetCount(len(scrapers))
	for _, gone := range previous {
		gone.slot.Retire()
		c.keepPastOf(gone)
	}
}

// Close ends all requests to engines and waits for them. No scrape may follow.
func (c *Collector) Close() {
	c.end()
	c.SetTargets(nil)
	c.mu.Lock()
	c.useGPUSource(config.GPUs{})
	c.mu.Unlock()
	c.endpoints.Wait()
}

// selectScrapers returns that of this name, or all if the name is empty. The caller holds mu.
func (c *Collector) selectScrapers(name string) ([]*scraper, error) {
	if name == "" {
		return c.scrapers, nil
	}
	i, found := slices.BinarySearchFunc(c.scrapers, name, func(s *scraper, name string) int { return strings.Compare(s.target.Name, name) })
	if !found {
		return nil, ErrUnknownTarget
	}
	return c.scrapers[i : i+1], nil
}

// Timeout is the longest that a scrape waits for an engine.
func (c *Collector) Timeout() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.settings.Limits.Timeout
}

// Mappings are those in force.
func (c *Collector) Mappings() *mapping.Set {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.settings.Mappings
}

// MemoryBudget is the memory that the pages and histories of all targets may take, in bytes: 60% of Go's memory limit.
// With no such limit it is eight times the largest page allowed, or 1 MiB for each target if that is more.
func (c *Collector) MemoryBudget() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.memoryBudget()
}

func (c *Collector) memoryBudget() int64 {
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		return limit / 5 * 3 // The rest is for the garbage collector, and for parsing and writing pages.
	}
	const least = 256 << 20
	return max(least, 8*int64(c.settings.Limits.MaxBodySize), int64(len(c.scrapers))<<20)
}

// Scrape asks the target of this name, or all if the name is empty, and returns by
// ctx's deadline or the scrape timeout, whatever they do. A failed target is no error.
func (c *Collector) Scrape(ctx context.Context, name string) (*Snapshot, error) {
	answers, err := c.Ask(ctx, name)
	if err != nil {
		return nil, err
	}
	return answers.Snapshot(), nil
}

// Ask is Scrape for a caller that may have to wait before it can use the result.
func (c *Collector) Ask(ctx context.Context, name string) (*Answers, error) {
	started := time.Now()
	// Under the lock, no request starts for a target that has gone.
	c.mu.Lock()
	current := c.settings
	deadline := started.Add(current.Limits.Timeout)
	if given, has := ctx.Deadline(); has && given.Before(deadline) {
		deadline = given
	}
	c.memory.SetLimit(c.memoryBudget())
	scrapers, err := c.selectScrapers(name)
	if err != nil {
		c.mu.Unlock()
		return nil, err
	}
	pending := make([]*slot.Request, len(scrapers), len(scrapers)+1)
	for i, s := range scrapers {
		pending[i] = s.startOrJoin(current, deadline)
	}
	gpus := c.startGPUs(current, name)
	if gpus != nil {
		pending = append(pending, gpus.request)
	}
	c.mu.Unlock()

	// Requests end at the scrape timeout by themselves. The margin lets their failures be counted on this page.
	const margin = 200 * time.Millisecond
	ctx, cancel := context.WithDeadline(ctx, started.Add(current.Limits.Timeout+margin))
	defer cancel()
	awaitAll(ctx, pending)
	answers := &Answers{collector: c, mappings: current.Mappings, scrapers: scrapers, pending: pending, gpus: gpus, started: started}
	if c.followRouters(scrapers) && name == "" {
		c.askNewModels(ctx, answers, current, deadline)
	}
	answers.gaveUp = ctx.Err()
	return answers, nil
}

func awaitAll(ctx context.Context, requests []*slot.Request) {
	for _, request := range requests {
		select {
		case <-request.Done:
		case <-ctx.Done():
		}
	}
}

// Describe sends nothing, because the families depend on the mappings and the engines.
func (c *Collector) Describe(chan<- *prometheus.Desc) {}

// Collect scrapes all targets and sends the unified page.
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	snapshot, _ := c.Scrape(context.Background(), "") // Only a name can be unknown.
	output.Group(snapshot.Samples()...).Collect(metrics)
}
