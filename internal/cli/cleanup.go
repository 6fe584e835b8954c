package cli

import (
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/cleanup"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

func (a *app) cleanupSpec(cfg *config.Config) module.Spec {
	type settings struct {
		cleanup *config.Cleanup
		server  *config.GPUStack
	}
	return module.NewSpec("cleanup", settings{cfg.Cleanup, cfg.GPUStack}, func(s settings) ([]module.Module, error) {
		cleaner, err := cleanup.New(s.cleanup, s.server, &a.cleanupLatch, a.logger.With("module", "cleanup"))
		if err != nil {
			return nil, err
		}
		return []module.Module{cleaner}, nil
	})
}
