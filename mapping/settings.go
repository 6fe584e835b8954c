package mapping

import (
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/wildcard"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// Objective is the latency that some models should keep. A threshold that is 0 is not given.
type Objective struct {
	// Model is a pattern for model_name, in which * is any text.
	Model             string        `yaml:"model"`
	TimeToFirstToken  time.Duration `yaml:"time_to_first_token"`
	InterTokenLatency time.Duration `yaml:"inter_token_latency"`
}

// The keys of the families that objectives fill.
const (
	objectiveObservations = "objective_observations"
	objectiveMisses       = "objective_misses"
	objectiveThreshold    = "objective_threshold_seconds"
	objectiveBound        = "objective_bound_seconds"
)

func isObjective(key string) bool {
	return slices.Contains([]string{objectiveObservations, objectiveMisses, objectiveThreshold, objectiveBound}, key)
}

const objectiveLabel = "objective"

// objectiveKinds are the values of objectiveLabel. Each is its histogram's key without _seconds.
var objectiveKinds = []struct {
	name      string
	threshold func(Objective) time.Duration
}{
	{"time_to_first_token", func(o Objective) time.Duration { return o.TimeToFirstToken }},
	{"inter_token_latency", func(o Objective) time.Duration { return o.InterTokenLatency }},
}

// fromSetting is a series that a setting gives, or that an objective counts in one of the engine's histograms.
type fromSetting struct {
	// origin is for people.
	origin   string
	constant float64
	// histogram, if not nil, has the observations to count in place of the constant.
	histogram *output
	// above is the position of the bound above which they count, or -1 for all.
	above int
}

func (s *fromSetting) evaluate(values []float64) (float64, bool) {
	if s.histogram == nil {
		return s.constant, true
	}
	// The engine's own buckets, never aligned ones: only there is a miss certain.
	cumulative := make([]float64, len(s.histogram.histogram.bounds))
	count, _, valid := s.histogram.histogram.evaluate(values, cumulative)
	if s.above >= 0 {
		count -= cumulative[s.above]
	}
	return count, valid
}

// fillFromSettings fills a family that no rule has, if the target's settings can.
func (p *planner) fillFromSettings(f *family) {
	if !f.kind.IsScalar() {
		return
	}
	switch {
	case f.key == MaxRunning:
		p.fillMaxRunning(f)
	case isObjective(f.key):
		for _, kind := range objectiveKinds {
			p.fillObjective(f, kind.name, kind.threshold)
		}
	}
}

func (p *planner) addSetting(f *family, labels sample.Labels, setting fromSetting) {
	p.addOutput(output{family: f, series: &sample.Series{Family: f.served, Labels: labels}, setting: &setting})
}

func (p *planner) fillMaxRunning(f *family) {
	limit := fromSetting{origin: "the target's max_running_requests", constant: float64(p.MaxRunningRequests)}
	for _, flag := range p.Flags {
		if limit.constant <= 0 && flag.Runtime == p.Runtime.Name && flag.Key == f.key {
			limit = fromSetting{origin: "the engine's flag " + flag.Name, constant: flag.Value}
		}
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

func (p *planner) fillObjective(f *family, kind string, thresholdOf func(Objective) time.Duration) {
	if len(p.Objectives) == 0 {
		return
	}
	origin, hasHistogram := "the objective for "+kind, false
	for _, histogram := range p.outputs {
		if histogram.histogram == nil || histogram.family.key != kind+"_seconds" {
			continue
		}
		hasHistogram = true
		threshold := p.thresholdFor(histogram.series.Labels.Labels, thresholdOf)
		if setting, served := objectiveSetting(f.key, threshold, &histogram); served {
			setting.origin = origin
			p.addSetting(f, p.share(histogram.series.Labels.With(objectiveLabel, kind)), setting)
		}
	}
	// The threshold alone shows an objective that cannot be measured.
	if !hasHistogram && f.key == objectiveThreshold {
		labels := p.labelsOf(f, p.wholeServer(), page.Labels{}.With(objectiveLabel, kind))
		if threshold := p.thresholdFor(labels.Labels, thresholdOf); threshold > 0 {
			p.addSetting(f, labels, fromSetting{origin: origin, constant: threshold})
		}
	}
}

// thresholdFor returns seconds, or 0 if the model's objective does not give this threshold.
func (p *planner) thresholdFor(labels page.Labels, thresholdOf func(Objective) time.Duration) float64 {
	for _, objective := range p.Objectives {
		if wildcard.Match(objective.Model, labels.Get(naming.ModelLabel)) {
			return float64(thresholdOf(objective)) / float64(time.Second) // One division, so that 1.1s equals a bound of 1.1.
		}
	}
	return 0
}

func objectiveSetting(key string, threshold float64, histogram *output) (setting fromSetting, served bool) {
	bounds := histogram.histogram.bounds
	first, _ := slices.BinarySearch(bounds, threshold)
	switch {
	case threshold <= 0:
		return fromSetting{}, false
	case key == objectiveThreshold:
		return fromSetting{constant: threshold}, true
	case first == len(bounds):
		return fromSetting{}, false
	case key == objectiveBound:
		return fromSetting{constant: bounds[first]}, true
	case key == objectiveMisses:
		return fromSetting{histogram: histogram, above: first}, true
	default:
		return fromSetting{histogram: histogram, above: -1}, true
	}
}
