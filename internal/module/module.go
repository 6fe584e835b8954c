// Package module has what the exporter's background work shares: the contract of a module,
// the supervisor that runs modules, and the refresh loop that they are built on.
package module

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
)

// Module is background work that owns its state. Building one starts nothing and changes nothing.
type Module interface {
	// Name is unique among the modules, in snake_case.
	Name() string
	// Run works until ctx ends and leaves no goroutine behind. If it returns or panics earlier it is run again.
	// It starts goroutines only through a Group.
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
	Error string `json:"error,omitempty"`
	// Skipped is what the module saw and left alone.
	Skipped []Note `json:"skipped,omitempty"`
	// Invalid is how many targets are meant to be scraped and cannot be. They come first in Skipped.
	Invalid int `json:"invalid,omitempty"`
	// Discovery is the label discovery of a source of targets, which may differ from Name.
	Discovery string `json:"-"`
	// Loading are the engines that have started, and will be targets once they listen. They are among the Skipped too.
	Loading []Note `json:"loading,omitempty"`
	// Warnings are mistakes that the module works around.
	Warnings []Note `json:"warnings,omitempty"`
}

// Note says what is the matter with one pod, file, container or the like.
type Note struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}
