package mapping

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// selector is a PromQL instant selector with a metric name. In a fingerprint, * in the name matches any text.
type selector struct {
	text     string
	name     string
	matchers []matcher
}

type matcher struct {
	label   string
	value   string
	pattern *regexp.Regexp
	negated bool
}

var (
	selectorName = regexp.MustCompile(`^[a-zA-Z_:*][a-zA-Z0-9_:*]*`)
	matcherStart = regexp.MustCompile(`^([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*`)
)

func parseSelector(text string) (selector, error) {
	s := selector{text: strings.TrimSpace(text)}
	s.name = selectorName.FindString(s.text)
	if err := s.parseMatchers(strings.TrimSpace(s.text[len(s.name):])); err != nil {
		return selector{}, fmt.Errorf("bad selector %q: %w", text, err)
	}
	return s, nil
}

func (s *selector) parseMatchers(rest string) error {
	if s.name == "" {
		return errors.New("it must start with a metric name")
	}
	if rest == "" {
		return nil
	}
	if rest[0] != '{' || rest[len(rest)-1] != '}' {
		return errors.New(`only {label="value"} may follow the name`)
	}
	for rest = strings.TrimSpace(rest[1 : len(rest)-1]); rest != ""; {
		start := matcherStart.FindStringSubmatch(rest)
		if start == nil {
			return fmt.Errorf("expected a label and one of =, !=, =~ and !~ at %q", rest)
		}
		m := matcher{label: start[1], negated: start[2][0] == '!'}
		var err error
		if m.value, rest, err = cutQuoted(rest[len(start[0]):]); err != nil {
			return fmt.Errorf("the value of %s: %w", m.label, err)
		}
		if strings.HasSuffix(start[2], "~") {
			// Compiled alone first, or "a)|(b" would escape the anchors.
			if _, err = regexp.Compile(m.value); err != nil {
				return err
			}
			if m.pattern, err = regexp.Compile("^(?s:" + m.value + ")$"); err != nil {
				return err
			}
		}
		s.matchers = append(s.matchers, m)
		afterComma, hasComma := strings.CutPrefix(strings.TrimSpace(rest), ",")
		if rest = strings.TrimSpace(afterComma); rest != "" && !hasComma {
			return fmt.Errorf("expected a comma before %q", rest)
		}
	}
	return nil
}

// cutQuoted reads a string in any of PromQL's three kinds of quotes.
func cutQuoted(text string) (value, rest string, err error) {
	if text == "" || !strings.Contains("\"'`", text[:1]) {
		return "", "", errors.New("it must be in quotes")
	}
	quote, rest := text[0], text[1:]
	var unquoted strings.Builder
	for rest != "" && rest[0] != quote {
		if rest[0] != '\\' || quote == '`' {
			unquoted.WriteByte(rest[0])
			rest = rest[1:]
			continue
		}
		char, multibyte, tail, err := strconv.UnquoteChar(rest, quote)
		if err != nil {
			return "", "", errors.New(`unknown escape; write \\ for a backslash`)
		}
		if rest = tail; multibyte {
			unquoted.WriteRune(char)
		} else {
			unquoted.WriteByte(byte(char))
		}
	}
	if rest == "" {
		return "", "", errors.New("the closing quote is missing")
	}
	return unquoted.String(), rest[1:], nil
}

func (s selector) matches(labels page.Labels) bool {
	for _, m := range s.matchers {
		value := labels.Get(m.label)
		matched := value == m.value
		if m.pattern != nil {
			matched = m.pattern.MatchString(value)
		}
		if matched == m.negated {
			return false
		}
	}
	return true
}

// underscored spells a name as Ray, SGLang's gateway and Python's OpenMetrics writer do.
func underscored(name string) string { return strings.ReplaceAll(name, ":", "_") }

// sourceKey is the same for all the spellings of an engine's family.
func sourceKey(name string) string { return strings.TrimSuffix(underscored(name), "_total") }
