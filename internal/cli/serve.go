package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/prometheus/common/version"
	toolkit "github.com/prometheus/exporter-toolkit/web"

	"github.com/inference-exporter/inference_exporter/internal/web"
)

func (in *invocation) serveCommand(ctx context.Context) error {
	// A little more CPU for a smaller process, since a sidecar's memory is reserved on every node.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(75)
	}
	return in.newApp(nil).serve(ctx, func(net.Addr) {})
}

// serve runs until ctx ends. It calls listening for each address, from any goroutine, once the app is ready.
func (a *app) serve(ctx context.Context, listening func(net.Addr)) error {
	defer a.stop()
	first, err := a.load()
	if err != nil {
		return err
	}
	if err := toolkit.Validate(*a.web.WebConfigFile); err != nil {
		return fmt.Errorf("web config file %s: %w", *a.web.WebConfigFile, err)
	}
	if a.checkOnly {
		fmt.Fprintln(a.Stdout, "The configuration is valid.")
		return nil
	}
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)

	a.logger.Info("Starting", "version", version.Info(), "build_context", version.BuildContext())
	if len(first.static)+len(a.simulated)+len(sourcesOf(first.config)) == 0 {
		a.logger.Warn("There are no targets", "advice", "Add one with --target host:port, or use --config.file or --gpustack.url. The demo command needs no engine.")
	} else if a.simulated == nil {
		a.logger.Info("Engines will be asked on each request for /metrics", "static_targets", len(first.static))
	}
	a.commit(first)
	server, err := a.newServer(listening)
	if err != nil {
		return err
	}
	failed := make(chan error, 1)
	go func() { failed <- toolkit.ListenAndServe(server, a.web, a.logger) }()
	for {
		select {
		case <-hangUps:
			_ = a.reload() // It has logged the error.
		case err := <-failed:
			return err
		case <-ctx.Done():
			a.drain(server)
			return nil
		}
	}
}

func (a *app) newServer(listening func(net.Addr)) (*http.Server, error) {
	routes := &web.Server{
		Collector: a.collector, Modules: a.modules, Own: a.ownMetrics(), Config: a.configStatus,
		Simulated: a.simulated != nil, Logger: a.logger,
	}
	if a.enableLifecycle {
		routes.Reload = a.reload
	}
	handler, err := routes.Handler()
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: 5 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(a.logger.Handler(), slog.LevelDebug),
		BaseContext: func(listener net.Listener) context.Context {
			listening(listener.Addr())
			return context.Background()
		},
	}, err
}

// drain lets the scrapes in flight finish.
func (a *app) drain(server *http.Server) {
	a.logger.Info("Stopping")
	a.mu.Lock()
	patience := a.inForce.config.Scrape.Timeout + time.Second
	a.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		server.Close()
	}
}
