package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// Input is what one scrape has learnt of an engine. Only Page is required.
type Input struct {
	// Engine's Runtime is detected from the page if it is nil.
	Engine
	Page page.Page
	// Readings are the numbers of the runtime's JSON routes.
	Readings []Reading
}

// Mapped is one page in the unified schema. It is immutable.
type Mapped struct {
	// Runtime is nil if the page was not recognised.
	Runtime *Runtime
	// Samples are in the order of their families.
	Samples []sample.Sample
	// Families is how many of those have a series. It is 0 unless one is the engine's own, and not a setting's or a web framework's.
	Families int
	// The samples left out because a histogram contradicted itself, or a value was not finite or was impossible.
	BrokenSamples, InvalidSamples int

	plan *plan
	// detected is what the page looks like, whichever runtime was given.
	detected *Runtime
	// page and readings, one after the other, make the plan's shape and these values.
	page, readings page.Page
	values         []float64
}

// Map detects the runtime, makes a plan and applies it.
//
// previous is the result for the same engine's last page, or nil. With it, nothing is detected or planned
// again while only the values change.
func (s *Set) Map(in Input, previous *Mapped) *Mapped {
	m := &Mapped{page: in.Page, values: in.Page.Values, detected: s.Redetect(in.Page.Shape, previous)}
	previous = cmp.Or(previous, &Mapped{})
	if in.Runtime == nil {
		in.Runtime = m.detected
	}
	m.Runtime = in.Runtime

	if len(in.Readings) > 0 {
		var builder page.Builder
		for _, reading := range in.Readings {
			builder.Add(reading.Name, reading.Labels, reading.Value)
		}
		m.readings, _ = builder.Page(previous.readings.Shape) // Readings that make no page are left out.
		m.values = slices.Concat(m.values, m.readings.Values)
	}
	var shape *page.Shape
	if previous.plan != nil && previous.page.Shape == m.page.Shape && previous.readings.Shape == m.readings.Shape {
		shape = previous.plan.shape
	} else {
		shape = page.Join(m.page.Shape, m.readings.Shape)
	}
	if m.plan = previous.plan; !m.plan.fits(s, shape, in.Engine) {
		m.plan = s.newPlan(shape, in.Engine)
	}
	m.evaluate()
	return m
}

// Redetect is Detect, but looks no further if previous, which may be nil, is of the same shape.
func (s *Set) Redetect(shape *page.Shape, previous *Mapped) *Runtime {
	if previous != nil && previous.plan.set == s && previous.page.Shape == shape {
		return previous.detected
	}
	return s.Detect(shape)
}

func (m *Mapped) evaluate() {
	m.Samples = make([]sample.Sample, 0, len(m.plan.outputs))
	points := make([]float64, m.plan.points)
	var lastServed *family
	anyOnPage := false
	for i := range m.plan.outputs {
		o := m.plan.outputs[i].choose(m.values)
		if o == nil {
			continue
		}
		room := len(o.series.Bounds)
		s, valid := o.evaluate(m.values, points[:room:room])
		points = points[room:]
		switch {
		case valid:
			m.Samples = append(m.Samples, s)
			anyOnPage = anyOnPage || o.onPage && o.family.key != httpResponses
			if o.family != lastServed {
				m.Families++
				lastServed = o.family
			}
		case o.histogram != nil:
			m.BrokenSamples += o.histogram.inputs[0][0].Samples()
		case o.setting == nil:
			m.InvalidSamples++
		}
	}
	if !anyOnPage {
		m.Families = 0
	}
}

// Page is the engine's own page. A nil Mapped has an empty one.
func (m *Mapped) Page() page.Page {
	if m == nil {
		return page.Page{}
	}
	return m.page
}

// Model is the engine's only model. It is empty if the engine has several, or if none is known.
func (m *Mapped) Model() string {
	if m == nil {
		return ""
	}
	return m.plan.model
}

// Warnings are sentences about numbers that the server could give, and does not.
func (m *Mapped) Warnings() []string {
	if m == nil {
		return nil
	}
	missing := m.MissingCore()
	if missing == nil {
		return m.plan.warnings
	}
	const format = "The page of %s has no metric to map to %s. If a release has renamed its metrics, add a mappings file."
	server := strings.TrimSpace(m.Runtime.Name + " " + m.plan.engine.Version)
	return append([]string{fmt.Sprintf(format, server, strings.Join(missing, ", "))}, m.plan.warnings...)
}

// Memory estimates the bytes that m keeps alive, its page and plan included.
func (m *Mapped) Memory() int64 {
	if m == nil {
		return 0
	}
	// The readings count three times: as a page, as the list that their owner keeps, and as the next list that it reads.
	return m.page.Memory() + 3*m.readings.Memory() + m.plan.memory
}

// MemoryBeside is the part of Memory that m does not share with a later page of the engine, which may be nil or m itself.
func (m *Mapped) MemoryBeside(later *Mapped) int64 {
	const perValue, perSample = 8, 48
	switch {
	case m == nil || m == later:
		return 0
	case later == nil || later.plan != m.plan:
		return m.Memory()
	default:
		return int64(perValue*(len(m.values)+m.plan.points) + perSample*len(m.Samples))
	}
}

// ShowsNoWork reports whether an undamaged page has the engine's metrics, and no request is running or waiting.
func (m *Mapped) ShowsNoWork() bool {
	return m.page.Shape != nil && m.Families > 0 && m.page.BadLines == 0 && !slices.ContainsFunc(m.Samples, showsLoad)
}

// AllAsleep reports whether the engine says of every shard that it sleeps.
func (m *Mapped) AllAsleep() bool {
	shards := sample.Select(m.Samples, Sleeping)
	return len(shards) > 0 && !slices.ContainsFunc(shards, func(s sample.Sample) bool { return s.Value == 0 })
}
