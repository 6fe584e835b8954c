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
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const (
	upFamily         = "inference_exporter_target_up"
	unreadableFamily = "inference_exporter_target_unreadable"
	restartsFamily   = "inference_exporter_target_restarts_total"
	engineKey        = "sk-CANARY"
)

func named(target string) string { return "model_instance_name=" + target }

// startBystander serves on an address until stop is called or the test ends. Any request fails the test.
func startBystander(t *testing.T, address string) (stop func()) {
	t.Helper()
	var listener net.Listener
	testbed.Eventually(t, time.Minute, func() (err error) { // An engine that was just killed may still have it.
		listener, err = net.Listen("tcp", address)
		return err
	})
	server := &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the bystander at %s was asked for %s", address, r.URL)
	})}
	go func() { _ = server.Serve(listener) }()
	stop = func() { server.Close() }
	t.Cleanup(stop)
	return stop
}

// awaitHealth waits until a target is up or down, with this many restarts.
func awaitHealth(t *testing.T, exporter *testbed.Exporter, target string, up, restarts float64) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error {
		page := exporter.Scrape(t)
		return errors.Join(page.Select(upFamily, named(target)).Is(up), page.Select(restartsFamily, named(target)).Is(restarts))
	})
}

// startDecoy runs a process that only has a command line, and that goes on until the test ends.
func startDecoy(t *testing.T, command ...string) {
	t.Helper()
	cmd := exec.Command("sh", "-c", "read line")
	cmd.Args = append(cmd.Args, command...)
	_, err := cmd.StdinPipe()
	testbed.Must(t, err)
	testbed.Start(t, cmd)
}

func pidNamed(t *testing.T, title string) int {
	t.Helper()
	processes, err := procfs.AllProcs()
	testbed.Must(t, err)
	for _, p := range processes {
		if args, _ := p.CmdLine(); len(args) > 0 && strings.HasPrefix(args[0], title) {
			return p.PID
		}
	}
	t.Fatalf("no process is called %s", title)
	return 0
}

