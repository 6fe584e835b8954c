package app

import (
	"time"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/cleanup"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/docker"
	"github.com/inference-exporter/inference_exporter/internal/discovery/filesd"
	"github.com/inference-exporter/inference_exporter/internal/discovery/gpustack"
	"github.com/inference-exporter/inference_exporter/internal/discovery/kubernetes"
	"github.com/inference-exporter/inference_exporter/internal/discovery/processes"
	"github.com/inference-exporter/inference_exporter/internal/discovery/registration"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

// sections is the table of the config's sections. Their modules start in this order.
// It is also the sources' order of precedence: of two targets with one endpoint, that of the earlier row is scraped.
func (a *App) sections(cfg *config.Config) []module.Section {
	if a.options.WatchOnly {
		cfg = watchOnly(*cfg)
	}
	return []module.Section{
		module.NewSection("gpustack", cfg.GPUStack, a.newGPUStack),
		source(a, "kubernetes", cfg.Kubernetes, kubernetes.New),
		source(a, "file_sd", cfg.FileSD, filesd.New),
		source(a, "registration", cfg.Registration, registration.New),
		source(a, "docker", dockerSettingsOf(cfg), newDocker),
		source(a, "processes", cfg.Processes, processes.New),
		module.NewSection("cleanup", cleanupSettingsOf(cfg), a.newCleaner),
	}
}

// source is the row of a section that is one source of targets.
func source[S any](a *App, key string, settings *S, build func(*S, discovery.Env) (*discovery.Module, error)) module.Section {
	return module.NewSection(key, settings, func(settings *S) ([]module.Module, error) {
		return only(build(settings, a.discoveryEnv()))
	})
}

func only(m module.Module, err error) ([]module.Module, error) {
	if err != nil {
		return nil, err
	}
	return []module.Module{m}, nil
}

func (a *App) discoveryEnv() discovery.Env {
	return discovery.Env{Targets: a.targets, Mappings: a.Mappings, Now: time.Now, Logger: a.logger}
}

// sources are the modules that find targets, in order of precedence.
func (s setup) sources() []*discovery.Module {
	var sources []*discovery.Module
	for _, m := range s.modules.Modules() {
		if source, isSource := m.(*discovery.Module); isSource {
			sources = append(sources, source)
		}
	}
	return sources
}

func (a *App) newGPUStack(settings *config.GPUStack) ([]module.Module, error) {
	return gpustack.Modules(settings, a.discoveryEnv(), a.useServerLayer)
}

// dockerSettings has the place of the processes too, where the source checks who holds a port.
type dockerSettings struct {
	docker   *config.Docker
	procPath string
}

func dockerSettingsOf(cfg *config.Config) *dockerSettings {
	if cfg.Docker == nil {
		return nil
	}
	return &dockerSettings{cfg.Docker, cfg.ProcPath()}
}

func newDocker(settings *dockerSettings, env discovery.Env) (*discovery.Module, error) {
	return docker.New(settings.docker, settings.procPath, env)
}

// cleanupSettings has the server too, so that a change to either starts the cleaner anew.
type cleanupSettings struct {
	cleanup *config.Cleanup
	server  *config.GPUStack
}

func cleanupSettingsOf(cfg *config.Config) *cleanupSettings {
	if cfg.Cleanup == nil {
		return nil
	}
	return &cleanupSettings{cfg.Cleanup, cfg.GPUStack}
}

func (a *App) newCleaner(settings *cleanupSettings) ([]module.Module, error) {
	return only(cleanup.New(settings.cleanup, settings.server, &a.workerGuard, a.logger))
}
