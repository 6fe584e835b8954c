package mapping

import (
	"math"
	"slices"

	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// output is one unified series, and how its value is found.
type output struct {
	family *family
	series *sample.Series
	// rule is nil for a series that comes from a setting.
	rule *rule
	// onPage is set if the source is the engine's page, and not a JSON route beside it.
	onPage bool

	// guard, if not nil, withholds the series on some scrapes. The fallbacks are then tried in order, as they are for an impossible value.
	guard     *guard
	fallbacks []output

	// One of terms, summands, histogram, summary and setting is set.
	summands  []output
	terms     []term
	histogram *histogramFold
	// alignment is set if the histogram is served on other bounds than the engine's.
	alignment alignment
	summary   *page.Series
	setting   *fromSetting
}

// memory estimates the bytes that the output and one sample of it take.
func (o *output) memory() int64 {
	const fixed, perLabel, perInput, perBucket = 450, 32, 64, 40
	bytes := fixed + len(o.series.Labels.String()) + perLabel*len(o.series.Labels.Labels) + perBucket*len(o.series.Bounds)
	for _, copies := range o.parts() {
		bytes += perInput * len(copies)
	}
	if o.guard != nil {
		bytes += 2 * perInput * (1 + len(o.guard.onlyWhile) + len(o.guard.notWhile))
	}
	total := int64(bytes)
	for _, other := range slices.Concat(o.summands, o.fallbacks) {
		total += other.memory()
	}
	return total
}

// parts lists the page's series that the output reads, with the copies of each together.
func (o *output) parts() [][]input {
	if o.histogram != nil {
		return o.histogram.inputs
	}
	var parts [][]input
	for _, t := range o.terms {
		parts = append(parts, t.parts...)
	}
	return parts
}

// usualBuckets is how many fit on the stack while a histogram is aligned.
const usualBuckets = 64

// choose returns the output or the fallback that gives the series on this scrape, or nil if it is withheld.
func (o *output) choose(values []float64) *output {
	for i := range o.summands {
		if o.summands[i].choose(values) == nil {
			return nil
		}
	}
	var chosen *output
	if o.guard.allows(values) && (o.histogram == nil || o.histogram.knowsZeros(values)) {
		chosen = o
	}
	for i := range o.fallbacks {
		if chosen != nil {
			if _, valid := chosen.evaluate(values, nil); valid {
				break
			}
		}
		if o.fallbacks[i].guard.allows(values) {
			chosen = &o.fallbacks[i]
		}
	}
	return chosen
}

// evaluate is for an output that was chosen.
// It reports false for a series that has no true value. It overwrites points, which has room for one at each bound.
func (o *output) evaluate(values []float64, points []float64) (s sample.Sample, valid bool) {
	s = sample.Sample{Series: o.series, Points: points}
	switch {
	case o.setting != nil:
		s.Value, valid = o.setting.evaluate(o.family, values)
	case o.summands != nil:
		for i := range o.summands {
			part, valid := o.summands[i].choose(values).evaluate(values, nil)
			if !valid {
				return s, false
			}
			s.Value += part.Value
		}
		valid = isFinite(s.Value)
	case o.alignment != nil:
		native := slices.Grow(make([]float64, 0, usualBuckets), len(o.histogram.bounds))[:len(o.histogram.bounds)]
		s.Count, s.Value, valid = o.histogram.evaluate(values, native)
		o.alignment.estimate(native, points)
	case o.histogram != nil:
		s.Count, s.Value, valid = o.histogram.evaluate(values, points)
	case o.summary != nil:
		s.Count, s.Value = values[o.summary.Count], values[o.summary.Value]
		for i, point := range o.summary.Points {
			points[i] = values[point.Slot]
		}
		valid = page.IsCount(s.Count)
	case o.family.kind == page.Counter:
		s.Value = o.compute(values)
		valid = o.family.admits(s.Value) && s.Value >= 0
	default:
		s.Value = o.compute(values)
		valid = o.family.admits(s.Value)
	}
	return s, valid
}

func (o *output) compute(values []float64) float64 {
	result := o.terms[0].evaluate(values) * o.rule.scale
	for _, t := range o.terms[1:] {
		switch value := t.evaluate(values); t.operator {
		case opPlus:
			result += value
		case opMinus:
			result -= value
		case opTimes:
			result *= value
		case opDividedBy:
			result /= value
		}
	}
	if o.rule.subtractFrom != nil {
		result = *o.rule.subtractFrom - result
	}
	return o.rule.test(result)
}

// test gives 1 or 0 for a rule that has any_bit or below. What is unknown stays unknown.
func (r *rule) test(value float64) float64 {
	var holds bool
	switch {
	case r.anyBit != 0 && isFinite(value):
		holds = int64(value)&r.anyBit != 0
	case r.below != nil && isFinite(value):
		holds = value < *r.below
	default:
		return value
	}
	if holds {
		return 1
	}
	return 0
}

// admits reports whether a series of the family can truly have this value.
func (f *family) admits(value float64) bool {
	return isFinite(value) && (f.minimum == nil || value >= *f.minimum) && (f.maximum == nil || value <= *f.maximum)
}

// term is one operand of one unified series.
type term struct {
	*operand
	parts    [][]input
	takesMax bool
}

func newTerm(o *operand, parts [][]input, takesMax bool) term {
	// A factor such as a block size is the same in every part, so its parts never add up. Nor do those of a label.
	return term{o, parts, takesMax || o.operator == opTimes || o.label != ""}
}

func (t *term) evaluate(values []float64) float64 {
	if t.latest {
		return t.latestNumber(values)
	}
	result := t.partValue(t.parts[0], values)
	for _, copies := range t.parts[1:] {
		if t.takesMax {
			result = max(result, t.partValue(copies, values))
		} else {
			result += t.partValue(copies, values)
		}
	}
	return result
}

// partValue is the greatest of some copies.
func (t *term) partValue(copies []input, values []float64) float64 {
	greatest := math.NaN()
	for _, in := range copies {
		value := in.number
		if t.label == "" {
			value = values[in.slot]
		}
		// A rank that has not measured yet says NaN, and must not hide the one that has.
		if value > greatest || math.IsNaN(greatest) {
			greatest = value
		}
	}
	return greatest
}

func (t *term) latestNumber(values []float64) float64 {
	number, latest := math.NaN(), math.Inf(-1)
	for _, copies := range t.parts {
		for _, in := range copies {
			if values[in.slot] > latest {
				number, latest = in.number, values[in.slot]
			}
		}
	}
	return number
}
