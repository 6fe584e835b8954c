//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// llamaDocker runs the machine's own llama-server in containers, since no image can be pulled.
type llamaDocker struct {
	*testbed.Docker
	program string
	mounts  []string
}

const emptyImage = "local/empty"

func startLlamaDocker(t *testing.T) llamaDocker {
	d := llamaDocker{Docker: testbed.StartDocker(t, testbed.WithBridge)}
	t.Setenv("DOCKER_HOST", d.Host)
	d.Import(t, emptyImage, t.TempDir())
	link, err := exec.LookPath("llama-server")
	testbed.Must(t, err)
	d.program, err = filepath.EvalSymlinks(link)
	testbed.Must(t, err)
	d.mounts = []string{"--volume", testbed.WriteFile(t, t.TempDir(), "tiny.gguf", string(testbed.TinyModel())) + ":/tiny.gguf:ro"}
	for _, folder := range []string{"/usr", "/lib", "/lib64", filepath.Dir(filepath.Dir(d.program))} {
		d.mounts = append(d.mounts, "--volume", folder+":"+folder+":ro")
	}
	return d
}

// run takes Docker's options and llama-server's flags as words. The container is removed when t ends.
func (d llamaDocker) run(t *testing.T, name, options, flags string) {
	t.Helper()
	d.Run(t, slices.Concat(
		[]string{"run", "--detach", "--name", name, "--env", "HF_TOKEN=" + engineKey}, strings.Fields(options), d.mounts,
		[]string{emptyImage, d.program}, strings.Fields("-m /tiny.gguf -t 1 -c 512 -np 2 --metrics --offline --host 0.0.0.0 "+flags))...)
	t.Cleanup(func() { _ = d.Command("rm", "--force", name).Run() })
}

