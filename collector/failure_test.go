package collector_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	promconfig "github.com/prometheus/common/config"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func reset(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func gzipped(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		compressor, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		defer compressor.Close()
		handler(writeTo{w, compressor}, r)
	}
}

type writeTo struct {
	http.ResponseWriter
	body io.Writer
}

func (w writeTo) Write(p []byte) (int, error) { return w.body.Write(p) }

const openMetrics = "application/openmetrics-text; version=1.0.0; charset=utf-8"

// untilClosed answers with neither a length nor chunks.
func untilClosed(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\nContent-Type: %s\r\n\r\n%s", contentType, body)
	}
}

func asOpenMetrics(body string, inChunks bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", openMetrics)
		if fmt.Fprint(w, body); inChunks {
			_ = http.NewResponseController(w).Flush()
		}
	}
}

func numbered(times int, format string) string {
	var lines strings.Builder
	for i := range times {
		fmt.Fprintf(&lines, format, i)
	}
	return lines.String()
}

func TestAWholePageIsTakenHoweverItEnds(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"text, until the connection closes":        untilClosed("text/plain", busyPage),
		"text with a length and no last newline":   testbed.Reply(200, strings.TrimSpace(busyPage)),
		"OpenMetrics, until the connection closes": untilClosed(openMetrics, busyPage+"# EOF\r\n"),
		"OpenMetrics with no newline after EOF":    asOpenMetrics(busyPage+"# EOF", true),
		"OpenMetrics with a length and no EOF":     asOpenMetrics(busyPage, false),
	} {
		t.Run(name, func(t *testing.T) {
			engine := testbed.StartEngine(t, "", "")
			engine.Handle("/metrics", handler)
			check(t, start(t, at(t, "a", engine.URL)).scrape().Select(running).Is(3))
		})
	}
}

func TestAFailedEngineCostsOnlyItself(t *testing.T) {
	withLength := func(length int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(length))
			fmt.Fprint(w, busyPage)
		}
	}
	longComment := "# " + strings.Repeat("x", 1000) + "\n"
	for _, test := range []struct {
		name, runtime string
		handler       http.HandlerFunc
		reason, says  string
	}{
		{"reset", "", reset, "connect", "Check that the engine is running"},
		{"key refused", "", testbed.Reply(401, ""), "auth", "credentials_file"},
		{"metrics off in SGLang", "sglang", nil, "status", "--enable-metrics"},
		{"metrics off in llama.cpp", "llama.cpp", testbed.Reply(501, "{}"), "status", "start it with --metrics"},
		{"metrics off in MindIE", "MindIE", testbed.Reply(500, "{}"), "status", "MIES_SERVICE_MONITOR_MODE=1"},
		{"HTML", "", testbed.Reply(200, "<html>\nerror 502\n</html>"), "parse", "HTML"},
		{"one JSON string", "", testbed.Reply(200, `"llamacpp:requests_processing 1\n"`), "parse", "JSON"},
		{"cut off at a line's end", "", withLength(1000), "parse", "cut off"},
		{"cut off in a line", "", testbed.Reply(200, busyPage+`vllm:x{a="`), "parse", "cut off"},
		{"cut off in a number", "", untilClosed("text/plain", "vllm:num_requests_running 3"), "parse", "cut off"},
		{"OpenMetrics cut off in a number", "", untilClosed(openMetrics, "vllm:num_requests_running 3"), "parse", "cut off"},
		{"OpenMetrics cut off at a line's end", "", untilClosed(openMetrics, busyPage), "parse", "cut off"},
		{"OpenMetrics that a proxy put in chunks", "", asOpenMetrics(busyPage, true), "parse", "cut off"},
		{"OpenMetrics that a proxy gave a length", "", asOpenMetrics("vllm:num_requests_running 3", false), "parse", "cut off"},
		{"too many families", "", testbed.Reply(200, numbered(5001, "a%d 1\n")), "too_large", "more families than the limit of 5000"},
		{"too many shards", "", testbed.Reply(200, numbered(10_001, "vllm:num_requests_running{engine=\"%d\"} 1\n")), "too_large", "limit of 10000"},
		{"announced as too long", "", withLength(1 << 30), "too_large", "scrape.max_body_size"},
		{"endless", "", testbed.Endless(longComment), "too_large", "scrape.max_body_size"},
		{"gzip bomb", "", gzipped(testbed.Endless(longComment)), "too_large", "scrape.max_body_size"},
		{"too many samples", "", testbed.Reply(200, strings.Repeat("a 1\n", generous.MaxSamples+1)), "too_large", "scrape.max_samples"},
		{"endless samples", "", testbed.Endless(busyPage), "too_large", "scrape.max_samples"},
	} {
		t.Run(test.name, func(t *testing.T) {
			bad := testbed.StartEngine(t, busyPage, "")
			f := start(t, at(t, "bad", bad.URL, runtime(test.runtime)), at(t, "good", testbed.StartEngine(t, busyPage, "").URL))
			check(t, f.scrape().Select(up).Count(2))
			bad.Handle("/metrics", test.handler)
			f.scrape()
			page := f.scrape()
			check(t, page.Select(running).Is(3), page.Select(up, "model_instance_name=good").Is(1), page.Select(up, "model_instance_name=bad", "runtime=").Is(0),
				page.Select(failures, "model_instance_name=bad", "reason="+test.reason).Is(2), page.Select("inference_exporter_target_mapped_families").Count(1))
			f.requireLogged("Target is down", 1)
			if statuses, _ := f.Status("bad"); !strings.Contains(statuses[0].Error+statuses[0].Advice, test.says) {
				t.Errorf("got %+v", statuses[0])
			}

			bad.Serve("/metrics", busyPage)
			check(t, f.scrape().Select(up, "model_instance_name=bad").Is(1))
		})
	}
}

