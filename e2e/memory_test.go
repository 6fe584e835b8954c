//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const mebibyte = 1 << 20

// prioritisedSGLang serves a page of about this size, with a series for each priority, and gains one on every scrape.
func prioritisedSGLang(t *testing.T, priorities, size int) string {
	const families = 2
	padding := strings.Repeat("x", max(size/priorities/families-90, 0))
	var page strings.Builder
	for _, family := range [families]string{"sglang:prompt_tokens_total", "sglang:generation_tokens_total"} {
		for priority := range priorities {
			fmt.Fprintf(&page, "%s{engine_type=\"unified\",model_name=\"m\",pool=%q,priority=\"%d\"} 1.0\n", family, padding, priority)
		}
	}
	fmt.Fprintf(&page, "sglang:num_running_reqs{engine_type=\"unified\",model_name=\"m\",priority=\"\"} %d\n", priorities)
	body := []byte(page.String())
	var scrapes atomic.Int64
	engine := testbed.StartEngine(t, "", "0.5.18")
	engine.Handle("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(body)
		for gained := range scrapes.Add(1) {
			fmt.Fprintf(w, "sglang:num_running_reqs{engine_type=\"unified\",model_name=\"m\",priority=\"-%d\"} 0\n", gained)
		}
	})
	return engine.URL
}

func memoryConfig(t *testing.T, urls []string) string {
	config := "scrape: {timeout: 50s}\ntargets:\n"
	for i, url := range urls {
		config += fmt.Sprintf("- {name: t%d, url: %q}\n", i, url)
	}
	return testbed.WriteFile(t, t.TempDir(), "config.yml", config)
}

func peakRSS(t *testing.T, pid int) uint64 {
	t.Helper()
	process, err := procfs.NewProc(pid)
	testbed.Must(t, err)
	status, err := process.NewStatus()
	testbed.Must(t, err)
	t.Logf("peak RSS: %d MiB", status.VmHWM/mebibyte)
	return status.VmHWM
}

func requirePeakBelow(t *testing.T, exporter *testbed.Exporter, mebibytes uint64) {
	t.Helper()
	if peak := peakRSS(t, exporter.PID()); peak >= mebibytes*mebibyte {
		t.Errorf("the peak RSS is %d MiB", peak/mebibyte)
	}
}

func TestLargePagesThatKeepChangingStayWithinMemory(t *testing.T) {
	t.Parallel()
	const engines, priorities = 8, 20_000
	var urls []string
	for range engines {
		urls = append(urls, prioritisedSGLang(t, priorities, 5*mebibyte))
	}
	exporter := testbed.StartExporter(t, "--config.file", memoryConfig(t, urls))
	for range 8 {
		page := exporter.Scrape(t)
		for i := range engines {
			target := fmt.Sprint("model_instance_name=t", i)
			testbed.Must(t, errors.Join(page.Select("gpustack:num_requests_running", target).Is(priorities),
				page.Select("gpustack:generation_tokens_total", target).Is(priorities)))
		}
	}
	requirePeakBelow(t, exporter, 256)
}

func TestManyScrapersStayWithinMemory(t *testing.T) {
	t.Parallel()
	const engines, scrapers = 160, 100
	page := string(enginesim.VLLM("0.18.0", "m", 1).Page())
	var urls []string
	for range engines {
		urls = append(urls, testbed.StartEngine(t, page, "0.18.0").URL)
	}
	exporter := testbed.StartExporter(t, "--config.file", memoryConfig(t, urls))
	exporter.AwaitText(t, "/metrics?target=t0", `runtime_version="0.18.0"`)
	_, line, _ := strings.Cut(exporter.Get(t, "/metrics?target=t0"), "\ngpustack:generation_tokens_total{")
	line, _, _ = strings.Cut(line, "\n")

	var running sync.WaitGroup
	for range scrapers {
		running.Go(func() {
			for range 2 {
				body, err := testbed.Get(exporter.URL("/metrics"))
				if err != nil || !strings.Contains(body, line) || strings.Count(body, "\ngpustack:generation_tokens_total{") != engines {
					t.Errorf("a page of %d bytes is not whole: %v", len(body), err)
				}
			}
		})
	}
	running.Wait()
	requirePeakBelow(t, exporter, 256)
}

