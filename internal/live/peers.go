package live

import (
	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/naming"
)

// deployment is the replicas and shards that could take each other's requests.
type deployment struct{ place, model, servedModel, role string }

// peers is what a diagnosis needs to know of the other targets and shards.
type peers struct {
	// idle has a shard of each deployment that had nothing to do throughout the window.
	idle map[deployment]diagnosis
	// prefilling has the deployments, without their role, in which a long prefill is under way.
	prefilling map[deployment]bool
}

func survey(targets []*target) peers {
	p := peers{map[deployment]diagnosis{}, map[deployment]bool{}}
	for _, t := range targets {
		for _, s := range t.shards {
			d := diagnosis{target: t, shard: s}
			if t.state != collector.Up || s.asleep() || s.id.model == "" {
				continue
			}
			if _, found := p.idle[d.deployment()]; !found && d.isIdle() {
				p.idle[d.deployment()] = d
			}
			if d.isPrefilling() {
				p.prefilling[d.model()] = true
			}
		}
	}
	return p
}

func (d diagnosis) model() deployment {
	return deployment{place: d.target.place, model: d.shard.id.model}
}

func (d diagnosis) deployment() deployment {
	return deployment{d.target.place, d.shard.id.model, d.shard.id.servedModel, d.shard.role}
}

func (d diagnosis) isIdle() bool {
	showsNoWork := func(p *point) bool { return p.gauges[running].isZero() && p.gauges[waiting].isZero() }
	if !d.hasWholeWindow() || d.shard.share(showsNoWork) < 1 {
		return false
	}
	// Short requests can come and go between two scrapes.
	return d.shard.rate(progress).Value == 0 && d.shard.rate(successes).Value == 0
}

// isPrefilling holds on a prefill server for as long as its KV cache only grows, whatever progress it counts.
func (d diagnosis) isPrefilling() bool {
	s := d.shard
	if s.role != naming.PrefillRole {
		return s.latest().inPrefill && !d.isStuck()
	}
	for i := 1; i < len(s.points); i++ {
		if s.points[i].gauges[kvUsage].Value < s.points[i-1].gauges[kvUsage].Value {
			return false
		}
	}
	return s.gauges[kvUsage].Value > s.points[0].gauges[kvUsage].Value
}
