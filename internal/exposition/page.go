// Package exposition reads and writes Prometheus's text format.
//
// The reader takes what engines really send, which no library does: OpenMetrics
// and plain text alike, CRLF, exemplars, repeated or missing TYPE lines. It
// splits a page into a shape, which rarely changes, and the values, which do.
package exposition

import (
	"math"
	"slices"
	"strings"
)

// Type is a family's kind of metric.
type Type string

// The types of families. OpenMetrics's info and stateset are read as gauges.
const (
	Untyped   Type = "untyped"
	Counter   Type = "counter"
	Gauge     Type = "gauge"
	Histogram Type = "histogram"
	Summary   Type = "summary"
)

// IsScalar reports whether a series of this type is one number.
func (t Type) IsScalar() bool { return t != Histogram && t != Summary }

// SampleNames lists the names that a family of this type keeps from all others.
func (t Type) SampleNames(family string) []string {
	switch t {
	case Histogram:
		return []string{family, family + "_sum", family + "_count", family + "_bucket"}
	case Summary:
		return []string{family, family + "_sum", family + "_count"}
	default:
		return []string{family}
	}
}

// Page is one reply of an engine.
type Page struct {
	*Shape
	// Values has one entry for each sample line.
	Values []float64
}

// Shape is a page without its values. It is immutable.
type Shape struct {
	Families []*Family
	// Lost are the families of which no series could be read.
	Lost []*Family
	// The samples that the page's text alone makes unusable.
	BadLines, Duplicates, BrokenSamples int

	text   string
	values []span
	// runTogether is set by a line such as "a+1", where other text in the value's place could be part of the name.
	runTogether bool
}

// Size is the length in bytes of the page that the shape was read from.
func (s *Shape) Size() int { return len(s.text) }

// span is the part of a sample line after its name and labels.
type span struct{ start, end int32 }

// Family is the series of one name. A counter's name is that of its samples.
type Family struct {
	Name, Help string
	Type       Type
	Series     []Series
	// Damaged is set when a line or histogram of this family was dropped, so that a sum over it would be short.
	Damaged bool
	// CreationTime marks the _created gauge that Python's client puts beside each counter and histogram.
	CreationTime bool
}

// Slot is an index into a page's Values.
type Slot int32

const noSlot Slot = -1

// Series says where the numbers of one label set are.
type Series struct {
	Labels Labels
	// Value is a scalar's value, or else the sum.
	Value Slot
	Count Slot
	// Points are a histogram's buckets or a summary's quantiles, in order. The last bucket is +Inf.
	Points []Point
}

// Point is a bucket or a quantile.
type Point struct {
	Bound float64
	Slot  Slot
}

// Samples is the number of lines that the series takes.
func (s *Series) Samples() int {
	if s.Count == noSlot {
		return 1
	}
	return len(s.Points) + 2
}

// IsCount reports whether a value can be a number of observations.
func IsCount(value float64) bool { return value >= 0 && value < 1<<63 && value == math.Trunc(value) }

// ValidHistogram reports whether the buckets are counts that never decrease and end at the histogram's count.
func (s *Series) ValidHistogram(values []float64) bool {
	previous := 0.0
	for _, bucket := range s.Points {
		count := values[bucket.Slot]
		if count < previous || !IsCount(count) {
			return false
		}
		previous = count
	}
	return previous == values[s.Count]
}

// Label is a name and its value.
type Label struct{ Name, Value string }

// Labels are sorted by name, and none is empty.
type Labels []Label

// Get returns a label's value, or "" if there is none.
func (l Labels) Get(name string) string {
	if i, found := l.search(name); found {
		return l[i].Value
	}
	return ""
}

func (l Labels) search(name string) (int, bool) {
	return slices.BinarySearchFunc(l, name, func(label Label, name string) int { return strings.Compare(label.Name, name) })
}

// With returns a copy in which name has this value. An empty value leaves the label out.
func (l Labels) With(name, value string) Labels {
	i, found := l.search(name)
	changed := append(make(Labels, 0, len(l)+1), l[:i]...)
	if value != "" {
		changed = append(changed, Label{name, value})
	}
	if found {
		i++
	}
	return append(changed, l[i:]...)
}

// Including returns a copy with an engine's labels added. One that clashes with
// a different value here, or whose name is reserved, gets the prefix "exported_".
func (l Labels) Including(foreign Labels) Labels {
	l = append(make(Labels, 0, len(l)+len(foreign)), l...)
	for _, label := range foreign {
		name := strings.ReplaceAll(LegacyName(label.Name), ":", "_")
		if l.Get(name) == label.Value {
			continue
		}
		for l.Get(name) != "" || strings.HasPrefix(name, "__") || (name != label.Name && foreign.Get(name) != "") {
			name = "exported_" + name
		}
		i, _ := l.search(name)
		l = slices.Insert(l, i, Label{name, label.Value})
	}
	return l
}

// Key is equal for equal labels.
func (l Labels) Key() string { return string(l.appendKey(nil)) }

func (l Labels) appendKey(key []byte) []byte {
	const separator = 0xff // Never part of UTF-8.
	for _, label := range l {
		key = append(append(key, label.Name...), separator)
		key = append(append(key, label.Value...), separator)
	}
	return key
}
