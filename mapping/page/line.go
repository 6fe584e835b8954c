package page

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/common/model"
)

// maxLabels is the most labels on one line. vLLM's cache_config_info has about 30.
const maxLabels = 256

// usualLabels sizes the buffers that labels are read into.
const usualLabels = 32

// LegacyName replaces the characters that only Prometheus 3 allows in a name.
func LegacyName(name string) string { return model.EscapeName(name, model.UnderscoreEscaping) }

// cursor is the unread part of a line.
type cursor string

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func (c *cursor) skipBlanks() {
	for len(*c) > 0 && isBlank((*c)[0]) {
		*c = (*c)[1:]
	}
}

func (c *cursor) take(n int) string {
	taken := (*c)[:n]
	*c = (*c)[n:]
	return string(taken)
}

// accept takes a character if it is the next one after any blanks.
func (c *cursor) accept(want byte) bool {
	c.skipBlanks()
	if len(*c) == 0 || (*c)[0] != want {
		return false
	}
	c.take(1)
	return true
}

func (c *cursor) word() string {
	c.skipBlanks()
	n := 0
	for n < len(*c) && !isBlank((*c)[n]) {
		n++
	}
	return c.take(n)
}

// name takes a bare or quoted name, and returns "" if there is none.
func (c *cursor) name() string {
	if c.accept('"') {
		name, _ := c.quoted()
		return name
	}
	n := 0
	for ; n < len(*c); n++ {
		char := (*c)[n]
		isLetter := char|0x20 >= 'a' && char|0x20 <= 'z'
		if !isLetter && char != '_' && char != ':' && (n == 0 || char < '0' || char > '9') {
			break
		}
	}
	return c.take(n)
}

var unescaper = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\"`, `"`)

func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return unescaper.Replace(text)
}

// quoted takes a string whose opening quote has been read.
func (c *cursor) quoted() (string, bool) {
	for n := 0; n < len(*c); n++ {
		switch (*c)[n] {
		case '\\':
			n++
		case '"':
			text := c.take(n + 1)[:n]
			if !utf8.ValidString(text) {
				return "", false
			}
			return unescape(text), true
		}
	}
	return "", false
}

// series takes a sample line up to its value. The labels are appended to buffer.
// The name is returned even from a bad line, if it could be read.
func (c *cursor) series(buffer Labels) (name string, labels Labels, ok bool) {
	name = c.name()
	if !c.accept('{') {
		return name, nil, name != ""
	}
	labels = buffer
	for !c.accept('}') {
		label := Label{Name: c.name()}
		switch {
		case label.Name == "" || label.Name == model.MetricNameLabel || len(labels) == maxLabels:
			return name, nil, false
		case c.accept('='):
			if !c.accept('"') {
				return name, nil, false
			}
			if label.Value, ok = c.quoted(); !ok {
				return name, nil, false
			}
			labels = append(labels, label)
		case name == "": // {"a.name",label="value"}
			name = label.Name
		default:
			return name, nil, false
		}
		if !c.accept(',') && !strings.HasPrefix(string(*c), "}") {
			return name, nil, false
		}
	}
	slices.SortFunc(labels, func(a, b Label) int { return strings.Compare(a.Name, b.Name) })
	for i := 1; i < len(labels); i++ {
		if labels[i].Name == labels[i-1].Name {
			return name, nil, false
		}
	}
	return name, slices.DeleteFunc(labels, func(label Label) bool { return label.Value == "" }), name != ""
}

// value reads the rest of a sample line: a number, and perhaps a timestamp and an exemplar, which are not kept.
func (c cursor) value() (float64, bool) {
	text, _, _ := strings.Cut(strings.TrimSuffix(string(c), "\r"), " #")
	c = cursor(text)
	value, ok := ParseNumber(c.word())
	if timestamp := c.word(); ok && timestamp != "" {
		_, ok = ParseNumber(timestamp)
	}
	return value, ok && c.word() == ""
}

// ParseNumber reads a decimal number, NaN or an infinity.
func ParseNumber(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && !strings.ContainsAny(text, "pP_")
}
