package mapping

import (
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/version"
)

// attempt is a rule tried on a page.
type attempt struct {
	*rule
	meanings labelMeanings
	// matches has an entry for each operand, unless the rule is absent.
	matches []match
	// sourceSeries tell of the page's models and roles even if the rule is withheld.
	sourceSeries []matchedSeries
	// The conditions are matched when the family is filled.
	onlyWhileMatches, notWhileMatches []conditionMatch
	absent                            Absence
	detail                            string
	// lostLines is set if an operand's family has a line that could not be read.
	lostLines bool
}

// match is the series that an operand selects.
type match struct {
	series []matchedSeries
	// damaged has the positions of the operand's selectors whose family has a line that could not be read.
	damaged []int
}

// input is a series of the page that feeds a unified one.
type input struct {
	*page.Series
	family *page.Family
	// position is the series' place in its family.
	position int32
	// slot is where the number is that the rule means: the value, or a histogram's sum or count.
	slot page.Slot
	// number is what the operand's label says, if it reads one.
	number float64
}

type matchedSeries struct {
	input
	labels page.Labels
	// selector is the position of the operand's selector that matched.
	selector int
}

func (p *planner) try(f *family, r *rule, meanings labelMeanings) *attempt {
	a := &attempt{rule: r, meanings: meanings}
	for _, o := range r.operands {
		wanted := f.kind
		if o.bound != nil {
			wanted = page.Histogram
		}
		m := p.match(o, wanted)
		a.lostLines = a.lostLines || m.damaged != nil
		if m.series == nil {
			return a.fail(p.whyUnmatched(o, wanted, m))
		}
		a.matches = append(a.matches, m)
	}
	a.sourceSeries = a.matches[0].series
	holds := func(versions *version.Range) bool { return versions.Holds(p.version) }
	outOfRange := r.versions != nil && !holds(r.versions)
	switch {
	case outOfRange && !p.version.IsComparable():
		return a.fail(NeedsVersion, r.String())
	case outOfRange, slices.ContainsFunc(r.shadowedBy, holds):
		return a.fail(OtherVersion, r.String())
	}
	if m := p.matchAny(r.unless...); m.series != nil {
		return a.fail(Withheld, "the value is not reliable while the page has "+r.unless[m.series[0].selector].Text)
	}
	return a
}

func (a *attempt) fail(why Absence, detail string) *attempt {
	a.matches, a.absent, a.detail = nil, why, detail
	return a
}

func (p *planner) match(o operand, wanted page.Type) match {
	var m match
	for position, s := range o.selectors {
		source := p.sources.find(s.Name, wanted)
		if source.Family == nil {
			continue
		}
		if source.Damaged {
			m.damaged = append(m.damaged, position)
		}
		for i, labels := range p.labelsOfSeries(source.Family) {
			series := &source.Series[i]
			slot, hasSlot := o.slotIn(source, series)
			if number, readable := o.numberIn(labels); readable && hasSlot && s.Matches(labels) {
				m.series = append(m.series, matchedSeries{input{series, source.Family, int32(i), slot, number}, labels, position})
			}
		}
	}
	return m
}

// labelsOfSeries parses a family's labels once, however many rules read it. Nobody may change them.
func (p *planner) labelsOfSeries(family *page.Family) []page.Labels {
	if p.parsedLabels[family] == nil {
		parsed := make([]page.Labels, len(family.Series))
		for i := range family.Series {
			parsed[i] = slices.Clip(family.Series[i].Labels())
		}
		p.parsedLabels[family] = parsed
	}
	return p.parsedLabels[family]
}

// slotIn reports false for a histogram that lacks the operand's bucket.
func (o operand) slotIn(source source, series *page.Series) (page.Slot, bool) {
	if o.bound == nil {
		return source.slot(series), true
	}
	for _, bucket := range series.Points {
		if bucket.Bound == *o.bound {
			return bucket.Slot, true
		}
	}
	return 0, false
}

// numberIn reads the operand's label. One that takes no label is always readable.
func (o operand) numberIn(labels page.Labels) (number float64, readable bool) {
	switch {
	case o.label == "":
		return 0, true
	case o.countsItems:
		return float64(len(strings.FieldsFunc(labels.Get(o.label), func(r rune) bool { return r == ',' }))), true
	default:
		return page.ParseNumber(labels.Get(o.label))
	}
}

func (p *planner) whyUnmatched(o operand, wanted page.Type, m match) (Absence, string) {
	if m.damaged != nil {
		return Damaged, "a line of " + o.selectors[m.damaged[0]].Name + " was unreadable"
	}
	name := o.selectors[0].Name
	if len(o.selectors) > 1 || p.sources.find(name, wanted).Family != nil {
		return NotOnPage, o.String()
	}
	if others := p.sources[sourceKey(name)]; others != nil {
		return WrongType, name + " is a " + string(others[0].Type)
	}
	if route := p.Runtime.routeGiving(name); route != nil {
		return NotOnPage, name + ", which a running engine gives at " + route.Path
	}
	return NotOnPage, name
}
