package mapping

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/wildcard"
	"github.com/inference-exporter/inference_exporter/mapping/page"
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
	objectiveUndecided    = "objective_undecided"
	objectiveSum          = "objective_latency_seconds"
	objectiveSumCeiling   = "objective_latency_ceiling_seconds"
	objectiveThreshold    = "objective_threshold_seconds"
	objectiveBound        = "objective_bound_seconds"
	objectiveLowerBound   = "objective_lower_bound_seconds"
)

func isObjective(key string) bool {
	return slices.Contains([]string{
		objectiveObservations, objectiveMisses, objectiveUndecided, objectiveSum, objectiveSumCeiling,
		objectiveThreshold, objectiveBound, objectiveLowerBound,
	}, key)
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

// judgement holds a histogram against a threshold. It reads the engine's own buckets, since aligned ones are estimates.
type judgement struct {
	histogram *output
	kind      string
	threshold float64
	// bucket is the position of the one that holds the threshold. It is that of +Inf if no bound is as high.
	bucket int
}

func (j *judgement) bounds() []float64 { return j.histogram.histogram.bounds }

func (j *judgement) hasUpperBound() bool { return j.bucket < len(j.bounds()) }

func (j *judgement) isExact() bool { return j.hasUpperBound() && j.bounds()[j.bucket] == j.threshold }

// lowerBound is the last one at or under the threshold, or 0.
func (j *judgement) lowerBound() float64 {
	switch {
	case j.isExact():
		return j.threshold
	case j.bucket > 0:
		return j.bounds()[j.bucket-1]
	default:
		return 0
	}
}

// setting returns how the family of this key is filled.
func (j *judgement) setting(key string) (setting fromSetting, served bool) {
	switch key {
	case objectiveThreshold:
		return fromSetting{constant: j.threshold}, true
	case objectiveBound:
		if !j.hasUpperBound() {
			return fromSetting{}, false
		}
		return fromSetting{constant: j.bounds()[j.bucket]}, true
	case objectiveLowerBound:
		return fromSetting{constant: j.lowerBound()}, j.lowerBound() > 0
	case objectiveSum, objectiveSumCeiling:
		return fromSetting{judgement: j}, j.hasUpperBound() && !j.isExact()
	default:
		return fromSetting{judgement: j}, true
	}
}

// count gives the counter of this key.
func (j *judgement) count(key string, values []float64) (float64, bool) {
	if j.histogram.choose(values) == nil {
		return 0, false
	}
	cumulative := make([]float64, len(j.bounds()), len(j.bounds())+1)
	all, sum, valid := j.histogram.histogram.evaluate(values, cumulative)
	cumulative = append(cumulative, all)
	switch {
	case key == objectiveObservations:
		return all, valid
	case key == objectiveMisses:
		return all - cumulative[j.bucket], valid
	case key == objectiveSum:
		return sum, valid
	case key == objectiveSumCeiling:
		return j.sumCeiling(cumulative), valid
	case j.isExact():
		return 0, valid
	default:
		return inBucket(cumulative, j.bucket), valid
	}
}

func inBucket(cumulative []float64, i int) float64 {
	if i == 0 {
		return cumulative[0]
	}
	return cumulative[i] - cumulative[i-1]
}

// sumCeiling is the most that the latencies add up to if all the undecided ones met the threshold.
// It is a counter, and what it proves is not, so the rules work that out for each window.
func (j *judgement) sumCeiling(cumulative []float64) (seconds float64) {
	const longestLatency = 1e6 // It stands for +Inf, which a counter could never grow past.
	for i := range cumulative {
		ceiling := longestLatency
		if i == j.bucket {
			ceiling = j.threshold
		} else if i < len(j.bounds()) {
			ceiling = j.bounds()[i]
		}
		seconds += max(ceiling, 0) * inBucket(cumulative, i)
	}
	return seconds
}

// warning is empty if the engine can judge the threshold.
func (j *judgement) warning() string {
	duration := func(seconds float64) time.Duration { return time.Duration(math.Round(seconds * float64(time.Second))) }
	var advice string
	switch {
	case j.isExact():
		return ""
	case len(j.bounds()) == 0:
		advice = "Its histogram has no buckets."
	case !j.hasUpperBound():
		advice = fmt.Sprintf("The highest threshold that it can judge is %s.", duration(j.lowerBound()))
	case j.lowerBound() <= 0:
		advice = fmt.Sprintf("The lowest threshold that it can judge is %s.", duration(j.bounds()[j.bucket]))
	default:
		advice = fmt.Sprintf("The nearest thresholds that it can judge are %s and %s.", duration(j.lowerBound()), duration(j.bounds()[j.bucket]))
	}
	return fmt.Sprintf("The engine's buckets cannot always tell whether the objective of %s for %s was met. %s", duration(j.threshold), j.kind, advice)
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
		j := &judgement{histogram: new(histogram), kind: kind, threshold: p.thresholdFor(histogram.series.Labels.Labels, thresholdOf)}
		if j.threshold <= 0 {
			continue
		}
		j.bucket, _ = slices.BinarySearch(j.bounds(), j.threshold)
		p.warn(j.warning())
		if setting, served := j.setting(f.key); served {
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
