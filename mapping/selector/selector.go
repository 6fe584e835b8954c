// Package selector reads the PromQL selectors with which the mappings name an engine's series.
package selector

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// Selector is a PromQL instant selector with a metric name. In a fingerprint, * in the name matches any text.
type Selector struct {
	Text, Name string
	matchers   []matcher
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

// UnmarshalText lets a list of selectors be decoded with the place of each.
func (s *Selector) UnmarshalText(text []byte) error {
	*s = Selector{Text: strings.TrimSpace(string(text))}
	s.Name = selectorName.FindString(s.Text)
	if err := s.parseMatchers(strings.TrimSpace(s.Text[len(s.Name):])); err != nil {
		return fmt.Errorf("bad selector %q: %w", text, err)
	}
	return nil
}

func (s *Selector) parseMatchers(rest string) error {
	if s.Name == "" {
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

// Matches looks only at the labels, since engines spell one name in several ways.
func (s Selector) Matches(labels page.Labels) bool {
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
