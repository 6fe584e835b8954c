package enginesim

import "slices"

// quantity is something that a shard counts or observes.
type quantity int

const (
	running quantity = iota
	waiting
	kvUsage
	received
	steps
	preemptions
	promptTokens
	cachedTokens
	generatedTokens
	drafts
	acceptedTokens
	stopped
	reachedLimit
	aborted
	failed

	promptSize
	uncachedSize
	outputSize
	requestedSize
	completions
	stepSize
	firstTokenTime
	tokenGap
	meanTokenTime
	queueTime
	prefillTime
	decodeTime
	inferenceTime
	totalTime

	quantities
)

type histogram struct {
	bounds []float64
	// counts has one entry for each bound and one for +Inf, and is not cumulative.
	counts []float64
	sum    float64
}

// tally is all that a shard's page is written from.
type tally struct {
	totals     [quantities]float64
	histograms [quantities]*histogram
}

func newTally(bounds map[quantity][]float64) (t tally) {
	for q, upper := range bounds {
		t.histograms[q] = &histogram{bounds: upper, counts: make([]float64, len(upper)+1)}
	}
	return t
}

func (t *tally) observe(q quantity, value float64) { t.observeTimes(q, value, 1) }

func (t *tally) observeTimes(q quantity, value, times float64) {
	t.totals[q] += value * times
	if h := t.histograms[q]; h != nil {
		bucket, _ := slices.BinarySearch(h.bounds, value)
		h.counts[bucket] += times
		h.sum += value * times
	}
}
