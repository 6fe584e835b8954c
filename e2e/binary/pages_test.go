package binary

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestTheVerbatimPageKeepsAnEnginesSpellingAndLabels(t *testing.T) {
	t.Parallel()
	const page = `# TYPE vllm:e2e_request_latency_seconds histogram
vllm:e2e_request_latency_seconds_bucket{le="1.0",model_name="org/model"} 2
vllm:e2e_request_latency_seconds_bucket{le="1e+06",model_name="org/model"} 2
vllm:e2e_request_latency_seconds_sum{model_name="org/model"} 1
vllm:e2e_request_latency_seconds_count{model_name="org/model"} 3
# TYPE gc summary
gc{quantile="0.50"} 1
gc_sum 1
gc_count 1
`
	config := fmt.Sprintf("targets: [{name: a, url: %q, labels: {model_name: ours}}]", testbed.StartEngine(t, page, "").URL)
	exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", config))
	const bucket = "vllm:e2e_request_latency_seconds_bucket"
	testbed.Contains(t, exporter.Get(t, "/metrics/raw?verbatim=true"),
		bucket+`{model_instance_name="a",model_name="org/model",runtime="vLLM",le="1.0"} 2`,
		bucket+`{model_instance_name="a",model_name="org/model",runtime="vLLM",le="+Inf"} 3`,
		`gc{model_instance_name="a",model_name="ours",runtime="vLLM",quantile="0.50"} 1`)
	for _, route := range []string{"/metrics/raw", "/metrics/raw?verbatim=false"} {
		testbed.Contains(t, exporter.Get(t, route),
			bucket+`{exported_model_name="org/model",model_instance_name="a",model_name="ours",runtime="vLLM",le="1"} 2`)
	}
	requireStatus(t, http.StatusBadRequest, http.MethodGet, exporter.URL("/metrics/raw?verbatim=yes"))
}

func TestOpenMetricsHasTheSameSeriesAsText(t *testing.T) {
	t.Parallel()
	const page = `# HELP vllm:prompt_tokens_total A "quoted" help.
# TYPE vllm:prompt_tokens_total counter
vllm:prompt_tokens_total 5
# TYPE tokens counter
tokens 1
# TYPE both gauge
both 1
# TYPE both_total counter
both_total 2
vllm:e2e_request_latency_seconds_bucket{le="1.0"} 2
vllm:e2e_request_latency_seconds_sum 1
vllm:e2e_request_latency_seconds_count 3
`
	exporter := testbed.StartExporter(t, "--target", "a="+testbed.StartEngine(t, page, "").URL)
	for route, comments := range map[string][]string{
		"/metrics?name[]=gpustack:prompt_tokens_total&name[]=gpustack:e2e_request_latency_seconds": {"# TYPE gpustack:prompt_tokens counter"},
		"/metrics/raw": {`# HELP vllm:prompt_tokens A \"quoted\" help.`, "# TYPE tokens unknown", "# TYPE both gauge", "# TYPE both_total unknown"},
	} {
		_, body, err := testbed.Request(http.MethodGet, exporter.URL(route), "", http.Header{"Accept": {"application/openmetrics-text;version=1.0.0"}})
		testbed.Must(t, err)
		testbed.Contains(t, body, append(comments, `le="1"} 2`)...)
		if text := exporter.Get(t, route); sampleLines(body) != sampleLines(text) || !strings.HasSuffix(body, "\n# EOF\n") {
			t.Errorf("%s as OpenMetrics:\n%s\nas text:\n%s", route, body, text)
		}
	}
}

func sampleLines(page string) (samples string) {
	for line := range strings.Lines(page) {
		if line[0] != '#' {
			samples += line
		}
	}
	return samples
}

// ask sends a request on a connection of its own, and reads nothing.
func ask(t *testing.T, exporter *testbed.Exporter, route string) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", exporter.Address)
	testbed.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: exporter\r\n\r\n", route)
	testbed.Must(t, err)
	return conn.(*net.TCPConn)
}

func TestAClientThatHalfClosesGetsTheTruePage(t *testing.T) {
	t.Parallel()
	engine, asked, answer := startHeldEngine(t)
	exporter := testbed.StartExporter(t, "--target", engine.URL)
	conn := ask(t, exporter, "/metrics")
	testbed.Must(t, conn.CloseWrite())
	<-asked
	exporter.Get(t, "/-/healthy") // By now the exporter has seen the end of the request.
	close(answer)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	testbed.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testbed.Must(t, errors.Join(err, testbed.ParsePage(t, string(body)).Select("gpustack:num_requests_running").Is(3)))
}

func within(seconds string) http.Header {
	return http.Header{"X-Prometheus-Scrape-Timeout-Seconds": {seconds}}
}

