package gpustack

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestMappingsAreHandedOverWhenTheyChange(t *testing.T) {
	const unsorted = `{"z": 1, "a": 2}`
	for mode, defaults := range map[config.MappingsMode]string{config.MappingsOverlay: "defaults", config.MappingsReplace: ""} {
		r := newRig(t, gpustacktest.V22)
		var used testbed.Log
		r.settings.Mappings, r.use = mode, func(current, defaults []byte) error {
			if string(current) == "bad" {
				return errors.New("no rules")
			}
			_, err := fmt.Fprintf(&used, "%s+%s\n", current, defaults)
			return err
		}
		await := func(state module.State, text string, gauge float64) {
			t.Helper()
			r.awaitStatus("gpustack_mappings", state, text)
			page := testbed.Gather(t, r.modules["gpustack_mappings"].Collectors()...)
			testbed.Must(t, page.Select("inference_exporter_gpustack_mappings_last_refresh_successful").Is(gauge))
		}
		r.SetMetricsConfig(gpustacktest.MetricsConfig, unsorted)
		r.SetMetricsConfig(gpustacktest.DefaultMetricsConfig, "defaults")
		r.Break(gpustacktest.MetricsConfig, gpustacktest.Status(http.StatusInternalServerError))
		r.start()
		await(module.Failing, "not been loaded", 0)
		r.Heal()
		await(module.OK, "in force", 1)
		r.awaitRequests(http.MethodGet, gpustacktest.MetricsConfig, len(r.Requests(http.MethodGet, gpustacktest.MetricsConfig))+2)
		r.SetMetricsConfig(gpustacktest.MetricsConfig, "bad")
		await(module.Failing, "invalid: no rules", 0)
		r.SetMetricsConfig(gpustacktest.MetricsConfig, "next")
		await(module.OK, "in force", 1)

		if got, want := strings.Split(used.String(), "\n"), []string{unsorted + "+" + defaults, "next+" + defaults, ""}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", mode, got, want)
		}
	}
}
