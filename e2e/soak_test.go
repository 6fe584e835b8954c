//go:build e2e

package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

var soakDuration = flag.Duration("soak", 30*time.Second, "How long the faults of TestSoak last.")

const (
	soakEngines  = 100
	soakHealthy  = 20
	soakScrapers = 20
	soakTimeout  = 4 * time.Second
	// soakPatience is Prometheus's default timeout. A page that takes longer is late.
	soakPatience = 10 * time.Second
)

type soak struct {
	t        *testing.T
	exporter *testbed.Exporter
	dir      string
	urls     []string
	// large has a page that no socket buffer holds.
	large string
	pages atomic.Int64
}

func TestSoak(t *testing.T) {
	s, faulty := &soak{t: t, dir: t.TempDir()}, &atomic.Bool{}
	for id := range soakEngines {
		engine := &soakEngine{t: t, id: id, faulty: faulty, serving: make(chan struct{}, 1), random: rand.New(rand.NewPCG(8, uint64(id)))}
		s.urls = append(s.urls, testbed.ServeOn(t, "127.0.0.1", engine))
	}
	s.large = testbed.StartEngine(t, numbered(1000, `vllm:num_requests_waiting{model_name="#`+strings.Repeat("x", 500)+`"} 1`+"\n"), "").URL
	s.exporter = testbed.StartExporter(t, "--config.file", s.writeConfig(0))
	before := s.resourcesWhenCalm()

	faulty.Store(true)
	ctx, cancel := context.WithTimeout(t.Context(), *soakDuration)
	defer cancel()
	var actors sync.WaitGroup
	for scraper := range soakScrapers {
		actors.Go(func() { s.scrapeUntilDone(ctx, scraper) })
	}
	actors.Go(func() {
		for round := 1; backoff.Sleep(ctx, 1300*time.Millisecond); round++ {
			s.writeConfig(round)
			s.exporter.Signal(syscall.SIGHUP)
			if round%3 == 1 {
				s.stopReading()
			}
		}
	})
	actors.Wait()
	page := s.exporter.Scrape(t)
	for _, reason := range []string{"timeout", "parse", "too_large"} {
		if page.Select("inference_exporter_target_failures_total", "reason="+reason).Sum() == 0 {
			t.Errorf("no engine failed with %s", reason)
		}
	}

	faulty.Store(false)
	s.writeConfig(0)
	s.exporter.Signal(syscall.SIGHUP)
	var after soakResources
	// The clients that stopped reading are still connected, and the exporter must drop them by itself.
	testbed.Eventually(t, 2*time.Minute, func() error { return s.exporter.Scrape(t).Select("promhttp_metric_handler_requests_in_flight").Is(1) })
	// An engine keeps a second connection, with two goroutines, if a probe once overlapped a scrape. A leak would be hundreds.
	const spareConnections = 10
	// The histories fill meanwhile, up to their limit in docs/limits.md, and the goal is about twice the live heap.
	const fullHistories = 2 * soakEngines * (56 << 10)
	testbed.Eventually(t, time.Minute, func() error {
		after = s.resourcesWhenCalm()
		if after.goroutines > before.goroutines+2*spareConnections || after.files > before.files+spareConnections || after.heapGoal > 1.25*before.heapGoal+fullHistories {
			return fmt.Errorf("resources went from %+v to %+v", before, after)
		}
		return nil
	})
	testbed.Must(t, s.exporter.Scrape(t).Select("inference_exporter_page_errors_total").Is(0))
	t.Logf("%d pages checked; resources went from %+v to %+v", s.pages.Load(), before, after)
}

// writeConfig renames some targets in each round, and is broken in every fifth.
func (s *soak) writeConfig(round int) string {
	config := fmt.Sprintf("scrape: {timeout: %s, max_body_size: 3MiB}\ntargets:\n- {name: large, url: %q}\n", soakTimeout, s.large)
	for id, url := range s.urls {
		name := fmt.Sprint("engine-", id)
		if id%10 == round%10 {
			name += fmt.Sprint("-", round)
		}
		config += fmt.Sprintf("- {name: %s, url: %q, labels: {id: '%d'}}\n", name, url, id)
	}
	if round%5 == 4 {
		config += "broken"
	}
	return testbed.WriteFile(s.t, s.dir, "config.yml", config)
}

