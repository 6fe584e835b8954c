package mapping

import (
	"path"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
)

// Detect returns the runtime whose fingerprint the page has, or nil.
func (s *Set) Detect(shape *exposition.Shape) *Runtime {
	for _, runtime := range s.runtimes {
		if !runtime.addon && runtime.recognises(shape, runtime.detect) {
			return runtime
		}
	}
	for _, runtime := range s.runtimes {
		if runtime.recognises(shape, runtime.detectFallback) {
			return runtime
		}
	}
	return nil
}

func (r *Runtime) recognises(shape *exposition.Shape, fingerprints []selector) bool {
	for _, fingerprint := range fingerprints {
		pattern := sourceKey(fingerprint.name)
		for _, f := range shape.Families {
			named, _ := path.Match(pattern, sourceKey(r.unwrap(f.Name))) // A selector's name is always a valid pattern.
			if named && slices.ContainsFunc(f.Series, func(series exposition.Series) bool { return fingerprint.matches(series.Labels) }) {
				return true
			}
		}
	}
	return false
}

// unwrap removes the prefix that a host such as Ray puts before the engine's names.
func (r *Runtime) unwrap(name string) string {
	for _, prefix := range r.prefixes {
		name = strings.TrimPrefix(name, prefix)
	}
	return name
}

// sources finds a page's families by any of their spellings.
type sources map[string][]*exposition.Family

func newSources(shape *exposition.Shape, runtime *Runtime) sources {
	found := sources{}
	for _, f := range slices.Concat(shape.Families, shape.Lost) {
		key := sourceKey(runtime.unwrap(f.Name))
		found[key] = append(found[key], f)
	}
	return found
}

// source is a family on the page, and which number of its series is meant.
type source struct {
	*exposition.Family
	takesCount bool
}

func (s source) slot(series *exposition.Series) exposition.Slot {
	if s.takesCount {
		return series.Count
	}
	return series.Value
}

// find returns the family of this name that can fill one of the wanted type. Its Family is nil if there is none.
func (s sources) find(name string, wanted exposition.Type) source {
	fits := func(kind exposition.Type) bool { return kind == wanted || (kind.IsScalar() && wanted.IsScalar()) }
	if f := s.best(name, fits); f != nil || !wanted.IsScalar() {
		return source{Family: f}
	}
	if wanted == info {
		return source{Family: s.best(name+"_info", fits)}
	}
	for _, suffix := range []string{"_sum", "_count"} {
		if base, cut := strings.CutSuffix(name, suffix); cut {
			return source{s.best(base, func(kind exposition.Type) bool { return !kind.IsScalar() }), suffix == "_count"}
		}
	}
	return source{}
}

// best prefers the spelling closest to name, for a page that has several.
func (s sources) best(name string, fits func(exposition.Type) bool) *exposition.Family {
	var best *exposition.Family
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
