package mapping

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestFoldingHistograms(t *testing.T) {
	const queue = "sglang:queue_time_seconds"
	set := withBuiltIn(t)
	for _, c := range []mappingCase{
		{name: "the first copy is read, and the rest add up",
			page: histogramText(queue, `tp_rank="0"`, 4, 1, 3, 5) + histogramText(queue, `tp_rank="1"`, 6, 1, 2, 6) + histogramText(queue, `priority="9"`, 1, 1, 10, 10),
			want: `request_queue_time_seconds_bucket{le="1"} 13; request_queue_time_seconds_bucket{le="+Inf"} 15; request_queue_time_seconds_sum 5; request_queue_time_seconds_count 15`},
		{name: "a rank that has observed nothing is passed over", only: "request_queue_time_seconds_count",
			page: histogramText(queue, `tp_rank="0"`, 0, 1, 0, 0) + histogramText(queue, `tp_rank="1"`, 6, 1, 2, 6), want: "request_queue_time_seconds_count 6"},
		{name: "so is one that has stopped", only: "request_queue_time_seconds_count",
			page: histogramText(queue, `tp_rank="0"`, 1, 1, 5, 5) + histogramText(queue, `tp_rank="1"`, 6, 1, 2, 900), want: "request_queue_time_seconds_count 900"},
		{name: "only shared bounds are exact", only: "request_queue_time_seconds_bucket",
			page: histogramText(queue, `a="1"`, 0, 1, 1, 2, 2, 3) + histogramText(queue, `a="2"`, 0, 2, 10, 4, 20, 30),
			want: `request_queue_time_seconds_bucket{le="2"} 12; request_queue_time_seconds_bucket{le="+Inf"} 33`},
		{name: "falling buckets", page: histogramText(queue, `a="1"`, 0, 1, 5, 3) + histogramText(queue, `a="2"`, 0, 1, 1, 1)},
		{name: "half an observation", page: histogramText(queue, "", 0, 1, 0.5, 3)},
		{name: "a sum that is no number", page: histogramText(queue, "", math.NaN(), 1, 1, 3)},
	} {
		c.check(t, set)
	}
}

func aligned(t *testing.T, layers ...*Layer) *Set {
	set, err := New(Options{AlignBuckets: true}, layers...)
	testbed.Must(t, err)
	return set
}

const gridMappings = `
metrics: {h: {type: histogram, buckets: [0.1, 0.2, 0.3, 0.5, 1, 8]}}
runtimes: [{name: x, detect: [x], metrics: {h: x}}]`

func TestAligningKeepsNativeCountsAndRoundsDown(t *testing.T) {
	mappingCase{
		page: histogramText("x", "", 77, 0.2, 5, 0.4, 15, 0.7, 19, 20),
		want: `h_bucket{le="0.1"} 2; h_bucket{le="0.2"} 5; h_bucket{le="0.25"} 7; h_bucket{le="0.3"} 9; h_bucket{le="0.5"} 16; ` +
			`h_bucket{le="1"} 19; h_bucket{le="8"} 19; h_bucket{le="+Inf"} 20; h_sum 77; h_count 20`,
	}.check(t, aligned(t, layer(t, gridMappings), layer(t, "metrics: {h: {buckets: [0.25, 1]}}")))
}

// A native histogram, and OTLP, take a fall of any one bucket's own count for a reset.
func TestNoAlignedBucketsOwnCountEverFalls(t *testing.T) {
	set, random := aligned(t, layer(t, gridMappings)), rand.New(rand.NewPCG(3, 3))
	for range 300 {
		var bounds []float64
		for bound := random.Float64() - 0.3; bound < 4; bound += random.Float64() + 0.001 {
			bounds = append(bounds, math.Round(bound*1000)/1000)
		}
		counts := make([]float64, len(bounds)+1)
		before := make([]float64, 7)
		for range 40 {
			observations := []float64{1, 1, float64(random.Uint64() >> (18 + random.IntN(46)))}[random.IntN(3)]
			for i := random.IntN(len(counts)); i < len(counts); i++ {
				counts[i] += observations
			}
			var numbers []float64
			for i, bound := range bounds {
				numbers = append(numbers, bound, counts[i])
			}
			parsed := read(t, histogramText("x", "", 1, append(numbers, counts[len(bounds)])...))
			served := set.Map(Input{Page: parsed}, nil).Samples[0]
			if served.Count != counts[len(bounds)] {
				t.Fatalf("%v at %v gave a count of %v", counts, bounds, served.Count)
			}
			below := 0.0
			for i, cumulative := range append(served.Points, served.Count) {
				if cumulative-below < before[i] {
					t.Fatalf("at %v, the own count of bucket %d fell from %v: %v", bounds, i, before[i], served.Points)
				}
				before[i], below = cumulative-below, cumulative
			}
		}
	}
}

func TestGridsHoldTheBoundsOfVLLMAndSGLang(t *testing.T) {
	set := withBuiltIn(t)
	for _, engine := range []*enginesim.Engine{enginesim.VLLM("0.18.0", "m", 1), enginesim.SGLang("0.5.18", "m", 1)} {
		parsed, checked := read(t, string(engine.Page())), 0
		for _, o := range set.Map(Input{Page: parsed}, nil).plan.outputs {
			if o.family.grid == nil {
				continue
			}
			checked++
			for _, bound := range o.series.Bounds {
				if !slices.Contains(o.family.grid, bound) {
					t.Errorf("the grid of %s lacks %v", o.family.key, bound)
				}
			}
		}
		if checked < 4 {
			t.Errorf("only %d latency families were mapped", checked)
		}
	}
}

func TestNoBucketFallsWhenRanksDisagreeOnARequest(t *testing.T) {
	ranks := func(first, second [2]float64) string {
		const queue = "sglang:queue_time_seconds"
		return histogramText(queue, `tp_rank="0"`, 0, 1, first[0], first[1]) + histogramText(queue, `tp_rank="1"`, 0, 1, second[0], second[1])
	}
	const want = `request_queue_time_seconds_bucket{le="1"} %d; request_queue_time_seconds_bucket{le="+Inf"} %d`
	scrapeInTurn(t, "request_queue_time_seconds_bucket", []mappingCase{
		{name: "the second rank is ahead", page: ranks([2]float64{50, 100}, [2]float64{50, 101}), want: fmt.Sprintf(want, 50, 100)},
		{name: "the first took less time", page: ranks([2]float64{51, 101}, [2]float64{50, 101}), want: fmt.Sprintf(want, 51, 101)},
	})
}
