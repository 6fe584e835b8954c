package app

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	versioncollector "github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/common/version"
	toolkit "github.com/prometheus/exporter-toolkit/web"

	"github.com/inference-exporter/inference_exporter/internal/live/watch"
	"github.com/inference-exporter/inference_exporter/internal/openfiles"
	"github.com/inference-exporter/inference_exporter/internal/web"
)

// Name is the program's, and the prefix of its own metrics.
const Name = "inference_exporter"

// WebOptions say how an App is served.
type WebOptions struct {
	// Toolkit has the addresses to listen on, and the file for TLS and basic auth.
	Toolkit         *toolkit.FlagConfig
	EnableLifecycle bool
	// MaxRequests is how many whole pages may be written at once, or 0 for no limit.
	MaxRequests uint16
	// Listening, if set, is called for each address, from any goroutine, once the App is ready.
	Listening func(net.Addr)
}

// Serve starts the App, and serves it until ctx ends. SIGHUP reloads it.
func (a *App) Serve(ctx context.Context, options WebOptions) error {
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)

	a.logStart()
	a.Start()
	server, err := a.newServer(options)
	if err != nil {
		return err
	}
	failed := make(chan error, 1)
	go func() { failed <- toolkit.ListenAndServe(server, options.Toolkit, a.logger) }()
	ctx, stopReloading := context.WithCancel(ctx)
	defer stopReloading()
	go a.reloadOn(ctx, hangUps)
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		a.drain(server)
		return nil
	}
}

// reloadOn has a goroutine of its own, so that a reload which is stuck on a file does not keep the exporter from stopping.
func (a *App) reloadOn(ctx context.Context, hangUps <-chan os.Signal) {
	for {
		select {
		case <-hangUps:
			_ = a.Reload() // It has logged the error.
		case <-ctx.Done():
			return
		}
	}
}

func (a *App) logStart() {
	a.logger.Info("Starting", "version", version.Info(), "build_context", version.BuildContext())
	switch first := a.current(); {
	case a.options.Simulated.isOn(): // The demo prints a banner.
	case len(first.static) == 0 && len(first.sources()) == 0:
		a.logger.Warn("There are no targets",
			"advice", "Use --discover, --target host:port, --config.file or --gpustack.url. The demo command needs no engine.")
	default:
		a.logger.Info("Engines will be scraped on each request for /metrics", "static_targets", len(first.static))
	}
}

func (a *App) newServer(options WebOptions) (*http.Server, error) {
	handler, err := a.Handler(options)
	if err != nil {
		return nil, err
	}
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		IdleTimeout:       5 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ConnState:         web.LimitConnections(openfiles.Divide().Clients),
		ErrorLog:          slog.NewLogLogger(a.logger.Handler(), slog.LevelDebug),
		BaseContext: func(listener net.Listener) context.Context {
			if options.Listening != nil {
				options.Listening(listener.Addr())
			}
			return context.Background()
		},
	}, nil
}

// Handler returns all the routes.
func (a *App) Handler(options WebOptions) (http.Handler, error) {
	routes := &web.Server{
		Collector:   a.collector,
		Targets:     a.targets,
		Modules:     a.modules,
		Watcher:     a.Watcher(watch.SharedInterval),
		Own:         a.ownMetrics(),
		Config:      a.configStatus,
		Simulated:   a.options.Simulated.isOn(),
		Logger:      a.logger,
		MaxRequests: int(options.MaxRequests),
	}
	if options.EnableLifecycle {
		routes.Reload = a.Reload
	}
	return routes.Handler()
}

// drain lets the scrapes in flight finish.
func (a *App) drain(server *http.Server) {
	a.logger.Info("Stopping")
	ctx, cancel := context.WithTimeout(context.Background(), a.Config().Scrape.Timeout+time.Second)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		server.Close()
	}
}

func (a *App) configStatus() web.ConfigStatus {
	a.mu.Lock()
	defer a.mu.Unlock()
	return web.ConfigStatus{
		File:         a.options.ConfigFile,
		LoadedAt:     a.loadedAt,
		ReloadError:  a.reloadError,
		Warnings:     a.inForce.warnings,
		Mappings:     a.inForce.Mappings.Layers(),
		Runtimes:     runtimeNames(a.inForce.Mappings),
		Prefix:       a.options.MappingOptions.Prefix,
		AlignBuckets: a.options.MappingOptions.AlignBuckets,
	}
}

func (a *App) ownMetrics() *prometheus.Registry {
	gauge := func(name, help string, value func() float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Namespace: Name, Name: name, Help: help}, func() float64 {
			a.mu.Lock()
			defer a.mu.Unlock()
			return value()
		})
	}
	reloadSuccessful := func() float64 {
		if a.reloadError != "" {
			return 0
		}
		return 1
	}
	loadedAt := func() float64 { return float64(a.loadedAt.Unix()) }

	registry := prometheus.NewRegistry()
	registry.MustRegister(
		a.targets,
		a.modules,
		versioncollector.NewCollector(Name),
		collectors.NewGoCollector(),
		newProcessCollector(),
		gauge("config_last_reload_successful", "Whether the last attempt to load the config and mappings files worked.", reloadSuccessful),
		gauge("config_last_reload_success_timestamp_seconds", "When the config and mappings files in use were loaded, as a Unix time.", loadedAt),
	)
	return registry
}
