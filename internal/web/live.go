package web

import (
	"encoding/json"
	"net/http"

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

// serveCheck is the "check now" of a browser that runs no script. It watches for a window, and sends the browser back.
func (s *Server) serveCheck(w http.ResponseWriter, r *http.Request) {
	_, _ = watch.Feed(s.Watcher.Feed).Verdict(r.Context(), s.Watcher.Interval, 0, 2*history.DefaultWindow) // The client has gone.
	// Not http.Redirect, which would make the address absolute and lose a proxy's prefix.
	w.Header().Set("Location", "?"+r.URL.Query().Encode())
	w.WriteHeader(http.StatusSeeOther)
}
