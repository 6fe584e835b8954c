package live

import (
	"cmp"
	"slices"
	"time"

	"github.com/maruel/natural"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/naming"
)

// overdue is how long an answer may be awaited before the engine no longer shows as healthy. It is down only at the scrape's timeout.
const overdue = 2 * time.Second

// Loading is the state of an engine that a source has seen start, and that is no target until it listens.
const Loading collector.State = "loading"

// NewReport takes nil if there is no GPU source. The report shares nothing that changes.
func NewReport(now time.Time, targets []collector.Status, gpus *collector.GPUStatus, sources ...module.Status) Report {
	report := Report{Time: now, Targets: make([]Target, len(targets))}
	var devices history.GPUs
	if gpus != nil {
		if !gpus.History.AskedAt.IsZero() && isOutOfDate(gpus.History.AskedAt, now) {
			gpus = &collector.GPUStatus{State: collector.Pending, URL: gpus.URL}
		}
		devices, report.Sources = gpus.History, []module.Status{gpuSource(gpus)}
	}
	var replicas []replica
	var names []string
	for i, status := range targets {
		t := &report.Targets[i]
		*t, names = describe(status, now), append(names, status.Name)
		if t.GPUs = gpusOf(status.Name, devices); t.LastScrape.IsZero() {
			continue
		}
		report.WindowSeconds = max(report.WindowSeconds, seconds(status.History.Watched()))
		if status.State == collector.Up && len(status.History.Shards) > 0 {
			replicas = append(replicas, replicaOf(status.History, *t, status.Capacity.Idle))
		}
	}
	report.Models, report.GPUs, report.GPUFindings = modelsOf(replicas), hostGPUs(devices), diagnosis.OfGPUs(devices).UnheldFaults(names)
	report.Sources = append(report.Sources, sources...)
	for _, source := range sources {
		for _, engine := range source.Loading {
			report.Targets = append(report.Targets, Target{
				Name: engine.Name, State: Loading, Health: diagnosis.Unknown, Discovery: source.Discovery, Findings: []diagnosis.Finding{},
				Note: "It is not scraped yet: " + engine.Reason + ".",
			})
		}
	}
	slices.SortFunc(report.Targets, func(a, b Target) int { return cmp.Or(a.Health.Compare(b.Health), natural.Compare(a.Name, b.Name)) })
	return report
}

// isOutOfDate reports whether a scrape is too old to pass for the present.
func isOutOfDate(at, now time.Time) bool { return now.Sub(at) > history.LongestGap }

func seconds(d time.Duration) float64 { return d.Round(100 * time.Millisecond).Seconds() }

func describe(status collector.Status, now time.Time) Target {
	r := Target{
		Name: status.Name, State: collector.Pending, Health: diagnosis.Unknown, Runtime: status.Runtime, Version: status.Version,
		Role: string(status.Labels[naming.RoleLabel]), URL: status.URL, Discovery: status.Discovery, Warnings: status.Warnings,
		Findings: []diagnosis.Finding{},
	}
	t := status.History
	if t == nil {
		r.Note, r.Undecided = "It has not answered yet.", true
		return r
	}
	r.Models, r.Events = t.Models, eventsOf(t)
	// One that has no metrics is asked only now and then.
	if isOutOfDate(t.At, now) && t.State != collector.NoMetrics {
		r.Note, r.Undecided = "Its last scrape was "+figure.Duration(now.Sub(t.At))+" ago, which says nothing about now.", true
		return r
	}
	r.State, r.LastScrape, r.WindowSeconds = t.State, t.At, seconds(t.Span())
	r.Figures, r.Trends, r.Findings = figuresOf(t, t.Shards), trendsOf(t), append(r.Findings, status.Findings...)
	r.Capacity, r.Unloaded = capacityOf(status.Capacity, &r), status.Capacity.Unloaded
	if r.TokenRate = t.Tokens.PerSecond; t.Tokens.Span > t.Span() {
		r.TokensWindowSeconds = seconds(t.Tokens.Span)
	}
	for _, s := range t.Shards {
		r.Role = cmp.Or(r.Role, s.Role)
		if name := t.ShardName(s); name != "" && s.Schedules() {
			r.Shards = append(r.Shards, Shard{name, s.Asleep(), figuresOf(t, []*history.Shard{s})})
		}
	}
	if len(t.Shards) == 0 && t.State == collector.Up {
		r.WindowSeconds = seconds(min(t.Watched(), t.Window))
	}
	isAwaited := t.State == collector.Up && !status.AskedAt.IsZero()
	r.Overdue = isAwaited && now.Sub(status.AskedAt) >= overdue
	r.Health, r.Note = health(status, r)
	if t.State == collector.Up && r.Health != diagnosis.Critical {
		isSlow := isAwaited && now.Sub(t.At) > max(t.Window/2, time.Second)
		r.Undecided = isSlow || r.WindowSeconds < seconds(history.Nearly(t.Window)) || diagnosis.IsSuspect(t)
	}
	return r
}

func health(status collector.Status, r Target) (health diagnosis.Health, note string) {
	health = diagnosis.Unknown
	switch {
	case status.State == collector.NoMetrics:
		note = "It serves no metrics, and is scraped only now and then: " + status.Error + "."
	case r.Overdue:
		note = "Its answer is overdue, so these figures are from the previous scrape."
	case status.NothingMapped && status.History.Runtime.SilentWhenIdle:
		note = status.Advice
	case status.State == collector.Sleeping && status.Families == 0:
		health, note = diagnosis.Asleep, "It is asleep, so there are no samples: asking for its metrics would wake it."
	case status.State == collector.Sleeping:
		health, note = diagnosis.Asleep, "It is asleep. Its gauges show their values from when it fell asleep."
	case len(r.Findings) > 0:
	case status.ModelParameter != "":
		note = "It is a router, which has no load of its own. Each model that it has loaded is a target."
	default:
		if note = diagnosis.Doubt(status.History); note == "" {
			health = diagnosis.Healthy
		}
	}
	if len(r.Findings) > 0 {
		health = r.Findings[0].Severity
	}
	return health, note
}
