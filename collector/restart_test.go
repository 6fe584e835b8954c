package collector_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestRestartsAreCounted(t *testing.T) {
	vllm := func(start, tokens int) http.HandlerFunc {
		return testbed.Reply(200, fmt.Sprintf("process_start_time_seconds %d\nvllm:generation_tokens_total %d\n", start, tokens))
	}
	sglang := func(tokens int) http.HandlerFunc {
		return testbed.Reply(200, fmt.Sprintf("sglang:token_usage 0\nsglang:generation_tokens_total %d\n", tokens))
	}
	llama := func(start string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Process-Start-Time-Unix", start)
			fmt.Fprint(w, llamaPage)
		}
	}
	failed := testbed.Reply(http.StatusNotImplemented, "")
	for _, test := range []struct {
		name    string
		replies []http.HandlerFunc
		want    float64
	}{
		{"a new start time, though no counter fell", []http.HandlerFunc{vllm(1, 5), vllm(2, 9), vllm(3, 9)}, 2},
		{"a new start time after an outage", []http.HandlerFunc{vllm(1, 5), failed, failed, vllm(2, 0)}, 1},
		{"a failed scrape alone", []http.HandlerFunc{vllm(1, 5), failed, vllm(1, 5)}, 0},
		{"an empty reply between two with one start time", []http.HandlerFunc{vllm(1, 5), testbed.Reply(200, ""), vllm(1, 5)}, 0},
		{"the start time decides", []http.HandlerFunc{vllm(1, 5), vllm(1, 4)}, 0},
		{"two servers behind one address", []http.HandlerFunc{vllm(1, 5), vllm(2, 1), vllm(1, 6), vllm(2, 2), vllm(1, 7)}, 1},
		{"a header, which a reboot makes smaller", []http.HandlerFunc{llama("900"), llama("900"), llama("20")}, 1},
		{"a counter fell between two scrapes", []http.HandlerFunc{sglang(5), sglang(4), sglang(4)}, 1},
		{"a counter fell during an outage", []http.HandlerFunc{sglang(5), failed, sglang(4)}, 1},
		{"counters are absent until first used", []http.HandlerFunc{sglang(5), testbed.Reply(200, "sglang:token_usage 0\n"), sglang(1)}, 1},
		{"a failed scrape alone, with no start time", []http.HandlerFunc{sglang(5), failed, sglang(5)}, 0},
		{"the count is served while it is down", []http.HandlerFunc{sglang(5), sglang(4), failed}, 1},
	} {
		t.Run(test.name, func(t *testing.T) {
			engine := testbed.StartEngine(t, "", "")
			f := start(t, at(t, "a", engine.URL, trusted))
			var page testbed.Page
			for _, reply := range test.replies {
				engine.Handle("/metrics", reply)
				page = f.scrape()
			}
			check(t, page.Select(restarts).Is(test.want))
		})
	}
}

func TestARestartThatTheSourceSawIsCounted(t *testing.T) {
	target := at(t, "a", testbed.StartEngine(t, busyPage, "").URL, trusted)
	f := start(t)
	for i, incarnation := range []string{"first", "second", "third"} {
		target.Incarnation = incarnation
		f.SetTargets([]collector.Target{target})
		check(t, f.scrape().Select(restarts).Is(float64(i)))
	}
}

func TestEachRestartThatASourceSeesBetweenTwoScrapesCounts(t *testing.T) {
	target := at(t, "a", testbed.StartEngine(t, busyPage, "").URL, trusted)
	f := start(t, target)
	check(t, f.scrape().Select(restarts).Is(0))
	for _, target.Incarnation = range []string{"second", "third"} {
		f.SetTargets([]collector.Target{target})
	}
	check(t, f.scrape().Select(restarts).Is(2))
}
