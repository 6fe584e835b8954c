package history

import (
	"math"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/figure"
)

// tolerance is how far from the truth a rate of tokens may be. One that could be further off is unknown.
const tolerance = 0.1

// Tokens is a target's generated tokens a second.
type Tokens struct {
	PerSecond figure.Figure
	// Span is how far back it had to look.
	Span time.Duration
	// CountedSoFar is set if it comes from the mappings' tokens_so_far.
	CountedSoFar bool
}

func (t *Target) tokens() Tokens {
	var ended, soFar figure.Figure
	for _, s := range t.Shards {
		ended, soFar = ended.Plus(s.Totals.Counters[GeneratedTokens]), soFar.Plus(s.Totals.Counters[TokensSoFar])
	}
	switch {
	case !t.Runtime.TokensAtEnd:
		return t.lookBack(Generated, func(s stretch) bool { return s.outweighs(RoundingError(ended.Value, t.Runtime)) })
	// A count that is behind the engine's own misses tokens, as llama.cpp's does those of speculative decoding.
	case soFar.Known && soFar.Value >= ended.Value*(1-tolerance/2):
		rate := t.lookBack(GeneratedSoFar, func(s stretch) bool { return s.outweighs(RoundingError(soFar.Value, t.Runtime)) })
		rate.CountedSoFar = rate.PerSecond.Known && rate.Span <= t.Span()
		return rate
	default:
		return t.lookBack(Generated, func(s stretch) bool {
			return s.outweighs(RoundingError(ended.Value, t.Runtime)) && (s.isWhole() || s.hasManyEnds() || s.isSteady())
		})
	}
}

// lookBack takes the shortest stretch, from the window's length up, that is good enough.
func (t *Target) lookBack(growth Measure, isGood func(stretch) bool) Tokens {
	s, window := stretch{}, t.Span()
	for i := len(t.Recent) - 1; i > 0 && t.Recent[i].Measures[growth].Known; i-- {
		s.tokens += t.Recent[i].Measures[growth].Value
		s.moments = t.Recent[i-1:]
		reachesBack := s.span() >= window || !t.Recent[i-1].Measures[growth].Known
		if reachesBack && isGood(s) {
			return Tokens{PerSecond: figure.Of(max(s.tokens, 0) / s.span().Seconds()), Span: s.span()}
		}
	}
	return Tokens{}
}

// stretch is the latest part of a target's history, and the tokens that were counted after its first moment.
type stretch struct {
	moments []*Moment
	tokens  float64
}

func (s stretch) first() *Moment { return s.moments[0] }

func (s stretch) last() *Moment { return s.moments[len(s.moments)-1] }

func (s stretch) span() time.Duration { return s.last().At.Sub(s.first().At) }

// outweighs reports whether the page's rounding is of no consequence.
func (s stretch) outweighs(roundingError float64) bool {
	return roundingError < 1 || roundingError <= tolerance*s.tokens || s.tokens == 0 && s.isWhole()
}

// The rest tells whether tokens that are counted when a request ends are about those that were generated in the stretch.
// They differ by what the running requests had generated at its start and at its end.

// isWhole reports whether no request ran at either end.
func (s stretch) isWhole() bool {
	return s.first().MostRunning().Is(0) && s.last().MostRunning().Is(0)
}

// hasManyEnds reports whether far more requests ended than ran at once.
func (s stretch) hasManyEnds() bool {
	const fewest, forEachRunning = 20, 3
	var ended float64
	for _, m := range s.moments[1:] {
		ended += m.Measures[Succeeded].Value + m.Measures[Failed].Value
	}
	return ended >= max(fewest, forEachRunning*s.first().MostRunning().Value, forEachRunning*s.last().MostRunning().Value)
}

// isSteady reports whether the counter grew at about the same rate between any two scrapes.
func (s stretch) isSteady() bool {
	const fewestScrapes = 4
	mean := s.tokens / s.span().Seconds()
	for i := 1; i < len(s.moments); i++ {
		rate := s.moments[i].Measures[Generated].Value / s.moments[i].At.Sub(s.moments[i-1].At).Seconds()
		if math.Abs(rate-mean) >= 2*tolerance*mean {
			return false
		}
	}
	return len(s.moments) >= fewestScrapes
}
