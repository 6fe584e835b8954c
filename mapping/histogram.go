package mapping

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
)

// histogramFold makes one histogram of several.
type histogramFold struct {
	parts [][]histogramInput
	// native is the number of finite bounds that all inputs share.
	native int
	// bounds are the finite ones that are served.
	bounds []float64
	// estimates, if not nil, say how to get the count of each served bound from the native ones.
	estimates []estimate
}

type histogramInput struct {
	*exposition.Series
	// shared has the buckets that every input has, the last being +Inf.
	shared []exposition.Point
}

// newHistogramFold keeps the bounds that all inputs have: only there is the folded count exact.
func newHistogramFold(parts [][]*exposition.Series, scale float64) *histogramFold {
	shared := parts[0][0].Points
	for _, series := range slices.Concat(parts...) {
		shared = pointsAlsoIn(shared, series.Points)
	}
	h := &histogramFold{native: len(shared) - 1, bounds: make([]float64, len(shared)-1)}
	for i := range h.bounds {
		h.bounds[i] = scaleBound(shared[i].Bound, scale)
	}
	for _, copies := range parts {
		inputs := make([]histogramInput, len(copies))
		for i, series := range copies {
			inputs[i] = histogramInput{series, pointsAlsoIn(series.Points, shared)}
		}
		h.parts = append(h.parts, inputs)
	}
	return h
}

func pointsAlsoIn(points, others []exposition.Point) []exposition.Point {
	if slices.EqualFunc(points, others, func(a, b exposition.Point) bool { return a.Bound == b.Bound }) {
		return points
	}
	return slices.DeleteFunc(slices.Clone(points), func(point exposition.Point) bool {
		_, found := slices.BinarySearchFunc(others, point, func(a, b exposition.Point) int { return cmp.Compare(a.Bound, b.Bound) })
		return !found
	})
}

// scaleBound rounds away the error of the multiplication, so that 9 ms is 0.009 and not 0.009000000000000001.
func scaleBound(bound, scale float64) float64 {
	if scale == 1 {
		return bound
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(bound*scale, 'g', 15, 64), 64)
	return rounded
}

// evaluate returns the cumulative count of each served bound, and then the total.
func (h *histogramFold) evaluate(values []float64) (counts []uint64, sum float64, valid bool) {
	counts = make([]uint64, h.native+1)
	for _, copies := range h.parts {
		partSum := math.Inf(-1)
		for _, input := range copies {
			if !input.ValidHistogram(values) {
				return nil, 0, false
			}
			partSum = max(partSum, values[input.Value])
		}
		sum += partSum
		for i := range counts {
			var most uint64
			for _, input := range copies {
				most = max(most, uint64(values[input.shared[i].Slot]))
			}
			counts[i] += most
		}
	}
	if h.estimates != nil {
		counts = h.align(counts)
	}
	return counts, sum, isFinite(sum)
}

// estimate is a count between two native buckets.
type estimate struct {
	// lower is a native bucket's index, or -1 for the count of 0 below the first.
	lower int
	// share is how far the bound lies toward the next native one, in units of 2^-64. In whole
	// numbers the estimate provably never falls while the native counts grow; in floats it can.
	share uint64
}

func (h *histogramFold) alignTo(grid []float64) {
	for _, bound := range grid {
		upper, isNative := slices.BinarySearch(h.bounds, bound)
		e := estimate{lower: upper - 1}
		if isNative {
			e.lower = upper
		} else if from := h.boundBelow(upper); upper < len(h.bounds) && bound > from {
			const slack = 1e-12 // Or half of 10 could round down to 4.
			e.share = uint64(min((bound-from)/(h.bounds[upper]-from)+slack, 1-slack) * (1 << 64))
		}
		h.estimates = append(h.estimates, e)
	}
	h.bounds = grid
}

func (h *histogramFold) boundBelow(i int) float64 {
	if i == 0 {
		return 0
	}
	return h.bounds[i-1]
}

func (h *histogramFold) align(native []uint64) []uint64 {
	counts := make([]uint64, len(h.estimates)+1)
	for i, e := range h.estimates {
		if e.lower >= 0 {
			counts[i] = native[e.lower]
		}
		between, _ := bits.Mul64(native[e.lower+1]-counts[i], e.share)
		counts[i] += between
	}
	counts[len(h.estimates)] = native[h.native]
	return counts
}
