package mapping

import (
	"cmp"
	"slices"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
	"github.com/inference-exporter/inference_exporter/internal/snapshot"
	"github.com/inference-exporter/inference_exporter/internal/target"
)

// The labels of the unified page.
const (
	labelInstance    = "model_instance_name"
	labelRuntime     = "runtime"
	labelModel       = "model_name"
	labelServedModel = "served_model_name"
	labelShard       = "engine"
	labelRole        = "engine_role"
)

// Engine is what is known about an engine apart from its page.
type Engine struct {
	// Runtime is one of the Set's, or nil if the page was not recognised.
	Runtime *Runtime
	// Version is empty if it is unknown.
	Version string
	// Model stands in where the page names none.
	Model string
	// Labels go on every series.
	Labels exposition.Labels
}

// Plan says which lines of a page feed which unified series. It is immutable.
type Plan struct {
	set     *Set
	shape   *exposition.Shape
	engine  Engine
	outputs []output
}

// output is one unified series.
type output struct {
	family *family
	rule   *rule
	series *snapshot.Series
	// One of these is set.
	terms     []term
	histogram *histogramFold
	summary   *exposition.Series
}

// Plan decides how pages of this shape are mapped.
func (s *Set) Plan(shape *exposition.Shape, engine Engine) *Plan {
	return &Plan{s, shape, engine, s.plan(shape, engine).outputs}
}

// Fits reports whether the plan is the one that these arguments would give.
func (p *Plan) Fits(set *Set, shape *exposition.Shape, engine Engine) bool {
	return p != nil && p.set == set && p.shape == shape && p.engine.Runtime == engine.Runtime &&
		p.engine.Version == engine.Version && p.engine.Model == engine.Model && slices.Equal(p.engine.Labels, engine.Labels)
}

// planner holds what is needed only while a plan is made, and the reasons that Explain shows.
type planner struct {
	Engine
	options Options
	version version
	sources sources
	pairs   snapshot.Pairs
	// The page's only model and role, for the series that name none.
	defaultModel, defaultRole string

	attempts map[*family][]*attempt
	outputs  []output
}

// attempt is a rule tried on the page.
type attempt struct {
	*rule
	roles labelRoles
	// matches has an entry for each operand, unless the rule is absent.
	matches []match
	absent  Absence
	detail  string
	// lostLines is set if an operand's family has a line that could not be read.
	lostLines bool
}

// match is the series that an operand selects.
type match struct {
	operand
	source source
	series []*exposition.Series
}

func (s *Set) plan(shape *exposition.Shape, engine Engine) *planner {
	p := &planner{Engine: engine, options: s.options, version: parseVersion(engine.Version), pairs: snapshot.Pairs{}}
	if engine.Runtime == nil {
		return p
	}
	p.sources, p.attempts = newSources(shape, engine.Runtime), map[*family][]*attempt{}
	p.Labels = p.Labels.With(labelRuntime, engine.Runtime.Name)
	addons := slices.DeleteFunc(slices.Clone(s.runtimes), func(r *Runtime) bool {
		return !r.addon || r == engine.Runtime || !r.recognises(shape, r.detect)
	})
	for _, runtime := range append([]*Runtime{engine.Runtime}, addons...) {
		for _, f := range s.families {
			for _, r := range runtime.rules[f.key] {
				p.attempts[f] = append(p.attempts[f], p.try(f, r, r.labels.over(runtime.labels)))
			}
		}
	}
	p.chooseDefaults()
	for _, f := range s.families {
		p.fill(f)
	}
	p.outputs = slices.Clone(p.outputs) // The plan outlives the spare capacity.
	return p
}

func (p *planner) try(f *family, r *rule, roles labelRoles) *attempt {
	a := &attempt{rule: r, roles: roles}
	for _, o := range r.operands {
		m := match{operand: o, source: p.sources.find(o.selector.name, f.kind)}
		if m.source.Family == nil {
			if others := p.sources[sourceKey(o.selector.name)]; others != nil {
				return a.fail(WrongType, o.selector.name+" is a "+string(others[0].Type))
			}
			return a.fail(NotOnPage, o.selector.name)
		}
		a.lostLines = a.lostLines || m.source.Damaged
		for i := range m.source.Series {
			series := &m.source.Series[i]
			if _, isNumber := exposition.ParseNumber(series.Labels.Get(o.label)); o.selector.matches(series.Labels) && (o.label == "" || isNumber) {
				m.series = append(m.series, series)
			}
		}
		if m.series == nil && m.source.Damaged {
			return a.fail(Damaged, "a line of "+o.selector.name+" was unreadable")
		}
		if m.series == nil {
			return a.fail(NotOnPage, o.String())
		}
		a.matches = append(a.matches, m)
	}
	holds := func(versions *versionRange) bool { return versions.holds(p.version) }
	switch {
	case r.versions != nil && !holds(r.versions) && !p.version.numeric:
		return a.fail(NeedsVersion, r.String())
	case r.versions != nil && !holds(r.versions), slices.ContainsFunc(r.unless, holds):
		return a.fail(OtherVersion, r.String())
	}
	return a
}

