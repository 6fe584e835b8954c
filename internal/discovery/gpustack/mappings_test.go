package gpustack

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
)

func TestMappingsAreHandedOverWhenTheyChange(t *testing.T) {
	for _, mode := range []config.MappingsMode{config.MappingsOverlay, config.MappingsReplace} {
		t.Run(string(mode), func(t *testing.T) {
			r := newRig(t, gpustacktest.V22)
			var used atomic.Int32
			var refuses atomic.Bool
			r.settings.Mappings, r.use = mode, func(*mapping.Layer) error {
				if refuses.Load() {
					return errors.New("it does not fit")
				}
				used.Add(1)
				return nil
			}
			await := func(state module.State, text string, gauge float64) {
				t.Helper()
				r.awaitStatus("gpustack_mappings", state, text)
				page := testbed.Gather(t, r.modules["gpustack_mappings"].Collectors()...)
				testbed.Must(t, page.Select("inference_exporter_gpustack_mappings_last_refresh_successful").Is(gauge))
			}
			r.Break(gpustacktest.MetricsConfig, gpustacktest.Status(http.StatusInternalServerError))
			r.start()
			await(module.Failing, "not been loaded", 0)
			r.Heal()
			await(module.OK, "in force", 1)
			r.awaitRequests(http.MethodGet, gpustacktest.MetricsConfig, len(r.Requests(http.MethodGet, gpustacktest.MetricsConfig))+2)

			r.SetMetricsConfig(gpustacktest.MetricsConfig, "")
			await(module.Failing, "metrics config is invalid", 0)
			refuses.Store(true)
			r.SetMetricsConfig(gpustacktest.MetricsConfig, strings.Replace(gpustacktest.DefaultConfig, "Running.", "Busy.", 1))
			await(module.Failing, "invalid: it does not fit", 0)
			refuses.Store(false)
			await(module.OK, "in force", 1)

			if got := used.Load(); got != 2 {
				t.Errorf("handed over %d times, want once for each of two good configs", got)
			}
			if fetched := len(r.Requests(http.MethodGet, gpustacktest.DefaultMetricsConfig)) > 0; fetched != (mode == config.MappingsOverlay) {
				t.Errorf("the defaults were fetched: %t", fetched)
			}
		})
	}
}
