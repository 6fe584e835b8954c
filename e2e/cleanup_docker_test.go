//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const idleImage = "local/idle"

type cleanupDocker struct{ *testbed.Docker }

func (d cleanupDocker) section() string {
	return fmt.Sprintf("docker: {host: %q, exclusive: true}", d.Host)
}

func (d cleanupDocker) start(t *testing.T, name, workloadType string, ended bool) {
	labels := []string{"--label=runtime.gpustack.ai/workload=" + name}
	if workloadType != "" {
		labels = append(labels, "--label=type="+workloadType)
	}
	run := func(component string, args ...string) {
		container := name + "-" + component
		if component == "run" {
			container += "-0"
		}
		d.Run(t, slices.Concat([]string{"run", "--name", container, "--label=runtime.gpustack.ai/component=" + component}, labels, args)...)
	}
	d.Run(t, append([]string{"volume", "create", name + "-scratch"}, labels...)...)
	run("pause", "--detach", "--network=none", idleImage)
	engine := []string{"--network=container:" + name + "-pause", "--volume=" + name + "-scratch:/scratch", idleImage}
	if ended {
		run("run", append(engine, "end")...)
	} else {
		run("run", append([]string{"--detach"}, engine...)...)
	}
	if name == "doomed-model" {
		run("unhealthy-restart", "--detach", "--network=none", "--restart=always", idleImage)
	}
}

func (d cleanupDocker) objects(t *testing.T) []string {
	listed := d.Run(t, "ps", "--all", "--format={{.Names}}:{{.State}}") + "\n" + d.Run(t, "volume", "ls", "--quiet")
	return slices.Sorted(strings.FieldsSeq(listed))
}

func TestCleanupOnDocker(t *testing.T) {
	t.Parallel()
	d := cleanupDocker{testbed.StartDocker(t)}
	folder := t.TempDir()
	build := exec.Command("go", "build", "-o", folder, "./testdata/idle")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	d.Import(t, idleImage, folder, `ENTRYPOINT ["/idle"]`)

	server := gpustacktest.Start(t, gpustacktest.V22)
	d.Run(t, "run", "--detach", "--network=none", "--name=unlabelled", "--volume=unlabelled-data:/data", idleImage)
	d.Run(t, "run", "--detach", "--network=none", "--name=half-labelled", "--label=runtime.gpustack.ai/workload=half", idleImage)
	d.Run(t, "volume", "create", "doomed-leftover-scratch", "--label=runtime.gpustack.ai/workload=doomed-leftover")
	d.Run(t, "volume", "create", "model-4-scratch", "--label=runtime.gpustack.ai/workload=model-4")
	server.PutBenchmark(gpustacktest.Benchmark{ID: 3, Name: "paused", WorkerID: 1})
	d.start(t, "paused", "benchmark", false)
	d.start(t, "doomed-paused", "", false)
	d.Run(t, "pause", "paused-run-0", "doomed-paused-run-0")

	// A user's container inherits both labels from an image that was committed from one of GPUStack's.
	d.start(t, "trained", "", false)
	d.Run(t, "commit", "trained-run-0", "local/finetune")
	d.Run(t, "rm", "--force", "trained-run-0", "trained-pause")
	d.Run(t, "run", "--detach", "--network=none", "--name=my-finetune", "local/finetune")
	d.Run(t, "volume", "create", "my-checkpoints", "--label=runtime.gpustack.ai/workload=doomed-leftover")

	// The daemon remembers few events, so they are followed as they happen.
	events := testbed.Start(t, d.Command("events", "--since", fmt.Sprint(time.Now().Unix()),
		"--filter=label=runtime.gpustack.ai/workload=doomed-model", "--filter=event=die", "--filter=event=destroy",
		`--format={{.Action}} {{index .Actor.Attributes "runtime.gpustack.ai/component"}} {{index .Actor.Attributes "exitCode"}}`))
	runCleanupTrial(t, d, server, 2, "my-finetune", "my-checkpoints", "half-labelled")

	// Only the engine is asked to stop, and so ends with 0.
	const want = "die unhealthy-restart 137 destroy unhealthy-restart die run 0 destroy run die pause 137 destroy pause"
	if got := strings.Join(strings.Fields(events.Log.String()), " "); got != want {
		t.Errorf("the orphan's events were %q, want %q", got, want)
	}
}
