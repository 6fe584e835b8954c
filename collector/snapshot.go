package collector

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
	"github.com/inference-exporter/inference_exporter/internal/snapshot"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// Snapshot is the result of one scrape, and a prometheus.Collector of its unified page. It is immutable.
type Snapshot struct {
	targets []scraped
}

// scraped is one target in one scrape.
type scraped struct {
	engine *engine
	*outcome
	failures [len(failureReasons)]int
}

// mappedBy maps the page again if it was shared with a scrape from before a reload, whose families may clash with ours.
func (s scraped) mappedBy(mappings *mapping.Set) scraped {
	if s.state != Up || s.mappings == mappings {
		return s
	}
	o := *s.outcome
	if o.known.Runtime = mappings.Runtime(s.engine.Runtime); o.known.Runtime == nil {
		o.known.Runtime = mappings.Detect(o.page.Shape)
	}
	o.result = mappings.Plan(o.page.Shape, o.known).Apply(o.page.Values)
	s.outcome = &o
	return s
}

// Err says why the first target that was down in this scrape failed. It is nil if none was down.
func (s *Snapshot) Err() error {
	for _, t := range s.targets {
		if t.state == Down {
			return errors.New(t.failure.cause)
		}
	}
	return nil
}

// Describe sends nothing, because the families depend on the mappings and the engines.
func (s *Snapshot) Describe(chan<- *prometheus.Desc) {}

// Collect sends each target's unified metrics and its health.
func (s *Snapshot) Collect(metrics chan<- prometheus.Metric) {
	for _, t := range s.targets {
		for _, metric := range t.result.Metrics {
			metrics <- metric
		}
		t.engine.health.collect(t, metrics)
	}
}

var (
	upDesc       = snapshot.NewDesc("inference_exporter_target_up", "Whether the engine answered this scrape.")
	sleepingDesc = snapshot.NewDesc("inference_exporter_target_sleeping", "Whether the engine is asleep, and was not asked for metrics so as not to wake it.")
	durationDesc = snapshot.NewDesc("inference_exporter_target_scrape_duration_seconds", "Time that scraping the engine took.")
	failuresDesc = snapshot.NewDesc("inference_exporter_target_failures_total", "Failed scrapes of the engine.")
	droppedDesc  = snapshot.NewDesc("inference_exporter_target_dropped_samples", "Samples of the engine that this scrape left out.")
	mappedDesc   = snapshot.NewDesc("inference_exporter_target_mapped_families", "Unified families that the engine filled in this scrape.")
	infoDesc     = snapshot.NewDesc("inference_exporter_target_info", "The target's runtime and version, and how they and the target were found.")
)

var dropReasons = [...]string{"bad_line", "duplicate", "broken_histogram", "invalid_value", "series_limit"}

// dropped is in the order of dropReasons.
func (o *outcome) dropped() [len(dropReasons)]int {
	return [...]int{o.page.BadLines, o.page.Duplicates, o.page.BrokenSamples + o.result.BrokenSamples, o.result.InvalidSamples, overRawLimit(o.page.Shape)}
}

// healthSeries have only the target's own labels, so that they stay the same series while it is down.
type healthSeries struct {
	labels                         exposition.Labels
	up, sleeping, duration, mapped *snapshot.Series
	failures                       [len(failureReasons)]*snapshot.Series
	dropped                        [len(dropReasons)]*snapshot.Series
}

func newHealthSeries(labels exposition.Labels) *healthSeries {
	pairs := snapshot.Pairs{}
	h := &healthSeries{
		labels: labels,
		up:     pairs.Series(upDesc, labels), sleeping: pairs.Series(sleepingDesc, labels),
		duration: pairs.Series(durationDesc, labels), mapped: pairs.Series(mappedDesc, labels),
	}
	for i, reason := range failureReasons {
		h.failures[i] = pairs.Series(failuresDesc, labels.With("reason", reason))
	}
	for i, reason := range dropReasons {
		h.dropped[i] = pairs.Series(droppedDesc, labels.With("reason", reason))
	}
	return h
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (h *healthSeries) collect(t scraped, metrics chan<- prometheus.Metric) {
	info := h.labels.With("runtime", t.runtimeName()).With("runtime_version", t.known.Version).
		With("version_source", t.versionSource).With("discovery", t.engine.Discovery)
	metrics <- snapshot.Pairs{}.Series(infoDesc, info).Scalar(exposition.Gauge, 1)
	if t.state == NoMetrics {
		return
	}
	metrics <- h.up.Scalar(exposition.Gauge, oneIf(t.state != Down))
	metrics <- h.duration.Scalar(exposition.Gauge, t.duration.Seconds())
	for i, count := range t.failures {
		metrics <- h.failures[i].Scalar(exposition.Counter, float64(count))
	}
	if t.state != Down {
		metrics <- h.sleeping.Scalar(exposition.Gauge, oneIf(t.state == Sleeping))
	}
	if t.state != Up {
		return
	}
	metrics <- h.mapped.Scalar(exposition.Gauge, float64(t.result.Families))
	for i, count := range t.dropped() {
		metrics <- h.dropped[i].Scalar(exposition.Gauge, float64(count))
	}
}
