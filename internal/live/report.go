// Package live turns a short window of scrapes into rates, latencies and findings. It does no I/O and has no clock.
//
// A Window takes each scrape and keeps a few numbers of it. Its Report is what top, the status page and /api/v1/live show.
package live

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

// Report is the live view. Its texts may come from engines, and must be escaped by whatever shows them.
type Report struct {
	Time time.Time `json:"time"`
	// WindowSeconds is 0 after a single scrape, which gives no rates.
	WindowSeconds float64 `json:"window_seconds"`
	Simulated     bool    `json:"simulated,omitempty"`
	// Targets have the troubled ones first.
	Targets []Target `json:"targets"`
	// GPUs are all of the host's, whoever holds them.
	GPUs []GPU `json:"gpus,omitempty"`
	// Sources are the exporter's modules, which say where it looks for engines.
	Sources []module.Status `json:"sources,omitempty"`
}

// Target is one engine.
type Target struct {
	Name       string          `json:"name"`
	State      collector.State `json:"state"`
	Health     Health          `json:"health"`
	Runtime    string          `json:"runtime,omitempty"`
	Version    string          `json:"version,omitempty"`
	Models     []string        `json:"models,omitempty"`
	Role       string          `json:"role,omitempty"`
	URL        string          `json:"url"`
	Discovery  string          `json:"discovery,omitempty"`
	LastScrape time.Time       `json:"last_scrape,omitzero"`
	// WindowSeconds is less than the report's for an engine that has just come up.
	WindowSeconds float64 `json:"window_seconds"`
	Figures
	// TokensWindowSeconds is set if it took more than the window to get a good rate of tokens.
	TokensWindowSeconds float64 `json:"generation_tokens_window_seconds,omitempty"`
	// Shards are listed if there are several.
	Shards []Shard `json:"shards,omitempty"`
	GPUs   []GPU   `json:"gpus,omitempty"`
	Trends Trends  `json:"trends,omitzero"`
	// Findings have the worst first.
	Findings []Finding `json:"findings"`
	// Undecided is set while it is too early to say that nothing is wrong.
	Undecided bool `json:"undecided,omitempty"`
	// Overdue is set while the engine has stopped answering, and the scrape has yet to time out.
	Overdue bool `json:"overdue,omitempty"`
	// Note says why there are no figures, where no finding does.
	Note string `json:"note,omitempty"`
}

// Shard is one scheduler of an engine.
type Shard struct {
	Name     string `json:"name"`
	Sleeping bool   `json:"sleeping,omitempty"`
	Figures
}

// Figures are the latest gauges, and what happened within the window.
type Figures struct {
	Running    Figure `json:"running,omitzero"`
	Waiting    Figure `json:"waiting,omitzero"`
	MaxRunning Figure `json:"max_running_requests,omitzero"`
	// KVUsage is that of the fullest shard.
	KVUsage Figure `json:"kv_cache_usage_ratio,omitzero"`
	// FreeSlots and FreeKVTokens are the headroom.
	FreeSlots    Figure `json:"free_slots,omitzero"`
	FreeKVTokens Figure `json:"free_kv_cache_tokens,omitzero"`

	TokenRate       Figure  `json:"generation_tokens_per_second,omitzero"`
	PromptTokenRate Figure  `json:"prompt_tokens_per_second,omitzero"`
	FirstToken      Latency `json:"time_to_first_token,omitzero"`
	InterToken      Latency `json:"inter_token_latency,omitzero"`
	Errors          Figure  `json:"errors,omitzero"`
	ErrorRatio      Figure  `json:"error_ratio,omitzero"`
	Preemptions     Figure  `json:"preemptions,omitzero"`
}

// Load writes the running requests against their limit.
func (f Figures) Load() string {
	if f.Running.Known && f.MaxRunning.Known {
		return f.Running.Count() + "/" + f.MaxRunning.Count()
	}
	return f.Running.Count()
}

// SlotsFull reports whether it runs as many requests as it may.
func (f Figures) SlotsFull() bool { return f.FreeSlots.isZero() }

// KVCacheFull reports whether the KV cache is full enough to be blamed for a queue.
func (f Figures) KVCacheFull() bool { return f.KVUsage.Value > kvCacheFullRatio }

