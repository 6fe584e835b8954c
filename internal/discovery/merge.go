package discovery

import (
	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/target"
)

// precedence lists the sources from the one that wins to the one that yields.
var precedence = []Source{Static, GPUStack, Kubernetes, File, Registration}

// merge keeps one target for each endpoint, and gives each a name of its own.
func (s *Set) merge() []collector.Target {
	var merged []collector.Target
	endpoints, names := map[string]bool{}, map[string]bool{}
	for _, source := range precedence {
		found := s.sources[source]
		if found == nil {
			continue
		}
		for _, t := range found.targets {
			endpoint := target.Endpoint(t.URL)
			if endpoints[endpoint] {
				continue
			}
			for names[t.Name] {
				t.Name += "@" + target.HostPort(t.URL)
			}
			endpoints[endpoint], names[t.Name] = true, true
			t.Discovery, t.Labels = string(source), s.labels.Merge(t.Labels)
			merged = append(merged, t)
		}
	}
	return merged
}