func (s *soak) stopReading() {
	conn, err := net.Dial("tcp", s.exporter.Address)
	if err != nil {
		s.t.Error(err)
		return
	}
	s.t.Cleanup(func() { conn.Close() })
	fmt.Fprint(conn, strings.Repeat("GET /metrics?target=large HTTP/1.1\r\nHost: exporter\r\n\r\n", 40))
}

func (s *soak) scrapeUntilDone(ctx context.Context, scraper int) {
	lastRequest := make([]float64, soakHealthy)
	for turn := scraper; backoff.Sleep(ctx, rand.N(time.Second)) && !s.t.Failed(); turn++ {
		route := "/metrics"
		if turn%8 == 0 {
			route = "/metrics/raw"
		}
		started := time.Now()
		status, body, err := testbed.Request(http.MethodGet, s.exporter.URL(route), "",
			http.Header{"X-Prometheus-Scrape-Timeout-Seconds": {fmt.Sprint(soakPatience.Seconds())}})
		if took := time.Since(started); err != nil || status != http.StatusOK || took > soakPatience {
			s.t.Errorf("%s: %d after %s: %v", route, status, took, err)
			return
		}
		page, err := testbed.ReadPage(body)
		if err == nil && route == "/metrics" {
			err = checkSoakPage(page, lastRequest)
		}
		if s.pages.Add(1); err != nil {
			s.t.Errorf("%s: %v", route, err)
		}
	}
}

// checkSoakPage requires every healthy engine, fresher than on the scraper's last page, and exact values of any engine that has some.
func checkSoakPage(page testbed.Page, lastRequest []float64) error {
	byEngine := map[model.LabelValue]testbed.Page{}
	for _, sample := range page {
		byEngine[sample.Metric["id"]] = append(byEngine[sample.Metric["id"]], sample)
	}
	for id := range soakEngines {
		own := byEngine[model.LabelValue(fmt.Sprint(id))]
		if id >= soakHealthy && own.Select("inference_exporter_target_mapped_families").Sum() == 0 {
			if err := own.Select("gpustack:num_requests_running").Count(0); err != nil {
				return fmt.Errorf("failed engine %d: %w", id, err)
			}
			continue
		}
		request := own.Select("gpustack:e2e_request_latency_seconds_sum").Sum()
		for name, want := range map[string]float64{
			"inference_exporter_target_up": 1, "gpustack:num_requests_running": float64(id),
			"gpustack:generation_tokens_total": 2 * request, "gpustack:e2e_request_latency_seconds_count": float64(id) + request,
		} {
			if err := own.Select(name).Is(want); err != nil {
				return fmt.Errorf("engine %d, %s: %w", id, name, err)
			}
		}
		if id < soakHealthy {
			if request <= lastRequest[id] {
				return fmt.Errorf("engine %d is stale: request %v after %v", id, request, lastRequest[id])
			}
			lastRequest[id] = request
		}
	}
	return nil
}

// soakResources has the collector's heap goal, which follows the heap that was live at the last collection.
type soakResources struct{ goroutines, files, heapGoal float64 }

// resourcesWhenCalm takes the least of each over enough scrapes for several collections.
func (s *soak) resourcesWhenCalm() (least soakResources) {
	testbed.Eventually(s.t, time.Minute, func() error { return s.exporter.Scrape(s.t).Select("gpustack:num_requests_running").Count(soakEngines) })
	for i := range 30 {
		page := s.exporter.Scrape(s.t)
		now := soakResources{page.Select("go_goroutines").Sum(), page.Select("process_open_fds").Sum(), page.Select("go_memstats_next_gc_bytes").Sum()}
		if i <= 10 { // The first scrapes still build plans and buffers.
			least = now
		}
		least = soakResources{min(least.goroutines, now.goroutines), min(least.files, now.files), min(least.heapGoal, now.heapGoal)}
	}
	return least
}
