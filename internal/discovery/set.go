// Package discovery merges the targets that each source finds into the one list that is scraped.
package discovery

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/target"
)

// Source is where targets come from, and the value of the discovery label.
type Source string

// The sources of targets.
const (
	Static       Source = "static"
	GPUStack     Source = "gpustack"
	Kubernetes   Source = "kubernetes"
	File         Source = "file"
	Registration Source = "registration"
)

// maxSkipped keeps the status page readable under a selector that is far too wide.
const maxSkipped = 100

var (
	targetsDesc = prometheus.NewDesc("inference_exporter_discovery_targets",
		"Targets that the source has found, before merging.", []string{"discovery"}, nil)
	ageDesc = prometheus.NewDesc("inference_exporter_discovery_age_seconds",
		"Time since the source last confirmed its targets, or since it was configured if it never has.", []string{"discovery"}, nil)
	failuresDesc = prometheus.NewDesc("inference_exporter_discovery_failures_total",
		"Failed attempts to refresh the source's targets.", []string{"discovery"}, nil)
)

// Set holds the latest targets of each configured source.
type Set struct {
	publish func([]collector.Target)

	mu      sync.Mutex
	labels  model.LabelSet
	sources map[Source]*findings
	merged  merger
}

type findings struct {
	targets   []collector.Target
	confirmed time.Time
	failures  int
}

// NewSet returns an empty set, which calls publish with the merged list after each change.
func NewSet(publish func([]collector.Target)) *Set {
	return &Set{publish: publish, sources: map[Source]*findings{}}
}

// Configure sets the labels of every target, the static targets, and which other sources are on.
// A source that stays on keeps its targets.
func (s *Set) Configure(labels model.LabelSet, static []collector.Target, others []Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.labels = labels
	for source := range s.sources {
		if !slices.Contains(others, source) {
			delete(s.sources, source)
		}
	}
	for _, source := range others {
		if s.sources[source] == nil {
			s.sources[source] = &findings{confirmed: time.Now()}
		}
	}
	s.sources[Static] = &findings{targets: static}
	s.republish()
}

// Update replaces a source's targets and confirms them.
func (s *Set) Update(source Source, targets []collector.Target) {
	s.Replace(source, targets)
	s.Confirm(source, time.Now())
}

// Replace sets a source's targets, in their order of precedence, and leaves their age alone.
// It takes time in proportion to all targets, so a source gathers a burst of changes into one call.
func (s *Set) Replace(source Source, targets []collector.Target) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.sources[source]; found != nil {
		found.targets = targets
		s.republish()
	}
}

// Confirm records that all of a source's targets were right at a time.
func (s *Set) Confirm(source Source, at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.sources[source]; found != nil && at.After(found.confirmed) {
		found.confirmed = at
	}
}

// Failed counts a failed refresh. The source keeps its targets, and their age goes on growing.
func (s *Set) Failed(source Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.sources[source]; found != nil {
		found.failures++
	}
}

// Rival returns the source, other than the one asking, whose target has this name or this URL's endpoint.
func (s *Set) Rival(asking Source, name string, u *url.URL) (Source, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, holder := range []Source{s.merged.names[name], s.merged.endpoints[target.Endpoint(u)].source} {
		if holder != "" && holder != asking {
			return holder, true
		}
	}
	return "", false
}

// Skipped is the list for a source's status: what it skipped itself, and its targets that lost in merging.
func (s *Set) Skipped(source Source, own []module.Skipped) []module.Skipped {
	s.mu.Lock()
	skipped := slices.Concat(own, s.merged.duplicates[source])
	s.mu.Unlock()
	slices.SortStableFunc(skipped, func(a, b module.Skipped) int { return strings.Compare(a.Name, b.Name) })
	if more := len(skipped) - maxSkipped; more > 0 {
		return append(skipped[:maxSkipped], module.Skipped{
			Name: fmt.Sprintf("%d more", more), Reason: fmt.Sprintf("only the first %d are listed", maxSkipped),
		})
	}
	return skipped
}

// Describe implements prometheus.Collector.
func (s *Set) Describe(descs chan<- *prometheus.Desc) {
	descs <- targetsDesc
	descs <- ageDesc
	descs <- failuresDesc
}

// Collect implements prometheus.Collector.
func (s *Set) Collect(metrics chan<- prometheus.Metric) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for source, found := range s.sources {
		metrics <- prometheus.MustNewConstMetric(targetsDesc, prometheus.GaugeValue, float64(len(found.targets)), string(source))
		if source == Static || source == Registration {
			continue // These are told of each change, so they cannot go stale.
		}
		metrics <- prometheus.MustNewConstMetric(ageDesc, prometheus.GaugeValue, time.Since(found.confirmed).Seconds(), string(source))
		metrics <- prometheus.MustNewConstMetric(failuresDesc, prometheus.CounterValue, float64(found.failures), string(source))
	}
}
