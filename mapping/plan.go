package mapping

import (
	"cmp"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
	"github.com/inference-exporter/inference_exporter/mapping/version"
)

// Engine is what is known about an engine apart from its page.
type Engine struct {
	// Runtime is one of the Set's, or nil if the page was not recognised.
	Runtime *Runtime
	// Version is empty if it is unknown.
	Version string
	// Model stands in where the page names none.
	Model string
	// Role stands in where neither the page nor Labels name one.
	Role string
	// Labels go on every series.
	Labels page.Labels
	// MaxRunningRequests, and after it Flags, give each shard's limit where the engine does not say.
	MaxRunningRequests int
	Flags              []launch.Flag
	// Objectives are tried in order for each model.
	Objectives []Objective

	// prices are for a GPU source.
	prices []Price
}

func (e Engine) equal(other Engine) bool {
	return e.Runtime == other.Runtime && e.Version == other.Version && e.Model == other.Model && e.Role == other.Role &&
		e.MaxRunningRequests == other.MaxRunningRequests && slices.Equal(e.Labels, other.Labels) &&
		slices.Equal(e.Flags, other.Flags) && slices.Equal(e.Objectives, other.Objectives) && slices.Equal(e.prices, other.prices)
}

// flag is the zero Flag if the engine's launch does not give this one.
func (e Engine) flag(key string) launch.Flag {
	for _, flag := range e.Flags {
		if flag.Runtime == e.Runtime.Name && flag.Key == key {
			return flag
		}
	}
	return launch.Flag{}
}

// plan says which lines of a page feed which unified series. It is immutable.
type plan struct {
	set    *Set
	shape  *page.Shape
	engine Engine
	// outputs are in the order of their families.
	outputs []output
	// forHistory are not served.
	forHistory []output
	// estimated are the series that the history gives values.
	estimated []*sample.Series
	// points is the number of buckets and quantiles of all outputs.
	points int
	memory int64
	// growing are the slots of the counters, and of the histograms' counts, that feed an output.
	growing []page.Slot
	// model is the page's only one, if it has just one.
	model       string
	follower    bool
	lackingCore []*family
	warnings    []string
	// gpus is nil for an engine's page.
	gpus *gpuPlan
	// err is set, and there are no outputs, if the page is past a limit.
	err error
}

// newPlan decides how pages of this shape are mapped.
func (s *Set) newPlan(shape *page.Shape, engine Engine) *plan {
	planned := s.runPlanner(shape, engine)
	if planned.err != nil {
		return &plan{set: s, shape: shape, engine: engine, err: planned.err}
	}
	// Cloned, because the plan outlives the spare capacity.
	plan := &plan{set: s, shape: shape, engine: engine, outputs: slices.Clone(planned.outputs), model: planned.defaultModel, gpus: planned.gpus}
	plan.follower, plan.lackingCore, plan.warnings = planned.isFollower(), planned.lackingCore(s), planned.warnings
	plan.forHistory, plan.estimated = planned.planForHistory(), planned.planEstimates(s)
	for i := range plan.outputs {
		plan.points += len(plan.outputs[i].series.Bounds)
		plan.memory += plan.outputs[i].memory()
		plan.outputs[i].eachCount(func(in input) { plan.growing = append(plan.growing, in.growingSlot(in.Series)) })
	}
	return plan
}

// fits reports whether the plan is the one that these arguments would give.
func (p *plan) fits(set *Set, shape *page.Shape, engine Engine) bool {
	return p != nil && p.set == set && p.shape == shape && p.engine.equal(engine)
}

// planner holds what is needed only while a plan is made, and the reasons that Explain shows.
type planner struct {
	Engine
	options Options
	version version.Version
	sources sources
	addons  []*Runtime
	// gpus is nil for an engine's page.
	gpus *gpuPlan
	// The page's only model and role, for the series that name none.
	defaultModel, defaultRole string

	attempts map[*family][]*attempt
	// shards are those that have the family shardsFrom, which is one of load.
	shards     []seriesID
	shardsFrom *family
	// forwarders are the models that only pass requests on.
	forwarders map[string]bool
	givenUp    []*givenUp
	// hasFirstRank is by shard. leftToAnotherHost is set once a series of any other shard has been left out.
	hasFirstRank      map[string]bool
	leftToAnotherHost bool
	warnings          []string
	// parsedLabels has the labels of a family's series, by position, for all the rules that read it.
	parsedLabels map[*page.Family][]page.Labels
	// labelSets lets the series share their labels, which mostly repeat.
	labelSets    map[string]sample.Labels
	sharedShards map[sample.Shard]*sample.Shard
	outputs      []output
	// familyStart is the position of the last family's first output.
	familyStart int
	// err is the limit that the page is past. The rest of the planning is then skipped.
	err error
}

