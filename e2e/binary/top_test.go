package binary

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/enginesim"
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
	t.Run("none", func(t *testing.T) {
		t.Parallel()
		requireExit(t, testbed.Run(t, "", "top", "--demo"), 0, "4 engines: 4 healthy (simulated", "None.")
	})
	findings := map[string]string{
		"stall": "no_progress", "errors": "failing", "overload": "_limited", "gpu-fault": "gpu_fault", "crash-loop": "crash_loop", "slow-decoding": "slow_decoding",
	}
	for _, incident := range enginesim.Incidents {
		t.Run(incident.Name, func(t *testing.T) {
			t.Parallel()
			if findings[incident.Name] == "" {
				t.Fatal("no finding is listed for it")
			}
			requireExit(t, testbed.Run(t, "", "top", "--incident", incident.Name), 1, "3 healthy", findings[incident.Name]+" on simulated-vllm-dp2 since")
		})
	}
}

func TestTopSaysWhatItCannotTell(t *testing.T) {
	t.Parallel()
	ollama := testbed.StartEngine(t, "", "")
	ollama.Handle("/metrics", nil)
	ollama.Serve("/api/ps", `{"models": [{"name": "qwen3", "size": 9, "size_vram": 9}]}`)
	idle := testbed.StartEngine(t, strings.Replace(hungPage, "} 2", "} 0", 1), "0.11.0")
	requireExit(t, testbed.Run(t, "", "top", "--window=1s", "--target=ollama="+ollama.URL, "--target=idle="+idle.URL, "--target=twin="+idle.URL), 0,
		"2 engines: 2 unknown", "None, but the health of 2 engines is unknown", "ollama  The exporter has no figure for its load",
		"--enable-server-load-tracking", "The target twin is left out because idle has the same URL")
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
		"an exporter and a target": {"--exporter=a:1 --target=b:1", "cannot be used with --target"},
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
	sleeper := exporter.Get(t, "/explain?target=asleep")
	if testbed.Contains(t, sleeper, "there are no samples: asking for its metrics would wake it"); strings.Contains(sleeper, `id="missing"`) {
		t.Error("a page that was not asked for is said to lack families")
	}
	testbed.Contains(t, exporter.Get(t, "/explain?target=dead"), "There are no samples while the target is down", "connection refused")
	testbed.Contains(t, exporter.Get(t, "/explain?target=limited"), "from the target&#39;s max_running_requests</small>", "Notes on vLLM")
}

func TestPagesBlameTheRightThing(t *testing.T) {
	t.Parallel()
	loading := httptest.NewServer(testbed.Reply(http.StatusServiceUnavailable, `{"error": {"message": "Loading model"}}`))
	defer loading.Close()
	asleep := testbed.StartEngine(t, "", "")
	asleep.Serve("/props", `{"is_sleeping": true}`)
	engine, dir := testbed.StartEngine(t, hungPage, "0.11.0"), t.TempDir()
	exporter := testbed.StartExporter(t,
		"--mappings.file", testbed.WriteFile(t, dir, "mine.yaml", "runtimes: [{name: vLLM, metrics: {num_requests_running: []}}]"),
		"--config.file", testbed.WriteFile(t, dir, "config.yml", fmt.Sprintf(
			"targets: [{name: loading, url: %q}, {name: asleep, url: %q}, {name: a, url: %[3]q, gpus: [0]}, {name: b, url: %[3]q}]", loading.URL, asleep.URL, engine.URL)))
	exporter.Scrape(t)
	overview, target := exporter.Get(t, "/"), exporter.Get(t, "/?target=a")
	testbed.Contains(t, overview, "(status): /metrics: HTTP 503", "The target b is left out because a has the same URL", "no source of GPU readings")
	testbed.Contains(t, target, "turned off in "+dir, "The family num_requests_running is turned off in")
	testbed.Contains(t, exporter.Get(t, "/api/v1/status"), "The target b is left out")
	for page, wrong := range map[string]string{overview: "/prometheus/metrics", target: "It does not report how many", exporter.Get(t, "/?target=asleep"): "is mapped"} {
		if strings.Contains(page, wrong) {
			t.Errorf("a page says %q", wrong)
		}
	}
}
