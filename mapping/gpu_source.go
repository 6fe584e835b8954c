package mapping

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping/gpupage"
)

// applyGPUSource is applyRuntime for the Set of GPU sources.
func (s *Set) applyGPUSource(source *Runtime, at yamlfile.Node) error {
	spec := struct {
		ruleKeys   `yaml:",inline"`
		sharedKeys `yaml:",inline"`
		Traits     gpupage.Traits `yaml:",inline"`
	}{sharedKeys: source.sharedKeys, Traits: *cmp.Or(source.gpu, &gpupage.Traits{})}
	if err := cmp.Or(at.Decode(&spec), checkGPUSource(at), s.checkCore(at.Key("core")), at.Key("metrics").EachEntry(s.checkReadable)); err != nil {
		return err
	}
	source.sharedKeys, source.gpu = spec.sharedKeys, &spec.Traits
	switch err := s.applyRules(source, spec.ruleKeys); {
	case err != nil:
		return err
	case source.Detect == nil:
		return at.Errorf("a new GPU source needs detect, with a metric name that only its page has")
	case len(source.gpu.Labels.Index) == 0 && len(source.gpu.Labels.UUID) == 0:
		return at.Errorf("a GPU source needs labels.index or labels.uuid, to tell its GPUs apart")
	}
	return nil
}

var queryField = regexp.MustCompile(`^[a-zA-Z][\w.]*$`)

func checkGPUSource(at yamlfile.Node) error {
	checkField := func(field yamlfile.Node) error {
		if !queryField.MatchString(field.Text()) {
			return field.Errorf("expected one of nvidia-smi's fields, such as power.draw")
		}
		return nil
	}
	return cmp.Or(
		checkName(at.Key("name")),
		at.Key("labels").EachEntry(func(_, names yamlfile.Node) error { return names.Each(checkLabelName) }),
		at.Key("queries").Each(func(query yamlfile.Node) error { return query.Each(checkField) }),
	)
}

func (s *Set) checkReadable(name, _ yamlfile.Node) error {
	if f := s.family(name.Text()); f != nil && f.scope != notRead {
		return nil
	}
	var keys []string
	for _, f := range s.families {
		if f.scope != notRead {
			keys = append(keys, f.key)
		}
	}
	return name.Errorf("%q is not a GPU reading; they are %s", name.Text(), strings.Join(keys, ", "))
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
