//go:build e2e

package drills

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/docker"
	"github.com/inference-exporter/inference_exporter/internal/discovery/kubernetes"
	"github.com/inference-exporter/inference_exporter/internal/discovery/processes"
	"github.com/inference-exporter/inference_exporter/internal/platform/proc/proctest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// commands start each runtime, up to the number of its port.
var commands = map[string]string{
	"Dynamo": "python -m dynamo.frontend --http-port ", "LMDeploy": "lmdeploy serve api_server MODEL --server-port ",
	"MindIE": "mindieservice_daemon --port ", "NIM": "nim --port ", "SGLang": "sglang serve --model-path MODEL --port ",
	"TEI": "text-embeddings-router --model-id MODEL --port ", "TGI": "text-generation-launcher --model-id MODEL --port ",
	"TensorRT-LLM": "trtllm-serve MODEL --port ", "Triton": "tritonserver --metrics-port ", "Xinference": "xinference-worker --metrics-exporter-port ",
	"llama.cpp": "llama-server -a MODEL --port ", "mistral.rs": "mistralrs serve --port ", "vLLM": "vllm serve MODEL --port ",
	"vLLM-Omni": "vllm serve MODEL --omni --port ", "production-stack": "python -m vllm_router.app --port ", "Ollama": "ollama serve --port ",
}

// phase is what a source can see of a server.
type phase int

const (
	removed phase = iota
	crashed
	loading
	listening
)

// engine follows a server from phase to phase.
type engine struct {
	*liveServer
	port       string
	lastMinute int
	phase      phase
	// starts counts its processes, and creations its containers or pods.
	starts, creations int
}

func newEngine(s *liveServer, lastMinute int) *engine {
	_, port, _ := net.SplitHostPort(s.address)
	return &engine{liveServer: s, port: port, lastMinute: lastMinute}
}

// advance takes a server that is down to have crashed in its first minute, and to be loading if it is new or will be back.
func (e *engine) advance(minute int) {
	now, before := e.conditionAt(minute), e.phase
	next := minute
	for next < e.lastMinute+e.Repeat && e.conditionAt(next).State == down {
		next++
	}
	willBeBack := e.conditionAt(next).State != down && e.conditionAt(next).State != gone
	switch {
	case now.State == gone:
		e.phase = removed
	case now.State != down:
		e.phase = listening
	case before == listening || before == crashed && !willBeBack:
		e.phase = crashed
	default:
		e.phase = loading
	}
	if before == removed && e.phase != removed {
		e.creations++
	}
	if before < loading && e.phase >= loading || now.Restart {
		e.starts++
	}
}

func (e *engine) command() string {
	return strings.ReplaceAll(commands[filepath.Base(e.Runtime)], "MODEL", e.Model) + e.port + " " + e.Launch
}

func (e *engine) variable() string { return "OLLAMA_HOST=:" + e.port }

func newWorld(t *testing.T, source sourceName) world {
	switch source {
	case asProcesses:
		return newHost(t)
	case asContainers:
		return &daemon{host: newHost(t)}
	default:
		return &cluster{pods: map[string]corev1.Pod{}}
	}
}

// host is a made-up /proc.
type host struct {
	*proctest.FS
	running map[int]bool
}

const managerPID = 3

func newHost(t *testing.T) *host {
	h := &host{FS: proctest.New(t), running: map[int]bool{}}
	h.Start(proctest.Process{PID: managerPID, Command: "llama-swap"})
	return h
}

// run keeps one process for each engine that runs, with a new id for each of its starts.
func (h *host) run(engines []*engine, command func(*engine) string) (pids []int) {
	wanted := map[int]bool{}
	for i, e := range engines {
		process := proctest.Process{PID: 1000*(i+1) + e.starts, Command: command(e), Environment: e.variable()}
		if pids = append(pids, process.PID); e.phase < loading {
			continue
		}
		if e.Managed {
			process.Parent = managerPID
		}
		if wanted[process.PID] = true; !h.running[process.PID] {
			h.Start(process)
		}
	}
	for pid := range h.running {
		if !wanted[pid] {
			h.Kill(pid)
		}
	}
	h.running = wanted
	return pids
}

func (h *host) show(_ *testing.T, _ int, engines []*engine) {
	for i, pid := range h.run(engines, (*engine).command) {
		if sockets, _ := filepath.Glob(filepath.Join(h.Dir(pid), "fd", "*")); engines[i].phase == listening && sockets == nil {
			h.Listen(pid, engines[i].address)
		}
	}
}

func (h *host) start(t *testing.T, env discovery.Env) (*discovery.Module, func()) {
	source, err := processes.New(&config.Processes{ProcPath: h.Path}, env)
	testbed.Must(t, err)
	return source, func() { source.RefreshNow(t.Context()) }
}

// daemon is as much of Docker's API as the source reads.
type daemon struct {
	host       *host
	mu         sync.Mutex
	containers map[string]container.InspectResponse
}

