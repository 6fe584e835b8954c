package mapping

import (
	"slices"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// The keys of the families that are estimated from a target's history, and that no rule has to fill.
const (
	CapacityUsage           = "capacity_usage_ratio"
	CapacityUsageLastMinute = "capacity_usage_1m_ratio"
	UnloadedTimePerToken    = "unloaded_time_per_token_seconds"
)

var estimatedKeys = []string{CapacityUsage, CapacityUsageLastMinute, UnloadedTimePerToken}

// The keys of samples that Mapped.ForHistory returns for the estimate.
const (
	Steps          = "steps"
	LongestRequest = "longest_request"
)

var (
	steps          = unservedFamily(Steps, page.Counter)
	longestRequest = unservedFamily(LongestRequest, page.Gauge)
)

// CapacityRules are what a runtime's families do not say about whether its capacity can be estimated.
type CapacityRules struct {
	// Withheld, unless it is empty, says why the families would give a wrong estimate.
	Withheld string `yaml:"withheld"`
	// KVCachePerSlot is set if each slot has a KV cache of its own, which then cannot fill before the slots do.
	KVCachePerSlot bool `yaml:"kv_cache_per_slot"`
	// SharedDefaultSlots is how many slots it has if it is given no limit. Those share one KV cache.
	SharedDefaultSlots int `yaml:"shared_default_slots"`

	steps, longestRequest []*rule
}

// update decodes a runtime's capacity section onto what earlier layers said.
func (c *CapacityRules) update(at yamlfile.Node) (err error) {
	spec := struct {
		CapacityRules  `yaml:",inline"`
		Steps          yamlfile.Node `yaml:"steps"`
		LongestRequest yamlfile.Node `yaml:"longest_request"`
	}{CapacityRules: *c}
	if err := at.Decode(&spec); err != nil {
		return err
	}
	if spec.SharedDefaultSlots < 0 {
		return at.Key("shared_default_slots").Errorf("must not be negative")
	}
	*c = spec.CapacityRules
	c.Withheld = oneLine(c.Withheld)
	if c.steps, err = rulesForHistory(spec.Steps, steps, c.steps); err != nil {
		return err
	}
	c.longestRequest, err = rulesForHistory(spec.LongestRequest, longestRequest, c.longestRequest)
	return err
}

// Capacity is what the mappings and an engine's launch say to the estimate of its capacity.
type Capacity struct {
	CapacityRules
	// LeastSlots, unless it is 0, is the lowest limit that an engine which was given none may have chosen.
	LeastSlots float64
	// LimitGiven and SharesKVCache are set if the launch or the target says so.
	LimitGiven, SharesKVCache bool

	runtime *Runtime
}

// WhyAbsent is the mappings' advice on a family that the engine lacks. It may be empty.
func (c Capacity) WhyAbsent(key string) string {
	if c.runtime == nil {
		return ""
	}
	return c.runtime.whyAbsent[key]
}

// TurnedOff is a sentence if the mappings have turned a family off, and else empty.
func (c Capacity) TurnedOff(key string) string {
	if c.runtime == nil || c.runtime.turnedOffIn(key) == "" {
		return ""
	}
	return "The family " + key + " is turned off in " + c.runtime.turnedOffIn(key) + "."
}

// Capacity is the zero value for a nil Mapped, and for a page that was not recognised.
func (m *Mapped) Capacity() Capacity {
	if m == nil || m.Runtime == nil {
		return Capacity{}
	}
	engine := m.plan.engine
	return Capacity{
		CapacityRules: m.Runtime.Capacity, runtime: m.Runtime, LeastSlots: engine.flag(launch.LeastMaxRunning).Value,
		LimitGiven: engine.MaxRunningRequests > 0 || engine.flag(MaxRunning).Value > 0, SharesKVCache: engine.flag(launch.SharedKVCache).Value > 0,
	}
}

// Estimate is the value of an estimated family, or why it has none.
type Estimate struct {
	Key    string
	Value  figure.Figure
	WhyNot string
}

// planEstimates gives each estimated family one series for all the shards, unless a user's rule fills it.
func (p *planner) planEstimates(s *Set) (planned []*sample.Series) {
	if len(p.shards) == 0 {
		return nil
	}
	for _, key := range estimatedKeys {
		if f := s.familyByKey[key]; f != nil && f.kind == page.Gauge && p.attempts[f] == nil {
			labels := p.labelsOf(f, seriesID{model: p.shards[0].model, role: p.shards[0].role}, nil)
			planned = append(planned, &sample.Series{Family: f.served, Labels: labels})
		}
	}
	return planned
}

func (p *plan) estimatedSeries(key string) *sample.Series {
	if i := slices.IndexFunc(p.estimated, func(s *sample.Series) bool { return s.Family.Key == key }); i >= 0 {
		return p.estimated[i]
	}
	return nil
}

// Estimated returns the samples of those estimates that have a value. A nil Mapped has none.
func (m *Mapped) Estimated(estimates []Estimate) (samples []sample.Sample) {
	if m == nil {
		return nil
	}
	for _, e := range estimates {
		if series := m.plan.estimatedSeries(e.Key); series != nil && e.Value.Known {
			samples = append(samples, sample.Sample{Series: series, Value: e.Value.Value})
		}
	}
	return samples
}

// explainEstimate fills in the explanation of an estimated family.
func (m *Mapped) explainEstimate(e *FamilyExplanation, estimates []Estimate, common page.Labels) {
	e.Absent, e.Details = NotEstimated, []string{"An estimate needs a few minutes of scrapes."}
	for _, estimate := range estimates {
		switch series := m.plan.estimatedSeries(e.Key); {
		case estimate.Key != e.Key:
		case series == nil || !estimate.Value.Known:
			e.Details = []string{estimate.WhyNot}
		default:
			estimated := output{family: m.plan.set.familyByKey[e.Key], setting: &fromSetting{origin: "an estimate based on the engine's latest scrapes"}}
			e.Absent, e.Details = "", nil
			e.Series = []SeriesExplanation{estimated.explain(sample.Sample{Series: series, Value: estimate.Value.Value}, common)}
		}
	}
}
