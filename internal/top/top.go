// Package top shows the live view in a terminal.
package top

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"
	"unicode/utf16"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/term"

	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/live/watch"
)

// IsTerminal reports whether Run can draw there.
func IsTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func stylingOf(out io.Writer) styling {
	switch {
	case !IsTerminal(out):
		return unstyled
	case os.Getenv("NO_COLOR") != "":
		return monochrome
	default:
		return colored
	}
}

// Run draws until the user quits or ctx ends. It leaves the terminal as it found it.
func Run(ctx context.Context, out io.Writer, feed watch.Feed, interval time.Duration) error {
	// Left to Go, these would end the program with the terminal still raw.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	m := &model{feed: feed, interval: interval, ctx: ctx, styling: stylingOf(out)}
	_, err := tea.NewProgram(m, tea.WithContext(ctx), tea.WithOutput(out), tea.WithFPS(20)).Run()
	if ctx.Err() != nil || errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

// WriteText prints a report once. Off a terminal nothing is shortened or wrapped.
func WriteText(out io.Writer, r live.Report) error {
	width := unlimited
	if IsTerminal(out) {
		if columns, _, err := term.GetSize(int(out.(*os.File).Fd())); err == nil && columns > 0 {
			width = columns
		}
	}
	_, err := io.WriteString(out, render(wholeReport(r, width), width, stylingOf(out))+"\n")
	return err
}

func wholeReport(r live.Report, width int) []line {
	if len(r.Targets) == 0 {
		return nothingFound(r, width)
	}
	lines := slices.Concat(
		[]line{append(summary(r), quiet.text(" ("+scope(r)+")"))},
		sourceProblems(r, width),
		[]line{nil},
		tabulate(targetColumns(r.Targets, ""), r.Targets, width),
	)
	lines = append(lines, capacityLines(r.Models, width, unlimited)...)
	if len(r.GPUs) > 0 {
		lines = slices.Concat(lines, []line{nil}, hostGPUs(r.GPUs, width))
	}
	findings := allFindings(r.Targets, width)
	if len(findings) == 0 {
		findings = []line{noFindings(r)}
	}
	return slices.Concat(lines, section("Warnings", notes(r.Warnings(), width), width, unlimited),
		section("Findings", findings, width, unlimited), section("Not known", notes(doubts(r.Targets), width), width, unlimited))
}

// WriteJSON prints a report. It escapes more than JSON requires, since a terminal obeys some of the rest.
func WriteJSON(out io.Writer, r live.Report) error {
	encoded, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	var safe strings.Builder
	for _, letter := range string(encoded) + "\n" {
		if unicode.IsGraphic(letter) || letter == '\n' {
			safe.WriteRune(letter)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, letter) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err = io.WriteString(out, safe.String())
	return err
}
