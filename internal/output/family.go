// Package output writes samples as a page: the unified families, and the engines' own.
package output

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// Family is a metric and its samples, which may be made as they are read.
type Family struct {
	*sample.Family
	Samples iter.Seq[sample.Sample]
}

// Page is a list of families, in order of name. It is a prometheus.Collector too.
type Page []Family

// Describe sends nothing, because the families depend on the mappings and the engines.
func (Page) Describe(chan<- *prometheus.Desc) {}

// Collect sends the samples.
func (p Page) Collect(metrics chan<- prometheus.Metric) {
	for _, family := range p {
		for s := range family.Samples {
			metrics <- s.Metric()
		}
	}
}

// Group sorts samples into families, in the order that client_golang's registry would.
func Group(lists ...[]sample.Sample) Page {
	byFamily := make(map[*sample.Family]*[]*sample.Sample, 128)
	for _, list := range lists {
		var family *sample.Family
		var members *[]*sample.Sample
		for i := range list {
			// The samples of a family mostly follow each other.
			if list[i].Series.Family != family {
				family = list[i].Series.Family
				if members = byFamily[family]; members == nil {
					// A target has about four lists, and mostly one sample in a family.
					members = new(make([]*sample.Sample, 0, len(lists)/4+1))
					byFamily[family] = members
				}
			}
			*members = append(*members, &list[i])
		}
	}
	grouped := make(Page, 0, len(byFamily))
	for family, members := range byFamily {
		slices.SortFunc(*members, compareLabels)
		grouped = append(grouped, Family{family, dereferenced(*members)})
	}
	grouped.sort()
	return grouped
}

func (p Page) sort() {
	slices.SortFunc(p, func(a, b Family) int { return strings.Compare(a.Name, b.Name) })
}

func compareLabels(a, b *sample.Sample) int { return a.Series.Labels.Compare(b.Series.Labels) }

func dereferenced(samples []*sample.Sample) iter.Seq[sample.Sample] {
	return func(yield func(sample.Sample) bool) {
		for _, s := range samples {
			if !yield(*s) {
				return
			}
		}
	}
}

var gatheredTypes = map[dto.MetricType]page.Type{
	dto.MetricType_COUNTER: page.Counter, dto.MetricType_GAUGE: page.Gauge,
	dto.MetricType_HISTOGRAM: page.Histogram, dto.MetricType_SUMMARY: page.Summary,
}

// Gathered turns what a registry has gathered, the exporter's own metrics, into samples.
func Gathered(families []*dto.MetricFamily) []sample.Sample {
	var samples []sample.Sample
	for _, gathered := range families {
		family := &sample.Family{Name: gathered.GetName(), Help: gathered.GetHelp(), Type: cmp.Or(gatheredTypes[gathered.GetType()], page.Untyped)}
		for _, metric := range gathered.Metric {
			samples = append(samples, gatheredSample(family, metric))
		}
	}
	return samples
}

func gatheredSample(family *sample.Family, metric *dto.Metric) sample.Sample {
	var labels page.Labels
	for _, pair := range metric.Label {
		labels = append(labels, page.Label{Name: pair.GetName(), Value: pair.GetValue()})
	}
	s := sample.Sample{Series: &sample.Series{Family: family, Labels: sample.NewLabels(labels)}}
	switch family.Type {
	case page.Counter:
		s.Value = metric.Counter.GetValue()
	case page.Gauge:
		s.Value = metric.Gauge.GetValue()
	case page.Histogram:
		s.Value, s.Count = metric.Histogram.GetSampleSum(), float64(metric.Histogram.GetSampleCount())
		for _, bucket := range metric.Histogram.Bucket {
			if !math.IsInf(bucket.GetUpperBound(), 1) {
				s.Series.Bounds = append(s.Series.Bounds, bucket.GetUpperBound())
				s.Points = append(s.Points, float64(bucket.GetCumulativeCount()))
			}
		}
	case page.Summary:
		s.Value, s.Count = metric.Summary.GetSampleSum(), float64(metric.Summary.GetSampleCount())
		for _, quantile := range metric.Summary.Quantile {
			s.Series.Bounds = append(s.Series.Bounds, quantile.GetQuantile())
			s.Points = append(s.Points, quantile.GetValue())
		}
	default:
		s.Value = metric.Untyped.GetValue()
	}
	return s
}
