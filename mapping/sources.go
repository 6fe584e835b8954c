package mapping

import (
	"path"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/selector"
)

// Detect returns the runtime whose fingerprint the page has, or nil.
func (s *Set) Detect(shape *page.Shape) *Runtime {
	if shape == nil {
		return nil
	}
	for _, runtime := range s.runtimes {
		if !runtime.Addon && runtime.recognises(shape, runtime.Detect) {
			return runtime
		}
	}
	for _, runtime := range s.runtimes {
		if runtime.recognises(shape, runtime.DetectFallback) {
			return runtime
		}
	}
	return nil
}

// addonsOn lists the add-ons whose fingerprint the page has beside its runtime's.
func (s *Set) addonsOn(shape *page.Shape, runtime *Runtime) []*Runtime {
	var addons []*Runtime
	for _, other := range s.runtimes {
		if other.Addon && other != runtime && other.recognises(shape, other.Detect) {
			addons = append(addons, other)
		}
	}
	return addons
}

func (r *Runtime) recognises(shape *page.Shape, fingerprints []selector.Selector) bool {
	for _, fingerprint := range fingerprints {
		for _, f := range shape.Families {
			if r.names(fingerprint, f) && slices.ContainsFunc(f.Series, func(series page.Series) bool { return fingerprint.Matches(series.Labels()) }) {
				return true
			}
		}
	}
	return false
}

// names reports whether a selector's name, in which * is any text, is the family's.
func (r *Runtime) names(s selector.Selector, f *page.Family) bool {
	named, _ := path.Match(sourceKey(s.Name), sourceKey(r.unwrap(f.Name))) // A selector's name is always a valid pattern.
	return named
}

// unwrap removes the prefix that a host such as Ray puts before the engine's names.
func (r *Runtime) unwrap(name string) string {
	for _, prefix := range r.Prefixes {
		name = strings.TrimPrefix(name, prefix)
	}
	return name
}

// sources finds a page's families by any of their spellings.
type sources map[string][]*page.Family

func newSources(shape *page.Shape, runtime *Runtime) sources {
	found := sources{}
	for _, f := range slices.Concat(shape.Families, shape.Lost) {
		key := sourceKey(runtime.unwrap(f.Name))
		found[key] = append(found[key], f)
	}
	return found
}

// source is a family on the page, and which number of its series is meant.
type source struct {
	*page.Family
	takesCount bool
}

func (s source) slot(series *page.Series) page.Slot {
	if s.takesCount {
		return series.Count
	}
	return series.Value
}

// find returns the family of this name that can fill one of the wanted type. Its Family is nil if there is none.
func (s sources) find(name string, wanted page.Type) source {
	fits := func(kind page.Type) bool { return kind == wanted || (kind.IsScalar() && wanted.IsScalar()) }
	if f := s.best(name, fits); f != nil || !wanted.IsScalar() {
		return source{Family: f}
	}
	if wanted == info {
		return source{Family: s.best(name+"_info", fits)}
	}
	for _, suffix := range []string{"_sum", "_count"} {
		if base, cut := strings.CutSuffix(name, suffix); cut {
			return source{s.best(base, func(kind page.Type) bool { return !kind.IsScalar() }), suffix == "_count"}
		}
	}
	return source{}
}

// best prefers the spelling closest to name, for a page that has several.
func (s sources) best(name string, fits func(page.Type) bool) *page.Family {
	var best *page.Family
	bestScore := 0
	for _, f := range s[sourceKey(name)] {
		score := 1
		if f.Name == name {
			score = 3
		} else if strings.HasSuffix(f.Name, "_total") == strings.HasSuffix(name, "_total") {
			score = 2
		}
		if fits(f.Type) && score > bestScore {
			best, bestScore = f, score
		}
	}
	return best
}

// underscored spells a name as Ray, SGLang's gateway and Python's OpenMetrics writer do.
func underscored(name string) string { return strings.ReplaceAll(name, ":", "_") }

// sourceKey is the same for all the spellings of an engine's family.
func sourceKey(name string) string { return strings.TrimSuffix(underscored(name), "_total") }
