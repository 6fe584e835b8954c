// Package launch reads how an engine was started, from its command line, environment and image. It does no I/O.
// Those may hold secrets, so it returns only the values that a rule names.
package launch

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// Reader has the runtimes in the order that they are tried.
type Reader []*Runtime

// Runtime is what the mappings know about how one kind of engine is started.
type Runtime struct {
	Name     string
	Discover Rules     `yaml:"discover"`
	Flags    FlagRules `yaml:"flags"`
}

// Rules are a runtime's discover section: how its processes and containers are known, and where they listen.
type Rules struct {
	Commands []commandPattern `yaml:"commands"`
	Images   []imagePattern   `yaml:"images"`
	Port     portRule         `yaml:"port"`
	// Host may give a port too, as OLLAMA_HOST does.
	Host     setting      `yaml:"host"`
	Skip     []skipRule   `yaml:"skip"`
	Follower followerRule `yaml:"follower"`
}

// followerRule knows the ranks of an engine on a later host, which serve no metrics but hold GPUs for its model.
type followerRule struct {
	Setting setting `yaml:",inline"`
	// The model's name is the value of the first of ModelFlags that is given, or else the word that follows ModelAfter.
	ModelFlags []flagName `yaml:"model_flags"`
	ModelAfter string     `yaml:"model_after"`
}

// model is empty for a launch that is no follower's.
func (f followerRule) model(args, environment []string) string {
	if _, given := f.Setting.read(args, environment); !given {
		return ""
	}
	for _, flag := range f.ModelFlags {
		if _, name, given := lastFlag(args, []flagName{flag}); given {
			return name
		}
	}
	if i := slices.Index(args, f.ModelAfter); i >= 0 && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
		return args[i+1]
	}
	return ""
}

// setting is given by a flag or, without one, by a variable of the environment.
type setting struct {
	Flags []flagName `yaml:"flags"`
	Env   string     `yaml:"env"`
}

type portRule struct {
	Setting setting `yaml:",inline"`
	Default int     `yaml:"default"`
}

// skipRule names a setting with which an engine serves no metrics at its port.
type skipRule struct {
	Setting setting `yaml:",inline"`
	Reason  string  `yaml:"reason"`
}

// CheckRules finds the mistakes in a discover section that decoding it does not.
func CheckRules(at yamlfile.Node) error {
	if port := at.Key("port").Key("default"); !port.IsEmpty() && ParsePort(port.Text()) == 0 {
		return port.Errorf("must be from 1 to 65535")
	}
	return at.Key("skip").Each(func(rule yamlfile.Node) error {
		if rule.Key("reason").Text() == "" {
			return rule.Errorf("reason is missing")
		}
		return nil
	})
}

func (s setting) read(args, environment []string) (value string, given bool) {
	if _, value, given := lastFlag(args, s.Flags); given {
		return value, true
	}
	value = strings.Trim(lookUp(environment, s.Env), ` "'`)
	return value, value != ""
}

// OfProcess returns the runtime that a process with this command line is an engine of, or nil.
// Only the program counts, so that `grep vllm serve` and `sudo vllm serve` are none.
func (r Reader) OfProcess(args []string) *Runtime {
	program, rest := splitProgram(args)
	for _, runtime := range r {
		if slices.ContainsFunc(runtime.Discover.Commands, func(p commandPattern) bool { return p.matches(program, rest) }) {
			return runtime
		}
	}
	return nil
}

// OfContainer looks behind a container's entrypoint scripts and shells. It also returns the engine's own command line.
func (r Reader) OfContainer(args, environment []string) (*Runtime, []string) {
	for _, command := range commandsIn(args, environment) {
		if runtime := r.OfProcess(command); runtime != nil {
			return runtime, command
		}
	}
	return nil, args
}

// OfImage returns the runtime that a container image holds, or nil.
func (r Reader) OfImage(image string) *Runtime {
	for _, runtime := range r {
		if slices.ContainsFunc(runtime.Discover.Images, func(p imagePattern) bool { return p.matches(image) }) {
			return runtime
		}
	}
	return nil
}

// Launch is how an engine was started. Of the command line and the environment, which may hold secrets, it has no text but a model's name.
type Launch struct {
	// Port is 0 if it is given as something else than a port's number, or if it is not given and has no default.
	Port uint16
	// PortGiven is false for the runtime's default.
	PortGiven bool
	// Host is the zero Addr unless the engine was given an IP address to listen on.
	Host netip.Addr
	// Skip, if not empty, says why the engine is not to be scraped.
	Skip string
	// FollowerOf, if not empty, is the model of whose engine these are the ranks on a later host.
	FollowerOf string
}

// Read takes an engine's command line, and its environment as NAME=value.
func (r *Runtime) Read(args, environment []string) Launch {
	var launch Launch
	address, _ := r.Discover.Host.read(args, environment)
	host, port := splitAddress(address)
	launch.Host, _ = netip.ParseAddr(host)
	if value, given := r.Discover.Port.Setting.read(args, environment); given {
		launch.Port, launch.PortGiven = ParsePort(value), true
	} else if port != "" {
		launch.Port, launch.PortGiven = ParsePort(port), true
	} else {
		launch.Port = uint16(r.Discover.Port.Default)
	}
	launch.Host = launch.Host.WithZone("").Unmap()
	if model := r.Discover.Follower.model(args, environment); naming.CheckName(model) == nil {
		launch.FollowerOf = strings.Clone(model)
	}
	for _, rule := range r.Discover.Skip {
		if _, given := rule.Setting.read(args, environment); given {
			launch.Skip = strings.Join(strings.Fields(rule.Reason), " ")
			break
		}
	}
	return launch
}

// splitAddress takes a host, host:port or a URL. As in Ollama, a scheme has its own default port.
func splitAddress(address string) (host, port string) {
	if scheme, rest, isURL := strings.Cut(address, "://"); isURL {
		address, port = rest, map[string]string{"http": "80", "https": "443"}[scheme]
	}
	address, _, _ = strings.Cut(address, "/")
	if host, port, err := net.SplitHostPort(address); err == nil {
		return host, port
	}
	return strings.Trim(address, "[]"), port
}

// ParsePort returns 0 for anything but a port's number.
func ParsePort(text string) uint16 {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}
