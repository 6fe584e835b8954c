package enginesim

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

const (
	tokensPerDraft = 3
	abortRatio     = 0.02
)

// request is one that a shard has taken.
type request struct {
	Request
	admitted, firstToken float64
	// made is its tokens up to when it was last admitted.
	made float64
	// lastStep is the step that will end it, while it decodes.
	lastStep float64
	// slot is its bit in busySlots.
	slot uint64
}

// shard is one scheduler: continuous batching with chunked prefill, first come first served, and preemption of the newest request.
type shard struct {
	tally
	server  Server
	trouble Trouble
	random  *rand.Rand
	// onEnd is nil for a shard that makes the demo's traffic for itself.
	onEnd                   func(Outcome)
	now, phase, nextArrival float64

	// inbox has the requests that are yet to arrive.
	inbox           []Request
	queue, decoding []*request
	// inPrefill, if not nil, has promptLeft tokens to go.
	inPrefill  *request
	promptLeft float64
	heldTokens float64
	// nextEnd is a step before which no request ends.
	nextEnd float64
	// busySlots has a bit for each of the first 64 slots.
	busySlots      uint64
	longestRequest float64
}

func newShard(seed uint64, server Server, bounds map[quantity][]float64) *shard {
	s := &shard{tally: newTally(bounds), server: server, random: rand.New(rand.NewPCG(seed, 1))}
	s.phase = s.random.Float64() * 2 * math.Pi
	return s
}

func (s *shard) advanceTo(seconds float64) {
	const longestCatchUp = 600
	if s.trouble.Stalled {
		s.now, s.nextArrival = seconds, seconds
	}
	if skipTo := seconds - longestCatchUp; s.onEnd == nil && s.now < skipTo {
		s.now, s.nextArrival = skipTo, skipTo
	}
	for s.now < seconds {
		s.takeArrivals()
		if len(s.decoding) > 0 || len(s.queue) > 0 || s.inPrefill != nil {
			s.step()
			continue
		}
		s.setGauges()
		switch {
		case s.onEnd == nil:
			s.now = min(seconds, s.nextArrival)
		case len(s.inbox) > 0:
			s.now = min(seconds, s.inbox[0].Arrives)
		default:
			s.now = seconds
		}
	}
}

func (s *shard) takeArrivals() {
	if s.onEnd == nil {
		s.arriveUntil(s.now)
	}
	for ; len(s.inbox) > 0 && s.inbox[0].Arrives <= s.now; s.inbox = s.inbox[1:] {
		s.queue = append(s.queue, &request{Request: s.inbox[0]})
		s.totals[received]++
	}
}

// step gives each decoding request a token, and spends the tokens that are left on prompts.
func (s *shard) step() {
	for s.heldTokens+float64(len(s.decoding)) > s.server.KVTokens {
		s.preempt()
	}
	batch := float64(len(s.decoding))
	promptTokens, ready := s.prefill(s.server.StepTokens - batch)
	seconds := s.server.stepSeconds(batch, s.heldTokens, promptTokens)
	if runs := bits.OnesCount64(s.busySlots &^ (s.busySlots << 1)); s.server.SplitKVCache && runs > 1 {
		seconds += s.server.Floor * float64(runs-1)
	}
	took := seconds*(0.9+0.2*s.random.Float64()) + s.trouble.TokenDelay.Seconds()
	s.now += took
	s.heldTokens += batch
	s.totals[steps]++
	s.totals[generatedTokens] += batch
	s.observe(stepSize, batch+float64(len(ready)))
	s.observeTimes(tokenGap, took, batch)
	if batch > 0 && s.server.DraftShare > 0 && s.random.Float64() < s.server.DraftShare {
		s.speculate(s.decoding[s.random.IntN(len(s.decoding))])
	}
	for _, r := range ready {
		s.beginDecoding(r)
	}
	s.setGauges()
	if s.totals[steps] >= s.nextEnd {
		s.nextEnd = math.Inf(1)
		s.decoding = slices.DeleteFunc(s.decoding, s.endIfDue)
	}
}

func (s *shard) setGauges() {
	s.totals[running], s.totals[waiting], s.totals[kvUsage] = float64(len(s.decoding)), float64(len(s.queue)), min(s.heldTokens/s.server.KVTokens, 1)
	if s.inPrefill != nil {
		s.totals[running]++
	}
}

