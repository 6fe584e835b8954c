// Package sample has the plain series and values that a scrape yields. The text page, the status page and
// the prometheus.Collector all read these. Nothing changes one once it is made.
package sample

import (
	"encoding/binary"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// Family is one metric.
type Family struct {
	Name, Help string
	// Key names a unified family as the mappings do, without the prefix and _total. Other families have none.
	Key  string
	Type page.Type

	describeOnce sync.Once
	desc         *prometheus.Desc
}

// Labels are a series' labels, with their text rendered once and not on every scrape.
type Labels struct {
	page.Labels
	// Shard is set on a unified series. The series of one shard share it, so that no scrape has to search their labels.
	Shard         *Shard
	text, sortKey string
}

// Shard has the labels that say which part of an engine a series is of. They keep no page's text alive.
type Shard struct{ Model, ServedModel, Engine, Role string }

// NewLabels keeps labels, which must not be changed afterwards.
func NewLabels(labels page.Labels) Labels {
	key := binary.BigEndian.AppendUint16(make([]byte, 0, 128), uint16(len(labels)))
	for _, label := range labels {
		key = append(append(key, label.Value...), 0)
	}
	return Labels{Labels: labels, text: labels.String(), sortKey: string(key)}
}

// Compare orders labels as client_golang's registry does: by their number, and then by their values.
func (l Labels) Compare(other Labels) int { return strings.Compare(l.sortKey, other.sortKey) }

// String is what the text format has between the series' braces.
func (l Labels) String() string { return l.text }

// Series is a family and a set of labels.
type Series struct {
	Family *Family
	Labels Labels
	// Bounds are a histogram's finite upper bounds, or a summary's quantiles, in order.
	Bounds []float64
	// BoundTexts, if not nil, spell the bounds as an engine did.
	BoundTexts []string
}

// Sample is a series' value in one scrape.
type Sample struct {
	Series *Series
	// Value is the sum, for a histogram or a summary.
	Value float64
	// Count is the number of observations of a histogram or a summary.
	Count float64
	// Points has the cumulative count at each of a histogram's bounds, or the value of each of a summary's quantiles.
	Points []float64
}

// Select returns the samples of the unified family with this key.
func Select(samples []Sample, key string) []Sample {
	var selected []Sample
	for _, s := range samples {
		if s.Series.Family.Key == key {
			selected = append(selected, s)
		}
	}
	return selected
}
