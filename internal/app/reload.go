package app

import (
	"fmt"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// Reload reads the files again. It builds everything before it swaps anything, so an error changes nothing.
func (a *App) Reload() error {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	if !a.running {
		return nil
	}
	next, err := a.load()
	if err != nil {
		a.logger.Error("Reload failed, so the last good configuration stays in use", "err", err)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.reloadError = err.Error()
		return err
	}
	a.apply(next)
	a.logger.Info("Reloaded the configuration")
	return nil
}

// load changes nothing that is in force.
func (a *App) load() (setup, error) {
	files, err := a.options.read()
	if err != nil {
		return setup{}, err
	}
	inForce := a.current()
	if err := files.checkNoneEmptied(inForce.Files); err != nil {
		return setup{}, err
	}
	if files, err = files.withServerLayer(inForce.serverLayerFor(files.Config)); err != nil {
		return setup{}, err
	}
	static, err := files.StaticTargets()
	if err != nil {
		return setup{}, err
	}
	modules, err := a.modules.Prepare(a.sections(files.Config))
	if err != nil {
		return setup{}, err
	}
	return setup{Files: files, static: static, modules: modules}, nil
}

// serverLayerFor keeps the GPUStack server's mappings while the same server is used in the same way.
func (f Files) serverLayerFor(next *config.Config) *mapping.Layer {
	if f.server == nil || next.GPUStack == nil {
		return nil
	}
	was, now := f.Config.GPUStack, next.GPUStack
	if was.Mappings != now.Mappings || was.URL.String() != now.URL.String() {
		return nil
	}
	return f.server
}

func (a *App) apply(next setup) {
	next.warnings = append(a.warnOfSharedEndpoints(next.static), a.warnOfNoGPUSource(next.Config)...)
	a.modules.Switch(next.modules, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		// The server's mappings may have been refreshed since load. If the new files do not fit those, the checked ones serve.
		if latest := a.inForce.serverLayerFor(next.Config); latest != next.server {
			if files, err := next.withServerLayer(latest); err == nil {
				next.Files = files
			}
		}
		a.putInForce(next)
		a.loadedAt, a.reloadError = time.Now(), ""
		a.targets.Configure(next.Config.Labels, slices.Concat(next.static, a.options.Simulated.Targets), next.sources())
	})
}

// putInForce is called with mu held.
func (a *App) putInForce(next setup) {
	a.inForce = next
	a.collector.Configure(collector.Settings{
		Mappings: next.Mappings, Limits: next.Config.Scrape, Objectives: next.Config.Objectives, GPUs: a.options.Simulated.gpuOptions(next.GPUOptions()),
		Window: a.options.Window, Now: a.options.Simulated.Clock,
	})
	// What a source finds may depend on the mappings.
	for _, source := range next.sources() {
		source.Hint()
	}
}

// useServerLayer puts the GPUStack server's mappings in force. On an error nothing changes.
func (a *App) useServerLayer(server *mapping.Layer) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	next := a.inForce
	files, err := next.withServerLayer(server)
	if err != nil {
		return err
	}
	next.Files = files
	a.putInForce(next)
	return nil
}

// warnOfNoGPUSource also returns its warning, for the views.
func (a *App) warnOfNoGPUSource(cfg *config.Config) []string {
	namesGPUs := slices.ContainsFunc(cfg.Targets, func(t config.Target) bool { return len(t.GPUs) > 0 })
	if (namesGPUs || cfg.GPUs != nil) && !cfg.GPUs.HasSource() {
		const problem, advice = "The config has GPU settings, but no source of GPU readings", "Set gpus.url or gpus.nvidia_smi."
		a.logger.Warn(problem, "advice", advice)
		return []string{problem + ". " + advice}
	}
	return nil
}

// warnOfSharedEndpoints does the same for the static targets that merging drops. Other sources list theirs in their status.
func (a *App) warnOfSharedEndpoints(static []collector.Target) (warnings []string) {
	nameAt := map[string]string{}
	for _, t := range static {
		endpoint := targeturl.Endpoint(t.URL)
		if first, taken := nameAt[endpoint]; taken {
			a.logger.Warn("Target is left out because another has the same URL", "target", t.Name, "other", first)
			warnings = append(warnings, fmt.Sprintf("The target %s is left out because %s has the same URL.", t.Name, first))
		} else {
			nameAt[endpoint] = t.Name
		}
	}
	return warnings
}
