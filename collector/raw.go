package collector

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
	"github.com/inference-exporter/inference_exporter/internal/snapshot"
)

// maxRawSeries is the most series of one family that one target may put on the raw page.
const maxRawSeries = 10_000

// Raw returns the engines' families under their own names, with each target's labels added.
// Where engines disagree, the first HELP wins, and families whose types clash are served as untyped samples.
func (s *Snapshot) Raw() prometheus.Collector {
	page := &rawPage{kinds: map[string]rawKind{}, clashing: map[rawKind]bool{}, descs: map[string]*prometheus.Desc{}}
	up := slices.DeleteFunc(slices.Clone(s.targets), func(t scraped) bool { return t.state != Up })
	for _, t := range up {
		for _, family := range t.page.Families {
			page.claimNames(kindOf(family))
		}
	}
	for _, t := range up {
		target := rawTarget{page, t.page.Values, snapshot.Pairs{}, map[rawSeriesID]bool{}}
		labels := t.engine.labels.With("runtime", t.runtimeName())
		for _, family := range t.page.Families {
			if family.CreationTime {
				continue
			}
			kept, _ := withinRawLimit(family.Series)
			for i := range kept {
				target.add(family, &kept[i], labels.Including(kept[i].Labels))
			}
		}
	}
	return page.metrics
}

// withinRawLimit keeps the series with the fewest labels, which are the totals beside an unbounded breakdown.
func withinRawLimit(series []exposition.Series) (kept, dropped []exposition.Series) {
	if len(series) <= maxRawSeries {
		return series, nil
	}
	series = slices.Clone(series)
	slices.SortStableFunc(series, func(a, b exposition.Series) int { return cmp.Compare(len(a.Labels), len(b.Labels)) })
	return series[:maxRawSeries], series[maxRawSeries:]
}

func overRawLimit(shape *exposition.Shape) (samples int) {
	for _, family := range shape.Families {
		_, dropped := withinRawLimit(family.Series)
		for i := range dropped {
			samples += dropped[i].Samples()
		}
	}
	return samples
}

// rawKind is a family's name and type.
type rawKind struct {
	name string
	kind exposition.Type
}

func kindOf(family *exposition.Family) rawKind {
	return rawKind{exposition.LegacyName(family.Name), family.Type}
}

type rawPage struct {
	// kinds has the first family to use each sample name.
	kinds    map[string]rawKind
	clashing map[rawKind]bool
	descs    map[string]*prometheus.Desc
	metrics  snapshot.Metrics
}

func (p *rawPage) claimNames(family rawKind) {
	for _, name := range family.kind.SampleNames(family.name) {
		if first, taken := p.kinds[name]; !taken {
			p.kinds[name] = family
		} else if first != family {
			p.clashing[first], p.clashing[family] = true, true
		}
	}
}

type rawSeriesID struct{ name, labels string }

// rawTarget adds one target's series to the page.
type rawTarget struct {
	page   *rawPage
	values []float64
	pairs  snapshot.Pairs
	// served is needed because adding our labels can make two series one.
	served map[rawSeriesID]bool
}

func (t rawTarget) serve(name, help string, labels exposition.Labels, metric func(*snapshot.Series) prometheus.Metric) {
	id := rawSeriesID{name, labels.Key()}
	if t.served[id] {
		return
	}
	t.served[id] = true
	if t.page.descs[name] == nil {
		t.page.descs[name] = snapshot.NewDesc(name, cmp.Or(help, "The engine gives no description."))
	}
	t.page.metrics = append(t.page.metrics, metric(t.pairs.Series(t.page.descs[name], labels)))
}

func (t rawTarget) add(family *exposition.Family, series *exposition.Series, labels exposition.Labels) {
	id := kindOf(family)
	switch {
	case id.kind == exposition.Histogram && !series.ValidHistogram(t.values):
	case id.kind == exposition.Summary && !exposition.IsCount(t.values[series.Count]):
	case t.page.clashing[id]:
		t.addUntyped(id, family.Help, series, labels)
	default:
		t.serve(id.name, family.Help, labels, func(out *snapshot.Series) prometheus.Metric { return t.typed(id.kind, series, out) })
	}
}

func (t rawTarget) typed(kind exposition.Type, series *exposition.Series, out *snapshot.Series) prometheus.Metric {
	switch kind {
	case exposition.Summary:
		return out.Summary(series, t.values)
	case exposition.Histogram:
		bounds, counts := make([]float64, len(series.Points)), make([]uint64, len(series.Points))
		for i, point := range series.Points {
			bounds[i], counts[i] = point.Bound, uint64(t.values[point.Slot])
		}
		return out.Histogram(bounds[:len(bounds)-1], counts, t.values[series.Value])
	default:
		return out.Scalar(kind, t.values[series.Value])
	}
}

func (t rawTarget) addUntyped(id rawKind, help string, series *exposition.Series, labels exposition.Labels) {
	sample := func(suffix string, labels exposition.Labels, slot exposition.Slot) {
		t.serve(id.name+suffix, help, labels, func(out *snapshot.Series) prometheus.Metric { return out.Scalar(exposition.Untyped, t.values[slot]) })
	}
	if id.kind.IsScalar() {
		sample("", labels, series.Value)
		return
	}
	suffix, boundLabel := "_bucket", "le"
	if id.kind == exposition.Summary {
		suffix, boundLabel = "", "quantile"
	}
	for _, point := range series.Points {
		sample(suffix, labels.With(boundLabel, string(exposition.AppendNumber(nil, point.Bound))), point.Slot)
	}
	sample("_sum", labels, series.Value)
	sample("_count", labels, series.Count)
}
