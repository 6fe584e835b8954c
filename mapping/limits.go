package mapping

import (
	"fmt"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// A unified series takes about ten times the memory of its line on the page. A vLLM has 40 to 60 for each shard,
// so these limits hold twice the shards that the default of scrape.max_samples does.
const (
	maxSeriesOfFamily = 10_000
	maxSeries         = 50_000
)

var (
	errTooManySeries = fmt.Errorf("the page gives more unified series than the limit of %d", maxSeries)
	errLongName      = fmt.Errorf("the page names a model or a shard that is longer than the limit of %d bytes", naming.MaxNameLength)
)

// admits reports whether a family may have this many series. If not, the plan is given up.
func (p *planner) admits(f *family, series int) bool {
	if p.err == nil && series > maxSeriesOfFamily {
		p.err = fmt.Errorf("the family %s would have more series than the limit of %d for one family", f.served.Name, maxSeriesOfFamily)
	}
	return p.err == nil
}

// admitsNames is like admits. A model's name is copied to every series that names none, so one long line could grow into gigabytes.
func (p *planner) admitsNames(id seriesID) bool {
	if p.err == nil && max(len(id.model), len(id.shard)) > naming.MaxNameLength {
		p.err = errLongName
	}
	return p.err == nil
}

// addOutput gives the plan up once it is past a limit.
func (p *planner) addOutput(o output) {
	if len(p.outputs) == 0 || p.outputs[len(p.outputs)-1].family != o.family {
		p.familyStart = len(p.outputs)
	}
	if p.err == nil && len(p.outputs) == maxSeries {
		p.err = errTooManySeries
	}
	if p.admits(o.family, len(p.outputs)-p.familyStart+1) {
		p.outputs = append(p.outputs, o)
	}
}

// PlanningMemory estimates the bytes that Map takes for a moment if the page's shape is new.
func PlanningMemory(shape *page.Shape) (bytes int64) {
	const perSeries, perLabel = 200, 40
	if shape == nil {
		return 0
	}
	for _, family := range shape.Families {
		for i := range family.Series {
			bytes += perSeries + perLabel*int64(family.Series[i].LabelCount())
		}
	}
	return bytes
}

// Err says why the page has no samples, if it is past a limit.
func (m *Mapped) Err() error { return m.plan.err }
