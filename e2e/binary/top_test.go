package binary

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const hungPage = "vllm:num_requests_running{model_name=\"m\"} 2\nvllm:num_requests_waiting 0\nvllm:prompt_tokens_total 9\n"

func requireExit(t *testing.T, result testbed.Result, code int, texts ...string) {
	t.Helper()
	if result.Code != code {
		t.Errorf("got %+v, want exit code %d", result, code)
	}
	testbed.Contains(t, result.Stdout+result.Stderr, texts...)
}

func TestTopNamesEachOfTheDemosIncidents(t *testing.T) {
	t.Parallel()
	// Slow decoding has an alert, but no finding.
	for incident, want := range map[string]string{"": "None.", "stall": "no_progress on", "errors": "failing on", "overload": "_limited on",
		"gpu-fault": "gpu_fault on"} {
		t.Run(incident, func(t *testing.T) {
			t.Parallel()
			if incident == "" {
				requireExit(t, testbed.Run(t, "", "top", "--demo"), 0, "4 engines: 4 healthy (simulated", want)
			} else {
				requireExit(t, testbed.Run(t, "", "top", "--incident", incident), 1, "3 healthy", want+" simulated-vllm-dp2")
			}
		})
	}
}

func TestTopOnce(t *testing.T) {
	t.Parallel()
	engine := testbed.StartEngine(t, hungPage, "0.11.0")
	t.Run("text has no escape sequence off a terminal", func(t *testing.T) {
		result := testbed.Run(t, "", "top", "--window=1s", "--target=qwen="+engine.URL)
		requireExit(t, result, 1, "1 engine: 1 critical", "no_progress on qwen", "It holds 2 requests")
		if strings.Contains(result.Stdout, "\x1b") || result.Stderr != "" {
			t.Errorf("got %q and %q", result.Stdout, result.Stderr)
		}
	})
	t.Run("an engine that never answers is down, and the others are still judged", func(t *testing.T) {
		silent := testbed.StartEngine(t, "", "")
		silent.Handle("/metrics", testbed.Hang)
		result := testbed.Run(t, "", "top", "--once", "--window=2s", "--target=qwen="+engine.URL, "--target=silent="+silent.URL+"/metrics")
		requireExit(t, result, 1, "no_progress on qwen", "down on silent", "timeout")
	})
	t.Run("a running exporter's view", func(t *testing.T) {
		exporter := testbed.StartExporter(t, "--target=qwen="+engine.URL)
		requireExit(t, testbed.Run(t, "", "top", "--output=json", "--exporter", exporter.URL("/metrics")), 1, `"code": "no_progress"`)
	})
	for name, c := range map[string]struct{ args, want string }{
		"a window too short":       {"--demo --window=1ms", "--window must be from 1 s to 10 min"},
		"an exporter and a target": {"--exporter=a:1 --target=b:1", "goes without --target"},
		"an engine as exporter":    {"--exporter=" + engine.URL, "For an engine, use --target"},
		"an exporter that is down": {"--exporter=http://me:hunter2@" + testbed.FreeAddress(t), "connection refused"},
		"a missing config":         {"--config.file=missing.yml", "missing.yml"},
	} {
		t.Run(name, func(t *testing.T) {
			result := testbed.Run(t, "", strings.Fields("top --once "+c.args)...)
			if requireExit(t, result, 2, c.want); strings.Contains(result.Stderr, "hunter2") {
				t.Errorf("the password is shown: %s", result.Stderr)
			}
		})
	}
	t.Run("with nothing found it says where it looked", func(t *testing.T) {
		dir := t.TempDir()
		testbed.WriteFile(t, dir, "engines.yml", "- targets: ['not a url']")
		config := testbed.WriteFile(t, dir, "config.yml", "file_sd: {files: [engines.yml]}")
		requireExit(t, testbed.Run(t, "", "top", "--config.file", config), 2, "No engine was found", "file_sd", "engines.yml", "--target")
	})
}

func TestViewersShareTheirScrapes(t *testing.T) {
	t.Parallel()
	engine := testbed.StartEngine(t, hungPage, "0.11.0")
	exporter := testbed.StartExporter(t, "--target="+engine.URL+"/metrics")
	began := time.Now()
	var viewers sync.WaitGroup
	for range 5 {
		viewers.Go(func() {
			for report := (live.Report{}); !report.HasFindings() && time.Since(began) < time.Minute; time.Sleep(50 * time.Millisecond) {
				body, err := testbed.Get(exporter.URL("/api/v1/live"))
				if err != nil || json.Unmarshal([]byte(body), &report) != nil {
					t.Errorf("got %s, %v", body, err)
					return
				}
			}
		})
	}
	viewers.Wait()
	testbed.Contains(t, exporter.Get(t, "/"), "no_progress")
	if scrapes, most := strings.Count(engine.Requests(), "/metrics"), 1+int(time.Since(began).Seconds()/2); scrapes > most {
		t.Errorf("%d scrapes, where at most %d were due", scrapes, most)
	}
	time.Sleep(3 * time.Second)
	if asked := engine.Requests(); asked != "" {
		t.Errorf("with no viewer, the engine was asked for %s", asked)
	}
}

func TestPagesSayWhatIsWrongWithSourcesAndSleepers(t *testing.T) {
	t.Parallel()
	asleep := testbed.StartEngine(t, "", "")
	asleep.Serve("/props", `{"is_sleeping": true, "total_slots": 2}`)
	gpus := testbed.StartEngine(t, "", "")
	gpus.Handle("/metrics", testbed.Reply(http.StatusForbidden, ""))
	exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", fmt.Sprintf(`
targets:
- {name: asleep, url: %q, runtime: llama.cpp}
- {name: dead, url: %q}
- {name: limited, url: %q, max_running_requests: 7}
gpus: {url: %q}`, asleep.URL, testbed.FreeAddress(t), testbed.StartEngine(t, hungPage, "").URL, gpus.URL)))
	exporter.Scrape(t)
	testbed.Contains(t, exporter.Get(t, "/"), "gpus is failing", "403", "1 of 3 up", "<b>1</b> asleep", "2/7")
	testbed.Contains(t, exporter.Get(t, "/explain?target=asleep"), "there are no samples: asking for its metrics would wake it")
	testbed.Contains(t, exporter.Get(t, "/explain?target=dead"), "There are no samples while it is down", "connection refused")
	testbed.Contains(t, exporter.Get(t, "/explain?target=limited"), "from the target&#39;s max_running_requests</small>", "Notes on vLLM")
}
