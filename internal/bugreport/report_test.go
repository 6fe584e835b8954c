package bugreport

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

func requireNone(t *testing.T, text string, private ...string) {
	t.Helper()
	for _, part := range private {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func TestHostsAndAddressesAreReplaced(t *testing.T) {
	for text, private := range map[string]string{
		"dial tcp 10.1.2.3:8000: connect: connection refused":                  "10.1 8000",
		"dial tcp [fd00:1::7]:8000: i/o timeout":                               "fd00",
		"dial tcp [fe80::1%eth0]:8000, or ::ffff:10.1.2.3, or fd00:1::":        "fe80 eth0 10.1 .2.3 fd00",
		"dial tcp: lookup gpu7.prod.acme.com on 10.0.0.2:53: no such host":     "gpu7 acme 10.0",
		"dial unix /run/llm/chat.sock: connect: no such file":                  "chat llm",
		"x509: certificate is valid for alpha, beta.acme, not gamma":           "alpha beta gamma",
		"it redirects to https://me:pw@sso/login?token=abc":                    "pw sso abc",
		"open /etc/keys/team-a.txt: permission denied":                         "team-a",
		"Shard worker-a7: It holds 2 requests and has done no work.":           "worker",
		"6 requests waiting, while llm/chat-7d9f has had nothing to do for 5s": "chat",
		"GPU7 and node12:8000 have hf_abcdefghijklmnopqrstu":                   "GPU7 node12 abcdef",
	} {
		requireNone(t, newRedactor([]string{"gpu7"}, nil).evidence(text), strings.Fields(private)...)
	}
	for _, text := range []string{
		"Shard 1: The KV cache is up to 93% full.", "llama.cpp b6500 at 12:30:45", "0.8.5.post1", "gemma3:27b, Qwen/Qwen2.5-7B.Q4_K_M.gguf",
		"The last scrape failed (status): /metrics: HTTP 503 Service Unavailable.",
	} {
		if got := newRedactor([]string{"gpu7"}, nil).evidence(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestLabelValues(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"model_name", "Llama-3.1-8B", "Llama-3.1-8B"},
		{"model_name", "/home/alice/secret-project/Llama-3.1-8B", "Llama-3.1-8B"},
		{"model_name", "s3://key:secret@bucket/m", "host-1"},
		{"model_name", "llama/m", "host-1/m"},
		{"version", "0.10.1.1", "0.10.1.1"},
		{"reason", "prefill_cache", "prefill_cache"},
		{"reason", "/v1/chat/completions", "/v1/chat/completions"},
		{"reason", "llama", "host-1"},
		{"reason", "cannot reach redis", "value-1"},
		{"reason", "ip-10-2-3-4", "value-1"},
		{"reason", "worker_10.2.3.4_8000", "value-1"},
		{"unlisted", "0.9", "0.9"},
		{"unlisted", "word", "value-1"},
		{"user_id", "7", "value-1"},
	} {
		if got := newRedactor([]string{"llama"}, []string{"model_name", "version", "reason"}).labelValue(c.name, c.value); got != c.want {
			t.Errorf("%s=%q became %q, want %q", c.name, c.value, got, c.want)
		}
	}
}

// reportOn scrapes some pages every 15 s for 20 minutes, but for a gap of 5, and returns the report of the first.
func reportOn(t *testing.T, command string, pages ...func(second int) string) string {
	c, now := collector.New(nil, config.Scrape{}, nil), time.Unix(1e9, 0)
	defer c.Close()
	c.Configure(collector.Settings{Limits: config.Scrape{Timeout: time.Minute}, Now: func() time.Time { return now }})
	var engines []*testbed.Engine
	var targets []collector.Target
	for i := range pages {
		engines = append(engines, testbed.StartEngine(t, "", "0.10.1.1"))
		targets = append(targets, collector.Target{Name: fmt.Sprint("rack-", i), Node: "gpu7", URL: &url.URL{Scheme: "http", Host: engines[i].Listener.Addr().String()}})
	}
	launched, _ := c.Mappings().Launches().OfProcess(launch.Command{Args: strings.Fields(command), Environment: []string{"HF_TOKEN=hunter1", "VLLM_USE_V1=1"}})
	targets[0].Flags = launched.Flags
	c.SetTargets(targets)
	var view live.Report
	for second := 0; second <= 1200; second += 15 {
		if now = time.Unix(1e9+int64(second), 0); second > 300 && second < 600 {
			continue
		}
		for i, engine := range engines {
			engine.Serve("/metrics", pages[i](second))
		}
		scraped, err := c.Scrape(t.Context(), "")
		testbed.Must(t, err)
		view = live.NewReport(now, scraped.Targets(), nil)
	}
	text, err := Of("rack-0", c, view)
	testbed.Must(t, err)
	return text
}

func load(labels string, running, waiting, tokensPerSecond int) func(int) string {
	return func(second int) string {
		return fmt.Sprintf("vllm:num_requests_running{%[1]s} %[2]d\nvllm:num_requests_waiting{%[1]s} %[3]d\nvllm:prompt_tokens_total{%[1]s} 0\n"+
			"vllm:generation_tokens_total{%[1]s} %[4]d\n", labels, running, waiting, tokensPerSecond*second)
	}
}

func TestAReportHasTheFactsAndNothingPrivate(t *testing.T) {
	const command = "vllm serve m --api-key hunter2 --enforce-eager --hf-token=hunter3 --max-num-seqs 4 --dtype --api-key=hunter4 --host 10.9.8.7 " +
		`--kv-transfer-config {"kv_ip":"10.9.8.6"} -tp 2`
	text := reportOn(t, command, func(second int) string {
		return load(`model_name="m",WorkerId="worker-a"`, 4, 6, 100)(second) + load(`model_name="m",WorkerId="worker-b"`, 1, 0, 9)(second) +
			"# HELP vllm:info Set by hunter5\n" + `vllm:info{pin="123",api_key="456789",url="x",cache_dtype="fp8",source="gpu7",size="16"} 1` + "\n"
	}, load(`model_name="m"`, 0, 0, 0))
	testbed.Contains(t, text, "## vLLM 0.10.1.1: slot_limited, imbalanced", "--max-num-seqs=4", "-tp=2", "--enforce-eager", "--kv-transfer-config", "VLLM_USE_V1=1",
		"4 running requests in each shard", "| slot_limited | warning | 2001-09-09 01:56:40 |", "slot_limited began", "| no scrapes |", "| 6 | 5 | 109 |",
		`cache_dtype="fp8"`, `size="16"`, "another replica or shard")
	requireNone(t, text, "hunter", "10.9.8", "456789", "worker-", "gpu7", "rack-", "127.0.0.1")
}

func TestAnEnginesTextStaysText(t *testing.T) {
	text := reportOn(t, "", load(`model_name="a|b <img src=x> [c](d) @all \n`+"```\x1b"+`"`, 1, 0, 9))
	testbed.Contains(t, text, `| Model | a\|b \<img src=x\> \[c\](d) \@all`)
	if fences := strings.Count(text, "\n```"); fences != 2 || strings.Contains(text, "\x1b") {
		t.Errorf("%d fences in %q", fences, text)
	}
}

func TestAPageIsCutToFitAnIssue(t *testing.T) {
	for shards, leftOut := range map[int]string{1: "without help texts<", 4: "help texts and buckets", 64: "which were too long"} {
		body := enginesim.VLLM("0.18.0", "m", shards).Page()
		read, err := page.Read(body, nil, 1e6)
		testbed.Must(t, err)
		text, without := newRedactor(nil, nil).pageText(read)
		testbed.Contains(t, "without "+without+"<", leftOut)
		if again, err := page.Read([]byte(text), nil, 1e6); err != nil || again.BadLines > 0 || len(text) > longestPage {
			t.Errorf("%d shards gave %d bytes, which read as %v", shards, len(text), err)
		}
	}
}
