package top

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/capacity"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func figureOf(value float64) figure.Figure { return figure.Figure{Value: value, Known: true} }

// fleet has one stalled engine and then healthy ones, with the text in every field.
func fleet(size int, text string) live.Report {
	gpu := live.GPU{Index: "0" + text, Model: text, Holders: []string{text}, Health: diagnosis.Healthy, Utilization: figureOf(0.9)}
	full := live.Capacity{Usage: figureOf(0.6), LimitedBy: capacity.Compute, WhyNoUsage: text}
	report := live.Report{WindowSeconds: 5, GPUs: []live.GPU{gpu}}
	report.Models = []live.Model{{Name: "model" + text, Place: text, Targets: []string{"engine" + text + "-00"}, Capacity: full}}
	for i := range size {
		figures := live.Figures{
			Running: figureOf(128), MaxRunning: figureOf(256), Waiting: figureOf(float64(i)), KVUsage: figureOf(1), TokenRate: figureOf(12345),
			FirstToken: live.Latency{Mean: figureOf(0.0429), P95: live.Quantile{Seconds: figureOf(0.049)}}, Errors: figureOf(0),
		}
		report.Targets = append(report.Targets, live.Target{
			Name: fmt.Sprintf("engine%s-%02d", text, i), State: collector.Up, Health: diagnosis.Healthy,
			Runtime: "vLLM" + text, Version: text, Models: []string{text}, URL: text, Note: text, Figures: figures, GPUs: []live.GPU{gpu},
			Capacity: full,
			Shards:   []live.Shard{{Name: "first" + text, Figures: figures}},
			Trends:   live.Trends{Waiting: []figure.Figure{{}, figureOf(0), figureOf(5), figureOf(10)}, Direction: live.Growing},
		})
	}
	report.Targets[0].Health = diagnosis.Critical
	report.Targets[0].Findings = []diagnosis.Finding{
		{Code: diagnosis.NoProgress, Severity: diagnosis.Critical, Evidence: "It hangs. " + text, Advice: "Restart it. " + text},
	}
	return report
}

func showing(report live.Report, width, height int) *model {
	m := &model{styling: colored}
	m.Update(tea.WindowSizeMsg{Width: width, Height: height})
	m.Update(answer{report: report})
	return m
}

// typeKeys presses named keys, and types anything else.
func (m *model) typeKeys(keys ...string) (last tea.Cmd) {
	named := map[string]rune{"enter": tea.KeyEnter, "esc": tea.KeyEscape, "down": tea.KeyDown, "end": tea.KeyEnd, "backspace": tea.KeyBackspace}
	for _, key := range keys {
		if code, isNamed := named[key]; isNamed {
			_, last = m.Update(tea.KeyPressMsg{Code: code})
			continue
		}
		for _, letter := range key {
			_, last = m.Update(tea.KeyPressMsg{Code: letter, Text: string(letter)})
		}
	}
	return last
}

func (m *model) text() string { return ansi.Strip(m.View().Content) }

var screens = map[string][]string{"list": nil, "last row": {"end"}, "detail": {"enter"}, "end of detail": {"enter", "end"}, "help": {"?"}}

