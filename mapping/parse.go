package mapping

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// These keep a layer quick to combine, for which its runtimes and rules are compared with each other.
const (
	maxRuntimes      = 1000
	maxGPUStackRules = 2000
)

// Layer is one mappings file, or the GPUStack server's config. It is immutable.
type Layer struct {
	name  string
	apply func(*Set) error
}

// Parse reads a file in this project's format or in GPUStack's. The name is for messages.
// Mistakes that depend on other layers are found by New.
func Parse(name string, data []byte) (*Layer, error) {
	root, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	if root.Key("gpustack_metrics").Present() || root.Key("runtime_mapping").Present() {
		config, err := parseGPUStack(root)
		return &Layer{name, config.applyAsFile}, err
	}
	file, err := parseFile(root)
	return &Layer{name, file.apply}, err
}

// file is a layer in this project's format.
type file struct {
	searchPaths []string
	families    []familyEdit
	runtimes    []runtimeEdit
	gpuSources  []gpuSourceEdit
}

// familyEdit declares a family, or changes the keys that it gives.
type familyEdit struct {
	at      yamlfile.Node
	name    string
	Type    string    `yaml:"type"`
	Help    string    `yaml:"help"`
	Labels  []string  `yaml:"labels"`
	Combine string    `yaml:"combine"`
	Minimum *float64  `yaml:"minimum"`
	Buckets []float64 `yaml:"buckets"`
}

func parseFile(root yamlfile.Node) (*file, error) {
	spec := struct {
		Version     int           `yaml:"version"`
		SearchPaths []string      `yaml:"search_paths"`
		Metrics     yamlfile.Node `yaml:"metrics"`
		Runtimes    yamlfile.Node `yaml:"runtimes"`
		GPUSources  yamlfile.Node `yaml:"gpu_sources"`
		// Replaceable has no effect. A stored file may have it.
		Replaceable yamlfile.Node `yaml:"replaceable"`
	}{Version: 1}
	if err := root.Decode(&spec); err != nil {
		return nil, err
	}
	if spec.Version != 1 {
		return nil, root.Key("version").Errorf("this release reads version 1")
	}
	metrics, err := spec.Metrics.Entries()
	if err := cmp.Or(err, root.Key("search_paths").Each(checkPath)); err != nil {
		return nil, err
	}
	if len(spec.Runtimes.Items()) > maxRuntimes {
		return nil, spec.Runtimes.Errorf("more runtimes than the limit of %d", maxRuntimes)
	}
	parsed := &file{searchPaths: spec.SearchPaths}
	for _, entry := range metrics {
		edit := familyEdit{at: entry.Key, name: entry.Key.Text()}
		if err := cmp.Or(entry.Value.Decode(&edit), edit.check(entry.Value)); err != nil {
			return nil, err
		}
		parsed.families = append(parsed.families, edit)
	}
	for _, item := range spec.Runtimes.Items() {
		edit, err := parseRuntime(item)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(parsed.runtimes, func(earlier runtimeEdit) bool { return strings.EqualFold(earlier.Name, edit.Name) }) {
			return nil, item.Errorf("runtime %q is in this file twice", edit.Name)
		}
		parsed.runtimes = append(parsed.runtimes, edit)
	}
	if parsed.gpuSources, err = parseGPUSources(spec.GPUSources); err != nil {
		return nil, err
	}
	return parsed, nil
}

func (e *familyEdit) check(at yamlfile.Node) error {
	e.Type, e.Combine = strings.ToLower(e.Type), strings.ToLower(e.Combine)
	if err := checkMetricName(e.at); err != nil {
		return err
	}
	switch {
	case !slices.Contains([]string{"", "gauge", "counter", "histogram", "summary", "info"}, e.Type):
		return at.Key("type").Errorf("%q is not one of gauge, counter, histogram, summary and info", e.Type)
	case !slices.Contains([]string{"", "sum", "max"}, e.Combine):
		return at.Key("combine").Errorf("%q is neither sum nor max", e.Combine)
	case slices.ContainsFunc(e.Buckets, func(bound float64) bool { return !isFinite(bound) }):
		return at.Key("buckets").Errorf("bounds must be finite; +Inf is added")
	}
	return at.Key("labels").Each(func(label yamlfile.Node) error {
		if naming.IsReservedFromFamilies(label.Text()) {
			return label.Errorf("label %q is set by the exporter", label.Text())
		}
		return checkLabelName(label)
	})
}

func isFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

func checkLabelName(at yamlfile.Node) error {
	if err := naming.CheckLabelName(at.Text()); err != nil {
		return at.Errorf("%w", err)
	}
	return nil
}

func checkPath(at yamlfile.Node) error {
	if path := at.Text(); !strings.HasPrefix(path, "/") || strings.ContainsAny(path, "?# ") {
		return at.Errorf("expected a path such as /metrics, with no query")
	}
	return nil
}

func (f *file) apply(s *Set) error {
	s.searchPaths = yamlfile.ListOr(f.searchPaths, s.searchPaths)
	for _, edit := range f.families {
		if _, err := s.editFamily(edit); err != nil {
			return err
		}
	}
	earlier := len(s.runtimes)
	for _, edit := range f.runtimes {
		if err := edit.apply(s); err != nil {
			return err
		}
	}
	// A user's runtime is often a fork that also carries a built-in one's names, so it is tried first.
	s.runtimes = slices.Concat(s.runtimes[earlier:], s.runtimes[:earlier])
	return s.gpus.applyGPUSources(f.gpuSources)
}

func suffixOf(kind page.Type) string {
	return map[page.Type]string{page.Counter: "_total", info: "_info"}[kind]
}
