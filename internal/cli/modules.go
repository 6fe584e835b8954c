package cli

import (
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

// moduleSpecs lists the background parts that a config turns on, in the order they start.
func (a *app) moduleSpecs(cfg *config.Config) []module.Spec {
	var specs []module.Spec
	if cfg.GPUStack != nil {
		specs = append(specs, a.gpustackSpec(cfg.GPUStack))
	}
	if cfg.Kubernetes != nil {
		specs = append(specs, a.kubernetesSpec(*cfg.Kubernetes))
	}
	if cfg.FileSD != nil {
		specs = append(specs, a.fileSDSpec(*cfg.FileSD))
	}
	if cfg.Registration != nil {
		specs = append(specs, a.registrationSpec(*cfg.Registration))
	}
	if cfg.Cleanup != nil {
		specs = append(specs, a.cleanupSpec(cfg))
	}
	return specs
}

// sourcesOf lists the sources of targets that a config turns on, besides its own list.
func sourcesOf(cfg *config.Config) []discovery.Source {
	var sources []discovery.Source
	for source, on := range map[discovery.Source]bool{
		discovery.GPUStack:     cfg.GPUStack != nil,
		discovery.Kubernetes:   cfg.Kubernetes != nil,
		discovery.File:         cfg.FileSD != nil,
		discovery.Registration: cfg.Registration != nil,
	} {
		if on {
			sources = append(sources, source)
		}
	}
	return sources
}
