package collector

import (
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/target"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// State is how a target's last scrape went.
type State string

// The states of a target.
const (
	Pending   State = "pending"
	Up        State = "up"
	Down      State = "down"
	Sleeping  State = "sleeping"
	NoMetrics State = "no_metrics"
)

// Status is a target's last scrape. It holds no secret.
type Status struct {
	Name          string         `json:"name"`
	URL           string         `json:"url"`
	Discovery     string         `json:"discovery"`
	Labels        model.LabelSet `json:"labels"`
	State         State          `json:"state"`
	Runtime       string         `json:"runtime,omitempty"`
	RuntimeGiven  bool           `json:"runtime_given,omitempty"`
	Version       string         `json:"version,omitempty"`
	VersionSource string         `json:"version_source,omitempty"`
	LastScrape    time.Time      `json:"last_scrape,omitzero"`
	Seconds       float64        `json:"last_scrape_duration_seconds,omitempty"`
	Families      int            `json:"mapped_families"`
	// Reason is a value of the failure counter's reason label.
	Reason string `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"`
	Advice string `json:"advice,omitempty"`

	last *outcome
}

// Status reports the target of this name, or all if the name is empty, in order of name. It scrapes nothing.
func (c *Collector) Status(name string) ([]Status, error) {
	c.mu.Lock()
	engines, err := c.selectEngines(name)
	c.mu.Unlock()
	statuses := make([]Status, len(engines))
	for i, e := range engines {
		statuses[i] = e.status()
	}
	return statuses, err
}

func (e *engine) status() Status {
	e.mu.Lock()
	o := e.last
	e.mu.Unlock()
	s := Status{Name: e.Name, URL: target.Display(e.URL), Discovery: e.Discovery, Labels: e.Labels.Clone(), State: Pending, last: o}
	if o == nil {
		return s
	}
	s.State, s.Runtime, s.Version, s.VersionSource = o.state, o.runtimeName(), o.known.Version, o.versionSource
	s.LastScrape, s.Seconds, s.Families, s.Advice = o.at, o.duration.Seconds(), o.result.Families, o.advice()
	s.RuntimeGiven = s.Runtime != "" && strings.EqualFold(s.Runtime, e.Runtime)
	if o.failure != nil {
		s.Reason, s.Error = failureReasons[o.failure.reason], o.failure.cause
	}
	return s
}

// Explain tells how the last page was mapped. It is empty unless the target is up.
func (s Status) Explain() mapping.Explanation {
	if s.State != Up {
		return mapping.Explanation{}
	}
	return s.last.plan.Explain(s.last.page.Values)
}
