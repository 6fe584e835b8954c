package gpustack

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/module"
	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// UseMappings puts the server's mappings in force, or says why they are invalid and changes nothing.
type UseMappings func(*mapping.Layer) error

// mappingsRefresher is the module that follows the server's metrics config.
type mappingsRefresher struct {
	*module.Loop
	client *api.Client
	mode   config.MappingsMode
	use    UseMappings

	inForce atomic.Pointer[serverConfig]
}

// serverConfig has defaults only for an overlay.
type serverConfig struct{ current, defaults []byte }

func newMappingsRefresher(client *api.Client, mode config.MappingsMode, use UseMappings, logger *slog.Logger) *mappingsRefresher {
	m := &mappingsRefresher{client: client, mode: mode, use: use}
	m.Loop = newLoop(client, module.Task{
		Name:     "gpustack_mappings",
		Schedule: module.Schedule{Interval: 5 * time.Minute, Retry: backoff.Backoff{Min: 5 * time.Second, Max: time.Minute}},
		Refresh:  m.load,
		Fallback: "the server's last good mappings stay in use, or the built-in mappings if it never sent any",
	}, logger)
	return m
}

func (m *mappingsRefresher) load(ctx context.Context) (err error) {
	var next serverConfig
	if next.current, err = m.client.MetricsConfig(ctx); err != nil {
		return err
	}
	if m.mode == config.MappingsOverlay {
		if next.defaults, err = m.client.DefaultMetricsConfig(ctx); err != nil {
			return err
		}
	}
	// New mappings cost every target its plan.
	if last := m.inForce.Load(); last != nil && bytes.Equal(last.current, next.current) && bytes.Equal(last.defaults, next.defaults) {
		return nil
	}
	layer, err := m.parse(next)
	if err == nil {
		err = m.use(layer)
	}
	if err != nil {
		return fmt.Errorf("the server's metrics config is invalid: %w", err)
	}
	m.inForce.Store(&next)
	m.Logger().Info("Using the GPUStack server's mappings", "mode", m.mode)
	return nil
}

func (m *mappingsRefresher) parse(c serverConfig) (*mapping.Layer, error) {
	if m.mode == config.MappingsOverlay {
		return mapping.Overlay(c.current, c.defaults)
	}
	return mapping.Replace(c.current)
}

// Status implements module.Module.
func (m *mappingsRefresher) Status() module.Status {
	if m.inForce.Load() == nil {
		return m.StatusWith("The server's metrics config has not been loaded yet.")
	}
	return m.StatusWith(fmt.Sprintf("The server's metrics config is in force, in mode %s.", m.mode))
}

// Collectors implements module.Module.
func (m *mappingsRefresher) Collectors() []prometheus.Collector {
	return []prometheus.Collector{prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "inference_exporter_gpustack_mappings_last_refresh_successful",
		Help: "Whether the GPUStack server's metrics config was fetched and valid at the last attempt.",
	}, func() float64 {
		if m.Status().State == module.OK {
			return 1
		}
		return 0
	})}
}
