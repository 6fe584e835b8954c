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
	Name string
	// Path is where the metrics are.
	Path string
	// NoMetrics is set for a runtime that has no metrics page. The first of its JSONRoutes stands in for one.
	NoMetrics bool
	// Enable says how to turn the metrics on.
	Enable string
	// State, if not nil, is asked before the metrics, which would wake the engine.
	State *StateRoute
	// VersionRoutes are tried in order.
	VersionRoutes []VersionRoute
	// JSONRoutes have numbers that the metrics page lacks.
	JSONRoutes []JSONRoute
	// StartTime says where the engine tells when it started.
	StartTime StartTime
	// Notes say what no rule can correct.
	Notes  []string
	Live   Live
	Launch launch.Runtime

	detect, detectFallback []selector.Selector
	prefixes               []string
	unnamedModel           string
	addon                  bool
	labels                 labelMeanings
	// rules are by family key, in order of preference.
	rules map[string][]*rule
	// whyAbsent says, by family key, why the engine may not have a family and what to do.
	whyAbsent map[string]string
	// gpu is set for a GPU source, which is no target's runtime.
	gpu *gpupage.Traits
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

// DefaultStartTimeMetric is what Prometheus's client libraries serve.
const DefaultStartTimeMetric = "process_start_time_seconds"

// labelMeanings says what an engine's labels mean. A nil list is inherited; an empty one is not.
type labelMeanings struct {
	Model     []string `yaml:"model"`
	Shard     []string `yaml:"shard"`
	Role      []string `yaml:"role"`
	Copies    []string `yaml:"copies"`
	FixedRole string   `yaml:"fixed_role"`
}

func (l labelMeanings) over(base labelMeanings) labelMeanings {
	l.Model = yamlfile.ListOr(l.Model, base.Model)
	l.Shard = yamlfile.ListOr(l.Shard, base.Shard)
	l.Copies = yamlfile.ListOr(l.Copies, base.Copies)
	if l.Role == nil && l.FixedRole == "" {
		l.Role, l.FixedRole = base.Role, base.FixedRole
	}
	return l
}

func newRuntime(name string) *Runtime {
	return &Runtime{
		Name: name, Launch: launch.Runtime{Name: name}, Path: "/metrics", StartTime: StartTime{Metric: DefaultStartTimeMetric},
		rules: map[string][]*rule{}, whyAbsent: map[string]string{},
	}
}

