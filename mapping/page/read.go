package page

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unsafe"
)

// The reasons why a whole page is refused.
var (
	ErrHTML            = errors.New("the reply is HTML, not metrics")
	ErrJSON            = errors.New("the reply is JSON, not metrics")
	ErrJSONList        = errors.New("the reply is a JSON list, not metrics")
	ErrNotMetrics      = errors.New("no line of the reply is a metric")
	ErrCutOff          = errors.New("the reply is cut off")
	ErrTooManySamples  = errors.New("the reply has too many samples")
	ErrTooManyFamilies = fmt.Errorf("the reply has more families than the limit of %d", maxFamilies)
)

// maxFamilies is far more than the few hundred that engines serve. Each family costs more memory than its line.
const maxFamilies = 5000

const byteOrderMark = "\uFEFF"

// Read parses a page of less than 2 GiB and keeps no reference to body. If only
// the values differ from a page of the previous shape, that shape is used again.
func Read(body []byte, previous *Shape, maxSamples int) (Page, error) {
	if again, same := previous.Reread(body, maxSamples); same {
		return again, nil
	}
	return Take(bytes.Clone(body), maxSamples)
}

// Take parses a body that the caller will never change again. It saves a large page's copy.
func Take(body []byte, maxSamples int) (Page, error) {
	if err := sniff(body); err != nil {
		return Page{}, err
	}
	return parse(unsafe.String(unsafe.SliceData(body), len(body)), maxSamples)
}

// Precheck refuses a reply whose start already shows that Read would refuse it, so that the rest need not be fetched.
type Precheck struct {
	MaxSamples int

	begun   bool
	samples int
}

// Add takes the next part of the reply, which may begin and end within a line.
func (c *Precheck) Add(part []byte) error {
	if c.begun {
		_, part, _ = bytes.Cut(part, []byte("\n")) // The end of a comment would count as a sample.
	} else if err := sniff(part); err != nil {
		return err
	}
	c.begun = true
	for line := range bytes.Lines(bytes.TrimPrefix(part, []byte(byteOrderMark))) {
		if text := bytes.TrimSpace(line); len(text) > 0 && text[0] != '#' {
			c.samples++
		}
	}
	if c.samples > c.MaxSamples {
		return ErrTooManySamples
	}
	return nil
}

// sniff refuses a reply whose first bytes show that it is another kind of document.
func sniff(start []byte) error {
	start = bytes.TrimSpace(bytes.TrimPrefix(start, []byte(byteOrderMark)))
	if len(start) == 0 {
		return nil
	}
	switch start[0] {
	case '<':
		return ErrHTML
	case '[':
		return ErrJSONList
	case '{', '"':
		// A quoted metric name starts a line as JSON does.
		firstLine, _, _ := bytes.Cut(start, []byte("\n"))
		line := cursor(firstLine)
		_, _, hasSeries := line.series(nil)
		if _, hasValue := line.value(); !hasSeries || !hasValue {
			return ErrJSON
		}
	}
	return nil
}

// lines yields each line that is not blank, without its indent, and the offset of its end.
func lines(text string) iter.Seq2[cursor, int] {
	return func(yield func(cursor, int) bool) {
		end := len(text) - len(strings.TrimPrefix(text, byteOrderMark)) - 1
		for raw := range strings.SplitSeq(text[end+1:], "\n") {
			end += len(raw) + 1
			line := cursor(raw)
			line.skipBlanks()
			if line != "" && line != "\r" && !yield(line, end) {
				return
			}
		}
	}
}

func parse(text string, maxSamples int) (Page, error) {
	declared, samples, err := readDeclarations(text, maxSamples)
	if err != nil {
		return Page{}, err
	}
	page := Page{&Shape{text: text, values: make([]span, 0, samples)}, make([]float64, 0, samples)}
	groups := newGrouper(page.Shape, declared)
	var buffer [usualLabels]Label
	for line, end := range lines(text) {
		if line[0] == '#' {
			continue
		}
		if len(page.Families) > maxFamilies {
			break
		}
		whole := string(line)
		name, labels, ok := line.series(buffer[:0])
		value, hasValue := line.value()
		if ok && hasValue {
			before := text[end-len(line)-1]
			page.runTogether = page.runTogether || (!isBlank(before) && before != '}')
			groups.add(name, whole[:len(whole)-len(line)], labels, Slot(len(page.Values)))
			page.Values = append(page.Values, value)
			page.values = append(page.values, span{int32(end - len(line)), int32(end)})
			continue
		}
		if end == len(text) && len(page.Values) > 0 {
			return Page{}, ErrCutOff
		}
		page.BadLines++
		groups.damage(name)
	}
	if len(page.Families) > maxFamilies {
		return Page{}, ErrTooManyFamilies
	}
	if page.BadLines > 0 && len(page.Values) == 0 {
		return Page{}, ErrNotMetrics
	}
	groups.finish()
	page.slots, page.memory = len(page.Values), page.estimateMemory()
	return page, nil
}

// Reread reads a page's values, provided that all its other text is what the shape was read from. A nil shape fits no page.
func (s *Shape) Reread(body []byte, maxSamples int) (again Page, same bool) {
	if s == nil || s.runTogether || s.slots != len(s.values) || len(s.values)+s.BadLines > maxSamples {
		return Page{}, false
	}
	values := make([]float64, len(s.values))
	var known int32
	for i, at := range s.values {
		between := s.text[known:at.start]
		if len(body) < len(between) || string(body[:len(between)]) != between {
			return Page{}, false
		}
		body, known = body[len(between):], at.end
		value, length, ok := scanValue(body)
		if !ok {
			return Page{}, false
		}
		values[i], body = value, body[length:]
	}
	return Page{s, values}, string(body) == s.text[known:]
}

// scanValue reads the rest of a sample line and returns its length.
func scanValue(rest []byte) (value float64, length int, ok bool) {
	// Nearly every value is a whole number, which Python writes with ".0".
	const exactDigits = 15
	var whole uint64
	if len(rest) > 0 && rest[0] == ' ' {
		length++
	}
	first := length
	for ; length < len(rest) && rest[length]-'0' <= 9; length++ {
		whole = whole*10 + uint64(rest[length]-'0')
	}
	if digits := length - first; digits > 0 && digits <= exactDigits {
		if bytes.HasPrefix(rest[length:], []byte(".0\n")) {
			return float64(whole), length + 2, true
		}
		if length < len(rest) && rest[length] == '\n' {
			return float64(whole), length, true
		}
	}
	for length < len(rest) && isDecimal(rest[length]) {
		length++
	}
	if length < len(rest) && rest[length] == '\n' {
		value, err := strconv.ParseFloat(string(rest[first:length]), 64)
		return value, length, err == nil
	}
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	value, ok = cursor(line).value()
	return value, len(line), ok
}

func isDecimal(char byte) bool {
	return '0' <= char && char <= '9' || char == '.' || char == 'e' || char == '+' || char == '-'
}
