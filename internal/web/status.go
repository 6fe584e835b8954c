package web

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/version"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/explain"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// status is the body of /api/v1/status, and what the status page shows.
type status struct {
	Version   string          `json:"version"`
	Simulated bool            `json:"simulated"`
	Targets   []targetStatus  `json:"targets"`
	Config    ConfigStatus    `json:"config"`
	Modules   []module.Status `json:"modules"`
}

// targetStatus adds the load of the last scrape. A figure that the engine did not give is nil, not 0.
type targetStatus struct {
	collector.Status
	// Models are those that the page's series carry.
	Models  []string `json:"models,omitempty"`
	Running *float64 `json:"running,omitempty"`
	Waiting *float64 `json:"waiting,omitempty"`
	// KVUsage is that of the fullest shard.
	KVUsage *float64 `json:"kv_cache_usage_ratio,omitempty"`
}

func (s *Server) status() status {
	targets, _ := s.Collector.Status("") // Only a name can be unknown.
	current := status{Version: version.Version, Simulated: s.Simulated, Targets: []targetStatus{}, Config: s.Config(), Modules: s.Modules.Status()}
	sum := func(a, b float64) float64 { return a + b }
	most := func(a, b float64) float64 { return max(a, b) }
	for _, t := range targets {
		families := t.Explain().Families
		current.Targets = append(current.Targets, targetStatus{
			Status:  t,
			Models:  modelsOf(t, families),
			Running: figure(families, "num_requests_running", sum),
			Waiting: figure(families, "num_requests_waiting", sum),
			KVUsage: figure(families, "kv_cache_usage_ratio", most),
		})
	}
	return current
}

func modelsOf(t collector.Status, families []mapping.FamilyExplanation) []string {
	names := map[string]bool{string(t.Labels["model_name"]): true}
	for _, f := range families {
		for _, series := range f.Series {
			names[string(series.Labels["model_name"])] = true
		}
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

func figure(families []mapping.FamilyExplanation, key string, combine func(a, b float64) float64) *float64 {
	for _, f := range families {
		if f.Key == key && len(f.Series) > 0 {
			var result float64
			for _, series := range f.Series {
				result = combine(result, series.Value)
			}
			return &result
		}
	}
	return nil
}

// Count is how many targets are in a state.
func (s status) Count(state collector.State) (count int) {
	for _, t := range s.Targets {
		if t.State == state {
			count++
		}
	}
	return count
}

// All joins the lists of every module.
func (s status) All() (all module.Status) {
	for _, m := range s.Modules {
		all.Skipped = append(all.Skipped, m.Skipped...)
		all.Backends = append(all.Backends, m.Backends...)
		all.Orphans = append(all.Orphans, m.Orphans...)
	}
	return all
}

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"ago":     func(at time.Time) string { return time.Since(at).Round(time.Second).String() + " ago" },
	"took":    func(seconds float64) string { return fmt.Sprintf("%.0f ms", max(seconds*1000, 1)) },
	"number":  func(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) },
	"percent": func(ratio float64) string { return fmt.Sprintf("%.0f%%", ratio*100) },
}).ParseFS(templateFiles, "templates/*"))

func render[Data any](s *Server, w http.ResponseWriter, name string, data Data) {
	var page bytes.Buffer
	if err := templates.ExecuteTemplate(&page, name, data); err != nil {
		s.Logger.Error("Page could not be drawn", "err", err)
		http.Error(w, "The page could not be drawn; see the log.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = page.WriteTo(w) // The client has gone.
}

func (s *Server) serveStatusPage(w http.ResponseWriter, _ *http.Request) {
	render(s, w, "status.html", s.status())
}

type explainPage struct {
	Simulated bool
	Target    collector.Status
	Report    explain.Report
}

func (s *Server) serveExplainPage(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Query().Get("target")
	targets, err := s.Collector.Status(name)
	if name == "" || err != nil {
		unknownTarget(w)
		return
	}
	render(s, w, "explain.html", explainPage{s.Simulated, targets[0], explain.OfTarget(targets[0])})
}