func (a *attempt) fail(why Absence, detail string) *attempt {
	a.matches, a.absent, a.detail = nil, why, detail
	return a
}

// chooseDefaults looks only at the series that rules use: an add-on's or a web framework's labels may mean something else.
func (p *planner) chooseDefaults() {
	models, roles := map[string]bool{}, map[string]bool{}
	for _, attempts := range p.attempts {
		for _, a := range attempts {
			if a.absent != "" {
				continue
			}
			for _, series := range a.matches[0].series {
				if model := p.modelOf(series.Labels, a.roles); model != "" {
					models[model] = true
				}
				if role := firstValue(series.Labels, a.roles.Role); role != "" {
					roles[roleNamed(role)] = true
				}
			}
		}
	}
	if len(models) == 0 {
		models[p.Model] = true
	}
	model := onlyKey(models)
	if len(model) > target.MaxNameLength {
		model = "" // On every series, one long line would grow into gigabytes.
	}
	p.defaultModel = cmp.Or(model, p.Labels.Get(labelModel))
	p.defaultRole = onlyKey(roles)
}

func onlyKey(set map[string]bool) string {
	for key := range set {
		if len(set) == 1 {
			return key
		}
	}
	return ""
}

// fill gives each model, and each value of set_labels, to the first rule that is present for it.
func (p *planner) fill(f *family) {
	type claim struct{ model, setLabels string }
	claimedBy, filled := map[claim]*attempt{}, map[string]bool{}
	for i, a := range p.attempts[f] {
		// A later rule may count less, so standing in for one scrape would look like a counter reset.
		if i > 0 && p.attempts[f][i-1].lostLines {
			return
		}
		if a.absent != "" {
			continue
		}
		for _, operands := range p.join(f, a) {
			c := claim{operands[0].model, a.setLabels.Key()}
			if claimedBy[c] = cmp.Or(claimedBy[c], a); claimedBy[c] != a {
				continue
			}
			if slices.ContainsFunc(operands, func(g *group) bool { return g.short }) {
				a.absent, a.detail = Damaged, "a line of "+a.operands[0].selector.name+" was unreadable, so its sum would be short"
				continue
			}
			labels := p.labelsOf(f, operands[0])
			if key := labels.Key(); !filled[key] {
				filled[key] = true
				p.outputs = append(p.outputs, p.newOutput(f, a, operands, labels))
			}
		}
	}
}

func (p *planner) labelsOf(f *family, g *group) exposition.Labels {
	labels := p.Labels.With(labelShard, g.shard).With(labelRole, g.role)
	if given := labels.Get(labelModel); given == "" {
		labels = labels.With(labelModel, g.model)
	} else if given != g.model {
		labels = labels.With(labelServedModel, g.model)
	}
	if f.passesThrough() {
		return labels.Including(g.own)
	}
	for _, name := range f.labels {
		labels = labels.With(name, g.own.Get(name))
	}
	return labels
}

func (p *planner) newOutput(f *family, a *attempt, operands []*group, labels exposition.Labels) output {
	o := output{family: f, rule: a.rule, series: p.pairs.Series(f.desc, labels)}
	switch f.kind {
	case exposition.Summary:
		o.summary = operands[0].parts[0][0]
	case exposition.Histogram:
		o.histogram = newHistogramFold(operands[0].parts, a.scale)
		if p.options.AlignBuckets && f.grid != nil {
			o.histogram.alignTo(f.grid)
		}
	default:
		// The parts of a ratio add up; only a finished ratio takes the maximum.
		takesMax := f.takesMax && a.operands[len(a.operands)-1].operator != opDividedBy
		for i, m := range a.matches {
			o.terms = append(o.terms, newTerm(m, operands[i].parts, takesMax))
		}
	}
	return o
}