func TestTheLogSaysHowToTurnMetricsOn(t *testing.T) {
	engine := testbed.StartEngine(t, "", "")
	engine.Handle("/metrics", nil)
	f := start(t, at(t, "unknown", engine.URL), at(t, "known", engine.URL+"/metrics?a", runtime("SGLang")), at(t, "refused", testbed.FreeAddress(t)))
	check(t, f.scrape().Select(failures, "model_instance_name=refused", "reason=connect").Is(1))
	f.requireLogged("SGLang: start it with --enable-metrics", 1)
	f.requireLogged(`advice="Check the URL, and that the engine's metrics are on. See https://`, 1)
	f.requireLogged("connection refused", 1)
}

func TestAHungEngineIsLeftOneRequest(t *testing.T) {
	hung := testbed.StartEngine(t, "", "")
	hung.Handle("/metrics", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, busyPage)
		_ = http.NewResponseController(w).Flush()
		testbed.Hang(w, r)
	})
	f := start(t, at(t, "hung", hung.URL, runtime("vllm")), at(t, "well", testbed.StartEngine(t, busyPage, "").URL, trusted))
	for range 2 {
		page := f.scrapeWithin(time.Second)
		check(t, page.Select(up, "model_instance_name=hung").Is(0), page.Select(running).Is(3))
	}
	requireAsked(t, hung, "/metrics")
}

func TestAResetOrA5xxIsRetried(t *testing.T) {
	engine := testbed.StartEngine(t, "", "")
	var requests atomic.Int32
	engine.Handle("/metrics", func(w http.ResponseWriter, r *http.Request) {
		[]http.HandlerFunc{reset, testbed.Reply(503, ""), gzipped(testbed.Reply(200, busyPage))}[requests.Add(1)-1](w, r)
	})
	page := start(t, at(t, "a", engine.URL, runtime("vLLM"))).scrape()
	check(t, page.Select(running).Is(3), page.Select(failures, "reason=status").Is(0))
}

func TestALongPageIsAskedForOnce(t *testing.T) {
	engine := testbed.StartEngine(t, strings.Repeat("# filler\n", 400_000)+busyPage, "")
	f := start(t, at(t, "a", engine.URL, runtime("SGLang"), trusted))
	for range 2 {
		check(t, f.scrape().Select(up).Is(1))
		if asked := engine.Requests(); strings.Count(asked, "/metrics") != 1 {
			t.Errorf("the engine was asked for %q", asked)
		}
	}
}

func TestRedirects(t *testing.T) {
	engine, other := testbed.StartEngine(t, "", ""), testbed.StartEngine(t, busyPage, "")
	engine.Serve("/slash/", busyPage)
	engine.Handle("/slash", http.RedirectHandler("/slash/", http.StatusTemporaryRedirect).ServeHTTP)
	engine.Handle("/away", http.RedirectHandler(other.URL+"/metrics", http.StatusFound).ServeHTTP)
	withKey := func(t *collector.Target) {
		t.HTTPClient = &promconfig.HTTPClientConfig{FollowRedirects: true, Authorization: &promconfig.Authorization{Type: "Bearer", Credentials: "key"}}
	}
	page := start(t, at(t, "slash", engine.URL+"/slash", withKey), at(t, "away", engine.URL+"/away", withKey), at(t, "forbidden", other.URL,
		func(t *collector.Target) { t.AllowedNetworks = []netip.Prefix{netip.MustParsePrefix("127.0.0.2/32")} })).scrape()
	check(t, page.Select(running, "model_instance_name=slash").Is(3), page.Select(running).Count(1))
	requireAsked(t, other, "")
}

