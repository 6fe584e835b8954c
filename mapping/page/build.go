package page

import (
	"math"
	"slices"
	"strconv"
)

// Builder makes a page of numbers that did not come as Prometheus's text, such as those of a JSON reply or a CSV table.
// Its zero value is an empty page.
type Builder struct {
	text []byte
}

// Add adds an untyped sample. One whose name or labels the text format cannot carry counts among the page's BadLines.
func (b *Builder) Add(name string, labels Labels, value float64) {
	b.text = append(append(b.text, name...), '{')
	b.text = append(labels.appendText(b.text), "} "...)
	b.text = append(strconv.AppendFloat(b.text, value, 'g', -1, 64), '\n')
}

// Page returns the samples added so far. As with Read, the previous shape is used again if only values differ.
func (b *Builder) Page(previous *Shape) (Page, error) {
	return Read(b.text, previous, math.MaxInt32)
}

// Join returns the shape of a page that has the families of both. Its values are the first page's, followed by the second's.
// Either may be nil.
func Join(first, second *Shape) *Shape {
	switch {
	case first == nil && second == nil:
		return &Shape{}
	case first == nil:
		return second
	case second == nil || len(second.Families) == 0:
		return first
	}
	joined := &Shape{
		Families: slices.Clone(first.Families), Lost: slices.Concat(first.Lost, second.Lost),
		BadLines: first.BadLines + second.BadLines, Duplicates: first.Duplicates + second.Duplicates,
		BrokenSamples: first.BrokenSamples + second.BrokenSamples,
		slots:         first.slots + second.slots, memory: first.memory + second.memory,
	}
	for _, family := range second.Families {
		joined.Families = append(joined.Families, family.shifted(Slot(first.slots)))
	}
	return joined
}

func (f Family) shifted(by Slot) *Family {
	f.Series = slices.Clone(f.Series)
	for i := range f.Series {
		series := &f.Series[i]
		series.Value += by
		if series.Count != noSlot {
			series.Count += by
		}
		series.Points = slices.Clone(series.Points)
		for j := range series.Points {
			series.Points[j].Slot += by
		}
	}
	return &f
}
