package web

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/common/model"
)

// discoveryPatience is how long a request for /sd waits for a source that has just started.
const discoveryPatience = 2 * time.Second

// targetGroup is an entry of Prometheus's http_sd format.
type targetGroup struct {
	Targets []string       `json:"targets"`
	Labels  model.LabelSet `json:"labels"`
}

// serveTargetGroups sends Prometheus back to the address by which it reached us, once for each engine.
func (s *Server) serveTargetGroups(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), discoveryPatience)
	defer cancel()
	// Prometheus drops the targets that a list lacks, and keeps them all on an error.
	if err := s.Targets.AwaitComplete(ctx); err != nil {
		http.Error(w, "The list of targets is not complete: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	if !s.unified.ofTarget.takeOrRefuse(w, r) {
		return
	}
	targets, _ := s.Collector.Status("") // Only a name can be unknown.
	groups := []targetGroup{}
	for _, t := range targets {
		groups = append(groups, targetGroup{[]string{r.Host}, model.LabelSet{
			"__param_target":                      model.LabelValue(t.Name),
			"__meta_inference_exporter_target":    model.LabelValue(t.Name),
			"__meta_inference_exporter_discovery": model.LabelValue(t.Discovery),
		}})
	}
	writeJSON(w, groups)
}
