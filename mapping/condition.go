package mapping

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/selector"
)

// condition is what a rule's only_while or not_while asks of a page: that it has a series, or that the series has some value.
type condition struct {
	text    string
	subject selector.Selector
	// comparison is empty if any value will do.
	comparison string
	number     float64
	// factor, if not nil, multiplies the number.
	factor *selector.Selector
}

var comparisonPattern = regexp.MustCompile(`^(.+?)\s*(>|<|==)\s*([-+.\deE]+)(?:\s*\*\s*(.+))?$`)

// UnmarshalText lets a list of conditions be decoded with the place of each.
func (c *condition) UnmarshalText(text []byte) (err error) {
	*c = condition{text: strings.TrimSpace(string(text))}
	found := comparisonPattern.FindStringSubmatch(c.text)
	if found == nil {
		found = []string{"", c.text, "", "0", ""}
	}
	c.comparison = found[2]
	if c.number, err = strconv.ParseFloat(found[3], 64); err == nil {
		err = c.subject.UnmarshalText([]byte(found[1]))
	}
	if err == nil && found[4] != "" {
		c.factor = new(selector.Selector)
		err = c.factor.UnmarshalText([]byte(found[4]))
	}
	if err == nil && (strings.Contains(c.subject.Name, "*") || c.factor != nil && strings.Contains(c.factor.Name, "*")) {
		err = fmt.Errorf("bad condition %q: * in a name is allowed only under detect", c.text)
	}
	if err != nil {
		return fmt.Errorf("%w; a condition is a selector, which may be followed by >, < or == and a number", err)
	}
	return nil
}

// conditionMatch is the series that a condition selects, sorted by the unified series that they speak of.
type conditionMatch struct {
	*condition
	subjects, factors *partners
}

// matchConditions reports false if a line that one of them may need was unreadable.
func (p *planner) matchConditions(f *family, a *attempt, conditions []condition) (matches []conditionMatch, complete bool) {
	complete = true
	// Without the family's own labels, so that a condition holds for all of their values.
	plain := &family{scope: f.scope, served: f.served}
	groupsOf := func(s selector.Selector) *partners {
		m := p.matchAny(s)
		complete = complete && m.damaged == nil
		return newPartners(p.fold(plain, a, m))
	}
	for i := range conditions {
		m := conditionMatch{condition: &conditions[i], subjects: groupsOf(conditions[i].subject)}
		if m.factor != nil {
			m.factors = groupsOf(*m.factor)
		}
		matches = append(matches, m)
	}
	return matches, complete
}

// guard decides on each scrape whether a rule's series is true.
type guard struct {
	// One of the first must hold if the rule has only_while, and none of the second may.
	onlyWhile, notWhile []check
	needsOne            bool
}

// check is a condition on one group of series.
type check struct {
	*condition
	subjectTerm term
	factorTerm  *term
}

// guardFor returns nil if the series is true whatever the values are.
func (a *attempt) guardFor(id seriesID) *guard {
	g := guard{checksFor(id, a.onlyWhileMatches), checksFor(id, a.notWhileMatches), len(a.onlyWhile) > 0}
	if !g.needsOne && g.notWhile == nil {
		return nil
	}
	return &g
}

// checksFor takes the series that agree with id on the labels that both have.
func checksFor(id seriesID, matches []conditionMatch) (checks []check) {
	termOf := func(g *group) term { return newTerm(&operand{operator: opFrom}, g.parts, false) }
	for _, m := range matches {
		for _, subject := range m.subjects.all(id) {
			c := check{condition: m.condition, subjectTerm: termOf(subject)}
			if m.factors != nil {
				factor := m.factors.only(subject.id)
				if factor == nil {
					continue
				}
				c.factorTerm = new(termOf(factor))
			}
			checks = append(checks, c)
		}
	}
	return checks
}

func (c *check) holds(values []float64) bool {
	value, limit := c.subjectTerm.evaluate(values), c.number
	if c.factorTerm != nil {
		limit *= c.factorTerm.evaluate(values)
	}
	switch c.comparison {
	case ">":
		return value > limit
	case "<":
		return value < limit
	case "==":
		return value == limit
	default:
		return true
	}
}

func firstThatHolds(checks []check, values []float64) int {
	return slices.IndexFunc(checks, func(c check) bool { return c.holds(values) })
}

// allows is true for a nil guard.
func (g *guard) allows(values []float64) bool {
	return g == nil || firstThatHolds(g.notWhile, values) < 0 && (!g.needsOne || firstThatHolds(g.onlyWhile, values) >= 0)
}

// objection says why the guard of this rule does not allow its series.
func (g *guard) objection(r *rule, values []float64) string {
	if i := firstThatHolds(g.notWhile, values); i >= 0 {
		return "the value is not reliable while " + g.notWhile[i].String()
	}
	var texts []string
	for _, c := range r.onlyWhile {
		texts = append(texts, c.String())
	}
	return "the value is reliable only while " + strings.Join(texts, " or ")
}

func (c *condition) String() string {
	if c.comparison == "" {
		return "the page has " + c.text
	}
	return c.text
}

// matchAny finds the series of a gauge or a counter.
func (p *planner) matchAny(selectors ...selector.Selector) match {
	return p.match(operand{selectors: selectors}, page.Gauge)
}
