package top

import (
	"fmt"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/live"
)

// detail is all that is known of one engine.
func detail(r live.Report, t live.Target, width int) []line {
	facts := slices.Concat([]string{strings.TrimSpace(t.Runtime + " " + t.Version)}, t.Models, []string{t.Role, t.URL, t.Discovery})
	if !t.LastScrape.IsZero() {
		facts = append(facts, "answered "+figure.Duration(max(r.Time.Sub(t.LastScrape), 0))+" ago")
	}
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
	lines := slices.Concat(
		[]line{{strong.text(t.Name), spaces(2), toneOf(t.Health).text(t.Label())}},
		wrap(nil, quiet.text(strings.Join(facts, " · ")), width),
		wrap(nil, plain.text(t.Note), width),
	)
	for _, text := range t.Warnings {
		lines = append(lines, banner(warning, text, width)...)
	}
	add := func(title string, content []line) {
		lines = append(lines, section(title, content, width, unlimited)...)
	}
	var findings []line
	for _, f := range t.Findings {
		findings = append(findings, finding("", f, width)...)
	}
	add("Findings", findings)
	add("Estimates", factLines(t.Estimates(), width))
	if len(t.Shards) > 0 {
		add("Shards", tabulate(shardColumns(), t.Shards, width))
	}
	if len(t.GPUs) > 0 {
		add("GPUs", heldGPUs(t.GPUs, width))
	}
	add("Last "+duration(t.WindowSeconds), factLines(t.Facts(), width))
	add("Trends", trendLines(t.Trends.All(), width))
	var events []live.Fact
	for _, e := range slices.Backward(t.Events) {
		events = append(events, live.Fact{Name: live.Clock(e.At, r.Time), Value: e.Title()})
	}
	add("Events", factLines(events, width))
	return lines
}

func factLines(facts []live.Fact, width int) (lines []line) {
	for _, fact := range facts {
		lines = append(lines, wrap(line{spaces(margin), quiet.text(fmt.Sprintf("%-16s", fact.Name))}, plain.text(fact.Value), width)...)
	}
	return lines
}

func trendLines(trends []live.Trend, width int) (lines []line) {
	for _, trend := range trends {
		lead := line{spaces(margin), quiet.text(fmt.Sprintf("%-9s", trend.Title)), plain.text(fmt.Sprintf("%5s  ", trend.Last()))}
		peak := quiet.text(fmt.Sprintf("  peak %-5s", trend.Peak()))
		room := max(width-append(lead, peak).width(), 1)
		lines = append(lines, append(lead, sparkline(trend.Figures, trend.Top, room), peak))
	}
	return lines
}

func help(width int) []line {
	entries := func(title string, facts ...live.Fact) []line {
		return append([]line{heading(title, width)}, factLines(facts, width)...)
	}
	entry := func(name, meaning string) live.Fact { return live.Fact{Name: name, Value: meaning} }
	return slices.Concat(
		entries("Keys",
			entry("↑ ↓ j k", "Select an engine, or scroll. Also PgUp, PgDn, Home and End"),
			entry("enter", "Show the engine's findings, shards, GPUs, trends and events"),
			entry("s", "Sort by trouble, name, queue, KV cache, tokens, TTFT or fullness"),
			entry("/", "Filter by name, model or runtime"),
			entry("p, space", "Pause, which also stops the scrapes"),
			entry("esc", "Go back, or clear the filter"),
			entry("q, ctrl+c", "Quit"),
		),
		[]line{nil},
		entries("Columns",
			entry("FULL", "Estimated load, as a share of the most it can sustain"),
			entry("RUN, WAIT", "Running requests and their limit, and waiting requests"),
			entry("KV", "KV cache in use on the fullest shard"),
			entry("TOK/S", "Generated tokens a second"),
			entry("TTFT", "Mean time to first token within the window"),
			entry("ITL", "Mean time between two tokens within the window"),
			entry("ERR", "Failed requests within the window, not counting 4xx replies"),
			entry("GPU", "The engine's GPUs, or their number, and how busy they are"),
			entry("TREND", "The recent queue, with ↑ while it grows and ↓ while it drains"),
			entry(figure.Dash, "The value is not known. A dash never means 0"),
		),
	)
}