// update takes over the keys that a later layer gives.
func (r *Runtime) update(edit Runtime) {
	r.Path = cmp.Or(edit.Path, r.Path)
	r.NoMetrics = edit.NoMetrics || r.NoMetrics && edit.Path == "" && edit.detect == nil && edit.detectFallback == nil
	r.Enable = cmp.Or(edit.Enable, r.Enable)
	r.State = cmp.Or(edit.State, r.State)
	r.VersionRoutes = yamlfile.ListOr(edit.VersionRoutes, r.VersionRoutes)
	r.JSONRoutes = yamlfile.ListOr(edit.JSONRoutes, r.JSONRoutes)
	r.StartTime = cmp.Or(edit.StartTime, r.StartTime)
	r.Notes = yamlfile.ListOr(edit.Notes, r.Notes)
	r.detect = yamlfile.ListOr(edit.detect, r.detect)
	r.detectFallback = yamlfile.ListOr(edit.detectFallback, r.detectFallback)
	r.prefixes = yamlfile.ListOr(edit.prefixes, r.prefixes)
	r.unnamedModel = cmp.Or(edit.unnamedModel, r.unnamedModel)
	r.addon = r.addon || edit.addon
	r.labels = edit.labels.over(r.labels)
	r.Launch.Update(edit.Launch)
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

// runtimeEdit declares a runtime, or changes the keys that it gives.
type runtimeEdit struct {
	Runtime
	at       yamlfile.Node
	families []familyRules
	absences []yamlfile.Entry
	live     liveEdit
}

type familyRules struct {
	name  yamlfile.Node
	rules []*rule
}

// runtimeSpec is an item of a file's runtimes.
type runtimeSpec struct {
	Name           string              `yaml:"name"`
	Detect         []selector.Selector `yaml:"detect"`
	DetectFallback []selector.Selector `yaml:"detect_fallback"`
	Addon          bool                `yaml:"addon"`
	Path           string              `yaml:"path"`
	NoMetrics      bool                `yaml:"no_metrics"`
	Enable         string              `yaml:"enable"`
	State          *StateRoute         `yaml:"state"`
	Version        []VersionRoute      `yaml:"version"`
	JSON           yamlfile.Node       `yaml:"json"`
	StartTime      StartTime           `yaml:"start_time"`
	Flags          launch.FlagRules    `yaml:"flags"`
	Discover       launch.Rules        `yaml:"discover"`
	Prefixes       []string            `yaml:"prefixes"`
	UnnamedModel   string              `yaml:"unnamed_model"`
	Labels         labelMeanings       `yaml:"labels"`
	Notes          []string            `yaml:"notes"`
	Absent         yamlfile.Node       `yaml:"absent"`
	Live           yamlfile.Node       `yaml:"live"`
	Metrics        yamlfile.Node       `yaml:"metrics"`
}

func parseRuntime(at yamlfile.Node) (runtimeEdit, error) {
	var spec runtimeSpec
	if err := at.Decode(&spec); err != nil {
		return runtimeEdit{}, err
	}
	if err := checkRuntime(at); err != nil {
		return runtimeEdit{}, err
	}
	edit := runtimeEdit{at: at.Position(), Runtime: Runtime{
		Name: spec.Name, Path: spec.Path, NoMetrics: spec.NoMetrics, Enable: spec.Enable,
		State: spec.State, VersionRoutes: spec.Version, StartTime: spec.StartTime, Notes: spec.Notes,
		detect: spec.Detect, detectFallback: spec.DetectFallback, addon: spec.Addon,
		prefixes: spec.Prefixes, unnamedModel: spec.UnnamedModel, labels: spec.Labels,
		Launch: launch.Runtime{Discover: spec.Discover, Flags: spec.Flags},
	}}
	var err error
	if edit.JSONRoutes, err = parseJSONRoutes(spec.JSON); err != nil {
		return runtimeEdit{}, err
	}
	if edit.live, err = parseLive(spec.Live); err != nil {
		return runtimeEdit{}, err
	}
	if err := edit.parseShared(spec.Metrics, spec.Absent); err != nil {
		return runtimeEdit{}, err
	}
	return edit, nil
}

// parseShared reads what runtimes and GPU sources both have.
func (e *runtimeEdit) parseShared(metrics, absent yamlfile.Node) (err error) {
	for i, note := range e.Notes {
		e.Notes[i] = oneLine(note)
	}
	if e.absences, err = absent.Entries(); err != nil {
		return err
	}
	entries, err := metrics.Entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		rules, err := parseRules(entry.Value)
		if err != nil {
			return err
		}
		e.families = append(e.families, familyRules{entry.Key, rules})
	}
	return nil
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func checkRuntime(at yamlfile.Node) error {
	if err := naming.CheckName(at.Key("name").Text()); err != nil {
		return at.Key("name").Errorf("%w", err)
	}
	return cmp.Or(
		at.Key("path").Each(checkPath),
		checkLabelMeanings(at.Key("labels")),
		launch.CheckRules(at.Key("discover")),
		at.Key("state").Each(func(route yamlfile.Node) error { return checkRoute(route, "sleeping") }),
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
	if fixed := at.Key("fixed_role"); !fixed.IsEmpty() && naming.Role(fixed.Text()) == "" {
		return fixed.Errorf("expected frontend, prefill or decode")
	}
	for _, key := range []string{"model", "shard", "role", "copies"} {
		if err := at.Key(key).Each(checkLabelName); err != nil {
			return err
		}
	}
	return nil
}

func (e *runtimeEdit) apply(s *Set) error {
	runtime := s.editRuntime(e.Runtime)
	if runtime.NoMetrics && (len(runtime.JSONRoutes) == 0 || runtime.JSONRoutes[0].When != EachScrape) {
		return e.at.Errorf("a runtime with no_metrics needs a first route under json that has when: scrape")
	}
	for _, given := range e.families {
		family, err := s.declaredFamily(given.name)
		if err != nil {
			return err
		}
		runtime.rules[family.key] = given.rules
	}
	for _, given := range e.absences {
		family, err := s.declaredFamily(given.Key)
		if err != nil {
			return err
		}
		var why string
		if err := given.Value.Decode(&why); err != nil {
			return err
		}
		runtime.whyAbsent[family.key] = oneLine(why)
	}
	runtime.Live.update(e.live)
	return nil
}

// Runtimes lists the runtimes that a target can have.
func (s *Set) Runtimes() []*Runtime {
	return slices.DeleteFunc(slices.Clone(s.runtimes), func(r *Runtime) bool { return r.addon && r.detectFallback == nil })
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

func (s *Set) editRuntime(edit Runtime) *Runtime {
	r := s.Runtime(edit.Name)
	if r == nil {
		r = newRuntime(edit.Name)
		s.runtimes = append(s.runtimes, r)
	}
	r.update(edit)
	return r
}
