package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

// Static is the source of the config file's own targets, and of --target.
const Static = "static"

// firstAnswerLimit is how long a new source is waited for. After that it is taken to be broken.
const firstAnswerLimit = 30 * time.Second

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("inference_exporter_discovery_"+name, help, append([]string{naming.DiscoveryLabel}, labels...), nil)
}

var (
	targetsDesc  = describe("targets", "Targets that the discovery source has found, including any that another source also found.")
	skippedDesc  = describe("skipped", "Pods, containers and other candidates that the discovery source saw but that are not scraped.", naming.ReasonLabel)
	ageDesc      = describe("age_seconds", "Time since the source last confirmed its targets, or since it was configured if it never has.")
	failuresDesc = describe("failures_total", "Failed attempts to refresh the source's targets.")
)

// Set holds the latest targets of each configured source.
type Set struct {
	publish func([]collector.Target)

	mu     sync.Mutex
	labels model.LabelSet
	// sources are in order of precedence.
	sources []*sourceState
	merged  merged
}

// sourceState outlives a reload that replaces the source's module.
type sourceState struct {
	name       string
	neverStale bool
	latest     Result
	// confirmed starts as the time when the source was configured.
	confirmed time.Time
	// awaitedUntil is zero once the source is no longer waited for.
	awaitedUntil time.Time
	failures     int

	findsLocals bool
	// hint asks the source's module for a refresh.
	hint func()
	// heardAt is the time of its last answer or failure, and changedAt that of the last answer which differed.
	heardAt, changedAt time.Time
}

// NewSet returns an empty set, which calls publish with the merged list after each change.
func NewSet(publish func([]collector.Target)) *Set { return &Set{publish: publish} }

// Configure sets the labels of every target, the static targets, and the other sources in order of precedence.
// A source that stays on keeps its targets.
func (s *Set) Configure(labels model.LabelSet, static []collector.Target, sources []*Module) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := []*sourceState{{name: Static, neverStale: true, latest: Result{Targets: static}}}
	for _, m := range sources {
		state := s.source(m.source.Name)
		if state == nil {
			now := time.Now()
			state = &sourceState{name: m.source.Name, neverStale: m.source.NeverStale, confirmed: now, awaitedUntil: now.Add(firstAnswerLimit)}
		}
		state.findsLocals, state.hint = m.source.FindsLocals, m.Hint
		next = append(next, state)
	}
	s.labels, s.sources = labels, next
	s.republish()
}

// source returns nil for one that is off. The caller holds mu.
func (s *Set) source(name string) *sourceState {
	for _, state := range s.sources {
		if state.name == name {
			return state
		}
	}
	return nil
}

func (s *Set) update(source string, result Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.source(source)
	if state == nil {
		return
	}
	changed := !sameEngines(state.latest, result)
	state.latest, state.heardAt = result, cmp.Or(result.AsOf, time.Now())
	if result.AsOf.After(state.confirmed) {
		state.confirmed = result.AsOf
	}
	if !result.Partial {
		state.awaitedUntil = time.Time{}
	}
	if changed {
		state.changedAt = time.Now()
	}
	if changed || len(s.merged.awaited) > 0 {
		s.republish()
	}
}

func sameEngines(a, b Result) bool {
	return reflect.DeepEqual(a.Targets, b.Targets) && reflect.DeepEqual(a.Holders, b.Holders) &&
		reflect.DeepEqual(a.Local, b.Local) && maps.Equal(a.Excluded, b.Excluded) && slices.Equal(a.Covered, b.Covered)
}

func (s *Set) republish() {
	var targets []collector.Target
	targets, s.merged = merge(s.sources, s.merged)
	// Holders come last, so that a target keeps a name that both have.
	targets = append(targets, mergeHolders(s.sources)...)
	for i := range targets {
		targets[i].Labels = s.labels.Merge(targets[i].Labels)
	}
	s.publish(targets)
	for _, state := range s.merged.awaited {
		if state.findsLocals {
			state.hint()
		}
	}
}

func (s *Set) recordFailure(source string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.source(source)
	if state == nil {
		return
	}
	state.failures++
	state.heardAt = time.Now()
	if _, isPermanent := errors.AsType[permanentError](err); isPermanent {
		state.awaitedUntil = time.Time{}
	}
	if len(s.merged.awaited) > 0 {
		s.republish()
	}
}

// leftOut returns what a source found and merging dropped.
func (s *Set) leftOut(source string) []module.Note {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(s.merged.duplicates[source], s.merged.excluded[source])
}

// unwatched returns the engines that a source cannot ask, and that no other source has.
func (s *Set) unwatched(source string) []module.Note {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.merged.unwatched[source]
}

// IsOn reports whether a source is configured.
func (s *Set) IsOn(source string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.source(source) != nil
}

// AwaitComplete returns nil once each source has answered in full, has failed with a Permanent error, or has had 30 seconds.
// Until then targets may be missing from the list. If ctx ends first, the error names the sources.
func (s *Set) AwaitComplete(ctx context.Context) error {
	for {
		awaited := s.awaited()
		if len(awaited) == 0 {
			return nil
		}
		if !backoff.Sleep(ctx, 20*time.Millisecond) {
			return fmt.Errorf("%s discovery has not answered yet", strings.Join(awaited, " and "))
		}
	}
}

func (s *Set) awaited() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	for _, state := range s.sources {
		if time.Now().Before(state.awaitedUntil) || state.findsLocals && slices.Contains(s.merged.awaited, state) {
			names = append(names, state.name)
		}
	}
	return names
}

// Conflict returns the source, other than the one asking, whose target has this name or this URL's endpoint.
// A process or a container is no conflict: it gives way to whoever names it.
func (s *Set) Conflict(asking, name string, u *url.URL) (source string, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, holder := range []string{s.merged.sourceByName[name], s.merged.byEndpoint[targeturl.Endpoint(u)].source} {
		if state := s.source(holder); state != nil && holder != asking && !state.findsLocals {
			return holder, true
		}
	}
	return "", false
}

// Describe implements prometheus.Collector.
func (s *Set) Describe(descs chan<- *prometheus.Desc) {
	descs <- targetsDesc
	descs <- skippedDesc
	descs <- ageDesc
	descs <- failuresDesc
}

// Collect implements prometheus.Collector.
func (s *Set) Collect(metrics chan<- prometheus.Metric) {
	s.mu.Lock()
	defer s.mu.Unlock()
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	for _, state := range s.sources {
		gauge(targetsDesc, float64(len(state.latest.found())), state.name)
		if state.name != Static {
			gauge(skippedDesc, float64(len(state.latest.Ineligible)+len(state.latest.Loading)+len(s.merged.excluded[state.name])), state.name, "ineligible")
			gauge(skippedDesc, float64(len(state.latest.Invalid)+len(s.merged.unwatched[state.name])), state.name, "invalid")
			gauge(skippedDesc, float64(len(s.merged.duplicates[state.name])), state.name, "duplicate")
		}
		if !state.neverStale {
			gauge(ageDesc, time.Since(state.confirmed).Seconds(), state.name)
			metrics <- prometheus.MustNewConstMetric(failuresDesc, prometheus.CounterValue, float64(state.failures), state.name)
		}
	}
}
