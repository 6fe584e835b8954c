package launch

import (
	"errors"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/wildcard"
)

var (
	pythonProgram = regexp.MustCompile(`^(?i:python)[\d.]*t?$`)
	shellProgram  = regexp.MustCompile(`^(a|ba|da|k|z)?sh$`)
)

// IsInterpreter reports whether a command line is that of a shell or of Python, which may yet replace itself with an engine.
func IsInterpreter(args []string) bool {
	if len(args) == 0 {
		return false
	}
	program := strings.TrimPrefix(path.Base(args[0]), "-") // A login shell's name starts with a dash.
	return shellProgram.MatchString(program) || pythonProgram.MatchString(program)
}

// splitProgram returns the name of what a command line runs, and its arguments. For Python that is the script or the module.
func splitProgram(args []string) (program string, rest []string) {
	if len(args) == 0 {
		return "", nil
	}
	if program, rest = path.Base(args[0]), args[1:]; !pythonProgram.MatchString(program) {
		return program, rest
	}
	for i := 0; i < len(rest); i++ {
		switch word := rest[i]; {
		case word == "-c":
			return "", nil
		case word == "-X" || word == "-W":
			i++ // These take a value.
		case !strings.HasPrefix(word, "-"):
			return path.Base(word), rest[i+1:]
		}
	}
	return "", nil
}

// commandPattern is the start of an engine's command line, such as "vllm serve". In each word, * is any text.
type commandPattern struct {
	program     string
	subcommands []string
	// flags may stand anywhere among the arguments.
	flags []string
}

// UnmarshalText lets a list of patterns be decoded with the place of each.
func (p *commandPattern) UnmarshalText(text []byte) error {
	program, words := splitProgram(strings.Fields(string(text)))
	if strings.Trim(program, "*") == "" || strings.HasPrefix(program, "-") {
		return errors.New("expected a program and any subcommands, such as: vllm serve")
	}
	*p = commandPattern{program: program}
	for _, word := range words {
		if strings.HasPrefix(word, "-") {
			p.flags = append(p.flags, word)
		} else {
			p.subcommands = append(p.subcommands, word)
		}
	}
	return nil
}

func (p commandPattern) matches(program string, args []string) bool {
	if !wildcard.Match(p.program, program) || len(args) < len(p.subcommands) {
		return false
	}
	for _, flag := range p.flags {
		if !slices.ContainsFunc(args, func(arg string) bool { return arg == flag || strings.HasPrefix(arg, flag+"=") }) {
			return false
		}
	}
	return slices.EqualFunc(p.subcommands, args[:len(p.subcommands)], wildcard.Match)
}

// imagePattern is a repository, with a tag if that matters. It matches under any registry, and * is any text.
type imagePattern struct{ repository, tag string }

// UnmarshalText lets a list of patterns be decoded with the place of each.
func (p *imagePattern) UnmarshalText(text []byte) error {
	p.repository, p.tag = splitImage(string(text))
	if strings.Trim(p.repository, "*/") == "" || strings.Contains(p.repository, " ") {
		return errors.New("expected an image's repository, such as vllm/vllm-openai")
	}
	return nil
}

func splitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(strings.ToLower(image), "@")
	if colon := strings.LastIndexByte(image, ':'); colon > strings.LastIndexByte(image, '/') {
		return image[:colon], image[colon+1:]
	}
	return image, ""
}

func (p imagePattern) matches(image string) bool {
	repository, tag := splitImage(image)
	return wildcard.Match("*/"+p.repository, "/"+repository) && (p.tag == "" || wildcard.Match(p.tag, tag))
}

var (
	// wrapperWord is one that comes before a container's real command: an init program, an entrypoint script, or an assignment.
	wrapperWord   = regexp.MustCompile(`^(\w+=.*|--|-[gs]|run|(.*/)?(tini|dumb-init|env|exec|nohup|uv|.*entrypoint.*|.*\.sh))$`)
	commandOption = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
	// scriptToken is a comment, a word with its quotes, or what ends a command.
	scriptToken = regexp.MustCompile(`#.*|(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;&|"'\\])+|[;&|\n]`)
	unquote     = strings.NewReplacer(`"`, "", "'", "")
)

// commandsIn returns what a container's command line runs: itself, what its wrappers start, and the commands of a shell's script.
func commandsIn(args, environment []string) (commands [][]string) {
	for ; len(args) > 0; args = args[1:] {
		commands = append(commands, args)
		isShell := shellProgram.MatchString(path.Base(args[0]))
		if option := slices.IndexFunc(args, commandOption.MatchString); isShell && option > 0 && option+1 < len(args) {
			for _, command := range splitScript(args[option+1], environment) {
				commands = append(commands, commandsIn(command, nil)...)
			}
			break
		}
		if !isShell && !wrapperWord.MatchString(args[0]) {
			break
		}
	}
	return commands
}

// splitScript knows only as much of a shell as the commands in Compose files need.
func splitScript(script string, environment []string) [][]string {
	commands := [][]string{nil}
	for _, token := range scriptToken.FindAllString(strings.ReplaceAll(script, "\\\n", " "), -1) {
		switch last := len(commands) - 1; token[0] {
		case '#':
		case ';', '&', '|', '\n':
			commands = append(commands, nil)
		default:
			commands[last] = append(commands[last], expand(unquote.Replace(token), environment))
		}
	}
	return commands
}

// expand leaves a $ for a variable that is not set, since the script may set it.
func expand(word string, environment []string) string {
	return os.Expand(word, func(variable string) string {
		name, fallback, hasFallback := strings.Cut(variable, ":-")
		switch value := lookUp(environment, name); {
		case value != "":
			return value
		case hasFallback:
			return fallback
		default:
			return "$"
		}
	})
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
