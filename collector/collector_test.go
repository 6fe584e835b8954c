package collector_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// held serves a page once released, and tells when it is asked.
func held(engine *testbed.Engine) (asked, release chan struct{}) {
	asked, release = make(chan struct{}, 100), make(chan struct{})
	engine.Handle("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		asked <- struct{}{}
		<-release
		fmt.Fprint(w, busyPage)
	})
	return asked, release
}

func TestConcurrentScrapesShareOneRequest(t *testing.T) {
	engine, marker := testbed.StartEngine(t, "", ""), testbed.StartEngine(t, busyPage, "")
	_, release := held(engine)
	// Each scrape asks the marker, after it has joined the held engine's flight.
	f := start(t, at(t, "a", engine.URL, runtime("vLLM"), trusted), at(t, "marker", marker.URL, runtime("vLLM"), trusted))
	var scrapes sync.WaitGroup
	for range 20 {
		before, _ := f.Status("marker")
		scrapes.Go(func() { check(t, f.scrape().Select(running, "model_instance_name=a").Is(3)) })
		testbed.Eventually(t, patience, func() error {
			if now, _ := f.Status("marker"); now[0].LastScrape.Equal(before[0].LastScrape) {
				return errors.New("the scrape has not begun")
			}
			return nil
		})
	}
	close(release)
	scrapes.Wait()
	requireAsked(t, engine, "/metrics")

	engine.Serve("/metrics", "vllm:num_requests_running 4")
	check(t, f.scrape().Select(running, "model_instance_name=a").Is(4))
}

func TestAReloadInMidScrapeNeitherFailsNorDoublesTheRequest(t *testing.T) {
	engine := testbed.StartEngine(t, "", "")
	asked, release := held(engine)
	f := start(t, at(t, "old", engine.URL, runtime("vLLM"), trusted))
	var scrapes sync.WaitGroup
	scrapes.Go(func() { check(t, f.scrape().Select(running, "model_instance_name=old").Is(3)) })
	<-asked
	f.SetTargets(nil)
	f.SetTargets([]collector.Target{at(t, "new", engine.URL, runtime("vLLM"), trusted)})
	check(t, f.scrapeWithin(patience/100).Select(up, "model_instance_name=new").Is(0))
	requireAsked(t, engine, "/metrics")
	close(release)
	scrapes.Wait()
	f.await(running, "model_instance_name=new")
}

func TestAFlightFromBeforeAReloadIsMappedByTheNewMappings(t *testing.T) {
	slow, fast := testbed.StartEngine(t, "", ""), testbed.StartEngine(t, "", "")
	_, release := held(slow)
	fast.Handle("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		close(release)
		fmt.Fprint(w, busyPage)
	})
	slowTarget := at(t, "a", slow.URL, runtime("vLLM"), trusted)
	f := start(t, slowTarget)
	f.scrapeWithin(0)
	f.use(mappings(t, "metrics: {num_requests_running: {help: Changed.}}"), generous)
	f.SetTargets([]collector.Target{slowTarget, at(t, "b", fast.URL, runtime("vLLM"), trusted)})
	check(t, f.scrape().Select(running).Count(2))
}

func TestAGoneTargetLeavesNothingBehind(t *testing.T) {
	var open atomic.Int32
	engine := httptest.NewUnstartedServer(testbed.Reply(http.StatusOK, busyPage))
	engine.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		open.Add(map[http.ConnState]int32{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	engine.Start()
	defer engine.Close()
	f := start(t, at(t, "a", engine.URL))
	if check(t, f.scrape().Select(running).Is(3)); open.Load() == 0 {
		t.Error("the connection was not kept")
	}
	f.SetTargets(nil)
	check(t, f.scrape().Count(0))
	if _, err := f.Scrape(t.Context(), "a"); !errors.Is(err, collector.ErrUnknownTarget) {
		t.Errorf("got %v", err)
	}
	testbed.Eventually(t, patience, func() error {
		if open.Load() > 0 {
			return errors.New("a connection is still open")
		}
		return nil
	})
}

func TestClashingEnginesShareTheRawPage(t *testing.T) {
	first := "# HELP same One.\n# TYPE same counter\nsame 1\n# TYPE kind gauge\nkind 2\n# TYPE h_count counter\nh_count 3\n" +
		"vllm:x{model_name=\"a\"} 4\nvllm:x{model_name=\"m\"} 5\nvllm:x 6\nvllm:y{model_name=\"b\",exported_model_name=\"c\",__meta=\"d\",\"e.f\"=\"g\"} 7\n"
	second := "# HELP same Two.\n# TYPE same counter\nsame{other=\"label\"} 10\n# TYPE c_total counter\nc_total 1\nc_created 5\n" +
		"# TYPE kind summary\nkind{quantile=\"0.5\"} 20\nkind_sum 1\nkind_count 1\n# TYPE h histogram\nh_bucket{le=\"1.0\"} 29\nh_bucket{le=\"+Inf\"} 30\nh_sum 1\nh_count 30\n"
	named := func(t *collector.Target) { t.Labels = model.LabelSet{"model_name": "m"} }
	page := start(t, at(t, "first", testbed.StartEngine(t, first, "").URL, named), at(t, "second", testbed.StartEngine(t, second, "").URL)).raw()
	check(t, page.Select("same").Count(2), page.Select("kind", "model_instance_name=first", "runtime=vLLM").Is(2), page.Select("kind", "quantile=0.5").Is(20),
		page.Select("h_count").Count(2), page.Select("h_bucket", "le=1").Is(29), page.Select("c_created").Count(0), page.Select(up).Count(0),
		page.Select("vllm:x", "model_name=m", "exported_model_name=a").Is(4), page.Select("vllm:x", "exported_model_name=").Is(5),
		page.Select("vllm:y", "exported_model_name=c", "exported_exported_model_name=b", "exported___meta=d", "e_f=g").Is(7))
}

func TestUnboundedPrioritiesLeaveTheCoreSeries(t *testing.T) {
	var noisy strings.Builder
	for priority := range 50_000 {
		fmt.Fprintf(&noisy, "sglang:num_running_reqs{priority=\"%d\"} 1\n", priority)
	}
	noisy.WriteString("sglang:num_running_reqs{priority=\"\"} 50000\n")
	f := start(t, at(t, "noisy", testbed.StartEngine(t, noisy.String(), "").URL), at(t, "quiet", testbed.StartEngine(t, "sglang:num_running_reqs 3", "").URL))
	page, raw := f.scrape(), f.raw()
	check(t, page.Select(running, "model_instance_name=noisy").Is(50_000), page.Select(dropped, "model_instance_name=noisy", "reason=series_limit").Is(40_001),
		raw.Select("sglang:num_running_reqs", "priority=").Count(2), raw.Select("sglang:num_running_reqs").Count(10_001))
}