func TestDiscoverContainers(t *testing.T) {
	testbed.Isolated(t, func(t *testing.T) {
		docker := startLlamaDocker(t)
		exporter := testbed.StartExporter(t, "--discover", "--log.level=debug")
		startBystander(t, "127.0.0.1:8080")

		t.Run("each is found once, however it is reached", func(t *testing.T) {
			docker.run(t, "opted-out", "--network host --label inference-exporter/discover=false", "--port 8083")
			docker.run(t, "published", "--publish 8081:8080 --label com.docker.compose.project=llm --label com.docker.compose.service=chat", "")
			docker.run(t, "unpublished", "--label inference-exporter/model=qwen3", "")
			docker.run(t, "on-host", "--network host", "--port 8082")
			for _, name := range []string{"on-host", "published", "unpublished"} {
				awaitHealth(t, exporter, name, 1, 0)
			}
			// By now the processes source has seen the two on the host's network too.
			exporter.AwaitText(t, "/api/v1/status", `"llama.cpp:8082"`)
			exporter.AwaitText(t, "/api/v1/status", `"llama.cpp:8083"`)
			page := exporter.AwaitTargets(t, "on-host", "published", "unpublished")
			const slots = "gpustack:max_running_requests"
			testbed.Must(t, errors.Join(
				page.Select(slots, "container=published", "compose_project=llm", "compose_service=chat").Is(2),
				page.Select(slots, "container=unpublished", "model_name=qwen3").Is(2)))

			docker.Run(t, "restart", "published", "on-host")
			awaitHealth(t, exporter, "published", 1, 1)
			awaitHealth(t, exporter, "on-host", 1, 1)

			docker.Run(t, "kill", "published", "on-host")
			startBystander(t, "127.0.0.1:8081")
			startBystander(t, "127.0.0.1:8082")
			awaitHealth(t, exporter, "published", 0, 1)
			awaitHealth(t, exporter, "on-host", 0, 1)
		})
		exporter.AwaitTargets(t)

		t.Run("a script is not believed over its process, and a stop is told from a crash", func(t *testing.T) {
			const script = `PORT=$(echo 8123); "$0" -m /tiny.gguf -c 512 --metrics --host 0.0.0.0 --port $PORT & ` +
				`"$0" -m /tiny.gguf -c 512 --metrics --host /chat.sock; wait`
			for _, name := range []string{"crashes", "stopped"} {
				docker.Run(t, slices.Concat([]string{"run", "--detach", "--name", name}, docker.mounts, []string{emptyImage, "/usr/bin/sh", "-c", script, docker.program})...)
				t.Cleanup(func() { _ = docker.Command("rm", "--force", name).Run() })
			}
			count := func(container string, up float64, want int) {
				t.Helper()
				testbed.Eventually(t, time.Minute, func() error {
					targets := exporter.Scrape(t).Select(upFamily, "container="+container)
					if targets.Count(want) != nil || targets.Sum() != up {
						return fmt.Errorf("got %v", targets)
					}
					return nil
				})
			}
			count("crashes", 2, 2)
			count("stopped", 2, 2)
			docker.Run(t, "kill", "crashes")
			docker.Run(t, "stop", "--time=0", "stopped")
			count("stopped", 0, 0)
			count("crashes", 0, 2)
		})

		t.Run("a crash loop on a bystander's port keeps its series", func(t *testing.T) {
			docker.run(t, "loop", "--network host --restart always", "--port 8080")
			testbed.Eventually(t, time.Minute, func() error {
				if restarts := exporter.Scrape(t).Select(restartsFamily, named("loop")).Sum(); restarts < 3 {
					return fmt.Errorf("%v restarts are counted", restarts)
				}
				return nil
			})
		})

		t.Run("the key goes to a port on the host's network only if its holder is seen", func(t *testing.T) {
			docker.run(t, "keyed", "--network host", "--port 8087 --api-key "+engineKey)
			dir := readableDir(t)
			config := testbed.WriteFile(t, dir, "config.yml", "docker: {engine_http_client: {authorization: {credentials: "+engineKey+"}}}")
			awaitHealth(t, testbed.StartExporter(t, "--config.file", config), "keyed", 1, 0)

			socket := strings.TrimPrefix(docker.Host, "unix://")
			testbed.Must(t, errors.Join(os.Chmod(filepath.Dir(socket), 0o711), os.Chmod(socket, 0o666)))
			runIn(t, dir, "cp", testbed.Binary(t), "inference_exporter")
			unprivileged := testbed.StartExporterCommand(t, exec.Command("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
				filepath.Join(dir, "inference_exporter"), "--config.file", config))
			testbed.Eventually(t, time.Minute, func() error {
				return unprivileged.Scrape(t).Select("inference_exporter_target_failures_total", named("keyed"), "reason=auth").Is(1)
			})
			testbed.Contains(t, unprivileged.Get(t, "/api/v1/status"), "401", "The credentials were not sent", "CAP_SYS_PTRACE")
		})

		t.Run("the daemon restarts", func(t *testing.T) {
			docker.run(t, "lasting", "--restart always --publish 8084:8080", "")
			awaitHealth(t, exporter, "lasting", 1, 0)
			docker.Stop()
			awaitHealth(t, exporter, "lasting", 0, 0)
			exporter.AwaitText(t, "/api/v1/status", "the last known targets stay")
			docker.StartAgain(t)
			awaitHealth(t, exporter, "lasting", 1, 1)
		})

		t.Run("the shipped Compose file", func(t *testing.T) {
			inCompose := startComposeExporter(t, docker)
			docker.run(t, "beside", "--network inference-exporter_default", "")
			docker.run(t, "elsewhere", "--publish 8085:8080", "")
			docker.run(t, "hidden", "--publish 127.0.0.1:8086:8080", "")
			awaitHealth(t, inCompose, "beside", 1, 0)
			awaitHealth(t, inCompose, "elsewhere", 1, 0)
			inCompose.AwaitText(t, "/api/v1/status", "cannot be reached from here")
		})
		exporter.MustHide(t, engineKey)
	})
}

// startComposeExporter starts that service alone, on an image that is made like the Dockerfile's.
func startComposeExporter(t *testing.T, docker llamaDocker) *testbed.Exporter {
	root := t.TempDir()
	buildStatic(t, root)
	docker.Import(t, "inference-exporter-exporter", root, `ENTRYPOINT ["/inference_exporter"]`, "USER 65534:65534")

	socket := strings.TrimPrefix(docker.Host, "unix://")
	info, err := os.Stat(socket)
	testbed.Must(t, err)
	t.Setenv("DOCKER_SOCKET", socket)
	t.Setenv("DOCKER_GID", fmt.Sprint(info.Sys().(*syscall.Stat_t).Gid))
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	files := []string{"--file", "deploy/compose/compose.yml", "--file", "deploy/compose/discover.yml"}
	runIn(t, testbed.Root(), "docker-compose", append(files, "up", "--detach", "--no-build", "--pull=never", "exporter")...)

	exporter := &testbed.Exporter{Address: "127.0.0.1:10152"}
	testbed.Eventually(t, time.Minute, func() error {
		_, err := testbed.Get(exporter.URL("/-/ready"))
		return err
	})
	return exporter
}
