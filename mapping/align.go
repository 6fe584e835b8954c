package mapping

import (
	"math/bits"
	"slices"
)

// alignment estimates a histogram's counts at the bounds of a grid, as if each of the engine's buckets were evenly filled.
//
// Each bound takes its share of what the bounds before it have left of the engine's bucket. So no count between
// two bounds ever falls while the engine's grow, which a native histogram or OTLP would take for a reset.
type alignment []alignmentStep

type alignmentStep struct {
	// below is the last of the engine's bounds that is not above the grid's, or -1 if there is none.
	below int
	// share is in units of 2^-64. In whole numbers neither a share nor its remainder can fall; in floats they could.
	share uint64
}

func newAlignment(native, grid []float64) alignment {
	a := make(alignment, 0, len(grid))
	for i, bound := range grid {
		above, isNative := slices.BinarySearch(native, bound)
		if isNative {
			a = append(a, alignmentStep{below: above})
			continue
		}
		step, from := alignmentStep{below: above - 1}, 0.0
		if above > 0 {
			from = native[above-1]
		}
		if i > 0 {
			from = max(from, grid[i-1])
		}
		if above < len(native) && bound > from {
			const slack = 1e-12 // Or half of 10 could round down to 4.
			step.share = uint64(min((bound-from)/(native[above]-from)+slack, 1-slack) * (1 << 64))
		}
		a = append(a, step)
	}
	return a
}

// estimate overwrites aligned. Both it and native are cumulative.
func (a alignment) estimate(native, aligned []float64) {
	reached := 0.0
	for i, step := range a {
		if step.below >= 0 && native[step.below] > reached {
			reached = native[step.below]
		}
		if step.share > 0 && native[step.below+1] > reached {
			taken, _ := bits.Mul64(uint64(native[step.below+1]-reached), step.share)
			reached += float64(taken)
		}
		aligned[i] = reached
	}
}