// cappedDocker has an image of the exporter.
type cappedDocker struct{ *testbed.Docker }

func startCappedDocker(t *testing.T) cappedDocker {
	root := t.TempDir()
	buildStatic(t, root)
	docker := testbed.StartDocker(t)
	docker.Import(t, "capped", root)
	return cappedDocker{docker}
}

// buildStatic puts a binary that needs no library, as the image has, in a folder.
func buildStatic(t *testing.T, folder string) {
	build := exec.Command("go", "build", "-trimpath", "-o", filepath.Join(folder, "inference_exporter"), ".")
	build.Dir, build.Env = testbed.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// cappedExporter runs in a container, whose cgroup has a memory limit and no swap.
type cappedExporter struct {
	*testbed.Exporter
	docker    cappedDocker
	container string
}

func (d cappedDocker) start(t *testing.T, limit, config string, dockerFlags ...string) cappedExporter {
	container := fmt.Sprint("capped-", time.Now().UnixNano())
	run := []string{"run", "--name", container, "--network=host", "--memory=" + limit, "--memory-swap=" + limit, "--volume", config + ":/config.yml:ro"}
	cmd := d.Command(slices.Concat(run, dockerFlags, []string{"capped", "/inference_exporter", "--config.file=/config.yml"})...)
	return cappedExporter{testbed.StartExporterCommand(t, cmd), d, container}
}

// requireAlive also logs the peak RSS.
func (e cappedExporter) requireAlive(t *testing.T) (peakBytes uint64) {
	t.Helper()
	state := strings.Fields(e.docker.Run(t, "inspect", "--format={{.State.Running}} {{.State.OOMKilled}} {{.State.Pid}}", e.container))
	if state[0] != "true" || state[1] != "false" {
		t.Fatalf("running: %s; killed for memory: %s", state[0], state[1])
	}
	pid, err := strconv.Atoi(state[2])
	testbed.Must(t, err)
	return peakRSS(t, pid)
}

func TestUnderARealMemoryCap(t *testing.T) {
	t.Parallel()
	docker := startCappedDocker(t)
	urls := []string{testbed.StartEngine(t, "vllm:num_requests_running 3\n", "").URL}
	for range 4 {
		urls = append(urls, prioritisedSGLang(t, 90_000, 23*mebibyte))
	}
	exporter := docker.start(t, "512m", memoryConfig(t, urls))
	requireServed := func(t *testing.T) {
		page := exporter.Scrape(t)
		running := page.Select("gpustack:num_requests_running")
		served := len(running) - 1
		testbed.Must(t, running.Select("gpustack:num_requests_running", "model_instance_name=t0").Is(3))
		if served == 0 || served == 4 || running.Sum() != float64(3+served*90_000) {
			t.Errorf("want some of the large pages served and some refused, got %v", running)
		}
		exporter.requireAlive(t)
	}
	t.Run("pages that do not all fit", func(t *testing.T) {
		for range 4 {
			requireServed(t)
		}
		testbed.Must(t, exporter.Scrape(t).Select("go_gc_gomemlimit_bytes").Is(512*mebibyte*9/10))
		testbed.Contains(t, exporter.Get(t, "/api/v1/status"), `"reason": "too_large"`, "over the memory budget, which is 276 MiB")
	})
	t.Run("readers of the raw page that stall", func(t *testing.T) {
		for range 30 {
			conn, err := net.Dial("tcp", exporter.Address)
			testbed.Must(t, err)
			defer conn.Close()
			fmt.Fprint(conn, "GET /metrics/raw HTTP/1.1\r\nHost: exporter\r\n\r\n")
			time.Sleep(500 * time.Millisecond) // So that they hold the pages of many scrapes.
		}
		requireServed(t)
	})
}
