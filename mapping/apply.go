package mapping

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
)

// Result is the unified metrics of one page.
type Result struct {
	Metrics []prometheus.Metric
	// Families is how many of them have a series.
	Families int
	// The samples left out because a histogram contradicted itself, or a value was not finite or was impossibly low.
	BrokenSamples, InvalidSamples int
}

// Apply maps the values of a page that has the plan's shape. The result keeps them.
func (p *Plan) Apply(values []float64) Result {
	result := Result{Metrics: make([]prometheus.Metric, 0, len(p.outputs))}
	var lastServed *family
	for i := range p.outputs {
		o := &p.outputs[i]
		switch metric := o.evaluate(values); {
		case metric != nil:
			result.Metrics = append(result.Metrics, metric)
			if o.family != lastServed {
				result.Families++
				lastServed = o.family
			}
		case o.histogram != nil:
			result.BrokenSamples += o.histogram.parts[0][0].Samples()
		default:
			result.InvalidSamples++
		}
	}
	return result
}

// evaluate returns nil for a series that has no true value.
func (o *output) evaluate(values []float64) prometheus.Metric {
	switch {
	case o.histogram != nil:
		if counts, sum, valid := o.histogram.evaluate(values); valid {
			return o.series.Histogram(o.histogram.bounds, counts, sum*o.rule.scale)
		}
	case o.summary != nil:
		if exposition.IsCount(values[o.summary.Count]) {
			return o.series.Summary(o.summary, values)
		}
	case o.family.kind == exposition.Counter:
		if value := o.compute(values); isFinite(value) && value >= 0 {
			return o.series.Scalar(exposition.Counter, value)
		}
	default:
		if value, minimum := o.compute(values), o.family.minimum; isFinite(value) && (minimum == nil || value >= *minimum) {
			return o.series.Scalar(exposition.Gauge, value)
		}
	}
	return nil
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
		default:
			result /= value
		}
	}
	return result
}

// term is one operand of one unified series.
type term struct {
	operator operator
	// parts is nil for a number read from a label, which is part of the shape.
	parts    [][]exposition.Slot
	constant float64
	takesMax bool
}

func newTerm(m match, parts [][]*exposition.Series, takesMax bool) term {
	// A factor such as a block size is the same in every part, so its parts never add up.
	t := term{operator: m.operator, takesMax: takesMax || m.operator == opTimes, constant: math.Inf(-1)}
	for _, copies := range parts {
		var slots []exposition.Slot
		for _, series := range copies {
			if m.label == "" {
				slots = append(slots, m.source.slot(series))
			} else {
				number, _ := exposition.ParseNumber(series.Labels.Get(m.label)) // Only numbers were matched.
				t.constant = max(t.constant, number)
			}
		}
		if slots != nil {
			t.parts = append(t.parts, slots)
		}
	}
	return t
}

func (t *term) evaluate(values []float64) float64 {
	result := t.constant
	for i, copies := range t.parts {
		part := math.NaN()
		for _, slot := range copies {
			// A rank that has not measured yet says NaN, and must not hide the one that has.
			if value := values[slot]; value > part || math.IsNaN(part) {
				part = value
			}
		}
		switch {
		case i == 0:
			result = part
		case t.takesMax:
			result = max(result, part)
		default:
			result += part
		}
	}
	return result
}
