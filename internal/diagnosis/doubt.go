package diagnosis

import (
	"fmt"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
)

// workCountsFor is how long a token or a finished request shows that an engine works. A quiet one has none in most windows.
const workCountsFor = time.Minute

// Doubt says what is not known of an engine that is up. It is empty if having no finding means that the engine is well.
func Doubt(t *history.Target) string {
	load := t.Latest().Measures
	running, inFlight := load[history.AllRunning], load[history.AllInFlight]
	requests := inFlight.Greater(running.Plus(load[history.AllWaiting]))
	anyShard := func(holds func(*history.Shard) bool) bool { return slices.ContainsFunc(t.Shards, holds) }
	countsProgress := anyShard(func(s *history.Shard) bool { return s.Totals.Counters[history.Progress].Known })
	showsQueue := inFlight.Known || anyShard(func(s *history.Shard) bool { return s.Latest().Queue.Known })
	stuck := slices.IndexFunc(t.Shards, func(s *history.Shard) bool { return judge{target: t, shard: s}.mayBeStalled() })
	lately := t.LookBack(t.Shards, hasEnoughOutcomes)
	succeeded, failed := lately.Outcomes()
	switch {
	case !requests.Known && !showsQueue:
		return "The exporter has no figure for its load, so a queue or a hang cannot be seen."
	case !showsQueue:
		return "The exporter has no figure for its queue, so an overload cannot be seen."
	case t.Span() < history.Nearly(t.Window):
		return fmt.Sprintf("It has been watched for %s, which is too short to see a queue or a hang.", figure.Duration(t.Span()))
	case stuck >= 0:
		return fmt.Sprintf("It holds requests and has shown no work for %s, which is too short to call it a hang.",
			figure.Duration(t.At.Sub(t.Shards[stuck].StuckSince)))
	case failed.Value > 0 && succeeded.Is(0):
		return fmt.Sprintf("No request has succeeded lately and %s failed, which is too few to judge by.", failed.Count())
	case t.At.Sub(t.WorkedAt) < max(workCountsFor, t.Span()), inFlight.Is(0), requests.Value > 0 && countsProgress:
		return ""
	case requests.Value > 0:
		return fmt.Sprintf("It holds %s, and none has ended lately. The exporter has no counter of its progress, so a hang would look the same.",
			figure.Plural(requests.Value, "request"))
	case t.Runtime.BlindWhileIdle && !t.IdleLoad.IsGiven:
		return "It shows no requests, and would look the same if it had hung while idle." + idleLoadAdvice(t)
	case !running.Known || !countsProgress:
		return "It shows no work. A hang cannot be seen, because the exporter lacks a figure for its running requests or for its progress."
	default:
		return ""
	}
}

func idleLoadAdvice(t *history.Target) string {
	switch flag := t.IdleLoad; {
	case flag.IsLacking:
		return " It was started without " + flag.Name + ", which would make such a hang visible."
	case flag.Name != "":
		return " Only an engine that was started with " + flag.Name + " shows such a hang."
	default:
		return ""
	}
}

// IsSuspect reports whether a target may be getting into trouble that has not yet lasted long enough for a finding.
func IsSuspect(t *history.Target) bool {
	return slices.ContainsFunc(t.Shards, func(s *history.Shard) bool {
		j := judge{target: t, shard: s}
		return j.mayBeStalled() || j.isLasting(s.QueuedSince()) && !j.hasQueue()
	})
}

func (j judge) mayBeStalled() bool { return j.isLasting(j.shard.StuckSince) && !j.isStalled() }

// isLasting reports whether what began at this time has held for half a window.
func (j judge) isLasting(began time.Time) bool {
	return !j.shard.Asleep() && !began.IsZero() && j.lasted(began) >= j.target.Window/2
}
