package page

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// grouper gathers sample lines, which may come in any order, into series and families.
type grouper struct {
	shape        *Shape
	declared     *declarations
	destinations map[string]destination
	families     map[familyID]*familyGroup
	key          []byte
}

// familyID has the type because an untyped x can stand beside x_bucket lines.
type familyID struct {
	name string
	kind Type
}

type familyGroup struct {
	*Family
	seriesIndex map[string]int
}

func newGrouper(shape *Shape, declared *declarations) *grouper {
	return &grouper{shape: shape, declared: declared, destinations: map[string]destination{}, families: map[familyID]*familyGroup{}}
}

func (g *grouper) familyOf(name string) (*familyGroup, lineKind) {
	r, known := g.destinations[name]
	if !known {
		r = g.declared.destinationOf(name)
		g.destinations[name] = r
	}
	id := familyID{r.family, r.kind}
	family := g.families[id]
	if family == nil {
		family = &familyGroup{&Family{Name: r.family, Help: r.help, Type: r.kind}, map[string]int{}}
		g.families[id] = family
		g.shape.Families = append(g.shape.Families, family.Family)
	}
	return family, r.line
}

func (g *grouper) damage(name string) {
	if name != "" {
		family, _ := g.familyOf(name)
		family.Damaged = true
	}
}

// add takes a line's name and labels, both as text and parsed. It may change labels, and does not keep them.
func (g *grouper) add(name, text string, labels Labels, slot Slot) {
	family, which := g.familyOf(name)
	var bound float64
	if !family.Type.IsScalar() {
		boundLabel := family.Type.BoundLabel()
		var hasBound bool
		bound, hasBound = ParseNumber(labels.Get(boundLabel))
		if which == valueLine || (which == pointLine) != hasBound || math.IsNaN(bound) {
			g.shape.BrokenSamples++
			family.Damaged = true
			return
		}
		labels = labels.remove(boundLabel)
	}
	g.key = labels.appendKey(g.key[:0])
	i, known := family.seriesIndex[string(g.key)]
	if !known {
		i = len(family.Series)
		family.seriesIndex[string(g.key)] = i
		family.Series = append(family.Series, Series{
			text: text, Value: noSlot, Count: noSlot,
			labelCount: uint16(len(labels)), isSummary: family.Type == Summary, isHistogram: family.Type == Histogram,
		})
	}
	switch series := &family.Series[i]; {
	case which == pointLine:
		series.Points = append(series.Points, Point{bound, slot})
	case which == countLine && series.Count == noSlot:
		series.Count = slot
	case which != countLine && series.Value == noSlot:
		series.Value = slot
	default:
		g.shape.Duplicates++
	}
}

// finish drops the histograms and summaries that lack a part, and sets aside the families left empty.
func (g *grouper) finish() {
	for _, family := range g.shape.Families {
		if family.Type.IsScalar() {
			family.Series = slices.Clone(family.Series) // The shape outlives the spare capacity.
			family.CreationTime = g.isCreationTime(family.Name)
			continue
		}
		whole := family.Series[:0]
		for _, series := range family.Series {
			if g.complete(&series, family.Type) {
				whole = append(whole, series)
			} else {
				family.Damaged = true
			}
		}
		family.Series = whole
	}
	all := g.shape.Families
	g.shape.Families = nil
	for _, family := range all {
		if len(family.Series) > 0 {
			g.shape.Families = append(g.shape.Families, family)
		} else {
			g.shape.Lost = append(g.shape.Lost, family)
		}
	}
}

func (g *grouper) isCreationTime(name string) bool {
	base, cut := strings.CutSuffix(name, "_created")
	parents := []familyID{{base + "_total", Counter}, {base + "_total", Untyped}, {base, Histogram}, {base, Summary}}
	return cut && slices.ContainsFunc(parents, func(id familyID) bool { return g.families[id] != nil })
}

func (g *grouper) complete(series *Series, kind Type) bool {
	slices.SortStableFunc(series.Points, func(a, b Point) int { return cmp.Compare(a.Bound, b.Bound) })
	points := slices.CompactFunc(series.Points, func(a, b Point) bool { return a.Bound == b.Bound })
	g.shape.Duplicates += len(series.Points) - len(points)
	samples := len(points)
	for _, slot := range []Slot{series.Value, series.Count} {
		if slot != noSlot {
			samples++
		}
	}
	// The +Inf bucket and the count are the same number, so either stands in for the other.
	if kind == Histogram {
		if last := len(points) - 1; last < 0 || !math.IsInf(points[last].Bound, 1) {
			points = append(points, Point{math.Inf(1), series.Count})
		} else if series.Count == noSlot {
			series.Count = points[last].Slot
		}
	}
	series.Points = points
	if series.Value == noSlot || series.Count == noSlot {
		g.shape.BrokenSamples += samples
		return false
	}
	return true
}
