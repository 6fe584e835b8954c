package output

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// Format is one of the two text formats.
type Format int

// The formats.
const (
	// Text is Prometheus's, byte for byte as expfmt writes it.
	Text Format = iota
	// OpenMetrics differs from Text only in its comments. It still has le="1", and not the canonical le="1.0",
	// because Prometheus 2 asks for OpenMetrics first and would take that for another series.
	OpenMetrics
)

// flushSize keeps the buffer in the CPU's cache and each write large.
const flushSize = 32 << 10

var writers = sync.Pool{New: func() any { return new(writer) }}

type writer struct {
	buffer, lineStart []byte
	// bounds are those of the last histogram or summary, and boundTexts their spelling. The next one mostly has the same.
	bounds     []float64
	boundTexts []string
}

// Write writes the page. Its names must be valid without quotes.
func (p Page) Write(out io.Writer, format Format) error {
	w := writers.Get().(*writer)
	defer writers.Put(w)
	w.buffer = w.buffer[:0]
	for _, family := range p {
		introduced := false
		for s := range family.Samples {
			if !introduced {
				w.buffer, introduced = p.appendHeader(w.buffer, family.Family, format), true
			}
			w.addSample(s)
			if len(w.buffer) < flushSize {
				continue
			}
			if _, err := out.Write(w.buffer); err != nil {
				return err
			}
			w.buffer = w.buffer[:0]
		}
	}
	if format == OpenMetrics {
		w.buffer = append(w.buffer, "# EOF\n"...)
	}
	_, err := out.Write(w.buffer)
	return err
}

var (
	helpEscaper            = strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	openMetricsHelpEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)
)

func (p Page) appendHeader(buffer []byte, family *sample.Family, format Format) []byte {
	name, kind, escaper := family.Name, string(family.Type), helpEscaper
	if format == OpenMetrics {
		name, kind = p.inOpenMetrics(family)
		escaper = openMetricsHelpEscaper
	}
	for _, text := range []string{"# HELP ", name, " ", escaper.Replace(family.Help), "\n# TYPE ", name, " ", kind, "\n"} {
		buffer = append(buffer, text...)
	}
	return buffer
}

// inOpenMetrics names a counter without its _total. One that has none, or would then share another family's name, loses its type.
func (p Page) inOpenMetrics(family *sample.Family) (name, kind string) {
	switch family.Type {
	case page.Untyped:
		return family.Name, "unknown"
	case page.Counter:
		stem, hasSuffix := strings.CutSuffix(family.Name, "_total")
		_, taken := slices.BinarySearchFunc(p, stem, func(f Family, name string) int { return strings.Compare(f.Name, name) })
		if !hasSuffix || taken || stem == "" {
			return family.Name, "unknown"
		}
		return stem, string(page.Counter)
	default:
		return family.Name, string(family.Type)
	}
}

func (w *writer) addSample(s sample.Sample) {
	series := s.Series
	switch series.Family.Type {
	case page.Histogram:
		start := w.addPoints(s, "_bucket")
		w.addPoint(start, "+Inf", s.Count)
	case page.Summary:
		w.addPoints(s, "")
	default:
		w.addLine(series, "", s.Value)
		return
	}
	w.addLine(series, "_sum", s.Value)
	w.addLine(series, "_count", s.Count)
}

func (w *writer) addLine(series *sample.Series, suffix string, value float64) {
	line := append(append(w.buffer, series.Family.Name...), suffix...)
	if labels := series.Labels.String(); labels != "" {
		line = append(append(append(line, '{'), labels...), '}')
	}
	w.buffer = append(appendNumber(append(line, ' '), value), '\n')
}

// addPoints adds the buckets or quantiles, and returns the text with which each of their lines starts.
func (w *writer) addPoints(s sample.Sample, suffix string) []byte {
	series := s.Series
	start := append(append(append(w.lineStart[:0], series.Family.Name...), suffix...), '{')
	if labels := series.Labels.String(); labels != "" {
		start = append(append(start, labels...), ',')
	}
	start = append(append(start, series.Family.Type.BoundLabel()...), `="`...)
	for i, bound := range w.spell(series) {
		w.addPoint(start, bound, s.Points[i])
	}
	w.lineStart = start
	return start
}

func (w *writer) addPoint(start []byte, bound string, value float64) {
	line := append(append(append(w.buffer, start...), bound...), `"} `...)
	w.buffer = append(appendNumber(line, value), '\n')
}

func (w *writer) spell(series *sample.Series) []string {
	if series.BoundTexts != nil {
		return series.BoundTexts
	}
	if !slices.Equal(w.bounds, series.Bounds) {
		w.bounds, w.boundTexts = series.Bounds, w.boundTexts[:0]
		for _, bound := range series.Bounds {
			w.boundTexts = append(w.boundTexts, numberText(bound))
		}
	}
	return w.boundTexts
}

func numberText(value float64) string { return string(appendNumber(make([]byte, 0, 24), value)) }

// appendNumber spells a value or a bound as expfmt does. Most are whole numbers, which need not be taken apart as floats.
func appendNumber(buffer []byte, value float64) []byte {
	const firstWithExponent, firstInexact = 1e6, 1e15
	whole := int64(value)
	if value < 0 || value >= firstInexact || float64(whole) != value {
		return strconv.AppendFloat(buffer, value, 'g', -1, 64)
	}
	if value < firstWithExponent {
		return strconv.AppendInt(buffer, whole, 10)
	}
	digits := strconv.AppendInt(make([]byte, 0, 16), whole, 10)
	exponent := byte(len(digits) - 1)
	buffer = append(buffer, digits[0])
	if fraction := bytes.TrimRight(digits[1:], "0"); len(fraction) > 0 {
		buffer = append(append(buffer, '.'), fraction...)
	}
	return append(buffer, 'e', '+', '0'+exponent/10, '0'+exponent%10)
}
