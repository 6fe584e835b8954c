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
)

// UseMappings puts the server's metrics config in force, or says why it is invalid and changes nothing.
// Both arguments are JSON as the server sent it, because key order matters. defaults is nil except for an overlay.
type UseMappings func(current, defaults []byte) error

// mappingsRefresher is the module that follows the server's metrics config.
type mappingsRefresher struct {
	*loop
	mode config.MappingsMode
	use  UseMappings

	inForce atomic.Pointer[serverConfig]
}

type serverConfig struct{ current, defaults []byte }

func newMappingsRefresher(client *Client, mode config.MappingsMode, use UseMappings, logger *slog.Logger) *mappingsRefresher {
	m := &mappingsRefresher{loop: newLoop("gpustack_mappings", client, logger), mode: mode, use: use}
	m.refresh, m.interval, m.retry = m.load, 5*time.Minute, backoff.Backoff{Min: 5 * time.Second, Max: time.Minute}
	m.failure = "the last good mappings stay, or else the built-in ones"
	return m
}

func (m *mappingsRefresher) load(ctx context.Context) (err error) {
	var next serverConfig
	if next.current, err = m.client.read(ctx, get("/v2/metrics/config", nil)); err != nil {
		return err
	}
	if m.mode == config.MappingsOverlay {
		if next.defaults, err = m.client.read(ctx, get("/v2/metrics/default-config", nil)); err != nil {
			return err
		}
	}
	// New mappings cost every target its plan.
	if last := m.inForce.Load(); last != nil && bytes.Equal(last.current, next.current) && bytes.Equal(last.defaults, next.defaults) {
		return nil
	}
	if err := m.use(next.current, next.defaults); err != nil {
		return fmt.Errorf("the server's metrics config is invalid: %w", err)
	}
	m.inForce.Store(&next)
	m.logger.Info("Using the GPUStack server's mappings", "mode", m.mode)
	return nil
}

// Status implements module.Module.
func (m *mappingsRefresher) Status() module.Status {
	if m.inForce.Load() == nil {
		return m.status("The server's metrics config has not been loaded yet.")
	}
	return m.status(fmt.Sprintf("The server's metrics config is in force, in mode %s.", m.mode))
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
