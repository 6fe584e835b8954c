package sample

import (
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// Metric returns the sample as client_golang takes it.
func (s Sample) Metric() prometheus.Metric { return metric(s) }

// metric is not one of client_golang's constant metrics, because those need all series of a family to have the same label names.
type metric Sample

func (m metric) Desc() *prometheus.Desc {
	f := m.Series.Family
	f.describeOnce.Do(func() { f.desc = prometheus.NewDesc(f.Name, f.Help, nil, nil) })
	return f.desc
}

func (m metric) Write(out *dto.Metric) error {
	labels := m.Series.Labels.Labels
	out.Label = make([]*dto.LabelPair, len(labels))
	for i := range labels {
		out.Label[i] = &dto.LabelPair{Name: &labels[i].Name, Value: &labels[i].Value}
	}
	switch m.Series.Family.Type {
	case page.Counter:
		out.Counter = &dto.Counter{Value: &m.Value}
	case page.Gauge:
		out.Gauge = &dto.Gauge{Value: &m.Value}
	case page.Histogram:
		out.Histogram = &dto.Histogram{SampleCount: new(uint64(m.Count)), SampleSum: &m.Value}
		for i, count := range m.Points {
			out.Histogram.Bucket = append(out.Histogram.Bucket, &dto.Bucket{UpperBound: &m.Series.Bounds[i], CumulativeCount: new(uint64(count))})
		}
	case page.Summary:
		out.Summary = &dto.Summary{SampleCount: new(uint64(m.Count)), SampleSum: &m.Value}
		for i := range m.Points {
			out.Summary.Quantile = append(out.Summary.Quantile, &dto.Quantile{Quantile: &m.Series.Bounds[i], Value: &m.Points[i]})
		}
	default:
		out.Untyped = &dto.Untyped{Value: &m.Value}
	}
	return nil
}
