package mapping

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping/gpupage"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
	"github.com/inference-exporter/inference_exporter/mapping/selector"
)

// Runtime is what the mappings know about one kind of engine. It must not be changed.
type Runtime struct {
	// Name is the value of the runtime label.
	Name       string
	sharedKeys `yaml:",inline"`
	// DetectFallback is tried once no runtime's Detect has matched.
	DetectFallback []selector.Selector `yaml:"detect_fallback"`
	// Addon is set for metrics that stand beside another runtime's on one page.
	Addon bool `yaml:"addon"`
	// Path is where the metrics are.
	Path string `yaml:"path"`
	// NoMetrics is set for a runtime that has no metrics page. The first of its JSONRoutes stands in for one.
	NoMetrics bool `yaml:"no_metrics"`
	// Enable says how to turn the metrics on.
	Enable string `yaml:"enable"`
	// State, if not nil, is asked before the metrics, which would wake the engine.
	State *StateRoute `yaml:"state"`
	// VersionRoutes are tried in order.
	VersionRoutes []VersionRoute `yaml:"version"`
	// JSONRoutes have numbers that the metrics page lacks.
	JSONRoutes []JSONRoute
	// StartTime says where the engine tells when it started.
	StartTime StartTime `yaml:"start_time"`
	// UnnamedModel is what the engine calls a model that has no name.
	UnnamedModel string         `yaml:"unnamed_model"`
	Labels       labelMeanings  `yaml:"labels"`
	Forwarders   forwarderRules `yaml:"forwarders"`
	FirstRank    firstRankRules `yaml:"first_rank"`
	Launch       launch.Runtime `yaml:",inline"`
	Live         Live
	Capacity     CapacityRules

	// rules are by family key, in order of preference.
	rules map[string][]*rule
	// whyAbsent says, by family key, why the engine may not have a family and what to do.
	whyAbsent map[string]string
	// rulesRemovedIn says, by family key, where rules were taken away. Others may be left.
	rulesRemovedIn map[string]string
	// gpu is set for a GPU source, which is no target's runtime.
	gpu *gpupage.Traits
}

// sharedKeys are those that a GPU source has too.
type sharedKeys struct {
	Detect   []selector.Selector `yaml:"detect"`
	Prefixes []string            `yaml:"prefixes"`
	// Core has the keys of the families whose absence is worth an alert. An entry such as a|b asks for either.
	Core []string `yaml:"core"`
	// Notes say when and how finely its numbers are counted.
	Notes []string `yaml:"notes"`
}

// StateRoute is a JSON route that tells whether the engine sleeps, without waking it.
type StateRoute struct {
	Path string `yaml:"path"`
	// Sleeping is the field that is true while the engine sleeps.
	Sleeping string `yaml:"sleeping"`
	// Query is added to any URL that has a query, so that a router does not load the model it names.
	Query string `yaml:"query"`
	// Unloaded is the text with which a router then refuses to speak of a model that is not loaded.
	Unloaded string `yaml:"unloaded"`
	// Router is nil for a runtime that has none.
	Router *RouterRoute `yaml:"router"`
}

// VersionRoute is a JSON route that holds the engine's version. Fields of nested objects are joined by dots.
type VersionRoute struct {
	Path  string `yaml:"path"`
	Field string `yaml:"field"`
	// Model is the field that names the model, for engines whose metrics do not.
	Model string `yaml:"model"`
}

// StartTime is a value that changes with each start of an engine. A header, if the reply has it, wins over the metric.
type StartTime struct {
	Metric string `yaml:"metric"`
	Header string `yaml:"header"`
}

// UsualPath is where a runtime's metrics are, unless the mappings say otherwise.
const UsualPath = "/metrics"

// DefaultStartTimeMetric is what Prometheus's client libraries serve.
const DefaultStartTimeMetric = "process_start_time_seconds"

// labelMeanings says what an engine's labels mean. A nil list is inherited; an empty one is not.
type labelMeanings struct {
	Model []string `yaml:"model"`
	// Shard may have entries such as a|b, for the first of those labels that has a value.
	Shard     []string `yaml:"shard"`
	Role      []string `yaml:"role"`
	Copies    []string `yaml:"copies"`
	FixedRole string   `yaml:"fixed_role"`
}

func (l labelMeanings) over(base labelMeanings) labelMeanings {
	l.Model = listOr(l.Model, base.Model)
	l.Shard = listOr(l.Shard, base.Shard)
	l.Copies = listOr(l.Copies, base.Copies)
	if l.Role == nil && l.FixedRole == "" {
		l.Role, l.FixedRole = base.Role, base.FixedRole
	}
	return l
}

func (l labelMeanings) shardLabels() []string { return strings.Split(strings.Join(l.Shard, "|"), "|") }

func listOr(given, inherited []string) []string {
	if given == nil {
		return inherited
	}
	return given
}

// readsAPage reports whether a later layer has given rules for a metrics page to a runtime that was said to have none.
func (r *Runtime) readsAPage() bool {
	for _, rules := range r.rules {
		if slices.ContainsFunc(rules, func(given *rule) bool { return r.routeGiving(given.sourceName()) == nil }) {
			return true
		}
	}
	return false
}

// ruleKeys are the keys of a runtime or a GPU source that say which one it is, and how it fills the families.
type ruleKeys struct {
	Name    string        `yaml:"name"`
	Metrics yamlfile.Node `yaml:"metrics"`
	Absent  yamlfile.Node `yaml:"absent"`
}

