// Package web serves the exporter's routes.
package web

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/bugreport"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/live/watch"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

// Server is what the routes serve.
type Server struct {
	Collector *collector.Collector
	Targets   *discovery.Set
	Modules   *module.Supervisor
	Watcher   *watch.Watcher
	// Own has the exporter's own metrics.
	Own *prometheus.Registry
	// Config reports the configuration in force.
	Config func() ConfigStatus
	// Reload is nil unless reloading over HTTP is allowed.
	Reload func() error
	// MaxRequests is how many whole pages of each metrics route may be written at once, or 0 for no limit.
	MaxRequests int
	// Simulated marks the demo's pages.
	Simulated bool
	Logger    *slog.Logger

	pageErrors prometheus.Counter
	// Each kind of reply has its own turns, so that the clients of one route keep no other's waiting.
	unified, raw *pageTurns
	views        turns
	snapshots    heldSnapshots
	// gathering lets one protobuf response at a time use a registry.
	gathering sync.Mutex
}

// ConfigStatus is the configuration in force.
type ConfigStatus struct {
	File     string    `json:"file,omitempty"`
	LoadedAt time.Time `json:"loaded_at"`
	// ReloadError is why the last reload changed nothing.
	ReloadError string `json:"reload_error,omitempty"`
	// Warnings are about settings that have no effect.
	Warnings []string `json:"warnings,omitempty"`
	// Mappings names the layers; later ones win.
	Mappings     []string `json:"mappings"`
	Runtimes     []string `json:"runtimes"`
	Prefix       string   `json:"prefix"`
	AlignBuckets bool     `json:"align_buckets"`
}

// Handler returns all the routes. It is called once.
func (s *Server) Handler() (http.Handler, error) {
	compress, err := newCompressor()
	if err != nil {
		return nil, err
	}
	s.pageErrors = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "inference_exporter_page_errors_total", Help: "Responses from which a series was left out because of an error. This should stay 0.",
	})
	s.Own.MustRegister(s.pageErrors)
	s.unified, s.raw, s.views.limit = newPageTurns(s.MaxRequests), newPageTurns(s.MaxRequests), viewsAtOnce

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.InstrumentMetricHandler(s.Own, compress(http.HandlerFunc(s.serveUnified))))
	mux.Handle("GET /metrics/raw", compress(http.HandlerFunc(s.serveRaw)))
	mux.Handle("GET /{$}", compress(s.views.around(s.serveStatusPage)))
	mux.Handle("GET /explain", compress(s.views.around(s.serveTargetPage)))
	mux.HandleFunc("POST /{$}", s.serveCheck)
	mux.HandleFunc("POST /explain", s.serveCheck)
	mux.Handle("GET "+watch.Route, compress(http.HandlerFunc(s.serveLive)))
	mux.Handle("GET "+bugreport.Route, compress(http.HandlerFunc(s.serveReport)))
	mux.HandleFunc("GET /api/v1/status", s.views.around(func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, s.status()) }))
	mux.HandleFunc("GET /sd", s.serveTargetGroups)
	mux.Handle("/api/v1/", s.Modules)
	// A down engine or server must not take the pod out of service.
	for _, route := range []string{"GET /-/healthy", "GET /-/ready"} {
		mux.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "OK") })
	}
	mux.HandleFunc("POST /-/reload", s.serveReload)
	return withClient(s.withErrorPages(withFewHeaders(mux))), nil
}

// withFewHeaders refuses at once what a request must not hold while it waits: parsed, short headers take ten times their size.
func withFewHeaders(routes http.Handler) http.Handler {
	const maxHeaders = 200
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		headers := 0
		for _, values := range r.Header {
			headers += len(values)
		}
		if headers > maxHeaders {
			http.Error(w, fmt.Sprintf("The request has more headers than the limit of %d.", maxHeaders), http.StatusRequestHeaderFieldsTooLarge)
			return
		}
		routes.ServeHTTP(w, r)
	})
}

func writeJSON[Body any](w http.ResponseWriter, body Body) {
	w.Header().Set("Content-Type", "application/json")
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(body) // The client has gone.
}

func (s *Server) serveReload(w http.ResponseWriter, _ *http.Request) {
	if s.Reload == nil {
		http.Error(w, "Reloading over HTTP is off. Start with --web.enable-lifecycle, or send SIGHUP.", http.StatusForbidden)
	} else if err := s.Reload(); err != nil {
		http.Error(w, "The last good configuration stays in force: "+err.Error(), http.StatusInternalServerError)
	} else {
		fmt.Fprintln(w, "Reloaded")
	}
}
