package bugreport

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
)

// markdown is a document in GitHub's dialect.
type markdown struct{ strings.Builder }

func (m *markdown) paragraph(format string, args ...any) { fmt.Fprintf(m, format+"\n\n", args...) }

// table takes cells of plain text. It writes the paragraph whenEmpty in place of a table with no rows.
func (m *markdown) table(titles []string, rows [][]string, whenEmpty string) {
	if len(rows) == 0 {
		m.paragraph("%s", whenEmpty)
		return
	}
	m.WriteString("| " + strings.Join(titles, " | ") + " |\n" + strings.Repeat("|---", len(titles)) + "|\n")
	for _, row := range rows {
		for _, cell := range row {
			m.WriteString("| " + escape(cell) + " ")
		}
		m.WriteString("|\n")
	}
	m.WriteString("\n")
}

// code takes lines of which none begins with a fence.
func (m *markdown) code(lines string) {
	m.paragraph("```text\n%s\n```", printable(strings.TrimSuffix(lines, "\n")))
}

// markup is what would make an engine's text a link, a mention, HTML or another cell. An underscore inside a word is none.
var markup = regexp.MustCompile("[\\\\`*\\[\\]<>|&~$@#]|\\b_|_\\b")

func escape(text string) string {
	const longestCell = 600
	return markup.ReplaceAllString(printable(fmt.Sprintf("%.*s", longestCell, strings.ReplaceAll(text, "\n", " "))), `\$0`)
}

// printable keeps an engine's text from steering the terminal that the report is printed on.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) && r != '\n' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func stamp(at time.Time) string { return at.UTC().Format(time.DateTime) }
