package gpupage

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/mapping/selector"
)

// lossSigns are how a source that fails as a whole says that a GPU has fallen off the bus.
type lossSigns struct {
	// Texts are parts of nvidia-smi's messages.
	Texts []string `yaml:"texts"`
	// Series has one of Values then.
	Series *selector.Selector `yaml:"series"`
	Values []float64          `yaml:"values"`
}

// UnknownGPU stands for a GPU that is lost, where the source does not say which.
const UnknownGPU = ""

var (
	// busID leaves out the domain's leading zeros, of which tables and messages have different numbers.
	busID = regexp.MustCompile(`[[:xdigit:]]{4}:[[:xdigit:]]{2}:[[:xdigit:]]{2}\.\d`)
	// namedIndex is in the messages of newer drivers, as in "GPU1: 0000:81:00.0".
	namedIndex = regexp.MustCompile(`GPU ?(\d{1,3}): `)
	rowIndex   = regexp.MustCompile(`^\d+\b`)
)

// IndexByBus reads nvidia-smi's table of GPUs.
func IndexByBus(table []byte) map[string]string {
	indexes := map[string]string{}
	for line := range strings.Lines(string(table)) {
		if bus, index := busID.FindString(line), rowIndex.FindString(line); bus != "" && index != "" {
			indexes[strings.ToLower(bus)] = index
		}
	}
	return indexes
}

// LostGPUs returns the index of each GPU that nvidia-smi's output calls lost, or UnknownGPU. It takes IndexByBus of an earlier run.
func (t *Traits) LostGPUs(output []byte, indexByBus map[string]string) (indexes []string) {
	for line := range strings.Lines(string(output)) {
		if !slices.ContainsFunc(t.Lost.Texts, func(text string) bool { return strings.Contains(line, text) }) {
			continue
		}
		index := indexByBus[strings.ToLower(busID.FindString(line))]
		if named := namedIndex.FindStringSubmatch(line); named != nil {
			index = cmp.Or(index, named[1])
		}
		indexes = append(indexes, index)
	}
	slices.Sort(indexes)
	return slices.Compact(indexes)
}
