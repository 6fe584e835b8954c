package history

import (
	"slices"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// Counts are counters and histograms: their totals, or how much they grew.
type Counts struct {
	Counters               [counterCount]figure.Figure
	FirstToken, InterToken Histogram
}

// Add adds what is known of the other.
func (c *Counts) Add(other *Counts) {
	for i, more := range &other.Counters {
		if more.Known {
			c.Counters[i] = c.Counters[i].Plus(more)
		}
	}
	c.FirstToken, c.InterToken = c.FirstToken.plus(other.FirstToken), c.InterToken.plus(other.InterToken)
}

// since is unknown for a counter that either of the two lacks.
func (c *Counts) since(earlier *Counts) Counts {
	growth := Counts{FirstToken: c.FirstToken.since(earlier.FirstToken), InterToken: c.InterToken.since(earlier.InterToken)}
	for i, now := range c.Counters {
		if now.Known && earlier.Counters[i].Known {
			growth.Counters[i] = figure.Of(now.Value - earlier.Counters[i].Value)
		}
	}
	return growth
}

// joinGrowth adds the growth of the stretch before to that of the next. What is unknown in one is unknown for both together.
func joinGrowth(next, before []figure.Figure) {
	for i := range next {
		if next[i].Known && before[i].Known {
			next[i] = next[i].Plus(before[i])
		} else {
			next[i] = figure.Figure{}
		}
	}
}

// Completions are the successes or, of an engine that does not say how a request ended, all that ended.
func (c *Counts) Completions() figure.Figure {
	if c.Counters[Successes].Known {
		return c.Counters[Successes]
	}
	return c.Counters[Finishes]
}

// EngineFailures are those that the engine has counted itself.
func (c *Counts) EngineFailures() figure.Figure {
	return c.Counters[Failures].Greater(c.Counters[FinishesInError])
}

// Outcomes takes the worse of the engine's count and the HTTP server's, as the alerts do:
// an error inside a stream is a 200, and many errors show only as a 5xx.
func (c *Counts) Outcomes() (succeeded, failed figure.Figure) {
	succeeded, failed = c.Completions().Lesser(c.Counters[GoodReplies]), c.EngineFailures().Greater(c.Counters[ServerErrors])
	// Xinference counts only arrivals and failures.
	if !succeeded.Known && c.Counters[Arrivals].Known {
		succeeded = figure.Of(max(c.Counters[Arrivals].Value-failed.Value, 0))
	}
	return succeeded, failed
}

// Histogram is the zero value if the engine has none. Its slices are never changed.
type Histogram struct {
	Count, Sum float64
	// Bounds and Cumulative are nil for a sum of histograms with different bounds.
	Bounds, Cumulative []float64
	known              bool
}

func histogramOf(s sample.Sample) Histogram {
	// The points are a part of a larger array, which the history must not keep alive.
	return Histogram{s.Count, s.Value, s.Series.Bounds, slices.Clone(s.Points), true}
}

// Known reports whether the engine has the histogram.
func (h Histogram) Known() bool { return h.known }

// since returns the observations that came after an earlier state, or none that are known if the histogram began again.
func (h Histogram) since(earlier Histogram) Histogram {
	if !h.known || !earlier.known || h.Count < earlier.Count || h.Sum < earlier.Sum || !slices.Equal(h.Bounds, earlier.Bounds) {
		return Histogram{}
	}
	if h.Count == earlier.Count {
		return Histogram{known: true}
	}
	added := Histogram{h.Count - earlier.Count, h.Sum - earlier.Sum, h.Bounds, make([]float64, len(h.Cumulative)), true}
	for i := range added.Cumulative {
		added.Cumulative[i] = h.Cumulative[i] - earlier.Cumulative[i]
	}
	return added
}

func (h Histogram) plus(other Histogram) Histogram {
	switch {
	case !other.known || h.known && other.Count == 0:
		return h
	case h.Count == 0:
		return other
	}
	total := Histogram{Count: h.Count + other.Count, Sum: h.Sum + other.Sum, known: true}
	if slices.Equal(h.Bounds, other.Bounds) {
		total.Bounds, total.Cumulative = h.Bounds, slices.Clone(h.Cumulative)
		for i, count := range other.Cumulative {
			total.Cumulative[i] += count
		}
	}
	return total
}
