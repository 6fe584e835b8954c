package launch

import (
	"errors"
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

// invocation is a command line, with Python's interpreter and its options taken off.
type invocation struct {
	program string
	// module is a Python script's path with dots for slashes, or a module's name.
	module string
	args   []string
}

func splitProgram(args []string) invocation {
	if len(args) == 0 {
		return invocation{}
	}
	if program := path.Base(args[0]); !pythonProgram.MatchString(program) {
		return invocation{program: program, args: args[1:]}
	}
	for i := 1; i < len(args); i++ {
		switch word := strings.TrimPrefix(args[i], "-m"); {
		case word == "-c":
			return invocation{}
		case word == "-X" || word == "-W":
			i++ // These take a value.
		case word != "" && !strings.HasPrefix(word, "-"):
			return invocation{path.Base(word), strings.ReplaceAll(strings.TrimSuffix(word, ".py"), "/", "."), args[i+1:]}
		}
	}
	return invocation{}
}

// onlyPrints reports whether it asks for the program's help or version, as scripts do to learn which flags it has.
func (i invocation) onlyPrints() bool {
	return slices.ContainsFunc(i.args, func(arg string) bool { return strings.HasPrefix(arg, "--help") }) || slices.Equal(i.args, []string{"--version"})
}

// CommandPattern is the start of a command line, such as "vllm serve". In each word, * is any text.
type CommandPattern struct {
	program     string
	subcommands []string
	// anywhere has the pattern's first flag and the words after it. Each may stand anywhere among the arguments.
	anywhere []string
}

// UnmarshalText lets a list of patterns be decoded with the place of each.
func (p *CommandPattern) UnmarshalText(text []byte) error {
	called := splitProgram(strings.Fields(string(text)))
	*p = CommandPattern{program: called.program, subcommands: called.args}
	if flag := slices.IndexFunc(called.args, func(word string) bool { return strings.HasPrefix(word, "-") }); flag >= 0 {
		p.subcommands, p.anywhere = called.args[:flag], called.args[flag:]
	}
	if p.program == "" || strings.HasPrefix(p.program, "-") || strings.Trim(p.program, "*") == "" && p.anywhere == nil {
		return errors.New("expected a program and any subcommands, such as: vllm serve")
	}
	return nil
}

func (p CommandPattern) matches(called invocation) bool {
	// A module may be run by its file, or be vendored under another package.
	isModule := strings.Contains(p.program, ".") && strings.HasSuffix("."+called.module, "."+p.program)
	if !isModule && !wildcard.Match(p.program, called.program) || called.program == "" || len(called.args) < len(p.subcommands) {
		return false
	}
	for _, word := range p.anywhere {
		if !slices.ContainsFunc(called.args, func(arg string) bool { return wildcard.Match(word, arg) || strings.HasPrefix(arg, word+"=") }) {
			return false
		}
	}
	return slices.EqualFunc(p.subcommands, called.args[:len(p.subcommands)], wildcard.Match)
}

// firstMatch returns the arguments that follow the subcommands of the first pattern that fits.
func firstMatch(patterns []CommandPattern, called invocation) (rest []string, found bool) {
	for _, pattern := range patterns {
		if pattern.matches(called) {
			return called.args[len(pattern.subcommands):], true
		}
	}
	return nil, false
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
