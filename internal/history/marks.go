package history

import (
	"math"
	"slices"

	"github.com/inference-exporter/inference_exporter/mapping"
)

// mostMarks is enough for several servers that answer in any order.
const mostMarks = 32

// marks are where a counter has been. They outlast a restart and a failed scrape.
//
// They catch a counter that leaps up because a series was missing for a while, or because servers take turns at one address.
type marks struct {
	last float64
	// brokeAt has the counter's value before each of the latest breaks in its growth.
	brokeAt []float64
}

// advance reports a break if the counter falls, or if it passes a value at which it broke before.
// afterGap says that there is one in any case, as after a restart.
func (m *marks) advance(now float64, afterGap bool, runtime mapping.Live) (isBreak bool) {
	// Rounded values can fall a little.
	isAbove := func(mark, value float64) bool { return mark-value > RoundingError(mark, runtime) }
	passes := func(mark float64) bool { return isAbove(mark, m.last) && now >= mark }
	isBreak = afterGap || isAbove(m.last, now) || slices.ContainsFunc(m.brokeAt, passes)
	if isBreak && m.last > 0 {
		m.brokeAt = append(slices.Delete(m.brokeAt, 0, max(len(m.brokeAt)+1-mostMarks, 0)), m.last)
	}
	m.last = now
	return isBreak
}

// RoundingError is how far off the difference of two values of this size can be.
func RoundingError(value float64, runtime mapping.Live) float64 {
	if runtime.Digits == 0 {
		return 0
	}
	return value * math.Pow10(1-runtime.Digits)
}
