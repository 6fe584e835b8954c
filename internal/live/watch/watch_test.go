package watch

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func newWatcher(c *collector.Collector) *Watcher {
	return &Watcher{Collector: c, Modules: module.NewSupervisor(slog.New(slog.DiscardHandler)), Window: live.DefaultWindow}
}

func TestTheWindowGoesWithItsLastViewer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWatcher(collector.New(nil, config.Scrape{}, nil))
		w.Refresh(t.Context())
		time.Sleep(forgetAfter - time.Second)
		if seconds := w.Refresh(t.Context()).WindowSeconds; seconds != 59 {
			t.Errorf("a viewer who comes back in time gets a window of %v s", seconds)
		}
		time.Sleep(forgetAfter - time.Second)
		if seconds := w.Latest().WindowSeconds; seconds != 0 {
			t.Errorf("a page that causes no scrape shows an old window of %v s", seconds)
		}
		time.Sleep(2 * time.Second)
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.session != nil {
			t.Error("the window is kept")
		}
	})
}

func TestASlowEngineHoldsUpNoOtherAndShowsNothingOld(t *testing.T) {
	const page = "vllm:num_requests_running 3\n"
	quick, slow := testbed.StartEngine(t, page, ""), testbed.StartEngine(t, page, "")
	var log testbed.Log
	c := collector.New(nil, config.Scrape{Timeout: time.Hour}, slog.New(slog.NewTextHandler(&log, nil)))
	defer c.Close()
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
			report := w.Refresh(t.Context())
			a, _ := report.Target("quick")
			b, _ := report.Target("slow")
			if got := fmt.Sprint(a.State, " ", a.Load(), ", ", b.State, " ", b.Load()); got != want {
				return fmt.Errorf("got %s, want %s", got, want)
			}
			return nil
		})
	}
	func() {
		defer close(release)
		awaitStates("up 3, pending –")
	}()
	awaitStates("up 3, up 3")
	if strings.Contains(log.String(), "WARN") {
		t.Errorf("watching was logged as trouble: %s", log.String())
	}
}
