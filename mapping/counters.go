package mapping

import (
	"slices"

	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// laterPage finds the series of an earlier page on a later one.
type laterPage struct {
	page.Page
	// last is the family that was last looked in.
	last *page.Family
	// byFamily has the series by the key of their labels, for the families that have been asked for.
	byFamily map[string]map[string]*page.Series
}

func newLaterPage(later page.Page) *laterPage {
	return &laterPage{Page: later, byFamily: map[string]map[string]*page.Series{}}
}

func (l *laterPage) find(in input) *page.Series {
	name := in.family.Name
	if l.byFamily[name] == nil {
		byLabels := map[string]*page.Series{}
		for _, family := range l.Families {
			for i := 0; family.Name == name && i < len(family.Series); i++ {
				byLabels[family.Series[i].Labels().Key()] = &family.Series[i]
			}
		}
		l.byFamily[name] = byLabels
	}
	return l.byFamily[name][in.Labels().Key()]
}

// growingSlot is where the number is that only grows: a counter's value, or a count of observations.
func (in input) growingSlot(series *page.Series) page.Slot {
	if !in.family.Type.IsScalar() && series.Samples() > 1 {
		return series.Count
	}
	return series.Value
}

// successor is the input's series on the later page, or nil if it has gone.
func (l *laterPage) successor(in input) *page.Series {
	// Most series keep their place, which saves indexing a large family.
	if l.last == nil || l.last.Name != in.family.Name {
		if i := slices.IndexFunc(l.Families, func(family *page.Family) bool { return family.Name == in.family.Name }); i >= 0 {
			l.last = l.Families[i]
		}
	}
	if l.last != nil && int(in.position) < len(l.last.Series) && l.last.Series[in.position].SpeltLike(in.Series) {
		return &l.last.Series[in.position]
	}
	return l.find(in)
}

// eachCount visits the series of the engine's page that a counter or a histogram adds up.
func (o *output) eachCount(visit func(input)) {
	for i := range o.summands {
		o.summands[i].eachCount(visit)
	}
	var parts [][]input
	if o.histogram != nil {
		parts = o.histogram.inputs
	} else if o.family.kind == page.Counter && o.onPage && !o.family.takesMax {
		for _, t := range o.terms {
			// A source that is subtracted falls as the counter grows.
			if t.label == "" && o.rule.subtractFrom == nil && (t.operator == opFrom || t.operator == opPlus) {
				parts = append(parts, t.parts...)
			}
		}
	}
	for _, in := range slices.Concat(parts...) {
		visit(in)
	}
}

// CountersFell reports whether a later page of the engine shows that its counters began again: one that
// feeds a unified family is lower, or all that had counted anything have gone.
func (m *Mapped) CountersFell(later page.Page) bool {
	if m == nil || later.Shape == nil {
		return false
	}
	if later.Shape == m.page.Shape {
		return slices.ContainsFunc(m.plan.growing, func(slot page.Slot) bool {
			return int(slot) < len(later.Values) && later.Values[slot] < m.values[slot]
		})
	}
	next := newLaterPage(later)
	var anyFell, anyCounted, anySurvived bool
	for i := range m.plan.outputs {
		m.plan.outputs[i].eachCount(func(in input) {
			before := m.values[in.growingSlot(in.Series)]
			if before <= 0 || m.isReading(in) {
				return
			}
			anyCounted = true
			if successor := next.successor(in); successor != nil {
				anySurvived, anyFell = true, anyFell || later.Values[in.growingSlot(successor)] < before
			}
		})
	}
	return anyFell || anyCounted && !anySurvived && later.BadLines == 0
}

// isReading reports whether an input came from a JSON route, and so is on no page.
func (m *Mapped) isReading(in input) bool { return int(in.slot) >= len(m.page.Values) }
