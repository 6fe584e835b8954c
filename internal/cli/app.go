package cli

import (
	"cmp"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	versioncollector "github.com/prometheus/client_golang/prometheus/collectors/version"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/cleanup"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/target"
	"github.com/inference-exporter/inference_exporter/internal/web"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// app is the running exporter.
type app struct {
	*invocation
	// simulated are the demo's targets.
	simulated []collector.Target
	collector *collector.Collector
	targets   *discovery.Set
	modules   *module.Supervisor
	// cleanupLatch is here so that it outlives every reload.
	cleanupLatch cleanup.Latch

	// reloading lets one reload or stop run at a time. It is apart from mu because a module that is being stopped may need that.
	reloading sync.Mutex
	stopped   bool

	mu          sync.Mutex
	inForce     loaded
	loadedAt    time.Time
	reloadError string
}

// loaded is everything that the files say, checked.
type loaded struct {
	config   *config.Config
	layers   layers
	mappings *mapping.Set
	static   []collector.Target
	modules  *module.Lineup
}

// newApp starts nothing, and has nothing in force until commit.
func (in *invocation) newApp(simulated []collector.Target) *app {
	a := &app{invocation: in, simulated: simulated, modules: module.NewSupervisor(in.logger)}
	a.collector = collector.New(nil, config.Scrape{}, in.logger)
	a.targets = discovery.NewSet(a.collector.SetTargets)
	return a
}

// load changes nothing that is in force.
func (a *app) load() (next loaded, err error) {
	if next.config, err = a.loadConfig(); err != nil {
		return next, err
	}
	if next.layers, err = a.loadLayers(); err != nil {
		return next, err
	}
	a.mu.Lock()
	next.layers.server = a.serverLayerFor(next.config)
	a.mu.Unlock()
	if next.mappings, err = next.layers.combine(); err != nil {
		return next, err
	}
	if next.static, err = staticTargets(next.config.Targets, next.mappings); err != nil {
		return next, err
	}
	next.modules, err = a.modules.Prepare(a.moduleSpecs(next.config))
	return next, err
}

// serverLayerFor keeps the server's mappings while the same server is used in the same way. The caller holds mu.
func (a *app) serverLayerFor(next *config.Config) *mapping.Layer {
	if a.inForce.layers.server == nil || next.GPUStack == nil {
		return nil
	}
	if was, now := a.inForce.config.GPUStack, next.GPUStack; was.Mappings != now.Mappings || was.URL.String() != now.URL.String() {
		return nil
	}
	return a.inForce.layers.server
}

func (a *app) commit(next loaded) {
	a.warnOfSharedEndpoints(next.static)
	a.modules.Switch(next.modules, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		// The server's mappings may have been refreshed since load. If the new files do not fit those, the checked ones serve.
		if refreshed := next.layers; a.serverLayerFor(next.config) != refreshed.server {
			refreshed.server = a.serverLayerFor(next.config)
			if mappings, err := refreshed.combine(); err == nil {
				next.layers, next.mappings = refreshed, mappings
			}
		}
		a.inForce, a.loadedAt, a.reloadError = next, time.Now(), ""
		a.collector.Configure(next.mappings, next.config.Scrape)
		a.targets.Configure(next.config.Labels, append(next.static, a.simulated...), sourcesOf(next.config))
	})
}

// warnOfSharedEndpoints tells of the static targets that merging drops. Other sources list theirs in their status.
func (a *app) warnOfSharedEndpoints(static []collector.Target) {
	firstAt := map[string]string{}
	for _, t := range static {
		endpoint := target.Endpoint(t.URL)
		if firstAt[endpoint] = cmp.Or(firstAt[endpoint], t.Name); firstAt[endpoint] != t.Name {
			a.logger.Warn("Target is left out because another has the same URL", "target", t.Name, "other", firstAt[endpoint])
		}
	}
}

func (a *app) reload() error {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	if a.stopped {
		return nil
	}
	next, err := a.load()
	if err != nil {
		a.logger.Error("Reload failed, so the last good configuration stays", "err", err)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.reloadError = err.Error()
		return err
	}
	a.commit(next)
	a.logger.Info("Reloaded the configuration")
	return nil
}

func (a *app) stop() {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	a.stopped = true
	a.modules.Stop()
	a.collector.Close()
}

// useServerMappings puts the GPUStack server's config in force. On an error nothing changes.
func (a *app) useServerMappings(mode config.MappingsMode, current, defaults []byte) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	next := a.inForce
	if mode == config.MappingsReplace {
		next.layers.server, err = mapping.Replace(current)
	} else {
		next.layers.server, err = mapping.Overlay(current, defaults)
	}
	if err != nil {
		return err
	}
	if next.mappings, err = next.layers.combine(); err != nil {
		return err
	}
	a.inForce = next
	a.collector.Configure(next.mappings, next.config.Scrape)
	return nil
}

func (a *app) configStatus() web.ConfigStatus {
	a.mu.Lock()
	defer a.mu.Unlock()
	return web.ConfigStatus{
		File: a.configFile, LoadedAt: a.loadedAt, ReloadError: a.reloadError,
		Mappings: a.inForce.mappings.Layers(), Runtimes: runtimeNames(a.inForce.mappings),
		Prefix: a.mappingOptions.Prefix, AlignBuckets: a.mappingOptions.AlignBuckets,
	}
}

func (a *app) ownMetrics() *prometheus.Registry {
	gauge := func(name, help string, value func() float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Namespace: programName, Name: name, Help: help}, func() float64 {
			a.mu.Lock()
			defer a.mu.Unlock()
			return value()
		})
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		a.targets, a.modules, versioncollector.NewCollector(programName),
		collectors.NewGoCollector(), newProcessCollector(),
		gauge("config_last_reload_successful", "Whether the last attempt to load the config and mappings files worked.", func() float64 {
			if a.reloadError != "" {
				return 0
			}
			return 1
		}),
		gauge("config_last_reload_success_timestamp_seconds", "When the files in force were loaded.", func() float64 { return float64(a.loadedAt.Unix()) }),
	)
	return registry
}
