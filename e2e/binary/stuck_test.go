package binary

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/platform/proc/proctest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestAStuckProcessEndsNeitherDiscoveryNorACleanStop(t *testing.T) {
	t.Parallel()
	processes := proctest.New(t)
	processes.Start(proctest.Process{PID: 10, Command: "python train.py"})
	processes.Block(10, "cmdline")
	config := testbed.WriteFile(t, t.TempDir(), "config.yml", fmt.Sprintf("processes: {proc_path: %q}", processes.Path))
	exporter := testbed.StartExporter(t, "--config.file", config)
	exporter.AwaitText(t, "/api/v1/status", "process 10")
	awaitUp(t, exporter, startProcess(t, processes, proctest.Process{PID: 11}, testbed.MarkedEngine("/metrics", 1)), 1)
	if code := exporter.Stop(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestAStuckReloadDoesNotHoldUpAStop(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, dir, "config.yml", "{}"))
	pipe := dir + "/token"
	testbed.Must(t, syscall.Mkfifo(pipe, 0o600))
	testbed.WriteFile(t, dir, "config.yml", "registration: {token_file: token}")
	exporter.Signal(syscall.SIGHUP)
	// This succeeds once the exporter reads the pipe, which then waits for us to write.
	testbed.Eventually(t, patience, func() error {
		writer, err := syscall.Open(pipe, syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
		if err == nil {
			t.Cleanup(func() { syscall.Close(writer) })
		}
		return err
	})
	if code := exporter.Stop(); code != 0 {
		t.Errorf("exit code %d", code)
	}
	testbed.Must(t, exporter.Logged("work that is stuck"))
}

func TestClientsThatNeverReadDoNotCostPrometheusItsScrape(t *testing.T) {
	t.Parallel()
	exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", "scrape: {timeout: 1m}"),
		"--target=wide="+startWideEngine(t).URL, "--target=well="+testbed.StartEngine(t, busyPage, "").URL)
	const turns = 40
	for range turns {
		_, err := ask(t, exporter, "/metrics/raw").Read(make([]byte, 1))
		testbed.Must(t, err)
	}
	for range 2 * turns {
		ask(t, exporter, "/metrics/raw")
	}
	for _, route := range []string{"/metrics", "/metrics/raw?name[]=vllm:num_requests_running"} {
		// Left alone, the stalled clients would keep their turns for 30 s.
		status, body, err := testbed.Request(http.MethodGet, exporter.URL(route), "", within("20"))
		if err != nil || status != http.StatusOK || !strings.Contains(body, `num_requests_running{model_instance_name="well",runtime="vLLM"} 3`) {
			t.Errorf("%s: %d %.200s %v", route, status, body, err)
		}
	}
}

func TestIdleClientsLeaveFilesForTheEngines(t *testing.T) {
	t.Parallel()
	for name, sent := range map[string]string{
		"silent":         "",
		"half a request": "GET /metrics HTTP/1.1\r\n",
		"kept alive":     "GET /-/healthy HTTP/1.1\r\nHost: exporter\r\n\r\n",
		"half a body":    "POST /-/reload HTTP/1.1\r\nHost: exporter\r\nContent-Length: 9\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			engine := testbed.StartEngine(t, busyPage, "")
			exporter := testbed.StartExporterCommand(t,
				exec.Command("sh", "-c", `ulimit -n 128 && exec "$@"`, "sh", testbed.Binary(t), "--target", engine.URL))
			for range 140 {
				conn, err := net.Dial("tcp", exporter.Address)
				testbed.Must(t, err)
				defer conn.Close()
				fmt.Fprint(conn, sent)
			}
			page := exporter.Scrape(t)
			testbed.Must(t, page.Select("gpustack:num_requests_running").Is(3))
			// Without a limit on clients, the scrape would only get through once the idle ones had timed out.
			if open := page.Select("process_open_fds").Sum(); open < 40 || open > 64 {
				t.Errorf("%v files are open, want the clients' share of 48 and a few more", open)
			}
		})
	}
}
