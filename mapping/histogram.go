package mapping

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// histogramFold makes one histogram of several.
type histogramFold struct {
	inputs [][]input
	// shared has, for each of the inputs, the buckets that all of them have. The last is +Inf.
	shared [][][]page.Point
	// bounds are the finite ones of those, scaled.
	bounds []float64
	scale  float64
	// zeros, if not nil, are a bucket of another histogram of the same requests. It counts those that have a false 0 in this one.
	zeros [][]input
}

// newHistogramFold keeps the bounds that all inputs have: only there is the folded count exact.
func newHistogramFold(parts [][]input, scale float64) *histogramFold {
	common := parts[0][0].Points
	for _, in := range slices.Concat(parts...) {
		common = pointsAlsoIn(common, in.Points)
	}
	h := &histogramFold{inputs: parts, bounds: make([]float64, len(common)-1), scale: scale}
	for i := range h.bounds {
		h.bounds[i] = scaleBound(common[i].Bound, scale)
	}
	for _, copies := range parts {
		shared := make([][]page.Point, len(copies))
		for i, in := range copies {
			shared[i] = pointsAlsoIn(in.Points, common)
		}
		h.shared = append(h.shared, shared)
	}
	return h
}

func pointsAlsoIn(points, others []page.Point) []page.Point {
	if slices.EqualFunc(points, others, func(a, b page.Point) bool { return a.Bound == b.Bound }) {
		return points
	}
	return slices.DeleteFunc(slices.Clone(points), func(point page.Point) bool {
		_, found := slices.BinarySearchFunc(others, point, func(a, b page.Point) int { return cmp.Compare(a.Bound, b.Bound) })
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

// evaluate overwrites cumulative with the count at each of the bounds.
func (h *histogramFold) evaluate(values, cumulative []float64) (count, sum float64, valid bool) {
	clear(cumulative)
	for part, copies := range h.inputs {
		chosen := copyToRead(copies, values)
		if chosen < 0 {
			return 0, 0, false
		}
		count += values[copies[chosen].Count]
		sum += values[copies[chosen].Value] * h.scale
		for bucket := range cumulative {
			cumulative[bucket] += values[h.shared[part][chosen][bucket].Slot]
		}
	}
	zeros, _ := h.countZeros(values)
	for bucket := 0; zeros > 0 && bucket < len(cumulative); bucket++ {
		cumulative[bucket] -= zeros
	}
	count -= zeros
	return count, sum, isFinite(sum) && page.IsCount(count) && (len(cumulative) == 0 || page.IsCount(cumulative[0]))
}

// countZeros also returns how many observations the other histogram has.
func (h *histogramFold) countZeros(values []float64) (zeros, observed float64) {
	for _, copies := range h.zeros {
		zeros += values[copies[0].slot]
		observed += values[copies[0].Count]
	}
	return zeros, observed
}

// knowsZeros is false for a page that was written while a request was in only one of the two histograms.
// The difference could then fall, which Prometheus would take for a reset.
func (h *histogramFold) knowsZeros(values []float64) bool {
	zeros, observed := h.countZeros(values)
	if zeros == 0 {
		return true
	}
	for _, copies := range h.inputs {
		observed -= values[copies[0].Count]
	}
	return observed == 0
}

// copyToRead returns a position, or -1 if any of the copies contradicts itself.
func copyToRead(copies []input, values []float64) int {
	var most float64
	for _, in := range copies {
		if !in.ValidHistogram(values) {
			return -1
		}
		most = max(most, values[in.Count])
	}
	return slices.IndexFunc(copies, func(in input) bool { return keepsUp(values[in.Count], most) })
}

// keepsUp reports whether a copy is at most a moment behind the one with the most observations. The first such copy is read.
// Ranks can put one request in different buckets, so with the greatest at each bound, a bucket's own count could fall.
func keepsUp(count, most float64) bool {
	const lag, share = 256, 0.01
	return count == most || count > 0 && most-count <= lag+share*most
}