func TestEveryScreenFitsEverySize(t *testing.T) {
	report := fleet(60, strings.Repeat("模型 long-", 20))
	report.Sources = []module.Status{{Name: "kubernetes", State: module.Failing, Error: strings.Repeat("refused ", 99)}}
	for name, keys := range screens {
		m := showing(report, 80, 24)
		m.typeKeys(keys...)
		for _, size := range [][2]int{{80, 24}, {200, 70}, {61, 13}, {20, 5}, {3, 2}, {1, 1}, {0, 0}} {
			m.Update(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
			lines := strings.Split(m.text(), "\n")
			for _, l := range lines {
				if ansi.StringWidth(l) > size[0] || len(lines) != max(size[1], 1) {
					t.Fatalf("%s at %v has %d lines, and this one: %s", name, size, len(lines), l)
				}
			}
		}
	}
}

func TestEightyByTwentyFourShowsEveryColumnAndTheFinding(t *testing.T) {
	screen := showing(fleet(60, "-with-a-long-name-7d9f8c6b5"), 80, 24).text()
	testbed.Contains(t, strings.Join(strings.Fields(screen), " "),
		"60 engines: 1 critical, 59 healthy", "ENGINE STATE FULL RUN WAIT KV TOK/S TTFT ITL ERR GPU TREND",
		"-00 stalled 60% 128/256 0 100% 12345 43ms – 0 1× ▁▄▆↑", "of 60", "no_progress on engine", "It hangs.", "Try: Restart it.", "q quit")
}

func TestEveryViewSaysHowMuchMoreItCanTake(t *testing.T) {
	var printed strings.Builder
	testbed.Must(t, WriteText(&printed, fleet(2, "")))
	list, detail := showing(fleet(2, ""), 80, 24), showing(fleet(2, ""), 80, 24)
	detail.typeKeys("enter")
	for _, text := range []string{printed.String(), list.text(), detail.text()} {
		testbed.Contains(t, strings.Join(strings.Fields(text), " "), "about 60% full; can take 1.1 to 2.5 times this load; limited by compute")
	}
}

func TestEnginesThatCannotBeWatchedAreNamedBesideTheOthers(t *testing.T) {
	report := fleet(2, "")
	report.Sources = []module.Status{
		{Name: "docker", State: module.OK, Skipped: []module.Note{{Name: "client", Reason: "it opts out"}}},
		{Name: "processes", State: module.OK, Invalid: 9, Skipped: []module.Note{{Name: "vLLM, process 7", Reason: "no rights"}}},
	}
	var printed strings.Builder
	testbed.Must(t, WriteText(&printed, report))
	for name, text := range map[string]string{"the screen": showing(report, 80, 24).text(), "--once": printed.String()} {
		if !strings.Contains(text, "! processes cannot watch 9 engines. vLLM, process 7: no rights") || strings.Contains(text, "opts out") {
			t.Errorf("%s is:\n%s", name, text)
		}
	}
}

func TestKeys(t *testing.T) {
	for _, c := range []struct {
		keys         []string
		shows, lacks string
	}{
		{[]string{"down", "down"}, "> engine-02", "> engine-00"},
		{[]string{"end"}, "> engine-59", "engine-01"},
		{[]string{"ss"}, "> engine-59", "engine-01"},
		{[]string{"down", "ss"}, "> engine-01", "engine-59"},
		{[]string{"/", "-4q", "backspace", "2", "enter"}, "> engine-42", "engine-00"},
		{[]string{"/", "nothing"}, "No engine matches", "engine-00"},
		{[]string{"/", "nothing", "enter", "enter", "esc"}, "> engine-00", "No engine matches"},
		{[]string{"down", "enter"}, "first", "engine-00"},
		{[]string{"down", "enter", "esc"}, "> engine-01", "first"},
		{[]string{"?"}, "Mean time to first token", "engine-00"},
	} {
		m := showing(fleet(60, ""), 80, 24)
		m.typeKeys(c.keys...)
		if screen := m.text(); !strings.Contains(screen, c.shows) || strings.Contains(screen, c.lacks) {
			t.Errorf("%v should show %q and not %q:\n%s", c.keys, c.shows, c.lacks, screen)
		}
	}
}

func TestPauseFreezesTheScreenAndAsksNothing(t *testing.T) {
	m := showing(fleet(2, ""), 80, 24)
	m.feed = func(context.Context) (live.Report, error) { return fleet(5, ""), nil }
	m.typeKeys("p")
	m.Update(answer{report: fleet(3, "")})
	if _, request := m.Update(due{}); request != nil {
		t.Error("it asks while paused")
	}
	testbed.Contains(t, m.text(), "PAUSED", "2 engines")
	m.Update(m.typeKeys("p")())
	testbed.Contains(t, m.text(), "5 engines")
}

func TestALostExporterIsPlain(t *testing.T) {
	m := showing(fleet(2, ""), 80, 24)
	m.Update(answer{err: errors.New("connection refused")})
	testbed.Contains(t, m.text(), "Lost the exporter, so these figures are 0 s old: connection refused")
	if m.Update(answer{report: fleet(2, "")}); strings.Contains(m.text(), "Lost") {
		t.Error("it stays lost")
	}
}

func TestTextCannotCarryEscapeSequences(t *testing.T) {
	const hostile = "\x1b]0;title\a\x1b[2J\u009b31m\x9b\r\n\x7f\u202e"
	requireHarmless := func(name, output string) {
		t.Helper()
		if i := strings.IndexFunc(output, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }); i >= 0 {
			t.Errorf("%s has %q", name, output[i:min(i+20, len(output))])
		}
	}
	report := fleet(2, hostile)
	note := []module.Note{{Name: hostile, Reason: hostile}}
	report.Sources = []module.Status{{Name: hostile, State: module.Failing, Summary: hostile, Error: hostile, Skipped: note}}
	for _, r := range []live.Report{report, {Sources: report.Sources}} {
		for name, keys := range screens {
			m := showing(r, 300, 100)
			m.styling = unstyled
			m.Update(answer{err: errors.New(hostile)})
			m.typeKeys(keys...)
			requireHarmless(name, m.View().Content)
		}
		var text, encoded strings.Builder
		testbed.Must(t, errors.Join(WriteText(&text, r), WriteJSON(&encoded, r)))
		requireHarmless("the text", text.String())
		requireHarmless("the JSON", encoded.String())
		var decoded live.Report
		testbed.Must(t, json.Unmarshal([]byte(encoded.String()), &decoded))
		if want := strings.ToValidUTF8(hostile, "\ufffd"); decoded.Sources[0].Name != want {
			t.Errorf("the JSON reads back as %q", decoded.Sources[0].Name)
		}
	}
}

func TestMonochromeHasNoColor(t *testing.T) {
	hasColor := regexp.MustCompile(`\x1b\[[0-9;]*3[0-9]`).MatchString
	m := showing(fleet(2, ""), 80, 24)
	if !hasColor(m.View().Content) {
		t.Error("there is no color to begin with")
	}
	if m.styling = monochrome; hasColor(m.View().Content) {
		t.Errorf("got %q", m.View().Content)
	}
}
