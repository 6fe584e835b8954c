package collector

import (
	"slices"

	"github.com/inference-exporter/inference_exporter/collector/internal/budget"
	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
	"github.com/inference-exporter/inference_exporter/internal/capacity"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

// mostDeparted is how many targets that have gone keep their history. Some sources list an engine only while it runs.
const mostDeparted = 32

// past is a target's history, and whose it is. It belongs to one scraper at a time, whose lock guards it.
type past struct {
	history.Recorder
	name, endpoint, discovery, incarnation string
	// restarted is set from when another process has taken the target over until the next scrape.
	restarted bool
	// findings are those that hold. The slice is replaced, never changed.
	findings []diagnosis.Finding
}

// change keeps the memory budget in step with the history.
func (p *past) change(memory *budget.Budget, edit func()) {
	before := p.Memory()
	edit()
	memory.Reserve(p.Memory() - before)
}

// setFindings adds the changes to the history's events, but for those that a new state or a restart already tells.
func (p *past) setFindings(memory *budget.Budget, findings []diagnosis.Finding) (began, ended []diagnosis.Finding) {
	began, ended, p.findings = lacking(p.findings, findings), lacking(findings, p.findings), findings
	note := func(kind history.EventKind, code diagnosis.Code, evidence string) {
		if code != diagnosis.Down && code != diagnosis.Restarted {
			p.change(memory, func() { p.Note(history.Event{At: p.Target().At, Kind: kind, Detail: string(code), Evidence: evidence}) })
		}
	}
	for _, f := range ended {
		note(history.FindingEnded, f.Code, "")
	}
	for _, f := range began {
		note(history.FindingBegan, f.Code, f.Evidence)
	}
	return began, ended
}

// endFindings is for a target that has gone. The caller holds the Collector's mu, and so must not wait for the log.
func (c *Collector) endFindings(p *past, s *scraper) {
	if _, ended := p.setFindings(c.memory, nil); len(ended) > 0 {
		now := p.Target().At
		c.endpoints.Go(func() { s.logFindings(nil, ended, now) })
	}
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
			next.Recorder, next.findings = earlier.Recorder, earlier.findings
			next.restarted = earlier.Target() != nil && (isRestart || earlier.restarted)
		} else {
			c.endFindings(earlier, s)
			c.memory.Reserve(-earlier.Memory())
		}
	}
	next.name, next.endpoint, next.discovery, next.incarnation = t.Name, s.endpoint, t.Discovery, t.Incarnation
	return next
}

// keepPastOf is for a scraper that has been retired. The caller holds mu.
func (c *Collector) keepPastOf(gone *scraper) {
	if p := gone.takePast(); p != nil && p.Target() != nil {
		c.endFindings(p, gone)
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
		scrape.Runtime, scrape.IdleLoad = r.runtime.Live, r.runtime.Launch.Need(launch.EnablesIdleLoad, s.latest.Flags)
	}
	if r.failure != nil {
		scrape.Reason, scrape.Error = r.failure.Reason.String(), r.failure.Cause
		scrape.Unreachable = r.failure.Reason == fetch.Connect
	}
	p.change(s.collector.memory, func() { p.Add(scrape, r.readings) })
	r.capacity = capacity.Of(p.Target())
	p.NoteUsage(r.capacity.Usage)
	r.history, p.restarted = p.Target(), false
	s.history.Store(r.history)
}
