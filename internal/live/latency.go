package live

import (
	"slices"

	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/history"
)

// Latency describes the observations within the window. It is the zero value if there were none.
type Latency struct {
	Count float64       `json:"count"`
	Mean  figure.Figure `json:"mean_seconds"`
	P50   Quantile      `json:"p50,omitzero"`
	P95   Quantile      `json:"p95,omitzero"`
}

// Quantile is estimated from the engine's buckets, as Prometheus's histogram_quantile does.
type Quantile struct {
	Seconds figure.Figure `json:"seconds"`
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

func latencyOf(h history.Histogram) Latency {
	if !figure.Of(h.Count).Known || h.Count == 0 {
		return Latency{}
	}
	return Latency{Count: h.Count, Mean: figure.Of(h.Sum / h.Count), P50: quantileOf(h, 0.5), P95: quantileOf(h, 0.95)}
}

func quantileOf(h history.Histogram, q float64) Quantile {
	if h.Count == 1 {
		return Quantile{Seconds: figure.Of(h.Sum)}
	}
	rank := q * h.Count
	switch i := slices.IndexFunc(h.Cumulative, func(count float64) bool { return count >= rank }); {
	case len(h.Bounds) == 0:
		return Quantile{}
	case i < 0:
		return Quantile{Seconds: figure.Of(h.Bounds[len(h.Bounds)-1]), Above: true}
	case i == 0:
		return Quantile{Seconds: figure.Of(h.Bounds[0]), Below: true}
	default:
		share := (rank - h.Cumulative[i-1]) / (h.Cumulative[i] - h.Cumulative[i-1])
		return Quantile{Seconds: figure.Of(h.Bounds[i-1] + share*(h.Bounds[i]-h.Bounds[i-1]))}
	}
}
