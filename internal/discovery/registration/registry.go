// Package registration lets launchers announce engines over HTTP, and reaps those that fall silent.
package registration

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

const (
	sourceName       = "registration"
	maxRegistrations = 4096
	// refreshInterval is how often the silent are reaped and waiting changes are published.
	refreshInterval = 250 * time.Millisecond
	// maxImmediate is how many registrations there may be for a change to be published before its reply.
	// With more it waits for the next refresh, since publishing each one would take quadratic time.
	maxImmediate = 128
)

// The values of the reason label name the setting that ran out.
const (
	reasonReapTimeout = "reap_timeout"
	reasonGracePeriod = "grace_period"
)

// registry holds the registrations.
type registry struct {
	settings *config.Registration
	set      *discovery.Set
	module   *discovery.Module
	reaped   *prometheus.CounterVec

	mu      sync.Mutex
	entries map[string]*entry
	serial  int
	// targets is nil if an entry has changed since it was made.
	targets  []collector.Target
	tokenErr error
}

type entry struct {
	target collector.Target
	// serial orders the instances by their arrival.
	serial int
	heard  time.Time
	pinged bool
}

// New returns the module that takes registrations.
func New(settings *config.Registration, env discovery.Env) (*discovery.Module, error) {
	r := &registry{settings: settings, set: env.Targets, entries: map[string]*entry{}}
	tracked := prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "inference_exporter_registrations_tracked",
		Help: "Instances that are registered.",
	}, func() float64 { return float64(r.count()) })
	r.reaped = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "inference_exporter_registrations_reaped_total",
		Help: "Registrations removed because the instance did not ping in time. The reason label names the timeout that expired.",
	}, []string{naming.ReasonLabel})
	r.reaped.WithLabelValues(reasonReapTimeout)
	r.reaped.WithLabelValues(reasonGracePeriod)

	r.module = discovery.NewModule(discovery.Source{
		Name:       sourceName,
		Schedule:   module.Schedule{Interval: refreshInterval},
		Refresh:    r.refresh,
		Routes:     r.routes(),
		Collectors: []prometheus.Collector{tracked, r.reaped},
		NeverStale: true,
	}, env)
	return r.module, nil
}

func (r *registry) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.entries)
}

func (r *registry) refresh(context.Context) (*discovery.Result, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reapSilent()
	if r.targets == nil {
		// The newest instance goes first, because it has the port if an older one still claims it.
		newestFirst := func(a, b *entry) int { return cmp.Compare(b.serial, a.serial) }
		for _, e := range slices.SortedFunc(maps.Values(r.entries), newestFirst) {
			r.targets = append(r.targets, e.target)
		}
	}
	loading := 0
	for _, e := range r.entries {
		if !e.pinged {
			loading++
		}
	}
	summary := fmt.Sprintf("Registered: %d. Waiting for a first ping: %d.", len(r.entries), loading)
	return &discovery.Result{Targets: r.targets, Summary: summary}, r.tokenErr
}

func (r *registry) reapSilent() {
	now := time.Now()
	for name, e := range r.entries {
		limit, reason := r.settings.GracePeriod, reasonGracePeriod
		if e.pinged {
			limit, reason = r.settings.ReapTimeout, reasonReapTimeout
		}
		if now.Sub(e.heard) >= limit {
			delete(r.entries, name)
			r.targets = nil
			r.reaped.WithLabelValues(reason).Inc()
			r.module.Logger().Warn("Removed an instance that did not ping in time; if it is alive it must register again", "target", name, "reason", reason)
		}
	}
}

// register reports whether the name is new.
func (r *registry) register(t collector.Target) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, known := r.entries[t.Name]
	if !known && len(r.entries) >= maxRegistrations {
		return false, refuse(http.StatusTooManyRequests, "the limit of %d registrations is reached", maxRegistrations)
	}
	if !known || targeturl.Endpoint(e.target.URL) != targeturl.Endpoint(t.URL) {
		if other, found := r.set.Conflict(sourceName, t.Name, t.URL); found {
			return false, refuse(http.StatusConflict, "a target from %s discovery already has this name or this URL", other)
		}
		r.serial++
		e = &entry{serial: r.serial}
		r.entries[t.Name] = e
		r.module.Logger().Info("Instance registered", "target", t.Name, "url", targeturl.Display(t.URL))
	}
	e.heard = time.Now()
	t.Incarnation, t.AllowedNetworks = strconv.Itoa(e.serial), r.settings.AllowedNetworks
	if !reflect.DeepEqual(e.target, t) {
		e.target, r.targets = t, nil
	}
	return !known, nil
}

func (r *registry) ping(name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, known := r.entries[name]
	if !known {
		return refuse(http.StatusNotFound, "this name is not registered; register it again")
	}
	e.heard, e.pinged = time.Now(), true
	return nil
}

func (r *registry) deregister(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.entries[name]; known {
		delete(r.entries, name)
		r.targets = nil
		r.module.Logger().Info("Instance deregistered", "target", name)
	}
}

// publishIfFew puts a change on the page before its request is answered, even if the client has gone.
func (r *registry) publishIfFew() {
	if r.count() <= maxImmediate {
		r.module.RefreshNow(context.Background())
	}
}
