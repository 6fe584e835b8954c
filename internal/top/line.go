package top

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/figure"
)

// tone is how a piece of text is set off. The colours are the terminal's own, so they suit its theme.
type tone int

const (
	plain tone = iota
	strong
	quiet
	good
	warning
	critical
	accent
)

func toneOf(health diagnosis.Health) tone {
	switch health {
	case diagnosis.Critical:
		return critical
	case diagnosis.Warning:
		return warning
	case diagnosis.Healthy:
		return good
	default:
		return quiet
	}
}

// styling is what the output can show.
type styling int

const (
	unstyled styling = iota
	monochrome
	colored
)

func (s styling) of(t tone) ansi.Style {
	var style ansi.Style
	if s == unstyled {
		return style
	}
	switch t {
	case strong, critical:
		style = style.Bold()
	case quiet:
		style = style.Faint()
	}
	colors := map[tone]ansi.BasicColor{good: ansi.Green, warning: ansi.Yellow, critical: ansi.Red, accent: ansi.Cyan}
	if color, has := colors[t]; has && s == colored {
		style = style.ForegroundColor(color)
	}
	return style
}

// span is text in one tone. All text reaches the terminal through one, which is how none can carry an escape sequence.
type span struct {
	tone tone
	safe string
}

func (t tone) text(text string) span {
	return span{t, strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)}
}

// line is one row of the screen.
type line []span

func (l line) width() (cells int) {
	for _, s := range l {
		cells += ansi.StringWidth(s.safe)
	}
	return cells
}

// cut ends the line with an ellipsis if it is too long.
func (l line) cut(width int) line {
	if l.width() <= width {
		return l
	}
	var kept line
	for _, s := range l {
		if room := width - kept.width(); ansi.StringWidth(s.safe) >= room {
			return append(kept, span{s.tone, ansi.Truncate(s.safe+"……", room, "…")})
		}
		kept = append(kept, s)
	}
	return kept
}

func (l line) render(s styling) string {
	var text strings.Builder
	for _, part := range l {
		if style := s.of(part.tone); len(style) > 0 && part.safe != "" {
			text.WriteString(style.Styled(part.safe))
		} else {
			text.WriteString(part.safe)
		}
	}
	return strings.TrimRight(text.String(), " ")
}

func render(lines []line, width int, s styling) string {
	rendered := make([]string, len(lines))
	for i, l := range lines {
		rendered[i] = l.cut(width).render(s)
	}
	return strings.Join(rendered, "\n")
}

func spaces(count int) span { return span{plain, strings.Repeat(" ", max(count, 0))} }

// spread puts one line at the left and another at the right, unless there is no room for that one.
func spread(left, right line, width int) line {
	gap := width - left.width() - right.width()
	if gap < 2 {
		return left
	}
	return append(append(left, spaces(gap)), right...)
}

// wrap breaks text between words, so that a flag can be copied whole. Later lines are indented as far as the lead reaches.
func wrap(lead line, text span, width int) []line {
	indent := lead.width()
	room := max(width-indent, 1)
	var rows []string
	for word := range strings.FieldsSeq(text.safe) {
		if last := len(rows) - 1; last >= 0 && ansi.StringWidth(rows[last]+" "+word) <= room {
			rows[last] += " " + word
		} else {
			rows = append(rows, strings.Split(ansi.Hardwrap(word, room, false), "\n")...)
		}
	}
	lines := make([]line, len(rows))
	for i, row := range rows {
		lines[i] = append(lead, span{text.tone, row})
		lead = line{spaces(indent)}
	}
	return lines
}

// shortened leaves out the middle of a name, since replicas differ at its end.
func (s span) shortened(width int) span {
	excess := ansi.StringWidth(s.safe) - width
	if excess <= 0 || width < 3 {
		return s
	}
	head := ansi.Truncate(s.safe, (width-1)/2, "")
	return span{s.tone, head + "…" + ansi.TruncateLeft(s.safe, excess+1+ansi.StringWidth(head), "")}
}

// sparkline draws the latest figures, from 0 up to top, with a gap for one that is unknown.
func sparkline(trend []figure.Figure, top float64, width int) span {
	bars := []rune("▁▂▃▄▅▆") // Taller ones would run into the row above.
	var drawn []rune
	for _, f := range trend[max(len(trend)-width, 0):] {
		switch {
		case !f.Known:
			drawn = append(drawn, ' ')
		case f.Value <= 0 || top <= 0:
			drawn = append(drawn, bars[0])
		default:
			drawn = append(drawn, bars[1+int(min(f.Value/top, 1)*float64(len(bars)-2)+0.5)])
		}
	}
	return span{accent, string(drawn)}
}
