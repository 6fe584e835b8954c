package fetch

import (
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// An API server's count of requests can keep one that the engine has finished: the client has stopped reading, or an
// error skipped the decrement. Beside an idle page, that looks like a hang. But a hung engine does no work, so what stays
// in the count while the engine works and goes idle again has leaked.
// One hang is missed: if a leaked request ends and a new one hangs between the same two scrapes, the count does not change.

// leaks are by the name and labels of a reading.
type leaks map[string]leak

type leak struct {
	// leaked is the part of the count that is known to be no work.
	leaked float64
	// lowest is the least that the count has been since the shards had this progress.
	lowest   float64
	progress map[string]float64
	// steady is set once lowest has held for two scrapes in a row. On one alone, it may be requests in their first step.
	steady bool
	// scrape numbers the scrape that last saw the count.
	scrape int
}

// discount takes what has leaked off the readings that follow an idle page, and drops those of which nothing is left.
func (l *leaks) discount(readings []mapping.Reading, idle *mapping.Mapped, scrape int) (kept []mapping.Reading) {
	earlier := *l
	*l = leaks{}
	for _, reading := range readings {
		if !reading.MayLeak {
			kept = append(kept, reading)
			continue
		}
		key := reading.Name + reading.Labels.Key()
		now := leak{lowest: reading.Value, progress: progressByShard(idle), scrape: scrape}
		if before, seen := earlier[key]; seen {
			now = before.followedBy(now)
		}
		(*l)[key] = now
		if reading.Value -= now.leaked; reading.Value > 0 {
			kept = append(kept, reading)
		}
	}
	return kept
}

func (l leak) followedBy(next leak) leak {
	stayed := min(l.lowest, next.lowest)
	steady := l.steady || next.scrape == l.scrape+1
	next.leaked = min(l.leaked, stayed)
	switch {
	case !allGrew(l.progress, next.progress):
		next.lowest, next.progress, next.steady = stayed, l.progress, steady
	case steady:
		next.leaked = stayed
	}
	return next
}

// allGrew asks it of every shard, because one of them can hang while the others work.
func allGrew(before, now map[string]float64) bool {
	for shard, progress := range now {
		if progress <= before[shard] {
			return false
		}
	}
	return len(now) > 0
}

func progressByShard(mapped *mapping.Mapped) map[string]float64 {
	byShard := map[string]float64{}
	for _, progress := range sample.Select(mapped.Samples, mapping.Progress) {
		byShard[progress.Series.Labels.String()] = progress.Value
	}
	return byShard
}
