package testbed

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Page is a list of samples as Prometheus would store them, histograms spread into their series.
type Page model.Vector

// ParsePage reads the text format with Prometheus's library, and fails the test on a repeated series.
func ParsePage(t testing.TB, text string) Page {
	t.Helper()
	page, err := ReadPage(text)
	Must(t, err)
	return page
}

// ReadPage is ParsePage for other goroutines than the test's.
func ReadPage(text string) (Page, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	byName, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	var families []*dto.MetricFamily
	for _, family := range byName {
		families = append(families, family)
	}
	return spread(families)
}

// Gather returns what collectors serve, through client_golang's checks.
func Gather(t testing.TB, collectors ...prometheus.Collector) Page {
	t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors...)
	families, err := registry.Gather()
	Must(t, err)
	page, err := spread(families)
	Must(t, err)
	return page
}

func spread(families []*dto.MetricFamily) (Page, error) {
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, families...)
	seen := make(map[model.Fingerprint]bool, len(samples))
	for _, sample := range samples {
		if seen[sample.Metric.Fingerprint()] {
			return nil, fmt.Errorf("the page repeats %s", sample.Metric)
		}
		seen[sample.Metric.Fingerprint()] = true
	}
	return Page(samples), err
}

// Select returns the samples of one name that have all the given labels, written as "name=value".
func (p Page) Select(name string, labels ...string) Page {
	var selected Page
samples:
	for _, sample := range p {
		if string(sample.Metric[model.MetricNameLabel]) != name {
			continue
		}
		for _, label := range labels {
			if key, value, _ := strings.Cut(label, "="); string(sample.Metric[model.LabelName(key)]) != value {
				continue samples
			}
		}
		selected = append(selected, sample)
	}
	if selected == nil {
		// An empty selection keeps what was asked for just past its end, so that a failed check can name it.
		asked := model.Metric{model.MetricNameLabel: model.LabelValue(name + "{" + strings.Join(labels, ",") + "}")}
		return Page{{Metric: asked}}[:0]
	}
	return selected
}

func (p Page) describe() string {
	if len(p) == 0 && cap(p) == 1 && p[:1][0] != nil {
		return fmt.Sprint("no ", p[:1][0].Metric)
	}
	return fmt.Sprintf("%d: %v", len(p), model.Vector(p[:min(len(p), 20)]))
}

// Sum adds up the samples.
func (p Page) Sum() float64 {
	var sum float64
	for _, sample := range p {
		sum += float64(sample.Value)
	}
	return sum
}

// Is returns an error unless the page holds exactly one sample, of this value.
func (p Page) Is(want float64) error {
	if len(p) != 1 || p.Sum() != want {
		return fmt.Errorf("want one sample of %v, got %s", want, p.describe())
	}
	return nil
}

// Count returns an error unless the page holds this many samples.
func (p Page) Count(want int) error {
	if len(p) != want {
		return fmt.Errorf("want %d samples, got %s", want, p.describe())
	}
	return nil
}
