package enginesim

import (
	"math"
	"math/rand/v2"
	"slices"
)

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

// MaxRunning is the most requests that a shard runs at once.
const MaxRunning = 48

const (
	tickSeconds    = 0.02
	maxWaiting     = 400
	capacityTokens = 80_000
	blockSize      = 16
	tokensPerDraft = 3
	maxTokens      = 512
	abortRatio     = 0.02
)

type request struct {
	prompt, cached, wanted, generated float64
	arrived, admitted, firstToken     float64
	lastToken                         float64
}

type histogram struct {
	bounds []float64
	// counts has one entry for each bound and one for +Inf, and is not cumulative.
	counts []float64
	sum    float64
}

// shard is one scheduler under a load that rises and falls. Without trouble it has room for the peaks.
type shard struct {
	trouble       Trouble
	random        *rand.Rand
	now, phase    float64
	queue, active []*request
	totals        [quantities]float64
	histograms    [quantities]*histogram
}

func newShard(seed uint64, bounds map[quantity][]float64) *shard {
	s := &shard{random: rand.New(rand.NewPCG(seed, 1))}
	s.phase = s.random.Float64() * 2 * math.Pi
	for q, upper := range bounds {
		s.histograms[q] = &histogram{bounds: upper, counts: make([]float64, len(upper)+1)}
	}
	return s
}

func (s *shard) observe(q quantity, value float64) {
	s.totals[q] += value
	if h := s.histograms[q]; h != nil {
		bucket, _ := slices.BinarySearch(h.bounds, value)
		h.counts[bucket]++
		h.sum += value
	}
}

func (s *shard) lognormal(median, sigma float64) float64 {
	return median * math.Exp(sigma*s.random.NormFloat64())
}

func (s *shard) advanceTo(seconds float64) {
	const longestCatchUp = 600
	s.now = max(s.now, seconds-longestCatchUp)
	if s.trouble.Stalled {
		s.now = seconds
	}
	for ; s.now < seconds; s.now += tickSeconds {
		s.arrive()
		s.admit()
		s.active = slices.DeleteFunc(s.active, s.decode)
		s.totals[running], s.totals[waiting], s.totals[kvUsage] = float64(len(s.active)), float64(len(s.queue)), min(s.heldTokens()/capacityTokens, 1)
	}
}

func (s *shard) arrive() {
	const periodSeconds = 180
	perSecond := 2 + math.Sin(s.phase+2*math.Pi*s.now/periodSeconds)
	if s.trouble.RequestsPerSecond > 0 {
		perSecond = s.trouble.RequestsPerSecond
	}
	if s.random.Float64() < perSecond*tickSeconds && len(s.queue) < maxWaiting {
		r := &request{prompt: math.Ceil(min(s.lognormal(1000, 0.7), 8000)), wanted: math.Ceil(min(1+s.lognormal(160, 0.6), maxTokens)), arrived: s.now}
		r.cached = math.Floor(r.prompt*s.random.Float64()*0.7/blockSize) * blockSize
		s.queue = append(s.queue, r)
		s.totals[received]++
	}
}

func (s *shard) heldTokens() (tokens float64) {
	for _, r := range s.active {
		tokens += r.prompt + r.generated
	}
	return tokens
}

func (s *shard) admit() {
	if last := len(s.active) - 1; s.heldTokens() > capacityTokens {
		s.active, s.queue = s.active[:last], slices.Insert(s.queue, 0, s.active[last])
		s.totals[preemptions]++
		return
	}
	for len(s.queue) > 0 && len(s.active) < MaxRunning && s.heldTokens()+s.queue[0].prompt+s.queue[0].generated < capacityTokens {
		r := s.queue[0]
		s.active, s.queue = append(s.active, r), s.queue[1:]
		if r.firstToken == 0 {
			r.admitted = s.now
			r.firstToken = s.now + s.lognormal(0.03+(r.prompt-r.cached)/8000, 0.2)
		}
	}
	if len(s.active) > 0 {
		s.totals[steps]++
		s.observe(stepSize, float64(len(s.active)))
	}
}

// decode gives a request its next token when that is due, and reports whether the request is over.
func (s *shard) decode(r *request) bool {
	gap := s.lognormal(0.016+0.0007*float64(len(s.active))+s.trouble.TokenDelay.Seconds(), 0.2)
	switch {
	case s.now < r.firstToken || s.now < r.lastToken+gap:
		return false
	case r.generated == 0:
		r.lastToken = r.firstToken
		s.totals[promptTokens] += r.prompt
		s.totals[cachedTokens] += r.cached
		s.observe(firstTokenTime, r.firstToken-r.arrived)
	default:
		r.lastToken = max(r.lastToken+gap, s.now-tickSeconds)
		s.observe(tokenGap, gap)
	}
	r.generated++
	s.totals[generatedTokens]++
	if int(r.generated)%tokensPerDraft == 0 {
		s.totals[drafts]++
		s.totals[acceptedTokens] += float64(1 + s.random.IntN(tokensPerDraft))
	}
	if r.generated < r.wanted {
		return false
	}
	s.finish(r)
	return true
}

func (s *shard) finish(r *request) {
	switch luck := s.random.Float64(); {
	case luck < s.trouble.FailureRatio:
		s.totals[failed]++
	case luck < s.trouble.FailureRatio+abortRatio:
		s.totals[aborted]++
	case r.wanted == maxTokens:
		s.totals[reachedLimit]++
	default:
		s.totals[stopped]++
	}
	s.observe(promptSize, r.prompt)
	s.observe(uncachedSize, r.prompt-r.cached)
	s.observe(outputSize, r.generated)
	s.observe(requestedSize, maxTokens)
	s.observe(completions, 1)
	s.observe(queueTime, r.admitted-r.arrived)
	s.observe(prefillTime, r.firstToken-r.admitted)
	s.observe(decodeTime, s.now-r.firstToken)
	s.observe(meanTokenTime, (s.now-r.firstToken)/(r.generated-1))
	s.observe(inferenceTime, s.now-r.admitted)
	s.observe(totalTime, s.now-r.arrived)
}
