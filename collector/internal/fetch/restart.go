package fetch

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// startWatcher notices that an engine has restarted, even between two scrapes.
type startWatcher struct {
	// starts are the latest start times. Several servers behind one address take turns, and none of them has restarted.
	starts []string
	// suspectPages counts the pages in a row that looked like another server's.
	suspectPages int
}

// startEvidence is what a page says of the process that served it.
type startEvidence struct {
	// restarted is proved by a new start time or, for an engine that tells none, by counters that fell.
	restarted bool
	// mayBeNewProcess is enough to ask for the version again.
	mayBeNewProcess bool
	// sameStart is set if the start time proves that it is the same process.
	sameStart bool
}

func (w *startWatcher) observe(current page.Page, header http.Header, runtime *mapping.Runtime, previous *mapping.Mapped) startEvidence {
	const rememberedStarts, mostSuspectPages = 8, 3
	var seen startEvidence
	countersFell := previous.CountersFell(current)
	start := startTimeOf(current, header, runtime)
	switch {
	case len(w.starts) == 0:
		seen.restarted = countersFell
	case start == "":
		// The next page that has a start time again will tell.
	case slices.Contains(w.starts, start):
		seen.sameStart = true
	default:
		seen.restarted, seen.mayBeNewProcess = true, true
	}
	if start != "" && !seen.sameStart {
		w.starts = append(w.starts[max(0, len(w.starts)-rememberedStarts+1):], start)
	}

	if !countersFell && !lostFamily(previous.Page().Shape, current.Shape) {
		w.suspectPages = 0
		return seen
	}
	// A page that is suspect on every scrape is several servers' behind one address, and must not be probed each time.
	w.suspectPages++
	seen.mayBeNewProcess = seen.mayBeNewProcess || w.suspectPages <= mostSuspectPages
	return seen
}

// startTimeOf returns text that differs for each start, or "" if the engine does not tell.
func startTimeOf(current page.Page, header http.Header, runtime *mapping.Runtime) string {
	source := mapping.StartTime{Metric: mapping.DefaultStartTimeMetric}
	if runtime != nil {
		source = runtime.StartTime
	}
	if value := header.Get(source.Header); value != "" {
		const longest = 64
		return value[:min(len(value), longest)]
	}
	for _, family := range current.Families {
		// With several, the page is of several processes, which come and go on their own.
		if family.Name == source.Metric && len(family.Series) == 1 {
			return strconv.FormatFloat(current.Values[family.Series[0].Value], 'f', -1, 64)
		}
	}
	return ""
}

func lostFamily(before, now *page.Shape) bool {
	if before == nil || before == now {
		return false
	}
	names := make(map[string]bool, len(now.Families))
	for _, family := range slices.Concat(now.Families, now.Lost) {
		names[family.Name] = true
	}
	return slices.ContainsFunc(before.Families, func(family *page.Family) bool { return !names[family.Name] })
}
