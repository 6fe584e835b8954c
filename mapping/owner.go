package mapping

import (
	"cmp"
	"slices"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/selector"
)

// A request belongs to the engine that makes its last token. Every other server that it passes through would count it
// again, so those serve their totals as forwarded. Each target decides this alone, so it holds across exporters.

// The keys of the families that take what a server does not own, and the labels that tell their parts apart.
const (
	ForwardedRequests = "forwarded_requests"
	ForwardedTokens   = "forwarded_tokens"
	OutcomeLabel      = "outcome"
	KindLabel         = "kind"
)

var (
	// ownersFamilies count requests, their tokens and their sizes.
	ownersFamilies = []string{
		"requests_received", requestsFinished, requestSuccess, "request_failures", "requests_unsuccessful", "requests_aborted", "requests_rejected",
		httpResponses, promptTokens, "prompt_tokens_cached", generationTokens, "request_prompt_tokens", "request_generation_tokens",
		"request_prefill_kv_computed_tokens", "request_params_n", "request_params_max_tokens",
	}
	// enginesFamilies are true of a prefill server too, but a frontend could only repeat them.
	enginesFamilies = []string{
		Running, Waiting, "num_requests_waiting_by_reason", "num_requests_swapped", MaxRunning, "request_preemptions",
		"prompt_tokens_computed", "kv_cache_capacity_tokens", "prefix_cache_queries", "prefix_cache_hits", "external_cache_queries", "external_cache_hits",
	}
)

// forwarding fills a family with what a server gave up of another.
type forwarding struct {
	// from adds up, and only with the label of where, if that is given.
	from  []string
	where page.Label
	as    page.Label
	// replaces is the value of the label that this one stands in for, if that is not its own.
	replaces string
}

func outcome(value string) page.Label { return page.Label{Name: OutcomeLabel, Value: value} }

// forwardings are by the family that they fill. For each value of its label, the first that a server has wins.
var forwardings = map[string][]forwarding{
	InFlight: {{from: []string{Running, Waiting}}},
	ForwardedRequests: {
		{from: []string{requestSuccess}, as: outcome("success")},
		{from: []string{requestsFinished}, as: outcome("finished"), replaces: "success"},
		{from: []string{"request_failures"}, as: outcome("failure")},
		{from: []string{httpResponses}, where: page.Label{Name: statusClassLabel, Value: "5xx"}, as: outcome("failure")},
		{from: []string{requestsFinished}, where: page.Label{Name: "finished_reason", Value: "error"}, as: outcome("failure")},
		{from: []string{"requests_unsuccessful"}, as: outcome("unsuccessful")},
		{from: []string{"requests_aborted"}, as: outcome("aborted")},
		{from: []string{"requests_rejected"}, as: outcome("rejected")},
	},
	ForwardedTokens: {
		{from: []string{promptTokens}, as: page.Label{Name: KindLabel, Value: "prompt"}},
		{from: []string{generationTokens}, as: page.Label{Name: KindLabel, Value: "generation"}},
	},
}

// forwarderRules say which of a server's models only pass requests on to another of them.
type forwarderRules struct {
	// Models select series that name such a model, and Except those that name one which is none after all.
	Models []selector.Selector `yaml:"models"`
	Except []selector.Selector `yaml:"except"`
}

func (p *planner) findForwarders() {
	p.forwarders = map[string]bool{}
	mark := func(selectors []selector.Selector, forwards bool) {
		for _, series := range p.matchAny(selectors...).series {
			p.forwarders[p.modelOf(series.labels, p.Runtime.Labels)] = forwards
		}
	}
	mark(p.Runtime.Forwarders.Models, true)
	mark(p.Runtime.Forwarders.Except, false)
}

// whyNotOwn returns "" if the series may be served in this family.
func (p *planner) whyNotOwn(f *family, id seriesID) string {
	isTotal := slices.Contains(ownersFamilies, f.key)
	switch role := naming.Role(id.role); {
	case !isTotal && !slices.Contains(enginesFamilies, f.key):
		return ""
	case role == naming.FrontendRole:
		return "the engines behind a frontend count the same requests"
	case p.forwarders[id.model] && isTotal:
		return "these models only pass requests on to another model, which counts the same requests"
	case role == naming.PrefillRole && isTotal:
		return "the decode server counts the same requests as a prefill server"
	default:
		return ""
	}
}

// givenUp is a series that a server does not own.
type givenUp struct {
	output
	id  seriesID
	why string
	// movedTo is the family that took it, if any did.
	movedTo *family
}

// fillFromGivenUp fills a family that no rule has with what the earlier families gave up.
func (p *planner) fillFromGivenUp(f *family) {
	// Not by shard, since one source may be for each shard and the next for the whole server.
	type place struct{ model, role, value string }
	taken := map[place]bool{}
	for _, how := range forwardings[f.key] {
		var ids []seriesID
		parts := map[seriesID][]output{}
		for _, given := range p.givenUp {
			id := given.id
			id.familyLabels = ""
			if !how.takes(given) || taken[place{id.model, id.role, cmp.Or(how.replaces, how.as.Value)}] {
				continue
			}
			if parts[id] == nil {
				ids = append(ids, id)
			}
			parts[id], given.movedTo = append(parts[id], given.output), cmp.Or(given.movedTo, f)
		}
		for _, id := range ids {
			taken[place{id.model, id.role, how.as.Value}] = true
			p.add(newSum(f, p.labelsOf(f, id, page.Labels{}.With(how.as.Name, how.as.Value)), parts[id]), id)
		}
	}
}

func (how forwarding) takes(given *givenUp) bool {
	return slices.Contains(how.from, given.family.key) && given.family.kind.IsScalar() &&
		given.series.Labels.Get(how.where.Name) == how.where.Value
}