func (s *Set) runPlanner(shape *page.Shape, engine Engine) *planner {
	p := &planner{Engine: engine, options: s.options, version: version.Parse(engine.Version)}
	if engine.Runtime == nil || shape == nil {
		return p
	}
	p.sources = newSources(shape, engine.Runtime)
	p.attempts, p.sharedShards = map[*family][]*attempt{}, map[sample.Shard]*sample.Shard{}
	p.labelSets, p.parsedLabels = map[string]sample.Labels{}, map[*page.Family][]page.Labels{}
	if engine.Runtime.gpu != nil {
		p.planGPUs(shape, s.families)
		return p
	}
	p.Labels = p.Labels.With(naming.RuntimeLabel, engine.Runtime.Name)
	p.addons = s.addonsOn(shape, engine.Runtime)
	for _, runtime := range append([]*Runtime{engine.Runtime}, p.addons...) {
		for _, f := range s.families {
			for _, r := range runtime.rules[f.key] {
				p.attempts[f] = append(p.attempts[f], p.try(f, r, r.labels.over(runtime.Labels)))
			}
		}
	}
	p.chooseDefaults()
	p.findForwarders()
	p.findFirstRanks(shape)
	for _, f := range s.families {
		before := len(p.outputs)
		p.fill(f)
		if len(p.outputs) == before && f.kind.IsScalar() {
			p.fillFromGivenUp(f)
			p.fillFromSettings(f)
		}
	}
	return p
}

// chooseDefaults looks only at the series that rules use: an add-on's or a web framework's labels may mean something else.
func (p *planner) chooseDefaults() {
	models, roles := map[string]bool{}, map[string]bool{}
	for _, attempts := range p.attempts {
		for _, a := range attempts {
			for _, series := range a.sourceSeries {
				if model := p.modelOf(series.labels, a.meanings); model != "" {
					models[model] = true
				}
				if role := series.labels.First(a.meanings.Role); role != "" {
					roles[naming.Role(role)] = true
				}
			}
		}
	}
	if len(models) == 0 {
		models[p.Model] = true
	}
	p.defaultModel = cmp.Or(onlyKey(models), p.Labels.Get(naming.ModelLabel))
	p.defaultRole = cmp.Or(onlyKey(roles), p.Labels.Get(naming.RoleLabel), p.Role)
}

func onlyKey(set map[string]bool) string {
	for key := range set {
		if len(set) == 1 {
			return key
		}
	}
	return ""
}

// warn keeps a sentence for the log and the status page, once.
func (p *planner) warn(text string) {
	const most = 10
	if text != "" && len(p.warnings) < most && !slices.Contains(p.warnings, text) {
		p.warnings = append(p.warnings, text)
	}
}

// wholeServer is the series of a number that names no model, shard or role.
func (p *planner) wholeServer() seriesID {
	return seriesID{model: p.defaultModel, role: cmp.Or(naming.Role(p.Runtime.Labels.FixedRole), p.defaultRole)}
}

func (p *planner) labelsOf(f *family, id seriesID, familyLabels page.Labels) sample.Labels {
	if id.gpu != nil {
		return p.gpuLabels(id.gpu, familyLabels)
	}
	labels := p.Labels.With(naming.ShardLabel, id.shard).With(naming.RoleLabel, id.role)
	if given := labels.Get(naming.ModelLabel); given == "" {
		labels = labels.With(naming.ModelLabel, id.model)
	} else if given != id.model {
		labels = labels.With(naming.ServedModelLabel, id.model)
	}
	if f.passesThrough() {
		return p.share(labels.Including(familyLabels))
	}
	for _, name := range f.labels {
		labels = labels.With(name, familyLabels.Get(name))
	}
	return p.share(labels)
}

func (p *planner) share(labels page.Labels) sample.Labels {
	rendered := sample.NewLabels(labels)
	if known, found := p.labelSets[rendered.String()]; found {
		return known
	}
	own := func(name string) string { return strings.Clone(labels.Get(name)) }
	shard := sample.Shard{Model: own(naming.ModelLabel), ServedModel: own(naming.ServedModelLabel), Engine: own(naming.ShardLabel), Role: own(naming.RoleLabel)}
	rendered.Shard = cmp.Or(p.sharedShards[shard], &shard)
	p.labelSets[rendered.String()], p.sharedShards[shard] = rendered, rendered.Shard
	return rendered
}
