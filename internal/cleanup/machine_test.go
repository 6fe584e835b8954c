package cleanup

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func hostAt(name, address string) *discovery.Host {
	return &discovery.Host{Name: name, Interfaces: []netip.Prefix{netip.MustParsePrefix(address + "/24")}}
}

func TestWhatSpeaksAgainstAMachine(t *testing.T) {
	me := gpustack.Worker{ID: thisWorker, Name: "ours", Hostname: "gpu-1", IP: "10.0.0.1", AdvertiseAddress: "192.0.2.1"}
	workers := []gpustack.Worker{{ID: 9, Name: "registered-earlier", Hostname: "gpu-1"}, me, {ID: farWorker, Name: "theirs", Hostname: "gpu-3"}}
	const noWorkload, anothers, notThisHost = "has a workload here", `belongs to the worker "theirs"`, "neither the name nor an address"
	ours, unknown := machine{name: "gpu-1"}, machine{name: "docker-desktop"}
	running, container := instanceW("running", thisWorker, ""), resourcesOf("w", runContainer)
	for name, c := range map[string]decideCase{
		"an idle worker":                    {machine: ours},
		"a host name of no worker":          {machine: unknown},
		"an instance and its container":     {machine: unknown, lists: running, resources: container},
		"an instance that is downloading":   {machine: unknown, lists: instanceW("downloading", thisWorker, "")},
		"an instance that has failed":       {machine: unknown, lists: instanceW("error", thisWorker, "")},
		"an instance and no container":      {machine: ours, lists: running, want: noWorkload},
		"an unreachable instance":           {machine: ours, lists: instanceW("unreachable", thisWorker, ""), want: noWorkload},
		"an instance with no state":         {machine: ours, lists: instanceW("", thisWorker, ""), want: noWorkload},
		"a follower and its main's remains": {machine: ours, lists: instanceW("running", farWorker, "", thisWorker), resources: container, want: noWorkload},
		"a follower and its container":      {machine: ours, lists: instanceW("running", farWorker, "", thisWorker), resources: resourcesOf("w-f0", runContainer)},
		"an instance and only a lookalike":  {machine: ours, lists: running, resources: []resource{newResource("w", runContainer, lookalike)}, want: noWorkload},
		"an instance on another node": {
			machine: ours, lists: running, resources: append(resourcesOf("w", service), newResource("w", pod, onOtherNode)), want: noWorkload,
		},

		"another worker's daemon":            {machine: machine{name: "gpu-3"}, want: anothers},
		"the same, spelt otherwise":          {machine: machine{name: "GPU-3.example.com"}, want: anothers},
		"the same, with remains of ours":     {machine: machine{name: "gpu-3"}, lists: running, resources: container, want: anothers},
		"a node that another is named after": {machine: machine{name: "theirs", isNode: true}, want: anothers},
		"a node that we are named after":     {machine: machine{name: "ours", isNode: true, host: hostAt("rack-7", "10.9.9.9")}},

		"another host":                     {machine: machine{name: "rack-7", host: hostAt("rack-7", "10.0.0.7")}, want: notThisHost},
		"another host, as a node":          {machine: machine{name: "rack-7", isNode: true, host: hostAt("rack-7", "10.0.0.7")}, want: notThisHost},
		"our short name in another domain": {machine: machine{name: "gpu-1.other", host: hostAt("gpu-1.other", "10.0.0.7")}, want: `the worker "registered-earlier"`},
		"our host by its name":             {machine: machine{name: "rack-7", host: hostAt("gpu-1", "10.0.0.7")}},
		"our host by its IP":               {machine: machine{name: "rack-7", host: hostAt("rack-7", "10.0.0.1")}},
		"our host by what it advertises":   {machine: machine{name: "rack-7", host: hostAt("rack-7", "192.0.2.1")}},

		"a nameless daemon":                      {want: "GET /info"},
		"a nameless daemon with remains of ours": {lists: running, resources: container, want: "GET /info"},
		"a nameless daemon on our host":          {machine: machine{host: hostAt("gpu-1", "10.0.0.1")}},
		"every node":                             {machine: machine{isNode: true}},
	} {
		seen := observation{serverLists: c.lists, resources: c.resources, machine: c.machine}
		seen.me, seen.workers = me, workers
		if got := decide(policy{}, nil, seen).objection; !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestDockerDescribesItsMachine(t *testing.T) {
	named := cannedReply{http.StatusOK, `{"Name":"gpu-1"}`}
	bridged := cannedReply{http.StatusOK, `[{"Id":"1","NetworkSettings":{"Networks":{"bridge":{"IPAddress":"172.17.0.2"}}}}]`}
	for name, c := range map[string]struct {
		info                       cannedReply
		daemon, exporter, wantName string
		onItsNetwork, fails        bool
	}{
		"on the host":          {info: named, daemon: "unix:///run/docker.sock", exporter: "172.17.0.1", wantName: "gpu-1", onItsNetwork: true},
		"at our own address":   {info: named, daemon: "tcp://10.0.0.1:2375", exporter: "10.0.0.1", wantName: "gpu-1", onItsNetwork: true},
		"in a container":       {info: named, daemon: "unix:///run/docker.sock", exporter: "172.17.0.2", wantName: "gpu-1"},
		"on another machine":   {info: named, daemon: "tcp://10.0.0.1:2375", exporter: "10.0.0.2", wantName: "gpu-1"},
		"a proxy that refuses": {info: cannedReply{http.StatusForbidden, "{}"}, daemon: "tcp://localhost:2375", exporter: "10.0.0.1", onItsNetwork: true},
		"a daemon that fails":  {info: cannedReply{http.StatusInternalServerError, "{}"}, exporter: "10.0.0.1", fails: true},
	} {
		address, _ := startCanned(t, map[string]cannedReply{"GET /info": c.info, "GET /containers/json": bridged})
		d, err := newDocker("tcp://"+address, "p/")
		testbed.Must(t, err)
		t.Cleanup(d.close)
		d.host, d.thisHost = c.daemon, func() discovery.Host { return *hostAt("exporter", c.exporter) }
		if got, err := d.machine(t.Context()); got.name != c.wantName || (got.host != nil) != c.onItsNetwork || (err != nil) != c.fails {
			t.Errorf("%s: got the name %q, the host %v and the error %v", name, got.name, got.host, err)
		}
	}
}

func TestKubernetesTellsTheNodesNetworkFromAPods(t *testing.T) {
	list := func(kind, items string) cannedReply {
		return cannedReply{http.StatusOK, `{"kind":"` + kind + `List","apiVersion":"v1","metadata":{"resourceVersion":"1"},"items":[` + items + `]}`}
	}
	address, _ := startCanned(t, map[string]cannedReply{
		"GET /services": list("Service", ""), "GET /configmaps": list("ConfigMap", ""),
		"GET /pods": list("Pod", `{"spec":{"nodeName":"n"},"status":{"hostIP":"10.0.0.1"}},{"spec":{"nodeName":"far"},"status":{"hostIP":"10.0.0.3"}}`),
	})
	for exporter, want := range map[*discovery.Host]bool{
		hostAt("n", "10.9.9.9"): true, hostAt("rack-7", "10.0.0.1"): true, hostAt("far", "10.0.0.3"): false, hostAt("pod", "10.244.0.5"): false,
	} {
		k, err := newKubernetes(&config.CleanupKubernetes{Namespace: "ns", Node: "n", Kubeconfig: kubeconfigFor(t, address)}, "p/")
		testbed.Must(t, err)
		t.Cleanup(k.close)
		k.thisHost = func() discovery.Host { return *exporter }
		_, err = k.list(t.Context())
		testbed.Must(t, err)
		if got, _ := k.machine(t.Context()); got.name != "n" || (got.host != nil) != want {
			t.Errorf("for %v, got the name %q and the host %v", exporter, got.name, got.host)
		}
	}
}
