package mapping

import (
	"cmp"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
)

// identity is what tells the unified series of one family apart.
type identity struct{ model, shard, role, ownKey string }

// group is the series of one operand that fold into one unified series.
type group struct {
	identity
	// own has the labels that the family declares.
	own exposition.Labels
	// parts add up. The series within a part are copies, which count once.
	parts [][]*exposition.Series
	// short is set if a part may have been lost with an unreadable line.
	short bool
}

func firstValue(labels exposition.Labels, names []string) string {
	for _, name := range names {
		if value := labels.Get(name); value != "" {
			return value
		}
	}
	return ""
}

// roleNamed gives no role for values such as "unified", where one server does all the work.
func roleNamed(value string) string {
	if role := strings.ToLower(value); role == "frontend" || role == "prefill" || role == "decode" {
		return role
	}
	return ""
}

func (p *planner) modelOf(labels exposition.Labels, roles labelRoles) string {
	if model := firstValue(labels, roles.Model); model != p.Runtime.unnamedModel {
		return model
	}
	return ""
}

func without(labels exposition.Labels, names ...[]string) exposition.Labels {
	return slices.DeleteFunc(slices.Clone(labels), func(label exposition.Label) bool {
		return slices.ContainsFunc(names, func(list []string) bool { return slices.Contains(list, label.Name) })
	})
}

// groupOf returns the empty group to which a series belongs.
func (p *planner) groupOf(f *family, a *attempt, labels exposition.Labels) *group {
	g := &group{}
	g.model = cmp.Or(p.modelOf(labels, a.roles), p.defaultModel)
	g.role = cmp.Or(roleNamed(a.roles.FixedRole), roleNamed(firstValue(labels, a.roles.Role)), p.defaultRole, p.Labels.Get(labelRole))
	if f.passesThrough() {
		g.own = without(labels, a.roles.Model)
		g.ownKey = g.own.Key()
		return g
	}
	var shards []string
	for _, name := range a.roles.Shard {
		if value := labels.Get(name); value != "" {
			shards = append(shards, value)
		}
	}
	g.shard = strings.Join(shards, "/")
	for _, name := range f.labels {
		mapped := a.mapLabels[name]
		value := labels.Get(cmp.Or(mapped.from, name))
		if renamed, listed := mapped.values[value]; listed {
			value = strings.ToValidUTF8(renamed, "")
		}
		g.own = g.own.With(name, cmp.Or(a.setLabels.Get(name), value))
	}
	g.ownKey = g.own.Key()
	return g
}

func (p *planner) fold(f *family, a *attempt, m match) []*group {
	var groups []*group
	byIdentity := map[identity]*group{}
	type partID struct {
		group  *group
		labels string
	}
	partIndex := map[partID]int{}
	for _, series := range m.series {
		g := p.groupOf(f, a, series.Labels)
		if known := byIdentity[g.identity]; known != nil {
			g = known
		} else {
			byIdentity[g.identity], groups = g, append(groups, g)
		}
		labels := without(series.Labels, a.roles.Copies)
		id := partID{g, labels.Key()}
		i, known := partIndex[id]
		if !known {
			i, partIndex[id], g.parts = len(g.parts), len(g.parts), append(g.parts, nil)
		}
		g.parts[i] = append(g.parts[i], series)
		if m.source.Damaged && !f.passesThrough() && len(without(labels, a.roles.Model, a.roles.Shard, a.roles.Role, f.labels)) > 0 {
			g.short = true
		}
	}
	return groups
}

// join returns, for each group of the source, that group and its partner in every other operand.
// A group with no partner, or with several, is left out.
func (p *planner) join(f *family, a *attempt) [][]*group {
	var rows [][]*group
	for _, g := range p.fold(f, a, a.matches[0]) {
		rows = append(rows, []*group{g})
	}
	for _, m := range a.matches[1:] {
		candidates := newPartners(p.fold(f, a, m))
		joined := rows[:0]
		for _, row := range rows {
			if partner := candidates.only(row[0].identity); partner != nil {
				joined = append(joined, append(row, partner))
			}
		}
		if rows = joined; len(rows) == 0 {
			a.absent, a.detail = NotOnPage, "one series of "+m.String()+" with the same labels"
		}
	}
	return rows
}

// fields is a set of an identity's four fields.
type fields uint8

const allFields fields = 1<<4 - 1

func (id *identity) values() [4]*string {
	return [4]*string{&id.model, &id.shard, &id.role, &id.ownKey}
}

func (id identity) present() (set fields) {
	for i, value := range id.values() {
		if *value != "" {
			set |= 1 << i
		}
	}
	return set
}

func (id identity) keeping(set fields) identity {
	for i, value := range id.values() {
		if set&(1<<i) == 0 {
			*value = ""
		}
	}
	return id
}

// partners finds groups by the fields that both sides have, without comparing every pair.
type partners map[partnerKey][]*group

type partnerKey struct {
	// has is the group's fields, and shared is its identity cut down to some of them.
	has    fields
	shared identity
}

func newPartners(groups []*group) partners {
	index := partners{}
	for _, g := range groups {
		has := g.present()
		for subset := range allFields + 1 {
			if key := (partnerKey{has, g.keeping(subset)}); subset&has == subset {
				index[key] = append(index[key], g)
			}
		}
	}
	return index
}

func (index partners) only(id identity) *group {
	var found *group
	for has := range allFields + 1 {
		groups := index[partnerKey{has, id.keeping(has)}]
		if len(groups) > 1 || (len(groups) == 1 && found != nil) {
			return nil
		}
		if len(groups) == 1 {
			found = groups[0]
		}
	}
	return found
}
