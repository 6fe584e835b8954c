package docker

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/discoverytest"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/proc/proctest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestWhichContainersAreTargets(t *testing.T) {
	const vllm, published, optIn = "vllm/vllm-openai:v0.11.0", "0.0.0.0:81=8000", "our/discover=TRUE "
	port := listen(t, "127.0.0.1")
	_, closed, _ := strings.Cut(testbed.FreeAddress(t), ":")
	for name, test := range map[string]struct {
		run
		want, because string
	}{
		"a command":                     {run: run{command: "vllm serve m", published: published}, want: "c=127.0.0.1:81"},
		"its port flag":                 {run: run{command: "vllm serve --port 9", published: published + " 0.0.0.0:82=9"}, want: "c=127.0.0.1:82"},
		"the default that is published": {run: run{command: "llama-server", published: "0.0.0.0:81=8080"}, want: "c=127.0.0.1:81"},
		"TLS and a prefix":              {run: run{command: "llama-server --api-prefix /a --ssl-cert-file c", published: "0.0.0.0:81=8080"}, want: "c=https://127.0.0.1:81/a/metrics"},
		"a port in a file":              {run: run{command: "vllm serve --config c.yaml", published: "0.0.0.0:81=8123"}, want: "c=127.0.0.1:81"},
		"an unseen socket":              {run: run{command: "vllm serve --uds /a.sock"}, because: `"invalid":1`},
		"several ranks": {
			run:  run{command: "vllm serve --data-parallel-multi-port-external-lb -dpl 2", ip: "127.0.0.5"},
			want: "c=127.0.0.5:8000 c:8001=127.0.0.5:8001",
		},
		"its own address":   {run: run{command: "llama-server", ip: "127.0.0.5"}, want: "c=127.0.0.5:9931"},
		"the host's":        {run: run{command: "llama-server --host 127.0.0.6", network: "host"}, want: "c=127.0.0.6:9931"},
		"an unseen holder":  {run: run{command: "vllm serve", network: "host"}, want: "c=127.0.0.1:8000", because: "listens on port 8000"},
		"another's network": {run: run{command: "vllm serve", network: "container:" + idOf("pause")}, want: "c=127.0.0.1:83"},
		"no network":        {run: run{command: "vllm serve", network: "none"}, because: "cannot be reached from here"},
		"an image":          {run: run{image: vllm, command: "/run.sh", published: "0.0.0.0:" + port + "=8000"}, want: "c=127.0.0.1:" + port},
		"an idle image":     {run: run{image: vllm, command: "sleep 1d", published: "0.0.0.0:" + closed + "=8000"}, because: "nothing in it listens"},
		"an image's client": {run: run{image: vllm, command: "vllm bench serve --port " + port, network: "host"}, because: "not a known engine's"},
		"an image's flags":  {run: run{image: vllm, command: "/app --port " + port, network: "host"}, want: "c=127.0.0.1:" + port},
		"something else":    {run: run{image: "nginx", command: "nginx", published: published}, because: "Engines: 0"},
		"headless":          {run: run{command: "vllm serve --headless", published: published}, because: "headless"},
		"opted out":         {run: run{command: "vllm serve", published: published, labels: "our/discover=False"}, because: `is \"False\"`},
		"opted in":          {run: run{command: "app", published: published, labels: optIn}, want: "c=127.0.0.1:81"},
		"with no port":      {run: run{command: "app", ip: "127.0.0.5", labels: optIn}, because: "it exposes 0 TCP ports"},
		"with a runtime":    {run: run{command: "app", ip: "127.0.0.5", labels: optIn + "our/runtime=triton"}, want: "c=127.0.0.5:8002"},
		"with a bad port":   {run: run{command: "vllm serve", published: published, labels: "our/port=http"}, because: "is not a port"},
		"with a bad scheme": {run: run{command: "vllm serve", published: published, labels: "our/scheme=ftp"}, because: "http or https"},
		"with a URL": {
			run:  run{command: "app", ip: "127.0.0.5", labels: optIn + "our/port=9 our/path=stats our/scheme=https"},
			want: "c=https://127.0.0.5:9/stats",
		},
	} {
		t.Run(name, func(t *testing.T) {
			test.name = "c"
			r := newRig(t, test.run, run{name: "pause", command: "pause", published: "0.0.0.0:83=8000"})
			r.want("at once", test.want)
			testbed.Contains(t, r.status(), test.because)
		})
	}
}

