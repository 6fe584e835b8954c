package launch

import "regexp"

// Tuning is the key of the flags that a bug report may show.
const Tuning = "tuning"

// tuningRules list what bears on an engine's speed, and can hold no secret.
type tuningRules struct {
	// Values are flags that take one, and Switches those that take none.
	Values   []flagName `yaml:"values"`
	Switches []flagName `yaml:"switches"`
	Env      []string   `yaml:"env"`
}

// plainValue is a number or a short word. Anything else may be a path, an address, or the next flag with its secret.
var plainValue = regexp.MustCompile(`^([-.]\d+|\w[\w.,+-]{0,23})$`)

func (r tuningRules) read(runtime string, in input) (flags []Flag) {
	add := func(name, value string) {
		if plainValue.MatchString(value) {
			name += "=" + value
		}
		flags = append(flags, Flag{Runtime: runtime, Key: Tuning, Name: name})
	}
	for _, name := range r.Values {
		if value, given := in.read(setting{Flags: []flagName{name}}); given {
			add(name.full, value)
		}
	}
	for _, name := range r.Switches {
		if _, given := in.read(setting{Flags: []flagName{name}}); given {
			add(name.full, "")
		}
	}
	for _, name := range r.Env {
		if value, given := in.read(setting{Env: name}); given {
			add(name, value)
		}
	}
	return flags
}

// TuningOf writes out the tuning flags of a runtime, among those of a launch.
func TuningOf(runtime string, launched []Flag) (words []string) {
	for _, flag := range launched {
		if flag.Runtime == runtime && flag.Key == Tuning {
			words = append(words, flag.Name)
		}
	}
	return words
}
