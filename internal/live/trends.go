package live

import (
	"math"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
)

// Trends have one figure for each of the latest scrapes, the oldest first. One that was never known is empty.
type Trends struct {
	Seconds   float64         `json:"seconds"`
	TokenRate []figure.Figure `json:"generation_tokens_per_second,omitempty"`
	InFlight  []figure.Figure `json:"requests_in_flight,omitempty"`
	Running   []figure.Figure `json:"running,omitempty"`
	Waiting   []figure.Figure `json:"waiting,omitempty"`
	KVUsage   []figure.Figure `json:"kv_cache_usage_ratio,omitempty"`
	// Direction is that of the Queue. It is empty while there is none.
	Direction Direction `json:"queue_direction,omitempty"`

	at []time.Time
}

// Direction is where a queue has gone in the last minute.
type Direction string

// The directions.
const (
	Growing  Direction = "growing"
	Steady   Direction = "steady"
	Draining Direction = "draining"
)

// Trend is one measure over time, ready to be drawn from 0 up to Top.
type Trend struct {
	Title   string
	Figures []figure.Figure
	// At has the time of each figure. It is nil in a report that was read from JSON.
	At  []time.Time
	Top float64
	// Write gives a figure its unit.
	Write func(figure.Figure) string
}

// Last writes the latest figure.
func (t Trend) Last() string { return t.Write(t.Figures[len(t.Figures)-1]) }

// Peak writes the greatest figure.
func (t Trend) Peak() string { return t.Write(Peak(t.Figures)) }

// trendList has the trends of which any figure is known.
type trendList struct {
	at  []time.Time
	all []Trend
}

func (l *trendList) add(title string, figures []figure.Figure, leastTop float64, write func(figure.Figure) string) {
	if peak := Peak(figures); peak.Known {
		l.all = append(l.all, Trend{title, figures, l.at, max(peak.Value, leastTop), write})
	}
}

// All lists the trends that are known.
func (t Trends) All() []Trend {
	list := trendList{at: t.at}
	list.add("Tokens/s", t.TokenRate, 1, figure.Figure.Rate)
	list.add("In flight", t.InFlight, 1, figure.Figure.Count)
	list.add("Running", t.Running, 1, figure.Figure.Count)
	list.add("Waiting", t.Waiting, 1, figure.Figure.Count)
	list.add("KV cache", t.KVUsage, 1, figure.Figure.Percent)
	return list.all
}

// Queue is the requests that wait or, where the server cannot tell, all those in flight.
func (t Trends) Queue() Trend {
	const leastTop = 4 // So that a lone request does not look like a flood.
	queue := t.Waiting
	if queue == nil {
		queue = t.InFlight
	}
	return Trend{Figures: queue, At: t.at, Top: max(Peak(queue).Value, leastTop)}
}

// Peak is the greatest of a trend's figures.
func Peak(trend []figure.Figure) figure.Figure {
	var peak figure.Figure
	for _, f := range trend {
		peak = peak.Greater(f)
	}
	return peak
}

func trendsOf(t *history.Target) Trends {
	if len(t.Recent) < 2 {
		return Trends{}
	}
	trend := func(measure history.Measure) []figure.Figure {
		figures := make([]figure.Figure, len(t.Recent))
		for i, m := range t.Recent {
			figures[i] = m.Measures[measure]
		}
		if !Peak(figures).Known {
			return nil
		}
		return figures
	}
	trends := Trends{
		Seconds:   seconds(t.At.Sub(t.Recent[0].At)),
		TokenRate: trend(history.TokenRate), Running: trend(history.AllRunning), Waiting: trend(history.AllWaiting), KVUsage: trend(history.FullestKVCache),
		InFlight: trend(history.AllInFlight),
	}
	for _, m := range t.Recent {
		trends.at = append(trends.at, m.At)
	}
	trends.Direction = directionOf(trends.Queue())
	return trends
}

// directionOf compares the two halves of the last minute, or of the last four scrapes if those took longer.
func directionOf(queue Trend) Direction {
	const fewest = 4
	last := len(queue.Figures) - 1
	first := last + 1
	for first > 0 && queue.Figures[first-1].Known && (last-first+1 < fewest || queue.At[last].Sub(queue.At[first-1]) <= time.Minute) {
		first--
	}
	half := (last - first + 1) / 2
	if 2*half < fewest || queue.Figures[last].Value == 0 {
		return ""
	}
	var earlier, later float64
	for i := range half {
		earlier, later = earlier+queue.Figures[first+i].Value/float64(half), later+queue.Figures[last-i].Value/float64(half)
	}
	// Random arrivals alone move a queue by about the square root of its length.
	switch noise := max(math.Sqrt(max(earlier, later)), 1); {
	case later-earlier > noise:
		return Growing
	case earlier-later > noise:
		return Draining
	default:
		return Steady
	}
}

// FollowsGap reports whether scrapes were missed before the figure at this position, by the pace of those around it.
func (t Trend) FollowsGap(i int) bool {
	const slack, usualPace = 2.5, 15 * time.Second
	before := func(i int) time.Duration {
		if i < 1 || i >= len(t.At) {
			return 0
		}
		return t.At[i].Sub(t.At[i-1])
	}
	// Where a viewer's quick scrapes come on both sides, the pace between them is at most Prometheus's.
	pace := max(before(i-1), before(i+1), usualPace)
	return before(i) > history.LongestGap || before(i).Seconds() > slack*pace.Seconds()
}
