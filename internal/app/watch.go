package app

import (
	"time"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/live/watch"
)

// Watcher returns a live view of the targets, which scrapes at most once in each interval.
func (a *App) Watcher(interval time.Duration) *watch.Watcher {
	return &watch.Watcher{
		Collector: a.collector, Modules: a.modules, Simulated: a.options.Simulated.isOn(), Interval: interval,
		ConfigWarnings: func() []string { return a.current().warnings },
	}
}

// HasSources reports whether anything names targets, or looks for them.
func (a *App) HasSources() bool {
	s := a.current()
	return len(s.static)+len(a.options.Simulated.Targets)+len(s.sources()) > 0
}

// watchOnly leaves out what changes anything elsewhere, since top is often given the config of an exporter that is running.
// It also leaves out registration, which needs a server.
func watchOnly(cfg config.Config) *config.Config {
	cfg.Cleanup, cfg.Registration = nil, nil
	if cfg.GPUStack != nil {
		cfg.GPUStack = new(*cfg.GPUStack)
		cfg.GPUStack.WriteVersion = false
	}
	return &cfg
}
