package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/capacity"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
)

func TestThresholdsAreThoseOfTheAlerts(t *testing.T) {
	settings := testbed.ReadFile(t, "../../mixin/config.libsonnet")
	var places []string
	for _, label := range deploymentLabels {
		places = append(places, "'"+string(label)+"'")
	}
	testbed.Contains(t, settings,
		fmt.Sprintf("inferenceKVCacheSaturatedRatio: %v,", KVCacheFullRatio),
		fmt.Sprintf("inferenceNearlyFullRatio: %v,", capacity.Full),
		fmt.Sprintf("inferenceEngineFailureRatio: %v,", failureRatio),
		fmt.Sprintf("inferenceModelFailureRatio: %v,", severeFailureRatio),
		fmt.Sprintf("inferenceMinFailures: %v,", fewestFailures),
		fmt.Sprintf("inferenceSlowDecodeSeconds: %v,", history.SlowestStep.Seconds()),
		fmt.Sprintf("inferenceGPUFaultWindow: '%vm',", history.FaultRememberedFor.Minutes()),
		fmt.Sprintf("inferenceGPUHolderWindow: '%vm',", history.HolderRememberedFor.Minutes()),
		fmt.Sprintf("inferenceGPUThrottledRatio: %v,", throttledRatio),
		fmt.Sprintf("inferenceRestarts: %v,", fewestRestarts),
		fmt.Sprintf("inferenceRestartWindow: '%vh',", restartWindow.Hours()),
		fmt.Sprintf("inferenceRememberFor: '%vh',", history.GoneRememberedFor.Hours()),
		fmt.Sprintf("inferenceSLOSeconds: %v,", history.DefaultFirstTokenObjective.Seconds()),
		fmt.Sprintf("inferenceSLOObjective: %v,", objectiveRatio),
		fmt.Sprintf("inferenceDeploymentLabels: [%s],", strings.Join(places, ", ")),
	)
	testbed.Contains(t, testbed.ReadFile(t, "../../mixin/alerts/slo.libsonnet"),
		fmt.Sprintf("burn('Fast', %v,", severeMissRatio/(1-objectiveRatio)), fmt.Sprintf("burn('Slow', %v,", missRatio/(1-objectiveRatio)))

	_, silent, _ := strings.Cut(settings, "inferenceSilentWhenIdleRuntimes: '")
	silent, _, _ = strings.Cut(silent, "'")
	set, err := mapping.New(mapping.Options{}, mapping.Builtin())
	testbed.Must(t, err)
	for _, runtime := range set.Runtimes() {
		if inAlerts := slices.Contains(strings.Split(silent, "|"), runtime.Name); runtime.Live.SilentWhenIdle != inAlerts {
			t.Errorf("%s: silent_when_idle is %v, and the alerts take it to be %v", runtime.Name, runtime.Live.SilentWhenIdle, inAlerts)
		}
	}
}
