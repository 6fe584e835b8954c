// Package page holds what an engine or an exporter served: read from Prometheus's text format, or built from other numbers.
//
// The reader takes what engines really send, which no library does: OpenMetrics
// and plain text alike, CRLF, exemplars, repeated or missing TYPE lines. It
// splits a page into a shape, which rarely changes, and the values, which do.
package page

import (
	"math"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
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

// BoundLabel is the label that tells a histogram's buckets, or a summary's quantiles, apart. Other types have none.
func (t Type) BoundLabel() string {
	switch t {
	case Histogram:
		return model.BucketLabel
	case Summary:
		return model.QuantileLabel
	default:
		return ""
	}
}

// Suffixes are what a family of this type adds to its name, for each kind of its samples.
func (t Type) Suffixes() []string {
	switch t {
	case Histogram:
		return []string{"_bucket", "_sum", "_count"}
	case Summary:
		return []string{"", "_sum", "_count"}
	default:
		return []string{""}
	}
}

// SampleNames lists the names that a family of this type keeps from all others.
func (t Type) SampleNames(family string) []string {
	names := []string{family}
	for _, suffix := range t.Suffixes() {
		names = append(names, family+suffix)
	}
	return slices.Compact(names)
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

	// slots is the number of values.
	slots  int
	memory int64
	// text and values are empty in a shape that was not read, such as a joined one.
	text   string
	values []span
	// runTogether is set by a line such as "a+1", where other text in the value's place could be part of the name.
	runTogether bool
}

// Size is the length in bytes of the page that the shape was read from. A nil shape has none.
func (s *Shape) Size() int {
	if s == nil {
		return 0
	}
	return len(s.text)
}

// Memory estimates the bytes that the shape and one set of its values take.
func (s *Shape) Memory() int64 {
	if s == nil {
		return 0
	}
	return s.memory
}

func (s *Shape) estimateMemory() int64 {
	const perFamily, perSeries, perSample = 160, 64, 32
	bytes := len(s.text) + perSample*len(s.values)
	for _, family := range s.Families {
		bytes += perFamily + perSeries*len(family.Series)
	}
	return int64(bytes)
}

// BoundText is the le or quantile of a point as the page spells it. It is empty for a +Inf bucket that the page left out.
func (s *Shape) BoundText(family *Family, point Point) string {
	if int(point.Slot) >= len(s.values) {
		return ""
	}
	before := s.text[:s.values[point.Slot].start]
	line := cursor(strings.TrimPrefix(before[strings.LastIndexByte(before, '\n')+1:], byteOrderMark))
	var buffer [usualLabels]Label
	_, labels, _ := line.series(buffer[:0])
	return labels.Get(family.Type.BoundLabel())
}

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
	// text is the name and labels of its first line. They are parsed on demand, because as Labels they take several times the page's size.
	text string
	// Value is a scalar's value, or else the sum.
	Value Slot
	Count Slot
	// Points are a histogram's buckets or a summary's quantiles, in order. The last bucket is +Inf.
	Points []Point

	labelCount uint16
	// isSummary and isHistogram say which label of text, if any, is a bound.
	isSummary, isHistogram bool
}

// Labels returns the series' labels, without le or quantile.
func (s *Series) Labels() Labels { return s.LabelsInto(make(Labels, 0, s.labelCount+1)) }

// LabelsInto is Labels for a caller that reads many series. It overwrites buffer.
func (s *Series) LabelsInto(buffer Labels) Labels {
	line := cursor(s.text)
	_, labels, _ := line.series(buffer[:0])
	switch {
	case s.isHistogram:
		return labels.remove(model.BucketLabel)
	case s.isSummary:
		return labels.remove(model.QuantileLabel)
	default:
		return labels
	}
}

// SpeltLike reports whether both have the same name and labels, written the same way. It is quicker than comparing Labels.
func (s *Series) SpeltLike(other *Series) bool { return s.text == other.text }

// LabelCount is the number of its labels.
func (s *Series) LabelCount() int { return int(s.labelCount) }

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
	return len(s.Points) > 0 && previous == values[s.Count]
}

// Labelled is a page and the labels of the target that served it.
type Labelled struct {
	Page
	Labels Labels
}
