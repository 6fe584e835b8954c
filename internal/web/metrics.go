package web

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/exposition"
	"github.com/inference-exporter/inference_exporter/internal/snapshot"
)

func (s *Server) serveUnified(w http.ResponseWriter, r *http.Request) {
	scraped, ok := s.scrape(w, r)
	if !ok {
		return
	}
	families := s.tolerate(snapshot.Gather(scraped))
	if !r.URL.Query().Has("target") {
		// Not prometheus.Gatherers, which would check every series again. The mappings cannot use our own names.
		families = append(families, s.tolerate(s.Own.Gather())...)
		slices.SortFunc(families, func(a, b *dto.MetricFamily) int { return strings.Compare(a.GetName(), b.GetName()) })
	}
	writeFamilies(w, r, families)
}

func (s *Server) serveRaw(w http.ResponseWriter, r *http.Request) {
	if scraped, ok := s.scrape(w, r); ok {
		writeFamilies(w, r, s.tolerate(snapshot.Gather(scraped.Raw())))
	}
}

func (s *Server) scrape(w http.ResponseWriter, r *http.Request) (*collector.Snapshot, bool) {
	ctx := r.Context()
	if budget, given := scrapeBudget(r.Header); given {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, budget)
		defer cancel()
	}
	query := r.URL.Query()
	name := query.Get("target")
	if name == "" && query.Has("target") {
		unknownTarget(w)
		return nil, false
	}
	scraped, err := s.Collector.Scrape(ctx, name)
	if err != nil {
		unknownTarget(w)
		return nil, false
	}
	// This makes Prometheus's own up describe the engine.
	if name != "" && query.Get("fail_if_down") == "true" && scraped.Err() != nil {
		http.Error(w, "The target is down: "+scraped.Err().Error(), http.StatusServiceUnavailable)
		return nil, false
	}
	return scraped, true
}

func unknownTarget(w http.ResponseWriter) {
	http.Error(w, "No target has this name. The status page at / lists them.", http.StatusNotFound)
}

// scrapeBudget is Prometheus's timeout less the time to send the page. A short timeout keeps three quarters.
func scrapeBudget(header http.Header) (time.Duration, bool) {
	const offset, longest = 500 * time.Millisecond, 24 * time.Hour
	seconds, err := strconv.ParseFloat(header.Get("X-Prometheus-Scrape-Timeout-Seconds"), 64)
	timeout := time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	return timeout - min(offset, timeout/4), err == nil && seconds > 0
}

// tolerate serves what the registry accepted: one bad series must not cost the page.
func (s *Server) tolerate(families []*dto.MetricFamily, err error) []*dto.MetricFamily {
	if err != nil {
		s.pageErrors.Inc()
		s.Logger.Error("Series were left out of the page", "err", err)
	}
	return families
}

func writeFamilies(w http.ResponseWriter, r *http.Request, families []*dto.MetricFamily) {
	allowWriting(w)
	if format := expfmt.NegotiateAccept(r.Header, expfmt.DefaultAcceptedFormats()...); format.FormatType() == expfmt.TypeTextPlain && !r.URL.Query().Has("name[]") {
		w.Header().Set("Content-Type", string(format))
		_ = exposition.Write(w, families) // The client has gone.
		return
	}
	gathered := prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return families, nil })
	promhttp.HandlerFor(gathered, promhttp.HandlerOpts{DisableCompression: true, ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(w, r)
}
