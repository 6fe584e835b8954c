package cli

import (
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery/filesd"
	"github.com/inference-exporter/inference_exporter/internal/discovery/kubernetes"
	"github.com/inference-exporter/inference_exporter/internal/discovery/registration"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

func (a *app) kubernetesSpec(settings config.Kubernetes) module.Spec {
	return module.NewSpec("kubernetes", settings, func(settings config.Kubernetes) ([]module.Module, error) {
		source, err := kubernetes.New(settings, a.targets, a.logger.With("module", "kubernetes"))
		if err != nil {
			return nil, err
		}
		return []module.Module{source}, nil
	})
}

func (a *app) fileSDSpec(settings config.FileSD) module.Spec {
	return module.NewSpec("file_sd", settings, func(settings config.FileSD) ([]module.Module, error) {
		return []module.Module{filesd.New(settings, a.targets, a.logger.With("module", "file_sd"))}, nil
	})
}

func (a *app) registrationSpec(settings config.Registration) module.Spec {
	return module.NewSpec("registration", settings, func(settings config.Registration) ([]module.Module, error) {
		return []module.Module{registration.New(settings, a.targets, a.logger.With("module", "registration"))}, nil
	})
}
