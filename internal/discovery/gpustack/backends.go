package gpustack

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/module"
	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
)

var backendDesc = prometheus.NewDesc("inference_exporter_backend_info",
	"An inference backend of the GPUStack server. An instance may run another version than the backend's default.",
	[]string{"backend", "built_in", "default_version"}, nil)

// Backend is one of the server's inference backends, as the status shows it.
type Backend struct {
	Name           string   `json:"name"`
	BuiltIn        bool     `json:"built_in"`
	DefaultVersion string   `json:"default_version,omitempty"`
	Versions       []string `json:"versions,omitempty"`
}

// BackendCache is the module that knows the server's inference backends. Every event reloads them all,
// because events lack the shipped versions and default version of a built-in backend.
type BackendCache struct {
	*module.Loop
	client *api.Client
	loaded atomic.Pointer[[]Backend]
}

func newBackendCache(client *api.Client, logger *slog.Logger) *BackendCache {
	b := &BackendCache{client: client}
	retry := backoff.Backoff{Min: 5 * time.Second, Max: 5 * time.Second}
	watch := newWatch(client, api.BackendsRoute, retry, everyEventMatters)
	b.Loop = newLoop(client, module.Task{
		Name:     "gpustack_backends",
		Schedule: module.Schedule{Interval: 5 * time.Minute, Retry: retry, Watches: []module.Watch{watch}},
		Refresh:  b.load,
		Fallback: "the last known backends stay in use",
	}, logger)
	return b
}

func everyEventMatters(api.Event) bool { return true }

func (b *BackendCache) load(ctx context.Context) error {
	rows, err := b.client.Backends(ctx)
	if err != nil {
		return err
	}
	b.loaded.Store(new(mergeBackends(rows)))
	return nil
}

// mergeBackends lays an owner's row over the platform's row of the same name.
func mergeBackends(rows []api.Backend) []Backend {
	slices.SortFunc(rows, func(a, b api.Backend) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Owner, b.Owner))
	})
	var backends []Backend
	for i, row := range rows {
		if i == 0 || rows[i-1].Name != row.Name {
			backends = append(backends, Backend{Name: row.Name})
		}
		merged := &backends[len(backends)-1]
		merged.BuiltIn = merged.BuiltIn || row.BuiltIn
		merged.DefaultVersion = cmp.Or(row.DefaultVersion, merged.DefaultVersion)
		merged.Versions = slices.AppendSeq(merged.Versions, maps.Keys(row.Versions))
		slices.Sort(merged.Versions)
		merged.Versions = slices.Compact(merged.Versions)
	}
	return backends
}

// Backends are sorted by name. There are none before the first load.
func (b *BackendCache) Backends() []Backend {
	if backends := b.loaded.Load(); backends != nil {
		return *backends
	}
	return nil
}

func (b *BackendCache) isBuiltIn(name string) bool {
	if b.loaded.Load() == nil {
		// These are built into every release. Taking them for custom would hide an engine that is down.
		return slices.Contains([]string{"vLLM", "SGLang", "MindIE"}, name)
	}
	return slices.ContainsFunc(b.Backends(), func(backend Backend) bool { return backend.Name == name && backend.BuiltIn })
}

// Status implements module.Module.
func (b *BackendCache) Status() module.Status {
	if b.loaded.Load() == nil {
		return b.StatusWith("The server's inference backends have not been loaded yet.")
	}
	return b.StatusWith(fmt.Sprintf("The server has %d inference backends.", len(b.Backends())))
}

// Collectors implements module.Module.
func (b *BackendCache) Collectors() []prometheus.Collector {
	return []prometheus.Collector{prometheus.CollectorFunc(b.collect)}
}

func (b *BackendCache) collect(metrics chan<- prometheus.Metric) {
	for _, backend := range b.Backends() {
		// This cannot panic: decoded JSON is valid UTF-8.
		metrics <- prometheus.MustNewConstMetric(backendDesc, prometheus.GaugeValue, 1,
			backend.Name, strconv.FormatBool(backend.BuiltIn), backend.DefaultVersion)
	}
}
