package mapping

import (
	"cmp"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// Live is what the live view must know about a runtime to judge it over a few seconds.
type Live struct {
	// TokensAtEnd is set if the token counters may move only when a request ends.
	TokensAtEnd bool `yaml:"tokens_at_end"`
	// GaugeDelay is how long the gauges may go on showing requests that have ended.
	GaugeDelay time.Duration `yaml:"gauge_delay"`
	// Digits is how many significant digits the page's values have, or 0 if they are exact.
	Digits int `yaml:"digits"`
	// SilentWhenIdle is set if the page may have no metrics before the first request.
	SilentWhenIdle bool `yaml:"silent_when_idle"`
	// BlindWhileIdle is set if only the scheduler writes the gauges, so that one which hangs while idle goes on showing no requests.
	BlindWhileIdle bool `yaml:"blind_while_idle"`
	// ModelsOverlap is set if several models may count one request, so that their requests must not be added up.
	ModelsOverlap bool   `yaml:"models_overlap"`
	Advice        Advice `yaml:"advice"`

	tokensSoFar []*rule
}

// Advice says what to try for each finding, in the runtime's own flags. An empty one leaves the general advice.
type Advice struct {
	NoProgress     string `yaml:"no_progress"`
	SlotLimited    string `yaml:"slot_limited"`
	KVCacheLimited string `yaml:"kv_cache_limited"`
	Queueing       string `yaml:"queueing"`
	PrefillBound   string `yaml:"prefill_bound"`
	CPUOffload     string `yaml:"cpu_offload"`
	CPUOnly        string `yaml:"cpu_only"`
}

// Over fills the advice that a lacks from base.
func (a Advice) Over(base Advice) Advice {
	return Advice{
		NoProgress:     cmp.Or(a.NoProgress, base.NoProgress),
		SlotLimited:    cmp.Or(a.SlotLimited, base.SlotLimited),
		KVCacheLimited: cmp.Or(a.KVCacheLimited, base.KVCacheLimited),
		Queueing:       cmp.Or(a.Queueing, base.Queueing),
		PrefillBound:   cmp.Or(a.PrefillBound, base.PrefillBound),
		CPUOffload:     cmp.Or(a.CPUOffload, base.CPUOffload),
		CPUOnly:        cmp.Or(a.CPUOnly, base.CPUOnly),
	}
}

// update decodes a runtime's live section onto what earlier layers said.
func (l *Live) update(at yamlfile.Node) (err error) {
	const mostDigits = 17
	spec := struct {
		Live        `yaml:",inline"`
		TokensSoFar yamlfile.Node `yaml:"tokens_so_far"`
	}{Live: *l}
	switch err := at.Decode(&spec); {
	case err != nil:
		return err
	case spec.GaugeDelay < 0:
		return at.Key("gauge_delay").Errorf("must not be negative")
	case spec.Digits < 0 || spec.Digits > mostDigits:
		return at.Key("digits").Errorf("must be from 1 to %d, or 0 for exact values", mostDigits)
	}
	*l = spec.Live
	a := &l.Advice
	for _, text := range []*string{&a.NoProgress, &a.SlotLimited, &a.KVCacheLimited, &a.Queueing, &a.PrefillBound, &a.CPUOffload, &a.CPUOnly} {
		*text = oneLine(*text)
	}
	l.tokensSoFar, err = rulesForHistory(spec.TokensSoFar, tokensSoFar, l.tokensSoFar)
	return err
}

// rulesForHistory parses the rules of a family that is not served. Where none are given, those of an earlier layer stay.
func rulesForHistory(at yamlfile.Node, f *family, earlier []*rule) ([]*rule, error) {
	if !at.Present() {
		return earlier, nil
	}
	return parseEach(at, func(item yamlfile.Node) (*rule, error) {
		r, err := parseRule(item)
		if err != nil {
			return nil, err
		}
		return r, r.checkFits(f)
	})
}

// The keys of the samples that Mapped.ForHistory returns.
const (
	// TokensSoFar counts the generated tokens with those of requests that still run, for a runtime whose own counter leaves them out.
	TokensSoFar = "tokens_so_far"
	// OwnFirstToken and OwnInterToken are those latencies on the engine's own bounds.
	OwnFirstToken = "own_time_to_first_token"
	OwnInterToken = "own_inter_token_latency"
)

func unservedFamily(key string, kind page.Type) *family {
	return &family{key: key, kind: kind, served: &sample.Family{Name: key, Key: key, Type: kind}}
}

var (
	// tokensSoFar is never served: it can be an estimate that falls a little, which Prometheus would take for a reset.
	tokensSoFar = unservedFamily(TokensSoFar, page.Counter)
	// unaligned are by the key of the family that is served.
	unaligned = map[string]*family{
		"time_to_first_token_seconds": unservedFamily(OwnFirstToken, page.Histogram),
		"inter_token_latency_seconds": unservedFamily(OwnInterToken, page.Histogram),
	}
)

// planForHistory comes after the unified families have been planned.
func (p *planner) planForHistory() []output {
	if p.attempts == nil {
		return nil
	}
	fill := func(f *family, rules []*rule) {
		for _, r := range rules {
			p.attempts[f] = append(p.attempts[f], p.try(f, r, r.labels.over(p.Runtime.Labels)))
		}
		p.fill(f)
	}
	unified := len(p.outputs)
	fill(tokensSoFar, p.Runtime.Live.tokensSoFar)
	fill(steps, p.Runtime.Capacity.steps)
	fill(longestRequest, p.Runtime.Capacity.longestRequest)
	outputs := slices.Clone(p.outputs[unified:])
	for _, o := range p.outputs[:unified] {
		if f := unaligned[o.family.key]; f != nil && o.histogram != nil {
			o.alignment, o.series = nil, &sample.Series{Family: f.served, Labels: o.series.Labels, Bounds: o.histogram.bounds}
			outputs = append(outputs, o)
		}
	}
	return outputs
}

// ForHistory has the samples that only the history reads.
func (m *Mapped) ForHistory() []sample.Sample {
	samples := make([]sample.Sample, 0, len(m.plan.forHistory))
	for i := range m.plan.forHistory {
		if o := m.plan.forHistory[i].choose(m.values); o != nil {
			if s, valid := o.evaluate(m.values, make([]float64, len(o.series.Bounds))); valid {
				samples = append(samples, s)
			}
		}
	}
	return samples
}
