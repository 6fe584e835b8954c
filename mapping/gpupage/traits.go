// Package gpupage reads which GPUs the page of a GPU source lists, and makes such a page of nvidia-smi's tables.
package gpupage

import (
	"math"
	"slices"

	"github.com/inference-exporter/inference_exporter/mapping/selector"
)

// Traits is what the mappings know about a GPU source, besides its fingerprints and rules.
type Traits struct {
	Vendor string        `yaml:"vendor"`
	Labels labelMeanings `yaml:"labels"`
	// Up is a series that is 0 while the source cannot read its GPUs.
	Up   *selector.Selector `yaml:"up"`
	Lost lossSigns          `yaml:"lost"`
	// Unsupported are the values that stand for no reading.
	Unsupported []float64 `yaml:"unsupported"`
	// ManyPods is the pod's name on the rows of a GPU that several share.
	ManyPods string `yaml:"many_pods"`
	// GPUStackOrder says that an index is a position in the GPUStack worker's list of devices.
	GPUStackOrder bool `yaml:"gpustack_order"`
	// SliceUnits is how many compute units a GPU has for its slices. The first whose pattern fits the GPU's model counts.
	SliceUnits []sliceUnits `yaml:"slice_units"`
	// Queries are lists of nvidia-smi's fields, for newer drivers first.
	Queries [][]string `yaml:"queries"`
	// Words are the numbers that words in nvidia-smi's table stand for.
	Words map[string]float64 `yaml:"words"`
}

// labelMeanings says what a source's labels mean. Of several names, the first that a row has counts.
type labelMeanings struct {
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

func (l *labelMeanings) all() []string {
	return slices.Concat(l.Index, l.UUID, l.Model, l.Host, l.Slice, l.SliceUUID, l.SliceProfile, l.Card, l.Partition, l.Namespace, l.Pod, l.PID)
}

type sliceUnits struct {
	Model string `yaml:"model"`
	Units int    `yaml:"units"`
}

// WithoutUnsupported returns a copy in which each value that stands for no reading is NaN, which no family serves.
func (t *Traits) WithoutUnsupported(values []float64) []float64 {
	const largestInteger = 9.2e18 // Drivers mark errors with numbers at the top of 64 bits.
	values = slices.Clone(values)
	for i, value := range values {
		if value >= largestInteger || slices.Contains(t.Unsupported, value) {
			values[i] = math.NaN()
		}
	}
	return values
}
