package mapping

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping/gpupage"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// seriesID is what tells the unified series of one family apart.
type seriesID struct {
	model, shard, role string
	// familyLabels is the key of the labels that the family declares.
	familyLabels string
	// gpu takes the place of model, shard and role on a GPU source's page.
	gpu *gpupage.GPU
}

// group is the series of one operand that fold into one unified series.
type group struct {
	id           seriesID
	familyLabels page.Labels
	// parts add up. The series within a part are copies, which count once.
	parts [][]input
	// incomplete is set if a part may have been lost with an unreadable line.
	incomplete bool
}

// groupSource is one of an operand's selectors within a group.
type groupSource struct {
	group    *group
	selector int
}

func (p *planner) modelOf(labels page.Labels, meanings labelMeanings) string {
	if model := labels.First(meanings.Model); model != p.Runtime.UnnamedModel {
		return model
	}
	return ""
}

func without(labels page.Labels, names ...[]string) page.Labels {
	return slices.DeleteFunc(slices.Clone(labels), func(label page.Label) bool {
		return slices.ContainsFunc(names, func(list []string) bool { return slices.Contains(list, label.Name) })
	})
}

// idOf says which unified series an engine's series belongs to.
func (p *planner) idOf(f *family, a *attempt, labels page.Labels) (id seriesID, familyLabels page.Labels) {
	id.model = cmp.Or(p.modelOf(labels, a.meanings), p.defaultModel)
	id.role = cmp.Or(naming.Role(a.meanings.FixedRole), naming.Role(labels.First(a.meanings.Role)), p.defaultRole)
	if f.passesThrough() {
		familyLabels = without(labels, a.meanings.Model)
	} else {
		id.shard = shardOf(labels, a.meanings.Shard)
		familyLabels = a.fillLabels(f.labels, labels)
	}
	id.familyLabels = familyLabels.Key()
	return id, familyLabels
}

func shardOf(labels page.Labels, names []string) string {
	var values []string
	for _, name := range names {
		if value := labels.First(strings.Split(name, "|")); value != "" {
			values = append(values, value)
		}
	}
	return strings.Join(values, "/")
}

// statusClassLabel also takes an exact status, such as 503, and has its class.
const statusClassLabel = "status_class"

var statusCode = regexp.MustCompile(`^\d{3}$`)

// fillLabels gives values to the labels that a family declares.
func (r *rule) fillLabels(declared []string, engines page.Labels) (filled page.Labels) {
	for _, name := range declared {
		mapped := r.mapLabels[name]
		value := engines.Get(cmp.Or(mapped.from, name))
		if renamed, listed := mapped.values[value]; listed {
			value = strings.ToValidUTF8(renamed, "")
		}
		if name == statusClassLabel && statusCode.MatchString(value) {
			value = value[:1] + "xx"
		}
		filled = filled.With(name, cmp.Or(r.setLabels.Get(name), value))
	}
	return filled
}

// fold sorts an operand's series into the unified series that they feed.
func (p *planner) fold(f *family, a *attempt, m match) []*group {
	if p.gpus != nil {
		return p.gpus.fold(f, a, m)
	}
	type partID struct {
		groupSource
		labels string
	}
	var groups []*group
	byID, partIndex, present := map[seriesID]*group{}, map[partID]int{}, map[groupSource]bool{}
	for _, series := range m.series {
		id, familyLabels := p.idOf(f, a, series.labels)
		g := byID[id]
		if g == nil {
			if !p.admits(f, len(groups)+1) || !p.admitsNames(id) {
				return nil
			}
			g = &group{id: id, familyLabels: familyLabels}
			byID[id] = g
			groups = append(groups, g)
		}
		labels := without(series.labels, a.meanings.Copies)
		part := partID{groupSource{g, series.selector}, labels.Key()}
		if _, known := partIndex[part]; !known {
			partIndex[part] = len(g.parts)
			g.parts = append(g.parts, nil)
		}
		g.parts[partIndex[part]] = append(g.parts[partIndex[part]], series.input)

		if slices.Contains(m.damaged, series.selector) {
			present[part.groupSource] = true
			// A label that is summed away could have had another value on the lost line.
			summedAway := without(labels, a.meanings.Model, a.meanings.shardLabels(), a.meanings.Role, f.labels)
			g.incomplete = g.incomplete || len(summedAway) > 0 && !f.passesThrough()
		}
	}
	for _, selector := range m.damaged {
		for _, g := range groups {
			g.incomplete = g.incomplete || !present[groupSource{g, selector}]
		}
	}
	return groups
}
