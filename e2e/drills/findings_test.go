//go:build e2e

package drills

import (
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/app"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

var queueFindings = []diagnosis.Code{diagnosis.Queueing, diagnosis.SlotLimited, diagnosis.KVCacheLimited}

// findingsFor has the findings of which one must hold when an alert fires.
var findingsFor = map[string][]diagnosis.Code{
	"InferenceModelDown":          {diagnosis.Down},
	"InferenceModelCrashLooping":  {diagnosis.Down, diagnosis.CrashLoop},
	"InferenceEngineStalled":      {diagnosis.NoProgress},
	"InferenceModelFailing":       {diagnosis.Failing},
	"InferenceLatencySLOFastBurn": {diagnosis.ObjectiveMissed},
	"InferenceGPUFault":           {diagnosis.GPUFault},
	"InferenceGPUMissing":         {diagnosis.GPUFault},

	"InferenceEngineFailing":     {diagnosis.Failing},
	"InferenceEngineRestarting":  {diagnosis.CrashLoop},
	"InferenceDecodeSlow":        {diagnosis.SlowDecoding},
	"InferenceGPUThrottled":      {diagnosis.GPUThrottled},
	"InferenceKVCacheSaturated":  {diagnosis.KVCacheLimited},
	"InferenceMetricsUnreadable": {diagnosis.Down},
	"InferenceQueueSlow":         queueFindings,
	"InferenceQueueNeverEmpty":   queueFindings,
	"InferenceQueueDeep":         queueFindings,
	"InferenceQueueNotMoving":    queueFindings,
}

// Whoever is paged opens the live view, which must then name the trouble. It speaks sooner than the alerts, so it may also name
// what passes. But it calls no engine stalled that they do not, and no finding of a steady trouble comes and goes.
func TestFindingsAgreeWithTheAlerts(t *testing.T) {
	severities := alertSeverities(t)
	for _, k := range kinds {
		for _, d := range k.drills(t) {
			pages, wanted := severities[d.Fires] == "critical", findingsFor[d.Fires]
			// Each scrape of a busy server takes the whole timeout.
			if !slices.Contains(d.sources(), static) || !pages && d.hasServer(busy) {
				continue
			}
			if d.isAboutWhatHasGone() {
				wanted = nil
			} else if pages && wanted == nil {
				t.Errorf("%s pages, and findingsFor has no finding for it", d.Fires)
			}
			t.Run(d.Situation, func(t *testing.T) {
				if d.NvidiaSMI == nil { // That one is found through PATH.
					t.Parallel()
				}
				for namespace, found := range d.watch(t) {
					holds := func(code diagnosis.Code) bool { return slices.Contains(found[code], d.Within) }
					if wanted != nil && !slices.Contains(d.Cannot, namespace) && !slices.ContainsFunc(wanted, holds) {
						t.Errorf("%s: %s fires at minute %d, but the findings are at %v", namespace, d.Fires, d.Within, found)
					}
					if found[diagnosis.NoProgress] != nil && d.Fires != "InferenceEngineStalled" && !slices.Contains(d.Also, "InferenceEngineStalled") {
						t.Errorf("%s: an engine is called stalled", namespace)
					}
					for _, code := range wanted {
						if minutes := slices.Compact(found[code]); code != diagnosis.Down && minutes != nil && minutes[len(minutes)-1]-minutes[0] >= len(minutes) {
							t.Errorf("%s: %s comes and goes: %v", namespace, code, minutes)
						}
					}
				}
			})
		}
	}
}

func (d drill) hasServer(in state) bool {
	for minute := range d.Minutes {
		if slices.ContainsFunc(d.Servers, func(s server) bool { return s.conditionAt(minute).State == in }) {
			return true
		}
	}
	return false
}

// isAboutWhatHasGone is true where the trouble is that an engine is no target any more, or that its exporter has died.
func (d drill) isAboutWhatHasGone() bool {
	isIn := func(in state) bool {
		return slices.ContainsFunc(d.Servers, func(s server) bool { return s.conditionAt(d.Within).State == in })
	}
	return d.Exporter.at(d.Within, exporterUp) != exporterUp || isIn(gone) && !isIn(down) && !strings.Contains(d.Fires, "GPU")
}

// watch returns the minutes at which each finding held, by runtime for a drill of every runtime.
// The exporters run in this process, since their clock must move a minute for each scrape.
func (d drill) watch(t *testing.T) map[string]map[diagnosis.Code][]int {
	var servers []*liveServer
	found, groupOf := map[string]map[diagnosis.Code][]int{}, map[string]string{}
	for _, s := range d.Servers {
		if servers = append(servers, startServer(t, s)); d.EveryRuntime {
			groupOf[s.Name] = s.Runtime
		}
		found[groupOf[s.Name]] = map[diagnosis.Code][]int{}
	}
	var clock atomic.Int64
	now := func() time.Time { return time.Unix(minuteZero+60*clock.Load(), 0) }
	exporters, running := d.exporters(t, servers), map[*exporter]*app.App{}
	for minute := -min(d.History, 6); minute <= min(d.Minutes, 30); minute++ {
		clock.Store(int64(minute))
		for _, s := range servers {
			s.live(t, minute)
		}
		for _, e := range exporters {
			if state := e.stateAt(minute); state == exporterDown || state == exporterGone {
				delete(running, e)
				continue
			}
			running[e] = e.inProcess(t, running[e], minute, now)
			scraped, err := running[e].Collector().Scrape(t.Context(), "")
			testbed.Must(t, err)
			note := func(target string, findings []diagnosis.Finding) {
				for _, f := range findings {
					found[groupOf[target]][f.Code] = append(found[groupOf[target]][f.Code], minute)
				}
			}
			report := live.NewReport(now(), scraped.Targets(), running[e].Collector().GPUStatus())
			note("", report.GPUFindings)
			for _, target := range report.Targets {
				note(target.Name, target.Findings)
			}
		}
	}
	return found
}

// inProcess starts the exporter if it is nil, or reloads it if its targets have changed.
func (e *exporter) inProcess(t *testing.T, running *app.App, minute int, now func() time.Time) *app.App {
	timeout := "30s"
	if e.isAnyBusy(minute) {
		timeout = "200ms"
	}
	path, changed := e.writeConfig(t, minute, timeout)
	if e.smi != nil {
		e.smi.Before(e.smiAt.at(minute, ""))
	}
	if running != nil {
		if changed {
			testbed.Must(t, running.Reload())
		}
		return running
	}
	if e.smi != nil {
		t.Setenv("PATH", e.smi.Path())
	}
	options := app.Options{Simulated: app.Simulation{Clock: now}, Logger: slog.New(slog.DiscardHandler)}
	options.ConfigFile = path
	for _, flag := range e.flags {
		options.ConfigFlags.Targets = append(options.ConfigFlags.Targets, strings.TrimPrefix(flag, "--target="))
	}
	running, err := app.New(options)
	testbed.Must(t, err)
	running.Start()
	t.Cleanup(running.Stop)
	return running
}