func TestWhatIsDroppedIsCounted(t *testing.T) {
	page := busyPage + "vllm:num_requests_running 4\nnonsense\nvllm:num_requests_waiting NaN\n# TYPE vllm:request_params_n histogram\n" +
		"vllm:request_params_n_bucket{le=\"+Inf\"} 1\nvllm:request_params_n_sum 1\nvllm:request_params_n_count 2\n"
	got := start(t, at(t, "a", testbed.StartEngine(t, page, "").URL)).scrape()
	check(t, got.Select(running).Is(3), got.Select("inference_exporter_target_mapped_families").Is(1), got.Select(dropped, "reason=duplicate").Is(1),
		got.Select(dropped, "reason=bad_line").Is(1), got.Select(dropped, "reason=invalid_value").Is(1), got.Select(dropped, "reason=broken_histogram").Is(3))
}

func TestAnOptionalTargetWithoutMetricsIsAskedRarely(t *testing.T) {
	optional := func(t *collector.Target) { t.Optional = true }
	bare, lapsed := testbed.StartEngine(t, "<html>", ""), testbed.StartEngine(t, busyPage, "")
	f := start(t, at(t, "bare", bare.URL, optional), at(t, "lapsed", lapsed.URL, optional), at(t, "dead", testbed.FreeAddress(t), optional))
	f.scrape()
	bare.Requests()
	lapsed.Handle("/metrics", nil)
	page := f.scrape()
	check(t, page.Select(info).Count(3), page.Select(up).Count(2), page.Select(up, "model_instance_name=lapsed").Is(0), page.Select(up, "model_instance_name=dead").Is(0))
	requireAsked(t, bare, "")
}

func TestCommonSlipsGetTheirOwnAdvice(t *testing.T) {
	engine := testbed.StartEngine(t, busyPage, "")
	f := start(t, at(t, "api", engine.URL+"/v1"), at(t, "tls", strings.Replace(engine.URL, "http", "https", 1)), at(t, "other", engine.URL, runtime("SGLang")))
	f.scrape()
	for _, advice := range []string{"is used as the metrics path", "use http://", "The page looks like vLLM's"} {
		f.requireLogged(advice, 1)
	}
}

func TestAnEngineThatIsThereIsToldFromOneThatIsNot(t *testing.T) {
	unreadableKey := func(t *collector.Target) {
		t.HTTPClient = &promconfig.HTTPClientConfig{Authorization: &promconfig.Authorization{Type: "Bearer", CredentialsFile: "/no/such/file"}}
	}
	discovered := func(t *collector.Target) { t.Incarnation = "1" }
	for name, test := range map[string]struct {
		status  int
		version string
		edits   []func(*collector.Target)
		isThere bool
	}{
		"a broken route":                  {status: 500, isThere: true},
		"metrics that are off":            {status: 501, isThere: true},
		"a refused key":                   {status: 401, isThere: true},
		"no route, but a version":         {status: 404, version: "0.5.18", isThere: true},
		"no route, at a known process":    {status: 404, edits: []func(*collector.Target){discovered}, isThere: true},
		"a key that was never sent":       {status: 200, edits: []func(*collector.Target){unreadableKey}},
		"a proxy that has no such engine": {status: 404},
		"a proxy whose engine has gone":   {status: 502},
		"an engine that cannot serve":     {status: 503, version: "0.5.18", edits: []func(*collector.Target){discovered}},
	} {
		t.Run(name, func(t *testing.T) {
			engine := testbed.StartEngine(t, "", test.version)
			engine.Handle("/metrics", testbed.Reply(test.status, ""))
			f := start(t, at(t, "a", engine.URL, test.edits...))
			const unreadable = "inference_exporter_target_unreadable"
			for range 2 {
				engine.Requests()
				if page := f.scrape(); page.Select(up).Is(0) != nil || (page.Select(unreadable).Is(1) == nil) != test.isThere {
					t.Errorf("got %v and %v", page.Select(up), page.Select(unreadable))
				}
			}
			if asked := engine.Requests(); strings.Contains(asked, "/version") {
				t.Errorf("the second scrape asked for %s", asked)
			}
			engine.Close()
			check(t, f.scrape().Select(unreadable).Count(0))
		})
	}
}
