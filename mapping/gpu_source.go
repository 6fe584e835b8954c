package mapping

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping/gpupage"
	"github.com/inference-exporter/inference_exporter/mapping/selector"
)

// gpuSourceEdit declares a GPU source, or changes the keys that it gives.
type gpuSourceEdit struct {
	runtimeEdit
	traits gpupage.Traits
}

func parseGPUSources(list yamlfile.Node) ([]gpuSourceEdit, error) {
	if len(list.Items()) > maxRuntimes {
		return nil, list.Errorf("more GPU sources than the limit of %d", maxRuntimes)
	}
	var edits []gpuSourceEdit
	for _, item := range list.Items() {
		edit, err := parseGPUSource(item)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(edits, func(earlier gpuSourceEdit) bool { return strings.EqualFold(earlier.Name, edit.Name) }) {
			return nil, item.Errorf("GPU source %q is in this file twice", edit.Name)
		}
		edits = append(edits, edit)
	}
	return edits, nil
}

func parseGPUSource(at yamlfile.Node) (gpuSourceEdit, error) {
	var spec struct {
		Name     string              `yaml:"name"`
		Detect   []selector.Selector `yaml:"detect"`
		Prefixes []string            `yaml:"prefixes"`
		Notes    []string            `yaml:"notes"`
		Absent   yamlfile.Node       `yaml:"absent"`
		Metrics  yamlfile.Node       `yaml:"metrics"`
		Traits   gpupage.Traits      `yaml:",inline"`
	}
	if err := cmp.Or(at.Decode(&spec), checkGPUSource(at)); err != nil {
		return gpuSourceEdit{}, err
	}
	edit := gpuSourceEdit{traits: spec.Traits}
	edit.at, edit.Runtime = at, Runtime{Name: spec.Name, Notes: spec.Notes, detect: spec.Detect, prefixes: spec.Prefixes}
	return edit, edit.parseShared(spec.Metrics, spec.Absent)
}

var queryField = regexp.MustCompile(`^[a-zA-Z][\w.]*$`)

func checkGPUSource(at yamlfile.Node) error {
	if err := naming.CheckName(at.Key("name").Text()); err != nil {
		return at.Key("name").Errorf("%w", err)
	}
	meanings, _ := at.Key("labels").Entries() // Decode has reported a value that is no mapping.
	for _, meaning := range meanings {
		if err := meaning.Value.Each(checkLabelName); err != nil {
			return err
		}
	}
	return at.Key("queries").Each(func(query yamlfile.Node) error {
		return query.Each(func(field yamlfile.Node) error {
			if !queryField.MatchString(field.Text()) {
				return field.Errorf("expected one of nvidia-smi's fields, such as power.draw")
			}
			return nil
		})
	})
}

// applyGPUSources lays a file's sources over those of s, which is the Set of GPU sources. New ones are tried first.
func (s *Set) applyGPUSources(edits []gpuSourceEdit) error {
	earlier := len(s.runtimes)
	for _, edit := range edits {
		if err := s.checkReadable(edit.families); err != nil {
			return err
		}
		if err := edit.apply(s); err != nil {
			return err
		}
		source := s.Runtime(edit.Name)
		source.gpu = edit.traits.Over(source.gpu)
		switch {
		case source.detect == nil:
			return edit.at.Errorf("a new GPU source needs detect, with a metric name that only its page has")
		case len(source.gpu.Labels.Index) == 0 && len(source.gpu.Labels.UUID) == 0:
			return edit.at.Errorf("a GPU source needs labels.index or labels.uuid, to tell its GPUs apart")
		}
	}
	s.runtimes = slices.Concat(s.runtimes[earlier:], s.runtimes[:earlier])
	return nil
}

func (s *Set) checkReadable(given []familyRules) error {
	for _, one := range given {
		if f := s.family(one.name.Text()); f != nil && f.scope != notRead {
			continue
		}
		var keys []string
		for _, f := range s.families {
			if f.scope != notRead {
				keys = append(keys, f.key)
			}
		}
		return one.name.Errorf("%q is not a GPU reading; they are %s", one.name.Text(), strings.Join(keys, ", "))
	}
	return nil
}

// SMI is the source that nvidia-smi's tables are read for. It has no queries if the mappings name none.
func (s *Set) SMI() *gpupage.Traits {
	for _, source := range s.gpus.runtimes {
		if len(source.gpu.Queries) > 0 {
			return source.gpu
		}
	}
	return &gpupage.Traits{}
}
