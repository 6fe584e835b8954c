package docker

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/discoverytest"
	"github.com/inference-exporter/inference_exporter/internal/platform/proc/proctest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
)

const secret = "sk-CANARY"

// run describes a container. Lists are words joined by spaces.
type run struct {
	name, image, command, network, ip string
	// labels are NAME=value, with "our/" for our prefix. published are HOSTIP:PORT=PORT.
	labels, published string
	pid               int
	startedAt         time.Time
	state             container.ContainerState
	autoRemove        bool
}

func idOf(name string) string { return fmt.Sprintf("%064x", name) }

func (r run) inspected() container.InspectResponse {
	args := strings.Fields(r.command + " --api-key=" + secret)
	c := container.InspectResponse{
		ID: idOf(r.name), Name: "/" + r.name, Path: args[0], Args: args[1:],
		Config:          &container.Config{Image: r.image, Env: []string{"HF_TOKEN=" + secret}, Labels: map[string]string{}},
		HostConfig:      &container.HostConfig{NetworkMode: container.NetworkMode(r.network), AutoRemove: r.autoRemove},
		NetworkSettings: &container.NetworkSettings{Ports: network.PortMap{}},
		State: &container.State{
			Running: r.state != container.StateExited, Restarting: r.state == container.StateRestarting,
			Pid: r.pid, StartedAt: r.startedAt.Format(time.RFC3339Nano), ExitCode: 3,
		},
	}
	c.HostConfig.DeviceRequests = []container.DeviceRequest{{DeviceIDs: []string{"1"}}}
	for word := range strings.FieldsSeq(strings.ReplaceAll(r.labels, "our/", ourPrefix)) {
		name, value, _ := strings.Cut(word, "=")
		c.Config.Labels[name] = value
	}
	for word := range strings.FieldsSeq(r.published) {
		outside, inside, _ := strings.Cut(word, "=")
		bound, port := netip.MustParseAddrPort(outside), network.MustParsePort(inside)
		c.NetworkSettings.Ports[port] = []network.PortBinding{{HostIP: bound.Addr(), HostPort: fmt.Sprint(bound.Port())}}
	}
	if r.ip != "" {
		c.NetworkSettings.Networks = map[string]*network.EndpointSettings{
			"bridge": {IPAddress: netip.MustParseAddr(r.ip), Gateway: netip.MustParseAddr("172.17.0.1"), Aliases: []string{"service"}},
		}
	}
	return c
}

func (r run) listed() container.Summary {
	c := r.inspected()
	return container.Summary{
		ID: c.ID, Names: []string{c.Name}, Labels: c.Config.Labels, Command: r.command + " " + secret,
		NetworkSettings: &container.NetworkSettingsSummary{Networks: c.NetworkSettings.Networks},
	}
}

// rig is a source on a fake daemon and a made-up /proc. It refreshes only when told to. The tests in e2e use a real daemon.
type rig struct {
	t        *testing.T
	recorder *discoverytest.Recorder
	proc     *proctest.FS
	source   *discovery.Module

	mu         sync.Mutex
	containers map[string]run
	// broken is a part of the paths that get a 500.
	broken string
}

func newRig(t *testing.T, containers ...run) *rig {
	r := &rig{t: t, recorder: discoverytest.NewRecorder(t), proc: proctest.New(t), containers: map[string]run{}}
	r.recorder.UseMappings(t, "{}", mapping.Builtin())
	r.put(containers...)
	loopbackOnly := func() discovery.Host {
		return discovery.Host{Interfaces: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/8")}}
	}
	var err error
	r.source, err = newModule(&config.Docker{Host: "tcp://" + testbed.ServeOn(t, "127.0.0.1", r)}, r.proc.Path, r.recorder.Env, loopbackOnly)
	testbed.Must(t, err)
	t.Cleanup(r.source.Close)
	r.recorder.Env.Targets.Configure(nil, nil, []*discovery.Module{r.source})
	return r
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if request.Method != http.MethodGet && request.Method != http.MethodHead {
		r.t.Errorf("the source sent %s %s", request.Method, request.URL)
	}
	w.Header().Set("Api-Version", "1.41")
	w.Header().Set("Content-Type", "application/json")
	path := strings.TrimPrefix(request.URL.Path, "/v1.41")
	c, isContainer := r.containers[strings.TrimSuffix(strings.TrimPrefix(path, "/containers/"), "/json")]
	switch {
	case r.broken != "" && strings.Contains(path, r.broken):
		http.Error(w, "broken", http.StatusInternalServerError)
	case path == "/_ping":
	case path == "/containers/json":
		var list []container.Summary
		for c := range maps.Values(r.containers) {
			if c.state != container.StateExited {
				list = append(list, c.listed())
			}
		}
		_ = json.NewEncoder(w).Encode(list)
	case isContainer:
		_ = json.NewEncoder(w).Encode(c.inspected())
	default:
		http.NotFound(w, request)
	}
}

func (r *rig) change(edit func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit()
}

func (r *rig) put(containers ...run) {
	for _, c := range containers {
		r.change(func() { r.containers[idOf(c.name)] = c })
	}
}

func (r *rig) remove(name string) { r.change(func() { delete(r.containers, idOf(name)) }) }

func (r *rig) status() string {
	status, err := json.Marshal(r.source.Status())
	testbed.Must(r.t, err)
	return string(status)
}

func (r *rig) refresh() []collector.Target {
	r.source.RefreshNow(r.t.Context())
	if shown := r.status() + r.recorder.Log.String() + fmt.Sprint(r.recorder.Targets()); strings.Contains(shown, secret) {
		r.t.Errorf("the secret is in %s", shown)
	}
	return r.recorder.Targets()
}

// want refreshes. It takes the targets as NAME=URL without http://, with a ! after one that may not be dialled.
func (r *rig) want(when, targets string) {
	r.t.Helper()
	if got := discoverytest.Addresses(r.t, r.refresh()); !slices.Equal(got, strings.Fields(targets)) {
		r.t.Errorf("%s: the targets are %q, want %q; the status is %s", when, got, targets, r.status())
	}
}

// listen returns the port of a server on a loopback address, which must get no request.
func listen(t *testing.T, ip string) string {
	noRequest := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("discovery sent a request") })
	_, port, err := net.SplitHostPort(testbed.ServeOn(t, ip, noRequest))
	testbed.Must(t, err)
	return port
}
