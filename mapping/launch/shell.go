package launch

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// shell follows a script far enough to see which commands it starts, and with which arguments. It runs nothing.
// What only running would tell, such as a command's output, is Unknown, and both sides of a branch on that are followed.
type shell struct {
	search    *search
	variables map[string]expand.Variable
	functions map[string]*syntax.Stmt
	// parameters are $0, $1 and so on.
	parameters []string
	depth      int
	// isUncertain is set while the commands may not be reached, and hasEnded once they are not.
	isUncertain, hasEnded bool
	// mayHaveBecomeAnother is set after an exec in a branch that may have been taken.
	mayHaveBecomeAnother bool
	// sawUnknown and sawUnset are set when an expansion reads such a variable.
	sawUnknown, sawUnset bool
	// exportsAll is set by set -a.
	exportsAll bool
}

const (
	// maxScript is the longest argument that Linux passes to a program.
	maxScript = 128 << 10
	maxDepth  = 100
)

func newShell(s *search, environment, parameters []string) *shell {
	sh := &shell{search: s, variables: map[string]expand.Variable{}, functions: map[string]*syntax.Stmt{}, parameters: parameters}
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		sh.variables[name] = expand.Variable{Set: true, Exported: true, Kind: expand.String, Str: value}
	}
	return sh
}

// fork returns a shell whose changes this one does not see.
func (sh *shell) fork() *shell {
	sh.search.spend(len(sh.variables))
	forked := *sh
	forked.variables = maps.Clone(sh.variables)
	return &forked
}

func (sh *shell) runScript(script string) {
	if len(script) > maxScript || !sh.search.spend(len(script)) {
		return
	}
	// As a shell does, it acts on what comes before a mistake.
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(script)) {
		if err != nil {
			return
		}
		sh.run(statement)
	}
}

func (sh *shell) run(statements ...*syntax.Stmt) {
	const workOfStatement = 20
	sh.depth++
	defer func() { sh.depth-- }()
	for _, statement := range statements {
		switch {
		case sh.hasEnded || sh.depth > maxDepth || !sh.search.spend(workOfStatement):
		case statement.Background:
			sh.fork().runCommand(statement.Cmd)
		default:
			sh.runCommand(statement.Cmd)
		}
	}
}

func (sh *shell) runCommand(command syntax.Command) {
	switch c := command.(type) {
	case *syntax.CallExpr:
		sh.runCall(c)
	case *syntax.DeclClause:
		for _, assign := range c.Args {
			sh.assign(assign, c.Variant.Value == "export")
		}
	case *syntax.FuncDecl:
		if c.Name != nil {
			sh.functions[c.Name.Value] = c.Body
		}
	case *syntax.TimeClause:
		if c.Stmt != nil {
			sh.run(c.Stmt)
		}
	case *syntax.ArithmCmd:
		sh.calculate(c.X)
	case *syntax.Block:
		sh.run(c.Stmts...)
	case *syntax.Subshell:
		sh.fork().run(c.Stmts...)
	case *syntax.WhileClause:
		sh.run(slices.Concat(c.Cond, c.Do)...)
	case *syntax.ForClause:
		sh.runFor(c)
	case *syntax.BinaryCmd:
		sh.runBinary(c)
	case *syntax.IfClause:
		sh.runIf(c)
	case *syntax.CaseClause:
		sh.runCase(sh.text(c.Word), c.Items)
	}
}

func (sh *shell) runCall(call *syntax.CallExpr) {
	args := sh.fields(call.Args...)
	if len(args) == 0 {
		for _, assign := range call.Assigns {
			sh.assign(assign, false)
		}
		return
	}
	callee := sh
	if len(call.Assigns) > 0 {
		callee = sh.fork()
		for _, assign := range call.Assigns {
			callee.assign(assign, true)
		}
	}
	switch name := args[0]; {
	case name == "eval":
		callee.runScript(strings.Join(args[1:], " "))
	case name == "exit":
		sh.hasEnded = true
	case name == "exec" && len(args) > 1:
		sh.search.call(args[1:], callee)
		sh.hasEnded, sh.mayHaveBecomeAnother = true, true
	case name == "set" && len(args) > 1 && args[1] == "--":
		sh.parameters = args[1:]
	case name == "set" && len(args) > 1 && strings.Contains(args[1], "a"):
		sh.exportsAll = strings.HasPrefix(args[1], "-")
	case sh.functions[name] != nil:
		outer := callee.parameters
		callee.parameters = args
		callee.run(sh.functions[name])
		callee.parameters = outer
	default:
		sh.search.call(args, callee)
	}
}

func (sh *shell) runFor(clause *syntax.ForClause) {
	switch loop := clause.Loop.(type) {
	case *syntax.WordIter:
		for _, value := range sh.fields(loop.Items...) {
			sh.variables[loop.Name.Value] = stringVariable(value)
			sh.run(clause.Do...)
		}
	case *syntax.CStyleLoop:
		sh.calculate(loop.Init)
		for range maxServers {
			goesOn, isKnown := sh.calculate(loop.Cond)
			if isKnown && goesOn == 0 {
				return
			}
			sh.run(clause.Do...)
			if sh.calculate(loop.Post); !isKnown {
				return
			}
		}
	}
}

func (sh *shell) assign(assign *syntax.Assign, exports bool) {
	if assign.Name == nil {
		return
	}
	variable := sh.variables[assign.Name.Value]
	variable.Exported = variable.Exported || exports || sh.exportsAll
	if !assign.Naked && !assign.Append {
		variable.Str, variable.List = "", nil
	}
	switch {
	case assign.Naked:
	case assign.Array != nil:
		variable.Set, variable.Kind, variable.List = true, expand.Indexed, slices.Clone(variable.List)
		for _, element := range assign.Array.Elems {
			if element.Value != nil {
				variable.List = append(variable.List, sh.fields(element.Value)...)
			}
		}
	default:
		variable.Set, variable.Kind, variable.Str = true, expand.String, variable.Str+sh.text(assign.Value)
	}
	sh.search.spend(len(variable.Str) + len(variable.List))
	sh.variables[assign.Name.Value] = variable
}

// environment is what a command that the shell starts is given.
func (sh *shell) environment() (entries []string) {
	for name, variable := range sh.variables {
		if variable.Exported && variable.Set {
			entries = append(entries, name+"="+variable.Str)
		}
	}
	sh.search.spend(len(entries))
	return entries
}
