package mapping

import (
	"fmt"
	"slices"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping/gpupage"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// GPUInput is one page of a GPU source. Only Page is required.
type GPUInput struct {
	Page page.Page
	// Labels go on every series.
	Labels page.Labels
	// Prices are tried in order for each GPU.
	Prices []Price
}

// Price is what an hour of one GPU costs, in no particular currency.
type Price struct {
	// Model is a pattern for the GPU's model name, in any letter case, in which * is any text.
	Model   string
	PerHour float64
}

// MapGPUs is Map for the page of a GPU source. The result's Runtime is that source, or nil if none is recognised.
func (s *Set) MapGPUs(in GPUInput, previous *Mapped) *Mapped {
	source := s.gpus.Redetect(in.Page.Shape, previous)
	if source != nil {
		in.Page.Values = source.gpu.WithoutUnsupported(in.Page.Values)
	}
	return s.gpus.Map(Input{Engine: Engine{Runtime: source, Labels: in.Labels, prices: in.Prices}, Page: in.Page}, previous)
}

// GPUSourceOf names the GPU source whose fingerprint a page has. It is empty if there is none.
func (s *Set) GPUSourceOf(shape *page.Shape) string {
	if source := s.gpus.Detect(shape); source != nil {
		return source.Name
	}
	return ""
}

// GPUSources names the GPU sources, in the order they are detected.
func (s *Set) GPUSources() []string {
	var names []string
	for _, source := range s.gpus.runtimes {
		names = append(names, source.Name)
	}
	return names
}

// Inventory lists the GPUs of a page that MapGPUs has mapped. It is nil for any other.
func (m *Mapped) Inventory() *gpupage.Inventory {
	if m == nil || m.plan.gpus == nil {
		return nil
	}
	return m.plan.gpus.Inventory
}

// GPUError says why the readings of a page that MapGPUs has mapped must not be served.
func (m *Mapped) GPUError() error {
	if m.Inventory() == nil {
		return nil
	}
	return m.plan.gpus.check(m.values)
}

// HasLostGPU reports whether a source whose page has a GPUError blames a GPU that has fallen off the bus.
func (m *Mapped) HasLostGPU() bool {
	gpus := m.plan.gpus
	return slices.ContainsFunc(gpus.lost, func(series matchedSeries) bool {
		return slices.Contains(gpus.traits.Lost.Values, m.values[series.slot])
	})
}

// gpuPlan is the part of a plan that only a GPU source's page has.
type gpuPlan struct {
	*gpupage.Rows
	traits *gpupage.Traits
	// up has the series by which the source says that it can read its GPUs.
	up []matchedSeries
	// lost has those by which it says that a GPU has fallen off the bus.
	lost []matchedSeries
}

// planGPUs fills the families of a GPU source's page.
func (p *planner) planGPUs(shape *page.Shape, families []*family) {
	traits := p.Runtime.gpu
	p.gpus = &gpuPlan{Rows: gpupage.NewRows(shape, traits), traits: traits}
	if traits.Up != nil {
		p.gpus.up = p.matchAny(*traits.Up).series
	}
	if traits.Lost.Series != nil {
		p.gpus.lost = p.matchAny(*traits.Lost.Series).series
	}
	for _, f := range families {
		switch f.key {
		case GPUInfo:
			p.fillGPUInfo(f)
		case GPUPrice:
			p.fillPrices(f)
		default:
			p.fillReading(f)
		}
	}
}

func (p *planner) fillGPUInfo(f *family) {
	for _, whole := range p.gpus.Inventory.GPUs {
		for _, g := range append([]*gpupage.GPU{whole}, whole.Slices...) {
			described := page.Labels{}.With(naming.VendorLabel, p.gpus.traits.Vendor).With(naming.SourceLabel, p.Runtime.Name).
				With(naming.GPUModelLabel, g.Model).With(naming.HostLabel, g.Host).With(naming.SliceProfileLabel, g.Profile)
			p.addSetting(f, p.gpuLabels(g, described), fromSetting{origin: "the page's labels", constant: 1})
		}
	}
}

func (p *planner) fillPrices(f *family) {
	for _, g := range p.gpus.Inventory.GPUs {
		if i := slices.IndexFunc(p.prices, func(price Price) bool { return gpupage.MatchesModel(price.Model, g.Model) }); i >= 0 {
			p.addSetting(f, p.gpuLabels(g, nil), fromSetting{origin: "the price for " + p.prices[i].Model, constant: p.prices[i].PerHour})
		}
	}
}

func (p *planner) fillReading(f *family) {
	for _, r := range p.Runtime.rules[f.key] {
		p.attempts[f] = append(p.attempts[f], p.try(f, r, labelMeanings{}))
	}
	before := len(p.outputs)
	p.fill(f)
	if f.scope != gpuElseSlices {
		return
	}
	isSlice := func(o output) bool { return o.series.Labels.Get(naming.SliceLabel) != "" }
	hasWhole := map[string]bool{}
	for _, o := range p.outputs[before:] {
		if !isSlice(o) {
			hasWhole[o.series.Labels.Get(naming.GPULabel)] = true
		}
	}
	kept := slices.DeleteFunc(p.outputs[before:], func(o output) bool { return isSlice(o) && hasWhole[o.series.Labels.Get(naming.GPULabel)] })
	p.outputs = p.outputs[:before+len(kept)]
}

// gpuLabels lets a GPU's own labels win over those that go on every series.
func (p *planner) gpuLabels(g *gpupage.GPU, more page.Labels) sample.Labels {
	return p.share(GPUSeriesLabels(g.Labels.Including(more), p.Labels))
}

// GPUSeriesLabels adds a user's labels to those of a GPU's series. One that would be taken for ours gets the prefix "exported_".
func GPUSeriesLabels(ours, users page.Labels) page.Labels {
	for _, name := range []string{naming.GPULabel, naming.GPUUUIDLabel, naming.SliceLabel} {
		if value := users.Get(name); value != "" {
			users = users.With(name, "").With("exported_"+name, value)
		}
	}
	return ours.Including(users)
}

// rowRank orders the rows that stand for one GPU. Only those of the best rank are read.
type rowRank int

const (
	ownRow rowRank = iota
	// podRow repeats the GPU's reading for a pod, or has only that pod's use.
	podRow
	sliceRow
)

// fold sorts an operand's rows by GPU. Rows are never added: all that stand for one GPU are copies, of which the greatest counts.
func (p *gpuPlan) fold(f *family, a *attempt, m match) []*group {
	type part struct {
		position int
		rank     rowRank
	}
	var groups []*group
	byID, parts := map[seriesID]*group{}, map[groupSource]part{}
	for _, series := range m.series {
		gpu, rank := p.subjectOf(series.labels, f.scope)
		if gpu == nil {
			continue
		}
		familyLabels := a.fillLabels(f.labels, series.labels)
		id := seriesID{gpu: gpu, familyLabels: familyLabels.Key()}
		g := byID[id]
		if g == nil {
			g = &group{id: id, familyLabels: familyLabels}
			byID[id] = g
			groups = append(groups, g)
		}
		from := groupSource{g, series.selector}
		switch best, known := parts[from]; {
		case !known:
			parts[from] = part{len(g.parts), rank}
			g.parts = append(g.parts, []input{series.input})
		case rank < best.rank:
			parts[from] = part{best.position, rank}
			g.parts[best.position] = []input{series.input}
		case rank == best.rank:
			g.parts[best.position] = append(g.parts[best.position], series.input)
		}
	}
	for _, selector := range m.damaged {
		for _, g := range groups {
			_, present := parts[groupSource{g, selector}]
			g.incomplete = g.incomplete || !present
		}
	}
	return groups
}

// subjectOf returns the GPU or slice whose reading a row has, or nil.
func (p *gpuPlan) subjectOf(row page.Labels, scope gpuScope) (*gpupage.GPU, rowRank) {
	g, isPartition := p.Subject(row)
	rank := ownRow
	if row.First(p.traits.Labels.Pod) != "" {
		rank = podRow
	}
	if g == nil || g.Parent == nil {
		return g, rank
	}
	switch {
	case !isPartition && scope == wholeGPU:
		return g.Parent, sliceRow
	case !isPartition, scope == gpuElseSlices:
		return g, rank
	// Apart from memory, the first partition has the whole card's readings, and the others have zeros.
	case g == g.Parent.Slices[0]:
		return g.Parent, rank
	default:
		return nil, rank
	}
}

func (p *gpuPlan) check(values []float64) error {
	for _, series := range p.up {
		if values[series.slot] == 0 {
			return fmt.Errorf("the source cannot read its GPUs: %s is 0", series.family.Name)
		}
	}
	return p.Conflict
}
