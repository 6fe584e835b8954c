package launch

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// FlagRules says which of an engine's command-line flags give a family.
type FlagRules struct {
	MaxRunning *flagRule `yaml:"max_running_requests"`
	Hosts      *flagRule `yaml:"replica_hosts"`
	// LeastMaxRunning is the lowest limit that the engine may choose if it is given none.
	LeastMaxRunning uint `yaml:"least_default_max_running_requests"`
	// SharedKVCache holds for a launch whose slots share one KV cache, where they otherwise have one each.
	SharedKVCache []condition `yaml:"shared_kv_cache"`
	// EnablesMetrics holds for a launch with which the engine serves metrics at all.
	EnablesMetrics []condition `yaml:"enables_metrics"`
	// EnablesIdleLoad holds for one with which it tells of requests that it has yet to schedule.
	EnablesIdleLoad []condition `yaml:"enables_idle_load"`
	Tuning          tuningRules `yaml:"tuning"`
}

// The keys of the flags that give no family.
const (
	LeastMaxRunning = "least_default_max_running_requests"
	SharedKVCache   = "shared_kv_cache"
)

type flagRule struct {
	Names []flagName `yaml:"names"`
	// Unless lists the flags with which the value means something else.
	Unless []flagName `yaml:"unless"`
}

// flagName is written as --max-num-s[eqs]. The part in brackets may be cut short, as Python's parser allows.
type flagName struct{ shortest, full string }

var flagNamePattern = regexp.MustCompile(`^(--?\w[\w.-]*)(?:\[([\w.-]+)\])?$`)

// UnmarshalText lets a list of names be decoded with the place of each.
func (n *flagName) UnmarshalText(text []byte) error {
	found := flagNamePattern.FindStringSubmatch(string(text))
	if found == nil {
		return fmt.Errorf("%q is not a flag such as --max-num-seqs, or '--max-num-s[eqs]' if it may be cut short", text)
	}
	*n = flagName{found[1], found[1] + found[2]}
	return nil
}

// matches takes _ for -, as several engines do. One that does not would not have started.
func (n flagName) matches(word string) bool {
	dashed := func(name string) string { return strings.ReplaceAll(name, "_", "-") }
	return len(word) >= len(n.shortest) && strings.HasPrefix(dashed(n.full), dashed(word))
}

// commandWords splits arguments that hold several words, as a shell's script or one of GPUStack's parameters does.
func commandWords(args []string) []string {
	var words []string
	for _, arg := range args {
		for line := range strings.Lines(arg) {
			for word := range strings.FieldsSeq(line) {
				if strings.HasPrefix(word, "#") {
					break
				}
				if word = strings.Trim(word, `"';\`); word != "" {
					words = append(words, word)
				}
			}
		}
	}
	return words
}

// lastFlag finds the last use of a flag, which is the one that counts, and returns its value or else the next word.
func lastFlag(words []string, names []flagName) (name, value string, found bool) {
	for i, word := range slices.Backward(words) {
		typed, value, hasValue := strings.Cut(word, "=")
		at := slices.IndexFunc(names, func(name flagName) bool { return name.matches(typed) })
		if at < 0 {
			continue
		}
		if !hasValue && i+1 < len(words) {
			value = words[i+1]
		}
		// An empty value comes from a variable that is not set, and the engines take it for none.
		isEmpty := value == "" && (hasValue || i+1 < len(words))
		return names[at].full, strings.Trim(value, `"'`), !isEmpty
	}
	return "", "", false
}

// Parameter finds a flag among a GPUStack model's parameters, which may have it in any letter case and without its dashes.
// Its name may be cut short down to shortest.
func Parameter(parameters []string, shortest, full string) (value string, found bool) {
	words := commandWords([]string{strings.ToLower(strings.Join(parameters, "\n"))})
	_, value, found = lastFlag(words, []flagName{{"--" + shortest, "--" + full}, {shortest, full}})
	return value, found
}

// Flag is something that an engine's launch gives.
type Flag struct {
	// Runtime is the one that has such a flag.
	Runtime string
	// Key is its key among the FlagRules. Where it gives a family, that has the same key.
	Key string
	// Name is the flag as the mappings spell it. That of a tuning flag has its value too.
	Name  string
	Value float64
}

// Flags returns the values of the flags that any runtime declares, for a command line that is no known engine's.
// An argument may hold several words, as a script or one of GPUStack's parameters does.
func (r Reader) Flags(args []string) []Flag { return r.flagsOf(input{args: commandWords(args)}) }

// flagsOf reads for every runtime, since the page may turn out to be another's than the launch suggests.
func (r Reader) flagsOf(in input) (flags []Flag) {
	for _, runtime := range r.Runtimes {
		flags = append(flags, runtime.Flags.MaxRunning.read(runtime.Name, "max_running_requests", in)...)
		flags = append(flags, runtime.Flags.Hosts.read(runtime.Name, "replica_hosts", in)...)
		if anyHolds(runtime.Flags.SharedKVCache, in) {
			flags = append(flags, Flag{Runtime: runtime.Name, Key: SharedKVCache, Value: 1})
		}
		flags = slices.Concat(flags, runtime.givenNeeds(in), runtime.Flags.Tuning.read(runtime.Name, in))
	}
	return flags
}

// DefaultsOf is for parameters that are all that was added to a runtime's own command, as GPUStack's are.
func (r Reader) DefaultsOf(runtimeName string, parameters []string) []Flag {
	i := slices.IndexFunc(r.Runtimes, func(runtime *Runtime) bool { return strings.EqualFold(runtime.Name, runtimeName) })
	if i < 0 {
		return nil
	}
	defaults := r.Runtimes[i].defaults(newInput(commandWords(parameters), Command{}, r.Runtimes[i].Discover.Config))
	// The own command may be what turns the metrics on.
	return slices.DeleteFunc(defaults, func(f Flag) bool { return f.Key == EnablesMetrics })
}

// defaults tells of what the launch certainly does not give.
func (r *Runtime) defaults(in input) []Flag { return append(r.defaultLimit(in), r.lackingNeeds(in)...) }

func (r *Runtime) defaultLimit(in input) []Flag {
	if r.Flags.LeastMaxRunning == 0 || r.Flags.MaxRunning == nil {
		return nil
	}
	limit := setting{Flags: r.Flags.MaxRunning.Names}
	if _, given := in.read(limit); given || in.mayHide(limit) || in.configIsEdited {
		return nil
	}
	return []Flag{{Runtime: r.Name, Key: LeastMaxRunning, Value: float64(r.Flags.LeastMaxRunning)}}
}

// read gives at most one flag, and none for a nil rule.
func (r *flagRule) read(runtime, key string, in input) []Flag {
	if r == nil {
		return nil
	}
	text, _ := in.read(setting{Flags: r.Names})
	_, meansSomethingElse := in.read(setting{Flags: r.Unless})
	value, err := strconv.Atoi(text)
	if err != nil || value <= 0 || meansSomethingElse {
		return nil
	}
	name, _, _ := lastFlag(in.args, r.Names)
	return []Flag{{Runtime: runtime, Key: key, Name: cmp.Or(name, r.Names[0].full), Value: float64(value)}}
}
