package launch

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// input is all that an engine was started with. It holds secrets, and must not outlive the reading.
type input struct {
	args, environment, fallbacks []string
	partialEnvironment           bool
	// config has the keys of the config file.
	config         []yamlfile.Entry
	configIsEdited bool
	// configError says why a config file that the launch names was not read. It has no text of the launch or the file.
	configError error
}

func newInput(args []string, c Command, rule configRule) input {
	in := input{args: args, environment: c.Environment, fallbacks: c.fallbacks, partialEnvironment: c.PartialEnvironment}
	path, _ := in.read(rule.Setting)
	if path = cmp.Or(path, rule.Default); path != "" {
		in.configError = in.readConfig(path, c.ReadFile)
	}
	return in
}

func (in *input) readConfig(path string, readFile func(string) (File, error)) error {
	if readFile == nil {
		return errors.New("the exporter has no access to the engine's files")
	}
	file, err := readFile(path)
	if err != nil {
		return err
	}
	if len(file.Content) > yamlfile.MaxSize {
		return errors.New("it is larger than the limit of 4 MiB")
	}
	root, err := yamlfile.Parse("", file.Content)
	if err == nil {
		in.config, err = root.EntriesWithRepeats()
	}
	if in.configIsEdited = file.IsEdited; err != nil { // The parser's message may quote the file.
		return errors.New("it is not YAML or JSON with at most 1,000 keys")
	}
	return nil
}

// withoutEditedConfig is for numbers, which may no longer be those that the engine read. A port is checked against its sockets.
func (in input) withoutEditedConfig() input {
	if in.configIsEdited {
		in.config = nil
	}
	return in
}

func (in input) read(s setting) (value string, given bool) {
	if value, given = in.fromArgs(s); given {
		return value, true
	}
	if value, given = in.fromConfig(s); given {
		return value, true
	}
	value = strings.Trim(lookUp(in.environment, s.Env), ` "'`)
	return value, value != ""
}

func (in input) fromArgs(s setting) (value string, given bool) {
	if s.Field == "" {
		_, value, given = lastFlag(in.args, s.Flags)
		return value, given
	}
	// vLLM also takes one field as --flag.field VALUE.
	var dotted []flagName
	for _, name := range s.Flags {
		dotted = append(dotted, flagName{name.full + "." + s.Field, name.full + "." + s.Field})
	}
	if _, value, given = lastFlag(in.args, dotted); given {
		return value, true
	}
	_, value, _ = lastFlag(in.args, s.Flags)
	return textOf(fieldOf(parseValue(value), s.Field))
}

func (in input) fromConfig(s setting) (value string, given bool) {
	outermost, inner, _ := strings.Cut(s.Field, ".")
	for _, entry := range slices.Backward(in.config) {
		switch key := entry.Key.Text(); {
		case s.Flags == nil && s.Field != "" && key == outermost:
			return textOf(fieldOf(entry.Value, inner))
		case !slices.ContainsFunc(s.Flags, func(name flagName) bool { return name.matches("--" + key) }):
		case s.Field == "":
			return textOf(entry.Value)
		case entry.Value.IsMapping():
			return textOf(fieldOf(entry.Value, s.Field))
		default:
			return textOf(fieldOf(parseValue(entry.Value.Text()), s.Field))
		}
	}
	return "", false
}

// parseValue returns an absent Node for text that is neither JSON nor YAML.
func parseValue(text string) yamlfile.Node {
	node, _ := yamlfile.Parse("", []byte(text))
	return node
}

func fieldOf(node yamlfile.Node, field string) yamlfile.Node {
	for key := range strings.FieldsFuncSeq(field, func(r rune) bool { return r == '.' }) {
		node = node.Key(key)
	}
	return node
}

// textOf takes the first item of a list. As for the engines, which read YAML 1.1, false, no and off mean that the flag is not given.
func textOf(node yamlfile.Node) (text string, given bool) {
	if items := node.Items(); len(items) > 0 {
		text = items[0].Text()
	}
	return text, !slices.Contains([]string{"", "false", "no", "off"}, strings.ToLower(text))
}

// mayHide reports whether a setting that was not found may be given all the same, in what could not be read.
func (in input) mayHide(s setting) bool {
	isUnknown := func(arg string) bool { return arg == Unknown }
	return in.configError != nil || in.partialEnvironment && s.Env != "" || slices.ContainsFunc(in.args, isUnknown)
}

// lookUp returns the value of a variable in a list of NAME=value.
func lookUp(environment []string, name string) string {
	for _, entry := range slices.Backward(environment) {
		if key, value, _ := strings.Cut(entry, "="); key == name && name != "" {
			return value
		}
	}
	return ""
}