// applyRuntime decodes an item of a file's runtimes onto what earlier layers said, so the keys that it leaves out stay.
func (s *Set) applyRuntime(r *Runtime, at yamlfile.Node) (err error) {
	r.forgetWhatIsReplaced(at)
	spec := struct {
		ruleKeys `yaml:",inline"`
		Runtime  Runtime       `yaml:",inline"`
		JSON     yamlfile.Node `yaml:"json"`
		Live     yamlfile.Node `yaml:"live"`
		Capacity yamlfile.Node `yaml:"capacity"`
	}{Runtime: *r}
	err = cmp.Or(at.Decode(&spec), checkRuntime(at), s.checkCore(at.Key("core")),
		spec.Runtime.Live.update(at.Key("live")), spec.Runtime.Capacity.update(at.Key("capacity")))
	if err != nil {
		return err
	}
	if *r = spec.Runtime; !spec.JSON.IsEmpty() {
		if r.JSONRoutes, err = parseEach(spec.JSON, parseJSONRoute); err != nil {
			return err
		}
	}
	if r.NoMetrics && (len(r.JSONRoutes) == 0 || r.JSONRoutes[0].When != EachScrape) {
		return at.Errorf("with no_metrics, the first route under json must have when: scrape")
	}
	return s.applyRules(r, spec.ruleKeys)
}

// forgetWhatIsReplaced clears the settings that a later layer replaces whole, and not key by key.
func (r *Runtime) forgetWhatIsReplaced(at yamlfile.Node) {
	gives := func(at yamlfile.Node, keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return !at.Key(key).IsEmpty() })
	}
	if gives(at, "state") {
		r.State = nil
	}
	if gives(at.Key("start_time"), "metric", "header") {
		r.StartTime = StartTime{}
	}
	if gives(at.Key("flags"), MaxRunning) {
		r.Launch.Flags.MaxRunning = nil
	}
	if gives(at.Key("flags"), replicaHosts) {
		r.Launch.Flags.Hosts = nil
	}
	if gives(at.Key("labels"), "role", "fixed_role") {
		r.Labels.Role, r.Labels.FixedRole = nil, ""
	}
	r.NoMetrics = r.NoMetrics && !gives(at, "path", "detect", "detect_fallback")
}

func (s *Set) applyRules(r *Runtime, keys ruleKeys) error {
	for i, note := range r.Notes {
		r.Notes[i] = oneLine(note)
	}
	return cmp.Or(
		s.eachFamilyIn(keys.Metrics, func(f *family, at yamlfile.Node) (err error) {
			r.rules[f.key], err = parseEach(at, parseRule)
			delete(r.rulesRemovedIn, f.key)
			if len(r.rules[f.key]) == 0 {
				r.rulesRemovedIn[f.key] = at.Place()
			}
			return err
		}),
		s.eachFamilyIn(keys.Absent, func(f *family, at yamlfile.Node) error {
			r.whyAbsent[f.key] = oneLine(at.Text())
			return at.Decode(new(string))
		}),
	)
}

// turnedOffIn is the place that took away a family's rules, or empty if it has some or never had any.
func (r *Runtime) turnedOffIn(key string) string {
	if len(r.rules[key]) > 0 {
		return ""
	}
	return r.rulesRemovedIn[key]
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func checkRuntime(at yamlfile.Node) error {
	return cmp.Or(
		checkName(at.Key("name")),
		at.Key("path").Each(checkPath),
		checkLabelMeanings(at.Key("labels")),
		at.Key("first_rank").Key("labels").Each(checkLabelName),
		launch.CheckRules(at.Key("discover")),
		at.Key("state").Each(func(route yamlfile.Node) error { return checkRoute(route, "sleeping") }),
		at.Key("state").Key("router").Each(checkRouterRoute),
		at.Key("version").Each(func(route yamlfile.Node) error { return checkRoute(route, "field") }),
	)
}

func checkRoute(at yamlfile.Node, fieldKey string) error {
	if at.Key(fieldKey).Text() == "" {
		return at.Errorf("%s is missing", fieldKey)
	}
	if _, err := url.ParseQuery(at.Key("query").Text()); err != nil {
		return at.Key("query").Errorf("%w", err)
	}
	return checkPath(at.Key("path"))
}

func checkLabelMeanings(at yamlfile.Node) error {
	if _, err := parseEach(at.Key("fixed_role"), parseRole); err != nil {
		return err
	}
	for _, key := range []string{"model", "role", "copies"} {
		if err := at.Key(key).Each(checkLabelName); err != nil {
			return err
		}
	}
	return at.Key("shard").Each(func(entry yamlfile.Node) error {
		for name := range strings.SplitSeq(entry.Text(), "|") {
			if err := naming.CheckLabelName(name); err != nil {
				return entry.Wrap(err)
			}
		}
		return nil
	})
}

// Runtimes lists the runtimes that a target can have.
func (s *Set) Runtimes() []*Runtime {
	return slices.DeleteFunc(slices.Clone(s.runtimes), func(r *Runtime) bool { return r.Addon && r.DetectFallback == nil })
}

// Launches reads how the engines of all runtimes are started.
func (s *Set) Launches() launch.Reader { return s.launches }

// Runtime returns the runtime of this name, in any letter case, or nil.
func (s *Set) Runtime(name string) *Runtime {
	for _, runtime := range s.runtimes {
		if strings.EqualFold(runtime.Name, strings.TrimSpace(name)) {
			return runtime
		}
	}
	return nil
}

// declareRuntime returns the runtime of this name, which it adds if there is none.
func (s *Set) declareRuntime(name string) *Runtime {
	r := s.Runtime(name)
	if r == nil {
		r = &Runtime{
			Name: name, Launch: launch.Runtime{Name: name}, Path: UsualPath, StartTime: StartTime{Metric: DefaultStartTimeMetric},
			rules: map[string][]*rule{}, whyAbsent: map[string]string{}, rulesRemovedIn: map[string]string{},
		}
		s.runtimes = append(s.runtimes, r)
	}
	return r
}
