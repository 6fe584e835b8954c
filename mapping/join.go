package mapping

import "slices"

// join returns, for each group of the source, that group and its partner in every other operand.
// A group with no partner, or with several, is left out.
func (p *planner) join(f *family, a *attempt) [][]*group {
	if a.absent != "" || p.err != nil {
		return nil
	}
	var allowsComplete, forbidsComplete bool
	a.onlyWhileMatches, allowsComplete = p.matchConditions(f, a, a.onlyWhile)
	a.notWhileMatches, forbidsComplete = p.matchConditions(f, a, a.notWhile)
	if !allowsComplete || !forbidsComplete {
		a.absent, a.detail, a.lostLines = Damaged, "a line that the rule's condition depends on was unreadable", true
		return nil
	}
	var rows [][]*group
	for _, g := range p.fold(f, a, p.withoutOtherHosts(a)) {
		rows = append(rows, []*group{g})
	}
	for i := 1; i < len(a.matches) && len(rows) > 0; i++ {
		candidates := newPartners(p.fold(f, a, a.matches[i]))
		joined := rows[:0]
		for _, row := range rows {
			if partner := candidates.only(row[0].id); partner != nil {
				joined = append(joined, append(row, partner))
			}
		}
		if rows = joined; len(rows) == 0 {
			a.absent, a.detail = NotOnPage, "one series of "+a.operands[i].String()+" with the same labels"
		}
	}
	return rows
}

// idFields says which fields of a seriesID are set.
type idFields struct{ model, shard, role, familyLabels bool }

func (id seriesID) fields() idFields {
	return idFields{id.model != "", id.shard != "", id.role != "", id.familyLabels != ""}
}

func (id seriesID) restrictedTo(kept idFields) seriesID {
	keep := func(value string, kept bool) string {
		if kept {
			return value
		}
		return ""
	}
	id.model, id.shard, id.role = keep(id.model, kept.model), keep(id.shard, kept.shard), keep(id.role, kept.role)
	id.familyLabels = keep(id.familyLabels, kept.familyLabels)
	return id
}

// partners finds the groups that agree with a series on the fields that both have, without comparing every pair.
type partners struct {
	groups []*group
	// layouts are the different sets of fields among the groups. There is mostly one.
	layouts []idFields
	// indexes are by the fields of the series that asks, and are built when first needed.
	indexes map[idFields]map[partnerKey][]*group
}

type partnerKey struct {
	layout idFields
	shared seriesID
}

func newPartners(groups []*group) *partners {
	p := &partners{groups: groups, indexes: map[idFields]map[partnerKey][]*group{}}
	for _, g := range groups {
		if !slices.Contains(p.layouts, g.id.fields()) {
			p.layouts = append(p.layouts, g.id.fields())
		}
	}
	return p
}

func (p *partners) indexFor(asking idFields) map[partnerKey][]*group {
	if p.indexes[asking] == nil {
		index := map[partnerKey][]*group{}
		for _, g := range p.groups {
			key := partnerKey{g.id.fields(), g.id.restrictedTo(asking)}
			index[key] = append(index[key], g)
		}
		p.indexes[asking] = index
	}
	return p.indexes[asking]
}

// all returns the groups that agree with a series.
func (p *partners) all(id seriesID) (groups []*group) {
	index := p.indexFor(id.fields())
	for _, layout := range p.layouts {
		groups = append(groups, index[partnerKey{layout, id.restrictedTo(layout)}]...)
	}
	return groups
}

// only returns a series' partner, or nil if it has none or several.
func (p *partners) only(id seriesID) *group {
	var partner *group
	found, index := 0, p.indexFor(id.fields())
	for _, layout := range p.layouts {
		if groups := index[partnerKey{layout, id.restrictedTo(layout)}]; len(groups) > 0 {
			partner = groups[0]
			found += len(groups)
		}
	}
	if found != 1 {
		return nil
	}
	return partner
}
