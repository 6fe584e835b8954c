package mapping

import (
	"slices"

	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/selector"
)

// firstRankRules are for an engine on several hosts, each of which serves the copies that its own ranks have.
// A shard is served only from the page that has its first rank.
type firstRankRules struct {
	// Labels are those that number the ranks. A series with none of them is no rank's.
	Labels []string `yaml:"labels"`
	// ShownBy select series that only a shard's first rank has.
	ShownBy []selector.Selector `yaml:"shown_by"`
}

func (p *planner) findFirstRanks(shape *page.Shape) {
	p.hasFirstRank = map[string]bool{}
	for _, sign := range p.Runtime.FirstRank.ShownBy {
		for _, family := range shape.Families {
			if !p.Runtime.names(sign, family) {
				continue
			}
			for _, labels := range p.labelsOfSeries(family) {
				if sign.Matches(labels) {
					p.hasFirstRank[shardOf(labels, p.Runtime.Labels.Shard)] = true
				}
			}
		}
	}
}

// withoutOtherHosts returns the rule's source, less the shards that another host serves.
func (p *planner) withoutOtherHosts(a *attempt) match {
	source := a.matches[0]
	isCopy := func(series matchedSeries) bool { return p.isAnotherHostsCopy(series.labels, a.meanings) }
	if slices.ContainsFunc(source.series, isCopy) {
		p.leftToAnotherHost, source.series = true, slices.DeleteFunc(slices.Clone(source.series), isCopy)
		a.absent, a.detail = Withheld, "the value is a copy, and is served only for the host that runs the shard's first rank"
	}
	return source
}

// isAnotherHostsCopy is false where a rule adds the ranks up, since each host then has a part of its own.
func (p *planner) isAnotherHostsCopy(labels page.Labels, meanings labelMeanings) bool {
	isCopiedRank := func(name string) bool { return slices.Contains(meanings.Copies, name) && labels.Get(name) != "" }
	return slices.ContainsFunc(p.Runtime.FirstRank.Labels, isCopiedRank) && !p.hasFirstRank[shardOf(labels, p.Runtime.Labels.Shard)]
}

// isFollower reports whether all the load that the page could tell of is served from another host's.
func (p *planner) isFollower() bool { return p.leftToAnotherHost && len(p.shards) == 0 }

// IsFollower reports whether the page is that of a later host of an engine, whose first host serves its numbers.
func (m *Mapped) IsFollower() bool { return m != nil && m.plan.follower }
