package launch

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	assignment    = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	commandOption = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
	// wrapperOption is an option or a number, such as a time limit or a list of CPUs.
	wrapperOption = regexp.MustCompile(`^[-+\d]`)
)

// engineCall is a command that starts an engine.
type engineCall struct {
	match   match
	command Command
	// isUncertain says that it is in a branch of a script which may not be taken.
	isUncertain bool
}

// search is the state of one look for the engines that a container starts.
type search struct {
	reader             Reader
	partialEnvironment bool
	found              []engineCall
	// fallbacks are the words that scripts made of a fallback such as ${PORT:-8000}, where the variable may be set after all.
	fallbacks []string
	// workLeft counts down the bytes that scripts expand to, and the statements that they run. Anyone may have written them.
	workLeft int
}

func (r Reader) enginesStartedBy(c Command) []engineCall {
	const mostWork = 1 << 20
	s := &search{reader: r, partialEnvironment: c.PartialEnvironment, workLeft: mostWork}
	s.call(c.Args, newShell(s, c.Environment, nil))
	return s.found
}

// spend reports whether there is room for more work.
func (s *search) spend(work int) bool {
	s.workLeft -= work
	return s.workLeft > 0 && len(s.found) < maxServers
}

// call looks at a command, and at the one behind each wrapper.
func (s *search) call(args []string, caller *shell) {
	var assignments []string
	isWrapped, mayBeValue := false, false
	for len(args) > 0 && s.spend(len(args)) {
		word, found := args[0], s.reader.match(args)
		behindWrapper, isWrapper := firstMatch(s.reader.Wrappers, splitProgram(args))
		isShell, isOption := shellProgram.MatchString(path.Base(word)), isWrapped && wrapperOption.MatchString(word) || word == Unknown
		option := slices.IndexFunc(args, commandOption.MatchString)
		switch {
		case assignment.MatchString(word):
			assignments, args = append(assignments, word), args[1:]
		case isShell && option > 0 && option+1 < len(args):
			script, parameters := args[option+1], args[option+2:]
			if script == "--" && len(parameters) > 0 {
				script, parameters = parameters[0], parameters[1:]
			}
			inner := newShell(s, append(caller.environment(), assignments...), parameters)
			inner.isUncertain, inner.depth = caller.isUncertain, caller.depth
			inner.runScript(script)
			return
		// A pattern for any program would take a wrapper, or one of its options, for the engine.
		case found.runtime != nil && (!found.isGuess || !isWrapper && !isShell && !isOption):
			command := Command{Args: args, Environment: append(caller.environment(), assignments...), PartialEnvironment: s.partialEnvironment, fallbacks: s.fallbacks}
			s.found = append(s.found, engineCall{found, command, caller.isUncertain})
			return
		case isWrapper:
			isWrapped, args = true, behindWrapper
		case isShell || isOption || mayBeValue:
			isWrapped, args = true, args[1:]
		default:
			return
		}
		mayBeValue = isOption && strings.HasPrefix(word, "-") && word != "--" && !strings.Contains(word, "=")
	}
}
