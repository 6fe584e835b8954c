//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// numbered repeats a text, with a number of its own in place of each #.
func numbered(times int, text string) string {
	var all strings.Builder
	for i := range times {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return all.String()
}

// routes are the replies of an engine, by path.
type routes map[string]string

func (r routes) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if body, found := r[request.URL.Path]; found {
		fmt.Fprint(w, body)
	} else {
		http.NotFound(w, request)
	}
}

const llamaPage = "llamacpp:requests_processing 1\n"

func llamaWithALongText() routes {
	return routes{"/metrics": llamaPage, "/props": `{"t": "` + strings.Repeat("x", 3_900_000) + `", "is_sleeping": false}`}
}

func stallProtobufScrapes(t *testing.T, address string) {
	for range 40 {
		conn, err := net.Dial("tcp", address)
		testbed.Must(t, err)
		t.Cleanup(func() { conn.Close() })
		fmt.Fprintf(conn, "GET /metrics HTTP/1.1\r\nHost: exporter\r\nAccept: %s\r\n\r\n", expfmt.NewFormat(expfmt.TypeProtoDelim))
	}
	time.Sleep(5 * time.Second) // So that each has had the time to encode a family.
}

func TestNoInputPassesACapOf256MiB(t *testing.T) {
	t.Parallel()
	const (
		shard = `vllm:num_requests_running{engine="#",model_name="m"} 1.0` + "\n"
		// stalledLoad also gets scrapers that never read.
		stalledLoad = "just enough series"
	)
	fourFamilies := shard + strings.Replace(shard, "running", "waiting", 1) +
		strings.Replace(shard, "num_requests_running", "kv_cache_usage_perc", 1) + strings.Replace(shard, "num_requests_running", "num_preemptions_total", 1)
	docker := startCappedDocker(t)
	for name, load := range map[string]struct {
		engines int
		routes  routes
		// says is in the status afterwards.
		says string
	}{
		"16,000 shards":       {32, routes{"/metrics": numbered(16_000, shard)}, "than the limit of 10000 for one family"},
		"50,000 shards":       {1, routes{"/metrics": numbered(50_000, shard)}, "than the limit of 10000 for one family"},
		"200,000 shards":      {4, routes{"/metrics": numbered(200_000, shard)}, "than the limit of 10000 for one family"},
		"just enough shards":  {32, routes{"/metrics": numbered(10_000, shard)}, "over the memory budget"},
		stalledLoad:           {8, routes{"/metrics": numbered(10_000, fourFamilies)}, "over the memory budget"},
		"200,000 families":    {32, routes{"/metrics": numbered(200_000, "a# 1\n")}, "more families than the limit"},
		"small, dense pages":  {160, routes{"/metrics": numbered(4_900, "a# 1\n") + numbered(5_000, `b{c="#"} 1`+"\n")}, `"state": "up"`},
		"a long text in JSON": {160, llamaWithALongText(), `"llama.cpp"`},
		"many keys in JSON":   {32, routes{"/metrics": llamaPage, "/props": "{" + numbered(350_000, `"#":0,`) + `"is_sleeping": false}`}, `"llama.cpp"`},
		"a long list in JSON": {8, routes{"/api/ps": `{"models": [` + strings.Repeat("0,", 2_000_000) + "0]}"}, "more items than the limit"},
		"long names in JSON": {
			160, routes{"/api/ps": `{"models": [` + numbered(999, `{"name": "#`+strings.Repeat("x", 500)+`", "size": 2, "size_vram": 1},`) + "0]}"},
			"over the memory budget",
		},
		"series that are summed": {1, routes{"/metrics": numbered(199_000, `vllm:prompt_tokens_total{a="#"} 1`+"\n")}, `"mapped_families": 2`},
		"many labels": {
			2, routes{"/metrics": numbered(14_000, `vllm:request_success_total{`+numbered(250, `l#="1",`)+`z="#"} 1`+"\n")}, "over the memory budget",
		},
		"long models": {
			4, routes{"/metrics": numbered(9_000, `vllm:num_requests_running{model_name="#`+strings.Repeat("<", 3000)+`"} 1`+"\n")}, "limit of 512 bytes",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			urls := []string{testbed.StartEngine(t, "vllm:num_requests_running 3\n", "").URL}
			for range load.engines {
				urls = append(urls, testbed.ServeOn(t, "127.0.0.1", load.routes))
			}
			exporter := docker.start(t, "256m", memoryConfig(t, urls))
			for range 2 {
				testbed.Contains(t, exporter.Get(t, "/metrics"), `gpustack:num_requests_running{model_instance_name="t0",runtime="vLLM"} 3`)
			}
			testbed.Contains(t, exporter.Get(t, "/api/v1/status"), load.says)

			if name == stalledLoad {
				stallProtobufScrapes(t, exporter.Address)
			}
			var viewers sync.WaitGroup
			for i := range 16 {
				route := fmt.Sprint("/explain?target=t", 1+i%load.engines)
				viewers.Go(func() {
					status, _, err := testbed.Request(http.MethodGet, exporter.URL(route), "", nil)
					if err != nil || status != http.StatusOK && status != http.StatusServiceUnavailable {
						t.Errorf("%s: %d, %v", route, status, err)
					}
				})
			}
			viewers.Wait()
			exporter.requireAlive(t)
		})
	}
}

func TestASlowCPUTakesNoMoreMemoryForLargeJSONReplies(t *testing.T) {
	t.Parallel()
	engine, urls := llamaWithALongText(), []string(nil)
	for range 48 {
		urls = append(urls, testbed.ServeOn(t, "127.0.0.1", engine))
	}
	exporter := startCappedDocker(t).start(t, "256m", memoryConfig(t, urls), "--cpus=0.2")
	testbed.Contains(t, exporter.Get(t, "/metrics"), `runtime="llama.cpp"} 1`)
	if peak := exporter.requireAlive(t); peak > 160*mebibyte {
		t.Errorf("the peak RSS is %d MiB", peak/mebibyte)
	}
}