// Trends have one figure for each of the latest scrapes, the oldest first. One that was never known is empty.
type Trends struct {
	Seconds   float64  `json:"seconds"`
	TokenRate []Figure `json:"generation_tokens_per_second,omitempty"`
	Running   []Figure `json:"running,omitempty"`
	Waiting   []Figure `json:"waiting,omitempty"`
	KVUsage   []Figure `json:"kv_cache_usage_ratio,omitempty"`
}

// Trend is one of the Trends, ready to be drawn from 0 up to Top.
type Trend struct {
	Title      string
	Figures    []Figure
	Top        float64
	Last, Peak string
}

// All lists the trends that are known.
func (t Trends) All() []Trend {
	var all []Trend
	add := func(title string, figures []Figure, leastTop float64, write func(Figure) string) {
		if peak := Peak(figures); peak.Known {
			all = append(all, Trend{title, figures, max(peak.Value, leastTop), write(figures[len(figures)-1]), write(peak)})
		}
	}
	add("Tokens/s", t.TokenRate, 1, Figure.Rate)
	add("Running", t.Running, 1, Figure.Count)
	add("Waiting", t.Waiting, 1, Figure.Count)
	add("KV cache", t.KVUsage, 1, Figure.Percent)
	return all
}

// Peak is the greatest of a trend's figures.
func Peak(trend []Figure) Figure {
	var peak Figure
	for _, f := range trend {
		peak = peak.greater(f)
	}
	return peak
}

// Health sums up a target.
type Health string

// The kinds of health.
const (
	Critical Health = "critical"
	Warning  Health = "warning"
	// Unknown is for a target that has not answered yet, or has no metrics to judge it by.
	Unknown Health = "unknown"
	Healthy Health = "healthy"
	Asleep  Health = "asleep"
)

// Healths are in the order that they are shown in.
var Healths = []Health{Critical, Warning, Unknown, Healthy, Asleep}

// Compare puts the worse first.
func (h Health) Compare(other Health) int {
	return slices.Index(Healths, h) - slices.Index(Healths, other)
}

// Label is a word or two for the target's worst finding, or else for its state.
func (t Target) Label() string {
	switch {
	case len(t.Findings) > 0:
		return t.Findings[0].Code.Label()
	case t.State == collector.Pending:
		return "pending"
	case t.Overdue:
		return "no reply"
	case t.Health == Unknown:
		return "no metrics"
	case t.Health == Asleep:
		return "asleep"
	default:
		return "up"
	}
}

// Matches reports whether the target's name, runtime or one of its models holds the text, in any letter case.
func (t Target) Matches(text string) bool {
	text = strings.ToLower(strings.TrimSpace(text))
	holds := func(field string) bool { return strings.Contains(strings.ToLower(field), text) }
	return text == "" || holds(t.Name) || holds(t.Runtime) || slices.ContainsFunc(t.Models, holds)
}

// Count is how many targets have this health.
func (r Report) Count(health Health) (count int) {
	for i := range r.Targets {
		if r.Targets[i].Health == health {
			count++
		}
	}
	return count
}

// Target returns the target of this name.
func (r Report) Target(name string) (Target, bool) {
	i := slices.IndexFunc(r.Targets, func(t Target) bool { return t.Name == name })
	if i < 0 {
		return Target{}, false
	}
	return r.Targets[i], true
}

// Unwatched has a sentence for each source that sees engines which it cannot make targets of.
func (r Report) Unwatched() (texts []string) {
	for _, source := range r.Sources {
		if source.Invalid > 0 && len(source.Skipped) > 0 {
			first := source.Skipped[0]
			texts = append(texts, fmt.Sprintf("%s cannot watch %s. %s: %s",
				source.Name, Plural(float64(source.Invalid), "engine"), first.Name, first.Reason))
		}
	}
	return texts
}

// HasFindings reports whether any target has one.
func (r Report) HasFindings() bool { return r.Count(Critical)+r.Count(Warning) > 0 }

// Undecided names the targets that need more watching before it can be said that nothing is wrong.
func (r Report) Undecided() (names []string) {
	for i := range r.Targets {
		if r.Targets[i].Undecided {
			names = append(names, r.Targets[i].Name)
		}
	}
	return names
}
