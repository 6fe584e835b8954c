package collector_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const llamaPage = "llamacpp:requests_processing 3\n"

func TestThePathIsSearchedOnce(t *testing.T) {
	for _, test := range []struct{ name, runtime, path, page, first, later string }{
		{"vLLM", "", "/metrics", busyPage, "/props /prometheus/metrics /metrics", "/metrics"},
		{"TensorRT-LLM", "", "/prometheus/metrics", "trtllm_num_scheduled_requests 3", "/props /prometheus/metrics", "/prometheus/metrics"},
		{"NIM", "", "/v1/metrics", "num_requests_running 3\nnum_request_max 9", "/props /prometheus/metrics /metrics /v1/metrics", "/v1/metrics"},
		{"a given runtime", "nim", "/v1/metrics", "num_requests_running 3", "/v1/metrics", "/v1/metrics"},
		{"a name that no mapping bears", "my-backend", "/metrics", busyPage, "/props /prometheus/metrics /metrics", "/metrics"},
	} {
		t.Run(test.name, func(t *testing.T) {
			engine := testbed.StartEngine(t, "[]", "")
			engine.Handle("/props", testbed.Reply(http.StatusUnauthorized, ""))
			engine.Serve(test.path, test.page)
			f := start(t, at(t, "a", engine.URL, runtime(test.runtime), trusted))
			check(t, f.scrape().Select(running).Is(3))
			requireAsked(t, engine, test.first)
			check(t, f.scrape().Select(running).Is(3))
			requireAsked(t, engine, test.later)
		})
	}
}

func TestAnIdlePageIsLookedAtAgain(t *testing.T) {
	engine := testbed.StartEngine(t, "[]", "")
	engine.Serve("/prometheus/metrics", "")
	f := start(t, at(t, "a", engine.URL, trusted))
	page := f.scrape()
	check(t, page.Select(up).Is(1), page.Select("inference_exporter_target_mapped_families").Is(0), page.Select(info, "runtime=").Is(1))
	f.requireLogged("none of its metrics are mapped", 1)
	engine.Serve("/prometheus/metrics", "trtllm_num_scheduled_requests 3")
	check(t, f.scrape().Select(running, "runtime=TensorRT-LLM").Is(3))
	requireAsked(t, engine, "/props /prometheus/metrics /prometheus/metrics")
}

func TestJSONRecordsAreNotConsumedOnEveryScrape(t *testing.T) {
	engine := testbed.StartEngine(t, "[]", "")
	f := start(t, at(t, "a", engine.URL))
	f.scrape()
	engine.Requests()
	check(t, f.scrape().Select(failures, "reason=parse").Is(2))
	requireAsked(t, engine, "/props /prometheus/metrics /v1/metrics")
}

func TestJSONRecordsAreNotConsumedAfterTheMetricsWereTurnedOff(t *testing.T) {
	engine := testbed.StartEngine(t, "[]", "")
	engine.Serve("/prometheus/metrics", "trtllm_num_scheduled_requests 3")
	f := start(t, at(t, "a", engine.URL, trusted))
	check(t, f.scrape().Select(running).Is(3))
	engine.Handle("/prometheus/metrics", nil)
	f.scrape()
	f.scrape()
	engine.Requests()
	f.scrape()
	requireAsked(t, engine, "/props /prometheus/metrics /v1/metrics")
}

func TestAServerThatTookAnothersAddressIsNotWoken(t *testing.T) {
	engine := testbed.StartEngine(t, busyPage, "")
	f := start(t, at(t, "a", engine.URL, trusted))
	f.scrape()
	engine.Serve("/metrics", llamaPage)
	check(t, f.scrape().Select(running, "runtime=llama.cpp").Is(3))
	engine.Serve("/props", `{"is_sleeping": true}`)
	engine.Requests()
	f.scrape()
	requireAsked(t, engine, "/props")
}

