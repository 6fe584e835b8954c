// Package registration lets launchers announce engines over HTTP, and reaps those that fall silent.
package registration

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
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
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/target"
)

const (
	maxRegistrations = 4096
	// sweepInterval is how often the silent are reaped and waiting changes are published.
	sweepInterval = 250 * time.Millisecond
	// maxImmediate is how many registrations there may be for a change to be published before its reply.
	// With more it waits for the next sweep, since publishing each one would take quadratic time.
	maxImmediate = 128
)

// The values of the reason label name the setting that ran out.
const (
	reasonReapTimeout = "reap_timeout"
	reasonGracePeriod = "grace_period"
)

// Registry is the module that holds the registrations.
type Registry struct {
	settings config.Registration
	set      *discovery.Set
	logger   *slog.Logger
	tracked  prometheus.Gauge
	reaped   *prometheus.CounterVec

	// mu is held while publishing too, so that calls take effect in the order they were answered.
	mu           sync.Mutex
	entries      map[string]*entry
	serial       int
	dirty        bool
	tokenProblem error
	// running is false while a request may reach a registry that a reload has replaced, or has yet to start.
	running bool
}

type entry struct {
	target collector.Target
	// serial orders the instances by their arrival.
	serial int
	heard  time.Time
	pinged bool
}

// New returns the module.
func New(settings config.Registration, set *discovery.Set, logger *slog.Logger) *Registry {
	r := &Registry{
		settings: settings, set: set, logger: logger, entries: map[string]*entry{},
		tracked: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "inference_exporter_registrations_tracked", Help: "Instances that are registered.",
		}),
		reaped: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "inference_exporter_registrations_reaped_total", Help: "Registrations dropped for their silence, by the setting that ran out.",
		}, []string{"reason"}),
	}
	r.reaped.WithLabelValues(reasonReapTimeout)
	r.reaped.WithLabelValues(reasonGracePeriod)
	return r
}

// Name implements module.Module.
func (*Registry) Name() string { return "registration" }

// Collectors implements module.Module.
func (r *Registry) Collectors() []prometheus.Collector {
	return []prometheus.Collector{r.tracked, r.reaped}
}

// Status implements module.Module.
func (r *Registry) Status() module.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	loading := 0
	for _, e := range r.entries {
		if !e.pinged {
			loading++
		}
	}
	status := module.Status{
		State:   module.OK,
		Summary: fmt.Sprintf("Registered: %d. Yet to ping: %d.", len(r.entries), loading),
		Skipped: r.set.Skipped(discovery.Registration, nil),
	}
	if r.tokenProblem != nil {
		status.State, status.Error = module.Failing, fmt.Sprintf("%v; every call is refused until that is mended", r.tokenProblem)
	}
	return status
}

// Run implements module.Module.
func (r *Registry) Run(ctx context.Context) error {
	r.setRunning(true)
	defer r.setRunning(false)
	for backoff.Sleep(ctx, sweepInterval) {
		r.sweep()
	}
	return nil
}

func (r *Registry) setRunning(running bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running = running
	r.publish() // On starting, this replaces what the registry before a reload left.
}

func (r *Registry) sweep() {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for name, e := range r.entries {
		budget, reason := r.settings.GracePeriod, reasonGracePeriod
		if e.pinged {
			budget, reason = r.settings.ReapTimeout, reasonReapTimeout
		}
		if now.Sub(e.heard) >= budget {
			delete(r.entries, name)
			r.dirty = true
			r.reaped.WithLabelValues(reason).Inc()
			r.logger.Warn("Reaped a silent instance; if it is alive it must register again", "target", name, "reason", reason)
		}
	}
	if r.dirty {
		r.publish()
	}
}

// register reports whether the name is new.
func (r *Registry) register(t collector.Target) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, known := r.entries[t.Name]
	if !known && len(r.entries) >= maxRegistrations {
		return false, refuse(http.StatusTooManyRequests, "the limit of %d registrations is reached", maxRegistrations)
	}
	if !known || target.Endpoint(e.target.URL) != target.Endpoint(t.URL) {
		if rival, found := r.set.Rival(discovery.Registration, t.Name, t.URL); found {
			return false, refuse(http.StatusConflict, "a target from %s discovery already has this name or this URL", rival)
		}
		r.serial++
		e = &entry{serial: r.serial}
		r.entries[t.Name] = e
		r.logger.Info("Instance registered", "target", t.Name, "url", target.Display(t.URL))
	}
	e.heard = time.Now()
	t.Incarnation, t.AllowedNetworks = strconv.Itoa(e.serial), r.settings.AllowedNetworks
	if !reflect.DeepEqual(e.target, t) {
		e.target = t
		r.changed()
	}
	return !known, nil
}

func (r *Registry) ping(name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, known := r.entries[name]
	if !known {
		return refuse(http.StatusNotFound, "this name is not registered; register it again")
	}
	e.heard, e.pinged = time.Now(), true
	return nil
}

func (r *Registry) deregister(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.entries[name]; known {
		delete(r.entries, name)
		r.changed()
		r.logger.Info("Instance deregistered", "target", name)
	}
}

func (r *Registry) changed() {
	r.dirty = true
	r.tracked.Set(float64(len(r.entries)))
	if len(r.entries) <= maxImmediate {
		r.publish()
	}
}

// publish puts the newest instance first, because it has the port if an older one still claims it.
func (r *Registry) publish() {
	if !r.running {
		return
	}
	entries := slices.SortedFunc(maps.Values(r.entries), func(a, b *entry) int { return cmp.Compare(b.serial, a.serial) })
	targets := make([]collector.Target, len(entries))
	for i, e := range entries {
		targets[i] = e.target
	}
	r.set.Update(discovery.Registration, targets)
	r.tracked.Set(float64(len(targets)))
	r.dirty = false
}
