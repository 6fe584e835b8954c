package launch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/wildcard"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// Runtime is what the mappings know about how one kind of engine is started.
type Runtime struct {
	Name string
	// MetricsPath is what follows a path prefix.
	MetricsPath string
	// WrapsAnother says that the page is that of another runtime, which has to be detected.
	WrapsAnother bool
	Discover     Rules     `yaml:"discover"`
	Flags        FlagRules `yaml:"flags"`
}

// Rules are a runtime's discover section, which docs/mappings.md describes.
type Rules struct {
	Commands []CommandPattern `yaml:"commands"`
	Renamed  []CommandPattern `yaml:"renamed"`
	Images   []imagePattern   `yaml:"images"`
	Config   configRule       `yaml:"config"`

	Port        portRule        `yaml:"port"`
	Host        hostRule        `yaml:"host"`
	MetricsPort metricsPortRule `yaml:"metrics_port"`
	Servers     serversRule     `yaml:"servers"`
	Socket      setting         `yaml:"socket"`
	TLS         []condition     `yaml:"tls"`
	PathPrefix  setting         `yaml:"path_prefix"`
	Path        setting         `yaml:"path"`

	Model    modelRule   `yaml:"model"`
	Roles    []roleRule  `yaml:"roles"`
	Follower []condition `yaml:"follower"`
	Skip     []skipRule  `yaml:"skip"`
}

// setting is given by a flag, by the config file's key of that name, or by a variable of the environment, in that order.
type setting struct {
	Flags []flagName `yaml:"flags"`
	Env   string     `yaml:"env"`
	// Field is a place such as a.b in the flag's value, which is then JSON. With no flags, it is a place in the config file.
	Field string `yaml:"field"`
}

// condition holds if its setting is given, with a value that fits one pattern of Is, if there are any, and none of IsNot.
type condition struct {
	Setting setting  `yaml:",inline"`
	Is      []string `yaml:"is"`
	IsNot   []string `yaml:"is_not"`
	// With any flag of Unless, it does not hold.
	Unless []flagName `yaml:"unless"`
}

func (c condition) holds(in input) bool {
	if _, isLifted := in.read(setting{Flags: c.Unless}); isLifted {
		return false
	}
	value, given := in.read(c.Setting)
	fits := func(pattern string) bool { return wildcard.Match(strings.ToLower(pattern), strings.ToLower(value)) }
	if c.Is == nil && c.IsNot == nil {
		return given
	}
	return given && !strings.Contains(value, Unknown) && (c.Is == nil || slices.ContainsFunc(c.Is, fits)) && !slices.ContainsFunc(c.IsNot, fits)
}

func anyHolds(conditions []condition, in input) bool {
	return slices.ContainsFunc(conditions, func(c condition) bool { return c.holds(in) })
}

// configRule names the engine's config file, which is YAML or JSON.
type configRule struct {
	Setting setting `yaml:",inline"`
	Default string  `yaml:"default"`
}

type portRule struct {
	Setting setting `yaml:",inline"`
	// Default has several ports if they depend on the version.
	Default []int `yaml:"default"`
	// MetricsOnly says that the engine serves, and is probed, on another port.
	MetricsOnly bool `yaml:"metrics_only"`
	// Presets are flags that bring a default of their own.
	Presets []presetRule `yaml:"presets"`
	// Advice is for a launch that names no port.
	Advice string `yaml:"advice"`
}

type presetRule struct {
	When    condition `yaml:",inline"`
	Default []int     `yaml:"default"`
}

func (r portRule) defaults(in input) (ports []uint16) {
	numbers := r.Default
	if i := slices.IndexFunc(r.Presets, func(preset presetRule) bool { return preset.When.holds(in) }); i >= 0 {
		numbers = r.Presets[i].Default
	}
	for _, number := range numbers {
		ports = append(ports, uint16(number))
	}
	return ports
}

// hostRule's setting may give a port too, as OLLAMA_HOST does, or a socket.
type hostRule struct {
	Setting           setting `yaml:",inline"`
	LoopbackByDefault bool    `yaml:"loopback_by_default"`
}

// metricsPortRule moves the page to a port of its own: that of its setting, or else the engine's port plus Offset.
type metricsPortRule struct {
	When    condition `yaml:"when"`
	Setting setting   `yaml:",inline"`
	Offset  int       `yaml:"offset"`
}

// serversRule has a launch start as many servers as its setting says, on the port and those that follow it.
type serversRule struct {
	When  condition `yaml:"when"`
	Count setting   `yaml:",inline"`
}

// modelRule takes the first of Flags that is given or else, if Positional, the first argument.
type modelRule struct {
	Flags      []flagName `yaml:"flags"`
	Positional bool       `yaml:"positional"`
}

func (m modelRule) read(in input) string {
	for _, flag := range m.Flags {
		if name, given := in.read(setting{Flags: []flagName{flag}}); given {
			return keepText(name)
		}
	}
	if m.Positional && len(in.args) > 0 && !strings.HasPrefix(in.args[0], "-") {
		return keepText(in.args[0])
	}
	return ""
}

// noRole is for a rule that only keeps the later ones from applying.
const noRole = "none"

type roleRule struct {
	When condition `yaml:",inline"`
	Role string    `yaml:"role"`
}

// skipRule names a setting with which an engine serves no metrics at its port.
type skipRule struct {
	When   condition `yaml:",inline"`
	Reason string    `yaml:"reason"`
}

// CheckRules finds the mistakes in a discover section that decoding it does not.
func CheckRules(at yamlfile.Node) error {
	checkDefaults := func(rule yamlfile.Node) error {
		return rule.Key("default").Each(func(port yamlfile.Node) error {
			if ParsePort(port.Text()) == 0 {
				return port.Errorf("must be from 1 to 65535")
			}
			return nil
		})
	}
	return cmp.Or(
		checkDefaults(at.Key("port")),
		at.Key("port").Key("presets").Each(checkDefaults),
		at.Key("skip").Each(func(rule yamlfile.Node) error {
			if rule.Key("reason").Text() == "" {
				return rule.Errorf("reason is missing")
			}
			return nil
		}),
		at.Key("roles").Each(func(rule yamlfile.Node) error {
			if role := rule.Key("role").Text(); naming.Role(role) == "" && !strings.EqualFold(role, noRole) {
				return rule.Errorf("role must be frontend, prefill, decode or %s", noRole)
			}
			return nil
		}),
	)
}
