package mapping

import (
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
)

// Absence is why a unified family has no series.
type Absence string

// The reasons for an absence.
const (
	NoRuntime    Absence = "no_runtime"
	NoRule       Absence = "no_rule"
	NotOnPage    Absence = "not_on_page"
	WrongType    Absence = "wrong_type"
	OtherVersion Absence = "other_version"
	NeedsVersion Absence = "needs_version"
	Damaged      Absence = "damaged"
)

// closeness orders the absences by how near a rule came to filling its family.
var closeness = []Absence{NoRuntime, NoRule, NotOnPage, WrongType, OtherVersion, NeedsVersion, Damaged}

// Explanation is how one page was mapped.
type Explanation struct {
	Families []FamilyExplanation `json:"families"`
	// EngineFamilies are the page's own, in order of name.
	EngineFamilies []EngineFamily `json:"engine_families"`
}

// EngineFamily is a family as the engine serves it.
type EngineFamily struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Bounds are those of a histogram's first series.
	Bounds []float64 `json:"bounds,omitempty"`
	// Used is set if it feeds a unified family.
	Used bool `json:"used"`
}

// FamilyExplanation is how one unified family was filled, or why it was not.
type FamilyExplanation struct {
	// Key is the name without its prefix and _total.
	Key    string              `json:"key"`
	Name   string              `json:"name"`
	Type   string              `json:"type"`
	Series []SeriesExplanation `json:"series,omitempty"`
	Absent Absence             `json:"absent,omitempty"`
	// Details name what was looked for, or what stood in the way.
	Details []string `json:"details,omitempty"`
}

// SeriesExplanation is one unified series and the rule that fed it.
type SeriesExplanation struct {
	// Labels leaves out those that every series of the target has.
	Labels model.LabelSet `json:"labels"`
	// Value is the count, for a histogram or a summary.
	Value  float64   `json:"value"`
	Sum    *float64  `json:"sum,omitempty"`
	Bounds []float64 `json:"bounds,omitempty"`
	Rule   string    `json:"rule"`
	// Place is the rule's file and line.
	Place string `json:"place"`
	Note  string `json:"note,omitempty"`
}

// Explain tells what Apply does with the same values.
func (p *Plan) Explain(values []float64) Explanation {
	// The reasons are not worth keeping with every plan, so the planner runs again.
	planned := p.set.plan(p.shape, p.engine)
	explanation := Explanation{EngineFamilies: []EngineFamily{}}
	served, used := map[*family][]SeriesExplanation{}, map[*exposition.Family]bool{}
	evaluated, fed := map[*family]bool{}, map[*rule]bool{}
	for _, o := range planned.outputs {
		evaluated[o.family], fed[o.rule] = true, true
		var written dto.Metric
		if metric := o.evaluate(values); metric != nil && metric.Write(&written) == nil {
			served[o.family] = append(served[o.family], o.explain(&written, planned.Labels))
		}
	}
	for _, f := range p.set.families {
		e := FamilyExplanation{Key: f.key, Name: f.name, Type: string(f.kind), Series: served[f]}
		switch {
		case e.Series != nil:
		case evaluated[f]:
			e.Absent, e.Details = Damaged, []string{"the engine's values are not finite, too low or contradict each other"}
		case p.engine.Runtime == nil:
			e.Absent = NoRuntime
		default:
			e.Absent, e.Details = closest(planned.attempts[f])
		}
		for _, a := range planned.attempts[f] {
			for _, m := range a.matches {
				used[m.source.Family] = used[m.source.Family] || fed[a.rule]
			}
		}
		explanation.Families = append(explanation.Families, e)
	}
	for _, f := range p.shape.Families {
		own := EngineFamily{Name: f.Name, Type: string(f.Type), Used: used[f]}
		for _, point := range f.Series[0].Points {
			if f.Type == exposition.Histogram && isFinite(point.Bound) {
				own.Bounds = append(own.Bounds, point.Bound)
			}
		}
		if !f.CreationTime {
			explanation.EngineFamilies = append(explanation.EngineFamilies, own)
		}
	}
	slices.SortFunc(explanation.EngineFamilies, func(a, b EngineFamily) int { return strings.Compare(a.Name, b.Name) })
	return explanation
}

func closest(attempts []*attempt) (why Absence, details []string) {
	why = NoRule
	for _, a := range attempts {
		if slices.Index(closeness, a.absent) > slices.Index(closeness, why) {
			why, details = a.absent, nil
		}
		if a.absent == why && !slices.Contains(details, a.detail) {
			details = append(details, a.detail)
		}
	}
	return why, details
}

func (o *output) explain(metric *dto.Metric, common exposition.Labels) SeriesExplanation {
	e := SeriesExplanation{
		Labels: model.LabelSet{},
		Value:  metric.GetCounter().GetValue() + metric.GetGauge().GetValue(),
		Rule:   o.rule.String(), Place: o.rule.at.Place(), Note: strings.Join(strings.Fields(o.rule.note), " "),
	}
	for _, label := range metric.Label {
		if common.Get(label.GetName()) != label.GetValue() {
			e.Labels[model.LabelName(label.GetName())] = model.LabelValue(label.GetValue())
		}
	}
	if h := metric.Histogram; h != nil {
		e.Value, e.Sum = float64(h.GetSampleCount()), h.SampleSum
		e.Bounds = slices.DeleteFunc(slices.Clone(o.histogram.bounds), func(bound float64) bool { return !isFinite(bound) })
	}
	if s := metric.Summary; s != nil {
		e.Value = float64(s.GetSampleCount())
	}
	return e
}
