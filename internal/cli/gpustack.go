package cli

import (
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/gpustack"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

func (a *app) gpustackSpec(settings *config.GPUStack) module.Spec {
	return module.NewSpec("gpustack", settings, func(settings *config.GPUStack) ([]module.Module, error) {
		useMappings := func(current, defaults []byte) error { return a.useServerMappings(settings.Mappings, current, defaults) }
		return gpustack.Modules(settings, a.targets, useMappings, a.logger)
	})
}
