package gpustack

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/module"
	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
)

// versionWriter is the module that stores probed versions in their instances' rows.
type versionWriter struct {
	*module.Loop
	client *api.Client

	mu sync.Mutex
	// probes has the latest probe of each instance, by id.
	probes  map[int]*probe
	written int
}

type probe struct {
	incarnation, version string
	// done is used by writeAll alone.
	done bool
}

func newVersionWriter(client *api.Client, logger *slog.Logger) *versionWriter {
	w := &versionWriter{client: client, probes: map[int]*probe{}}
	w.Loop = newLoop(client, module.Task{
		Name:     "gpustack_versions",
		Schedule: module.Schedule{Interval: time.Hour, Retry: backoff.Backoff{Min: 5 * time.Second, Max: 5 * time.Minute}},
		Refresh:  w.writeAll,
		Fallback: "metrics are not affected, and the version is written later",
	}, logger)
	return w
}

// probed notes a version and returns at once.
func (w *versionWriter) probed(instance api.Instance, version string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := w.probes[instance.ID]
	isRepeat := last != nil && last.version == version && last.incarnation == instance.Incarnation()
	if version != "" && !isRepeat {
		w.probes[instance.ID] = &probe{incarnation: instance.Incarnation(), version: version}
		w.Hint()
	}
}

func (w *versionWriter) keepOnly(instances []api.Instance) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.probes, func(id int, _ *probe) bool {
		return !slices.ContainsFunc(instances, func(i api.Instance) bool { return i.ID == id })
	})
}

// writeAll stops at the first failure that may pass. The map's order lets the others go first next time.
func (w *versionWriter) writeAll(ctx context.Context) error {
	w.mu.Lock()
	probes := maps.Clone(w.probes)
	w.mu.Unlock()
	for id, p := range probes {
		if p.done {
			continue
		}
		switch err := w.write(ctx, id, p); api.StatusOf(err) {
		case http.StatusNotFound: // The instance is gone.
		case http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusUnprocessableEntity:
			w.Logger().Warn("The server refused a probed version; set gpustack.write_version to false to stop sending them", "err", err)
		default:
			if err != nil {
				return err
			}
		}
		p.done = true
	}
	return nil
}

func (w *versionWriter) write(ctx context.Context, id int, p *probe) error {
	instance, err := w.client.Instance(ctx, id)
	if err != nil {
		return err
	}
	restarted := instance.Incarnation() != p.incarnation
	if restarted || instance.DetectedVersion.Text == p.version {
		return nil
	}
	if err := w.client.StoreVersion(ctx, instance, p.version); err != nil {
		return err
	}
	w.Logger().Info("Stored a probed version on the GPUStack server", "instance", instance.Name, "version", p.version)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.written++
	return nil
}

// Status implements module.Module.
func (w *versionWriter) Status() module.Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.StatusWith(fmt.Sprintf("Probed versions written to the server: %d.", w.written))
}
