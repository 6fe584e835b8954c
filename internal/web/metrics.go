package web

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/output"
)

func (s *Server) serveUnified(w http.ResponseWriter, r *http.Request) {
	s.scrapeAndWrite(w, r, s.unified, func(scraped *collector.Snapshot) output.Page {
		samples := scraped.Samples()
		if !r.URL.Query().Has("target") {
			// The mappings cannot use our own names, so these clash with nothing.
			samples = append(samples, output.Gathered(s.tolerate(s.Own.Gather())))
		}
		return output.Group(samples...)
	})
}

func (s *Server) serveRaw(w http.ResponseWriter, r *http.Request) {
	verbatim, err := strconv.ParseBool(strings.ToLower(r.URL.Query().Get("verbatim")))
	if err != nil && r.URL.Query().Has("verbatim") {
		http.Error(w, "verbatim must be true or false.", http.StatusBadRequest)
		return
	}
	s.scrapeAndWrite(w, r, s.raw, func(scraped *collector.Snapshot) output.Page { return output.Raw(scraped.Pages(), verbatim) })
}

func (s *Server) scrapeAndWrite(w http.ResponseWriter, r *http.Request, turns *pageTurns, pageOf func(*collector.Snapshot) output.Page) {
	query := r.URL.Query()
	name, isWhole := query.Get("target"), !query.Has("target")
	if name == "" && !isWhole {
		unknownTarget(w)
		return
	}
	// net/http ends a request's context when the client closes its sending half, though that client still waits for the page.
	base := context.WithoutCancel(r.Context())
	scrapeBy, startWritingBy := deadlines(r.Header, s.Collector.Timeout())
	ctx, cancel := context.WithDeadline(base, scrapeBy)
	defer cancel()
	if !s.snapshots.makeRoom(ctx, s.Collector.MemoryBudget(), isWhole) {
		http.Error(w, "Too much memory is in use for clients that read their metrics slowly. Try again in a moment.", http.StatusServiceUnavailable)
		return
	}
	answers, err := s.Collector.Ask(ctx, name)
	if err != nil {
		unknownTarget(w)
		return
	}

	// The turn is taken only now, so that scrapes which wait for a hung engine keep nobody else waiting.
	waiting, stopWaiting := context.WithDeadline(base, startWritingBy)
	defer stopWaiting()
	if !turns.forRequest(r).take(waiting, clientOf(r)) {
		http.Error(w, "Too many requests for metrics are being answered at once. "+
			"--web.max-requests limits only the requests that ask for all targets, in a text format.", http.StatusServiceUnavailable)
		return
	}
	scraped := answers.Snapshot()
	// This makes Prometheus's own up describe the engine.
	if !isWhole && query.Get("fail_if_down") == "true" && scraped.Err() != nil {
		http.Error(w, "The target is down: "+scraped.Err().Error(), http.StatusServiceUnavailable)
		return
	}
	s.snapshots.hold(clientOf(r), scraped)
	s.writePage(w, r, pageOf(scraped))
}

func unknownTarget(w http.ResponseWriter) {
	http.Error(w, "No target has this name. The status page at / lists them.", http.StatusNotFound)
}

// deadlines keep half a second of Prometheus's timeout, or a quarter of a short one, for sending the page.
// A client that states no timeout may wait for its turn as long as for an engine.
func deadlines(header http.Header, scrapeTimeout time.Duration) (scrapeBy, startWritingBy time.Time) {
	const longestMargin, longestTimeout = 500 * time.Millisecond, 24 * time.Hour
	now := time.Now()
	seconds, err := strconv.ParseFloat(header.Get("X-Prometheus-Scrape-Timeout-Seconds"), 64)
	if given := err == nil && seconds > 0; !given {
		// Later than the scrape timeout, which the Collector applies itself.
		both := now.Add(2*scrapeTimeout + time.Second)
		return both, both
	}
	timeout := time.Duration(min(seconds, longestTimeout.Seconds()) * float64(time.Second))
	margin := min(longestMargin, timeout/4)
	return now.Add(timeout - margin), now.Add(timeout - margin/4)
}
