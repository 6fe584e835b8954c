package collector

import (
	"slices"

	"github.com/inference-exporter/inference_exporter/collector/internal/budget"
	"github.com/inference-exporter/inference_exporter/internal/capacity"
	"github.com/inference-exporter/inference_exporter/internal/history"
)

// mostDeparted is how many targets that have gone keep their history. Some sources list an engine only while it runs.
const mostDeparted = 32

// past is a target's history, and whose it is. It belongs to one scraper at a time, whose lock guards it.
type past struct {
	history.Recorder
	name, endpoint, discovery, incarnation string
	// restarted is set from when another process has taken the target over until the next scrape.
	restarted bool
}

// change keeps the memory budget in step with the history.
func (p *past) change(memory *budget.Budget, edit func()) {
	before := p.Memory()
	edit()
	memory.Reserve(p.Memory() - before)
}

// pastFor continues the history of the target's name, unless that name now stands for another engine. The caller holds mu.
func (c *Collector) pastFor(s *scraper, namesake *scraper) *past {
	t, next := s.target, &past{}
	earlier := namesake.takePast()
	if i := slices.IndexFunc(c.departed, func(p *past) bool { return p.name == t.Name }); i >= 0 {
		earlier = c.departed[i]
		c.departed = slices.Delete(c.departed, i, i+1)
	}
	if earlier != nil {
		if isRestart := earlier.discovery == t.Discovery && earlier.incarnation != t.Incarnation; isRestart || earlier.endpoint == s.endpoint {
			next.Recorder, next.restarted = earlier.Recorder, earlier.Target() != nil && (isRestart || earlier.restarted)
		} else {
			c.memory.Reserve(-earlier.Memory())
		}
	}
	next.name, next.endpoint, next.discovery, next.incarnation = t.Name, s.endpoint, t.Discovery, t.Incarnation
	return next
}

// keepPastOf is for a scraper that has been retired. The caller holds mu.
func (c *Collector) keepPastOf(gone *scraper) {
	if p := gone.takePast(); p != nil && p.Target() != nil {
		p.change(c.memory, p.Interrupt)
		c.departed = append(c.departed, p)
	}
	if len(c.departed) > mostDeparted {
		c.memory.Reserve(-c.departed[0].Memory())
		c.departed = slices.Delete(c.departed, 0, 1)
	}
}

// takePast returns nil for a nil scraper, and if the history has already been taken.
func (s *scraper) takePast() (p *past) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		p, s.past = s.past, nil
	}
	return p
}

// remember adds a result to the history. The caller holds mu.
func (s *scraper) remember(r *result) {
	p := s.past
	if p == nil {
		return
	}
	scrape := history.Scrape{
		At: s.settings.Now(), Window: s.settings.Window, Name: s.target.Name, Labels: s.target.Labels, State: r.state, Version: r.version,
		Restarted: r.restarted || p.restarted, NothingMapped: r.nothingMapped(), Unreadable: r.isUnreadable(), Advice: r.advice(),
		OnDemand: s.latest.OnDemand, Capacity: r.mapped.Capacity(),
	}
	if r.runtime != nil {
		scrape.Runtime = r.runtime.Live
	}
	if r.failure != nil {
		scrape.Reason, scrape.Error = r.failure.Reason.String(), r.failure.Cause
	}
	p.change(s.collector.memory, func() { p.Add(scrape, r.readings) })
	r.history, p.restarted = p.Target(), false
	r.capacity = capacity.Of(r.history)
}
