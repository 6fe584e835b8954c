package launch

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/inference-exporter/inference_exporter/internal/wildcard"
)

// outcome is that of a script's condition.
type outcome int

const (
	undecided outcome = iota
	holds
	fails
)

func outcomeOf(isTrue bool) outcome {
	if isTrue {
		return holds
	}
	return fails
}

func (o outcome) negated() outcome { return [...]outcome{undecided, fails, holds}[o] }

func (sh *shell) runIf(clause *syntax.IfClause) {
	switch {
	case clause == nil:
	case len(clause.Cond) == 0: // This is the else.
		sh.run(clause.Then...)
	default:
		sh.run(clause.Cond...)
		decided, _ := sh.decide(clause.Cond[len(clause.Cond)-1])
		sh.branch(decided, func(sh *shell) { sh.run(clause.Then...) }, func(sh *shell) { sh.runIf(clause.Else) })
	}
}

func (sh *shell) runBinary(c *syntax.BinaryCmd) {
	if c.Op != syntax.AndStmt && c.Op != syntax.OrStmt {
		sh.fork().run(c.X)
		sh.fork().run(c.Y)
		return
	}
	sh.run(c.X)
	decided, isTest := sh.decide(c.X)
	if c.Op == syntax.OrStmt {
		decided = decided.negated()
	} else if !isTest {
		decided = holds // A step such as pip install is meant to succeed.
	}
	sh.branch(decided, func(sh *shell) { sh.run(c.Y) }, func(*shell) {})
}

func (sh *shell) runCase(word string, items []*syntax.CaseItem) {
	if len(items) == 0 {
		return
	}
	decided := outcomeOf(slices.ContainsFunc(items[0].Patterns, func(pattern *syntax.Word) bool { return wildcard.Match(sh.text(pattern), word) }))
	if word == "" || strings.Contains(word, Unknown) {
		decided = undecided
	}
	sh.branch(decided, func(sh *shell) { sh.run(items[0].Stmts...) }, func(sh *shell) { sh.runCase(word, items[1:]) })
}

// branch follows both sides if it is undecided, and then keeps of the variables what they agree on.
func (sh *shell) branch(decided outcome, then, otherwise func(*shell)) {
	switch {
	case !sh.search.spend(1):
	case decided == holds:
		then(sh)
	case decided == fails:
		otherwise(sh)
	default:
		a, b := sh.fork(), sh.fork()
		a.isUncertain, b.isUncertain = true, true
		then(a)
		otherwise(b)
		sh.join(a, b)
	}
}

func (sh *shell) join(a, b *shell) {
	sh.hasEnded = a.hasEnded && b.hasEnded
	sh.mayHaveBecomeAnother = a.mayHaveBecomeAnother || b.mayHaveBecomeAnother
	sh.isUncertain = sh.isUncertain || sh.mayHaveBecomeAnother
	switch {
	case a.hasEnded:
		sh.variables = b.variables
	case b.hasEnded:
		sh.variables = a.variables
	default:
		for _, side := range []*shell{a, b} {
			for name := range side.variables {
				sh.variables[name] = agreed(a.variables[name], b.variables[name])
			}
		}
	}
}

// agreed keeps the words with which two values start, since scripts add flags to a variable in their branches.
func agreed(a, b expand.Variable) expand.Variable {
	if a.Str == b.Str && slices.Equal(a.List, b.List) {
		return a
	}
	common := func(a, b []string) []string {
		same := 0
		for same < min(len(a), len(b)) && a[same] == b[same] {
			same++
		}
		return append(slices.Clone(a[:same]), Unknown)
	}
	joined := expand.Variable{Set: true, Exported: a.Exported && b.Exported, Kind: max(a.Kind, b.Kind)}
	if joined.Kind == expand.Indexed {
		joined.List = common(a.List, b.List)
	} else {
		joined.Str = strings.Join(common(strings.Fields(a.Str), strings.Fields(b.Str)), " ")
	}
	return joined
}

// decide knows the comparisons with which scripts tell a leader from a follower. A variable that is not set decides nothing,
// since the image or a file that the script reads may set it.
func (sh *shell) decide(statement *syntax.Stmt) (decided outcome, isTest bool) {
	var words []string
	sh.sawUnset = false
	switch c := statement.Cmd.(type) {
	case *syntax.CallExpr:
		if len(c.Args) == 0 || c.Args[0].Lit() != "[" && c.Args[0].Lit() != "test" {
			return undecided, false
		}
		words = slices.DeleteFunc(sh.fields(c.Args[1:]...), func(word string) bool { return word == "]" })
	case *syntax.TestClause:
		words = sh.wordsOfTest(c.X)
	case *syntax.BinaryCmd:
		_, isTest = sh.decide(c.Y)
		return undecided, isTest
	default:
		return undecided, false
	}
	if !sh.sawUnset && !strings.Contains(strings.Join(words, ""), Unknown) {
		decided = compare(words)
	}
	if statement.Negated {
		decided = decided.negated()
	}
	return decided, true
}

// wordsOfTest gives a test in [[ ]] the form of one in [ ].
func (sh *shell) wordsOfTest(test syntax.TestExpr) []string {
	operand := func(test syntax.TestExpr) string {
		if word, isWord := test.(*syntax.Word); isWord {
			return sh.text(word)
		}
		return Unknown
	}
	switch t := test.(type) {
	case *syntax.BinaryTest:
		return []string{operand(t.X), t.Op.String(), operand(t.Y)}
	case *syntax.UnaryTest:
		return []string{t.Op.String(), operand(t.X)}
	default:
		return nil
	}
}

// ordersOf has, for each operator on numbers, the results of cmp.Compare for which it holds.
var ordersOf = map[string][]int{"-eq": {0}, "-ne": {-1, 1}, "-lt": {-1}, "-le": {-1, 0}, "-gt": {1}, "-ge": {0, 1}}

func compare(words []string) outcome {
	if len(words) == 2 && (words[0] == "-z" || words[0] == "-n") {
		return outcomeOf((words[1] == "") == (words[0] == "-z"))
	}
	if len(words) != 3 {
		return undecided
	}
	left, leftErr := strconv.Atoi(words[0])
	right, rightErr := strconv.Atoi(words[2])
	switch operator := words[1]; {
	case operator == "=" || operator == "==" || operator == "!=":
		return outcomeOf(wildcard.Match(words[2], words[0]) == (operator != "!="))
	case ordersOf[operator] != nil && leftErr == nil && rightErr == nil:
		return outcomeOf(slices.Contains(ordersOf[operator], cmp.Compare(left, right)))
	default:
		return undecided
	}
}