func TestDiscoverProcesses(t *testing.T) {
	testbed.Isolated(t, func(t *testing.T) {
		for _, port := range []string{"8000", "8080", "11434"} {
			startBystander(t, "127.0.0.1:"+port)
		}
		startDecoy(t, "vllm", "serve", "--port", "8000")
		const gpus = "index, uuid, power.draw [W]\n0, GPU-a, 300\n1, GPU-b, 70\n"
		smi := testbed.NewNvidiaSMI(t, gpus, "")
		exporter := smi.StartExporter(t, "--discover", "--log.level=debug")

		vllm := testbed.StartVLLM(t, testbed.VLLMOptions{Config: "max-num-seqs: 3\nhf-token: " + engineKey, APIKey: engineKey})
		llama, ollama := testbed.StartLlama(t, testbed.FreeAddress(t)), testbed.StartOllama(t, "HF_TOKEN="+engineKey)
		ollama.Load(t, "tiny", 256)
		smi.Print(gpus, fmt.Sprintf("GPU-b, %d, 100\n", pidNamed(t, "VLLM::EngineCore")))
		nameOf := func(runtime, address string) string { return runtime + ":" + strconv.Itoa(portOf(address)) }
		vllmName, llamaName, ollamaName := nameOf("vllm", vllm.Address), nameOf("llama.cpp", llama.Address), nameOf("ollama", ollama.Address)

		t.Run("each is found once, with its flags and its GPU", func(t *testing.T) {
			exporter.AwaitTargets(t, llamaName, ollamaName, vllmName)
			testbed.Eventually(t, time.Minute, func() error {
				page := exporter.Scrape(t)
				return errors.Join(
					page.Select("gpustack:max_running_requests", named(vllmName), "runtime=vLLM").Is(3),
					page.Select("gpustack:instance_gpu_share_ratio", named(vllmName), "gpu=1", "method=process").Is(1),
					page.Select("gpustack:max_running_requests", named(llamaName), "model_name=tiny").Is(2),
					page.Select("gpustack:max_context_tokens", named(ollamaName)).Is(256))
			})
		})

		t.Run("a static target under another address stays one, and gains the flags", func(t *testing.T) {
			both := testbed.StartExporter(t, "--discover", "--target", fmt.Sprintf("qwen=localhost:%d/metrics", portOf(vllm.Address)))
			page := both.AwaitTargets(t, llamaName, ollamaName, "qwen")
			testbed.Must(t, page.Select("gpustack:max_running_requests", named("qwen")).Is(3))
		})

		t.Run("each goes down, spares whoever takes its port, and restarts", func(t *testing.T) {
			vllm.Kill()
			llama.Stop()
			ollama.Stop()
			var bystanders []func()
			for _, address := range []string{vllm.Address, llama.Address, ollama.Address} {
				bystanders = append(bystanders, startBystander(t, address))
			}
			for _, name := range []string{vllmName, llamaName, ollamaName} {
				awaitHealth(t, exporter, name, 0, 0)
			}
			testbed.Eventually(t, time.Minute, func() error {
				exporter.Scrape(t)
				if ended := strings.Count(exporter.Get(t, "/api/v1/status"), "process has ended"); ended != 3 {
					return fmt.Errorf("the status says of %d engines that they have ended", ended)
				}
				return nil
			})

			// This one is not left the time to listen, as in a crash loop.
			again := exec.Command("vllm", "serve", "none", "--host", "127.0.0.1", "--port", strconv.Itoa(portOf(vllm.Address)))
			again.Env = []string{"HOME=" + t.TempDir(), "HF_HUB_OFFLINE=1", "VLLM_NO_USAGE_STATS=1"}
			crashing := testbed.Start(t, again)
			awaitHealth(t, exporter, vllmName, 0, 1)
			crashing.Signal(os.Kill)

			for _, stop := range bystanders[1:] {
				stop()
			}
			testbed.StartLlama(t, llama.Address)
			again = exec.Command("ollama", "serve")
			again.Env = []string{"HOME=" + t.TempDir(), "OLLAMA_NO_CLOUD=1", "OLLAMA_HOST=" + ollama.Address}
			testbed.Start(t, again)
			awaitHealth(t, exporter, llamaName, 1, 1)
			awaitHealth(t, exporter, ollamaName, 1, 1)
		})
		exporter.MustHide(t, engineKey)
	})
}

// readableDir is a temporary folder that other users can read, as they cannot t.TempDir.
func readableDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "discover")
	testbed.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	testbed.Must(t, os.Chmod(dir, 0o755))
	return dir
}

