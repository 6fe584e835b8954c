package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// layers are the mappings from each place.
type layers struct {
	options mapping.Options
	builtIn *mapping.Layer
	// server is nil until GPUStack's have been fetched.
	server *mapping.Layer
	files  []*mapping.Layer
}

func (in *invocation) loadLayers() (layers, error) {
	builtIn, err := mapping.Parse("built-in mappings.yaml", in.Mappings)
	if err != nil {
		return layers{}, err
	}
	l := layers{options: in.mappingOptions, builtIn: builtIn}
	for _, path := range in.mappingsFiles {
		data, err := yamlfile.Read(path)
		if err != nil {
			return layers{}, fmt.Errorf("mappings file: %w", err)
		}
		layer, err := mapping.Parse(path, data)
		if err != nil {
			return layers{}, err
		}
		l.files = append(l.files, layer)
	}
	return l, nil
}

func (l layers) combine() (*mapping.Set, error) {
	all := []*mapping.Layer{l.builtIn}
	if l.server != nil {
		all = append(all, l.server)
	}
	return mapping.New(l.options, append(all, l.files...)...)
}

func runtimeNames(mappings *mapping.Set) []string {
	var names []string
	for _, runtime := range mappings.Runtimes() {
		names = append(names, runtime.Name)
	}
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return names
}

func checkRuntime(name string, mappings *mapping.Set) error {
	if name != "" && mappings.Runtime(name) == nil {
		return fmt.Errorf("unknown runtime %q; the runtimes are %s", name, strings.Join(runtimeNames(mappings), ", "))
	}
	return nil
}

func staticTargets(targets []config.Target, mappings *mapping.Set) ([]collector.Target, error) {
	var static []collector.Target
	for _, t := range targets {
		if err := checkRuntime(t.Runtime, mappings); err != nil {
			return nil, fmt.Errorf("%s: %w", t.Place, err)
		}
		static = append(static, collector.Target{
			Name: t.Name, URL: t.URL.URL, Labels: t.Labels, HTTPClient: t.HTTPClient,
			Runtime: t.Runtime, Version: t.Version, VersionURL: t.VersionURL.URL,
		})
	}
	return static, nil
}
