package output

import (
	"cmp"
	"hash/maphash"
	"iter"
	"math"
	"slices"

	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// Raw returns the engines' families under their own names, with each target's labels added.
// Where engines disagree, the first HELP wins, and families whose types clash are served as untyped samples.
// With verbatim, bounds are spelt as each engine spells them, and an engine's label wins over the target's.
//
// Samples are made as they are read, so a client that is slow to take the page holds little memory.
func Raw(engines []page.Labelled, verbatim bool) Page {
	clashing := clashingFamilies(engines)
	byName := map[string]*rawFamily{}
	for i := range engines {
		for _, family := range engines[i].Families {
			if family.CreationTime {
				continue
			}
			id := idOf(family)
			kind, suffixes := id.kind, []string{""}
			if clashing[id] {
				kind, suffixes = page.Untyped, id.kind.Suffixes()
			}
			for _, suffix := range suffixes {
				name := id.name + suffix
				if byName[name] == nil {
					help := cmp.Or(family.Help, "The engine gives no description.")
					byName[name] = &rawFamily{served: &sample.Family{Name: name, Help: help, Type: kind}, verbatim: verbatim}
				}
				byName[name].sources = append(byName[name].sources, rawSource{&engines[i], family, suffix})
			}
		}
	}
	raw := make(Page, 0, len(byName))
	for _, family := range byName {
		raw = append(raw, Family{family.served, family.samples})
	}
	raw.sort()
	return raw
}

type familyID struct {
	name string
	kind page.Type
}

func idOf(family *page.Family) familyID { return familyID{page.LegacyName(family.Name), family.Type} }

// clashingFamilies finds those that need a sample name which a family of another name or type needs too.
func clashingFamilies(engines []page.Labelled) map[familyID]bool {
	firstUser, clashing := map[string]familyID{}, map[familyID]bool{}
	for _, engine := range engines {
		for _, family := range engine.Families {
			id := idOf(family)
			for _, name := range id.kind.SampleNames(id.name) {
				if first, taken := firstUser[name]; !taken {
					firstUser[name] = id
				} else if first != id {
					clashing[first], clashing[id] = true, true
				}
			}
		}
	}
	return clashing
}

// rawFamily is one family of the raw page.
type rawFamily struct {
	served   *sample.Family
	sources  []rawSource
	verbatim bool
}

// rawSource is an engine's family or, if that is served as untyped samples, those of them that have one suffix.
type rawSource struct {
	engine *page.Labelled
	family *page.Family
	suffix string
}

var labelSeed = maphash.MakeSeed()

func (f *rawFamily) samples(yield func(sample.Sample) bool) {
	// Adding our labels can make two series one. Hashes stand for the labels, to keep this small.
	seen := map[uint64]struct{}{}
	for i, source := range f.sources {
		// Only an engine's own label can make series of two engines the same.
		if i > 0 && source.engine != f.sources[i-1].engine && !f.verbatim {
			clear(seen)
		}
		for series := range withinRawLimit(source.family) {
			for _, s := range f.samplesOf(source, series) {
				hash := maphash.String(labelSeed, s.Series.Labels.String())
				if _, repeated := seen[hash]; repeated {
					continue
				}
				seen[hash] = struct{}{}
				if !yield(s) {
					return
				}
			}
		}
	}
}

func (f *rawFamily) samplesOf(source rawSource, series *page.Series) []sample.Sample {
	kind, values := source.family.Type, source.engine.Values
	if kind == page.Histogram && !series.ValidHistogram(values) || kind == page.Summary && !page.IsCount(values[series.Count]) {
		return nil
	}
	labels := f.labelsOf(source.engine.Labels, series.Labels())
	scalar := func(labels page.Labels, slot page.Slot) sample.Sample {
		return sample.Sample{Series: &sample.Series{Family: f.served, Labels: sample.NewLabels(labels)}, Value: values[slot]}
	}
	switch {
	case kind.IsScalar(), source.suffix == "_sum":
		return []sample.Sample{scalar(labels, series.Value)}
	case source.suffix == "_count":
		return []sample.Sample{scalar(labels, series.Count)}
	case f.served.Type == page.Untyped:
		var points []sample.Sample
		for _, point := range series.Points {
			points = append(points, scalar(labels.With(kind.BoundLabel(), f.boundText(source, point)), point.Slot))
		}
		return points
	}
	whole, points := scalar(labels, series.Value), series.Points
	whole.Count = values[series.Count]
	if kind == page.Histogram {
		points = points[:len(points)-1] // +Inf is the count.
	}
	whole.Points, whole.Series.Bounds = make([]float64, len(points)), make([]float64, len(points))
	for i, point := range points {
		whole.Points[i], whole.Series.Bounds[i] = values[point.Slot], point.Bound
		if f.verbatim {
			whole.Series.BoundTexts = append(whole.Series.BoundTexts, f.boundText(source, point))
		}
	}
	return []sample.Sample{whole}
}

func (f *rawFamily) labelsOf(targets, engines page.Labels) page.Labels {
	if f.verbatim {
		targets = slices.DeleteFunc(slices.Clone(targets), func(label page.Label) bool { return engines.Get(label.Name) != "" })
	}
	return targets.Including(engines)
}

func (f *rawFamily) boundText(source rawSource, point page.Point) string {
	if f.verbatim {
		if text := source.engine.BoundText(source.family, point); text != "" {
			return text
		}
	}
	return numberText(point.Bound)
}

// maxRawSeries is the most series of one family that one target may put on the raw page.
const maxRawSeries = 10_000

// withinRawLimit yields the series with the fewest labels, which are the totals beside an unbounded breakdown.
func withinRawLimit(family *page.Family) iter.Seq[*page.Series] {
	return func(yield func(*page.Series) bool) {
		mostLabels, roomAtMost := rawCutOff(family)
		for i := range family.Series {
			series := &family.Series[i]
			if series.LabelCount() == mostLabels {
				roomAtMost--
			}
			isKept := series.LabelCount() < mostLabels || series.LabelCount() == mostLabels && roomAtMost >= 0
			if isKept && !yield(series) {
				return
			}
		}
	}
}

// rawCutOff returns the most labels that a series on the raw page has, and how many with that number fit.
func rawCutOff(family *page.Family) (mostLabels, room int) {
	if len(family.Series) <= maxRawSeries {
		return math.MaxInt, 0
	}
	withLabelCount := map[int]int{}
	for i := range family.Series {
		withLabelCount[family.Series[i].LabelCount()]++
	}
	for room = maxRawSeries; withLabelCount[mostLabels] < room; mostLabels++ {
		room -= withLabelCount[mostLabels]
	}
	return mostLabels, room
}

// OverRawLimit is the number of a page's samples that the raw page leaves out for their number.
func OverRawLimit(read page.Page) (samples int) {
	if len(read.Values) <= maxRawSeries {
		return 0
	}
	for _, family := range read.Families {
		if len(family.Series) <= maxRawSeries {
			continue
		}
		for i := range family.Series {
			samples += family.Series[i].Samples()
		}
		for kept := range withinRawLimit(family) {
			samples -= kept.Samples()
		}
	}
	return samples
}
