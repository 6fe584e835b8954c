package mapping

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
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
// It checks the syntax. What the keys say depends on the other layers, and is checked by New.
func Parse(name string, data []byte) (*Layer, error) {
	root, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	if root.Key("gpustack_metrics").Present() || root.Key("runtime_mapping").Present() {
		config, err := parseGPUStack(root)
		return &Layer{name, config.applyAsFile}, err
	}
	return fileLayer(name, bytes.Clone(data)), nil
}

// fileLayer parses its file again for each Set. Parsed, a file takes many times its size.
func fileLayer(name string, data []byte) *Layer {
	return &Layer{name, func(s *Set) error {
		root, err := yamlfile.Parse(name, data)
		if err != nil {
			return err
		}
		return s.applyFile(root)
	}}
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

func (s *Set) applyFile(root yamlfile.Node) error {
	spec := struct {
		Version      int           `yaml:"version"`
		SearchPaths  []string      `yaml:"search_paths"`
		ReportLabels []string      `yaml:"report_labels"`
		Launches     launch.Reader `yaml:",inline"`
		Metrics      yamlfile.Node `yaml:"metrics"`
		Runtimes     yamlfile.Node `yaml:"runtimes"`
		GPUSources   yamlfile.Node `yaml:"gpu_sources"`
		// Replaceable has no effect. A stored file may have it.
		Replaceable yamlfile.Node `yaml:"replaceable"`
	}{Version: 1, SearchPaths: s.searchPaths, ReportLabels: s.reportLabels, Launches: s.launches}
	if err := root.Decode(&spec); err != nil {
		return err
	}
	if spec.Version != 1 {
		return root.Key("version").Errorf("must be 1, the only version that this release reads")
	}
	s.searchPaths, s.reportLabels, s.launches = spec.SearchPaths, spec.ReportLabels, spec.Launches
	return cmp.Or(
		root.Key("search_paths").Each(checkPath),
		spec.Metrics.EachEntry(s.applyFamily),
		s.applyList(spec.Runtimes, "runtime", s.applyRuntime),
		s.gpus.applyList(spec.GPUSources, "GPU source", s.gpus.applyGPUSource),
	)
}

func (s *Set) applyFamily(name, keys yamlfile.Node) error {
	edit := familyEdit{at: name, name: name.Text()}
	err := cmp.Or(keys.Decode(&edit), edit.check(keys))
	if err == nil {
		_, err = s.editFamily(edit)
	}
	return err
}

// applyList lays a file's runtimes, or its GPU sources, over those of s.
func (s *Set) applyList(list yamlfile.Node, kind string, apply func(*Runtime, yamlfile.Node) error) error {
	if len(list.Items()) > maxRuntimes {
		return list.Errorf("more %ss than the limit of %d", kind, maxRuntimes)
	}
	earlier, seen := len(s.runtimes), map[*Runtime]bool{}
	err := list.Each(func(item yamlfile.Node) error {
		name := item.Key("name").Text()
		runtime := s.declareRuntime(name)
		if seen[runtime] {
			return item.Errorf("%s %q is in this file twice", kind, name)
		}
		seen[runtime] = true
		return apply(runtime, item)
	})
	// A user's runtime is often a fork that also carries a built-in one's names, so it is tried first.
	s.runtimes = slices.Concat(s.runtimes[earlier:], s.runtimes[:earlier])
	return err
}

func parseEach[Item any](list yamlfile.Node, parse func(yamlfile.Node) (Item, error)) (items []Item, err error) {
	err = list.Each(func(at yamlfile.Node) error {
		item, err := parse(at)
		items = append(items, item)
		return err
	})
	return items, err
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
		return at.Key("buckets").Errorf("bounds must be finite; the exporter adds +Inf itself")
	}
	return at.Key("labels").Each(func(label yamlfile.Node) error {
		if naming.IsReservedFromFamilies(label.Text()) {
			return label.Errorf("label %q is set by the exporter", label.Text())
		}
		return checkLabelName(label)
	})
}

func isFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

func checkName(at yamlfile.Node) error { return at.Wrap(naming.CheckName(at.Text())) }

func checkLabelName(at yamlfile.Node) error { return at.Wrap(naming.CheckLabelName(at.Text())) }

func checkPath(at yamlfile.Node) error {
	if path := at.Text(); !strings.HasPrefix(path, "/") || strings.ContainsAny(path, "?# ") {
		return at.Errorf("expected a path such as /metrics, with no query")
	}
	return nil
}

func suffixOf(kind page.Type) string {
	return map[page.Type]string{page.Counter: "_total", info: "_info"}[kind]
}
