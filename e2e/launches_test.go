//go:build e2e

package e2e

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// selfSigned returns the paths of a certificate for an IP address, and of its key.
func selfSigned(t *testing.T, ip string) (certificate, key string) {
	dir := t.TempDir()
	runIn(t, dir, "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=engine",
		"-addext", "subjectAltName=IP:"+ip, "-out", "tls.crt", "-keyout", "tls.key")
	return filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
}

func TestDiscoverLlamaHoweverItIsStarted(t *testing.T) {
	testbed.Isolated(t, func(t *testing.T) {
		startBystander(t, "127.0.0.1:9931")
		exporter := testbed.StartExporter(t, "--discover")
		certificate, key := selfSigned(t, "10.0.0.1")
		socket := filepath.Join(readableDir(t), "chat.sock")
		testbed.StartLlamaProcess(t, "llama-server")
		testbed.StartLlamaProcess(t, "/opt/llama/llama-server-4f2a9c1", "--port", "9503")
		testbed.StartLlamaProcess(t, "llama-server", "--port", "9504", "--api-prefix", "/llm", "--ssl-cert-file", certificate, "--ssl-key-file", key)
		testbed.StartLlamaProcess(t, "llama-server", "--host", socket)
		names := []string{"llama.cpp:8080", "llama.cpp:9503", "llama.cpp:9504", "llama.cpp@" + socket}
		testbed.Eventually(t, time.Minute, func() error {
			return exporter.AwaitTargets(t, names...).Select("gpustack:max_running_requests", "model_name=tiny.gguf").Count(len(names))
		})

		both := testbed.StartExporter(t, "--discover", "--target", "mine=unix://"+socket)
		both.AwaitTargets(t, append(names[:3], "mine")...)
	})
}

func TestDiscoverTheModelsOfARouter(t *testing.T) {
	testbed.Isolated(t, func(t *testing.T) {
		models := t.TempDir()
		for _, name := range []string{"tiny.gguf", "spare.gguf"} {
			testbed.WriteFile(t, models, name, string(testbed.TinyModel()))
		}
		router := testbed.StartLlamaWith(t, "127.0.0.1:4000", "--models-dir", models, "--metrics", "-c", "512")
		exporter := testbed.StartExporter(t, "--discover")
		testbed.Must(t, exporter.AwaitTargets(t, "llama.cpp:4000").Select(upFamily).Is(1))

		testbed.Must(t, router.Complete(9))
		time.Sleep(4 * time.Second) // The next scan must not take the router's child for an engine of its own.
		page := exporter.AwaitTargets(t, "llama.cpp:4000", "llama.cpp:4000/tiny")
		testbed.Must(t, page.Select("gpustack:generation_tokens_total", "model_name=tiny").Is(9))

		_, _, err := testbed.Request("POST", "http://"+router.Address+"/models/unload", `{"model": "tiny"}`, nil)
		testbed.Must(t, err)
		testbed.Must(t, exporter.AwaitTargets(t, "llama.cpp:4000").Select(upFamily).Is(1))
	})
}

func TestDiscoverAnEngineThatAManagerEnds(t *testing.T) {
	testbed.Isolated(t, func(t *testing.T) {
		// A shell under llama-swap's name stands in for it.
		model := testbed.WriteFile(t, t.TempDir(), "tiny.gguf", string(testbed.TinyModel()))
		manager := exec.Command("sh", "-c", `for port in 5800 5801; do llama-server -m "$0" --metrics -c 512 --port $port & read swap; kill $!; done`, model)
		manager.Args[0], manager.SysProcAttr = "llama-swap", &syscall.SysProcAttr{Setpgid: true}
		swap, err := manager.StdinPipe()
		testbed.Must(t, err)
		process := testbed.Start(t, manager)
		exporter := testbed.StartExporter(t, "--discover")
		testbed.Must(t, exporter.AwaitTargets(t, "llama.cpp:5800").Select("inference_exporter_target_on_demand").Is(1))

		_, err = swap.Write([]byte("\n"))
		testbed.Must(t, err)
		exporter.AwaitTargets(t, "llama.cpp:5801")

		testbed.Must(t, syscall.Kill(-process.PID(), syscall.SIGKILL))
		testbed.Eventually(t, time.Minute, func() error {
			page := exporter.Scrape(t)
			return errors.Join(page.Select(upFamily).Is(0), page.Select("inference_exporter_target_on_demand").Count(0))
		})
	})
}

func TestTopListsALoadingEngineAndReportReadsItsLaunch(t *testing.T) {
	testbed.Isolated(t, func(t *testing.T) {
		// A shell with that name runs the script named serve, which never listens.
		dir := t.TempDir()
		testbed.WriteFile(t, dir, "serve", "while sleep 1; do :; done")
		testbed.Start(t, &exec.Cmd{Path: "/bin/sh", Args: []string{"ollama", "serve"}, Dir: dir})
		result := testbed.Run(t, "", "top", "--once", "--window=1s")
		if testbed.Contains(t, result.Stdout, "1 engine: 1 unknown", "loading", "does not listen on port 11434 yet"); result.Code != 0 {
			t.Errorf("got %+v", result)
		}

		testbed.StartLlamaProcess(t, "llama-server", "--port", "9503", "--threads", "1", "--slot-save-path", t.TempDir())
		testbed.StartExporter(t, "--discover").AwaitTargets(t, "llama.cpp:9503")
		result = testbed.Run(t, "", "report", "llama.cpp:9503")
		testbed.Contains(t, result.Stdout, "## llama.cpp", "--threads=1", "llamacpp:requests_processing")
		if strings.Contains(result.Stdout, "slot-save-path") || strings.Contains(result.Stdout, "9503") {
			t.Errorf("the report has more than it may:\n%s", result.Stdout)
		}
	})
}
