package live

import (
	"math"
	"time"
)

// tolerance is how far from the truth a rate of tokens may be. One that could be further off is unknown.
const tolerance = 0.1

// tokenRate is a target's generated tokens a second.
type tokenRate struct {
	perSecond Figure
	// span is how far back it had to look.
	span time.Duration
	// countedSoFar is set if it comes from the mappings' tokens_so_far.
	countedSoFar bool
}

func (t *target) tokenRate() tokenRate {
	var ended, soFar Figure
	for _, s := range t.shards {
		ended, soFar = ended.plus(s.totals.counters[generatedTokens]), soFar.plus(s.totals.counters[tokensSoFar])
	}
	generated := func(m *moment) Figure { return m.generatedTokens }
	switch {
	case !t.runtime.TokensAtEnd:
		return t.lookBack(generated, func(s stretch) bool { return s.outweighs(roundingError(ended.Value, t.runtime)) })
	// A count that is behind the engine's own misses tokens, as llama.cpp's does those of speculative decoding.
	case soFar.Known && soFar.Value >= ended.Value*(1-tolerance/2):
		rate := t.lookBack(
			func(m *moment) Figure { return m.tokensSoFar },
			func(s stretch) bool { return s.outweighs(roundingError(soFar.Value, t.runtime)) },
		)
		rate.countedSoFar = rate.perSecond.Known && rate.span <= t.span()
		return rate
	default:
		return t.lookBack(generated, func(s stretch) bool {
			return s.outweighs(roundingError(ended.Value, t.runtime)) && (s.isWhole() || s.hasManyEnds() || s.isSteady())
		})
	}
}

// lookBack takes the shortest stretch, from the window's length up, that is good enough.
func (t *target) lookBack(growth func(*moment) Figure, isGood func(stretch) bool) tokenRate {
	s := stretch{}
	for i := len(t.history) - 1; i > 0 && growth(&t.history[i]).Known; i-- {
		s.tokens += growth(&t.history[i]).Value
		s.moments = t.history[i-1:]
		reachesBack := s.span() >= t.span() || !growth(&t.history[i-1]).Known
		if reachesBack && isGood(s) {
			return tokenRate{perSecond: known(max(s.tokens, 0) / s.span().Seconds()), span: s.span()}
		}
	}
	return tokenRate{}
}

// stretch is the latest part of a target's history, and the tokens that were counted after its first moment.
type stretch struct {
	moments []moment
	tokens  float64
}

func (s stretch) first() *moment { return &s.moments[0] }

func (s stretch) last() *moment { return &s.moments[len(s.moments)-1] }

func (s stretch) span() time.Duration { return s.last().at.Sub(s.first().at) }

// outweighs reports whether the page's rounding is of no consequence.
func (s stretch) outweighs(roundingError float64) bool {
	return roundingError < 1 || roundingError <= tolerance*s.tokens || s.tokens == 0 && s.isWhole()
}

// The rest tells whether tokens that are counted when a request ends are about those that were generated in the stretch.
// They differ by what the running requests had generated at its start and at its end.

// isWhole reports whether no request ran at either end.
func (s stretch) isWhole() bool { return s.first().running.isZero() && s.last().running.isZero() }

// hasManyEnds reports whether far more requests ended than ran at once.
func (s stretch) hasManyEnds() bool {
	const fewest, forEachRunning = 20, 3
	var ended float64
	for _, m := range s.moments[1:] {
		ended += m.succeeded + m.failed
	}
	return ended >= max(fewest, forEachRunning*s.first().running.Value, forEachRunning*s.last().running.Value)
}

// isSteady reports whether the counter grew at about the same rate between any two scrapes.
func (s stretch) isSteady() bool {
	const fewestScrapes = 4
	mean := s.tokens / s.span().Seconds()
	for i := 1; i < len(s.moments); i++ {
		rate := s.moments[i].generatedTokens.Value / s.moments[i].at.Sub(s.moments[i-1].at).Seconds()
		if math.Abs(rate-mean) >= 2*tolerance*mean {
			return false
		}
	}
	return len(s.moments) >= fewestScrapes
}