func (d *daemon) show(_ *testing.T, _ int, engines []*engine) {
	d.host.run(engines, func(e *engine) string { return "docker run --name " + e.Name })
	d.mu.Lock()
	defer d.mu.Unlock()
	d.containers = map[string]container.InspectResponse{}
	for i, e := range engines {
		if e.phase == removed {
			continue
		}
		id, args := fmt.Sprintf("%032x%032x", i, e.creations), strings.Fields(e.command())
		published := network.PortMap{network.MustParsePort(e.port): {{HostIP: netip.MustParseAddr("127.0.0.1"), HostPort: e.port}}}
		d.containers[id] = container.InspectResponse{
			ID: id, Name: "/" + e.Name, Path: args[0], Args: args[1:], Config: &container.Config{Env: []string{e.variable()}},
			HostConfig:      &container.HostConfig{AutoRemove: e.Managed},
			NetworkSettings: &container.NetworkSettings{Ports: published},
			State:           &container.State{Running: e.phase != crashed, StartedAt: time.Unix(int64(e.starts), 0).Format(time.RFC3339)},
		}
	}
}

func (d *daemon) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w.Header().Set("Api-Version", "1.41")
	w.Header().Set("Content-Type", "application/json")
	if c, isInspected := d.containers[filepath.Base(filepath.Dir(r.URL.Path))]; isInspected {
		_ = json.NewEncoder(w).Encode(c)
	} else if strings.HasSuffix(r.URL.Path, "/containers/json") {
		list := []container.Summary{}
		for _, c := range d.containers {
			if c.State.Running {
				list = append(list, container.Summary{ID: c.ID, Names: []string{c.Name}})
			}
		}
		_ = json.NewEncoder(w).Encode(list)
	} else if r.URL.Path != "/_ping" {
		http.NotFound(w, r)
	}
}

func (d *daemon) start(t *testing.T, env discovery.Env) (*discovery.Module, func()) {
	source, err := docker.New(&config.Docker{Host: "tcp://" + testbed.ServeOn(t, "127.0.0.1", d)}, d.host.Path, env)
	testbed.Must(t, err)
	t.Cleanup(source.Close)
	return source, func() { source.RefreshNow(t.Context()) }
}

// cluster is as much of the Kubernetes API as the source reads: a list of pods, and a watch.
type cluster struct {
	mu     sync.Mutex
	pods   map[string]corev1.Pod
	events []metav1.WatchEvent
	// marker names a pod that is added last in each minute. It never runs, so the source's status lists it.
	marker string
}

func (c *cluster) show(t *testing.T, minute int, engines []*engine) {
	c.mu.Lock()
	defer c.mu.Unlock()
	put := func(kind watch.EventType, pod corev1.Pod) {
		pod.APIVersion, pod.Kind, pod.ResourceVersion = "v1", "Pod", fmt.Sprint(len(c.events)+1)
		if c.pods[pod.Name] = pod; kind == watch.Deleted {
			delete(c.pods, pod.Name)
		}
		event := metav1.WatchEvent{Type: string(kind)}
		var err error
		event.Object.Raw, err = json.Marshal(pod)
		testbed.Must(t, err)
		c.events = append(c.events, event)
	}
	for _, e := range engines {
		name, value, _ := strings.Cut(e.variable(), "=")
		pod := corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: cmp.Or(e.Labels["namespace"], "llm"), Name: e.Name, UID: types.UID(fmt.Sprint(e.creations))},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Command: strings.Fields(e.command()), Env: []corev1.EnvVar{{Name: name, Value: value}}}}},
			Status:     corev1.PodStatus{Phase: corev1.PodRunning, PodIP: "127.0.0.1"},
		}
		if e.phase == crashed {
			pod.Status.Phase = corev1.PodFailed
		}
		put(map[bool]watch.EventType{true: watch.Deleted, false: watch.Modified}[e.phase == removed], pod)
	}
	put(watch.Deleted, c.pods[c.marker])
	c.marker = fmt.Sprint("minute", minute, ".")
	put(watch.Added, corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "llm", Name: c.marker}})
}

func (c *cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if !r.URL.Query().Has("watch") {
		c.mu.Lock()
		defer c.mu.Unlock()
		list := corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: fmt.Sprint(len(c.events))}}
		for _, pod := range c.pods {
			list.Items = append(list.Items, pod)
		}
		_ = json.NewEncoder(w).Encode(list)
		return
	}
	var sent int
	_, _ = fmt.Sscan(r.FormValue("resourceVersion"), &sent)
	for ; r.Context().Err() == nil; time.Sleep(2 * time.Millisecond) {
		c.mu.Lock()
		for ; sent < len(c.events); sent++ {
			_ = json.NewEncoder(w).Encode(c.events[sent])
		}
		c.mu.Unlock()
		_ = http.NewResponseController(w).Flush()
	}
}

func (c *cluster) start(t *testing.T, env discovery.Env) (*discovery.Module, func()) {
	kubeconfig := testbed.WriteFile(t, t.TempDir(), "kubeconfig", `{current-context: c, contexts: [{name: c, context: {cluster: c}}],
  clusters: [{name: c, cluster: {server: "http://`+testbed.ServeOn(t, "127.0.0.1", c)+`"}}]}`)
	source, err := kubernetes.New(&config.Kubernetes{Selector: "app=llm", Kubeconfig: kubeconfig}, env)
	testbed.Must(t, err)
	return source, func() {
		for deadline := time.Now().Add(time.Minute); !strings.Contains(fmt.Sprint(source.Status().Skipped), c.marker); time.Sleep(time.Millisecond) {
			if source.RefreshNow(t.Context()); time.Now().After(deadline) {
				t.Fatalf("the source has not seen %s: %+v", c.marker, source.Status())
			}
		}
	}
}
