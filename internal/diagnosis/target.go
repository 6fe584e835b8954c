package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
)

// Host is all the targets and GPUs, since some findings about one depend on the others.
type Host struct {
	peers func() peers
	gpus  GPUs
}

// NewHost takes the zero GPUs if there is no source of them. It calls targets only if a finding needs them, and at most once.
func NewHost(targets func() []*history.Target, gpus history.GPUs) Host {
	return Host{sync.OnceValue(func() peers { return survey(targets()) }), OfGPUs(gpus)}
}

// course is a target, with the findings that it had.
type course struct {
	Host
	target *history.Target
	held   held
}

// Findings are about one of the host's targets, the worst first. It takes what it last returned for that target.
func (h Host) Findings(t *history.Target, earlier []Finding) []Finding {
	c := course{h, t, earlier}
	var seen []Finding
	switch {
	case t.State == history.Down:
		seen = append(seen, down(t))
	case t.NothingMapped && !t.Runtime.SilentWhenIdle:
		const evidence = "It answers, but none of its metrics is recognised, so its load and health are not monitored."
		seen = append(seen, Finding{Code: NothingMapped, Severity: Warning, Evidence: evidence, Advice: t.Advice})
	case t.State == history.Up:
		seen = slices.Concat(c.shardFindings(), worstOf(t.Summable(t.Shards), c.failing), worstOf(t.ByModel(), c.objectiveMissed), c.slower())
	}
	if !t.OnDemand {
		seen = slices.Concat(seen, restarted(t), crashLoop(t))
	}
	return c.held.followedBy(append(seen, h.gpus.findings(t, seen)...), t)
}

func worstFirst(a, b Finding) int { return a.Severity.Compare(b.Severity) }

func down(t *history.Target) Finding {
	failed := "The last scrape failed"
	if lasted := t.At.Sub(t.StateSince); lasted >= time.Second {
		failed = "Every scrape has failed for " + figure.Duration(lasted)
	}
	finding := Finding{Code: Down, Severity: Critical, Since: t.StateSince, Advice: t.Advice,
		Evidence: fmt.Sprintf("%s (%s): %s.", failed, t.Reason, strings.TrimSuffix(t.Error, "."))}
	if t.Unreadable {
		finding.Severity, finding.Evidence = Warning, finding.Evidence+" The engine does answer, so it may still be serving."
	}
	return finding
}

// shardFindings has one finding of each kind, with the evidence of the first shard that has it.
func (c course) shardFindings() (findings []Finding) {
	alike := map[Code]float64{}
	for _, s := range c.target.Shards {
		if s.Asleep() {
			continue
		}
		for _, finding := range slices.Concat(judge{c.target, s, c.held}.findings(c.peers), c.slowDecoding(s), c.hostMemory(s)) {
			if alike[finding.Code]++; alike[finding.Code] > 1 {
				continue
			}
			if name := c.target.ShardName(s); name != "" {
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
	return findings
}
