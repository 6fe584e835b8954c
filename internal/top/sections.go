package top

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

// These draw the parts that the screen and --once have in common.

func duration(seconds float64) string {
	return figure.Duration(time.Duration(seconds * float64(time.Second)))
}

// summary counts the engines by health.
func summary(r live.Report) line {
	l := line{strong.text(figure.Plural(float64(len(r.Targets)), "engine"))}
	separator := ": "
	for _, health := range diagnosis.Healths {
		if count := r.Count(health); count > 0 {
			l = append(l, plain.text(separator), toneOf(health).text(fmt.Sprintf("%d %s", count, health)))
			separator = ", "
		}
	}
	return l
}

// scope says what the figures are of.
func scope(r live.Report) string {
	text := "measuring"
	if r.WindowSeconds > 0 {
		text = "last " + duration(r.WindowSeconds) + ", means"
	}
	if r.Simulated {
		return "simulated, " + text
	}
	return text
}

func sourceProblems(r live.Report, width int) (lines []line) {
	for _, source := range r.Sources {
		switch source.State {
		case module.Failing:
			lines = append(lines, banner(critical, source.Name+" is failing: "+source.Error, width)...)
		case module.Waiting:
			lines = append(lines, banner(warning, source.Name+": "+source.Summary, width)...)
		}
	}
	return append(lines, notices(r, width)...)
}

func notices(r live.Report, width int) (lines []line) {
	for _, notice := range r.Notices() {
		lines = append(lines, banner(toneOf(notice.Severity), notice.Text, width)...)
	}
	return lines
}

func banner(t tone, text string, width int) []line {
	return wrap(line{t.text("! ")}, t.text(text), width)
}

// notes writes each with its name before it.
func notes(all []module.Note, width int) (lines []line) {
	for _, note := range all {
		lines = append(lines, wrap(line{spaces(margin), strong.text(note.Name).shortened(width / 3), spaces(2)}, plain.text(note.Reason), width)...)
	}
	return lines
}

// doubts say what is not known of each engine whose health is unknown.
func doubts(targets []live.Target) (all []module.Note) {
	for i := range targets {
		if t := &targets[i]; t.Health == diagnosis.Unknown {
			all = append(all, module.Note{Name: t.Name, Reason: t.Note})
		}
	}
	return all
}

// section is empty if its content is. It is cut to fit a height.
func section(title string, content []line, width, height int) []line {
	const frame = 2 // A blank line and the heading.
	if len(content) == 0 || height <= frame {
		return nil
	}
	if room := height - frame; room < len(content) {
		content = append(content[:room-1:room-1], line{spaces(margin), quiet.text("Press enter on an engine for the rest.")})
	}
	return append([]line{nil, heading(title, width)}, content...)
}

func heading(title string, width int) line {
	if width == unlimited {
		return line{strong.text(title)}
	}
	l := line{strong.text(title), spaces(1)}
	return append(l, quiet.text(strings.Repeat("─", max(width-l.width(), 0))))
}

// finding takes a name to put before it, unless it is on that engine's own screen.
func finding(name string, f diagnosis.Finding, width int) []line {
	title := line{spaces(margin), toneOf(f.Severity).text(string(f.Code))}
	if name != "" {
		title = append(title, quiet.text(" on "), strong.text(name))
	}
	if !f.Since.IsZero() { // An older exporter does not say.
		title = append(title, quiet.text(" since "+live.Clock(f.Since, time.Now())))
	}
	indent := spaces(2 * margin)
	lines := append([]line{title}, wrap(line{indent}, plain.text(f.Evidence), width)...)
	return append(lines, wrap(line{indent, accent.text("Try: ")}, plain.text(f.Advice), width)...)
}

func allFindings(targets []live.Target, width int) (lines []line) {
	for _, t := range targets {
		for _, f := range t.Findings {
			lines = append(lines, finding(t.Name, f, width)...)
		}
	}
	return lines
}

// modelLines say how full a model is.
func modelLines(m live.Model, width int) []line {
	lead := line{spaces(margin), strong.text(m.Title()).shortened(width / 3), quiet.text(" (" + m.Engines() + ")"), spaces(2)}
	if !m.Usage.Known {
		return wrap(lead, quiet.text(m.Room()), width)
	}
	room := plain.text(m.Room())
	if m.IsFull() || m.Queues {
		room = warning.text(m.Room())
	}
	return append(wrap(lead, room, width), wrap(line{spaces(2 * margin)}, quiet.text(m.WhyNoUsage), width)...)
}

// capacityLines has as many of the models as fit in a height, or nothing if none does.
func capacityLines(models []live.Model, width, height int) []line {
	const frame = 2 // A blank line and the heading.
	var lines []line
	title := "Capacity, by estimate"
	for i, m := range models {
		next := modelLines(m, width)
		if frame+len(lines)+len(next) > height {
			title += fmt.Sprintf(", %d of %d", i, len(models))
			break
		}
		lines = append(lines, next...)
	}
	if lines == nil {
		return nil
	}
	return append([]line{nil, heading(title, width)}, lines...)
}

// noFindings does not say that all is well before it can know.
func noFindings(r live.Report) line {
	if names := r.Undecided(); len(names) > 0 {
		return line{spaces(margin), quiet.text("None so far. It is too early to judge " + strings.Join(names, ", ") + ".")}
	}
	if unknown := r.Count(diagnosis.Unknown); unknown > 0 {
		return line{spaces(margin), quiet.text("None, but the health of " + figure.Plural(float64(unknown), "engine") + " is unknown.")}
	}
	return line{spaces(margin), good.text("None.")}
}

// nothingFound says where it looked.
func nothingFound(r live.Report, width int) []line {
	const mostSkipped = 10
	lines := slices.Concat([]line{{strong.text("No engine was found.")}}, notices(r, width), []line{nil})
	for _, source := range r.Sources {
		lead := line{spaces(margin), strong.text(source.Name), spaces(2)}
		lines = append(lines, wrap(lead, plain.text(source.Summary), width)...)
		indent := line{spaces(lead.width())}
		lines = append(lines, wrap(indent, critical.text(source.Error), width)...)
		notes := slices.Concat(source.Warnings, source.Skipped)
		for _, note := range notes[:min(len(notes), mostSkipped)] {
			lines = append(lines, wrap(indent, quiet.text(note.Name+": "+note.Reason), width)...)
		}
	}
	if len(r.Sources) == 0 {
		lines = append(lines, line{spaces(margin), plain.text("There are no targets, and no discovery source is turned on.")})
	}
	const advice = "Name an engine with --target host:port, or a running exporter with --exporter URL. To try top without an engine, use --demo."
	return append(append(lines, nil), wrap(nil, plain.text(advice), width)...)
}