func TestASearchThatRanOutOfTimeGoesOnWhereItStopped(t *testing.T) {
	engine := testbed.StartEngine(t, "", "")
	engine.Handle("/metrics", testbed.Hang)
	f := start(t, at(t, "a", engine.URL, trusted))
	hasty := generous
	hasty.Timeout = time.Second
	f.use(mappings(t), hasty)
	testbed.Eventually(t, patience, func() error {
		f.scrape()
		if asked := engine.Requests(); !slices.Contains(strings.Fields(asked), "/metrics") {
			return fmt.Errorf("the search has only asked for %q", asked)
		}
		return nil
	})
	f.use(mappings(t), generous)
	engine.Serve("/metrics", busyPage)
	f.await(running)
	requireAsked(t, engine, "/metrics")
}

func TestASleepingServerIsNotWoken(t *testing.T) {
	for _, path := range []string{"", "/metrics"} {
		engine := testbed.StartEngine(t, llamaPage, "")
		f := start(t, at(t, "a", engine.URL+path, trusted))
		for _, state := range []string{"true", "false", "true"} {
			engine.Serve("/props", `{"is_sleeping": `+state+`}`)
			page := f.scrape()
			check(t, page.Select(up).Is(1), page.Select(info, "runtime=llama.cpp").Is(1))
			if state == "true" {
				check(t, page.Select("inference_exporter_target_sleeping").Is(1), page.Select(running).Count(0))
				requireAsked(t, engine, "/props")
			} else {
				check(t, page.Select("inference_exporter_target_sleeping").Is(0), page.Select(running).Is(3))
				requireAsked(t, engine, "/props /metrics")
			}
		}
		// If it cannot be told whether the server sleeps, it is left alone.
		engine.Handle("/props", testbed.Reply(http.StatusBadGateway, ""))
		check(t, f.scrape().Select(up).Is(0))
		requireAsked(t, engine, "/props /props /props")
	}
}

func TestARoutersModelIsNotLoaded(t *testing.T) {
	engine := testbed.StartEngine(t, llamaPage, "")
	engine.Handle("/props", testbed.Reply(http.StatusBadRequest, `{"error":{"message":"model is not loaded"}}`))
	f := start(t, at(t, "a", engine.URL+"/metrics?model=m&autoload=true", trusted))
	check(t, f.scrape().Select("inference_exporter_target_sleeping").Is(1))
	engine.Serve("/props", `{"is_sleeping": false}`)
	check(t, f.scrape().Select(running).Is(3))
	requireAsked(t, engine, "/props?autoload=false&model=m /props?autoload=false&model=m /metrics?autoload=false&model=m")
}

func TestOtherRoutesKeepAProxysPrefix(t *testing.T) {
	engine := testbed.StartEngine(t, "", "0.1.0")
	engine.Serve("/models/a/metrics", busyPage)
	engine.Serve("/models/a/version", `{"version": "0.2.0"}`)
	start(t, at(t, "a", engine.URL+"/models/a/metrics")).await(info, "runtime_version=0.2.0")
}

func TestOneNotFoundDoesNotEndTheAskingWhetherItSleeps(t *testing.T) {
	engine := testbed.StartEngine(t, llamaPage, "")
	f := start(t, at(t, "a", engine.URL, runtime("llama.cpp")))
	check(t, f.scrape().Select(running).Is(3))
	engine.Serve("/props", `{"is_sleeping": true}`)
	engine.Requests()
	f.scrape()
	requireAsked(t, engine, "/props")
}

func TestAnEngineOnAUnixSocket(t *testing.T) {
	plain := "unix://" + testbed.ServeOnSocket(t, testbed.MarkedEngine("/metrics", 1))
	prefixed := "unix://" + testbed.ServeOnSocket(t, http.StripPrefix("/llm", testbed.MarkedEngine("/metrics", 2))) + ":/llm/metrics"
	f := start(t, at(t, "plain", plain), at(t, "prefixed", prefixed))
	page := f.scrape()
	check(t, page.Select(running, "model_instance_name=prefixed").Is(2), page.Select(info, "runtime_version=0.11.0").Count(2))
	if shown := f.status("plain").URL + " " + f.status("prefixed").URL; shown != plain+" "+prefixed {
		t.Errorf("the URLs are shown as %s", shown)
	}
}
