// Package gpustack follows a GPUStack server on behalf of one worker. It finds the worker's model instances,
// knows the server's backends and mappings, and stores the versions that engines report.
package gpustack

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
)

// debounce makes one refresh of the many events that starting a model causes.
const debounce = 500 * time.Millisecond

// Modules builds the modules of the gpustack section.
func Modules(settings *config.GPUStack, env discovery.Env, useMappings UseMappings) ([]module.Module, error) {
	client, err := api.NewClient(settings)
	if err != nil {
		return nil, err
	}
	s := &source{client: client, settings: settings, backends: newBackendCache(client, env.Logger)}
	modules := []module.Module{s.newModule(env), s.backends}
	if settings.WriteVersion {
		s.versions = newVersionWriter(client, env.Logger)
		modules = append(modules, s.versions)
	}
	if settings.Mappings != config.MappingsIgnore {
		modules = append(modules, newMappingsRefresher(client, settings.Mappings, useMappings, env.Logger))
	}
	return modules, nil
}

func newLoop(client *api.Client, task module.Task, logger *slog.Logger) *module.Loop {
	refresh := task.Refresh
	task.Refresh = func(ctx context.Context) error { return waitIfNoToken(refresh(ctx)) }
	task.Debounce, task.Close = debounce, client.Close
	return module.NewLoop(task, logger)
}

// waitIfNoToken tells a worker that has yet to register from a failure.
func waitIfNoToken(err error) error {
	if errors.Is(err, api.ErrNoToken) {
		return module.WaitingError{For: "the token file, which the worker writes once it has registered", Cause: err}
	}
	return err
}

// newWatch hints at the events that matter, and at any that cannot be read.
func newWatch(client *api.Client, route string, retry backoff.Backoff, matters func(api.Event) bool) module.Watch {
	follow := func(ctx context.Context, connected, hint func()) error {
		return waitIfNoToken(client.Watch(ctx, route, connected, func(event api.Event) {
			if event.Type == api.Unreadable || matters(event) {
				hint()
			}
		}))
	}
	return module.Watch{Name: route, Follow: follow, Retry: retry}
}
