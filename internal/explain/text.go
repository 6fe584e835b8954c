package explain

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// lines writes text for a terminal, so the control characters in an engine's names are taken out.
type lines struct{ strings.Builder }

func (l *lines) add(format string, args ...any) {
	l.WriteString(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, fmt.Sprintf(format, args...)) + "\n")
}

// addList fills lines with names.
func (l *lines) addList(names []string) {
	const width = 120
	line := " "
	for _, name := range names {
		if line != " " && len(line)+len(name) >= width {
			l.add("%s", line)
			line = " "
		}
		line += " " + name
	}
	l.add("%s", line)
}

func (l *lines) section(title string, count int) {
	l.add("")
	l.add("%s (%d)", title, count)
}

// WriteText writes the report for a terminal.
func (r Report) WriteText(out io.Writer) error {
	var text lines
	text.add("%s: %s", r.Source, r.Heading())
	if r.server() == "" {
		text.add("The page matches no known runtime. Check that the engine's metrics are on, and that it has served a request.")
		text.add("Otherwise pass --runtime, or add a mappings file.")
	} else {
		r.writeFamilies(&text)
	}
	owner := "engine"
	if r.GPUSource != "" {
		owner = "source"
	}
	text.section("The "+owner+"'s families that no rule uses", len(r.Unused()))
	for _, f := range r.Unused() {
		text.add("  %s (%s)", f.Name, f.Type)
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func (r Report) writeFamilies(text *lines) {
	for _, warning := range r.Warnings {
		text.add("Warning: %s", warning)
	}
	if len(r.Notes) > 0 {
		text.section("Notes on "+r.server(), len(r.Notes))
		for _, note := range r.Notes {
			text.add("  %s", note)
		}
	}
	text.section("Mapped", len(r.Mapped()))
	for _, f := range r.Mapped() {
		text.add("  %s", f.Name)
		for _, feed := range r.Feeds(f) {
			if feed.Place == "" {
				text.add("    from %s", feed.Rule)
			} else {
				text.add("    from %s  [%s]", feed.Rule, feed.Place)
			}
			if feed.Note != "" {
				text.add("    note: %s", feed.Note)
			}
			for _, value := range feed.Values {
				text.add("      %s", value)
			}
		}
	}
	text.section("Missing", len(r.Missing()))
	for _, gap := range r.Gaps() {
		text.addList(gap.Families)
		if gap.Advice != "" {
			text.add("    %s", gap.Advice)
		}
		for _, finding := range gap.Findings {
			text.add("    %s", finding)
		}
	}
}
