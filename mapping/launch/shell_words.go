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
		sh.prepareFor(word)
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
		fields = append(fields, expanded...)
	}
	return fields
}

// text expands a word without splitting it.
func (sh *shell) text(word *syntax.Word) string {
	if word == nil || !sh.search.spend(1) {
		return ""
	}
	sh.prepareFor(word)
	text, err := expand.Literal(sh.expansion(), word)
	if !sh.search.spend(len(text)) || err != nil || sh.sawUnknown && calculates(word) {
		return Unknown
	}
	return text
}

// prepareFor takes a variable that is used with no fallback to be set, if some of the environment is out of sight.
func (sh *shell) prepareFor(word *syntax.Word) {
	sh.sawUnknown = false
	for node := range syntax.Preorder(word) {
		use, isVariable := node.(*syntax.ParamExp)
		if sh.search.spend(1); !isVariable || use.Param == nil || sh.Get(use.Param.Value).Set {
			continue
		}
		if sh.sawUnset = true; use.Exp == nil && sh.search.partialEnvironment {
			sh.variables[use.Param.Value] = expand.Variable{Set: true, Kind: expand.String, Str: Unknown}
		}
	}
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
		CmdSubst: func(output io.Writer, _ *syntax.CmdSubst) error {
			sh.sawUnknown = true
			_, err := io.WriteString(output, Unknown)
			return err
		},
	}
}

// Get implements expand.Environ.
func (sh *shell) Get(name string) expand.Variable {
	text := func(value string) expand.Variable { return expand.Variable{Set: true, Kind: expand.String, Str: value} }
	arguments := sh.parameters[min(1, len(sh.parameters)):]
	variable := sh.variables[name]
	switch position, err := strconv.Atoi(name); {
	case name == "@" || name == "*":
		variable = expand.Variable{Set: true, Kind: expand.Indexed, List: arguments}
	case name == "#":
		variable = text(strconv.Itoa(len(arguments)))
	case err == nil && position >= 0 && position < len(sh.parameters):
		variable = text(sh.parameters[position])
	case strings.HasPrefix(name, "HOME "): // The library would look the user up on this host.
		variable = text(Unknown)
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
