// Package live describes the targets and GPUs from their histories. Its Report is what top, the status page and /api/v1/live show.
// It does no I/O and has no clock.
package live

import (
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/figure"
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
	// Models have the fullest first. They leave out the engines that are not up.
	Models []Model `json:"models,omitempty"`
	// GPUs are all of the host's, whoever holds them.
	GPUs []GPU `json:"gpus,omitempty"`
	// GPUFindings are the faults of the GPUs that no target holds.
	GPUFindings []diagnosis.Finding `json:"gpu_findings,omitempty"`
	// ConfigWarnings are about settings that have no effect.
	ConfigWarnings []string `json:"config_warnings,omitempty"`
	// Sources are the exporter's modules, which say where it looks for engines.
	Sources []module.Status `json:"sources,omitempty"`
}

// Target is one engine.
type Target struct {
	Name       string           `json:"name"`
	State      collector.State  `json:"state"`
	Health     diagnosis.Health `json:"health"`
	Runtime    string           `json:"runtime,omitempty"`
	Version    string           `json:"version,omitempty"`
	Models     []string         `json:"models,omitempty"`
	Role       string           `json:"role,omitempty"`
	URL        string           `json:"url"`
	Discovery  string           `json:"discovery,omitempty"`
	LastScrape time.Time        `json:"last_scrape,omitzero"`
	// WindowSeconds is less than the report's for an engine that has just come up.
	WindowSeconds float64 `json:"window_seconds"`
	Figures
	Capacity
	// Unloaded is a lone request's seconds for each token, by estimate.
	Unloaded figure.Figure `json:"unloaded_time_per_token_seconds,omitzero"`
	// TokensWindowSeconds is set if it took more than the window to get a good rate of tokens.
	TokensWindowSeconds float64 `json:"generation_tokens_window_seconds,omitempty"`
	// Shards are listed if there are several.
	Shards []Shard `json:"shards,omitempty"`
	GPUs   []GPU   `json:"gpus,omitempty"`
	Trends Trends  `json:"trends,omitzero"`
	// Findings have the worst first.
	Findings []diagnosis.Finding `json:"findings"`
	// Events have the oldest first.
	Events []Event `json:"events,omitempty"`
	// Undecided is set while it is too early to say that nothing is wrong.
	Undecided bool `json:"undecided,omitempty"`
	// Overdue is set while the engine has stopped answering, and the scrape has yet to time out.
	Overdue bool `json:"overdue,omitempty"`
	// Warnings are about numbers that the engine could give, and does not.
	Warnings []string `json:"warnings,omitempty"`
	// Note says what is not known, or why there are no figures, where no finding does.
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
	Running figure.Figure `json:"running,omitzero"`
	Waiting figure.Figure `json:"waiting,omitzero"`
	// InFlight is from a server that cannot tell running from waiting.
	InFlight   figure.Figure `json:"requests_in_flight,omitzero"`
	MaxRunning figure.Figure `json:"max_running_requests,omitzero"`
	// KVUsage is that of the fullest shard.
	KVUsage figure.Figure `json:"kv_cache_usage_ratio,omitzero"`
	// FreeSlots and FreeKVTokens are what is free now. They do not say how much more load it can take.
	FreeSlots    figure.Figure `json:"free_slots,omitzero"`
	FreeKVTokens figure.Figure `json:"free_kv_cache_tokens,omitzero"`

	TokenRate       figure.Figure `json:"generation_tokens_per_second,omitzero"`
	PromptTokenRate figure.Figure `json:"prompt_tokens_per_second,omitzero"`
	FirstToken      Latency       `json:"time_to_first_token,omitzero"`
	InterToken      Latency       `json:"inter_token_latency,omitzero"`
	Errors          figure.Figure `json:"errors,omitzero"`
	ErrorRatio      figure.Figure `json:"error_ratio,omitzero"`
	Preemptions     figure.Figure `json:"preemptions,omitzero"`
}

// Load writes the running requests against their limit. Requests in flight are the most that may be running.
func (f Figures) Load() string {
	if !f.Running.Known && f.InFlight.Known {
		return "≤" + f.InFlight.Count()
	}
	if f.Running.Known && f.MaxRunning.Known {
		return f.Running.Count() + "/" + f.MaxRunning.Count()
	}
	return f.Running.Count()
}

// SlotsFull reports whether it runs as many requests as it may.
func (f Figures) SlotsFull() bool { return f.FreeSlots.Is(0) }

// KVCacheFull reports whether the KV cache is full enough to be blamed for a queue.
func (f Figures) KVCacheFull() bool { return f.KVUsage.Value > diagnosis.KVCacheFullRatio }

// Label is a word or two for the target's worst finding, or else for its state.
func (t Target) Label() string {
	switch {
	case len(t.Findings) > 1 && t.Findings[0].Code == diagnosis.ObjectiveMissed:
		return t.Findings[1].Code.Label() // That is its likely cause.
	case len(t.Findings) > 0:
		return t.Findings[0].Code.Label()
	case t.State == collector.Pending, t.State == Loading:
		return string(t.State)
	case t.Overdue:
		return "no reply"
	case t.State == collector.NoMetrics:
		return "no metrics"
	case t.Health == diagnosis.Unknown:
		return "unknown"
	case t.Health == diagnosis.Asleep:
		return "asleep"
	default:
		return "up"
	}
}

// SearchText has the target's name, runtime and models, each on a line and in lower case.
func (t Target) SearchText() string {
	return strings.ToLower(strings.Join(append([]string{t.Name, t.Runtime}, t.Models...), "\n"))
}

// Matches reports whether the SearchText holds the text, in any letter case.
func (t Target) Matches(text string) bool {
	return strings.Contains(t.SearchText(), strings.ToLower(strings.TrimSpace(text)))
}

// Count is how many targets have this health.
func (r Report) Count(health diagnosis.Health) (count int) {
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

// HasFindings reports whether any target has one.
func (r Report) HasFindings() bool { return r.Count(diagnosis.Critical)+r.Count(diagnosis.Warning) > 0 }

// Undecided names the targets that need more watching before it can be said that nothing is wrong.
func (r Report) Undecided() (names []string) {
	for i := range r.Targets {
		if r.Targets[i].Undecided {
			names = append(names, r.Targets[i].Name)
		}
	}
	return names
}
