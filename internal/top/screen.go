package top

import (
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/live"
)

func (m *model) View() tea.View {
	head, height := m.head(), m.bodyHeight()
	var body []line
	if m.showsList() {
		body = m.list(height)
	} else {
		body = m.page()
		body = body[min(m.scroll, len(body)):]
	}
	more := len(body) > height
	body = append(body, make([]line, max(height-len(body), 0))...)[:height]
	lines := slices.Concat(head, body, []line{m.foot(more)})
	view := tea.NewView(render(lines[:min(len(lines), m.height)], m.width, m.styling))
	view.AltScreen = true
	return view
}

func (m *model) showsList() bool { return m.screen == listScreen && len(m.report.Targets) > 0 }

func (m *model) bodyHeight() int { return max(m.height-len(m.head())-1, 0) }

// keepInView scrolls as little as it must.
func (m *model) keepInView() {
	if !m.showsList() {
		m.scroll = clamp(m.scroll, 0, len(m.page())-m.bodyHeight())
		return
	}
	rows := m.rows()
	cursor, visible := m.cursor(rows), m.visibleRows(rows, m.bodyHeight())
	m.scroll = clamp(clamp(m.scroll, cursor-visible+1, cursor), 0, len(rows)-visible)
}

func (m *model) head() []line {
	const mostBannerLines = 4
	state := line{quiet.text(scope(m.report))}
	var banners []line
	switch {
	case m.lost != nil:
		text := "The exporter does not answer: " + m.lost.Error()
		if !m.received.IsZero() {
			text = fmt.Sprintf("Lost the exporter, so these figures are %s old: %v", figure.Duration(time.Since(m.received)), m.lost)
		}
		banners = banner(critical, text, m.width)
	case m.paused:
		state = line{warning.text("PAUSED at " + m.received.Format(time.TimeOnly))}
	}
	if len(m.report.Targets) > 0 {
		banners = append(banners, sourceProblems(m.report, m.width)...)
	}
	title := line{strong.text("inference_exporter top")}
	if !m.received.IsZero() {
		title = summary(m.report)
	}
	title = spread(title.cut(max(m.width-state.width()-2, m.width/2)), state, m.width)
	return append([]line{title}, banners[:min(len(banners), mostBannerLines)]...)
}

func (m *model) foot(more bool) line {
	keys := func(pairs ...string) (l line) {
		for pair := range slices.Chunk(pairs, 2) {
			l = append(l, accent.text(pair[0]), quiet.text(" "+pair[1]+"  "))
		}
		return l
	}
	pause := "pause"
	if m.paused {
		pause = "resume"
	}
	switch {
	case m.typing:
		return append(line{plain.text("Filter: "), strong.text(m.filter + "█"), spaces(2)}, keys("enter", "keep", "esc", "clear")...)
	case m.screen != listScreen && more:
		return keys("q", "quit", "esc", "back", "p", pause, "↓", "more")
	case m.screen != listScreen:
		return keys("q", "quit", "esc", "back", "p", pause)
	case m.filter != "":
		return keys("q", "quit", "?", "help", "enter", "details", "p", pause, "s", "by "+orders()[m.order].name, "esc", "clear /"+m.filter)
	default:
		return keys("q", "quit", "?", "help", "enter", "details", "p", pause, "s", "sorted by "+orders()[m.order].name, "/", "filter")
	}
}

// page is a screen that scrolls as a whole.
func (m *model) page() []line {
	var lines []line
	switch target, found := m.report.Target(m.selected); {
	case m.screen == helpScreen:
		lines = help(m.width)
	case m.screen == detailScreen && found:
		lines = detail(m.report, target, m.width)
	case m.screen == detailScreen:
		lines = wrap(nil, plain.text(m.selected+" is no longer a target."), m.width)
	case m.received.IsZero():
		lines = []line{{quiet.text("Looking for engines…")}}
	default:
		lines = nothingFound(m.report, m.width)
	}
	return append([]line{nil}, lines...)
}

// listFrame is the lines of the list that are neither rows nor findings: a blank one, the columns' titles, another, and a heading.
const listFrame = 4

// visibleRows leaves the findings up to two fifths of the screen.
func (m *model) visibleRows(rows []live.Target, height int) int {
	forFindings := clamp(len(allFindings(rows, m.width)), 1, height*2/5)
	return min(max(height-listFrame-forFindings, 1), len(rows))
}

func (m *model) list(height int) []line {
	rows := m.rows()
	if len(rows) == 0 {
		return []line{nil, {plain.text("No engine matches the filter.")}}
	}
	cursor, visible := m.cursor(rows), m.visibleRows(rows, height)
	t := newTable(targetColumns(rows, rows[cursor].Name), rows, m.width-margin)
	lines := []line{nil, t.header()}
	for i := m.scroll; i < min(m.scroll+visible, len(rows)); i++ {
		lead := spaces(margin)
		if i == cursor {
			lead = accent.text("> ")
		}
		lines = append(lines, t.row(lead, rows[i]))
	}
	var position line
	if visible < len(rows) {
		position = line{spaces(margin), quiet.text(fmt.Sprintf("%d to %d of %d", m.scroll+1, m.scroll+visible, len(rows)))}
	}
	lines = append(lines, position, heading("Findings", m.width))
	lines = append(lines, m.findings(rows, cursor, height-len(lines))...)
	lines = append(lines, section("Not known", notes(doubts(rows), m.width), m.width, height-len(lines))...)
	lines = append(lines, capacityLines(m.report.ModelsOf(rows), m.width, height-len(lines))...)
	return append(lines, m.gpus(height-len(lines))...)
}

// gpus takes the room that is left. If that is not enough for all, troubled ones come first.
func (m *model) gpus(height int) []line {
	const frame = 3 // A blank line, the heading and the columns' titles.
	gpus, title := m.report.GPUs, "GPUs"
	room := height - frame
	if len(gpus) == 0 || room < min(len(gpus), 2) {
		return nil
	}
	if room < len(gpus) {
		title = fmt.Sprintf("GPUs, %d of %d", room, len(gpus))
		gpus = slices.SortedStableFunc(slices.Values(gpus), func(a, b live.GPU) int { return a.Health.Compare(b.Health) })[:room]
	}
	return append([]line{nil, heading(title, m.width)}, hostGPUs(gpus, m.width)...)
}

// findings begin with those of the selected engine if not all fit, and are never cut in the middle but for the first.
func (m *model) findings(rows []live.Target, cursor, height int) []line {
	all := allFindings(rows, m.width)
	switch {
	case len(all) == 0:
		return []line{noFindings(live.Report{Targets: rows})}
	case len(all) <= height:
		return all
	}
	var lines []line
	leftOut := 0
	for _, t := range slices.Concat(rows[cursor:], rows[:cursor]) {
		for _, f := range t.Findings {
			if next := finding(t.Name, f, m.width); len(lines) == 0 || leftOut == 0 && len(lines)+len(next) < height {
				lines = append(lines, next...)
			} else {
				leftOut++
			}
		}
	}
	more := "Press enter for the rest."
	if leftOut > 0 {
		more = fmt.Sprintf("%d more. Select an engine to see its findings.", leftOut)
	}
	return append(lines[:clamp(height-1, 0, len(lines))], line{spaces(margin), quiet.text(more)})
}
