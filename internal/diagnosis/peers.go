package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/naming"
)

// deployment is the replicas and shards that could take each other's requests.
type deployment struct{ place, model, servedModel, role string }

// peers is what a diagnosis needs to know of the other targets and shards.
type peers struct {
	// idle has a shard of each deployment that had nothing to do throughout the window.
	idle map[deployment]judge
	// prefilling has the deployments, without their role, in which a long prefill is under way.
	prefilling map[deployment]bool
}

func survey(targets []*history.Target) peers {
	p := peers{map[deployment]judge{}, map[deployment]bool{}}
	var now time.Time
	for _, t := range targets {
		if t.At.After(now) {
			now = t.At
		}
	}
	for _, t := range targets {
		for _, s := range t.Shards {
			j := judge{target: t, shard: s}
			if t.State != history.Up || now.Sub(t.At) > history.LongestGap || s.Asleep() || s.Model == "" {
				continue
			}
			if _, found := p.idle[j.deployment()]; !found && j.isIdle() {
				p.idle[j.deployment()] = j
			}
			if j.isPrefilling() {
				p.prefilling[j.model()] = true
			}
		}
	}
	return p
}

// Place tells apart deployments of one model name. It is empty for a target with none of their labels.
func Place(t *history.Target) string {
	var labels []string
	for _, name := range deploymentLabels {
		if value := t.Labels[name]; value != "" {
			labels = append(labels, fmt.Sprintf("%s=%q", name, value))
		}
	}
	return strings.Join(labels, ", ")
}

func (j judge) model() deployment {
	return deployment{place: Place(j.target), model: j.shard.Model}
}

func (j judge) deployment() deployment {
	return deployment{Place(j.target), j.shard.Model, j.shard.ServedModel, j.shard.Role}
}

func (j judge) isIdle() bool {
	mayHaveWork := func(p *history.Point) bool {
		return !p.Gauges[history.InFlight].Is(0) && (!p.Gauges[history.Running].Is(0) || !p.Gauges[history.Waiting].Is(0))
	}
	if !j.hasWholeWindow() || slices.ContainsFunc(j.shard.Points, mayHaveWork) {
		return false
	}
	// Short requests can come and go between two scrapes.
	return j.shard.Rate(history.Progress).Value == 0 && new(j.shard.Growth()).Completions().Value == 0
}

// isPrefilling holds on a prefill server for as long as its KV cache only grows, whatever progress it counts.
func (j judge) isPrefilling() bool {
	s := j.shard
	if s.Role != naming.PrefillRole {
		return s.Latest().InPrefill && !j.isStuck()
	}
	for i := 1; i < len(s.Points); i++ {
		if s.Points[i].Gauges[history.KVUsage].Value < s.Points[i-1].Gauges[history.KVUsage].Value {
			return false
		}
	}
	return s.Gauges[history.KVUsage].Value > s.Points[0].Gauges[history.KVUsage].Value
}
