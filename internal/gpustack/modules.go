package gpustack

import (
	"log/slog"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

// Modules builds the background parts of the gpustack section.
func Modules(settings *config.GPUStack, targets *discovery.Set, useMappings UseMappings, logger *slog.Logger) ([]module.Module, error) {
	client, err := NewClient(settings)
	if err != nil {
		return nil, err
	}
	backends := newBackendCache(client, logger)
	finder := newFinder(client, settings, targets, backends, logger)
	modules := []module.Module{finder, backends}
	if settings.WriteVersion {
		finder.versions = newVersionWriter(client, logger)
		modules = append(modules, finder.versions)
	}
	if settings.Mappings != config.MappingsIgnore {
		modules = append(modules, newMappingsRefresher(client, settings.Mappings, useMappings, logger))
	}
	return modules, nil
}
