package live

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/naming"
)

// These are the defaults of the alerts, in mixin/config.libsonnet.
const (
	kvCacheFullRatio   = 0.9
	failureRatio       = 0.05
	severeFailureRatio = 0.25
	fewestFailures     = 3
	slowestStep        = time.Second
)

var deploymentLabels = []model.LabelName{"cluster", "cluster_name", naming.NamespaceLabel}

// restartShownFor is longer than a window, so that a restart does not flash by.
const restartShownFor = time.Minute

// Finding is one thing that is wrong.
type Finding struct {
	Code Code `json:"code"`
	// Severity is Critical or Warning.
	Severity Health `json:"severity"`
	// Evidence says what was seen, and for how long.
	Evidence string `json:"evidence"`
	Advice   string `json:"advice"`
}

// Code is a kind of finding.
type Code string

// The kinds of findings.
const (
	Down           Code = "down"
	NothingMapped  Code = "nothing_mapped"
	Restarted      Code = "restarted"
	NoProgress     Code = "no_progress"
	Failing        Code = "failing"
	SlotLimited    Code = "slot_limited"
	KVCacheLimited Code = "kv_cache_limited"
	Queueing       Code = "queueing"
	PrefillBound   Code = "prefill_bound"
	Imbalanced     Code = "imbalanced"
	CPUOffload     Code = "cpu_offload"
	GPUThrottled   Code = "gpu_throttled"
	GPUFault       Code = "gpu_fault"
)

var labels = map[Code]string{
	NothingMapped: "unmapped", NoProgress: "stalled", SlotLimited: "slots full", KVCacheLimited: "KV full", PrefillBound: "prefill",
	CPUOffload: "offloaded", GPUThrottled: "throttled", GPUFault: "GPU fault",
}

// Label fits in a narrow column.
func (c Code) Label() string {
	if label, has := labels[c]; has {
		return label
	}
	return string(c)
}

func (t *target) findings(status collector.Status, peers peers) []Finding {
	findings := []Finding{}
	switch {
	case status.State == collector.Down:
		findings = append(findings, t.down(status))
	case status.NothingMapped && !t.runtime.SilentWhenIdle:
		findings = append(findings, Finding{NothingMapped, Warning,
			"It answers, but none of its metrics is recognised, so nothing watches it.", status.Advice})
	case status.State == collector.Up:
		findings = append(append(findings, t.shardFindings(peers)...), t.failing()...)
	}
	if ago := t.now().Sub(t.restartedAt); ago < restartShownFor && !t.restartedAt.IsZero() {
		findings = append(findings, Finding{Restarted, Warning,
			fmt.Sprintf("It came back from a restart %s ago. The exporter has seen %s.", Duration(ago), Plural(float64(t.restarts), "restart")),
			"Look at the end of its previous log, and in the kernel's log for an out-of-memory kill. " +
				"If several servers share its address, make each a target."})
	}
	return findings
}

func (t *target) down(status collector.Status) Finding {
	failed := "The last scrape failed"
	if lasted := t.now().Sub(t.downSince); lasted >= time.Second {
		failed = "Every scrape has failed for " + Duration(lasted)
	}
	return Finding{Down, Critical, fmt.Sprintf("%s (%s): %s.", failed, status.Reason, strings.TrimSuffix(status.Error, ".")), status.Advice}
}

// failing has at most one finding, the most severe.
func (t *target) failing() []Finding {
	var findings []Finding
	for _, group := range t.summable(t.shards) {
		findings = append(findings, t.failingIn(group)...)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return a.Severity.Compare(b.Severity) })
	return findings[:min(len(findings), 1)]
}

// failingIn leaves out clients' 4xx.
// The fewest failures are counted over the history, or an engine with few requests could never have enough.
func (t *target) failingIn(shards []*shard) []Finding {
	var growth counts
	for _, s := range shards {
		growth.add(new(s.growth()))
	}
	var failedLately float64
	for i := range t.history {
		failedLately += t.history[i].failed
	}
	succeeded, failed := growth.outcomes()
	all := succeeded.Value + failed.Value
	if failedLately < fewestFailures || failed.Value <= failureRatio*all {
		return nil
	}
	finding := Finding{Code: Failing, Severity: Warning, Advice: "Read the engine's log for the error."}
	how := "ended in an error"
	if growth.counters[serverErrors].Value > growth.counters[failures].Value {
		how = "got a 5xx reply"
	}
	if len(shards) < len(t.shards) {
		how += " in " + cmp.Or(shards[0].id.servedModel, shards[0].id.model)
	}
	if !succeeded.Known {
		finding.Evidence = fmt.Sprintf("%s %s in the last %s.", Plural(failed.Value, "request"), how, Duration(t.span()))
		return []Finding{finding}
	}
	finding.Evidence = fmt.Sprintf("%s of %s (%s) %s in the last %s.",
		failed.Count(), Plural(all, "request"), failed.over(all).Percent(), how, Duration(t.span()))
	if failed.Value > severeFailureRatio*all {
		finding.Severity = Critical
	}
	return []Finding{finding}
}

// shardFindings has one finding of each kind, with the evidence of the first shard that has it.
func (t *target) shardFindings(peers peers) []Finding {
	var findings []Finding
	alike := map[Code]float64{}
	for _, s := range t.shards {
		for _, finding := range (diagnosis{t, s, peers}).findings() {
			if alike[finding.Code]++; alike[finding.Code] > 1 {
				continue
			}
			if name := t.shardName(s); name != "" {
				finding.Evidence = "Shard " + name + ": " + finding.Evidence
			}
			findings = append(findings, finding)
		}
	}
	for i, finding := range findings {
		if more := alike[finding.Code] - 1; more > 0 {
			findings[i].Evidence += " The same on " + Plural(more, "more shard") + "."
		}
	}
	// One flag sets every shard's limit, and raising it would harm the shard whose KV cache is full.
	if alike[KVCacheLimited] > 0 {
		return slices.DeleteFunc(findings, func(f Finding) bool { return f.Code == SlotLimited })
	}
	return findings
}
