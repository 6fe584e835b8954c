package discovery

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/target"
)

// precedence lists the sources from the one that wins to the one that yields.
var precedence = []Source{Static, GPUStack, Kubernetes, File, Registration}

// merger keeps one target for each endpoint, and gives each a name of its own.
type merger struct {
	names      map[string]Source
	endpoints  map[string]winner
	duplicates map[Source][]module.Skipped
	// numbered is the last number given to tell apart targets that share even their host, port and path.
	numbered map[string]int
}

// winner is the target that holds an endpoint.
type winner struct {
	source        Source
	wanted, named string
}

func (s *Set) republish() {
	size := len(s.merged.endpoints)
	next := merger{
		names:      make(map[string]Source, size),
		endpoints:  make(map[string]winner, size),
		duplicates: map[Source][]module.Skipped{},
		numbered:   map[string]int{},
	}
	targets := make([]collector.Target, 0, size)
	for _, source := range precedence {
		found := s.sources[source]
		if found == nil {
			continue
		}
		for _, t := range found.targets {
			if name, kept := next.add(source, t, s.merged); kept {
				t.Name, t.Discovery, t.Labels = name, string(source), s.labels.Merge(t.Labels)
				targets = append(targets, t)
			}
		}
	}
	s.merged = next
	s.publish(targets)
}

func (m merger) add(source Source, t collector.Target, previous merger) (name string, kept bool) {
	endpoint := target.Endpoint(t.URL)
	if first, taken := m.endpoints[endpoint]; taken {
		m.duplicates[source] = append(m.duplicates[source], module.Skipped{
			Name: t.Name, Reason: fmt.Sprintf("the same endpoint as the %s target %s", first.source, first.named),
		})
		return "", false
	}
	name = t.Name
	// A renamed target stays so. Were it to inherit its namesake's series, the counters would jump.
	if before := previous.endpoints[endpoint]; before.source == source && before.wanted == t.Name {
		name = before.named
	}
	if m.names[name] != "" {
		name = m.rename(t)
	}
	m.names[name], m.endpoints[endpoint] = source, winner{source, t.Name, name}
	return name, true
}

// rename leaves the URL's user and query out of the name, since they may be secrets.
func (m merger) rename(t collector.Target) string {
	base := target.HostPort(t.URL)
	if t.Name != base {
		base = t.Name + "@" + base
	}
	base += t.URL.EscapedPath()
	name := base
	for m.names[name] != "" {
		m.numbered[base] = cmp.Or(m.numbered[base], 1) + 1
		name = base + "~" + strconv.Itoa(m.numbered[base])
	}
	return name
}
