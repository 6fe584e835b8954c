package mapping

import (
	"cmp"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// Live is what the live view must know about a runtime to judge it over a few seconds. None of it changes /metrics.
type Live struct {
	// TokensAtEnd is set if the token counters may move only when a request ends.
	TokensAtEnd bool `yaml:"tokens_at_end"`
	// GaugeDelay is how long the gauges may go on showing requests that have ended.
	GaugeDelay time.Duration `yaml:"gauge_delay"`
	// Digits is how many significant digits the page's values have, or 0 if they are exact.
	Digits int `yaml:"digits"`
	// SilentWhenIdle is set if the page may have no metrics before the first request.
	SilentWhenIdle bool `yaml:"silent_when_idle"`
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
}

// Over fills the advice that a lacks from base, and puts each on one line.
func (a Advice) Over(base Advice) Advice {
	return Advice{
		NoProgress:     cmp.Or(oneLine(a.NoProgress), base.NoProgress),
		SlotLimited:    cmp.Or(oneLine(a.SlotLimited), base.SlotLimited),
		KVCacheLimited: cmp.Or(oneLine(a.KVCacheLimited), base.KVCacheLimited),
		Queueing:       cmp.Or(oneLine(a.Queueing), base.Queueing),
		PrefillBound:   cmp.Or(oneLine(a.PrefillBound), base.PrefillBound),
		CPUOffload:     cmp.Or(oneLine(a.CPUOffload), base.CPUOffload),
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
	if *l = spec.Live; spec.TokensSoFar.Present() {
		l.tokensSoFar, err = parseEach(spec.TokensSoFar, func(item yamlfile.Node) (*rule, error) {
			r, err := parseRule(item)
			if err != nil {
				return nil, err
			}
			return r, r.checkFits(tokensSoFar)
		})
	}
	return err
}

// TokensSoFar is the key of the samples that Mapped.TokensSoFar returns.
const TokensSoFar = "tokens_so_far"

// tokensSoFar is never served: it can be an estimate that falls a little, which Prometheus would take for a reset.
var tokensSoFar = &family{
	key: TokensSoFar, kind: page.Counter,
	served: &sample.Family{Name: TokensSoFar, Key: TokensSoFar, Type: page.Counter},
}

// planTokensSoFar comes after the unified families have been planned.
func (p *planner) planTokensSoFar() []output {
	if p.attempts == nil {
		return nil
	}
	for _, r := range p.Runtime.Live.tokensSoFar {
		p.attempts[tokensSoFar] = append(p.attempts[tokensSoFar], p.try(tokensSoFar, r, r.labels.over(p.Runtime.Labels)))
	}
	unified := len(p.outputs)
	p.fill(tokensSoFar)
	return slices.Clone(p.outputs[unified:])
}

// TokensSoFar counts the generated tokens with those of requests that still run, for a runtime whose own counter leaves them out.
func (m *Mapped) TokensSoFar() []sample.Sample {
	var samples []sample.Sample
	for i := range m.plan.tokensSoFar {
		if s, valid := m.plan.tokensSoFar[i].evaluate(m.values, nil); valid {
			samples = append(samples, s)
		}
	}
	return samples
}
