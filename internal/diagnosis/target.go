package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
)

const (
	// restartShownFor is longer than a window, so that a restart does not flash by.
	restartShownFor = time.Minute
	// failuresCountFor is how far back the fewest failures are counted, unless the window is longer.
	failuresCountFor = 5 * time.Minute
)

// Host is all the targets and GPUs, since some findings about one depend on the others.
type Host struct {
	peers peers
	gpus  history.GPUs
}

// NewHost takes the zero GPUs if their source is down, or if there is none.
func NewHost(targets []*history.Target, gpus history.GPUs) Host { return Host{survey(targets), gpus} }

// Findings are about one of the host's targets, the worst first.
func (h Host) Findings(t *history.Target) []Finding {
	findings := []Finding{}
	switch {
	case t.State == history.Down:
		findings = append(findings, down(t))
	case t.NothingMapped && !t.Runtime.SilentWhenIdle:
		findings = append(findings, Finding{NothingMapped, Warning, "It answers, but none of its metrics is recognised, so nothing watches it.", t.Advice})
	case t.State == history.Up:
		findings = append(findings, slices.Concat(shardFindings(t, h.peers), failing(t), slower(t))...)
	}
	findings = append(findings, restarted(t)...)
	findings = append(findings, h.gpuFindings(t, findings)...)
	slices.SortStableFunc(findings, worstFirst)
	return findings
}

func worstFirst(a, b Finding) int { return a.Severity.Compare(b.Severity) }

// IsSuspect reports whether a target may be getting into trouble that has not yet lasted long enough for a finding.
func IsSuspect(t *history.Target) bool {
	return slices.ContainsFunc(t.Shards, func(s *history.Shard) bool { return judge{t, s}.isSuspect() })
}

func down(t *history.Target) Finding {
	failed := "The last scrape failed"
	if lasted := t.At.Sub(t.StateSince); lasted >= time.Second {
		failed = "Every scrape has failed for " + figure.Duration(lasted)
	}
	evidence := fmt.Sprintf("%s (%s): %s.", failed, t.Reason, strings.TrimSuffix(t.Error, "."))
	if t.Unreadable {
		return Finding{Down, Warning, evidence + " The engine is there, so it may still be serving.", t.Advice}
	}
	return Finding{Down, Critical, evidence, t.Advice}
}

// restarted leaves out a restart that was noticed after a long gap, since it may be long over.
func restarted(t *history.Target) []Finding {
	if t.OnDemand {
		return nil
	}
	for _, event := range slices.Backward(t.Events) {
		if ago := t.At.Sub(event.At); event.Kind == history.Restart && ago < restartShownFor && event.At.Sub(event.After) <= history.LongestGap {
			evidence := fmt.Sprintf("It came back from a restart %s ago. The exporter has seen %s.", figure.Duration(ago), figure.Plural(float64(t.Restarts), "restart"))
			return []Finding{{Restarted, Warning, evidence,
				"Look at the end of its previous log, and in the kernel's log for an out-of-memory kill. " +
					"If several servers share its address, make each a target."}}
		}
	}
	return nil
}

// failing has at most one finding, the most severe.
func failing(t *history.Target) []Finding {
	var findings []Finding
	for _, group := range t.Summable(t.Shards) {
		findings = append(findings, failingIn(t, group)...)
	}
	slices.SortStableFunc(findings, worstFirst)
	return findings[:min(len(findings), 1)]
}

// failingIn leaves out clients' 4xx.
// The fewest failures are counted over several windows, or an engine with few requests could never have enough.
func failingIn(t *history.Target, shards []*history.Shard) []Finding {
	var growth history.Counts
	for _, s := range shards {
		growth.Add(new(s.Growth()))
	}
	var failedLately float64
	for _, m := range t.Recent {
		if t.At.Sub(m.At) <= max(failuresCountFor, 2*t.Window) {
			failedLately += m.Measures[history.Failed].Value
		}
	}
	succeeded, failed := growth.Outcomes()
	all := succeeded.Value + failed.Value
	if failedLately < fewestFailures || failed.Value <= failureRatio*all {
		return nil
	}
	finding := Finding{Code: Failing, Severity: Warning, Advice: "Read the engine's log for the error."}
	how := "ended in an error"
	if growth.Counters[history.ServerErrors].Value > growth.EngineFailures().Value {
		how = "got a 5xx reply"
	}
	if len(shards) < len(t.Shards) {
		how += " in " + cmp.Or(shards[0].ServedModel, shards[0].Model)
	}
	if !succeeded.Known {
		finding.Evidence = fmt.Sprintf("%s %s in the last %s.", figure.Plural(failed.Value, "request"), how, figure.Duration(t.Span()))
		return []Finding{finding}
	}
	finding.Evidence = fmt.Sprintf("%s of %s (%s) %s in the last %s.",
		failed.Count(), figure.Plural(all, "request"), failed.Over(all).Percent(), how, figure.Duration(t.Span()))
	if failed.Value > severeFailureRatio*all {
		finding.Severity = Critical
	}
	return []Finding{finding}
}

// shardFindings has one finding of each kind, with the evidence of the first shard that has it.
func shardFindings(t *history.Target, peers peers) []Finding {
	var findings []Finding
	alike := map[Code]float64{}
	for _, s := range t.Shards {
		for _, finding := range (judge{t, s}).findings(peers) {
			if alike[finding.Code]++; alike[finding.Code] > 1 {
				continue
			}
			if name := t.ShardName(s); name != "" {
				finding.Evidence = "Shard " + name + ": " + finding.Evidence
			}
			findings = append(findings, finding)
		}
	}
	for i, finding := range findings {
		if more := alike[finding.Code] - 1; more > 0 {
			findings[i].Evidence += " The same on " + figure.Plural(more, "more shard") + "."
		}
	}
	// One flag sets every shard's limit, and raising it would harm the shard whose KV cache is full.
	if alike[KVCacheLimited] > 0 {
		return slices.DeleteFunc(findings, func(f Finding) bool { return f.Code == SlotLimited })
	}
	return findings
}
