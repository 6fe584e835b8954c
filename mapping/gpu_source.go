package mapping

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// gpuTraits is what the mappings know about a GPU source, besides its fingerprints and rules.
type gpuTraits struct {
	Vendor string    `yaml:"vendor"`
	Labels gpuLabels `yaml:"labels"`
	// Up is a series that is 0 while the source cannot read its GPUs.
	Up *selector `yaml:"up"`
	// Unsupported are the values that stand for no reading.
	Unsupported []float64 `yaml:"unsupported"`
	// ManyPods is the pod's name on the rows of a GPU that several share.
	ManyPods string `yaml:"many_pods"`
	// GPUStackOrder says that an index is a position in the GPUStack worker's list of devices.
	GPUStackOrder *bool `yaml:"gpustack_order"`
	// SliceUnits is how many compute units a GPU has for its slices. The first whose pattern fits the GPU's model counts.
	SliceUnits []sliceUnits `yaml:"slice_units"`
	// Queries are lists of nvidia-smi's fields, for newer drivers first.
	Queries [][]string `yaml:"queries"`
	// Words are the numbers that words in nvidia-smi's table stand for.
	Words map[string]float64 `yaml:"words"`
}

// gpuLabels says what a source's labels mean. Of several names, the first that a row has counts.
type gpuLabels struct {
	Index        []string `yaml:"index"`
	UUID         []string `yaml:"uuid"`
	Model        []string `yaml:"model"`
	Host         []string `yaml:"host"`
	Slice        []string `yaml:"slice"`
	SliceUUID    []string `yaml:"slice_uuid"`
	SliceProfile []string `yaml:"slice_profile"`
	// Card and Partition are for a source that gives each partition of a GPU an index of its own.
	Card      []string `yaml:"card"`
	Partition []string `yaml:"partition"`
	Namespace []string `yaml:"namespace"`
	Pod       []string `yaml:"pod"`
	PID       []string `yaml:"pid"`
}

func (l *gpuLabels) lists() []*[]string {
	return []*[]string{
		&l.Index, &l.UUID, &l.Model, &l.Host, &l.Slice, &l.SliceUUID, &l.SliceProfile, &l.Card, &l.Partition, &l.Namespace, &l.Pod, &l.PID,
	}
}

func (l *gpuLabels) all() []string {
	var names []string
	for _, list := range l.lists() {
		names = append(names, *list...)
	}
	return names
}

type sliceUnits struct {
	Model string `yaml:"model"`
	Units int    `yaml:"units"`
}

// over takes from base, which may be nil, the keys that t does not give.
func (t gpuTraits) over(base *gpuTraits) *gpuTraits {
	if base == nil {
		return &t
	}
	t.Vendor, t.ManyPods = cmp.Or(t.Vendor, base.Vendor), cmp.Or(t.ManyPods, base.ManyPods)
	t.Up, t.GPUStackOrder = cmp.Or(t.Up, base.Up), cmp.Or(t.GPUStackOrder, base.GPUStackOrder)
	t.Unsupported = listOr(t.Unsupported, base.Unsupported)
	t.SliceUnits = listOr(t.SliceUnits, base.SliceUnits)
	t.Queries = listOr(t.Queries, base.Queries)
	if t.Words == nil {
		t.Words = base.Words
	}
	inherited := base.Labels.lists()
	for i, names := range t.Labels.lists() {
		*names = listOr(*names, *inherited[i])
	}
	return &t
}

// gpuSourceEdit declares a GPU source, or changes the keys that it gives.
type gpuSourceEdit struct {
	runtimeEdit
	traits gpuTraits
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
		Name     string        `yaml:"name"`
		Detect   []selector    `yaml:"detect"`
		Prefixes []string      `yaml:"prefixes"`
		Notes    []string      `yaml:"notes"`
		Absent   yamlfile.Node `yaml:"absent"`
		Metrics  yamlfile.Node `yaml:"metrics"`
		Traits   gpuTraits     `yaml:",inline"`
	}
	if err := firstError(at.Decode(&spec), checkGPUSource(at)); err != nil {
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
		if err := checkEach(meaning.Value, checkLabelName); err != nil {
			return err
		}
	}
	return checkEach(at.Key("queries"), func(query yamlfile.Node) error {
		return checkEach(query, func(field yamlfile.Node) error {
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
		source.gpu = edit.traits.over(source.gpu)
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
