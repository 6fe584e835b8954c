package live

import (
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
)

// Hour is a target's last hour, or as much of it as was scraped.
type Hour struct {
	From, To time.Time
	// Trends are those that are known. Each has a figure for each time At.
	At     []time.Time
	Trends []Trend
}

// HourOf takes nil for a target that has no history.
func HourOf(t *history.Target, now time.Time) Hour {
	if t == nil {
		return Hour{}
	}
	moments := slices.DeleteFunc(t.Hour(), func(m history.Moment) bool { return now.Sub(m.At) > time.Hour })
	if len(moments) == 0 {
		return Hour{}
	}
	var list trendList
	for i := range moments {
		list.at = append(list.at, moments[i].At)
	}
	of := func(read func(*history.Moment) figure.Figure) (figures []figure.Figure) {
		for i := range moments {
			figures = append(figures, read(&moments[i]))
		}
		return figures
	}
	measure := func(measure history.Measure) []figure.Figure {
		return of(func(m *history.Moment) figure.Figure { return m.Measures[measure] })
	}
	list.add("Waiting", measure(history.AllWaiting), 1, figure.Figure.Count)
	list.add("Running", measure(history.AllRunning), 1, figure.Figure.Count)
	list.add("In flight", measure(history.AllInFlight), 1, figure.Figure.Count)
	list.add("Tokens/s", measure(history.TokenRate), 1, figure.Figure.Rate)
	list.add("Time per token", of(timePerToken), 0, figure.Figure.Seconds)
	list.add("Full", measure(history.Usage), 1, func(usage figure.Figure) string { return Capacity{Usage: usage}.Fullness() })
	list.add("KV cache", measure(history.FullestKVCache), 1, figure.Figure.Percent)
	return Hour{moments[0].At, now, list.at, list.all}
}

// timePerToken is unknown for a moment with no token.
func timePerToken(m *history.Moment) figure.Figure {
	if gaps := m.Measures[history.InterTokens]; gaps.Known {
		return m.Measures[history.InterTokenSeconds].Over(gaps.Value)
	}
	return m.Measures[history.SecondsInDecode].Over(m.Measures[history.Generated].Value)
}

// Clock writes a time in this machine's zone, with its day unless that is today.
func Clock(at, now time.Time) string {
	if at = at.Local(); at.Format(time.DateOnly) != now.Local().Format(time.DateOnly) {
		return at.Format("Jan 2 " + time.TimeOnly)
	}
	return at.Format(time.TimeOnly)
}

// Event is one of a target's changes.
type Event struct{ history.Event }

func eventsOf(t *history.Target) (events []Event) {
	for _, e := range t.Events {
		events = append(events, Event{e})
	}
	return events
}

// Title says in a few words what happened.
func (e Event) Title() string {
	switch e.Kind {
	case history.Restart:
		return "It restarted"
	case history.NewVersion:
		return "It now runs version " + e.Detail
	case history.FindingBegan:
		return e.Detail + " began"
	case history.FindingEnded:
		return e.Detail + " ended"
	default:
		return map[history.State]string{
			history.Up: "It is up", history.Down: "It is down", history.Asleep: "It is asleep", history.NoMetrics: "It serves no metrics",
		}[history.State(e.Detail)]
	}
}

// IsTrouble reports whether something went wrong.
func (e Event) IsTrouble() bool {
	return e.Kind == history.FindingBegan || e.Kind == history.Restart || e.Kind == history.NewState && e.Detail == string(history.Down)
}
