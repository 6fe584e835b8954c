package collector_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/output"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	busyPage = "vllm:num_requests_running 3\n"
	running  = "gpustack:num_requests_running"
	waiting  = "gpustack:num_requests_waiting"
	restarts = "inference_exporter_target_restarts_total"
	up       = "inference_exporter_target_up"
	info     = "inference_exporter_target_info"
	failures = "inference_exporter_target_failures_total"
	dropped  = "inference_exporter_target_dropped_samples"
	patience = 30 * time.Second
)

var generous = config.Scrape{Timeout: patience, MaxBodySize: 8 << 20, MaxSamples: 100_000}

type fixture struct {
	*collector.Collector
	t        testing.TB
	log      *testbed.Log
	settings *collector.Settings
}

func mappings(t testing.TB, files ...string) *mapping.Set {
	layers := []*mapping.Layer{mapping.Builtin()}
	for _, file := range files {
		layer, err := mapping.Parse("mappings.yaml", []byte(file))
		testbed.Must(t, err)
		layers = append(layers, layer)
	}
	set, err := mapping.New(mapping.Options{Prefix: mapping.DefaultPrefix}, layers...)
	testbed.Must(t, err)
	return set
}

var builtin = sync.OnceValue(func() *mapping.Set {
	set, _ := mapping.New(mapping.Options{Prefix: mapping.DefaultPrefix}, mapping.Builtin())
	return set
})

func start(t testing.TB, targets ...collector.Target) fixture {
	f := fixture{t: t, log: &testbed.Log{}, settings: &collector.Settings{Mappings: builtin(), Limits: generous}}
	f.Collector = collector.New(f.settings.Mappings, generous, slog.New(slog.NewTextHandler(f.log, nil)))
	t.Cleanup(f.Close)
	f.SetTargets(targets)
	return f
}

func (f fixture) use(mappings *mapping.Set, limits config.Scrape) {
	f.settings.Mappings, f.settings.Limits = mappings, limits
	f.Configure(*f.settings)
}

func (f fixture) useGPUs(options collector.GPUOptions) {
	f.settings.GPUs = options
	f.Configure(*f.settings)
}

func at(t testing.TB, name, address string, edits ...func(*collector.Target)) collector.Target {
	u, err := targeturl.ParseEngine(address)
	testbed.Must(t, err)
	made := collector.Target{Name: name, URL: u}
	for _, edit := range edits {
		edit(&made)
	}
	return made
}

func runtime(name string) func(*collector.Target) {
	return func(t *collector.Target) { t.Runtime = name }
}

// trusted keeps version probes out of a test that counts requests.
func trusted(t *collector.Target) { t.Version = "1.0" }

func (f fixture) scrape() testbed.Page {
	f.t.Helper()
	return testbed.Gather(f.t, f.Collector)
}

func (f fixture) scrapeWithin(timeout time.Duration) testbed.Page {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), timeout)
	defer cancel()
	snapshot, err := f.Scrape(ctx, "")
	testbed.Must(f.t, err)
	return testbed.Gather(f.t, output.Group(snapshot.Samples()...))
}

func (f fixture) raw() testbed.Page {
	f.t.Helper()
	snapshot, err := f.Scrape(f.t.Context(), "")
	testbed.Must(f.t, err)
	return testbed.Gather(f.t, output.Raw(snapshot.Pages(), false))
}

func (f fixture) await(name string, labels ...string) testbed.Page {
	f.t.Helper()
	var page testbed.Page
	testbed.Eventually(f.t, patience, func() error {
		page = f.scrape()
		return page.Select(name, labels...).Count(1)
	})
	return page
}

func (f fixture) requireLogged(text string, times int) {
	f.t.Helper()
	if got := strings.Count(f.log.String(), text); got != times {
		f.t.Errorf("%q was logged %d times, want %d:\n%s", text, got, times, f.log)
	}
}

// requireAsked leaves out vLLM's list of models, which is asked once for each start, at a moment of its own.
func requireAsked(t *testing.T, engine *testbed.Engine, want string) {
	t.Helper()
	asked := slices.DeleteFunc(strings.Fields(engine.Requests()), func(route string) bool { return route == "/v1/models" })
	if got := strings.Join(asked, " "); got != want {
		t.Errorf("the engine was asked for %q, want %q", got, want)
	}
}

// check reports each error, which names the series that it is about.
func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Error(err)
	}
}
