package live

import (
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
)

// figuresOf describes some of the target's shards together.
func figuresOf(t *history.Target, shards []*history.Shard) (f Figures) {
	for i, group := range t.Summable(shards) {
		if i == 0 {
			f = sum(t, group)
		} else {
			f = f.withOverlapping(sum(t, group))
		}
	}
	return f
}

func sum(t *history.Target, shards []*history.Shard) Figures {
	var f Figures
	var growth history.Counts
	everyLimitKnown := true
	for _, s := range shards {
		f.Running, f.Waiting = f.Running.Plus(s.Gauges[history.Running]), f.Waiting.Plus(s.Gauges[history.Waiting])
		f.InFlight = f.InFlight.Plus(s.Gauges[history.InFlight])
		f.MaxRunning, f.KVUsage = f.MaxRunning.Plus(s.Gauges[history.MaxRunning]), f.KVUsage.Greater(s.Gauges[history.KVUsage])
		everyLimitKnown = everyLimitKnown && (s.Gauges[history.MaxRunning].Known || !s.Gauges[history.Running].Known)
		f.FreeKVTokens = f.FreeKVTokens.Plus(freeKVTokens(t, s))
		if !t.Runtime.TokensAtEnd {
			f.TokenRate, f.PromptTokenRate = f.TokenRate.Plus(s.Rate(history.GeneratedTokens)), f.PromptTokenRate.Plus(s.Rate(history.PromptTokens))
		} else if t.Tokens.CountedSoFar {
			f.TokenRate = f.TokenRate.Plus(s.Rate(history.TokensSoFar))
		}
		growth.Add(new(s.Growth()))
	}
	if !everyLimitKnown {
		f.MaxRunning = figure.Figure{}
	}
	if f.Running.Known && f.MaxRunning.Known {
		f.FreeSlots = figure.Of(max(f.MaxRunning.Value-f.Running.Value, 0))
	}
	f.FirstToken, f.InterToken, f.Preemptions = latencyOf(growth.FirstToken), latencyOf(growth.InterToken), growth.Counters[history.Preemptions]
	succeeded, failed := growth.Outcomes()
	if f.Errors = failed; succeeded.Known {
		f.ErrorRatio = failed.Over(succeeded.Value + failed.Value)
	}
	return f
}

// freeKVTokens takes a capacity that is the whole server's, as vLLM's is, to be split evenly among its shards.
func freeKVTokens(t *history.Target, s *history.Shard) figure.Figure {
	if !s.Gauges[history.KVCapacity].Known {
		return figure.Figure{}
	}
	var usage figure.Figure
	var users float64
	for _, other := range t.Shards {
		if sharesIt := other == s || s.Engine == "" && other.Model == s.Model; sharesIt && other.Gauges[history.KVUsage].Known {
			usage = usage.Plus(other.Gauges[history.KVUsage])
			users++
		}
	}
	return figure.Of(s.Gauges[history.KVCapacity].Value * max(1-usage.Value/users, 0))
}

// withOverlapping joins the figures of two groups that may count the same requests.
// They have the requests of the busier one and the latency of the slower one, as in the dashboards.
func (f Figures) withOverlapping(other Figures) Figures {
	if other.Running.Exceeds(f.Running) {
		f.Running, f.MaxRunning, f.FreeSlots = other.Running, other.MaxRunning, other.FreeSlots
	}
	if other.Errors.Exceeds(f.Errors) {
		f.Errors, f.ErrorRatio = other.Errors, other.ErrorRatio
	}
	if other.FirstToken.Mean.Exceeds(f.FirstToken.Mean) {
		f.FirstToken = other.FirstToken
	}
	if other.InterToken.Mean.Exceeds(f.InterToken.Mean) {
		f.InterToken = other.InterToken
	}
	f.Waiting, f.InFlight, f.KVUsage = f.Waiting.Greater(other.Waiting), f.InFlight.Greater(other.InFlight), f.KVUsage.Greater(other.KVUsage)
	f.TokenRate, f.PromptTokenRate = f.TokenRate.Plus(other.TokenRate), f.PromptTokenRate.Plus(other.PromptTokenRate)
	f.FreeKVTokens, f.Preemptions = f.FreeKVTokens.Plus(other.FreeKVTokens), f.Preemptions.Plus(other.Preemptions)
	return f
}
