package live

import (
	"cmp"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// maxShards bounds what is kept for a target. Any more are added up as one.
const maxShards = 256

type gauge int

const (
	running gauge = iota
	waiting
	deferred
	maxRunning
	kvUsage
	kvCapacity
	sleeping
	bytesOnGPU
	bytesOnCPU
	firstTokenObjective

	gaugeCount
)

type counter int

const (
	progress counter = iota
	promptTokens
	generatedTokens
	tokensSoFar
	arrivals
	successes
	failures
	goodReplies
	serverErrors
	preemptions
	prefillSeconds
	decodeSeconds

	counterCount
)

// source is a unified family or, with a label and its value, a part of one.
type source struct{ key, label, value string }

var gaugeSources = [gaugeCount]source{
	running:             {key: mapping.Running},
	waiting:             {key: mapping.Waiting},
	deferred:            {"num_requests_waiting_by_reason", "waiting_reason", "deferred"},
	maxRunning:          {key: mapping.MaxRunning},
	kvUsage:             {key: "kv_cache_usage_ratio"},
	kvCapacity:          {key: "kv_cache_capacity_tokens"},
	sleeping:            {key: mapping.Sleeping},
	bytesOnGPU:          {"model_memory_bytes", "tier", "gpu"},
	bytesOnCPU:          {"model_memory_bytes", "tier", "cpu"},
	firstTokenObjective: {"objective_threshold_seconds", "objective", "time_to_first_token"},
}

var counterSources = [counterCount]source{
	progress:        {key: mapping.Progress},
	promptTokens:    {key: "prompt_tokens"},
	generatedTokens: {key: "generation_tokens"},
	tokensSoFar:     {key: mapping.TokensSoFar},
	arrivals:        {key: "requests_received"},
	successes:       {key: "request_success"},
	failures:        {key: "request_failures"},
	goodReplies:     {"http_responses", "status_class", "2xx"},
	serverErrors:    {"http_responses", "status_class", "5xx"},
	preemptions:     {key: "request_preemptions"},
	prefillSeconds:  {key: "prefill_time_seconds"},
	decodeSeconds:   {key: "decode_time_seconds"},
}

// valueOf is 0 for another part of the source's family: an engine has no series for 5xx before its first.
func (src source) valueOf(s sample.Sample) Figure {
	if src.label != "" && s.Series.Labels.Get(src.label) != src.value {
		return known(0)
	}
	return known(s.Value)
}

// shardID tells apart the parts of a target. The one with no engine has what is counted for a whole server.
type shardID struct{ model, servedModel, engine string }

var otherShards = shardID{engine: "others"}

func (id shardID) compare(other shardID) int {
	// By length first, so that 2 comes before 10.
	return cmp.Or(strings.Compare(id.model, other.model), strings.Compare(id.servedModel, other.servedModel),
		cmp.Compare(len(id.engine), len(other.engine)), strings.Compare(id.engine, other.engine))
}

// counts are counters and histograms: their totals, or how much they grew.
type counts struct {
	counters               [counterCount]Figure
	firstToken, interToken histogram
}

func (c *counts) add(other *counts) {
	for i := range c.counters {
		c.counters[i] = c.counters[i].plus(other.counters[i])
	}
	c.firstToken, c.interToken = c.firstToken.plus(other.firstToken), c.interToken.plus(other.interToken)
}

// since is unknown for a counter that either of the two lacks.
func (c *counts) since(earlier *counts) counts {
	growth := counts{firstToken: c.firstToken.since(earlier.firstToken), interToken: c.interToken.since(earlier.interToken)}
	for i, now := range c.counters {
		if now.Known && earlier.counters[i].Known {
			growth.counters[i] = known(now.Value - earlier.counters[i].Value)
		}
	}
	return growth
}

// outcomes takes the worse of the engine's count and the HTTP server's, as the alerts do:
// an error inside a stream is a 200, and many errors show only as a 5xx.
func (c *counts) outcomes() (succeeded, failed Figure) {
	succeeded, failed = c.counters[successes].lesser(c.counters[goodReplies]), c.counters[failures].greater(c.counters[serverErrors])
	// Xinference counts only arrivals and failures.
	if !succeeded.Known && c.counters[arrivals].Known {
		succeeded = known(max(c.counters[arrivals].Value-failed.Value, 0))
	}
	return succeeded, failed
}

// reading is the few numbers that the window takes from one shard's samples.
type reading struct {
	id     shardID
	role   string
	gauges [gaugeCount]Figure
	totals counts
}

// readShards returns a target's readings in order.
func readShards(status collector.Status) []*reading {
	var readings []*reading
	byID := map[shardID]*reading{}
	readingOf := func(labels sample.Labels) *reading {
		id := shardID{labels.Get(naming.ModelLabel), labels.Get(naming.ServedModelLabel), labels.Get(naming.ShardLabel)}
		if byID[id] == nil && len(readings) >= maxShards {
			id = otherShards
		}
		if byID[id] == nil {
			// A label's value is a part of the page's text, which the window must not keep alive.
			id = shardID{strings.Clone(id.model), strings.Clone(id.servedModel), strings.Clone(id.engine)}
			byID[id] = &reading{id: id, role: strings.Clone(labels.Get(naming.RoleLabel))}
			readings = append(readings, byID[id])
		}
		return byID[id]
	}
	for _, samples := range [][]sample.Sample{status.Samples(), status.TokensSoFar()} {
		for _, s := range samples {
			readingOf(s.Series.Labels).take(s)
		}
	}
	slices.SortFunc(readings, func(a, b *reading) int { return a.id.compare(b.id) })
	return readings
}

func (r *reading) take(s sample.Sample) {
	key := s.Series.Family.Key
	switch key {
	case "time_to_first_token_seconds":
		r.totals.firstToken = r.totals.firstToken.plus(histogramOf(s))
	case "inter_token_latency_seconds":
		r.totals.interToken = r.totals.interToken.plus(histogramOf(s))
	case gaugeSources[kvUsage].key:
		r.gauges[kvUsage] = r.gauges[kvUsage].greater(known(s.Value))
	default:
		addTo(r.gauges[:], gaugeSources[:], s)
		addTo(r.totals.counters[:], counterSources[:], s)
	}
}

// addTo adds a sample to each of the figures whose source it is.
func addTo(figures []Figure, sources []source, s sample.Sample) {
	for i := range sources {
		if sources[i].key == s.Series.Family.Key {
			figures[i] = figures[i].plus(sources[i].valueOf(s))
		}
	}
}
