package mapping

import (
	"slices"

	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// The built-in layer gains families and runtimes from release to release, and a user's file may have had one of those
// names all along. So it lists them as replaceable: a later layer that declares one in full gets what it got before.

// replaceable is the top-level key of that name.
type replaceable struct {
	Metrics  yamlfile.Node `yaml:"metrics"`
	Runtimes yamlfile.Node `yaml:"runtimes"`
}

func (r replaceable) apply(s *Set) error {
	for _, name := range r.Metrics.Items() {
		f, err := s.declaredFamily(name)
		if err != nil {
			return err
		}
		f.replaceable = true
	}
	for _, name := range r.Runtimes.Items() {
		runtime := s.Runtime(name.Text())
		if runtime == nil {
			return name.Errorf("%q is not a declared runtime", name.Text())
		}
		runtime.replaceable = true
	}
	return nil
}

// dropReplacedFamilies removes the replaceable families that have the key, or a sample's name, of one that is being declared.
func (s *Set) dropReplacedFamilies(declared *family) {
	names := declared.kind.SampleNames(declared.key + suffixOf(declared.kind))
	s.families = slices.DeleteFunc(s.families, func(f *family) bool {
		if !f.replaceable {
			return false
		}
		clashes := slices.ContainsFunc(f.kind.SampleNames(f.key+suffixOf(f.kind)), func(name string) bool { return slices.Contains(names, name) })
		if !clashes && f.key != declared.key {
			return false
		}
		s.dropRules(f)
		delete(s.familyByKey, f.key)
		return true
	})
}

// dropReplacedRuntime removes a replaceable runtime to which the edit gives a fingerprint of its own.
func (s *Set) dropReplacedRuntime(edit Runtime) {
	if earlier := s.Runtime(edit.Name); earlier != nil && earlier.replaceable && (edit.detect != nil || edit.detectFallback != nil) {
		s.runtimes = slices.DeleteFunc(s.runtimes, func(r *Runtime) bool { return r == earlier })
	}
}

// readsAPage reports whether a later layer has given rules for a metrics page to a runtime that was said to have none.
func (r *Runtime) readsAPage() bool {
	for _, rules := range r.rules {
		if slices.ContainsFunc(rules, func(given *rule) bool { return r.routeGiving(given.sourceName()) == nil }) {
			return true
		}
	}
	return false
}
