package top

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/maruel/natural"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/live/watch"
)

type screen int

const (
	listScreen screen = iota
	detailScreen
	helpScreen
)

// order is a way to sort the engines. Those that it does not tell apart stay in the report's order, troubled ones first.
type order struct {
	name    string
	compare func(a, b live.Target) int
}

func orders() []order {
	greatestFirst := func(of func(live.Target) figure.Figure) func(a, b live.Target) int {
		key := func(t live.Target) float64 {
			if !of(t).Known {
				return math.Inf(-1)
			}
			return of(t).Value
		}
		return func(a, b live.Target) int { return cmp.Compare(key(b), key(a)) }
	}
	return []order{
		{"trouble", func(_, _ live.Target) int { return 0 }},
		{"name", func(a, b live.Target) int { return natural.Compare(a.Name, b.Name) }},
		{"queue", greatestFirst(func(t live.Target) figure.Figure { return t.Waiting })},
		{"KV cache", greatestFirst(func(t live.Target) figure.Figure { return t.KVUsage })},
		{"tokens", greatestFirst(func(t live.Target) figure.Figure { return t.TokenRate })},
		{"TTFT", greatestFirst(func(t live.Target) figure.Figure { return t.FirstToken.Mean })},
		{"fullness", greatestFirst(func(t live.Target) figure.Figure { return t.Usage })},
	}
}

// model is the state of the screen.
type model struct {
	feed          watch.Feed
	interval      time.Duration
	ctx           context.Context
	styling       styling
	width, height int

	report live.Report
	// received is when the report came, by our clock. It is zero before the first.
	received time.Time
	// lost is why the last request for a report failed.
	lost error
	// waiting is set while a request or the pause after one is under way. There is never a second.
	waiting, paused bool

	screen screen
	// selected is an engine's name. While it is empty, or no engine has it, the first row is selected.
	selected string
	// scroll is the first row or line that is shown.
	scroll int
	order  int
	filter string
	typing bool
}

type (
	// answer is the outcome of a request for a report.
	answer struct {
		report live.Report
		err    error
		asked  time.Time
	}
	// due says that it is time for the next request.
	due struct{}
)

func (m *model) Init() tea.Cmd { return m.ask() }

func (m *model) ask() tea.Cmd {
	if m.waiting || m.paused {
		return nil
	}
	m.waiting = true
	return func() tea.Msg {
		asked := time.Now()
		report, err := m.feed(m.ctx)
		return answer{report, err, asked}
	}
}

func (m *model) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	var next tea.Cmd
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = message.Width, message.Height
	case answer:
		if m.lost = message.err; m.lost == nil && !m.paused {
			m.report, m.received = message.report, time.Now()
		}
		next = tea.Tick(watch.Pause(message.asked, m.interval), func(time.Time) tea.Msg { return due{} })
	case due:
		m.waiting = false
		next = m.ask()
	case tea.PasteMsg:
		if m.typing {
			m.filter += strings.TrimSpace(message.Content)
		}
	case tea.KeyPressMsg:
		next = m.press(message)
	}
	m.keepInView()
	return m, next
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	switch key.String() {
	case "ctrl+c":
		return tea.Quit
	case "ctrl+z":
		return tea.Suspend
	}
	if m.typing && m.edit(key) {
		return nil
	}
	switch key.String() {
	case "q":
		return tea.Quit
	case "p", "space":
		m.paused = !m.paused
		return m.ask()
	case "?", "h", "f1":
		m.toggle(helpScreen)
	case "enter", "right":
		if rows := m.rows(); m.screen != listScreen || len(rows) > 0 {
			m.open(rows)
		}
	case "esc", "left":
		if m.screen == listScreen {
			m.filter = ""
		}
		m.show(listScreen)
	case "s":
		m.order = (m.order + 1) % len(orders())
	case "/":
		m.show(listScreen)
		m.typing = true
	default:
		page := max(m.height/2, 1)
		m.move(map[string]int{
			"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -page, "pgdown": page,
			"home": -unlimited, "g": -unlimited, "end": unlimited, "G": unlimited,
		}[key.String()])
	}
	return nil
}

// edit reports false for a key that is not the filter's.
func (m *model) edit(key tea.KeyPressMsg) bool {
	switch name := key.String(); {
	case name == "enter":
		m.typing = false
	case name == "esc":
		m.typing, m.filter = false, ""
	case name == "backspace" || name == "ctrl+h":
		letters := []rune(m.filter)
		m.filter = string(letters[:max(len(letters)-1, 0)])
	case name == "ctrl+u":
		m.filter = ""
	case key.Text != "":
		m.filter += key.Text
	default:
		return false
	}
	return true
}

func (m *model) show(s screen) { m.screen, m.scroll = s, 0 }

func (m *model) toggle(s screen) {
	if m.screen == s {
		s = listScreen
	}
	m.show(s)
}

// open shows the selected engine, or goes back from another screen.
func (m *model) open(rows []live.Target) {
	if m.screen != listScreen {
		m.show(listScreen)
		return
	}
	m.selected = rows[m.cursor(rows)].Name
	m.show(detailScreen)
}

func (m *model) move(by int) {
	if m.screen != listScreen {
		m.scroll += by
	} else if rows := m.rows(); by != 0 && len(rows) > 0 {
		m.selected = rows[clamp(m.cursor(rows)+by, 0, len(rows)-1)].Name
	}
}

// rows are the engines that the list shows.
func (m *model) rows() []live.Target {
	rows := slices.DeleteFunc(slices.Clone(m.report.Targets), func(t live.Target) bool { return !t.Matches(m.filter) })
	slices.SortStableFunc(rows, orders()[m.order].compare)
	return rows
}

func (m *model) cursor(rows []live.Target) int {
	return max(slices.IndexFunc(rows, func(t live.Target) bool { return t.Name == m.selected }), 0)
}

func clamp(value, low, high int) int { return max(min(value, high), low) }
