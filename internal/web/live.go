package web

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/bugreport"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/live/watch"
)

// serveLive scrapes for all viewers together. The status page asks with HEAD, and then fetches itself again.
func (s *Server) serveLive(w http.ResponseWriter, r *http.Request) {
	s.Watcher.Refresh(r.Context())
	if !s.views.takeOrRefuse(w, r) {
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if r.Method != http.MethodHead {
		_ = json.NewEncoder(w).Encode(s.Watcher.Report()) // The client has gone.
	}
}

// serveReport scrapes as serveLive does, so that the report is of the present.
func (s *Server) serveReport(w http.ResponseWriter, r *http.Request) {
	s.Watcher.Refresh(r.Context())
	if !s.views.takeOrRefuse(w, r) {
		return
	}
	text, err := bugreport.Of(r.URL.Query().Get("target"), s.Collector, s.Watcher.Report())
	w.Header().Set("Content-Type", watch.Markdown)
	if strings.Contains(r.Header.Get("Accept"), "text/html") { // Some browsers would save Markdown, and not show it.
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if err != nil {
		w.WriteHeader(http.StatusNotFound)
		text = err.Error() + "\n"
	}
	_, _ = io.WriteString(w, text) // The client has gone.
}

// serveCheck is the "check now" of a browser that runs no script. It watches for a window, and sends the browser back.
func (s *Server) serveCheck(w http.ResponseWriter, r *http.Request) {
	_, _ = watch.Feed(s.Watcher.Feed).Verdict(r.Context(), s.Watcher.Interval, 0, 2*history.DefaultWindow) // The client has gone.
	// Not http.Redirect, which would make the address absolute and lose a proxy's prefix.
	w.Header().Set("Location", "?"+r.URL.Query().Encode())
	w.WriteHeader(http.StatusSeeOther)
}
