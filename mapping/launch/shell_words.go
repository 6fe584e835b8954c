package launch

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// fields expands words as a command's arguments.
func (sh *shell) fields(words ...*syntax.Word) (fields []string) {
	for _, word := range words {
		hasFallback := sh.prepareFor(word)
		var expanded []string
		var failed error
		for field, err := range expand.FieldsSeq(sh.expansion(), word) {
			if !sh.search.spend(len(field) + 1) {
				return nil
			}
			expanded, failed = append(expanded, field), err
		}
		if failed != nil || sh.sawUnknown && calculates(word) {
			expanded = []string{Unknown}
		}
		if fields = append(fields, expanded...); hasFallback {
			sh.search.fallbacks = append(sh.search.fallbacks, expanded...)
		}
	}
	return fields
}

// text expands a word without splitting it.
func (sh *shell) text(word *syntax.Word) string {
	if word == nil || !sh.search.spend(1) {
		return ""
	}
	hasFallback := sh.prepareFor(word)
	text, err := expand.Literal(sh.expansion(), word)
	if !sh.search.spend(len(text)) || err != nil || sh.sawUnknown && calculates(word) {
		return Unknown
	}
	if hasFallback {
		sh.search.fallbacks = append(sh.search.fallbacks, text)
	}
	return text
}

// calculate takes nil for a part of a loop that is left out.
func (sh *shell) calculate(expression syntax.ArithmExpr) (value int, isKnown bool) {
	if expression == nil {
		return 0, false
	}
	sh.prepareFor(expression)
	value, err := expand.Arithm(sh.expansion(), expression)
	return value, err == nil && !sh.sawUnknown
}

// unknownVariable is a name that no script can set.
const unknownVariable = "not known"

// prepareFor is for an environment that is partly out of sight, in which any variable may be set after all.
// One with no fallback is then Unknown. It reports whether a fallback stands in for another.
func (sh *shell) prepareFor(expression syntax.Node) (hasFallback bool) {
	sh.sawUnknown = false
	for node := range syntax.Preorder(expression) {
		use, isVariable := node.(*syntax.ParamExp)
		switch sh.search.spend(1); {
		case !isVariable || use.Param == nil:
		case use.Repl != nil: // One replacement can square a value's length.
			*use = syntax.ParamExp{Param: &syntax.Lit{Value: unknownVariable}}
		case sh.Get(use.Param.Value).Set:
		case !sh.search.partialEnvironment:
			sh.sawUnset = true
		case use.Exp != nil:
			sh.sawUnset, hasFallback = true, true
		default:
			sh.variables[use.Param.Value] = stringVariable(Unknown)
		}
	}
	return hasFallback
}

// calculates reports whether a word has arithmetic, which would take an unknown number for 0.
func calculates(word *syntax.Word) bool {
	for node := range syntax.Preorder(word) {
		if _, isArithmetic := node.(*syntax.ArithmExp); isArithmetic {
			return true
		}
	}
	return false
}

// expansion reads no file: with no ReadDir2, patterns stay as they are.
func (sh *shell) expansion() *expand.Config {
	return &expand.Config{
		Env: sh,
		CmdSubst: func(output io.Writer, command *syntax.CmdSubst) error {
			text := sh.fork().outputOf(command.Stmts)
			sh.sawUnknown = sh.sawUnknown || text == Unknown
			_, err := io.WriteString(output, text)
			return err
		},
	}
}

// outputOf knows only seq FIRST LAST, with which scripts count their ranks.
func (sh *shell) outputOf(statements []*syntax.Stmt) string {
	if len(statements) != 1 {
		return Unknown
	}
	call, isCall := statements[0].Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) != 3 || call.Args[0].Lit() != "seq" {
		return Unknown
	}
	first, firstErr := strconv.ParseUint(sh.text(call.Args[1]), 10, 16)
	last, lastErr := strconv.ParseUint(sh.text(call.Args[2]), 10, 16)
	if firstErr != nil || lastErr != nil || last > first+maxServers {
		return Unknown
	}
	var numbers []string
	for number := first; number <= last; number++ {
		numbers = append(numbers, strconv.FormatUint(number, 10))
	}
	return strings.Join(numbers, " ")
}

func stringVariable(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

// Get implements expand.Environ.
func (sh *shell) Get(name string) expand.Variable {
	arguments := sh.parameters[min(1, len(sh.parameters)):]
	variable := sh.variables[name]
	switch position, err := strconv.Atoi(name); {
	case name == "@" || name == "*":
		variable = expand.Variable{Set: true, Kind: expand.Indexed, List: arguments}
	case name == "#":
		variable = stringVariable(strconv.Itoa(len(arguments)))
	case err == nil && position >= 0 && position < len(sh.parameters):
		variable = stringVariable(sh.parameters[position])
	case name == unknownVariable, strings.HasPrefix(name, "HOME "): // For ~user, the library would look that user up on this host.
		variable = stringVariable(Unknown)
	}
	isUnknown := func(value string) bool { return strings.Contains(value, Unknown) }
	sh.sawUnknown = sh.sawUnknown || isUnknown(variable.Str) || slices.ContainsFunc(variable.List, isUnknown)
	if !sh.search.spend(len(variable.Str) + len(variable.List) + 1) {
		return expand.Variable{}
	}
	return variable
}

// Each implements expand.Environ. Only ${!prefix*} needs it, which no launch is known to use.
func (*shell) Each(func(string, expand.Variable) bool) {}

// Set implements expand.WriteEnviron, for ${NAME:=value} and arithmetic.
func (sh *shell) Set(name string, variable expand.Variable) error {
	variable.Exported = sh.variables[name].Exported
	sh.variables[name] = variable
	return nil
}
