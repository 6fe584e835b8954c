package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
	"github.com/inference-exporter/inference_exporter/internal/snapshot"
)

// DefaultPrefix keeps GPUStack's dashboards working.
const DefaultPrefix = "gpustack:"

// Options say how the unified families are served.
type Options struct {
	// Prefix starts every family's name.
	Prefix string
	// AlignBuckets serves each histogram that declares buckets on those bounds, whatever the engine's are.
	AlignBuckets bool
}

// Set is the mappings in force. It is immutable.
type Set struct {
	options     Options
	layers      []string
	searchPaths []string
	families    []*family
	familyByKey map[string]*family
	// runtimes are in the order they are detected.
	runtimes []*Runtime
}

// New combines layers. A later one wins for each runtime and family that it names.
func New(options Options, layers ...*Layer) (*Set, error) {
	if !model.LegacyValidation.IsValidMetricName(options.Prefix + "x") {
		return nil, fmt.Errorf("metrics prefix %q cannot start a metric name: use letters, digits, underscores and colons", options.Prefix)
	}
	s := &Set{options: options, familyByKey: map[string]*family{}}
	for _, layer := range layers {
		s.layers = append(s.layers, layer.name)
		if err := layer.apply(s); err != nil {
			return nil, err
		}
	}
	if err := s.nameFamilies(); err != nil {
		return nil, err
	}
	for _, runtime := range s.runtimes {
		for key, rules := range runtime.rules {
			for _, r := range rules {
				if err := r.checkFits(s.familyByKey[key]); err != nil {
					return nil, err
				}
			}
		}
	}
	return s, nil
}

// Layers names the layers, the first one first.
func (s *Set) Layers() []string { return slices.Clone(s.layers) }

// SearchPaths are where to look for the metrics of an unknown runtime, the most harmless first.
func (s *Set) SearchPaths() []string {
	paths := slices.Clone(s.searchPaths)
	for _, runtime := range s.runtimes {
		if !slices.Contains(paths, runtime.Path) {
			paths = append(paths, runtime.Path)
		}
	}
	return paths
}

// Runtimes lists the runtimes that a target can have.
func (s *Set) Runtimes() []*Runtime {
	return slices.DeleteFunc(slices.Clone(s.runtimes), func(r *Runtime) bool { return r.addon && r.detectFallback == nil })
}

// Runtime returns the runtime of this name, in any letter case, or nil.
func (s *Set) Runtime(name string) *Runtime {
	for _, runtime := range s.runtimes {
		if strings.EqualFold(runtime.Name, strings.TrimSpace(name)) {
			return runtime
		}
	}
	return nil
}

// family finds a family by its key, or by that and its type's suffix.
func (s *Set) family(name string) *family {
	if f := s.familyByKey[name]; f != nil {
		return f
	}
	cut := max(strings.LastIndexByte(name, '_'), 0)
	if f := s.familyByKey[name[:cut]]; f != nil && f.key+suffixOf(f.kind) == name {
		return f
	}
	return nil
}

func (s *Set) editFamily(edit familyEdit) (*family, error) {
	kind := exposition.Type(edit.Type)
	f := cmp.Or(s.family(edit.name), s.familyByKey[strings.TrimSuffix(edit.name, suffixOf(kind))])
	if f == nil && kind == "" {
		return nil, edit.at.Errorf("the new family %q needs a type", edit.name)
	}
	if f == nil {
		f = &family{key: strings.TrimSuffix(edit.name, suffixOf(kind))}
		s.families, s.familyByKey[f.key] = append(s.families, f), f
	}
	if kind != "" && kind != f.kind {
		// Nothing said about another type still holds.
		*f = family{at: edit.at, key: f.key, kind: kind}
		s.dropRules(f)
	}
	f.help = cmp.Or(strings.TrimSpace(edit.Help), f.help)
	f.labels, f.minimum = listOr(edit.Labels, f.labels), cmp.Or(edit.Minimum, f.minimum)
	if edit.Combine != "" {
		f.takesMax = edit.Combine == "max"
	}
	if edit.Buckets != nil && f.kind != exposition.Histogram {
		return nil, edit.at.Errorf("%s is no histogram, so it has no buckets", f.key)
	}
	f.grid = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.grid, edit.Buckets))))
	return f, nil
}

func (s *Set) dropRules(f *family) {
	for _, runtime := range s.runtimes {
		delete(runtime.rules, f.key)
	}
}

func (s *Set) editRuntime(edit Runtime) *Runtime {
	r := s.Runtime(edit.Name)
	if r == nil {
		r = &Runtime{Name: edit.Name, Path: "/metrics", rules: map[string][]*rule{}}
		s.runtimes = append(s.runtimes, r)
	}
	r.Path, r.Enable, r.State = cmp.Or(edit.Path, r.Path), cmp.Or(edit.Enable, r.Enable), cmp.Or(edit.State, r.State)
	r.VersionRoutes = listOr(edit.VersionRoutes, r.VersionRoutes)
	r.detect, r.detectFallback = listOr(edit.detect, r.detect), listOr(edit.detectFallback, r.detectFallback)
	r.prefixes, r.unnamedModel = listOr(edit.prefixes, r.prefixes), cmp.Or(edit.unnamedModel, r.unnamedModel)
	r.addon, r.labels = r.addon || edit.addon, edit.labels.over(r.labels)
	return r
}

// ownPrefixes start the names of the exporter's own metrics.
var ownPrefixes = []string{"inference_exporter_", "promhttp_", "process_", "go_"}

// nameFamilies refuses names that would collide on the page, where the registry would drop one of them.
func (s *Set) nameFamilies() error {
	taken := map[string]*family{}
	for _, f := range s.families {
		f.name = f.key + suffixOf(f.kind)
		if !f.unprefixed {
			f.name = s.options.Prefix + f.name
		}
		if slices.ContainsFunc(ownPrefixes, func(prefix string) bool { return strings.HasPrefix(f.name, prefix) }) {
			return f.at.Errorf("the name %s starts like the exporter's own metrics; change it or the metrics prefix", f.name)
		}
		if !model.LegacyValidation.IsValidMetricName(f.name) {
			return f.at.Errorf("%q is not a valid metric name: use letters, digits, _ and :", f.name)
		}
		for _, name := range f.kind.SampleNames(f.name) {
			if other := taken[name]; other != nil {
				return f.at.Errorf("the name %s is already used by the family %s", name, other.key)
			}
			taken[name] = f
		}
		f.desc = snapshot.NewDesc(f.name, cmp.Or(f.help, f.key))
	}
	return nil
}