func TestWhatATargetHasOfItsContainer(t *testing.T) {
	r := newRig(t, run{
		name: "llm-chat-1", command: "acme --slots 4", ip: "127.0.0.5", pid: 50,
		labels: projectLabel + "=llm " + serviceLabel + "=chat our/model=qwen3 our/role=Decode team=a",
	})
	r.want("with the built-in mappings", "")
	r.recorder.UseMappings(t, `runtimes:
- {name: Acme, discover: {commands: [acme], port: {default: 1}}, flags: {max_running_requests: {names: [--slots]}}}`)
	target := r.refresh()[0]
	const want = `Acme {compose_project="llm", compose_service="chat", container="llm-chat-1", engine_role="decode", model_name="qwen3"} ` +
		"[{Acme max_running_requests --slots 4}] [50] [1]\n"
	if got := fmt.Sprintln(target.Runtime, target.Labels, target.Flags, target.GPUs.PIDs, target.GPUs.DeviceIDs); got != want {
		t.Errorf("got %swant %s", got, want)
	}
}

func TestTheAddressThatWorksIsUsed(t *testing.T) {
	port := listen(t, "127.0.0.5")
	r := newRig(t, run{name: "c", command: "vllm serve --port " + port, ip: "127.0.0.5", published: testbed.FreeAddress(t) + "=" + port})
	r.want("with a published port that is closed", "c=127.0.0.5:"+port)
}

