package mapping

import (
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// A unified counter or histogram may be the sum of several series, such as one for each of Ray's workers. If one of them
// goes, the sum would fall, and Prometheus would take all that is left for growth since a reset. So what that series had
// counted is carried: it stays in the sum until the engine restarts.

// A series that has gone is remembered by name for a while, so that it is not counted twice if it comes back.
const (
	// rememberedChanges is for how many changes of the page's series.
	rememberedChanges = 100
	// maxRemembered is for how many series of one unified series.
	maxRemembered = 100_000
)

// amount is what a counter has counted, or a histogram with these bounds.
type amount struct {
	// value is the sum, for a histogram.
	value, count       float64
	bounds, cumulative []float64
}

func newAmount(bounds []float64) amount {
	return amount{bounds: bounds, cumulative: make([]float64, len(bounds))}
}

func (t *amount) add(other amount, sign float64) {
	t.value += sign * other.value
	t.count += sign * other.count
	for i, count := range other.cumulative {
		t.cumulative[i] += sign * count
	}
}

// seriesKey finds a series again on another page, or in another plan.
type seriesKey struct{ family, labels string }

func keyOf(series *sample.Series) seriesKey {
	return seriesKey{series.Family.Name, series.Labels.String()}
}

// carriedCounts are by unified series. They are not changed once a Mapped holds them.
type carriedCounts map[seriesKey]*carry

type carry struct {
	total amount
	// gone is the part of the total that each of the engine's series brought.
	gone map[seriesKey]goneSeries
}

func newCarry(bounds []float64) *carry {
	return &carry{total: newAmount(bounds), gone: map[seriesKey]goneSeries{}}
}

type goneSeries struct {
	counted amount
	// last is the series' own last value, and takesCount says which of its numbers that is.
	last       float64
	takesCount bool
	// age is how often the page's series have changed since.
	age int
}

func (c carriedCounts) memory() (bytes int64) {
	const perSeries, perBucket = 400, 8
	for _, carried := range c {
		bytes += int64((1 + len(carried.gone)) * (perSeries + perBucket*len(carried.total.bounds)))
	}
	return bytes
}

func (c carriedCounts) of(series *sample.Series) amount {
	if len(c) == 0 {
		return amount{}
	}
	if carried := c[keyOf(series)]; carried != nil {
		return carried.total
	}
	return amount{}
}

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

func (l *laterPage) find(key seriesKey) *page.Series {
	if l.byFamily[key.family] == nil {
		byLabels := map[string]*page.Series{}
		for _, family := range l.Families {
			for i := 0; family.Name == key.family && i < len(family.Series); i++ {
				byLabels[family.Series[i].Labels().Key()] = &family.Series[i]
			}
		}
		l.byFamily[key.family] = byLabels
	}
	return l.byFamily[key.family][key.labels]
}

func (in input) key() seriesKey { return seriesKey{in.family.Name, in.Labels().Key()} }

// takesCount reports whether the number of the input that only grows is a count of observations.
func (in input) takesCount() bool { return !in.family.Type.IsScalar() }

func growingSlot(series *page.Series, takesCount bool) page.Slot {
	if takesCount && series.Samples() > 1 {
		return series.Count
	}
	return series.Value
}

func growingValue(series *page.Series, takesCount bool, values []float64) float64 {
	return values[growingSlot(series, takesCount)]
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
	return l.find(in.key())
}

// onlyGrows reports whether the output is a plain sum of counts from the engine's page, or a multiple of one.
func (o *output) onlyGrows() bool {
	if o.histogram != nil {
		return true
	}
	return o.family.kind == page.Counter && o.onPage && o.terms != nil && o.terms[0].label == "" && !o.terms[0].takesMax &&
		o.rule.subtractFrom == nil && !slices.ContainsFunc(o.terms, func(t term) bool { return t.operator == opMinus })
}

// eachCountedPart calls visit for the parts of the output's sum. The term is nil for a histogram.
func (o *output) eachCountedPart(visit func(t *term, part int, copies []input)) {
	if !o.onlyGrows() {
		return
	}
	if o.histogram != nil {
		for part, copies := range o.histogram.inputs {
			visit(nil, part, copies)
		}
	}
	for i := range o.terms {
		if t := &o.terms[i]; t.label == "" && (t.operator == opFrom || t.operator == opPlus) {
			for part, copies := range t.parts {
				visit(t, part, copies)
			}
		}
	}
}

func (o *output) appendGrowing(slots []page.Slot) []page.Slot {
	o.eachCountedPart(func(_ *term, _ int, copies []input) {
		for _, in := range copies {
			slots = append(slots, growingSlot(in.Series, in.takesCount()))
		}
	})
	return slots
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
	anyCounted, anySurvived := false, false
	for i := range m.plan.outputs {
		fell, counted, survived := m.compare(&m.plan.outputs[i], next)
		if fell {
			return true
		}
		anyCounted, anySurvived = anyCounted || counted > 0, anySurvived || survived > 0
	}
	return anyCounted && !anySurvived && later.BadLines == 0
}

// isReading reports whether an input came from a JSON route, and so is on no page.
func (m *Mapped) isReading(in input) bool { return int(in.slot) >= len(m.page.Values) }

// carriedInto returns what is carried once the engine has served a later page.
func (m *Mapped) carriedInto(later page.Page) carriedCounts {
	sameShape := later.Shape == m.page.Shape
	if m.page.Shape == nil || later.Shape == nil || sameShape && len(m.carried) == 0 {
		return nil
	}
	someFell := m.CountersFell(later)
	if sameShape && !someFell {
		return m.carried
	}
	next, carried := newLaterPage(later), carriedCounts{}
	if m.page.BadLines > 0 {
		// A unified series that was withheld for a lost line will be back.
		for key, earlier := range m.carried {
			carried[key] = newCarry(earlier.total.bounds)
			carried[key].takeOver(earlier, next)
		}
	}
	for i := range m.plan.outputs {
		o := &m.plan.outputs[i]
		if !o.onlyGrows() {
			continue
		}
		key := keyOf(o.series)
		delete(carried, key)
		if someFell && !m.wentOn(o, next) {
			continue
		}
		if c := m.carryFor(o, next); c != nil {
			carried[key] = c
		}
	}
	return carried
}

// wentOn reports whether the output's own series show no reset: none fell, and one that had counted is still there.
// One shard can restart while the others go on.
func (m *Mapped) wentOn(o *output, next *laterPage) bool {
	fell, _, survived := m.compare(o, next)
	return !fell && survived > 0
}

// compare looks at the output's series that had counted anything, and says how many of them are on the later page.
func (m *Mapped) compare(o *output, next *laterPage) (fell bool, counted, survived int) {
	o.eachCountedPart(func(_ *term, _ int, copies []input) {
		for _, in := range copies {
			before := growingValue(in.Series, in.takesCount(), m.values)
			if before <= 0 || m.isReading(in) {
				continue
			}
			counted++
			if successor := next.successor(in); successor != nil {
				survived++
				fell = fell || growingValue(successor, in.takesCount(), next.Values) < before
			}
		}
	})
	return fell, counted, survived
}

// carryFor returns nil if nothing is carried for the output.
func (m *Mapped) carryFor(o *output, next *laterPage) *carry {
	c := newCarry(o.nativeBounds())
	if earlier := m.carried[keyOf(o.series)]; earlier != nil && slices.Equal(earlier.total.bounds, c.total.bounds) {
		c.takeOver(earlier, next)
	}
	anyStays := false
	o.eachCountedPart(func(t *term, part int, copies []input) {
		stays := make([]bool, len(copies))
		for i, in := range copies {
			stays[i] = m.isReading(in) || next.successor(in) != nil
		}
		anyStays = anyStays || slices.Contains(stays, true)
		if first := slices.Index(stays, false); first >= 0 {
			gone := copies[first]
			lost := o.amountOf(t, part, m.values, nil)
			if slices.Contains(stays, true) {
				lost.add(o.amountOf(t, part, m.values, stays), -1)
			}
			key := gone.key()
			key.family = strings.Clone(key.family) // Or the name would keep its whole page alive.
			c.remember(key, goneSeries{counted: lost, last: growingValue(gone.Series, gone.takesCount(), m.values), takesCount: gone.takesCount()})
		}
	})
	// With none of its series left, the unified one goes too, or starts again. A lost line is no such end.
	if !anyStays && next.BadLines == 0 || c.total.value == 0 && c.total.count == 0 {
		return nil
	}
	return c
}

// takeOver copies an earlier carry, less the series that are back with what they had counted.
func (c *carry) takeOver(earlier *carry, next *laterPage) {
	c.total.add(earlier.total, 1)
	for key, d := range earlier.gone {
		switch back := next.find(key); {
		case back == nil:
			if d.age++; d.age < rememberedChanges {
				c.gone[key] = d
			}
		case growingValue(back, d.takesCount, next.Values) >= d.last:
			c.total.add(d.counted, -1)
		}
	}
}

func (c *carry) remember(key seriesKey, d goneSeries) {
	if !isFinite(d.counted.value) || d.counted.value < 0 {
		return
	}
	c.total.add(d.counted, 1)
	if len(c.gone) < maxRemembered {
		c.gone[key] = d
	}
}

func (o *output) nativeBounds() []float64 {
	if o.histogram == nil {
		return nil
	}
	return o.histogram.bounds
}

// amountOf is what one part adds to the output's sum. If only is not nil, it says which of the part's copies count.
func (o *output) amountOf(t *term, part int, values []float64, only []bool) amount {
	added := newAmount(o.nativeBounds())
	if t == nil {
		o.histogram.addPart(&added, part, values, only) // One that contradicts itself adds nothing.
		return added
	}
	var copies []input
	for i, in := range t.parts[part] {
		if only == nil || only[i] {
			copies = append(copies, in)
		}
	}
	if added.value = t.partValue(copies, values); t.operator == opFrom {
		added.value *= o.rule.scale
	}
	return added
}
