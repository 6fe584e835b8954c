package live

import (
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/figure"
)

// Fact is one line of a target's details.
type Fact struct{ Name, Value string }

// Facts writes out those of the target's figures that are known.
func (t Target) Facts() []Fact {
	var facts []Fact
	add := func(name string, parts ...string) {
		if text := strings.Join(withoutEmpty(parts), ", "); text != "" {
			facts = append(facts, Fact{name, text})
		}
	}
	tokens := t.TokenRate.Rate() + " generated"
	if t.TokensWindowSeconds > 0 {
		tokens += " (over " + figure.Duration(time.Duration(t.TokensWindowSeconds*float64(time.Second))) + ")"
	}
	add("Requests", ifKnown(t.InFlight, t.InFlight.Count()+" in flight"),
		ifKnown(t.Running, t.Load()+" running"), ifKnown(t.Waiting, t.Waiting.Count()+" waiting"))
	add("KV cache", ifKnown(t.KVUsage, t.KVUsage.Percent()+" in use"), ifKnown(t.Preemptions, figure.Plural(t.Preemptions.Value, "preemption")))
	add("Tokens/s", ifKnown(t.TokenRate, tokens), ifKnown(t.PromptTokenRate, t.PromptTokenRate.Rate()+" of prompts"))
	add("First token", t.FirstToken.parts()...)
	add("Inter-token", t.InterToken.parts()...)
	add("Errors", ifKnown(t.Errors, figure.Plural(t.Errors.Value, "request")), ifKnown(t.ErrorRatio, t.ErrorRatio.Percent()+" of those that ended"))
	return facts
}

// Estimates are from the last minutes, where the Facts are from one window.
func (t Target) Estimates() (facts []Fact) {
	if t.State == collector.Up {
		facts = append(facts, Fact{"Capacity", t.Room()})
	}
	if t.Unloaded.Known {
		facts = append(facts, Fact{"Unloaded", "about " + t.Unloaded.Seconds() + " for each token of a request that runs alone"})
	}
	return facts
}

func (l Latency) parts() []string {
	return []string{
		ifKnown(l.Mean, "mean "+l.Mean.Seconds()),
		ifKnown(l.P50.Seconds, "p50 "+l.P50.String()),
		ifKnown(l.P95.Seconds, "p95 "+l.P95.String()),
		ifKnown(l.Mean, figure.Of(l.Count).Count()+" measured"),
	}
}

func ifKnown(f figure.Figure, text string) string {
	if !f.Known {
		return ""
	}
	return text
}

func withoutEmpty(texts []string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}
