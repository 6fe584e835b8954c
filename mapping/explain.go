package mapping

import (
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// maxExplainedSeries is how many series an explanation lists for one rule.
const maxExplainedSeries = 256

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
	// Withheld is for a number that would not mean what the family says.
	Withheld Absence = "withheld"
	// NotOwned is for a number that another server counts too.
	NotOwned Absence = "not_owned"
	// TurnedOff is for a family whose rules a mappings file has taken away.
	TurnedOff Absence = "turned_off"
	// NotConfigured is for a family that only the exporter's config can turn on.
	NotConfigured Absence = "not_configured"
	// NotEstimated is for a family that is estimated from a target's history.
	NotEstimated Absence = "not_estimated"
)

// closeness orders the absences by how near a rule came to filling its family.
var closeness = []Absence{NoRuntime, NoRule, NotOnPage, WrongType, OtherVersion, NeedsVersion, Withheld, Damaged}

// Explanation is how one page was mapped.
type Explanation struct {
	Families []FamilyExplanation `json:"families"`
	// EngineFamilies are the page's own, in order of name.
	EngineFamilies []EngineFamily `json:"engine_families"`
	// Notes say how the runtime counts.
	Notes    []string `json:"notes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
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
	// MoreSeries counts those that are left out, since a rule lists at most 256.
	MoreSeries int     `json:"more_series,omitempty"`
	Absent     Absence `json:"absent,omitempty"`
	// Details name what was looked for, or what stood in the way.
	Details []string `json:"details,omitempty"`
	// Advice is what the mappings know of why the runtime may lack the family, and what to do.
	Advice string `json:"advice,omitempty"`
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
	// Place is the rule's file and line. A series that comes from a setting has none.
	Place string `json:"place"`
	Note  string `json:"note,omitempty"`
}

// Explain tells which rule fed each sample, and why the other families are absent.
func (m *Mapped) Explain(estimates ...Estimate) Explanation {
	// The reasons are not worth keeping with every plan, so the planner runs again for them.
	planner := m.plan.set.runPlanner(m.plan.shape, m.plan.engine)
	type feed struct {
		family *family
		rule   *rule
	}
	served, isInvalid, fed := map[*family][]SeriesExplanation{}, map[*family]bool{}, map[*rule]bool{}
	objections := map[*family]string{}
	seriesOf, leftOut := map[feed]int{}, map[*family]int{}
	remaining := m.Samples
	for _, planned := range m.plan.outputs {
		o := planned.choose(m.values)
		if o == nil {
			objections[planned.family] = planned.objection(m.values)
			continue
		}
		o.noteRules(fed)
		if len(remaining) == 0 || remaining[0].Series != o.series {
			isInvalid[o.family] = true
			continue
		}
		if seriesOf[feed{o.family, o.rule}]++; seriesOf[feed{o.family, o.rule}] <= maxExplainedSeries {
			served[o.family] = append(served[o.family], o.explain(remaining[0], planner.Labels))
		} else {
			leftOut[o.family]++
		}
		remaining = remaining[1:]
	}
	explanation := Explanation{Warnings: m.Warnings(), EngineFamilies: explainEngineFamilies(m.page.Shape, planner.familiesReadBy(fed))}
	if m.Runtime != nil {
		explanation.Notes = m.Runtime.Notes
	}
	if m.Runtime != nil && m.Runtime.Enable != "" && m.page.Shape != nil && m.Families == 0 && !m.IsFollower() {
		hint := "Nothing on this page is mapped. Check that its metrics are on: " + m.Runtime.Enable + "."
		explanation.Notes = slices.Concat([]string{hint}, explanation.Notes)
	}
	for _, addon := range planner.addons {
		explanation.Notes = slices.Concat(explanation.Notes, addon.Notes)
	}
	for _, f := range m.plan.set.families {
		e := FamilyExplanation{Key: f.key, Name: f.served.Name, Type: string(f.kind), Series: served[f], MoreSeries: leftOut[f]}
		givenUp := planner.whereGivenUp(f)
		switch {
		case e.Series != nil:
		case isInvalid[f] && isObjective(f.key):
			e.Absent, e.Details = Withheld, []string{"its histogram is not served on this scrape"}
		case isInvalid[f]:
			e.Absent, e.Details = Damaged, []string{"its values are NaN or infinite, are impossible, or contradict each other"}
		case objections[f] != "":
			e.Absent, e.Details, e.Advice = Withheld, []string{objections[f]}, m.Runtime.whyAbsent[f.key]
		case givenUp != "":
			e.Absent, e.Details = NotOwned, []string{givenUp}
		case m.Runtime == nil:
			e.Absent = NoRuntime
		case m.Runtime.turnedOffIn(f.key) != "":
			e.Absent, e.Details = TurnedOff, []string{m.Runtime.turnedOffIn(f.key)}
		case m.plan.gpus != nil && whyNotConfigured[f.key] != "":
			e.Absent, e.Details = NotConfigured, []string{whyNotConfigured[f.key]}
		case slices.Contains(estimatedKeys, f.key) && planner.attempts[f] == nil:
			m.explainEstimate(&e, estimates, planner.Labels)
		case describesAlignment(f.key):
			e.Absent, e.Details = NotConfigured, []string{"it is served only beside an aligned histogram that needs it"}
		case isObjective(f.key):
			e.Absent, e.Details = NotConfigured, []string{"it needs an objective for the model, and an engine histogram whose buckets suit that objective"}
		default:
			e.Absent, e.Details = closest(planner.attempts[f])
			if e.Absent != Damaged {
				e.Advice = m.Runtime.whyAbsent[f.key]
			}
		}
		explanation.Families = append(explanation.Families, e)
	}
	return explanation
}

// objection says why an output is withheld on this scrape.
func (o *output) objection(values []float64) string {
	for i := range o.summands {
		if o.summands[i].choose(values) == nil {
			return o.summands[i].objection(values)
		}
	}
	if !o.guard.allows(values) {
		return o.guard.objection(o.rule, values)
	}
	return "the two source histograms have counted different requests, so the false zeros in one cannot be subtracted"
}

// noteRules marks the rules that feed the output.
func (o *output) noteRules(fed map[*rule]bool) {
	fed[o.rule] = true
	for i := range o.summands {
		o.summands[i].noteRules(fed)
	}
}

// whereGivenUp is empty unless the server does not own the family's numbers.
func (p *planner) whereGivenUp(f *family) (text string) {
	for _, given := range p.givenUp {
		if given.family != f {
			continue
		}
		if given.movedTo != nil {
			return given.why + ", so the value is served in " + given.movedTo.served.Name
		}
		text = given.why + ", so the value is only on the raw page"
	}
	return text
}

func (p *planner) familiesReadBy(rules map[*rule]bool) map[*page.Family]bool {
	read := map[*page.Family]bool{}
	for _, attempts := range p.attempts {
		for _, a := range attempts {
			for _, m := range a.matches {
				for _, series := range m.series {
					read[series.family] = read[series.family] || rules[a.rule]
				}
			}
		}
	}
	return read
}

func explainEngineFamilies(shape *page.Shape, used map[*page.Family]bool) []EngineFamily {
	families := []EngineFamily{}
	if shape == nil {
		return families
	}
	for _, f := range shape.Families {
		own := EngineFamily{Name: f.Name, Type: string(f.Type), Used: used[f]}
		for _, point := range f.Series[0].Points {
			if f.Type == page.Histogram && isFinite(point.Bound) {
				own.Bounds = append(own.Bounds, point.Bound)
			}
		}
		if !f.CreationTime {
			families = append(families, own)
		}
	}
	slices.SortFunc(families, func(a, b EngineFamily) int { return strings.Compare(a.Name, b.Name) })
	return families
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

func (o *output) explain(s sample.Sample, common page.Labels) SeriesExplanation {
	e := SeriesExplanation{Labels: model.LabelSet{}, Value: s.Value}
	if o.setting != nil {
		e.Rule = o.setting.origin
	} else {
		e.Rule, e.Place, e.Note = o.rule.String(), o.rule.at.Place(), o.rule.note
	}
	for _, summand := range o.summands {
		if summand.rule != o.rule {
			e.Rule += " plus " + summand.rule.String()
		}
	}
	for _, label := range s.Series.Labels.Labels {
		if common.Get(label.Name) != label.Value {
			e.Labels[model.LabelName(label.Name)] = model.LabelValue(label.Value)
		}
	}
	if !o.family.kind.IsScalar() {
		e.Value = s.Count
	}
	if o.histogram != nil {
		e.Sum = &s.Value
		e.Bounds = slices.DeleteFunc(slices.Clone(s.Series.Bounds), func(bound float64) bool { return !isFinite(bound) })
	}
	return e
}
