package gpustack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// rig runs the package's modules against a fake server, with short pauses.
type rig struct {
	*gpustacktest.Server
	t        *testing.T
	settings *config.GPUStack
	use      UseMappings

	log       testbed.Log
	set       *discovery.Set
	published atomic.Pointer[[]collector.Target]
	modules   map[string]module.Module
}

// newRig has model 1, on vLLM. Nothing resyncs during a test unless the settings are changed before start.
func newRig(t *testing.T, release gpustacktest.Release) *rig {
	r := &rig{Server: gpustacktest.Start(t, release), t: t, modules: map[string]module.Module{}}
	r.settings = r.Settings()
	r.settings.ResyncInterval = time.Hour
	r.use = func(_, _ []byte) error { return nil }
	r.set = discovery.NewSet(func(targets []collector.Target) { r.published.Store(&targets) })
	r.set.Configure(nil, nil, []discovery.Source{discovery.GPUStack})
	r.PutModel(gpustacktest.Model{ID: 1, Name: "m", Backend: "vLLM", Env: map[string]string{"HF_TOKEN": gpustacktest.Canary}})
	return r
}

func (l *loop) hurry() {
	l.retry = backoff.Backoff{Min: 20 * time.Millisecond, Max: 50 * time.Millisecond}
	for i := range l.watches {
		l.watches[i].retry = l.retry
	}
	if l.name == "gpustack_mappings" {
		l.interval = l.retry.Max
	}
}

func (r *rig) start() {
	logger := slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	modules, err := Modules(r.settings, r.set, r.use, logger)
	testbed.Must(r.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, m := range modules {
		r.modules[m.Name()] = m
		m.(interface{ hurry() }).hurry()
		running.Go(func() { _ = m.Run(ctx) })
	}
	r.t.Cleanup(func() {
		cancel()
		running.Wait()
		r.checkNoSecret()
	})
}

func (r *rig) checkNoSecret() {
	shown := []string{r.log.String()}
	for _, m := range r.modules {
		status, err := json.Marshal(m.Status())
		testbed.Must(r.t, err)
		shown = append(shown, string(status), fmt.Sprint(testbed.Gather(r.t, m.Collectors()...)))
	}
	if all := strings.Join(shown, "\n"); strings.Contains(all, gpustacktest.Canary) {
		r.t.Errorf("a secret is shown in:\n%s", all)
	}
}

// instance runs model 1 on worker 1 as "m-<id>". Nothing is ever sent to its address.
func instance(id int) gpustacktest.Instance {
	return gpustacktest.Instance{ID: id, Name: fmt.Sprint("m-", id), ModelID: 1, ModelName: "m", WorkerID: 1, WorkerIP: "127.0.0.1", Port: 40000 + id}
}

func (r *rig) eventually(check func() error) {
	r.t.Helper()
	testbed.Eventually(r.t, 30*time.Second, check)
}

func (r *rig) targets() []collector.Target { return *r.published.Load() }

func (r *rig) awaitTargets(want ...string) {
	r.t.Helper()
	slices.Sort(want)
	r.eventually(func() error {
		var names []string
		for _, t := range r.targets() {
			names = append(names, t.Name)
		}
		if slices.Sort(names); !slices.Equal(names, want) {
			return fmt.Errorf("got targets %v, want %v", names, want)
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
	r.sync()
}

// sync makes discovery refresh, and waits for that. Earlier hints are then spent.
func (r *rig) sync() {
	r.t.Helper()
	f := r.modules["gpustack_discovery"].(*finder)
	before := f.found.Load()
	f.changed.raise()
	r.eventually(func() error {
		if f.found.Load() == before {
			return errors.New("no refresh")
		}
		return nil
	})
}
