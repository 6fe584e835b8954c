package gpustack

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

// versionWriter is the module that stores probed versions in their instances' rows.
type versionWriter struct {
	*loop

	probesMu sync.Mutex
	// probes has the latest probe of each instance, by id.
	probes  map[int]*probe
	written int
}

type probe struct {
	incarnation, version string
	// settled is used by the module's loop alone.
	settled bool
}

func newVersionWriter(client *Client, logger *slog.Logger) *versionWriter {
	w := &versionWriter{loop: newLoop("gpustack_versions", client, logger), probes: map[int]*probe{}}
	w.refresh, w.interval, w.retry = w.writeAll, time.Hour, backoff.Backoff{Min: 5 * time.Second, Max: 5 * time.Minute}
	w.failure = "metrics are not affected, and the version is written later"
	return w
}

// probed notes a version and returns at once.
func (w *versionWriter) probed(instance Instance, version string) {
	w.probesMu.Lock()
	defer w.probesMu.Unlock()
	next := &probe{incarnation: instance.incarnation(), version: version}
	if last := w.probes[instance.ID]; version != "" && (last == nil || last.version != version || last.incarnation != next.incarnation) {
		w.probes[instance.ID] = next
		w.changed.raise()
	}
}

func (w *versionWriter) keepOnly(instances []Instance) {
	w.probesMu.Lock()
	defer w.probesMu.Unlock()
	maps.DeleteFunc(w.probes, func(id int, _ *probe) bool {
		return !slices.ContainsFunc(instances, func(i Instance) bool { return i.ID == id })
	})
}

// writeAll stops at the first failure that may pass. The map's order lets the others go first next time.
func (w *versionWriter) writeAll(ctx context.Context) error {
	w.probesMu.Lock()
	probes := maps.Clone(w.probes)
	w.probesMu.Unlock()
	for id, p := range probes {
		if p.settled {
			continue
		}
		switch err := w.write(ctx, id, p); statusOf(err) {
		case http.StatusNotFound: // The instance is gone.
		case http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusUnprocessableEntity:
			w.logger.Warn("The server refused a probed version; set gpustack.write_version to false to stop sending them", "err", err)
		default:
			if err != nil {
				return err
			}
		}
		p.settled = true
	}
	return nil
}

// versionUpdate is the smallest body that the server takes. It writes every key it is sent, so any other could undo a change.
type versionUpdate struct {
	Name      string `json:"name"`
	ModelName string `json:"model_name"`
	modelSource
	Version string `json:"api_detected_backend_version"`
}

func (w *versionWriter) write(ctx context.Context, id int, p *probe) error {
	// The required keys are written too, so their values must be the newest.
	route := instancesRoute + "/" + strconv.Itoa(id)
	instance, err := fetch[Instance](ctx, w.client, get(route, nil))
	if err != nil || instance.incarnation() != p.incarnation || instance.DetectedVersion.text == p.version {
		return err
	}
	body, err := json.Marshal(versionUpdate{instance.Name, instance.ModelName, instance.required(), p.version})
	if err != nil {
		return err
	}
	if _, err := w.client.read(ctx, request{method: http.MethodPut, route: route, body: body}); err != nil {
		return err
	}
	w.logger.Info("Stored a probed version on the GPUStack server", "instance", instance.Name, "version", p.version)
	w.probesMu.Lock()
	defer w.probesMu.Unlock()
	w.written++
	return nil
}

// required leaves out the fields of other sources, which a row may have too.
func (s modelSource) required() modelSource {
	switch s.Source {
	case "huggingface":
		return modelSource{Source: s.Source, HuggingFaceRepoID: s.HuggingFaceRepoID}
	case "model_scope":
		return modelSource{Source: s.Source, ModelScopeModelID: s.ModelScopeModelID}
	default:
		return modelSource{Source: s.Source, LocalPath: s.LocalPath}
	}
}

// Status implements module.Module.
func (w *versionWriter) Status() module.Status {
	w.probesMu.Lock()
	defer w.probesMu.Unlock()
	return w.status(fmt.Sprintf("Probed versions written to the server: %d.", w.written))
}
