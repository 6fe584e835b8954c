package collector

import (
	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/output"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

func healthFamily(name string, kind page.Type, help string) *sample.Family {
	return &sample.Family{Name: "inference_exporter_target_" + name, Type: kind, Help: help}
}

var (
	upFamily         = healthFamily("up", page.Gauge, "Whether the engine answered this scrape.")
	unreadableFamily = healthFamily("unreadable", page.Gauge, "Present while the engine answers but its metrics cannot be read, for example because they are off.")
	onDemandFamily   = healthFamily("on_demand", page.Gauge, "Present for an engine that a manager starts and stops on demand. A stop is not an outage.")
	sleepingFamily   = healthFamily("sleeping", page.Gauge, "Whether the whole engine is asleep. If a scrape would wake the engine, its metrics are not requested.")
	durationFamily   = healthFamily("scrape_duration_seconds", page.Gauge, "Time that scraping the engine took.")
	failuresFamily   = healthFamily("failures_total", page.Counter, "Failed scrapes of the engine.")
	restartsFamily   = healthFamily("restarts_total", page.Counter, "Restarts of the engine that the exporter has noticed.")
	droppedFamily    = healthFamily("dropped_samples", page.Gauge, "Number of the engine's samples that the exporter dropped in this scrape.")
	mappedFamily     = healthFamily("mapped_families", page.Gauge, "Number of unified families that got a value from the engine in this scrape.")
	missingFamily    = healthFamily("missing_family", page.Gauge, "Present for each core family that the engine lacks after it has had work. A release may have renamed it.")
	findingFamily    = healthFamily("finding", page.Gauge, "Present while the engine has the finding in the code label. The status page and top show the details.")
	infoFamily       = healthFamily("info", page.Gauge, "The target's runtime and version, and how they and the target were found.")
)

var dropReasons = [...]string{"bad_line", "duplicate", "broken_histogram", "invalid_value", "series_limit"}

// dropped is in the order of dropReasons.
func (r *result) dropped() [len(dropReasons)]int {
	read := r.mapped.Page()
	return [...]int{read.BadLines, read.Duplicates, read.BrokenSamples + r.mapped.BrokenSamples, r.mapped.InvalidSamples, output.OverRawLimit(read)}
}

// healthSeries have only the target's own labels, so that they stay the same series while it is down.
// Its scraper's lock guards it.
type healthSeries struct {
	labels                             page.Labels
	up, unreadable, onDemand, sleeping *sample.Series
	duration, restarts, mapped         *sample.Series
	failures                           [fetch.Reasons]*sample.Series
	dropped                            [len(dropReasons)]*sample.Series
	// findings has the sample of each code that has come up.
	findings map[diagnosis.Code]sample.Sample
	// info is made again only when what it describes has changed.
	info      *sample.Series
	described description
}

// description has the labels that only the info series has.
type description struct{ runtime, version, versionSource, discovery, node string }

func newHealthSeries(labels page.Labels) *healthSeries {
	plain := sample.NewLabels(labels)
	series := func(family *sample.Family) *sample.Series { return &sample.Series{Family: family, Labels: plain} }
	withReason := func(family *sample.Family, reason string) *sample.Series {
		return &sample.Series{Family: family, Labels: sample.NewLabels(labels.With(naming.ReasonLabel, reason))}
	}
	h := &healthSeries{
		labels: labels, up: series(upFamily), sleeping: series(sleepingFamily), duration: series(durationFamily),
		unreadable: series(unreadableFamily), onDemand: series(onDemandFamily), restarts: series(restartsFamily), mapped: series(mappedFamily),
		findings: map[diagnosis.Code]sample.Sample{},
	}
	for reason := range fetch.Reason(fetch.Reasons) {
		h.failures[reason] = withReason(failuresFamily, reason.String())
	}
	for i, reason := range dropReasons {
		h.dropped[i] = withReason(droppedFamily, reason)
	}
	return h
}

func (h *healthSeries) infoSeries(d description) *sample.Series {
	if h.info == nil || h.described != d {
		labels := h.labels.With(naming.RuntimeLabel, d.runtime).With(naming.VersionLabel, d.version).
			With(naming.VersionSourceLabel, d.versionSource).With(naming.DiscoveryLabel, d.discovery)
		if labels.Get(naming.NodeLabel) == "" {
			labels = labels.With(naming.NodeLabel, d.node)
		}
		h.info, h.described = &sample.Series{Family: infoFamily, Labels: sample.NewLabels(labels)}, d
	}
	return h.info
}

func (h *healthSeries) samples(r *result, t Target) []sample.Sample {
	samples := make([]sample.Sample, 0, 6+len(h.failures)+len(h.dropped))
	add := func(series *sample.Series, value float64) {
		samples = append(samples, sample.Sample{Series: series, Value: value})
	}

	add(h.infoSeries(description{r.runtimeName(), r.version, r.versionSource, t.Discovery, t.Node}), 1)
	if r.state == NoMetrics {
		return samples
	}
	add(h.up, oneIf(r.state != Down))
	add(h.duration, r.duration.Seconds())
	add(h.restarts, float64(r.counts.restarts))
	for reason, count := range r.counts.failures {
		add(h.failures[reason], float64(count))
	}
	if t.OnDemand {
		add(h.onDemand, 1)
	}
	if r.isUnreadable() {
		add(h.unreadable, 1)
	}
	if r.state == Down {
		return samples
	}
	add(h.sleeping, oneIf(r.state == Sleeping))
	// Where no family is expected, a 0 would raise the alert for a page that is not understood.
	if r.nothingMapped() || r.mapped.Families > 0 {
		add(h.mapped, float64(r.mapped.Families))
	}
	samples = append(samples, missingSamples(missingFamily, h.labels, r.mapped.MissingCore())...)
	if r.hasPage() {
		for i, count := range r.dropped() {
			add(h.dropped[i], float64(count))
		}
	}
	return samples
}

func (h *healthSeries) findingSamples(findings []diagnosis.Finding) (samples []sample.Sample) {
	for _, f := range findings {
		if _, made := h.findings[f.Code]; !made {
			h.findings[f.Code] = present(findingFamily, naming.CodeLabel, string(f.Code), h.labels)
		}
		samples = append(samples, h.findings[f.Code])
	}
	return samples
}

func missingSamples(family *sample.Family, labels page.Labels, missing []string) (samples []sample.Sample) {
	for _, name := range missing {
		samples = append(samples, present(family, naming.FamilyLabel, name, labels))
	}
	return samples
}

// present is a sample whose label tells all. One of the others that has the same name is kept as exported_NAME.
func present(family *sample.Family, label, value string, others page.Labels) sample.Sample {
	return sample.Sample{Series: &sample.Series{Family: family, Labels: sample.NewLabels(page.Labels{}.With(label, value).Including(others))}, Value: 1}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
