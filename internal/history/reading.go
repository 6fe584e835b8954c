package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// maxShards bounds what is kept for a target. Any more are added up as one.
const maxShards = 256

// Gauge is one of the numbers that say how a shard is now.
type Gauge int

// The gauges.
const (
	Running Gauge = iota
	Waiting
	InFlight
	BeforeQueue
	Deferred
	MaxRunning
	KVUsage
	KVCapacity
	Sleeping
	BytesOnGPU
	BytesOnCPU
	FirstTokenObjective
	InterTokenObjective
	MaxContext
	LongestRequest

	gaugeCount
)

// Counter is one of the numbers that only grow.
type Counter int

// The counters.
const (
	Progress Counter = iota
	PromptTokens
	GeneratedTokens
	TokensSoFar
	Arrivals
	Successes
	Finishes
	Failures
	FinishesInError
	GoodReplies
	ServerErrors
	Preemptions
	PrefillSeconds
	DecodeSeconds
	ComputedTokens
	Steps
	AcceptedTokens
	InferenceSeconds
	// AnswerTokenSeconds is the sum of the mean time per token of the TimedAnswers.
	AnswerTokenSeconds
	TimedAnswers

	counterCount
)

// source is a unified family or, with a label and its value, a part of one.
type source struct{ key, label, value string }

// A figure has several sources only where no server has more than one of them, or where they add up.
var (
	gaugeSources = [gaugeCount][]source{
		Running:             {{key: mapping.Running}},
		Waiting:             {{key: mapping.Waiting}},
		InFlight:            {{key: mapping.InFlight}},
		BeforeQueue:         {{key: "num_requests_pending"}},
		Deferred:            {{"num_requests_waiting_by_reason", "waiting_reason", "deferred"}},
		MaxRunning:          {{key: mapping.MaxRunning}},
		KVCapacity:          {{key: "kv_cache_capacity_tokens"}},
		Sleeping:            {{key: mapping.Sleeping}},
		BytesOnGPU:          {{"model_memory_bytes", "tier", "gpu"}},
		BytesOnCPU:          {{"model_memory_bytes", "tier", "cpu"}},
		FirstTokenObjective: {{"objective_threshold_seconds", "objective", "time_to_first_token"}},
		InterTokenObjective: {{"objective_threshold_seconds", "objective", "inter_token_latency"}},
		MaxContext:          {{key: "max_context_tokens"}},
		LongestRequest:      {{key: mapping.LongestRequest}},
	}
	counterSources = [counterCount][]source{
		Progress:         {{key: mapping.Progress}},
		PromptTokens:     {{key: "prompt_tokens"}, {mapping.ForwardedTokens, mapping.KindLabel, "prompt"}},
		GeneratedTokens:  {{key: "generation_tokens"}, {mapping.ForwardedTokens, mapping.KindLabel, "generation"}},
		TokensSoFar:      {{key: mapping.TokensSoFar}},
		Arrivals:         {{key: "requests_received"}},
		Successes:        {{key: "request_success"}, forwarded("success"), forwarded("finished")},
		Failures:         {{key: "request_failures"}, {key: "requests_unsuccessful"}, forwarded("failure"), forwarded("unsuccessful")},
		GoodReplies:      {{"http_responses", "status_class", "2xx"}},
		ServerErrors:     {{"http_responses", "status_class", "5xx"}},
		Preemptions:      {{key: "request_preemptions"}},
		PrefillSeconds:   {{key: "prefill_time_seconds"}},
		DecodeSeconds:    {{key: "decode_time_seconds"}},
		ComputedTokens:   {{key: "prompt_tokens_computed"}},
		Steps:            {{key: mapping.Steps}},
		AcceptedTokens:   {{key: "spec_decode_accepted_tokens"}},
		InferenceSeconds: {{key: "request_inference_time_seconds"}},
	}
)

// use is a source, with the Gauge or the Counter that it feeds.
type use struct {
	source
	index     int
	isCounter bool
}

// usesByKey is the two tables above, by a family's key.
var usesByKey = func() map[string][]use {
	uses := map[string][]use{}
	add := func(table [][]source, isCounter bool) {
		for index, sources := range table {
			for _, src := range sources {
				uses[src.key] = append(uses[src.key], use{src, index, isCounter})
			}
		}
	}
	add(gaugeSources[:], false)
	add(counterSources[:], true)
	return uses
}()

