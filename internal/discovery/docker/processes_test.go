package docker

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/moby/moby/api/types/container"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/processes"
	"github.com/inference-exporter/inference_exporter/internal/platform/proc/proctest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// startIn adds a process to a container that has a network of its own.
func (r *rig) startIn(name string, pid int, command string, addresses ...string) {
	user := os.Geteuid()
	r.proc.Start(proctest.Process{PID: pid, Command: command, Container: idOf(name), OtherNetwork: true, RealUser: user, EffectiveUser: user}, addresses...)
}

func TestARunningProcessIsBelievedOverTheScript(t *testing.T) {
	r := newRig(t, run{name: "c", command: "sh -c llama-server", ip: "127.0.0.5", pid: 50})
	r.startIn("c", 50, "sh", "0.0.0.0:8080")
	r.want("by the default that listens", "c=127.0.0.5:8080")
	r.startIn("c", 51, "llama-server --port 81 -np 3")
	r.want("by its process", "c=127.0.0.5:81")
	if target := r.refresh()[0]; fmt.Sprint(target.Flags[0].Value, target.GPUs.PIDs) != "3 [51]" {
		t.Errorf("got the flags %v and the processes %v", target.Flags, target.GPUs.PIDs)
	}
}

func TestEnginesThatAreStartedInAnyContainer(t *testing.T) {
	first, second := listen(t, "127.0.0.5"), listen(t, "127.0.0.5")
	r := newRig(t, run{name: "c", image: "ubuntu", command: "sleep infinity", ip: "127.0.0.5", pid: 50})
	r.startIn("c", 50, "sleep infinity")
	r.want("with no engine", "")
	r.startIn("c", 51, "vllm serve a --port "+first)
	r.startIn("c", 52, "vllm serve b --port "+second)
	r.want("with two", fmt.Sprintf("c=127.0.0.5:%s c:%[2]s=127.0.0.5:%[2]s", first, second))
	r.proc.Kill(51)
	r.want("once the first has died", fmt.Sprintf("c:%[2]s=127.0.0.5:%[2]s c=127.0.0.5:%[1]s!", first, second))
}

func TestAUnixSocketInAContainer(t *testing.T) {
	socket := testbed.ServeOnSocket(t, http.NotFoundHandler())
	r := newRig(t, run{name: "c", command: "vllm serve --uds " + socket, network: "none", pid: 50})
	r.startIn("c", 50, "vllm serve --uds "+socket)
	r.want("while it loads", "")
	r.proc.ListenOnUnixSocket(50, socket)
	r.want("once it listens", "c=unix://"+socket)
}

func TestWhatBothSourcesSeeCountsOnce(t *testing.T) {
	r := newRig(t, run{name: "closed", command: "./start.sh", ip: "127.0.0.5", pid: 50}, run{name: "worker", command: "./start.sh", pid: 60})
	r.startIn("closed", 50, "llama-server", "127.0.0.1:8080")
	r.startIn("worker", 60, "vllm serve m --headless")
	both, err := processes.New(&config.Processes{ProcPath: r.proc.Path}, r.recorder.Env)
	testbed.Must(t, err)
	r.recorder.Env.Targets.Configure(nil, nil, []*discovery.Module{r.source, both})
	for range 2 {
		r.refresh()
		both.RefreshNow(t.Context())
	}
	testbed.Contains(t, r.status(), "only on the container's own loopback", `"invalid":1`)
	if status := both.Status(); status.Invalid != 0 {
		t.Errorf("the processes source warns too: %+v", status)
	}
	if holders := r.recorder.Targets(); len(holders) != 1 || !holders[0].HolderOnly || holders[0].Labels["model_name"] != "m" {
		t.Errorf("got %+v, want the follower alone", holders)
	}
}

func TestAContainerThatItsManagerEndsGoesAtOnce(t *testing.T) {
	managed := run{name: "chat", command: "vllm serve", ip: "127.0.0.5", autoRemove: true}
	other := run{name: "other", image: "vllm", command: "vllm serve", ip: "127.0.0.6", state: container.StateRunning}
	r := newRig(t, managed, other)
	r.proc.Start(proctest.Process{PID: 10, Command: "llama-swap"})
	r.proc.Start(proctest.Process{PID: 11, Parent: 10, Command: "docker run --rm --name chat vllm"})
	r.proc.Start(proctest.Process{PID: 12, Parent: 10, Command: "llama-server --alias other"})
	if targets := r.refresh(); !targets[0].OnDemand || targets[1].OnDemand {
		t.Errorf("got %+v, want only the first on demand", targets)
	}
	r.remove("chat")
	r.want("after a swap", "other=127.0.0.6:8000")
}
