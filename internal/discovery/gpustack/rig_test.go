package gpustack

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/discoverytest"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// rig runs the package's modules against a fake server, with short pauses.
type rig struct {
	*gpustacktest.Server
	*discoverytest.Recorder
	t        *testing.T
	settings *config.GPUStack
	use      UseMappings

	modules  map[string]module.Module
	source   *discovery.Module
	backends *BackendCache
}

// newRig has model 1, on vLLM. Nothing resyncs during a test unless the settings are changed before start.
func newRig(t *testing.T, release gpustacktest.Release) *rig {
	r := &rig{Server: gpustacktest.Start(t, release), Recorder: discoverytest.NewRecorder(t), t: t, modules: map[string]module.Module{}}
	r.settings = r.Settings()
	r.settings.ResyncInterval = time.Hour
	r.use = func(*mapping.Layer) error { return nil }
	r.PutModel(gpustacktest.Model{ID: 1, Name: "m", Backend: "vLLM", Env: map[string]string{"HF_TOKEN": gpustacktest.Canary}})
	return r
}

func hurry(l *module.Loop) {
	l.Retry = backoff.Backoff{Min: 20 * time.Millisecond, Max: 50 * time.Millisecond}
	for i := range l.Watches {
		l.Watches[i].Retry = l.Retry
	}
}

func (r *rig) start() {
	modules, err := Modules(r.settings, r.Env, r.use)
	testbed.Must(r.t, err)
	r.t.Cleanup(r.checkNoSecret)
	for _, m := range modules {
		r.modules[m.Name()] = m
		switch m := m.(type) {
		case *discovery.Module:
			r.source = m
			r.Env.Targets.Configure(nil, nil, []*discovery.Module{m})
			hurry(m.Loop)
		case *BackendCache:
			r.backends = m
			hurry(m.Loop)
		case *versionWriter:
			hurry(m.Loop)
		case *mappingsRefresher:
			hurry(m.Loop)
			m.Interval = m.Retry.Max
		}
		discoverytest.Run(r.t, m)
	}
}

func (r *rig) checkNoSecret() {
	shown := []string{r.Log.String()}
	for _, m := range r.modules {
		status, err := json.Marshal(m.Status())
		testbed.Must(r.t, err)
		shown = append(shown, fmt.Sprint(r.backends.Backends()), string(status), fmt.Sprint(testbed.Gather(r.t, m.Collectors()...)))
	}
	if all := strings.Join(shown, "\n"); strings.Contains(all, gpustacktest.Canary) {
		r.t.Errorf("a secret is shown in:\n%s", all)
	}
}

// instance runs model 1 on worker 1 as "m-<id>". Nothing is ever sent to its address.
func instance(id int) gpustacktest.Instance {
	return gpustacktest.Instance{
		ID: id, Name: fmt.Sprint("m-", id), ModelID: 1, ModelName: "m",
		WorkerID: 1, WorkerIP: "127.0.0.1", Port: 40000 + id,
	}
}

func (r *rig) eventually(check func() error) {
	r.t.Helper()
	testbed.Eventually(r.t, 30*time.Second, check)
}

// awaitTargets takes the names in sorted order.
func (r *rig) awaitTargets(want ...string) {
	r.t.Helper()
	r.eventually(func() error {
		if got := r.Names(); !slices.Equal(got, want) {
			return fmt.Errorf("got targets %v, want %v", got, want)
		}
		return nil
	})
}

// awaitStatus waits for a module's state, with a text in its summary or error.
func (r *rig) awaitStatus(name string, state module.State, text string) (status module.Status) {
	r.t.Helper()
	r.eventually(func() error {
		status = r.modules[name].Status()
		if status.State != state || !strings.Contains(status.Summary+status.Error, text) {
			return fmt.Errorf("got %+v, want %s with %q", status, state, text)
		}
		return nil
	})
	return status
}

func (r *rig) awaitRequests(method, route string, atLeast int) {
	r.t.Helper()
	r.eventually(func() error {
		if got := len(r.Requests(method, route)); got < atLeast {
			return fmt.Errorf("got %d requests for %s %s, want %d", got, method, route, atLeast)
		}
		return nil
	})
}

// awaitWatches returns once discovery's watches are connected and it has refreshed since.
func (r *rig) awaitWatches() {
	r.t.Helper()
	r.awaitStatus("gpustack_discovery", module.OK, "")
	r.eventually(func() error {
		if r.Watchers(gpustacktest.Instances) != 1 || r.Watchers(gpustacktest.Models) != 1 {
			return errors.New("the watches are not connected")
		}
		return nil
	})
	time.Sleep(2 * debounce) // For the refresh that connecting causes, so that a later one has another cause.
	r.refresh()
}

func (r *rig) refresh() { r.source.RefreshNow(r.t.Context()) }
