package collector_test

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func (f fixture) status(name string) collector.Status {
	f.t.Helper()
	statuses, err := f.Status(name)
	testbed.Must(f.t, err)
	return statuses[0]
}

func TestAScraperThatGivesUpDoesNotDecideTheState(t *testing.T) {
	engine := testbed.StartEngine(t, "", "")
	f := start(t, at(t, "a", engine.URL, runtime("vLLM"), trusted))
	for range 3 {
		_, release := held(engine)
		check(t, f.scrapeWithin(10*time.Millisecond).Select(up).Is(0))
		close(release)
		page := f.scrape()
		check(t, page.Select(up).Is(1), page.Select(failures, "reason=timeout").Is(0))
		if status := f.status("a"); status.State != collector.Up {
			t.Errorf("got %+v", status)
		}
	}
	f.requireLogged("Target is down", 0)
	f.requireLogged("Target is up", 1)
	f.requireLogged("Raise that scraper's scrape_timeout", 1)
}

func TestAnEngineThatNeverAnswersIsCountedOnThePageThatWaited(t *testing.T) {
	engine := testbed.StartEngine(t, "", "")
	engine.Handle("/metrics", testbed.Hang)
	f := start(t, at(t, "a", engine.URL, runtime("vLLM"), trusted))
	hasty := generous
	hasty.Timeout = 100 * time.Millisecond
	f.use(nil, hasty)
	testbed.Eventually(t, patience, func() error {
		if f.scrape().Select(failures, "reason=timeout").Sum() == 0 {
			return fmt.Errorf("no timeout is counted: %+v", f.status("a"))
		}
		return nil
	})
	f.requireLogged("Target is down", 1)
}

func TestAModelFromInfoOutlastsAFailedScrape(t *testing.T) {
	for name, brokenInfo := range map[string]http.HandlerFunc{"failing": testbed.Reply(500, ""), "missing": nil, "slow": testbed.Hang} {
		for runtime, page := range map[string]string{"TGI": "tgi_queue_size 3\ntgi_request_count 9\n", "TEI": "te_queue_size 3\nte_request_count 9\n"} {
			t.Run(runtime+" with a "+name+" /info", func(t *testing.T) {
				t.Parallel()
				engine := testbed.StartEngine(t, page, "")
				engine.Serve("/info", `{"version": "3.0.1", "model_id": "org/model"}`)
				f := start(t, at(t, "a", engine.URL))
				f.await(waiting, "model_name=org/model")
				engine.Handle("/metrics", reset)
				engine.Handle("/info", brokenInfo)
				check(t, f.scrape().Select(up).Is(0))
				engine.Serve("/metrics", page)
				for range 2 {
					check(t, f.scrape().Select(waiting, "model_name=org/model").Is(3))
				}
				// Once it has restarted, it may well serve another model.
				engine.Serve("/metrics", strings.Replace(page, "count 9", "count 1", 1))
				check(t, f.scrape().Select(waiting, "model_name=").Is(3))
			})
		}
	}
}

func TestAnotherServerOnThePortGetsItsOwnModel(t *testing.T) {
	serve := func(address, model string, requests int) *httptest.Server {
		routes := http.NewServeMux()
		routes.Handle("/metrics", testbed.Reply(200, fmt.Sprintf("tgi_queue_size 3\ntgi_request_count %d\n", requests)))
		routes.Handle("/info", testbed.Reply(200, fmt.Sprintf(`{"version": "3.0.1", "model_id": %q}`, model)))
		listener, err := net.Listen("tcp", address)
		testbed.Must(t, err)
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: routes}}
		server.Start()
		t.Cleanup(server.Close)
		return server
	}
	old := serve("127.0.0.1:0", "old", 9)
	f := start(t, at(t, "a", old.URL))
	f.await(waiting, "model_name=old")
	old.Close()
	serve(old.Listener.Addr().String(), "new", 500) // No counter falls.
	f.await(waiting, "model_name=new")
}

