package capacity

import (
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
)

const (
	// learnedFrom is how far back the floor is learned.
	learnedFrom = 30 * time.Minute
	// A fit is made to a block of windows. It has few, so that the mix of requests is about the same in all.
	fewestWindows, blockWindows = 10, 20
	// mostDoubt is the greatest standard error of a block's floor, as a share of its mean time for an output.
	mostDoubt = 0.125
)

// floor is the seconds that a request takes when it runs alone.
type floor struct{ perOutput, perToken figure.Figure }

// learnFloor takes the median of several short fits. One long fit is bent by a change of mix, and under load even the fastest window is far too slow.
func learnFloor(windows []window) floor {
	var perOutput, perToken []float64
	for _, block := range blocks(windows) {
		f := newFit(block)
		if alone, standardError := f.at(f.mean.scaledTo(block[0].loneBatch())); alone > 2*standardError && standardError <= mostDoubt*f.meanTime {
			alone = min(alone, secondFastest(block))
			perOutput, perToken = append(perOutput, alone), append(perToken, alone/f.tokensPerOutput)
		}
	}
	return floor{median(perOutput), median(perToken)}
}

// secondFastest bounds the floor. The fastest window may have been lucky, since a real machine's speed varies.
func secondFastest(windows []window) (perOutput float64) {
	times := make([]float64, len(windows))
	for i := range windows {
		times[i] = windows[i].perOutput()
	}
	slices.Sort(times)
	return times[1]
}

// blocks leaves out the oldest windows if they are too few for one.
func blocks(windows []window) [][]window {
	return slices.DeleteFunc(slices.Collect(slices.Chunk(windows, blockWindows)), func(block []window) bool { return len(block) < fewestWindows })
}

// median is unknown for no values.
func median(values []float64) figure.Figure {
	if len(values) == 0 {
		return figure.Figure{}
	}
	slices.Sort(values)
	return figure.Of((values[(len(values)-1)/2] + values[len(values)/2]) / 2)
}
