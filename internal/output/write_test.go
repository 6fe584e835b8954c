package output_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"sort"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/inference-exporter/inference_exporter/internal/output"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

type generator struct{ *rand.Rand }

func (g generator) number() *float64 {
	edges := []float64{0, math.Copysign(0, -1), 1, -1, 0.1, 999_999, 1e6, 1e6 + 1, 1e21, 1 << 63, 5e-324, math.NaN(), math.Inf(1), math.Inf(-1)}
	choices := []float64{edges[g.IntN(len(edges))], float64(g.IntN(2_000_000)), float64(g.IntN(1000)) * math.Pow10(g.IntN(18)), g.NormFloat64(), math.Float64frombits(g.Uint64())}
	return &choices[g.IntN(len(choices))]
}

func (g generator) count() *uint64 { return new(g.Uint64() >> g.IntN(64)) }

func (g generator) text() *string {
	pieces := []string{"qwen", " ", `"`, `\`, "\n", "\r", "模型", "<b>", "{}", ""}
	return new(pieces[g.IntN(len(pieces))] + pieces[g.IntN(len(pieces))] + pieces[g.IntN(len(pieces))])
}

func (g generator) metric(kind dto.MetricType) *dto.Metric {
	m := &dto.Metric{}
	for i := range g.IntN(4) {
		m.Label = append(m.Label, &dto.LabelPair{Name: new(fmt.Sprint("label_", i)), Value: g.text()})
	}
	switch kind {
	case dto.MetricType_COUNTER:
		m.Counter = &dto.Counter{Value: g.number()}
	case dto.MetricType_GAUGE:
		m.Gauge = &dto.Gauge{Value: g.number()}
	case dto.MetricType_UNTYPED:
		m.Untyped = &dto.Untyped{Value: g.number()}
	case dto.MetricType_SUMMARY:
		m.Summary = &dto.Summary{SampleCount: g.count(), SampleSum: g.number()}
		for range g.IntN(4) {
			m.Summary.Quantile = append(m.Summary.Quantile, &dto.Quantile{Quantile: g.number(), Value: g.number()})
		}
	default:
		m.Histogram = &dto.Histogram{SampleCount: g.count(), SampleSum: g.number()}
		for bound := -0.5 * float64(g.IntN(2)); g.IntN(12) > 0 && !math.IsInf(bound, 1); {
			bound += []float64{0.5, 1, g.Float64(), 1e6, math.Inf(1)}[g.IntN(5)]
			bucket := &dto.Bucket{UpperBound: new(bound), CumulativeCount: g.count()}
			if math.IsInf(bound, 1) {
				bucket.CumulativeCount = m.Histogram.SampleCount
			}
			m.Histogram.Bucket = append(m.Histogram.Bucket, bucket)
		}
	}
	return m
}

// labelKey sorts as a registry does: by the number of labels, and then by their values.
func labelKey(m *dto.Metric) string {
	key := fmt.Sprint(len(m.Label))
	for _, label := range m.Label {
		key += "\x00" + label.GetValue()
	}
	return key
}

func TestWritesExactlyWhatExpfmtWrites(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(2, 2))}
	kinds := []dto.MetricType{dto.MetricType_COUNTER, dto.MetricType_GAUGE, dto.MetricType_UNTYPED, dto.MetricType_SUMMARY, dto.MetricType_HISTOGRAM}
	for round := range 200 {
		var families []*dto.MetricFamily
		var want, got bytes.Buffer
		for i := range g.IntN(60) {
			family := &dto.MetricFamily{Name: new(fmt.Sprintf("some:name_%02d", i)), Help: g.text(), Type: &kinds[g.IntN(len(kinds))]}
			for range 1 + g.IntN(8) {
				family.Metric = append(family.Metric, g.metric(family.GetType()))
			}
			sort.SliceStable(family.Metric, func(a, b int) bool { return labelKey(family.Metric[a]) < labelKey(family.Metric[b]) })
			families = append(families, family)
			testbed.Must(t, expfmt.NewEncoder(&want, expfmt.NewFormat(expfmt.TypeTextPlain)).Encode(family))
		}
		testbed.Must(t, output.Group(output.Gathered(families)).Write(&got, output.Text))
		if got.String() != want.String() {
			t.Fatalf("round %d:\n%s\nexpfmt writes:\n%s", round, &got, &want)
		}
	}
}
