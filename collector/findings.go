package collector

import (
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/history"
)

// host is what the findings about one target need of the others, and of the GPUs.
type host struct {
	diagnosis.Host
	gpusAskedAt time.Time
}

func (c *Collector) host() host {
	c.mu.Lock()
	scrapers, source := c.scrapers, c.gpus
	c.mu.Unlock()
	var gpus history.GPUs
	if source != nil {
		if last := source.lastResult(); last != nil {
			gpus = last.history
		}
	}
	// Each scraper's lock is held while it is diagnosed, so the others' histories are read without theirs.
	histories := func() (all []*history.Target) {
		for _, s := range scrapers {
			if t := s.history.Load(); t != nil {
				all = append(all, t)
			}
		}
		return all
	}
	return host{diagnosis.NewHost(histories, gpus), gpus.AskedAt}
}

// diagnosed returns the last result with its findings, or nil before the first one. Whoever reads a result first makes them,
// and not the request that it came from, since they also depend on what the same scrape found of other targets and of the GPUs.
func (s *scraper) diagnosed(h host) *result {
	s.mu.Lock()
	r, p := s.last, s.past
	if r == nil || r.history == nil || p == nil || r.isDiagnosed && !h.gpusAskedAt.After(r.gpusAskedAt) {
		s.mu.Unlock()
		return r
	}
	r = new(*r)
	r.isDiagnosed, r.gpusAskedAt = true, h.gpusAskedAt
	began, ended := p.setFindings(s.collector.memory, h.Findings(p.Target(), p.findings))
	r.history, r.findings, r.findingSamples = p.Target(), p.findings, s.health.findingSamples(p.findings)
	s.last = r
	s.mu.Unlock()
	s.logFindings(began, ended, r.history.At)
	return r
}

// lacking returns those of the findings whose code the others do not have.
func lacking(others, findings []diagnosis.Finding) []diagnosis.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f diagnosis.Finding) bool {
		return slices.ContainsFunc(others, func(other diagnosis.Finding) bool { return other.Code == f.Code })
	})
}

func (s *scraper) logFindings(began, ended []diagnosis.Finding, now time.Time) {
	if s.collector.lifetime.Err() != nil {
		return
	}
	for _, f := range ended {
		s.logger.Info("Finding ended", "code", f.Code, "lasted", now.Sub(f.Since).Round(time.Second))
	}
	for _, f := range began {
		logger := s.logger.With("code", f.Code, "severity", f.Severity, "since", f.Since)
		// The line on the target's new state has told the cause of these.
		if f.Code != diagnosis.Down && f.Code != diagnosis.NothingMapped {
			logger = logger.With("evidence", f.Evidence, "advice", f.Advice)
		}
		logger.Warn("Finding began")
	}
}
