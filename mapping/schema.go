// Package mapping turns an engine's page into the unified schema. It does no I/O and keeps no time.
//
// Layers are parsed from files and combined into a Set. For the shape of a
// page, a Set makes a Plan, which then gives the unified metrics for any values
// of that shape.
package mapping

import (
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// info is a family of constant gauges, which keep all their labels.
const info exposition.Type = "info"

// family is one unified metric.
type family struct {
	at yamlfile.Node
	// key is the name without the prefix, and without _total or _info.
	key string
	// unprefixed is set for a name in GPUStack's format that did not have its prefix.
	unprefixed bool
	kind       exposition.Type
	help       string
	labels     []string
	takesMax   bool
	minimum    *float64
	grid       []float64

	// Set once the layers are combined.
	name string
	desc *prometheus.Desc
}

func (f *family) passesThrough() bool { return f.kind == info || f.kind == exposition.Summary }

// Runtime is what the mappings know about one kind of engine. It must not be changed.
type Runtime struct {
	// Name is the value of the runtime label.
	Name string
	// Path is where the metrics are.
	Path string
	// Enable says how to turn the metrics on.
	Enable string
	// State, if not nil, is asked before the metrics, which would wake the engine.
	State *StateRoute
	// VersionRoutes are tried in order.
	VersionRoutes []VersionRoute

	detect, detectFallback []selector
	prefixes               []string
	unnamedModel           string
	addon                  bool
	labels                 labelRoles
	// rules are by family key, in order of preference.
	rules map[string][]*rule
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

// labelRoles says what an engine's labels mean. A nil list is inherited; an empty one is not.
type labelRoles struct {
	Model     []string `yaml:"model"`
	Shard     []string `yaml:"shard"`
	Role      []string `yaml:"role"`
	Copies    []string `yaml:"copies"`
	FixedRole string   `yaml:"fixed_role"`
}

func (l labelRoles) over(base labelRoles) labelRoles {
	l.Model, l.Shard = listOr(l.Model, base.Model), listOr(l.Shard, base.Shard)
	l.Copies = listOr(l.Copies, base.Copies)
	if l.Role == nil && l.FixedRole == "" {
		l.Role, l.FixedRole = base.Role, base.FixedRole
	}
	return l
}

func listOr[Item any](given, inherited []Item) []Item {
	if given == nil {
		return inherited
	}
	return given
}

// operator is how an operand enters a rule's result.
type operator string

const (
	opFrom      operator = "from"
	opPlus      operator = "plus"
	opMinus     operator = "minus"
	opTimes     operator = "times"
	opDividedBy operator = "divided_by"
)

// operand is the values of a selector or, with label set, the numbers in that label.
type operand struct {
	operator operator
	selector selector
	label    string
}

func (o operand) String() string {
	if o.label != "" {
		return fmt.Sprintf("label %s of %s", o.label, o.selector.text)
	}
	return o.selector.text
}

// rule is one way to fill a family.
type rule struct {
	at yamlfile.Node
	// operands start with the source, and the others follow in the order they apply.
	operands []operand
	versions *versionRange
	// unless has the ranges of GPUStack's format that come earlier and claim the same source.
	unless    []*versionRange
	scale     float64
	setLabels exposition.Labels
	mapLabels map[string]labelMap
	labels    labelRoles
	note      string
}

// labelMap fills a family's label from an engine's label of another name, or with other values.
type labelMap struct {
	from   string
	values map[string]string
}

func (r *rule) source() string { return sourceKey(r.operands[0].selector.name) }

func (r *rule) String() string {
	text := r.operands[0].String()
	for _, o := range r.operands[1:] {
		text += fmt.Sprintf(" %s %s", strings.ReplaceAll(string(o.operator), "_", " "), o)
	}
	if r.scale != 1 {
		text += fmt.Sprintf(" scaled by %g", r.scale)
	}
	for _, label := range r.setLabels {
		text += fmt.Sprintf(" as %s=%q", label.Name, label.Value)
	}
	if r.versions != nil {
		text += fmt.Sprintf(" (versions %s)", r.versions.text)
	}
	return text
}
