package enginesim

import (
	"math"
	"math/rand/v2"
)

// MaxRunning is the most requests that a shard of the demo runs at once.
const MaxRunning = 48

const blockSize = 16

// Server is an engine's limits, and what its steps cost in seconds.
type Server struct {
	// Floor is what every step costs. The others are added for each request, for each token in the KV cache, and for each prompt token.
	Floor, PerRequest, PerCachedToken, PerPromptToken float64
	Curve                                             Curve
	Slots                                             int
	KVTokens                                          float64
	// StepTokens is the most tokens that one step computes.
	StepTokens float64
	// DraftShare is the share of steps in which one request has a speculative draft.
	DraftShare float64
	// SplitKVCache gives each of at most 64 slots its own, as in llama.cpp. A step then pays the Floor for each run of neighbouring slots in use.
	SplitKVCache bool
}

// Curve is how a step's time grows with its batch.
type Curve int

// The curves.
const (
	Linear Curve = iota
	// Concave makes each further request cheaper than the last.
	Concave
	// Knee makes tokens free until their arithmetic takes longer than reading the weights.
	Knee
)

func (s Server) stepSeconds(batch, cachedTokens, promptTokens float64) float64 {
	attention := s.PerCachedToken * cachedTokens
	switch s.Curve {
	case Knee:
		return max(s.Floor, s.PerPromptToken*(batch+promptTokens)) + s.PerRequest*batch + attention
	case Concave:
		batch = math.Pow(batch, 0.7)
	case Linear:
	}
	return s.Floor + s.PerRequest*batch + attention + s.PerPromptToken*promptTokens
}

// Mix is a kind of traffic: the mean tokens of a prompt and of an answer, and the share of prompts that are mostly cached.
type Mix struct{ Prompt, Output, PrefixHits float64 }

// Request is one completion.
type Request struct {
	// Arrives is in seconds since the engine started.
	Arrives                float64
	Prompt, Cached, Output float64
	// isCutShort is set for an answer that reaches max_tokens.
	isCutShort bool
}

// Draw returns a request whose sizes have a long tail.
func (m Mix) Draw(random *rand.Rand, arrives float64) Request {
	const longestPrompt, longestOutput = 4, 5
	aroundOne := func(sigma float64) float64 { return math.Exp(sigma*random.NormFloat64() - sigma*sigma/2) }
	prompt, output := min(aroundOne(0.6), longestPrompt), min(aroundOne(0.8), longestOutput)
	r := Request{Arrives: arrives, Prompt: 1 + math.Floor(m.Prompt*prompt), Output: 2 + math.Floor(m.Output*output), isCutShort: output == longestOutput}
	if random.Float64() < m.PrefixHits {
		r.Cached = math.Floor(0.9*r.Prompt/blockSize) * blockSize
	}
	return r
}

// Outcome is what the sender of a request saw, in seconds.
type Outcome struct{ FirstToken, PerToken float64 }

// The demo's engines have room for the peaks of its traffic.
var (
	demoServer = Server{
		Floor: 0.016, PerRequest: 3e-4, PerCachedToken: 5e-8, PerPromptToken: 6e-5, Slots: MaxRunning, KVTokens: 80_000, StepTokens: 32_768,
	}
	demoMix = Mix{Prompt: 1200, Output: 180, PrefixHits: 0.4}
)

// arriveUntil sends the demo's traffic, which rises and falls.
func (s *shard) arriveUntil(seconds float64) {
	const periodSeconds, maxWaiting = 180, 400
	for s.nextArrival <= seconds {
		if len(s.queue) < maxWaiting {
			s.inbox = append(s.inbox, demoMix.Draw(s.random, s.nextArrival))
		}
		perSecond := 1.8 + 0.6*math.Sin(s.phase+2*math.Pi*s.nextArrival/periodSeconds)
		if s.trouble.RequestsPerSecond > 0 {
			perSecond = s.trouble.RequestsPerSecond
		}
		s.nextArrival += s.random.ExpFloat64() / perSecond
	}
}
