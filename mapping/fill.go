package mapping

import (
	"slices"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping/gpupage"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// filling is a family while its rules are being tried.
type filling struct {
	*planner
	family *family
	// series are in the order they were first filled.
	series   []*filledSeries
	byLabels map[string]*filledSeries
	// claimedBy has the rule that no later one may stand in for.
	claimedBy map[claim]*attempt
}

type filledSeries struct {
	output
	id seriesID
}

// claim is what one rule fills alone, so that two never count the same thing under different labels.
type claim struct {
	model, role, setLabels string
	gpu                    *gpupage.GPU
}

// fill gives each model or GPU, and each value of set_labels, to the first rule that is present for it.
func (p *planner) fill(f *family) {
	w := filling{planner: p, family: f, byLabels: map[string]*filledSeries{}, claimedBy: map[claim]*attempt{}}
	for _, a := range p.attempts[f] {
		if a.adds && len(w.series) == 0 {
			continue // Alone, a part would be taken for the whole.
		}
		for _, operands := range p.join(f, a) {
			w.take(a, operands)
		}
		// A later rule may count less, so standing in for one scrape would look like a counter reset.
		if a.lostLines {
			break
		}
	}
	for _, filled := range w.series {
		if why := p.whyNotOwn(f, filled.id); why != "" {
			p.givenUp = append(p.givenUp, &givenUp{output: filled.output, id: filled.id, why: why})
		} else {
			p.add(filled.output, filled.id)
		}
	}
}

// take fills the series that one group of a rule's source stands for.
func (w *filling) take(a *attempt, operands []*group) {
	source := operands[0]
	if role := naming.Role(source.id.role); slices.Contains(a.notOn, role) {
		a.absent, a.detail = Withheld, "the value is not reliable on a "+role+" server"
		return
	}
	c := claim{source.id.model, source.id.role, a.setLabels.Key(), source.id.gpu}
	if earlier := w.claimedBy[c]; earlier != nil && earlier != a && !a.adds {
		return
	}
	guard := a.guardFor(source.id)
	// A GPU's source may say 0 or a code for one sensor, and have a true reading from another.
	mayGiveWay := w.family.kind.IsScalar() && (guard != nil || w.gpus != nil && w.family.kind == page.Gauge)
	if !mayGiveWay {
		w.claimedBy[c] = a
	}
	if slices.ContainsFunc(operands, func(g *group) bool { return g.incomplete }) {
		a.absent, a.detail = Damaged, "one of the lines that the rule adds up was unreadable, so the sum would be too low"
		return
	}
	for _, id := range w.spread(source.id, a.shards) {
		if !w.admits(w.family, len(w.series)) {
			return
		}
		o := w.newOutput(w.family, a, operands, w.labelsOf(w.family, id, source.familyLabels))
		o.guard = guard
		w.place(o, id)
	}
}

// place adds a series or, if an earlier rule has filled one with its labels, joins the two.
func (w *filling) place(o output, id seriesID) {
	earlier := w.byLabels[o.series.Labels.String()]
	switch {
	case earlier == nil:
		filled := &filledSeries{o, id}
		w.series, w.byLabels[o.series.Labels.String()] = append(w.series, filled), filled
	case o.rule.adds:
		earlier.output = newSum(w.family, o.series.Labels, []output{earlier.output, o})
	case earlier.rule != o.rule && w.family.kind.IsScalar() && (earlier.guard != nil || w.gpus != nil):
		o.series = earlier.series
		earlier.fallbacks = append(earlier.fallbacks, o)
	}
}

// add takes the shards from the first family of load that the page fills.
func (p *planner) add(o output, id seriesID) {
	p.addOutput(o)
	if isLoad(o.family.key) && (p.shardsFrom == nil || p.shardsFrom == o.family) {
		p.shards, p.shardsFrom = append(p.shards, id), o.family
	}
	if id.role == "" && (o.family.key == kvTransferFailures || o.family.key == kvTransferSeconds) {
		p.warn("The engine transfers KV cache, so it is probably a prefill or a decode server, but its role is not known. " +
			"Give the target the label engine_role, so that sums do not count each request on both servers.")
	}
}

// spread returns the series that a number which is the whole server's stands for.
func (p *planner) spread(id seriesID, use shardUse) []seriesID {
	if use == "" {
		return []seriesID{id}
	}
	var shards []seriesID
	for _, shard := range p.shards {
		if id.model == "" || id.model == shard.model {
			shards = append(shards, shard)
		}
	}
	if len(shards) == 0 || use == allShards && len(shards) > 1 {
		return []seriesID{id}
	}
	return shards
}

func (p *planner) newOutput(f *family, a *attempt, operands []*group, labels sample.Labels) output {
	o := output{family: f, rule: a.rule, series: &sample.Series{Family: f.served, Labels: labels}}
	o.onPage = p.Runtime.NoMetrics || p.Runtime.routeGiving(a.sourceName()) == nil
	switch f.kind {
	case page.Summary:
		o.summary = operands[0].parts[0][0].Series
		for _, point := range o.summary.Points {
			o.series.Bounds = append(o.series.Bounds, point.Bound)
		}
	case page.Histogram:
		o.histogram = newHistogramFold(operands[0].parts, a.scale)
		if len(operands) > 1 {
			o.histogram.zeros = operands[1].parts
		}
		o.series.Bounds = o.histogram.bounds
		if p.options.AlignBuckets && f.grid != nil {
			o.alignment, o.series.Bounds = newAlignment(o.histogram.bounds, f.grid), f.grid
		}
	default:
		// The parts of a ratio add up; only a finished ratio takes the maximum.
		takesMax := f.takesMax && a.operands[len(a.operands)-1].operator != opDividedBy
		for i := range a.operands {
			o.terms = append(o.terms, newTerm(&a.operands[i], operands[i].parts, takesMax))
		}
	}
	return o
}

func newSum(f *family, labels sample.Labels, summands []output) output {
	onPage := slices.ContainsFunc(summands, func(o output) bool { return o.onPage })
	return output{family: f, rule: summands[0].rule, series: &sample.Series{Family: f.served, Labels: labels}, onPage: onPage, summands: summands}
}