func forwarded(outcome string) source {
	return source{mapping.ForwardedRequests, mapping.OutcomeLabel, outcome}
}

// valueOf is 0 for another part of the source's family: an engine has no series for 5xx before its first.
func (src source) valueOf(s sample.Sample) figure.Figure {
	if src.label != "" && s.Series.Labels.Get(src.label) != src.value {
		return figure.Of(0)
	}
	return figure.Of(s.Value)
}

// ShardID tells apart the parts of a target. The one with no Engine has what is counted for a whole server.
type ShardID struct{ Model, ServedModel, Engine string }

var otherShards = ShardID{Engine: "others"}

func (id ShardID) compare(other ShardID) int {
	// By length first, so that 2 comes before 10.
	return cmp.Or(strings.Compare(id.Model, other.Model), strings.Compare(id.ServedModel, other.ServedModel),
		cmp.Compare(len(id.Engine), len(other.Engine)), strings.Compare(id.Engine, other.Engine))
}

// Reading is the few numbers that are taken from one shard's samples.
type Reading struct {
	ShardID
	Role   string
	Gauges [gaugeCount]figure.Figure
	Totals Counts
}

// Asleep is what the engine says of the shard.
func (r *Reading) Asleep() bool { return r.Gauges[Sleeping].Value > 0 }

// Works reports whether the shard is awake, and tells how many requests it runs.
func (r *Reading) Works() bool { return r.Gauges[Running].Known && !r.Asleep() }

// waitsForCapacity is false for a decode server that does not tell a wait for a KV transfer from the others, since some request always has one.
func (r *Reading) waitsForCapacity() bool {
	return r.Gauges[Waiting].Value > r.Gauges[Deferred].Value && (r.Gauges[Deferred].Known || r.Role != naming.DecodeRole)
}

// Read returns a reading for each shard, in order. It keeps nothing of the samples, whose labels are a part of the page's text.
func Read(lists ...[]sample.Sample) []*Reading {
	var readings []*Reading
	byID := map[ShardID]*Reading{}
	readingOf := func(shard *sample.Shard) *Reading {
		id := ShardID{shard.Model, shard.ServedModel, shard.Engine}
		if byID[id] == nil && len(readings) >= maxShards {
			id = otherShards
		}
		if byID[id] == nil {
			byID[id] = &Reading{ShardID: id, Role: shard.Role}
			readings = append(readings, byID[id])
		}
		return byID[id]
	}
	var reading *Reading
	var shard *sample.Shard
	for _, samples := range lists {
		for _, s := range samples {
			if s.Series.Labels.Shard != shard {
				reading, shard = readingOf(s.Series.Labels.Shard), s.Series.Labels.Shard
			}
			reading.take(s)
		}
	}
	slices.SortFunc(readings, func(a, b *Reading) int { return a.compare(b.ShardID) })
	return readings
}

func (r *Reading) take(s sample.Sample) {
	switch s.Series.Family.Key {
	case mapping.OwnFirstToken:
		r.Totals.FirstToken = r.Totals.FirstToken.plus(histogramOf(s))
	case mapping.OwnInterToken:
		r.Totals.InterToken = r.Totals.InterToken.plus(histogramOf(s))
	case "time_per_output_token_seconds":
		r.Totals.Counters[AnswerTokenSeconds] = r.Totals.Counters[AnswerTokenSeconds].Plus(figure.Of(s.Value))
		r.Totals.Counters[TimedAnswers] = r.Totals.Counters[TimedAnswers].Plus(figure.Of(s.Count))
	case "kv_cache_usage_ratio":
		r.Gauges[KVUsage] = r.Gauges[KVUsage].Greater(figure.Of(s.Value))
	case "requests_finished":
		r.Totals.Counters[Finishes] = r.Totals.Counters[Finishes].Plus(figure.Of(s.Value))
		if s.Series.Labels.Get("finished_reason") == "error" {
			r.Totals.Counters[FinishesInError] = r.Totals.Counters[FinishesInError].Plus(figure.Of(s.Value))
		}
	default:
		for _, use := range usesByKey[s.Series.Family.Key] {
			figures := r.Gauges[:]
			if use.isCounter {
				figures = r.Totals.Counters[:]
			}
			figures[use.index] = figures[use.index].Plus(use.valueOf(s))
		}
	}
}
