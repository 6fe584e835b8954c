package mapping

import (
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
		{name: "copies take the maximum of each bucket, and the rest add up",
			page: histogramText(queue, `tp_rank="0"`, 4, 1, 3, 5) + histogramText(queue, `tp_rank="1"`, 6, 1, 2, 6) + histogramText(queue, `priority="9"`, 1, 1, 10, 10),
			want: `request_queue_time_seconds_bucket{le="1"} 13; request_queue_time_seconds_bucket{le="+Inf"} 16; request_queue_time_seconds_sum 7; request_queue_time_seconds_count 16`},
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
		want: `h_bucket{le="0.1"} 2; h_bucket{le="0.2"} 5; h_bucket{le="0.25"} 7; h_bucket{le="0.3"} 10; h_bucket{le="0.5"} 16; ` +
			`h_bucket{le="1"} 19; h_bucket{le="8"} 19; h_bucket{le="+Inf"} 20; h_sum 77; h_count 20`,
	}.check(t, aligned(t, layer(t, gridMappings), layer(t, "metrics: {h: {buckets: [0.25, 1]}}")))
}

func TestAlignedCountsNeverDecrease(t *testing.T) {
	set, random := aligned(t, layer(t, gridMappings)), rand.New(rand.NewPCG(3, 3))
	for range 300 {
		var bounds []float64
		for bound := random.Float64() - 0.3; bound < 4; bound += random.Float64() + 0.001 {
			bounds = append(bounds, math.Round(bound*1000)/1000)
		}
		counts := make([]float64, len(bounds)+1)
		var before []uint64
		for range 20 {
			observations := float64(random.Uint64() >> (18 + random.IntN(46)))
			for i := random.IntN(len(counts)); i < len(counts); i++ {
				counts[i] += observations
			}
			var numbers []float64
			for i, bound := range bounds {
				numbers = append(numbers, bound, counts[i])
			}
			page := read(t, histogramText("x", "", 1, append(numbers, counts[len(bounds)])...))
			now, _, valid := set.Plan(page.Shape, Engine{Runtime: set.Runtime("x")}).outputs[0].histogram.evaluate(page.Values)
			if !valid || !slices.IsSorted(now) || float64(now[len(now)-1]) != counts[len(bounds)] {
				t.Fatalf("%v at %v gave %v", counts, bounds, now)
			}
			for i := range before {
				if now[i] < before[i] {
					t.Fatalf("at %v, %v fell to %v", bounds, before, now)
				}
			}
			before = now
		}
	}
}

func TestGridsHoldTheBoundsOfVLLMAndSGLang(t *testing.T) {
	set := withBuiltIn(t)
	for _, engine := range []*enginesim.Engine{enginesim.VLLM("0.18.0", "m", 1), enginesim.SGLang("0.5.18", "m", 1)} {
		page, checked := read(t, string(engine.Page())), 0
		for _, o := range set.Plan(page.Shape, Engine{Runtime: set.Detect(page.Shape)}).outputs {
			if o.family.grid == nil {
				continue
			}
			checked++
			for _, bound := range o.histogram.bounds {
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
