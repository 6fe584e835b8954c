// Package mapping turns an engine's page into the unified schema. It does no I/O and keeps no time.
//
// Layers are parsed from files and combined into a Set. For the shape of a
// page, Set.Map makes a plan, which then gives the unified samples for any values
// of that shape.
package mapping

import (
	"fmt"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
	"github.com/inference-exporter/inference_exporter/mapping/selector"
	"github.com/inference-exporter/inference_exporter/mapping/version"
)

// The keys of the unified families that have a meaning to the code, and not only to the mappings.
const (
	Running    = "num_requests_running"
	Waiting    = "num_requests_waiting"
	InFlight   = "requests_in_flight"
	MaxRunning = "max_running_requests"
	Sleeping   = "engine_sleeping"
	Progress   = "progress"
	// httpResponses comes from an engine's web framework, even when its own metrics are off.
	httpResponses = "http_responses"

	requestSuccess     = "request_success"
	requestsFinished   = "requests_finished"
	promptTokens       = "prompt_tokens"
	generationTokens   = "generation_tokens"
	kvTransferSeconds  = "kv_transfer_seconds"
	kvTransferFailures = "kv_transfer_failures"
	replicaHosts       = "replica_hosts"
)

func isLoad(key string) bool { return key == Running || key == Waiting || key == InFlight }

// info is a family of constant gauges, which keep all their labels.
const info page.Type = "info"

// family is one unified metric.
type family struct {
	at yamlfile.Node
	// key is the name without the prefix, and without _total or _info.
	key string
	// unprefixed is set for a name in GPUStack's format that did not have its prefix.
	unprefixed bool
	kind       page.Type
	help       string
	labels     []string
	takesMax   bool
	minimum    *float64
	grid       []float64
	// layer counts the layers up to the one that declared it. It is 0 for a GPU family.
	layer int
	// Only GPU families have a maximum and a scope.
	maximum *float64
	scope   gpuScope

	// served is set once the layers are combined.
	served *sample.Family
}

func (f *family) passesThrough() bool { return f.kind == info || f.kind == page.Summary }

// operator is how an operand enters a rule's result.
type operator string

const (
	opFrom      operator = "from"
	opPlus      operator = "plus"
	opMinus     operator = "minus"
	opTimes     operator = "times"
	opDividedBy operator = "divided_by"
	// opRequires must be on the page, and adds nothing to the result.
	opRequires operator = "requires"
)

// operand is the values of some series or, with label set, the numbers in that label.
type operand struct {
	operator operator
	// selectors has several for a sum, of which any subset may be on the page.
	selectors []selector.Selector
	label     string
	// countsItems takes the label for a list joined by commas, and gives its length.
	countsItems bool
	// latest reads the label only of the series with the greatest value, which is a timestamp.
	latest bool
	// bound, if not nil, is that of the histogram's bucket whose count is read.
	bound *float64
}

func (o operand) String() string {
	var texts []string
	for _, s := range o.selectors {
		texts = append(texts, s.Text)
	}
	text := strings.Join(texts, ", ")
	if o.latest {
		text = "the latest " + text
	}
	switch {
	case len(o.selectors) > 1:
		return "the sum of any of " + text
	case o.bound != nil:
		return fmt.Sprintf("the bucket le=%g of %s", *o.bound, text)
	case o.countsItems:
		return fmt.Sprintf("the items in label %s of %s", o.label, text)
	case o.label != "":
		return fmt.Sprintf("label %s of %s", o.label, text)
	default:
		return text
	}
}

// shardUse says which shards a number that is the whole server's stands for.
type shardUse string

const (
	// eachShard repeats it for every shard, as for a limit.
	eachShard shardUse = "each"
	// allShards serves it once, as for a total. It has a shard's label only if there is just one.
	allShards shardUse = "all"
)

// rule is one way to fill a family.
type rule struct {
	at yamlfile.Node
	// operands start with the source, and the others follow in the order they apply.
	operands []operand
	versions *version.Range
	// shadowedBy has the ranges of GPUStack's format that come earlier and claim the same source.
	shadowedBy []*version.Range
	// unless turns the rule off while any of them matches a series.
	unless []selector.Selector
	// notOn are the roles whose series the rule leaves out.
	notOn []string
	// A series is served while one of onlyWhile holds, if there are any, and none of notWhile does.
	onlyWhile, notWhile []condition
	// adds is set for a part that the earlier rules leave out.
	adds         bool
	scale        float64
	subtractFrom *float64
	// anyBit or below, if given, turns the result into 1 or 0.
	anyBit    int64
	below     *float64
	shards    shardUse
	setLabels page.Labels
	mapLabels map[string]labelMap
	labels    labelMeanings
	note      string
}

// labelMap fills a family's label from an engine's label of another name, or with other values.
type labelMap struct {
	from   string
	values map[string]string
}

func (r *rule) sourceName() string { return r.operands[0].selectors[0].Name }

func (r *rule) source() string { return sourceKey(r.sourceName()) }

func (r *rule) String() string {
	text := r.operands[0].String()
	for _, o := range r.operands[1:] {
		if o.operator != opRequires {
			text += fmt.Sprintf(" %s %s", strings.ReplaceAll(string(o.operator), "_", " "), o)
		}
	}
	if r.scale != 1 {
		text += fmt.Sprintf(" scaled by %g", r.scale)
	}
	if r.subtractFrom != nil {
		text += fmt.Sprintf(" subtracted from %g", *r.subtractFrom)
	}
	if r.anyBit != 0 {
		text += fmt.Sprintf(" with any bit of %#x", r.anyBit)
	}
	if r.below != nil {
		text += fmt.Sprintf(" below %g", *r.below)
	}
	for _, label := range r.setLabels {
		text += fmt.Sprintf(" as %s=%q", label.Name, label.Value)
	}
	if r.versions != nil {
		text += fmt.Sprintf(" (versions %s)", r.versions.Text)
	}
	return text
}
