package mapping

import (
	"cmp"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
	"github.com/inference-exporter/inference_exporter/internal/target"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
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

// runtimeEdit declares a runtime, or changes the keys that it gives.
type runtimeEdit struct {
	Runtime
	families []familyRules
}

type familyRules struct {
	name  yamlfile.Node
	rules []*rule
}

func parseFile(root yamlfile.Node) (*file, error) {
	spec := struct {
		Version     int           `yaml:"version"`
		SearchPaths []string      `yaml:"search_paths"`
		Metrics     yamlfile.Node `yaml:"metrics"`
		Runtimes    yamlfile.Node `yaml:"runtimes"`
	}{Version: 1}
	if err := root.Decode(&spec); err != nil {
		return nil, err
	}
	if spec.Version != 1 {
		return nil, root.Key("version").Errorf("this release reads version 1")
	}
	metrics, err := spec.Metrics.Entries()
	if err := cmp.Or(err, checkEach(root.Key("search_paths"), checkPath)); err != nil {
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
	return parsed, nil
}

// exporterLabels are the unified page's own, so no family may declare them.
var exporterLabels = []string{labelInstance, labelRuntime, labelModel, labelServedModel, labelShard, labelRole, "le", "quantile"}

func (e *familyEdit) check(at yamlfile.Node) error {
	e.Type, e.Combine = strings.ToLower(e.Type), strings.ToLower(e.Combine)
	switch {
	case !model.LegacyValidation.IsValidMetricName(e.name):
		return e.at.Errorf("%q is not a valid metric name: use letters, digits, _ and :", e.name)
	case !slices.Contains([]string{"", "gauge", "counter", "histogram", "summary", "info"}, e.Type):
		return at.Key("type").Errorf("%q is not one of gauge, counter, histogram, summary and info", e.Type)
	case !slices.Contains([]string{"", "sum", "max"}, e.Combine):
		return at.Key("combine").Errorf("%q is neither sum nor max", e.Combine)
	case slices.ContainsFunc(e.Buckets, func(bound float64) bool { return !isFinite(bound) }):
		return at.Key("buckets").Errorf("bounds must be finite; +Inf is added")
	}
	return checkEach(at.Key("labels"), func(label yamlfile.Node) error {
		if slices.Contains(exporterLabels, label.Text()) {
			return label.Errorf("label %q is set by the exporter", label.Text())
		}
		return checkLabelName(label)
	})
}

func isFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

func checkEach(list yamlfile.Node, check func(yamlfile.Node) error) error {
	for _, item := range list.Items() {
		if err := check(item); err != nil {
			return err
		}
	}
	return nil
}

func checkLabelName(at yamlfile.Node) error {
	if err := target.CheckLabelName(at.Text()); err != nil {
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

func checkRoute(at yamlfile.Node, fieldKey string) error {
	if at.Key(fieldKey).Text() == "" {
		return at.Errorf("%s is missing", fieldKey)
	}
	if _, err := url.ParseQuery(at.Key("query").Text()); err != nil {
		return at.Key("query").Errorf("%w", err)
	}
	return checkPath(at.Key("path"))
}

func checkLabelRoles(at yamlfile.Node) error {
	if fixed := at.Key("fixed_role"); !fixed.IsEmpty() && roleNamed(fixed.Text()) == "" {
		return fixed.Errorf("expected frontend, prefill or decode")
	}
	return cmp.Or(checkEach(at.Key("model"), checkLabelName), checkEach(at.Key("shard"), checkLabelName),
		checkEach(at.Key("role"), checkLabelName), checkEach(at.Key("copies"), checkLabelName))
}

func parseRuntime(at yamlfile.Node) (runtimeEdit, error) {
	var spec struct {
		Name           string         `yaml:"name"`
		Detect         []selector     `yaml:"detect"`
		DetectFallback []selector     `yaml:"detect_fallback"`
		Addon          bool           `yaml:"addon"`
		Path           string         `yaml:"path"`
		Enable         string         `yaml:"enable"`
		State          *StateRoute    `yaml:"state"`
		Version        []VersionRoute `yaml:"version"`
		Prefixes       []string       `yaml:"prefixes"`
		UnnamedModel   string         `yaml:"unnamed_model"`
		Labels         labelRoles     `yaml:"labels"`
		Metrics        yamlfile.Node  `yaml:"metrics"`
	}
	if err := at.Decode(&spec); err != nil {
		return runtimeEdit{}, err
	}
	if err := target.CheckName(spec.Name); err != nil {
		return runtimeEdit{}, at.Key("name").Errorf("%w", err)
	}
	edit := runtimeEdit{Runtime: Runtime{
		Name: spec.Name, Path: spec.Path, Enable: spec.Enable, State: spec.State, VersionRoutes: spec.Version,
		detect: spec.Detect, detectFallback: spec.DetectFallback, addon: spec.Addon,
		prefixes: spec.Prefixes, unnamedModel: spec.UnnamedModel, labels: spec.Labels,
	}}
	entries, err := spec.Metrics.Entries()
	err = cmp.Or(err, checkEach(at.Key("path"), checkPath), checkLabelRoles(at.Key("labels")),
		checkEach(at.Key("state"), func(route yamlfile.Node) error { return checkRoute(route, "sleeping") }),
		checkEach(at.Key("version"), func(route yamlfile.Node) error { return checkRoute(route, "field") }))
	if err != nil {
		return runtimeEdit{}, err
	}
	for _, entry := range entries {
		rules, err := parseRules(entry.Value)
		if err != nil {
			return runtimeEdit{}, err
		}
		edit.families = append(edit.families, familyRules{entry.Key, rules})
	}
	return edit, nil
}

// UnmarshalText lets a list of fingerprints be decoded with the place of each.
func (s *selector) UnmarshalText(text []byte) (err error) {
	*s, err = parseSelector(string(text))
	return err
}

func (f *file) apply(s *Set) error {
	s.searchPaths = listOr(f.searchPaths, s.searchPaths)
	for _, edit := range f.families {
		if _, err := s.editFamily(edit); err != nil {
			return err
		}
	}
	earlier := len(s.runtimes)
	for _, edit := range f.runtimes {
		runtime := s.editRuntime(edit.Runtime)
		for _, given := range edit.families {
			family := s.family(given.name.Text())
			if family == nil {
				return given.name.Errorf("%q is not a declared family; the key here is a unified name without its prefix, and a new one goes under the top-level metrics first", given.name.Text())
			}
			runtime.rules[family.key] = given.rules
		}
	}
	// A user's runtime is often a fork that also carries a built-in one's names, so it is tried first.
	s.runtimes = slices.Concat(s.runtimes[earlier:], s.runtimes[:earlier])
	return nil
}

func suffixOf(kind exposition.Type) string {
	return map[exposition.Type]string{exposition.Counter: "_total", info: "_info"}[kind]
}
