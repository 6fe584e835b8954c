package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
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
	options      Options
	layers       []string
	searchPaths  []string
	reportLabels []string
	families     []*family
	familyByKey  map[string]*family
	// runtimes are in the order they are detected.
	runtimes []*Runtime
	launches launch.Reader
	// gpus has the GPU families, and the GPU sources as its runtimes.
	gpus *Set
}

// New combines layers, of which Builtin is usually the first. A later one wins for each runtime and family that it names.
func New(options Options, layers ...*Layer) (*Set, error) {
	if !model.LegacyValidation.IsValidMetricName(options.Prefix + "x") {
		return nil, fmt.Errorf("metrics prefix %q cannot start a metric name: use letters, digits, underscores and colons", options.Prefix)
	}
	s := &Set{options: options, familyByKey: map[string]*family{}, gpus: newGPUSet(options)}
	for _, layer := range layers {
		s.layers = append(s.layers, layer.name)
		if err := layer.apply(s); err != nil {
			return nil, err
		}
	}
	for _, runtime := range s.runtimes {
		runtime.NoMetrics = runtime.NoMetrics && !runtime.readsAPage()
		runtime.Launch.MetricsPath, runtime.Launch.WrapsAnother = runtime.Path, runtime.Addon
		s.launches.Runtimes = append(s.launches.Runtimes, &runtime.Launch)
	}
	if err := cmp.Or(s.nameFamilies(), s.checkRules(), s.gpus.checkRules()); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Set) checkRules() error {
	for _, runtime := range s.runtimes {
		for key, rules := range runtime.rules {
			for _, r := range rules {
				if err := r.checkFits(s.familyByKey[key]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Layers names the layers, the first one first.
func (s *Set) Layers() []string { return slices.Clone(s.layers) }

// ReportLabels are patterns for the engines' labels whose values a bug report may show.
func (s *Set) ReportLabels() []string { return slices.Clone(s.reportLabels) }

// SearchPaths are where to look for the metrics of an unknown runtime, the most harmless first.
func (s *Set) SearchPaths() []string {
	paths := slices.Clone(s.searchPaths)
	for _, runtime := range s.runtimes {
		if !runtime.NoMetrics && !slices.Contains(paths, runtime.Path) {
			paths = append(paths, runtime.Path)
		}
	}
	return paths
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

// eachFamilyIn visits the keys of a mapping, which must name families.
func (s *Set) eachFamilyIn(at yamlfile.Node, visit func(*family, yamlfile.Node) error) error {
	return at.EachEntry(func(name, value yamlfile.Node) error {
		if f := s.family(name.Text()); f != nil {
			return visit(f, value)
		}
		return name.Errorf("%q is not a declared family; the key here is a unified name without its prefix, "+
			"and a new one goes under the top-level metrics first", name.Text())
	})
}

func (s *Set) editFamily(edit familyEdit) (*family, error) {
	kind := page.Type(edit.Type)
	key := strings.TrimSuffix(edit.name, suffixOf(kind))
	f := s.familyByKey[key]
	if kind == "" {
		if f = s.family(edit.name); f == nil {
			return nil, edit.at.Errorf("the new family %q needs a type", edit.name)
		}
	}
	if namesake := s.familyByKey[edit.name]; namesake != nil && namesake != f && namesake.layer < len(s.layers) {
		s.drop(namesake) // A gauge x_total would take the rules that are meant for the counter.
	}
	if f == nil {
		f = &family{key: key}
		s.families, s.familyByKey[f.key] = append(s.families, f), f
	}
	if kind != "" && kind != f.kind {
		// Nothing said about another type still holds.
		*f = family{at: edit.at, key: f.key, kind: kind, layer: len(s.layers)}
		s.dropRules(f)
	}
	f.help = cmp.Or(strings.TrimSpace(edit.Help), f.help)
	f.labels, f.minimum = listOr(edit.Labels, f.labels), cmp.Or(edit.Minimum, f.minimum)
	if edit.Combine != "" {
		f.takesMax = edit.Combine == "max"
	}
	if edit.Buckets != nil && f.kind != page.Histogram {
		return nil, edit.at.Errorf("%s is not a histogram, so it has no buckets", f.key)
	}
	f.grid = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.grid, edit.Buckets))))
	// An earlier layer's rule may fill a label that this one has taken away.
	for _, runtime := range s.runtimes {
		if doesNotFit := func(r *rule) bool { return r.checkFits(f) != nil }; slices.ContainsFunc(runtime.rules[f.key], doesNotFit) {
			delete(runtime.rules, f.key)
		}
	}
	return f, nil
}

func (s *Set) dropRules(f *family) {
	for _, runtime := range s.runtimes {
		delete(runtime.rules, f.key)
	}
}

// ownPrefixes start the names of the exporter's own metrics.
var ownPrefixes = []string{"inference_exporter_", "promhttp_", "process_", "go_"}

// nameFamilies gives each name on the page to one family. Of two that need the same name, that of the later layer keeps it,
// so a user's file still loads when a release adds one of its names.
func (s *Set) nameFamilies() error {
	families := slices.Concat(s.families, s.gpus.families)
	slices.SortStableFunc(families, func(a, b *family) int { return b.layer - a.layer })
	taken := map[string]*family{}
	for _, f := range families {
		if err := f.name(s.options.Prefix); err != nil {
			return err
		}
		names := f.kind.SampleNames(f.served.Name)
		clash := slices.IndexFunc(names, func(name string) bool { return taken[name] != nil })
		if clash < 0 {
			for _, name := range names {
				taken[name] = f
			}
			continue
		}
		switch other := taken[names[clash]]; {
		case other.layer == f.layer:
			return f.at.Errorf("the name %s is already used by the family %s", names[clash], other.key)
		case f.layer > 0:
			s.drop(f)
		case other.served.Type == f.served.Type:
			f.served = other.served // The label gpu keeps a GPU's series apart from an engine's.
		default:
			s.gpus.drop(f)
		}
	}
	return nil
}

func (f *family) name(prefix string) error {
	name := f.key + suffixOf(f.kind)
	if !f.unprefixed {
		name = prefix + name
	}
	if slices.ContainsFunc(ownPrefixes, func(own string) bool { return strings.HasPrefix(name, own) }) {
		return f.at.Errorf("the name %s starts like the exporter's own metrics; change it or the metrics prefix", name)
	}
	if !model.LegacyValidation.IsValidMetricName(name) {
		return f.at.Errorf("%q is not a valid metric name: use letters, digits, _ and :", name)
	}
	f.served = &sample.Family{Name: name, Help: cmp.Or(f.help, f.key), Key: f.key, Type: f.kind}
	if f.kind == info {
		f.served.Type = page.Gauge
	}
	return nil
}

func (s *Set) drop(f *family) {
	s.dropRules(f)
	delete(s.familyByKey, f.key)
	s.families = slices.DeleteFunc(s.families, func(other *family) bool { return other == f })
}
