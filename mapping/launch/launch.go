// Package launch reads how an engine was started, from its command line, environment, config file and image.
// It is the one reader for processes, containers and pods, and does no I/O of its own.
// Its input may hold secrets, so it returns only the values that a rule names.
package launch

import (
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/naming"
)

// Unknown stands for text that cannot be known from outside, such as a Secret's value or a command's output.
const Unknown = "\uFFFD"

// Reader is what the mappings know about launches.
type Reader struct {
	// Runtimes are in the order that they are tried.
	Runtimes []*Runtime
	// Managers start engines on demand, and end them at will.
	Managers []CommandPattern `yaml:"managers"`
	// Wrappers run the command that follows their own options.
	Wrappers []CommandPattern `yaml:"wrappers"`
}

// Command is a program as it is started.
type Command struct {
	Args []string
	// Environment has entries of the form NAME=value.
	Environment []string
	// PartialEnvironment says that there may be more variables, as a pod's image adds.
	PartialEnvironment bool
	// ReadFile returns a file as the program sees it. It is nil where the program's files are out of reach.
	ReadFile func(path string) (File, error)

	// fallbacks are those of the script that starts it.
	fallbacks []string
}

// File is an engine's config file, or as much of it as shows that it is past yamlfile.MaxSize.
type File struct {
	Content []byte
	// IsEdited says that it has changed since the engine started.
	IsEdited bool
}

// Launch is how an engine was started. Of its input it has no text but the names of a model, a socket and a path, and the values of tuning flags.
type Launch struct {
	// Runtime is nil for a container of which only the limits could be read.
	Runtime *Runtime
	// IsGuess says that only a likeness or an image speaks for it. Such a program may as well be a client or a wrapper.
	IsGuess bool
	// Endpoints has one entry for each server. It is empty for a follower, and with Skip.
	Endpoints []Endpoint
	// IsFollower marks the ranks of an engine on a later host, which serve no metrics but hold GPUs for its Model.
	IsFollower bool
	// Skip, if not empty, says why the engine has no metrics page that can be asked.
	Skip string
	// Model and Role are empty unless the launch tells them.
	Model, Role string
	Flags       []Flag
}

// Recognises reports whether OfProcess would find an engine. It needs nothing but the command line.
func (r Reader) Recognises(args []string) bool { return r.match(args).runtime != nil }

// IsManager reports whether a command line is that of one of the Managers.
func (r Reader) IsManager(args []string) bool {
	_, found := firstMatch(r.Managers, splitProgram(args))
	return found
}

// OfProcess reads a running program. Only the program itself counts, so `grep vllm serve` and `sudo vllm serve` are no engines.
func (r Reader) OfProcess(c Command) (launch Launch, isEngine bool) {
	found := r.match(c.Args)
	if found.runtime == nil {
		return Launch{}, false
	}
	return r.read(found, c), true
}

// match is a command line that is an engine's.
type match struct {
	runtime *Runtime
	isGuess bool
	// args are those after the program and its subcommands.
	args []string
}

func (r Reader) match(args []string) match {
	called := splitProgram(args)
	if called.onlyPrints() {
		return match{}
	}
	for _, runtime := range r.Runtimes {
		if rest, found := firstMatch(runtime.Discover.Commands, called); found {
			return match{runtime: runtime, args: rest}
		}
	}
	for _, runtime := range r.Runtimes {
		if rest, found := firstMatch(runtime.Discover.Renamed, called); found {
			return match{runtime: runtime, isGuess: true, args: rest}
		}
	}
	return match{}
}

func (r Reader) read(found match, c Command) Launch {
	rules := &found.runtime.Discover
	in := newInput(found.args, c, rules.Config)
	launch := Launch{Runtime: found.runtime, IsGuess: found.isGuess, Model: rules.Model.read(in), Flags: r.flagsOf(in.withoutEditedConfig())}
	launch.Flags = append(launch.Flags, found.runtime.defaults(in)...)
	if i := slices.IndexFunc(rules.Roles, func(rule roleRule) bool { return rule.When.holds(in) }); i >= 0 {
		launch.Role = naming.Role(rules.Roles[i].Role)
	}
	if launch.IsFollower = anyHolds(rules.Follower, in); launch.IsFollower {
		return launch
	}
	if i := slices.IndexFunc(rules.Skip, func(rule skipRule) bool { return rule.When.holds(in) }); i >= 0 {
		launch.Skip = strings.Join(strings.Fields(rules.Skip[i].Reason), " ")
		return launch
	}
	launch.Endpoints, launch.Skip = found.runtime.endpoints(in)
	return launch
}

// keepText copies a value out of the input, which it would otherwise keep alive. It is empty unless it is fit for a label.
func keepText(value string) string {
	if naming.CheckName(value) != nil || strings.Contains(value, Unknown) {
		return ""
	}
	return strings.Clone(value)
}