// prefill returns the tokens that it computed, and the requests whose prompts are done.
func (s *shard) prefill(budget float64) (tokens float64, ready []*request) {
	for tokens < budget && (s.inPrefill != nil || s.admit(len(s.decoding)+len(ready))) {
		chunk := min(s.promptLeft, budget-tokens)
		if tokens, s.promptLeft = tokens+chunk, s.promptLeft-chunk; s.promptLeft == 0 {
			ready, s.inPrefill = append(ready, s.inPrefill), nil
		}
	}
	return tokens, ready
}

func (s *shard) admit(slotsInUse int) bool {
	const watermark = 0.99
	if len(s.queue) == 0 || slotsInUse >= s.server.Slots {
		return false
	}
	r := s.queue[0]
	if s.heldTokens+r.Prompt+r.made+float64(len(s.decoding)) > watermark*s.server.KVTokens {
		return false
	}
	s.inPrefill, s.promptLeft, s.queue = r, r.Prompt+r.made-r.Cached, s.queue[1:]
	s.heldTokens += r.Prompt + r.made
	r.slot = 1 << bits.TrailingZeros64(^s.busySlots)
	s.busySlots |= r.slot
	if r.made == 0 {
		r.admitted = s.now
	}
	return true
}

func (s *shard) beginDecoding(r *request) {
	if r.made == 0 {
		r.firstToken, r.made = s.now, 1
		s.heldTokens++
		s.totals[generatedTokens]++
		s.totals[promptTokens] += r.Prompt
		s.totals[cachedTokens] += r.Cached
		s.observe(firstTokenTime, s.now-r.Arrives)
	}
	r.lastStep = s.totals[steps] + r.Output - r.made
	s.decoding, s.nextEnd = append(s.decoding, r), min(s.nextEnd, r.lastStep)
}

func (s *shard) speculate(r *request) {
	accepted := min(float64(s.random.IntN(tokensPerDraft+1)), r.lastStep-s.totals[steps])
	r.lastStep -= accepted
	s.nextEnd = min(s.nextEnd, r.lastStep)
	s.heldTokens += accepted
	s.totals[drafts]++
	s.totals[acceptedTokens] += accepted
	s.totals[generatedTokens] += accepted
}

func (s *shard) preempt() {
	last := len(s.decoding) - 1
	r := s.decoding[last]
	r.made = r.Output - (r.lastStep - s.totals[steps])
	s.heldTokens -= r.Prompt + r.made
	s.busySlots &^= r.slot
	s.decoding, s.queue = s.decoding[:last], slices.Insert(s.queue, 0, r)
	s.totals[preemptions]++
}

func (s *shard) endIfDue(r *request) bool {
	if r.lastStep > s.totals[steps] {
		s.nextEnd = min(s.nextEnd, r.lastStep)
		return false
	}
	switch luck := s.random.Float64(); {
	case luck < s.trouble.FailureRatio:
		s.totals[failed]++
	case luck < s.trouble.FailureRatio+abortRatio:
		s.totals[aborted]++
	case r.isCutShort:
		s.totals[reachedLimit]++
	default:
		s.totals[stopped]++
	}
	const maxTokens = 1024
	outcome := Outcome{FirstToken: r.firstToken - r.Arrives, PerToken: (s.now - r.firstToken) / (r.Output - 1)}
	s.heldTokens -= r.Prompt + r.Output
	s.busySlots &^= r.slot
	s.longestRequest = max(s.longestRequest, r.Prompt+r.Output)
	s.observe(promptSize, r.Prompt)
	s.observe(uncachedSize, r.Prompt-r.Cached)
	s.observe(outputSize, r.Output)
	s.observe(requestedSize, maxTokens)
	s.observe(completions, 1)
	s.observe(queueTime, r.admitted-r.Arrives)
	s.observe(prefillTime, r.firstToken-r.admitted)
	s.observe(decodeTime, s.now-r.firstToken)
	s.observe(meanTokenTime, outcome.PerToken)
	s.observe(inferenceTime, s.now-r.admitted)
	s.observe(totalTime, s.now-r.Arrives)
	if s.onEnd != nil {
		s.onEnd(outcome)
	}
	return true
}
