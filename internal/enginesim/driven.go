package enginesim

import "time"

// Drive starts the engine anew as this server, on the caller's clock. It then has no traffic but what Send gives it.
// onEnd is called for each request that ends, with the engine's lock held.
func (e *Engine) Drive(server Server, now func() time.Time, onEnd func(Outcome)) *Engine {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.server, e.now, e.onEnd = server, now, onEnd
	e.restart(now())
	return e
}

// Send takes requests in the order of their arrival, and gives them to the shards in turn.
func (e *Engine) Send(r Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.shards[e.sent%len(e.shards)]
	s.inbox = append(s.inbox, r)
	e.sent++
}

// Load returns the requests that run and that wait now.
func (e *Engine) Load() (runningNow, waitingNow float64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.advance()
	for _, s := range e.shards {
		runningNow, waitingNow = runningNow+s.totals[running], waitingNow+s.totals[waiting]
	}
	return runningNow, waitingNow
}
