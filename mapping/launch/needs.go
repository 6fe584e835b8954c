package launch

import "slices"

// The keys of the flags that the exporter needs. A Flag with such a key has the value 1 if the launch gives it, and 0 if it certainly does not.
const (
	EnablesMetrics  = "enables_metrics"
	EnablesIdleLoad = "enables_idle_load"
)

// Need is a flag without which the exporter sees less of an engine.
type Need struct {
	// Name is empty if the runtime has no such flag.
	Name string
	// Neither is set if the launch is not known, or not all of it.
	IsGiven, IsLacking bool
}

var needKeys = []string{EnablesMetrics, EnablesIdleLoad}

// conditionsFor returns the ways to give a needed flag. The first is the one that is named to people.
func (r *Runtime) conditionsFor(key string) []condition {
	if key == EnablesMetrics {
		return r.Flags.EnablesMetrics
	}
	return r.Flags.EnablesIdleLoad
}

// Need looks a key up among the flags of an engine's launch.
func (r *Runtime) Need(key string, launched []Flag) (need Need) {
	if conditions := r.conditionsFor(key); len(conditions) > 0 {
		need.Name = conditions[0].Setting.name()
	}
	if i := slices.IndexFunc(launched, func(f Flag) bool { return f.Runtime == r.Name && f.Key == key }); i >= 0 {
		need.IsGiven, need.IsLacking = launched[i].Value > 0, launched[i].Value == 0
	}
	return need
}

func (s setting) name() string {
	if len(s.Flags) > 0 {
		return s.Flags[0].full
	}
	return s.Env
}

func (r *Runtime) givenNeeds(in input) (flags []Flag) {
	for _, key := range needKeys {
		if anyHolds(r.conditionsFor(key), in) {
			flags = append(flags, Flag{Runtime: r.Name, Key: key, Value: 1})
		}
	}
	return flags
}

func (r *Runtime) lackingNeeds(in input) (flags []Flag) {
	mayHold := func(c condition) bool { return c.holds(in) || in.mayHide(c.Setting) || in.configIsEdited }
	for _, key := range needKeys {
		if conditions := r.conditionsFor(key); len(conditions) > 0 && !slices.ContainsFunc(conditions, mayHold) {
			flags = append(flags, Flag{Runtime: r.Name, Key: key})
		}
	}
	return flags
}
