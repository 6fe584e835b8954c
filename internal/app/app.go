// Package app wires the exporter together, and reloads it. An App scrapes its targets with or without a web server.
package app

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/cleanup"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// Options are all that an App is made from.
type Options struct {
	Inputs
	Simulated Simulation
	// WatchOnly turns off the sections that delete or write anything.
	WatchOnly bool
	// Window is how far back rates and findings look, or 0 for the default.
	Window time.Duration
	Logger *slog.Logger
}

// App is the exporter: its sources of targets, its other modules and the collector.
type App struct {
	options   Options
	logger    *slog.Logger
	collector *collector.Collector
	targets   *discovery.Set
	modules   *module.Supervisor
	// workerGuard is here so that it outlives every reload.
	workerGuard cleanup.WorkerGuard

	// reloading lets one start, reload or stop run at a time. It is apart from mu, which a module that is being stopped may need.
	reloading sync.Mutex
	running   bool

	mu          sync.Mutex
	inForce     setup
	loadedAt    time.Time
	reloadError string
}

// setup is the files and all that is built from them.
type setup struct {
	Files
	static  []collector.Target
	modules *module.Set
	// warnings are about settings that have no effect.
	warnings []string
}

// New reads and checks the files. It starts nothing, and uses no network. Call Stop when done.
func New(options Options) (*App, error) {
	a := &App{options: options, logger: options.Logger, modules: module.NewSupervisor(options.Logger)}
	a.targets = discovery.NewSet(func(targets []collector.Target) { a.collector.SetTargets(targets) })
	first, err := a.load()
	if err != nil {
		return nil, err
	}
	a.collector = collector.New(first.Mappings, first.Config.Scrape, a.logger)
	a.inForce = first
	return a, nil
}

// Check reads the files that sources would, in place of Start. It logs their warnings, and returns an error for one that is broken.
func (a *App) Check(ctx context.Context) error {
	for _, source := range a.current().sources() {
		if err := source.Check(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Start runs the modules, and gives the collector its targets.
func (a *App) Start() {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	a.running = true
	a.apply(a.current())
	if simulated := a.options.Simulated; simulated.Rehearse != nil {
		simulated.Rehearse(a.collector)
	}
}

// Stop ends the modules and all requests to engines, and waits for them.
// It gives up on a read that cannot be interrupted, such as that of a credentials file on a dead mount.
func (a *App) Stop() {
	const patience = 5 * time.Second
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		a.reloading.Lock()
		defer a.reloading.Unlock()
		a.running = false
		a.modules.Stop()
		a.collector.Close()
	}()
	select {
	case <-stopped:
	case <-time.After(patience):
		a.logger.Warn("Stopping without waiting for work that is stuck", "waited", patience)
	}
}

// Collector scrapes the targets.
func (a *App) Collector() *collector.Collector { return a.collector }

// Targets tells when the sources have first answered.
func (a *App) Targets() *discovery.Set { return a.targets }

// Mappings returns the mappings in force.
func (a *App) Mappings() *mapping.Set { return a.current().Mappings }

// Config returns the config in force.
func (a *App) Config() *config.Config { return a.current().Config }

func (a *App) current() setup {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.inForce
}
