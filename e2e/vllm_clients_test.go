//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// awaitServerLoad waits until the API server says that it holds this many requests.
func (v watchedVLLM) awaitServerLoad(t *testing.T, want int) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error {
		reply, err := testbed.Get("http://" + v.Address + "/load")
		if err == nil && reply != fmt.Sprintf(`{"server_load":%d}`, want) {
			err = fmt.Errorf("/load says %s, want %d", reply, want)
		}
		return err
	})
}

func (v watchedVLLM) post(t *testing.T, body string) (status int, reply string) {
	t.Helper()
	status, reply, err := testbed.Request(http.MethodPost, "http://"+v.Address+"/v1/completions", body,
		http.Header{"Content-Type": {"application/json"}})
	testbed.Must(t, err)
	return status, reply
}

func (v watchedVLLM) checkSeveralCompletions(t *testing.T) {
	requests, prompt := v.now(t, "request_success_total"), v.now(t, "prompt_tokens_total")
	if status, reply := v.post(t, `{"prompt": "w1 w2 w3 w4", "max_tokens": 2, "n": 3}`); status != http.StatusOK {
		t.Fatalf("%d %s", status, reply)
	}
	v.prometheus.Await(t, "sum(gpustack:request_success_total)", requests+3)
	v.prometheus.Await(t, "gpustack:prompt_tokens_total", prompt+3*4)
}

// None of these may leave an idle server looking hung.
func (v watchedVLLM) checkClientsThatLeaveOrErr(t *testing.T) {
	finished, generated := v.now(t, "requests_finished_total"), v.now(t, "generation_tokens_total")
	v.SetStepTime(t, 100*time.Millisecond)
	calls := v.sendLong(t, 2)
	awaitFirstToken(t, calls[0])
	awaitFirstToken(t, calls[1])
	calls = append(calls, v.sendLong(t, 1)[0], v.Send(t, testbed.Completion{PromptTokens: 10, OutputTokens: 4000}))
	v.awaitLoad(t, 2, 2)
	for _, call := range calls {
		call.Cancel()
	}
	for mistake, body := range map[string]string{
		"no JSON":                `{`,
		"an unknown model":       `{"model": "other", "prompt": "w1"}`,
		"too long":               `{"prompt": "w1", "max_tokens": 9000}`,
		"a stream, out of range": `{"prompt": "w1", "stream": true, "top_p": 7}`,
		"a stream, unknown word": `{"prompt": [99999], "stream": true}`,
	} {
		if status, reply := v.post(t, body); !strings.Contains(reply, `"error"`) {
			t.Errorf("%s: got %d %s", mistake, status, reply)
		}
	}
	v.awaitServerLoad(t, 0)
	v.awaitLoad(t, 0, 0)
	v.prometheus.Await(t, "sum(gpustack:requests_finished_total)", finished)
	v.prometheus.Await(t, fmt.Sprintf("gpustack:generation_tokens_total >= bool %v", generated+2), 1)
}

func (v watchedVLLM) checkClientThatStopsReading(t *testing.T) {
	finished := v.now(t, "requests_finished_total")
	// Each event repeats the id, so the stream soon fills the connection's buffers.
	body := fmt.Sprintf(`{"prompt": "w1", "max_tokens": 300, "stream": true, "request_id": %q}`, strings.Repeat("x", 100_000))
	client := http.Client{Transport: testbed.Client.Transport}
	unread, err := client.Post("http://"+v.Address+"/v1/completions", "application/json", strings.NewReader(body))
	testbed.Must(t, err)
	defer unread.Body.Close()
	v.prometheus.Await(t, "sum(gpustack:requests_finished_total)", finished+1)
	v.awaitServerLoad(t, 1)

	// The next request that is served proves that the engine is not hung.
	v.Complete(t, testbed.Completion{PromptTokens: 5, OutputTokens: 5})
	v.awaitLoad(t, 0, 0)
	v.awaitServerLoad(t, 1)

	v.Hang(t)
	v.sendLong(t, 2)
	v.prometheus.Await(t, stalledShards, 2)
}

// checkMigration runs the config and the queries of the migration guide.
func (v watchedVLLM) checkMigration(t *testing.T) {
	config := fmt.Sprintf("targets: [{url: %q, labels: {model_name: chat}}]", v.Address)
	exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", config))
	jobs := strings.ReplaceAll(docExample(t, "migration.md", "verbatim"), "localhost:10152", exporter.Address)
	jobs = "global: {scrape_interval: 1s}\n" + jobs
	prometheus := testbed.StartPrometheus(t, jobs)

	v.SetStepTime(t, 100*time.Millisecond)
	v.sendLong(t, 5)
	prometheus.Await(t, `sum(vllm:num_requests_waiting{job="vllm",model_name="tiny"})`, 3)
	prometheus.Await(t, `sum(gpustack:num_requests_waiting{model_name="chat"})`, 3)
	fast := v.Metrics(t).Select("vllm:time_to_first_token_seconds_bucket", "le=1").Sum()
	if fast == 0 {
		t.Fatal("no first token has come within a second")
	}
	prometheus.Await(t, `sum(vllm:time_to_first_token_seconds_bucket{job="vllm",le="1.0"})`, fast)

	// Every series of a direct scrape must be there. Prometheus 2 would get other names from this vLLM, with _ for the colon.
	both := testbed.StartPrometheus3(t, jobs+fmt.Sprintf("  - {job_name: direct, static_configs: [{targets: [%q]}]}\n", v.Address))
	const named = `label_replace({job=%q, __name__=~"vllm:.+", __name__!~".+_created"}, "name", "$1", "__name__", "(.+)")`
	direct, verbatim := fmt.Sprintf(named, "direct"), fmt.Sprintf(named, "vllm")
	both.Await(t, "count("+direct+") > bool 200", 1)
	both.AwaitThat(t, direct+" unless on (name, engine, le, finished_reason) "+verbatim, func(lost testbed.Page) error { return lost.Count(0) })
}
