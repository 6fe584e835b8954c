//go:build e2e

package drills

import (
	"bytes"
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"
)

// state is what a server does as a whole.
type state string

const (
	serving state = "serving"
	idle    state = "idle"
	// A hung or asleep server shows its gauges, and none of its counters moves.
	hung   state = "hung"
	asleep state = "asleep"
	// A busy server works, and answers no scrape in time.
	busy state = "busy"
	// A down server refuses connections, and a gone one is no target either. Both come back as a new process.
	down state = "down"
	gone state = "gone"
)

// condition is how a server fares in one minute. Counts are per minute and shard, and times in seconds.
type condition struct {
	State state
	// Restart makes it a new process just before the scrape.
	Restart bool
	// Model replaces the server's, if a process starts in this condition.
	Model string
	// Status, if given, is what its metrics route answers in place of the page.
	Status int
	// Shard, if given, is the only one in this condition. The others are healthy.
	Shard *int

	Running, Waiting float64
	// KV is the share of the cache in use, to which KVGrowth is added for each minute of this condition.
	KV       float64
	KVGrowth float64 `yaml:"kv_growth"`

	// Requests start and succeed. Errors end in the engine, and ServerErrors show only as a 5xx.
	Requests, Errors, Rejected, Preemptions float64
	ServerErrors                            float64 `yaml:"server_errors"`
	BadRequests                             float64 `yaml:"bad_requests"`
	TransferFailures                        float64 `yaml:"transfer_failures"`
	HealthChecks                            float64 `yaml:"health_checks"`

	FirstToken float64 `yaml:"first_token"`
	TokenGap   float64 `yaml:"token_gap"`
	QueueWait  float64 `yaml:"queue_wait"`

	// Values are for what only one page has.
	Values map[string]float64
}

var healthy = condition{State: serving, Running: 4, KV: 0.3, Requests: 60, FirstToken: 0.05, TokenGap: 0.03, QueueWait: 0.01}

// UnmarshalYAML reads a state alone, or the keys in which a condition differs from a healthy one.
func (c *condition) UnmarshalYAML(node *yaml.Node) error {
	*c = healthy
	if node.Kind == yaml.ScalarNode {
		c.State = state(node.Value)
	} else {
		// Only a Decoder refuses unknown keys.
		text, err := yaml.Marshal(node)
		if err != nil {
			return err
		}
		decoder := yaml.NewDecoder(bytes.NewReader(text))
		decoder.KnownFields(true)
		type plain condition
		if err := decoder.Decode((*plain)(c)); err != nil {
			return fmt.Errorf("the condition on line %d: %w", node.Line, err)
		}
	}
	if !slices.Contains([]state{serving, idle, hung, asleep, busy, down, gone}, c.State) {
		return fmt.Errorf("line %d: unknown state %q", node.Line, c.State)
	}
	if c.State == idle {
		c.Running, c.KV, c.Requests = 0, 0, 0
	}
	return nil
}

const promptTokens, answerTokens = 500, 100

// shard is one scheduler, as the pages see it: its condition now, and its totals since the process started.
type shard struct {
	Now   condition
	KV    float64
	Total struct {
		Requests, Errors, ServerErrors, BadRequests, Rejected, Preemptions, TransferFailures, HealthChecks float64
		// Tokens and Steps move during a request, and the rest when one ends.
		Tokens, Steps, PromptTokens, AnswerTokens, DecodeSeconds float64
	}
	FirstTokens, TokenGaps, MeanTokenGaps, QueueWaits observations
}

// observations has how often each value was seen.
type observations map[float64]float64

func newShard() *shard {
	return &shard{FirstTokens: observations{}, TokenGaps: observations{}, MeanTokenGaps: observations{}, QueueWaits: observations{}}
}

// live passes one minute.
func (s *shard) live(c condition) {
	if c.KVGrowth > 0 && s.Now.KVGrowth > 0 {
		s.KV = min(s.KV+c.KVGrowth, 1)
	} else {
		s.KV = c.KV
	}
	s.Now = c
	if c.State == hung || c.State == asleep {
		return
	}
	total := &s.Total
	total.Requests += c.Requests
	total.Errors += c.Errors
	total.ServerErrors += c.ServerErrors
	total.BadRequests += c.BadRequests
	total.Rejected += c.Rejected
	total.Preemptions += c.Preemptions
	total.TransferFailures += c.TransferFailures
	total.HealthChecks += c.HealthChecks

	// Requests too short to be seen running still took their steps.
	tokens := c.Requests * answerTokens
	if c.Running > 0 {
		tokens = float64(int(c.Running * 60 / c.TokenGap))
	}
	total.Tokens += tokens
	total.Steps += float64(int(tokens / max(c.Running, 1)))
	total.PromptTokens += c.Requests * promptTokens
	total.AnswerTokens += c.Requests * answerTokens
	total.DecodeSeconds += c.Requests * answerTokens * c.TokenGap
	s.FirstTokens[c.FirstToken] += c.Requests
	s.QueueWaits[c.QueueWait] += c.Requests
	s.MeanTokenGaps[c.TokenGap] += c.Requests
	s.TokenGaps[c.TokenGap] += tokens
}
