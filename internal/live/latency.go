package live

import (
	"slices"

	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// Latency describes the observations within the window. It is the zero value if there were none.
type Latency struct {
	Count float64  `json:"count"`
	Mean  Figure   `json:"mean_seconds"`
	P50   Quantile `json:"p50,omitzero"`
	P95   Quantile `json:"p95,omitzero"`
}

// Quantile is estimated from the engine's buckets, as Prometheus's histogram_quantile does.
type Quantile struct {
	Seconds Figure `json:"seconds"`
	// Below and Above are set outside the engine's bounds, where Seconds is only the nearest bound.
	Below bool `json:"below,omitempty"`
	Above bool `json:"above,omitempty"`
}

func (q Quantile) String() string {
	switch {
	case q.Below:
		return "<" + q.Seconds.Seconds()
	case q.Above:
		return ">" + q.Seconds.Seconds()
	default:
		return q.Seconds.Seconds()
	}
}

// histogram is the zero value if the engine has none. Its slices are never changed.
type histogram struct {
	count, sum float64
	// bounds and cumulative are nil for a sum of histograms with different bounds.
	bounds, cumulative []float64
	known              bool
}

func histogramOf(s sample.Sample) histogram {
	// The points are a part of a larger array, which the window must not keep alive.
	return histogram{s.Count, s.Value, s.Series.Bounds, slices.Clone(s.Points), true}
}

// since returns the observations that came after an earlier state, or none that are known if the histogram began again.
func (h histogram) since(earlier histogram) histogram {
	if !h.known || !earlier.known || h.count < earlier.count || h.sum < earlier.sum || !slices.Equal(h.bounds, earlier.bounds) {
		return histogram{}
	}
	if h.count == earlier.count {
		return histogram{known: true}
	}
	added := histogram{h.count - earlier.count, h.sum - earlier.sum, h.bounds, make([]float64, len(h.cumulative)), true}
	for i := range added.cumulative {
		added.cumulative[i] = h.cumulative[i] - earlier.cumulative[i]
	}
	return added
}

func (h histogram) plus(other histogram) histogram {
	switch {
	case !other.known || h.known && other.count == 0:
		return h
	case h.count == 0:
		return other
	}
	total := histogram{count: h.count + other.count, sum: h.sum + other.sum, known: true}
	if slices.Equal(h.bounds, other.bounds) {
		total.bounds, total.cumulative = h.bounds, slices.Clone(h.cumulative)
		for i, count := range other.cumulative {
			total.cumulative[i] += count
		}
	}
	return total
}

func (h histogram) latency() Latency {
	if !known(h.count).Known || h.count == 0 {
		return Latency{}
	}
	return Latency{Count: h.count, Mean: known(h.sum / h.count), P50: h.quantile(0.5), P95: h.quantile(0.95)}
}

func (h histogram) quantile(q float64) Quantile {
	if h.count == 1 {
		return Quantile{Seconds: known(h.sum)}
	}
	rank := q * h.count
	switch i := slices.IndexFunc(h.cumulative, func(count float64) bool { return count >= rank }); {
	case len(h.bounds) == 0:
		return Quantile{}
	case i < 0:
		return Quantile{Seconds: known(h.bounds[len(h.bounds)-1]), Above: true}
	case i == 0:
		return Quantile{Seconds: known(h.bounds[0]), Below: true}
	default:
		share := (rank - h.cumulative[i-1]) / (h.cumulative[i] - h.cumulative[i-1])
		return Quantile{Seconds: known(h.bounds[i-1] + share*(h.bounds[i]-h.bounds[i-1]))}
	}
}
