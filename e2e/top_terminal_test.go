//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// terminal is a tmux of 80 by 24 in which top runs. When top has ended, it says whether the terminal is as it was.
type terminal struct {
	t   *testing.T
	dir string
}

func startTop(t *testing.T, environment, args string) terminal {
	// t.TempDir holds the test's name, which can make a socket's path too long.
	dir, err := os.MkdirTemp("", "tmux")
	testbed.Must(t, err)
	term := terminal{t, dir}
	script := testbed.WriteFile(t, dir, "run", fmt.Sprintf(`echo earlier output; before=$(stty -g)
sh -c 'echo $$ >%s/pid; exec env -u NO_COLOR %s %s top %s'; code=$?
test "$(stty -g)" = "$before" && echo "exit $code, restored"
sleep 600`, dir, environment, testbed.Binary(t), args))
	term.tmux("new-session", "-d", "-x", "80", "-y", "24", "sh "+script)
	t.Cleanup(func() {
		term.tmux("kill-server")
		testbed.Must(t, os.RemoveAll(dir))
	})
	return term
}

func (term terminal) tmux(args ...string) string {
	term.t.Helper()
	options := []string{"-u", "-f", os.DevNull, "-S", filepath.Join(term.dir, "socket")}
	output, err := exec.Command("tmux", append(options, args...)...).CombinedOutput()
	if err != nil {
		term.t.Fatalf("tmux %v: %v: %s", args, err, output)
	}
	return string(output)
}

func (term terminal) await(patterns ...string) {
	term.t.Helper()
	testbed.Eventually(term.t, time.Minute, func() error {
		screen := term.tmux("capture-pane", "-p")
		for _, pattern := range patterns {
			if !regexp.MustCompile(pattern).MatchString(screen) {
				return fmt.Errorf("the screen lacks %s:\n%s", pattern, screen)
			}
		}
		return nil
	})
}

func (term terminal) hasColor() bool {
	return regexp.MustCompile(`\x1b\[[0-9;]*3[1-6]m`).MatchString(term.tmux("capture-pane", "-p", "-e"))
}

func (term terminal) requireRestored() {
	term.t.Helper()
	term.await(`earlier output\n+exit 0, restored`)
	if got := term.tmux("display-message", "-p", "alternate #{alternate_on}, cursor #{cursor_flag}"); got != "alternate 0, cursor 1\n" {
		term.t.Errorf("the terminal is left with %s", got)
	}
}

func TestTopInATerminal(t *testing.T) {
	t.Parallel()
	t.Run("the demo, by its keys", func(t *testing.T) {
		term := startTop(t, "", "--incident stall")
		term.await(`> simulat\S+vllm-dp2 +stalled`, `no_progress on simulated-vllm-dp2`)
		term.await(`STATE +FULL +RUN +WAIT +KV +TOK/S +TTFT +ITL +ERR +GPU +TREND`, `▁`, `about \d+% full`)
		if !term.hasColor() {
			t.Error("there is no color")
		}
		term.tmux("send-keys", "Enter")
		term.await(`SHARD +RUN`, `esc back`)
		term.tmux("send-keys", "Left", "/", "tgi", "Enter", "p")
		term.await(`> simulated-tgi .*\n\n`, `PAUSED`)
		term.tmux("resize-window", "-x", "140", "-y", "40")
		term.await(`RUNTIME +MODEL`, `HELD BY`, `─{130}`)
		term.tmux("resize-window", "-x", "80", "-y", "24")
		term.tmux("send-keys", "?")
		term.await(`Mean time to first token`)
		term.tmux("send-keys", "q")
		term.requireRestored()
	})

	t.Run("with NO_COLOR, and an engine that sends escape sequences", func(t *testing.T) {
		engine := testbed.StartEngine(t, "vllm:num_requests_running{model_name=\"a\x1b]2;taken\a\x1b[31mz\"} 1\n", "0.11.0")
		term := startTop(t, "NO_COLOR=yes", "--target "+engine.URL)
		term.await(` unknown `)
		term.tmux("send-keys", "Enter")
		term.await(`a�\]2;taken��\[31mz`)
		if title := term.tmux("display-message", "-p", "#{pane_title}"); term.hasColor() || strings.Contains(title, "taken") {
			t.Errorf("the title is %q, and the screen %q", title, term.tmux("capture-pane", "-p", "-e"))
		}
		term.tmux("send-keys", "C-c")
		term.requireRestored()
	})

	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT} {
		t.Run("ended by "+signal.String(), func(t *testing.T) {
			term := startTop(t, "", "--demo")
			term.await(`4 engines`)
			pid, err := strconv.Atoi(strings.TrimSpace(testbed.ReadFile(t, term.dir, "pid")))
			testbed.Must(t, err)
			testbed.Must(t, syscall.Kill(pid, signal))
			term.requireRestored()
		})
	}
}

func TestBareTopFindsThisHostsEngines(t *testing.T) {
	testbed.Isolated(t, func(t *testing.T) {
		nothing := testbed.Run(t, "", "top")
		if testbed.Contains(t, nothing.Stdout, "No engine was found", "processes in /proc", "docker", "--target"); nothing.Code != 2 {
			t.Errorf("with nothing found it exits with %d", nothing.Code)
		}
		testbed.StartLlama(t, testbed.FreeAddress(t))
		if found := requireVerdict(t, nil, "--window=1s"); found.Runtime != "llama.cpp" || found.Load() != "0/2" {
			t.Errorf("it found %+v", found)
		}
	})
}

func TestTopWithAnExportersConfigChangesNothing(t *testing.T) {
	t.Parallel()
	server := gpustacktest.Start(t, gpustacktest.V22)
	engine := testbed.ServeOn(t, "127.0.0.1", testbed.MarkedEngine("/metrics", 0))
	runOnWorker(server, gpustacktest.Model{ID: 1, Name: "qwen", Backend: "vLLM"}, engine)
	daemon := testbed.StartEngine(t, "", "")
	config := gpustackConfig(server, "write_version: true") +
		fmt.Sprintf("cleanup: {mode: delete, docker: {host: 'tcp://%s', exclusive: true}}", daemon.Listener.Addr())
	config = "--config.file=" + testbed.WriteFile(t, t.TempDir(), "config.yml", config)

	var report live.Report
	result := testbed.Run(t, "", "top", "--output=json", "--window=2s", config)
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || len(report.Targets) != 1 || report.Targets[0].Version != "0.11.0" {
		t.Fatalf("got %+v: %v", result, err)
	}
	if writes, asked := server.Requests(http.MethodPut, "/"), daemon.Requests(); len(writes) > 0 || asked != "" {
		t.Fatalf("top wrote %v, and asked Docker for %q", writes, asked)
	}

	// The same config makes an exporter do both.
	exporter, asked := testbed.StartExporter(t, config), ""
	testbed.Eventually(t, time.Minute, func() error {
		exporter.Scrape(t)
		if asked += daemon.Requests(); asked == "" || len(server.Requests(http.MethodPut, "/")) == 0 {
			return fmt.Errorf("the exporter has asked Docker for %q, and may not have written", asked)
		}
		return nil
	})
}
