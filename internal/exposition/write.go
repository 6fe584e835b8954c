package exposition

import (
	"io"
	"math"
	"strconv"
	"strings"
	"sync"

	dto "github.com/prometheus/client_model/go"
)

// flushSize keeps the buffer in the CPU's cache and each write large.
const flushSize = 32 << 10

var writers = sync.Pool{New: func() any { return &writer{bounds: map[float64]string{}} }}

type writer struct {
	buffer []byte
	// labels is the current metric's, up to but not including the closing brace.
	labels []byte
	// bounds holds the current family's bounds as text, since its histograms mostly share them.
	bounds map[float64]string
}

// Write writes what expfmt's text encoder does, but renders a histogram's labels once and not once a bucket.
// It takes families as a registry gathers them, with legacy names, whole counts and no timestamps.
func Write(out io.Writer, families []*dto.MetricFamily) error {
	w := writers.Get().(*writer)
	defer writers.Put(w)
	w.buffer = w.buffer[:0]
	for _, family := range families {
		w.header(family)
		for _, metric := range family.Metric {
			w.metric(family.GetName(), family.GetType(), metric)
			if len(w.buffer) < flushSize {
				continue
			}
			if _, err := out.Write(w.buffer); err != nil {
				return err
			}
			w.buffer = w.buffer[:0]
		}
	}
	_, err := out.Write(w.buffer)
	return err
}

var (
	helpEscaper  = strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	valueEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)
)

func appendAll(buffer []byte, texts ...string) []byte {
	for _, text := range texts {
		buffer = append(buffer, text...)
	}
	return buffer
}

func (w *writer) header(family *dto.MetricFamily) {
	if family.Help != nil {
		w.buffer = appendAll(w.buffer, "# HELP ", family.GetName(), " ", helpEscaper.Replace(family.GetHelp()), "\n")
	}
	w.buffer = appendAll(w.buffer, "# TYPE ", family.GetName(), " ", strings.ToLower(family.GetType().String()), "\n")
	clear(w.bounds)
}

func (w *writer) metric(name string, kind dto.MetricType, metric *dto.Metric) {
	w.labels = w.labels[:0]
	for _, label := range metric.Label {
		w.labels = appendAll(w.labels, w.separator(), label.GetName(), `="`, valueEscaper.Replace(label.GetValue()), `"`)
	}
	switch kind {
	case dto.MetricType_COUNTER:
		w.sample(name, "", metric.Counter.GetValue())
	case dto.MetricType_GAUGE:
		w.sample(name, "", metric.Gauge.GetValue())
	case dto.MetricType_SUMMARY:
		for _, quantile := range metric.Summary.Quantile {
			w.point(name, "", `quantile="`, quantile.GetQuantile(), quantile.GetValue())
		}
		w.sample(name, "_sum", metric.Summary.GetSampleSum())
		w.sample(name, "_count", float64(metric.Summary.GetSampleCount()))
	case dto.MetricType_HISTOGRAM:
		count, last := float64(metric.Histogram.GetSampleCount()), 0.0
		for _, bucket := range metric.Histogram.Bucket {
			last = bucket.GetUpperBound()
			w.point(name, "_bucket", `le="`, last, float64(bucket.GetCumulativeCount()))
		}
		if !math.IsInf(last, 1) {
			w.point(name, "_bucket", `le="`, math.Inf(1), count)
		}
		w.sample(name, "_sum", metric.Histogram.GetSampleSum())
		w.sample(name, "_count", count)
	default:
		w.sample(name, "", metric.Untyped.GetValue())
	}
}

func (w *writer) separator() string {
	if len(w.labels) == 0 {
		return "{"
	}
	return ","
}

func (w *writer) sample(name, suffix string, value float64) {
	line := append(appendAll(w.buffer, name, suffix), w.labels...)
	if len(w.labels) > 0 {
		line = append(line, '}')
	}
	w.buffer = append(AppendNumber(append(line, ' '), value), '\n')
}

func (w *writer) point(name, suffix, label string, bound, value float64) {
	text, known := w.bounds[bound]
	if !known {
		text = string(AppendNumber(nil, bound))
		w.bounds[bound] = text
	}
	line := append(appendAll(w.buffer, name, suffix), w.labels...)
	line = appendAll(line, w.separator(), label, text, `"} `)
	w.buffer = append(AppendNumber(line, value), '\n')
}

// AppendNumber appends a value or a bound as expfmt spells it.
func AppendNumber(buffer []byte, value float64) []byte {
	const firstWithExponent = 1e6
	if whole := int64(value); value >= 0 && value < firstWithExponent && float64(whole) == value {
		return strconv.AppendInt(buffer, whole, 10)
	}
	return strconv.AppendFloat(buffer, value, 'g', -1, 64)
}
