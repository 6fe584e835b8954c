package enginesim

import "time"

// IncidentEngine is the engine of the Fleet that an Incident befalls.
const IncidentEngine = "simulated-vllm-dp2"

// An Incident is a trouble that the demo can show.
type Incident struct {
	Name string
	// Description continues a sentence that begins with the engine's name.
	Description string
	Trouble     Trouble
}

// Incidents are those of the demo, in the order of its help.
var Incidents = []Incident{
	{"stall", "holds its requests and does no more work", Trouble{Stalled: true}},
	{"errors", "fails 8 of 10 requests", Trouble{FailureRatio: 0.8}},
	{"crash-loop", "is up for 10 s of every 30", Trouble{UpFor: 10 * time.Second, DownFor: 20 * time.Second}},
	{"overload", "gets far more requests than it can serve", Trouble{RequestsPerSecond: 25}},
	// With few requests, so that the slow decoding is not hidden behind a queue.
	{"slow-decoding", "takes 1.5 s for each token", Trouble{TokenDelay: 1500 * time.Millisecond, RequestsPerSecond: 0.05}},
	{"gpu-fault", "has a GPU with uncorrectable memory errors", Trouble{GPUFault: true}},
}

// Trouble is how an engine differs from a healthy one, which is the zero value.
type Trouble struct {
	Stalled bool
	// FailureRatio is the share of requests that end in an error.
	FailureRatio float64
	// RequestsPerSecond replaces the usual load of each shard.
	RequestsPerSecond float64
	// TokenDelay is added to the time between two tokens.
	TokenDelay time.Duration
	// With a DownFor the engine crashes after each UpFor, and then starts anew.
	UpFor, DownFor time.Duration
	// GPUFault gives the first of its GPUs uncorrectable memory errors.
	GPUFault bool
}

// SetTrouble changes how the engine behaves from now on.
func (e *Engine) SetTrouble(trouble Trouble) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.advance()
	e.trouble, e.troubleSince = trouble, e.now()
	for _, s := range e.shards {
		s.trouble = trouble
		s.nextArrival = min(s.nextArrival, s.now)
	}
}

// crashed reports whether a crash loop has the engine down, and restarts the engine when that is over.
func (e *Engine) crashed() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.trouble.DownFor == 0 {
		return false
	}
	round := e.trouble.UpFor + e.trouble.DownFor
	roundStart := e.troubleSince.Add(e.now().Sub(e.troubleSince).Truncate(round))
	if roundStart.After(e.troubleSince) && roundStart.After(e.started) {
		e.restart(roundStart)
	}
	return e.now().Sub(roundStart) >= e.trouble.UpFor
}
