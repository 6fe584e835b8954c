// Package snapshot builds the immutable metrics of one scrape.
//
// It does what client_golang's constant metrics do, but checks and sorts a
// series' labels once, not on every scrape, and allocates buckets together.
package snapshot

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
)

// Series is a family and a set of labels, ready to take a value in each scrape.
type Series struct {
	desc   *prometheus.Desc
	labels []*dto.LabelPair
}

// NewDesc describes a family whose series may differ in their label names.
func NewDesc(name, help string) *prometheus.Desc { return prometheus.NewDesc(name, help, nil, nil) }

// Pairs lets the series of one target share their labels, which mostly repeat.
type Pairs map[exposition.Label]*dto.LabelPair

// Series returns the series of a family that has these labels.
func (p Pairs) Series(desc *prometheus.Desc, labels exposition.Labels) *Series {
	series := &Series{desc, make([]*dto.LabelPair, len(labels))}
	for i, label := range labels {
		if p[label] == nil {
			p[label] = &dto.LabelPair{Name: new(label.Name), Value: new(label.Value)}
		}
		series.labels[i] = p[label]
	}
	return series
}

// Desc implements part of prometheus.Metric.
func (s *Series) Desc() *prometheus.Desc { return s.desc }

type scalar struct {
	*Series
	kind  exposition.Type
	value float64
}

// Scalar returns a counter, a gauge or an untyped metric.
func (s *Series) Scalar(kind exposition.Type, value float64) prometheus.Metric {
	return &scalar{s, kind, value}
}

func (m *scalar) Write(out *dto.Metric) error {
	out.Label = m.labels
	switch m.kind {
	case exposition.Counter:
		out.Counter = &dto.Counter{Value: &m.value}
	case exposition.Gauge:
		out.Gauge = &dto.Gauge{Value: &m.value}
	default:
		out.Untyped = &dto.Untyped{Value: &m.value}
	}
	return nil
}

type histogram struct {
	*Series
	bounds []float64
	counts []uint64
	sum    float64
}

// Histogram keeps its arguments. There is one cumulative count for each finite bound, and then the total.
func (s *Series) Histogram(bounds []float64, counts []uint64, sum float64) prometheus.Metric {
	return &histogram{s, bounds, counts, sum}
}

func (m *histogram) Write(out *dto.Metric) error {
	storage, buckets := make([]dto.Bucket, len(m.bounds)), make([]*dto.Bucket, len(m.bounds))
	for i := range storage {
		storage[i].UpperBound, storage[i].CumulativeCount = &m.bounds[i], &m.counts[i]
		buckets[i] = &storage[i]
	}
	out.Label = m.labels
	out.Histogram = &dto.Histogram{Bucket: buckets, SampleCount: &m.counts[len(m.bounds)], SampleSum: &m.sum}
	return nil
}

type summary struct {
	*Series
	source *exposition.Series
	values []float64
}

// Summary returns an engine's summary as it is. Its count must pass exposition.IsCount.
func (s *Series) Summary(source *exposition.Series, values []float64) prometheus.Metric {
	return &summary{s, source, values}
}

func (m *summary) Write(out *dto.Metric) error {
	out.Label = m.labels
	out.Summary = &dto.Summary{SampleCount: new(uint64(m.values[m.source.Count])), SampleSum: &m.values[m.source.Value]}
	for _, point := range m.source.Points {
		out.Summary.Quantile = append(out.Summary.Quantile, &dto.Quantile{Quantile: &point.Bound, Value: &m.values[point.Slot]})
	}
	return nil
}

// Metrics is a prometheus.Collector of metrics that are already made.
type Metrics []prometheus.Metric

// Describe sends nothing, because the families depend on the engines.
func (Metrics) Describe(chan<- *prometheus.Desc) {}

// Collect sends the metrics.
func (m Metrics) Collect(out chan<- prometheus.Metric) {
	for _, metric := range m {
		out <- metric
	}
}

// Gather passes a collector's metrics through client_golang's checks, and returns those that it accepts.
func Gather(collector prometheus.Collector) ([]*dto.MetricFamily, error) {
	registry := prometheus.NewRegistry()
	if err := registry.Register(collector); err != nil {
		return nil, err
	}
	return registry.Gather()
}
