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
)

const backendsRoute = "/v2/inference-backends"

var backendDesc = prometheus.NewDesc("inference_exporter_backend_info",
	"An inference backend of the GPUStack server. Its default version says nothing of what an instance runs.",
	[]string{"backend", "built_in", "default_version"}, nil)

// backendCache is the module that knows the server's inference backends. Every event reloads them all,
// because events lack the shipped versions and default version of a built-in backend.
type backendCache struct {
	*loop
	// loaded is sorted by name, and nil before the first load.
	loaded atomic.Pointer[[]module.Backend]
}

// backendRow has no field for environments and commands, which hold secrets.
type backendRow struct {
	Name           string              `json:"backend_name"`
	BuiltIn        bool                `json:"is_built_in"`
	DefaultVersion string              `json:"default_version"`
	Versions       map[string]struct{} `json:"version_configs"`
	// Owner is 0 for the platform's row.
	Owner int `json:"owner_principal_id"`
}

func newBackendCache(client *Client, logger *slog.Logger) *backendCache {
	b := &backendCache{loop: newLoop("gpustack_backends", client, logger)}
	b.refresh, b.interval, b.retry = b.load, 5*time.Minute, backoff.Backoff{Min: 5 * time.Second, Max: 5 * time.Second}
	b.failure = "the last known backends stay"
	b.watches = []watch{{backendsRoute, b.retry, func() func(event) bool { return func(event) bool { return true } }}}
	return b
}

func (b *backendCache) load(ctx context.Context) error {
	r := get(backendsRoute+"/all", nil)
	rows, err := fetch[[]backendRow](ctx, b.client, r)
	if err != nil {
		return err
	}
	if rows == nil || slices.ContainsFunc(rows, func(row backendRow) bool { return row.Name == "" }) {
		return r.failed(errForeignReply)
	}
	b.loaded.Store(new(mergeBackends(rows)))
	return nil
}

// mergeBackends lays an owner's row over the platform's row of the same name.
func mergeBackends(rows []backendRow) []module.Backend {
	slices.SortFunc(rows, func(a, b backendRow) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Owner, b.Owner)) })
	var backends []module.Backend
	for i, row := range rows {
		if i == 0 || rows[i-1].Name != row.Name {
			backends = append(backends, module.Backend{Name: row.Name})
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

func (b *backendCache) isBuiltIn(name string) bool {
	backends := b.loaded.Load()
	if backends == nil {
		// These are built into every release. Taking them for custom would hide an engine that is down.
		return slices.Contains([]string{"vLLM", "SGLang", "MindIE"}, name)
	}
	return slices.ContainsFunc(*backends, func(backend module.Backend) bool { return backend.Name == name && backend.BuiltIn })
}

// Status implements module.Module.
func (b *backendCache) Status() module.Status {
	backends := b.loaded.Load()
	if backends == nil {
		return b.status("The server's inference backends have not been loaded yet.")
	}
	status := b.status(fmt.Sprintf("The server has %d inference backends.", len(*backends)))
	status.Backends = *backends
	return status
}

// Collectors implements module.Module.
func (b *backendCache) Collectors() []prometheus.Collector { return []prometheus.Collector{b} }

// Describe implements prometheus.Collector.
func (b *backendCache) Describe(descs chan<- *prometheus.Desc) { descs <- backendDesc }

// Collect implements prometheus.Collector.
func (b *backendCache) Collect(metrics chan<- prometheus.Metric) {
	for _, backend := range b.Status().Backends {
		// This cannot panic: decoded JSON is valid UTF-8.
		metrics <- prometheus.MustNewConstMetric(backendDesc, prometheus.GaugeValue, 1,
			backend.Name, strconv.FormatBool(backend.BuiltIn), backend.DefaultVersion)
	}
}
