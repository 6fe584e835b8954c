package collector

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// visit fetches, reads and maps the engine's page. The scrape that asked for it waits until deadline.
func (e *engine) visit(ctx context.Context, s *settings, deadline time.Time) (o *outcome) {
	defer func() {
		// The page is a stranger's, and no fault it sets off here may cost the other targets theirs.
		if cause := recover(); cause != nil {
			e.shape, e.plan = nil, nil
			o = &outcome{state: Down, failure: &failure{reason: reasonParse, cause: fmt.Sprint("internal error: ", cause),
				advice: "This is a fault in the exporter. Please report it, with the engine's page."}}
		}
	}()
	o = &outcome{state: Up, mappings: s.mappings}
	page, asleep, failed := e.fetchThroughGate(ctx, s)
	switch {
	case failed != nil:
		o.state, o.failure = Down, failed
		if e.Optional && e.shape == nil && failed.meansNoMetrics() {
			o.state = NoMetrics
		}
		e.version.forget() // The engine may come back as another version.
	case asleep:
		o.state = Sleeping
	default:
		o.page = page
		e.inspect(page, s.mappings)
	}
	runtime := e.runtime(s.mappings)
	if failed == nil && runtime != nil {
		e.version.ensure(ctx, s.mappings, runtime, deadline)
	}
	o.known = mapping.Engine{Runtime: runtime, Labels: e.labels}
	o.known.Version, o.versionSource, o.known.Model = e.version.current()
	if o.state == Up {
		if !e.plan.Fits(s.mappings, page.Shape, o.known) {
			e.plan = s.mappings.Plan(page.Shape, o.known)
		}
		o.plan, o.result = e.plan, e.plan.Apply(page.Values)
	}
	return o
}

func (e *engine) fetchThroughGate(ctx context.Context, s *settings) (page exposition.Page, asleep bool, failed *failure) {
	select {
	case e.gate <- struct{}{}:
	case <-ctx.Done():
		return page, false, timedOut()
	}
	defer func() {
		if failed != nil && failed.abandoned {
			time.AfterFunc(coolDown, func() { <-e.gate })
		} else {
			<-e.gate
		}
	}()
	return e.fetch(ctx, s)
}

// runtime is the one that the target was given, or else the one last seen, or nil.
func (e *engine) runtime(mappings *mapping.Set) *mapping.Runtime {
	if given := mappings.Runtime(e.Runtime); given != nil || e.detected == nil {
		return given
	}
	return mappings.Runtime(e.detected.Name)
}

// inspect detects the runtime, and has the version probed again if the engine seems to have restarted.
func (e *engine) inspect(page exposition.Page, mappings *mapping.Set) {
	if e.restarts.observe(page, e.shape) {
		e.version.forget()
	}
	if page.Shape != e.shape || mappings != e.detectedBy {
		before := e.runtime(mappings)
		e.shape, e.detectedBy, e.detected = page.Shape, mappings, mappings.Detect(page.Shape)
		if e.runtime(mappings) != before {
			e.version.forget()
			e.route.missing = nil // This server may have a state route that the last one lacked.
		}
	}
}

// restartDetector notices a restart that fell between two scrapes.
type restartDetector struct {
	// counters and startTimes are slots of the current shape.
	counters, startTimes []exposition.Slot
	total, startTime     float64
	streak               int
}

func (d *restartDetector) observe(page exposition.Page, previous *exposition.Shape) bool {
	lostFamily := false
	if page.Shape != previous {
		lostFamily = d.learn(page.Shape, previous)
	}
	total, startTime := sumOf(page.Values, d.counters), sumOf(page.Values, d.startTimes)
	suspect := previous != nil && (lostFamily || total < d.total || startTime != d.startTime)
	d.total, d.startTime = total, startTime
	if !suspect {
		d.streak = 0
		return false
	}
	// A page that looks restarted on every scrape is several servers behind one address, and must not be probed each time.
	const longestStreak = 3
	d.streak++
	return d.streak <= longestStreak
}

func (d *restartDetector) learn(shape, previous *exposition.Shape) (lostFamily bool) {
	d.counters, d.startTimes = nil, nil
	names := make(map[string]bool, len(shape.Families))
	for _, family := range shape.Families {
		names[family.Name] = true
		for _, series := range family.Series {
			if family.Name == "process_start_time_seconds" {
				d.startTimes = append(d.startTimes, series.Value)
			} else if family.Type == exposition.Counter || (family.Type == exposition.Untyped && strings.HasSuffix(family.Name, "_total")) {
				d.counters = append(d.counters, series.Value)
			}
		}
	}
	return slices.ContainsFunc(cmp.Or(previous, shape).Families, func(family *exposition.Family) bool { return !names[family.Name] })
}

func sumOf(values []float64, slots []exposition.Slot) (sum float64) {
	for _, slot := range slots {
		if value := values[slot]; value > 0 { // Not NaN.
			sum += value
		}
	}
	return sum
}
