package mapping

import (
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// fromSetting is a series that a setting gives, or that an objective counts in one of the engine's histograms.
type fromSetting struct {
	// origin is for people.
	origin   string
	constant float64
	// judgement, if not nil, counts in place of the constant.
	judgement *judgement
}

func (s *fromSetting) evaluate(f *family, values []float64) (float64, bool) {
	if s.judgement == nil {
		return s.constant, true
	}
	return s.judgement.count(f.key, values)
}

// fillFromSettings fills a family that no rule has, if the target's settings can.
func (p *planner) fillFromSettings(f *family) {
	switch {
	case p.isFollower():
	case f.key == MaxRunning:
		p.fillMaxRunning(f)
	case f.key == replicaHosts:
		if hosts := p.flagFor(f); hosts.constant > 0 {
			p.addSetting(f, p.labelsOf(f, p.wholeServer(), nil), hosts)
		}
	case describesAlignment(f.key):
		p.fillOwnBounds(f)
	case isObjective(f.key):
		for _, kind := range objectiveKinds {
			p.fillObjective(f, kind.name, kind.threshold)
		}
	}
}

func (p *planner) addSetting(f *family, labels sample.Labels, setting fromSetting) {
	p.addOutput(output{family: f, series: &sample.Series{Family: f.served, Labels: labels}, setting: &setting})
}

// flagFor has the constant 0 if the engine's command line does not give the family.
func (p *planner) flagFor(f *family) fromSetting {
	flag := p.flag(f.key)
	return fromSetting{origin: "the engine's flag " + flag.Name, constant: flag.Value}
}

func (p *planner) fillMaxRunning(f *family) {
	limit := fromSetting{origin: "the target's max_running_requests", constant: float64(p.MaxRunningRequests)}
	if limit.constant <= 0 {
		limit = p.flagFor(f)
	}
	if limit.constant <= 0 {
		return
	}
	shards := p.shards
	if len(shards) == 0 {
		shards = []seriesID{p.wholeServer()}
	}
	filled := map[string]bool{}
	for _, id := range shards {
		if labels := p.labelsOf(f, id, nil); !filled[labels.String()] {
			filled[labels.String()] = true
			p.addSetting(f, labels, limit)
		}
	}
}
