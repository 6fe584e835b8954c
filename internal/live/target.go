package live

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/naming"
)

// overdue is how long an answer may be awaited before the engine no longer shows as healthy. It is down only at the scrape's timeout.
const overdue = 2 * time.Second

// NewReport takes nil if there is no GPU source. The report shares nothing that changes.
func NewReport(now time.Time, targets []collector.Status, gpus *collector.GPUStatus) Report {
	report := Report{Time: now, Targets: make([]Target, len(targets))}
	var histories []*history.Target
	for _, status := range targets {
		if status.History != nil {
			histories = append(histories, status.History)
			report.WindowSeconds = max(report.WindowSeconds, seconds(status.History.Watched()))
		}
	}
	var devices history.GPUs
	if gpus != nil {
		devices, report.Sources = gpus.History, []module.Status{gpuSource(gpus)}
	}
	host := diagnosis.NewHost(histories, devices)
	for _, d := range devices.Devices {
		report.GPUs = append(report.GPUs, describeGPU(host, d, ""))
	}
	var replicas []replica
	for i, status := range targets {
		report.Targets[i] = describe(status, host, now)
		report.Targets[i].GPUs = gpusOf(status.Name, host, devices)
		if status.State == collector.Up && status.History != nil && len(status.History.Shards) > 0 {
			replicas = append(replicas, replicaOf(status.History, report.Targets[i], status.Capacity.Idle))
		}
	}
	report.Models = modelsOf(replicas)
	slices.SortFunc(report.Targets, func(a, b Target) int { return cmp.Or(a.Health.Compare(b.Health), strings.Compare(a.Name, b.Name)) })
	return report
}

func seconds(d time.Duration) float64 { return d.Round(100 * time.Millisecond).Seconds() }

func describe(status collector.Status, host diagnosis.Host, now time.Time) Target {
	r := Target{
		Name: status.Name, State: status.State, Runtime: status.Runtime, Version: status.Version,
		Role: string(status.Labels[naming.RoleLabel]), URL: status.URL, Discovery: status.Discovery, Warnings: status.Warnings,
	}
	t := status.History
	if t == nil {
		r.Health, r.Note, r.Undecided, r.Findings = diagnosis.Unknown, "It has not answered yet.", true, []diagnosis.Finding{}
		return r
	}
	r.Models, r.LastScrape, r.WindowSeconds = t.Models, t.At, seconds(t.Span())
	r.Figures, r.Trends, r.Findings = figuresOf(t, t.Shards), trendsOf(t), host.Findings(t)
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
	health = diagnosis.Healthy
	switch {
	case status.State == collector.NoMetrics:
		health, note = diagnosis.Unknown, "It serves no metrics, and is asked only now and then: "+status.Error+"."
	case r.Overdue:
		health, note = diagnosis.Unknown, "Its answer is overdue, so these figures are those of the last one."
	case status.NothingMapped && status.History.Runtime.SilentWhenIdle:
		health, note = diagnosis.Unknown, status.Advice
	case status.State == collector.Sleeping && status.Families == 0:
		health, note = diagnosis.Asleep, "It is asleep, so there are no samples: asking for its metrics would wake it."
	case status.State == collector.Sleeping:
		health, note = diagnosis.Asleep, "It is asleep. Its gauges are those that it fell asleep with."
	case len(r.Findings) == 0 && !r.Running.Known && !r.Waiting.Known && !r.InFlight.Known:
		note = "It does not report its load, so a queue or a hang cannot be seen."
	}
	if len(r.Findings) > 0 {
		health = r.Findings[0].Severity
	}
	return health, note
}

func trendsOf(t *history.Target) Trends {
	if len(t.Recent) < 2 {
		return Trends{}
	}
	trend := func(measure history.Measure) []figure.Figure {
		figures := make([]figure.Figure, len(t.Recent))
		for i, m := range t.Recent {
			figures[i] = m.Measures[measure]
		}
		if !Peak(figures).Known {
			return nil
		}
		return figures
	}
	return Trends{
		Seconds:   seconds(t.At.Sub(t.Recent[0].At)),
		TokenRate: trend(history.TokenRate), Running: trend(history.AllRunning), Waiting: trend(history.AllWaiting), KVUsage: trend(history.FullestKVCache),
		InFlight: trend(history.AllInFlight),
	}
}