func TestRoutesDependOnWhereTheExporterRuns(t *testing.T) {
	const socket = "unix:///var/run/docker.sock"
	self := run{name: "self", ip: "172.17.0.9"}
	engines := []run{
		{name: "a", ip: "172.17.0.2", published: "0.0.0.0:81=8000"},
		{name: "b", ip: "172.18.0.2", published: "127.0.0.1:82=8000"},
		{name: "c", network: "host"},
	}
	inContainer := "[172.17.0.2:8000 172.17.0.1:81] [] [172.17.0.1:8000]"
	for name, test := range map[string]struct{ daemon, hostname, interfaces, want string }{
		"on the host": {socket, "gpu-1", "172.17.0.1/16 172.18.0.1/16",
			"[127.0.0.1:81 172.17.0.2:8000] [127.0.0.1:82 172.18.0.2:8000] [127.0.0.1:8000]"},
		"beside a rootless daemon": {socket, "gpu-1", "10.0.0.5/24", "[127.0.0.1:81] [127.0.0.1:82] [127.0.0.1:8000]"},
		"in a container":           {socket, "exporter", "172.17.0.9/16", inContainer},
		"behind a socket's proxy":  {"tcp://proxy:2375", idOf("self")[:12], "172.17.0.9/16", inContainer},
		"on another machine":       {"tcp://gpu-1:2375", "laptop", "172.17.0.9/16", "[gpu-1:81] [] [gpu-1:8000]"},
	} {
		host := discovery.Host{Name: test.hostname}
		for prefix := range strings.FieldsSeq(test.interfaces) {
			host.Interfaces = append(host.Interfaces, netip.MustParsePrefix(prefix))
		}
		place := locate(host, test.daemon, []container.Summary{engines[0].listed(), self.listed()})
		var got []string
		for _, engine := range engines {
			got = append(got, fmt.Sprint(place.routesTo(engine.inspected(), netip.AddrPortFrom(netip.Addr{}, 8000)).candidates))
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestOnTheHostsNetworkOnlyAPortThatTheContainerHoldsIsAsked(t *testing.T) {
	r := newRig(t, run{name: "c", command: "sh -c llama-server", network: "host", pid: 50})
	r.proc.Start(proctest.Process{PID: 50, Command: "sh", Container: idOf("c")})
	r.proc.Start(proctest.Process{PID: 9, Command: "nginx"}, "0.0.0.0:8080")
	r.want("while another has the port", "c=127.0.0.1:9931!")

	r.proc.Kill(9)
	r.proc.Start(proctest.Process{PID: 51, Parent: 50, Command: "llama-server", Container: idOf("c")}, "127.0.0.7:8080")
	r.want("once its child listens", "c=127.0.0.7:8080")
	if warnings := r.source.Status().Warnings; len(warnings) > 0 {
		t.Errorf("a port that was checked has the warnings %v", warnings)
	}

	r.proc.Kill(50)
	r.proc.Kill(51)
	r.want("before the daemon has noticed its exit", "c=127.0.0.7:8080!")

	r.put(run{name: "c", command: "llama-server", network: "host", pid: 60, startedAt: time.Now().Add(time.Second)})
	r.want("after a start that failed before its process was seen", "c=127.0.0.1:9931!")
}

func TestCredentialsGoOnlyToAPortWhoseHolderWasChecked(t *testing.T) {
	r := newRig(t,
		run{name: "bridged", command: "vllm serve", ip: "127.0.0.5"},
		run{name: "checked", command: "llama-server", network: "host", pid: 50},
		run{name: "unchecked", command: "llama-server --port 81", network: "host", pid: 60})
	r.proc.Start(proctest.Process{PID: 50, Command: "llama-server", Container: idOf("checked")}, "127.0.0.1:8080")
	const all = "bridged=127.0.0.5:8000 checked=127.0.0.1:8080 unchecked=127.0.0.1:81"
	for _, step := range []struct{ broken, trusted string }{{"", "bridged checked"}, {"/containers", "checked"}} {
		r.change(func() { r.broken = step.broken })
		r.want("all are asked", all)
		if got := strings.Join(discoverytest.Trusted(t, r.recorder.Targets()), " "); got != step.trusted {
			t.Errorf("with %q broken, the credentials go to %q", step.broken, got)
		}
	}
}

func TestAContainerKeepsItsNameThroughACrashLoop(t *testing.T) {
	c := run{name: "c", command: "vllm serve", ip: "127.0.0.5"}
	r := newRig(t, c)
	first := r.refresh()[0]

	r.put(run{name: "c", command: c.command, state: container.StateRestarting}, run{name: "d", command: c.command, ip: c.ip})
	if first.Guard.Check(t.Context()) == nil {
		t.Error("before the next refresh, the container that has taken its address may be asked")
	}
	r.want("while another has its address", "c=127.0.0.5:8000! d=127.0.0.5:8000")

	c.ip, c.startedAt = "127.0.0.6", time.Now()
	r.put(c)
	r.want("once it runs again", "d=127.0.0.5:8000 c=127.0.0.6:8000")
	if r.refresh()[1].Incarnation == first.Incarnation {
		t.Error("its restart is not counted")
	}
}

func TestAContainerThatExitsStaysUnlessSomebodyRemovesIt(t *testing.T) {
	exits, removed := run{name: "exits", command: "vllm serve", ip: "127.0.0.5"}, run{name: "removed", command: "vllm serve", ip: "127.0.0.6"}
	r := newRig(t, exits, removed, run{name: "once", command: "vllm serve", ip: "127.0.0.7", autoRemove: true})
	r.refresh()
	exits.state = container.StateExited
	r.put(exits)
	r.remove("removed")
	r.remove("once")
	r.want("at first", "exits=127.0.0.5:8000! once=127.0.0.7:8000! removed=127.0.0.6:8000!")
	testbed.Contains(t, r.refresh()[0].Guard.Check(t.Context()).Error(), "exited with code 3")
	time.Sleep(soon)
	r.want("a moment later", "exits=127.0.0.5:8000! once=127.0.0.7:8000!")
}

func TestTargetsOutlastADaemonInTrouble(t *testing.T) {
	r := newRig(t, run{name: "a", command: "vllm serve", ip: "127.0.0.5"})
	r.refresh()
	r.put(run{name: "b", command: "vllm serve", ip: "127.0.0.6"})
	for _, broken := range []string{idOf("a"), "/containers"} {
		r.change(func() { r.broken = broken })
		r.want("with a 500 for "+broken, "a=127.0.0.5:8000 b=127.0.0.6:8000")
		if r.source.Status().State != module.Failing {
			t.Errorf("with a 500 for %s the status is %s", broken, r.status())
		}
	}
}

func TestGPUStacksContainersAreLeftToItsSource(t *testing.T) {
	r := newRig(t, run{name: "m-run-0", command: "vllm serve", ip: "127.0.0.5", labels: gpustackLabel + "=m"})
	r.want("without that source", "m-run-0=127.0.0.5:8000")
	gpustack := discovery.NewModule(discovery.Source{Name: "gpustack"}, r.recorder.Env)
	r.recorder.Env.Targets.Configure(nil, nil, []*discovery.Module{gpustack, r.source})
	r.want("with it", "")
	testbed.Contains(t, r.status(), "the container is GPUStack's")
}

func TestNewRefusesAHostThatItCannotUse(t *testing.T) {
	_, err := New(&config.Docker{Host: "ssh://gpu-1"}, "", discovery.Env{})
	testbed.Contains(t, fmt.Sprint(err), "unix:///path/to/socket")
}