// startWideEngine has a raw page that is more than the sockets' buffers hold.
func startWideEngine(t *testing.T) *testbed.Engine {
	var wide strings.Builder
	for i := range 4000 {
		fmt.Fprintf(&wide, "wide{n=\"%d\",text=%q} 1\n", i, strings.Repeat("x", 4000))
	}
	return testbed.StartEngine(t, wide.String(), "")
}

func TestWholePagesTakeTurns(t *testing.T) {
	exporter := testbed.StartExporter(t, "--web.max-requests=1",
		"--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", "scrape: {timeout: 1m}"),
		"--target=wide="+startWideEngine(t).URL, "--target=well="+testbed.StartEngine(t, busyPage, "").URL)
	stalled := ask(t, exporter, "/metrics/raw")
	_, err := stalled.Read(make([]byte, 1))
	testbed.Must(t, err)

	status, body, err := testbed.Request(http.MethodGet, exporter.URL("/metrics/raw"), "", within("0.1"))
	if err != nil || status != http.StatusServiceUnavailable || !strings.Contains(body, "--web.max-requests") {
		t.Errorf("with no turn free: %d %.200s %v", status, body, err)
	}
	for _, route := range []string{"/metrics", "/metrics/raw?target=well"} {
		testbed.Contains(t, exporter.Get(t, route), "num_requests_running")
	}

	waiting := ask(t, exporter, "/metrics/raw")
	stalled.Close()
	response, err := http.ReadResponse(bufio.NewReader(waiting), nil)
	testbed.Must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("once the turn is free: %s", response.Status)
	}
}

func TestScrapesThatWaitForAHungEngineKeepNobodyWaiting(t *testing.T) {
	hung, asked := testbed.StartEngine(t, "", ""), make(chan struct{})
	once := sync.OnceFunc(func() { close(asked) })
	hung.Handle("/metrics", func(w http.ResponseWriter, r *http.Request) {
		once()
		testbed.Hang(w, r)
	})
	exporter := testbed.StartExporter(t, "--web.max-requests=1",
		"--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", "scrape: {timeout: 1h}"),
		"--target=hung="+hung.URL, "--target=well="+testbed.StartEngine(t, busyPage, "").URL)
	defer exporter.Signal(os.Kill) // It would wait for these scrapes.
	for range 50 {
		ask(t, exporter, "/metrics")
		ask(t, exporter, "/metrics?target=hung")
	}
	<-asked
	for _, route := range []string{"/metrics?target=well", "/metrics"} {
		_, body, err := testbed.Request(http.MethodGet, exporter.URL(route), "", within("2.5"))
		testbed.Must(t, errors.Join(err, testbed.ParsePage(t, body).Select("gpustack:num_requests_running").Is(3)))
	}
}

func TestMoreTargetsThanOpenFiles(t *testing.T) {
	const targets = 300
	start := func(engine *testbed.Engine, timeout string) *testbed.Exporter {
		config := "scrape: {timeout: " + timeout + "}\ntargets:\n"
		config += fmt.Sprintf("- {name: well, url: %q}\n", testbed.StartEngine(t, busyPage, "").URL)
		for i := range targets {
			config += fmt.Sprintf("- {name: t%d, url: '%s/metrics?n=%[1]d', runtime: vLLM, version: 0.11.0}\n", i, engine.URL)
		}
		path := testbed.WriteFile(t, t.TempDir(), "config.yml", config)
		return testbed.StartExporterCommand(t, exec.Command("sh", "-c", `ulimit -n 256 && exec "$@"`, "sh", testbed.Binary(t), "--config.file", path))
	}
	t.Run("healthy engines are all served", func(t *testing.T) {
		exporter := start(testbed.StartEngine(t, busyPage, ""), "1m")
		for range 2 {
			if up := exporter.Scrape(t).Select("inference_exporter_target_up").Sum(); up != targets+1 {
				t.Errorf("%v are up", up)
			}
		}
	})
	t.Run("hung engines leave files for the exporter and a healthy engine, and the advice blames the limit", func(t *testing.T) {
		engine := testbed.StartEngine(t, "", "")
		engine.Handle("/metrics", testbed.Hang)
		exporter := start(engine, "2s")
		exporter.Get(t, "/metrics?target=well")
		ask(t, exporter, "/metrics")
		testbed.Eventually(t, patience, func() error {
			exporter.Get(t, "/-/healthy")
			testbed.Must(t, testbed.ParsePage(t, exporter.Get(t, "/metrics?target=well")).Select("inference_exporter_target_up").Is(1))
			return exporter.Logged("The engine is not at fault")
		})
	})
}

func TestARequestWithTooManyHeadersIsRefused(t *testing.T) {
	t.Parallel()
	exporter := testbed.StartExporter(t)
	for count, want := range map[int]int{150: http.StatusOK, 201: http.StatusRequestHeaderFieldsTooLarge} {
		if status, _, err := testbed.Request(http.MethodGet, exporter.URL("/metrics"), "", http.Header{"X": make([]string, count)}); status != want {
			t.Errorf("with %d headers: %d, %v", count, status, err)
		}
	}
}
