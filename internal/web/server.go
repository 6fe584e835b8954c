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
	// MaxRequests is how many whole pages may be written at once, or 0 for no limit.
	MaxRequests int
	// Simulated marks the demo's pages.
	Simulated bool
	Logger    *slog.Logger

	pageErrors prometheus.Counter
	responses  *responses
	// gathering lets one protobuf response at a time use a registry.
	gathering sync.Mutex
}

// ConfigStatus is the configuration in force.
type ConfigStatus struct {
	File     string    `json:"file,omitempty"`
	LoadedAt time.Time `json:"loaded_at"`
	// ReloadError is why the last reload changed nothing.
	ReloadError string `json:"reload_error,omitempty"`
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
		Name: "inference_exporter_page_errors_total", Help: "Pages from which the registry left out a series. It should stay 0.",
	})
	s.Own.MustRegister(s.pageErrors)
	s.responses = newResponses(s.MaxRequests)

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.InstrumentMetricHandler(s.Own, compress(http.HandlerFunc(s.serveUnified))))
	mux.Handle("GET /metrics/raw", compress(http.HandlerFunc(s.serveRaw)))
	mux.Handle("GET /{$}", compress(http.HandlerFunc(s.serveStatusPage)))
	mux.Handle("GET /explain", compress(http.HandlerFunc(s.serveTargetPage)))
	mux.HandleFunc("POST /{$}", s.serveCheck)
	mux.HandleFunc("POST /explain", s.serveCheck)
	mux.Handle("GET "+watch.Route, compress(http.HandlerFunc(s.serveLive)))
	mux.HandleFunc("GET /api/v1/status", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, s.status()) })
	mux.HandleFunc("GET /sd", s.serveTargetGroups)
	mux.Handle("/api/v1/", s.Modules)
	// A down engine or server must not take the pod out of service.
	for _, route := range []string{"GET /-/healthy", "GET /-/ready"} {
		mux.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "OK") })
	}
	mux.HandleFunc("POST /-/reload", s.serveReload)
	return s.withErrorPages(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		allowWriting(w)
		mux.ServeHTTP(w, r)
	})), nil
}

// allowWriting gives a client this long to take its reply, so that one which stops reading holds nothing for good.
func allowWriting(w http.ResponseWriter) {
	const writeTimeout = 30 * time.Second
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // It fails only on a closed connection.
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
