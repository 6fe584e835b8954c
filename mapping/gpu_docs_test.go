package mapping

import (
	"fmt"
	"strings"
)

// gpuFamilyTable is the part of docs/metrics.md that is generated from the GPU sources.
func gpuFamilyTable(set *Set) string {
	table := "\n### GPUs\n\nThese families need a [GPU source](gpus.md). " +
		"Every series has the label `gpu`, and `gpu_uuid` if the source reports it.\n" +
		"A series for a part of a GPU also has `slice`. `instance_gpu_share_ratio` also has `method` and the labels of its target.\n\n" +
		"| Family | Type | Meaning | Sources |\n|---|---|---|---|\n"
	for _, f := range set.gpus.families {
		var sources []string
		for _, source := range set.gpus.runtimes {
			if len(source.rules[f.key]) > 0 {
				sources = append(sources, source.Name)
			}
		}
		if f.scope == notRead || len(sources) == len(set.gpus.runtimes) {
			sources = []string{"All"}
		}
		name := "`" + f.served.Name + "`"
		if f.labels != nil {
			name += "<br>`{" + strings.Join(f.labels, ", ") + "}`"
		}
		table += fmt.Sprintf("| %s | %s | %s | %s |\n", name, f.kind, f.help, strings.Join(sources, ", "))
	}
	return table
}
