package collector

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector/internal/budget"
	"github.com/inference-exporter/inference_exporter/internal/capacity"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// State is how a target's last scrape went.
type State = history.State

// The states of a target.
const (
	Pending   = history.Pending
	Up        = history.Up
	Down      = history.Down
	Sleeping  = history.Asleep
	NoMetrics = history.NoMetrics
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
	// NothingMapped is set if the engine served a page that fills no unified family.
	NothingMapped bool `json:"nothing_mapped,omitempty"`
	// Restarts is how many the exporter has noticed.
	Restarts int `json:"restarts,omitempty"`
	// Reason is a value of the failure counter's reason label.
	Reason string `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"`
	Advice string `json:"advice,omitempty"`
	// Warnings are sentences about numbers that the engine could give, and does not.
	Warnings []string `json:"warnings,omitempty"`

	// ModelParameter is set for a router. It picks one of its models in a URL's query.
	ModelParameter string `json:"-"`
	// History ends with this scrape. It is nil for a target that is pending, or that the scraper did not wait for.
	History *history.Target `json:"-"`
	// Capacity is estimated from that history.
	Capacity capacity.Estimate `json:"-"`
	// Findings have the worst first.
	Findings []diagnosis.Finding `json:"-"`
	// LastPage is the last one that the engine served, even if it is down now. It is nil if there is none.
	LastPage *mapping.Mapped `json:"-"`
	// Tuning has the launch's tuning flags, and Node the machine that the engine runs on, if its source knows them.
	Tuning []string `json:"-"`
	Node   string   `json:"-"`
	// AskedAt is when the request that is still under way began, or zero.
	AskedAt time.Time `json:"-"`

	account *budget.Account
	mapped  *mapping.Mapped
}

// Status reports the target of this name, or all if the name is empty, in order of name. It scrapes nothing.
func (c *Collector) Status(name string) ([]Status, error) {
	c.mu.Lock()
	scrapers, err := c.selectScrapers(name)
	c.mu.Unlock()
	statuses := make([]Status, len(scrapers))
	host := c.host()
	for i, s := range scrapers {
		statuses[i] = s.statusAfter(s.diagnosed(host))
		if request := s.slot.InFlight(); request != nil && request.Started.After(statuses[i].LastScrape) {
			statuses[i].AskedAt = request.Started
		}
	}
	return statuses, err
}

// statusAfter takes nil for a target that has not been scraped.
func (s *scraper) statusAfter(r *result) Status {
	t := s.target
	status := Status{Name: t.Name, URL: targeturl.Display(s.url()), Discovery: t.Discovery, Labels: t.Labels.Clone(), State: Pending}
	if r == nil {
		return status
	}
	status.State, status.Advice, status.Restarts = r.state, r.advice(), r.counts.restarts
	status.Runtime, status.Version, status.VersionSource = r.runtimeName(), r.version, r.versionSource
	status.RuntimeGiven = status.Runtime != "" && strings.EqualFold(status.Runtime, t.Runtime)
	status.LastScrape, status.Seconds = r.at, r.duration.Seconds()
	status.account, status.mapped, status.History, status.Capacity = s.account, r.mapped, r.history, r.capacity
	status.Findings, status.Warnings, status.LastPage = r.findings, r.warnings, s.previous.Load()
	s.mu.Lock()
	status.Tuning, status.Node = launch.TuningOf(status.Runtime, s.latest.Flags), s.latest.Node
	s.mu.Unlock()
	if r.routing != nil {
		status.ModelParameter = r.routing.Parameter
	}
	if r.failure != nil {
		status.Reason, status.Error = r.failure.Reason.String(), r.failure.Cause
	} else {
		status.Families, status.NothingMapped = r.mapped.Families, r.nothingMapped()
	}
	return status
}

// Samples are the unified ones of that scrape. A target that was down has none.
func (s Status) Samples() []sample.Sample {
	if s.mapped == nil {
		return nil
	}
	return s.mapped.Samples
}

// Explain tells how the page was mapped. It is empty for a target that was down.
func (s Status) Explain() (explanation mapping.Explanation) {
	if s.mapped != nil { // It plans the page again, which takes as much memory as mapping it.
		s.account.Map(context.Background(), s.mapped.Page().Size(), func() { explanation = s.mapped.Explain(s.Capacity.Families()...) })
	}
	return explanation
}