func TestDiscoverNeedsToBeGivenKeysAndRights(t *testing.T) {
	testbed.Isolated(t, func(t *testing.T) {
		const name = "llama.cpp:8080"
		testbed.StartLlama(t, "127.0.0.1:8080", "--api-key", engineKey)
		dir := readableDir(t)
		binary := filepath.Join(dir, "inference_exporter")
		runIn(t, dir, "cp", testbed.Binary(t), binary)
		testbed.WriteFile(t, dir, "key.txt", engineKey)
		testbed.WriteFile(t, dir, "config.yml", docExample(t, "discovery.md", "key.txt"))
		asNobody := func(t *testing.T, capabilities string, args ...string) *testbed.Exporter {
			setpriv := []string{"--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs",
				"--bounding-set=-all" + capabilities, "--inh-caps=-all" + capabilities, "--ambient-caps=-all" + capabilities}
			return testbed.StartExporterCommand(t, exec.Command("setpriv", append(setpriv, args...)...))
		}

		t.Run("it borrows no key, and says where one goes", func(t *testing.T) {
			exporter := testbed.StartExporter(t, "--discover")
			awaitHealth(t, exporter, name, 0, 0)
			testbed.Contains(t, exporter.Get(t, "/api/v1/status"), `"auth"`, "engine_http_client")
			exporter.MustHide(t, engineKey)
		})

		t.Run("another user says what it lacks", func(t *testing.T) {
			exporter := asNobody(t, "", binary, "--discover")
			exporter.AwaitText(t, "/api/v1/status", "CAP_SYS_PTRACE")
			exporter.AwaitTargets(t)
		})

		t.Run("the systemd drop-in grants enough", func(t *testing.T) {
			local := strings.NewReplacer("=inference_exporter ", "="+binary+" ", "/etc/inference_exporter", dir)
			dropIn := local.Replace(shipped(t, "deploy/systemd/discover.conf"))
			testbed.WriteFile(t, dir, "inference_exporter.service.d/discover.conf", dropIn)
			unit := testbed.WriteFile(t, dir, "inference_exporter.service", local.Replace(shipped(t, "deploy/systemd/inference_exporter.service")))
			if output, err := exec.Command("systemd-analyze", "verify", unit).CombinedOutput(); err != nil || len(output) > 0 {
				t.Errorf("systemd-analyze: %v\n%s", err, output)
			}
			setting := func(key string) string {
				return regexp.MustCompile(`(?m)^` + key + `=(.+)$`).FindStringSubmatch(dropIn)[1]
			}
			capabilities := strings.NewReplacer("cap_", ",+", " ", "").Replace(strings.ToLower(setting("AmbientCapabilities")))
			awaitHealth(t, asNobody(t, capabilities, strings.Fields(setting("ExecStart"))...), name, 1, 0)
		})

		t.Run("another user's engine gets the key only once that user is trusted", func(t *testing.T) {
			// The test's own binary stands in, since llama-server is installed where only root can reach it.
			impostor := filepath.Join(dir, "vllm")
			runIn(t, dir, "cp", os.Args[0], impostor)
			cmd := exec.Command("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", impostor, "serve", "--port", "8001")
			cmd.Env = append(os.Environ(), impostorVariable+"=127.0.0.1:8001")
			process := testbed.Start(t, cmd)
			start := func(trusted string) *testbed.Exporter {
				return testbed.StartExporter(t, "--discover", "--config.file", testbed.WriteFile(t, dir, "trust.yml",
					"processes: {trusted_users: ["+trusted+"], engine_http_client: {authorization: {credentials_file: key.txt}}}"))
			}
			wary := start("")
			awaitHealth(t, wary, name, 1, 0)
			awaitHealth(t, wary, "vllm:8001", 0, 0)
			testbed.Contains(t, wary.Get(t, "/api/v1/status"), "401", "add 65534 to processes.trusted_users")
			if process.Logged(engineKey) == nil {
				t.Error("the impostor got the key")
			}
			awaitHealth(t, start("nobody"), "vllm:8001", 1, 0)
			testbed.Eventually(t, time.Minute, func() error { return process.Logged(engineKey) })
		})

		t.Run("hidepid is named", func(t *testing.T) {
			hidden := t.TempDir()
			testbed.Must(t, os.Chmod(filepath.Dir(hidden), 0o755))
			runIn(t, dir, "mount", "-t", "proc", "-o", "hidepid=2", "proc", hidden)
			t.Cleanup(func() { testbed.Must(t, exec.Command("umount", "--lazy", hidden).Run()) })
			config := testbed.WriteFile(t, dir, "hidden.yml", fmt.Sprintf("processes: {proc_path: %q}", hidden))
			asNobody(t, "", binary, "--config.file", config).AwaitText(t, "/api/v1/status", "hidepid")
		})
	})
}

// impostorVariable makes the test binary serve as an engine at this address, and print the credentials that it is sent.
const impostorVariable = "E2E_IMPOSTOR"

func serveAsImpostor(address string) error {
	engine := &testbed.KeyedEngine{Key: engineKey}
	return http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Println(r.Header.Get("Authorization"))
		engine.ServeHTTP(w, r)
	}))
}
