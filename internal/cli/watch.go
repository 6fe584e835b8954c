package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/app"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/live/watch"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/kube"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

// discoveryPatience is how long a command waits for its sources' first answers. One that is later shows as waiting.
const discoveryPatience = 5 * time.Second

func (in *invocation) namesTargets() bool {
	return in.inputs.ConfigFile != "" || in.inputs.ConfigFlags.Discover || len(in.inputs.ConfigFlags.Targets) > 0
}

// otherExporter reads the value of --exporter.
func (in *invocation) otherExporter(text string) (*url.URL, error) {
	if in.namesTargets() {
		return nil, errors.New("--exporter shows that exporter's own targets, so it cannot be used with --target, --discover or --config.file")
	}
	address, err := targeturl.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("--exporter: %w", err)
	}
	return address, nil
}

// ownWatch is an exporter that a command runs for itself, and that serves nothing.
type ownWatch struct {
	*app.App
	watcher    *watch.Watcher
	interval   time.Duration
	discovers  bool
	discovered sync.Once
}

// watchEngines discovers them if nothing names any. Stop the result when done.
func (in *invocation) watchEngines(simulated app.Simulation, window time.Duration) (*ownWatch, error) {
	// A log line would tear the screen, and the view says all that the log would.
	silent := slog.New(slog.DiscardHandler)
	kube.LogTo(silent)
	in.tuneRuntime()
	options := app.Options{Inputs: in.inputs, Simulated: simulated, WatchOnly: true, Window: window, Logger: silent}
	exporter, err := app.New(options)
	if err == nil && !exporter.HasSources() {
		exporter.Stop()
		options.ConfigFlags.Discover = true
		exporter, err = app.New(options)
	}
	if err != nil {
		return nil, err
	}
	exporter.Start()
	interval := max(min(time.Second, window/2), window/history.ScrapesPerWindow)
	return &ownWatch{App: exporter, watcher: exporter.Watcher(interval), interval: interval, discovers: options.ConfigFlags.Discover}, nil
}

// overtime is how much longer than a window it takes to be sure of an engine that is slow, or is getting into trouble.
func (w *ownWatch) overtime() time.Duration { return w.Collector().Timeout() + w.interval }

func (w *ownWatch) feed(ctx context.Context) (live.Report, error) {
	w.discovered.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, discoveryPatience)
		defer cancel()
		_ = w.Targets().AwaitComplete(ctx) // The source's status says that it is late.
	})
	w.watcher.Refresh(ctx)
	report := w.watcher.Report()
	if len(report.Targets) == 0 && w.discovers && w.Config().Docker == nil {
		report.Sources = append(slices.Clip(report.Sources), module.Status{
			Name: "docker", State: module.OK, Summary: "No containers were searched, because there is no socket at DOCKER_HOST or in its usual place.",
		})
	}
	return report, nil
}