func TestAPassingFaultDoesNotHideAnOptionalTarget(t *testing.T) {
	cutOff := testbed.Reply(200, busyPage+`vllm:x{a="`)
	for name, fault := range map[string]http.HandlerFunc{"429": testbed.Reply(429, ""), "408": testbed.Reply(408, ""), "503": testbed.Reply(503, ""), "cut off": cutOff} {
		t.Run(name, func(t *testing.T) {
			engine := testbed.StartEngine(t, "", "")
			engine.Serve("/prometheus/metrics", "<html>") // A web page at one path must not outweigh a busy server at another.
			engine.Handle("/metrics", fault)
			f := start(t, at(t, "a", engine.URL, func(t *collector.Target) { t.Optional = true }))
			check(t, f.scrape().Select(up).Is(0))
			engine.Serve("/metrics", busyPage)
			check(t, f.scrape().Select(running).Is(3))
		})
	}
}

func TestACAFileThatWasMissingIsReadAgain(t *testing.T) {
	engine := httptest.NewTLSServer(testbed.Reply(200, busyPage))
	defer engine.Close()
	caFile := t.TempDir() + "/ca.pem"
	f := start(t, at(t, "a", engine.URL+"/metrics", func(t *collector.Target) {
		t.HTTPClient = &promconfig.HTTPClientConfig{TLSConfig: promconfig.TLSConfig{CAFile: caFile}}
	}))
	for range 2 {
		check(t, f.scrape().Select(up).Is(0))
		testbed.WriteFile(t, "", caFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: engine.Certificate().Raw})))
		check(t, f.scrape().Select(running).Is(3))
		testbed.Must(t, os.Remove(caFile))
	}
}

func TestAnEngineThatIsLoadingGetsFewRequests(t *testing.T) {
	for _, test := range []struct{ name, path, runtime string }{
		{"nothing given", "", ""}, {"a path", "/metrics", ""}, {"a runtime with a state route", "", "llama.cpp"}, {"another runtime", "", "vLLM"},
	} {
		engine := testbed.StartEngine(t, "", "")
		for _, path := range []string{"/props", "/prometheus/metrics", "/metrics", "/v1/metrics", "/api/ps"} {
			engine.Handle(path, testbed.Reply(http.StatusServiceUnavailable, ""))
		}
		f := start(t, at(t, "a", engine.URL+test.path, runtime(test.runtime)))
		for range 2 {
			check(t, f.scrape().Select(up).Is(0))
			if asked := strings.Fields(engine.Requests()); len(asked) > 5 {
				t.Errorf("%s: %v", test.name, asked)
			}
		}
	}
}

func TestAnEngineThatOutgrowsALimitReleasesItsPage(t *testing.T) {
	engine := testbed.StartEngine(t, busyPage+strings.Repeat("# filler\n", 200_000), "")
	f := start(t, at(t, "a", engine.URL, trusted))
	before, err := f.Scrape(t.Context(), "")
	testbed.Must(t, err)
	if f.scrape(); before.OutdatedMemory() > 1<<10 {
		t.Error("a page whose series stay is not kept")
	}
	engine.Handle("/metrics", testbed.Endless(busyPage))
	if f.scrape(); before.OutdatedMemory() < 1<<20 {
		t.Errorf("only %d bytes were let go of", before.OutdatedMemory())
	}
}

func TestAPageOfUnknownLengthIsReadWholeAsItGrowsAndShrinks(t *testing.T) {
	engine := testbed.StartEngine(t, "", "")
	f := start(t, at(t, "a", engine.URL, trusted))
	for _, shards := range []int{10, 4_000, 4_000, 4_040, 10_000, 2_000, 10} {
		engine.Handle("/metrics", func(w http.ResponseWriter, _ *http.Request) {
			w.(http.Flusher).Flush()
			for shard := range shards {
				fmt.Fprintf(w, "vllm:num_requests_running{engine=\"%d\",model_name=\"%060d\"} %d\n", shard, 0, shard)
			}
		})
		running := f.scrape().Select("gpustack:num_requests_running")
		if want := float64(shards * (shards - 1) / 2); len(running) != shards || running.Sum() != want {
			t.Errorf("%d shards: got %d series that add up to %v, want %v", shards, len(running), running.Sum(), want)
		}
	}
}
