package mapping

import (
	"maps"
	"slices"
	"strings"
)

const gpustackPlace = "the GPUStack server's mappings"

// feed is one source feeding one family. An operator adds, changes and removes feeds.
type feed struct{ runtime, family, source string }

func (r gpustackRule) feed() feed { return feed{strings.ToLower(r.runtime), r.family, r.source()} }

// conditions says when each feed applies. They are sorted, because the server sorts the keys of a config that it saves.
func (c *gpustackConfig) conditions() map[feed][]string {
	byFeed := map[feed][]string{}
	for _, r := range c.rules {
		conditions := append(byFeed[r.feed()], r.String())
		for _, earlier := range r.shadowedBy {
			conditions = append(conditions, "unless "+earlier.Text)
		}
		byFeed[r.feed()] = conditions
	}
	for _, conditions := range byFeed {
		slices.Sort(conditions)
	}
	return byFeed
}

// applyOver changes in s what differs between the config and the server's defaults.
// The rest of the defaults is left out, so that their known faults stay corrected.
func (c *gpustackConfig) applyOver(defaults *gpustackConfig, s *Set) error {
	fresh, err := c.declareOver(defaults, s)
	if err != nil {
		return err
	}
	now, before := c.conditions(), defaults.conditions()
	changed := func(r feed) bool { return !slices.Equal(now[r], before[r]) }
	for _, r := range slices.Concat(slices.Collect(maps.Keys(now)), slices.Collect(maps.Keys(before))) {
		if runtime, f := s.Runtime(r.runtime), s.gpustackFamily(r.family); changed(r) && runtime != nil && f != nil {
			runtime.rules[f.key] = slices.DeleteFunc(slices.Clone(runtime.rules[f.key]), func(ours *rule) bool { return ours.source() == r.source })
			runtime.rulesRemovedIn[f.key] = gpustackPlace
		}
	}
	s.prependRules(slices.DeleteFunc(slices.Clone(c.rules), func(r gpustackRule) bool {
		return !changed(r.feed()) && !fresh[r.family] && s.Runtime(r.runtime) != nil
	}))
	return nil
}

// declareOver returns the families that are new to s or have a new type, for which s has no rules.
func (c *gpustackConfig) declareOver(defaults *gpustackConfig, s *Set) (fresh map[string]bool, err error) {
	for _, shipped := range defaults.families {
		if f := s.gpustackFamily(shipped.name); f != nil && c.declaration(shipped.name) == nil {
			for _, runtime := range s.runtimes {
				if len(runtime.rules[f.key]) > 0 {
					runtime.rulesRemovedIn[f.key] = gpustackPlace
				}
			}
			s.dropRules(f)
		}
	}
	fresh = map[string]bool{}
	for _, edit := range c.families {
		ours, shipped := s.gpustackFamily(edit.name), defaults.declaration(edit.name)
		if ours != nil && shipped != nil && shipped.Type == edit.Type && shipped.Help == edit.Help {
			continue
		}
		fresh[edit.name] = ours == nil || (edit.Type != "" && string(ours.kind) != edit.Type)
		if err := s.declareGPUStack(edit); err != nil {
			return nil, err
		}
	}
	return fresh, nil
}
