// Package module is the contract of the exporter's background parts, and the supervisor that runs them.
package module

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Module is a background part that owns its state. Building one starts nothing and changes nothing.
type Module interface {
	// Name is unique among the modules, in snake_case.
	Name() string
	// Run works until ctx ends and leaves no goroutine behind. If it returns or panics earlier it is run again.
	Run(ctx context.Context) error
	// Status answers from memory, at once.
	Status() Status
	// Collectors are the module's metrics.
	Collectors() []prometheus.Collector
	// Routes are served below /api/v1/ for as long as the module is configured.
	Routes() []Route
}

// Route is a handler with its http.ServeMux pattern.
type Route struct {
	Pattern string
	Handler http.Handler
}

// State is how a module is doing.
type State string

// The states of a module.
const (
	OK      State = "ok"
	Waiting State = "waiting"
	Failing State = "failing"
)

// Status is what a module tells people. It holds no secret.
type Status struct {
	// Name is filled in by the supervisor.
	Name  string `json:"name"`
	State State  `json:"state"`
	// Summary is one sentence on what the module knows or waits for.
	Summary string `json:"summary"`
	// Error is the current problem and what to do about it.
	Error    string    `json:"error,omitempty"`
	Skipped  []Skipped `json:"skipped,omitempty"`
	Backends []Backend `json:"backends,omitempty"`
	Orphans  []Orphan  `json:"orphans,omitempty"`
}

// Skipped is something that a source saw and did not make a target.
type Skipped struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Backend is one of the GPUStack server's inference backends.
type Backend struct {
	Name           string   `json:"name"`
	BuiltIn        bool     `json:"built_in"`
	DefaultVersion string   `json:"default_version,omitempty"`
	Versions       []string `json:"versions,omitempty"`
}

// Orphan is a workload that the cleaner found unexpected or finished.
type Orphan struct {
	Name  string    `json:"name"`
	Kind  string    `json:"kind"`
	Since time.Time `json:"since"`
	// Decision says what the cleaner does with it, and why.
	Decision string `json:"decision"`
}
