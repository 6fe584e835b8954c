package watch

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func newWatcher(c *collector.Collector) *Watcher {
	return &Watcher{Collector: c, Modules: module.NewSupervisor(slog.New(slog.DiscardHandler))}
}

func TestAPageThatCausesNoScrapeShowsWhatOthersScraped(t *testing.T) {
	engine := testbed.StartEngine(t, "vllm:num_requests_running 3\nvllm:prompt_tokens_total 9\n", "")
	c, now := collector.New(nil, config.Scrape{}, nil), time.Now().Add(-time.Minute)
	defer c.Close()
	c.Configure(collector.Settings{Now: func() time.Time { return now }})
	c.SetTargets([]collector.Target{{Name: "a", URL: &url.URL{Scheme: "http", Host: engine.Listener.Addr().String()}, Version: "0.11.0"}})
	for range 4 {
		now = now.Add(15 * time.Second)
		_, err := c.Scrape(t.Context(), "")
		testbed.Must(t, err)
	}
	engine.Requests()
	testbed.Contains(t, fmt.Sprint(newWatcher(c).Report().Targets[0].Findings), "no work for 45 s")
	if asked := engine.Requests(); strings.Contains(asked, "/metrics") {
		t.Errorf("the engine was asked for %s", asked)
	}
}

func TestASlowEngineHoldsUpNoOtherAndIsSaidToBeOverdue(t *testing.T) {
	const page = "vllm:num_requests_running 3\nvllm:num_requests_waiting 0\nvllm:prompt_tokens_total 0\nvllm:generation_tokens_total 0\n"
	quick, slow := testbed.StartEngine(t, page, ""), testbed.StartEngine(t, page, "")
	var log testbed.Log
	c := collector.New(nil, config.Scrape{Timeout: time.Hour}, slog.New(slog.NewTextHandler(&log, nil)))
	defer c.Close()
	c.Configure(collector.Settings{Limits: config.Scrape{Timeout: time.Hour}, Window: time.Hour}) // So that neither is called stalled.
	target := func(name string, e *testbed.Engine) collector.Target {
		return collector.Target{Name: name, URL: &url.URL{Scheme: "http", Host: e.Listener.Addr().String()}, Version: "0.11.0"}
	}
	c.SetTargets([]collector.Target{target("quick", quick), target("slow", slow)})
	_, err := c.Scrape(t.Context(), "")
	testbed.Must(t, err)

	release := make(chan struct{})
	slow.Handle("/metrics", func(w http.ResponseWriter, r *http.Request) {
		<-release
		testbed.Reply(http.StatusOK, page)(w, r)
	})
	w := newWatcher(c)
	awaitStates := func(want string) {
		t.Helper()
		testbed.Eventually(t, time.Minute, func() error {
			report, _ := w.Feed(t.Context())
			a, _ := report.Target("quick")
			b, _ := report.Target("slow")
			if got := fmt.Sprint(a.Load(), " ", a.Overdue, ", ", b.Load(), " ", b.Overdue, " ", b.Label() == "no reply"); got != want {
				return fmt.Errorf("got %s, want %s", got, want)
			}
			return nil
		})
	}
	func() {
		defer close(release)
		awaitStates("3 false, 3 true true")
	}()
	awaitStates("3 false, 3 false false")
	if strings.Contains(log.String(), "WARN") {
		t.Errorf("watching was logged as trouble: %s", log.String())
	}
}
