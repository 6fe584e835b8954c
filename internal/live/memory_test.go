package live_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/output"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// servedCodes are the codes that the last scrape's page has.
func (r *rig) servedCodes() (codes []string) {
	for _, s := range testbed.Gather(r.t, output.Group(r.last.Samples()...)).Select("inference_exporter_target_finding") {
		codes = append(codes, fmt.Sprint(s.Metric["code"], "=", s.Value))
	}
	return codes
}

func secondOf(at time.Time) float64 { return at.Sub(time.Unix(1e9, 0)).Seconds() }

func TestTroubleIsRememberedWhileNobodyWatches(t *testing.T) {
	const begins, ends = 300, 1500
	during := func(trouble func(s float64) string) engine {
		return engine{page: func(s float64) string {
			if s >= begins && s < ends {
				return trouble(s)
			}
			return vllm{running: 1, tokens: 100 * s}.String()
		}}
	}
	for code, trouble := range map[diagnosis.Code]func(float64) string{
		diagnosis.Down:           func(float64) string { return "" },
		diagnosis.NoProgress:     func(float64) string { return vllm{running: 1, tokens: 100 * begins}.String() },
		diagnosis.KVCacheLimited: func(s float64) string { return vllm{running: 9, waiting: 5, kv: 0.99, tokens: 100 * s}.String() },
	} {
		t.Run(string(code), func(t *testing.T) {
			r := newRig(t, during(trouble))
			r.interval = 15
			r.unwatched(begins + 900)
			a := r.open().Targets[0]
			if requireFindings(t, a, codes(code), "15 min"); secondOf(a.Findings[0].Since) != begins {
				t.Errorf("it is said to have begun at second %v", secondOf(a.Findings[0].Since))
			}
			if got := r.servedCodes(); !slices.Equal(got, []string{string(code) + "=1"}) {
				t.Errorf("the page has %v", got)
			}

			r.unwatched(ends + 90)
			if a = r.open().Targets[0]; a.Health != diagnosis.Healthy || r.servedCodes() != nil || len(a.Events) != 3 || !a.Events[1].IsTrouble() {
				t.Errorf("afterwards it is %s, with %v and the events %v", a.Health, r.servedCodes(), a.Events)
			}
			for _, line := range []string{`"Finding began" target=a code=`, `"Finding ended" target=a code=`} {
				if log := r.log.String(); strings.Count(log, line) != 1 || !strings.Contains(log, line+string(code)) {
					t.Errorf("want %s once in:\n%s", line, log)
				}
			}
		})
	}
}

func TestAFindingSurvivesAReloadAndEndsWithItsTarget(t *testing.T) {
	r := newRig(t, frozen(vllm{running: 2}))
	r.until(9)
	r.targets[0].Labels = role("decode").Labels
	r.collector.SetTargets(r.targets)
	if a := r.until(10); len(a.Findings) != 1 || secondOf(a.Findings[0].Since) != 0 {
		t.Errorf("after a reload: %+v", a.Findings)
	}
	r.collector.SetTargets(nil)
	testbed.Eventually(t, time.Minute, func() error {
		if log := r.log.String(); strings.Count(log, "Finding began") != 1 || strings.Count(log, "Finding ended") != 1 {
			return fmt.Errorf("the log is %s", log)
		}
		return nil
	})
}

func TestANewViewerSeesACrashLoop(t *testing.T) {
	r := newRig(t, vllmEngine(func(s float64) vllm { return vllm{running: 1, tokens: s - 600*math.Floor(min(s, 1800)/600)} }))
	r.interval = 15
	r.unwatched(2400)
	requireFindings(t, r.open().Targets[0], codes(diagnosis.CrashLoop), "restarted 3 times in the last 30 min, most recently 10 min ago")
	r.unwatched(600 + 3615)
	requireFindings(t, r.open().Targets[0], nil)
}

func TestAGPUFaultIsRemembered(t *testing.T) {
	r := newRig(t, steady(vllm{running: 1}).with(collector.Target{GPUs: collector.GPUClaim{Configured: []string{"0"}}})).withGPUs(func(s float64) string {
		errors := fmt.Sprint("ECC_DBE_VOL_TOTAL ", min(math.Floor(s/60), 1))
		if s >= 900 && s < 1200 {
			return ""
		}
		return dcgm(0, errors) + dcgm(1, errors)
	})
	for r.interval = 15; r.second < 1800; {
		r.unwatched(r.second + 290)
		report := r.open()
		requireFindings(t, report.Targets[0], codes(diagnosis.GPUFault), "GPU 0")
		notices := report.Notices()
		if len(notices) != 1 || report.GPUs[1].Health != diagnosis.Critical || secondOf(report.Targets[0].Findings[0].Since) != 60 {
			t.Fatalf("at second %v: %+v", r.second, report)
		}
		testbed.Contains(t, notices[0].Text, "GPU 1 had an uncorrected memory error", "No target is known to use this GPU")
	}
	if r.unwatched(1900); r.open().HasFindings() || r.open().Notices() != nil {
		t.Errorf("it outlasts the alert: %+v", r.open())
	}
	if log := r.log.String(); strings.Count(log, `"GPU fault began" gpu=1`) != 1 || strings.Count(log, `"GPU fault ended" gpu=1`) != 1 {
		t.Errorf("the log is %s", log)
	}
}

func TestAnOldScrapeDoesNotPassForThePresent(t *testing.T) {
	r := newRig(t, steady(vllm{running: 4, waiting: 6}))
	r.until(9)
	r.second = 600
	if a := r.open().Targets[0]; a.Health != diagnosis.Unknown || a.Running.Known || len(a.Events) != 2 || !strings.Contains(a.Note, "10 min ago") {
		t.Errorf("got %+v", a)
	}
	if a := r.until(606); secondOf(a.Findings[0].Since) != 600 {
		t.Errorf("a queue is taken to have lasted through the gap: %+v", a.Findings)
	}
}

// changes scrapes for a while, and lists each change of the findings, with what tells them apart.
func (r *rig) changes(until float64, describe func(diagnosis.Finding) string) (changes []string) {
	for r.second <= until {
		var all []string
		for _, f := range r.next().Targets[0].Findings {
			all = append(all, describe(f))
		}
		changes = slices.Compact(append(changes, strings.Join(all, " + ")))
	}
	return changes
}

func TestFindingsDoNotFlap(t *testing.T) {
	for _, interval := range []float64{2, 15, 60} {
		t.Run(fmt.Sprint("the demo's overload, every ", interval), func(t *testing.T) {
			simulated := enginesim.Fleet()[enginesim.IncidentEngine]
			r := newRig(t, engine{page: func(float64) string { return string(simulated.Page()) }, target: collector.Target{MaxRunningRequests: enginesim.MaxRunning}})
			r.interval = interval
			simulated.SetClock(r.now)
			simulated.SetTrouble(enginesim.Trouble{RequestsPerSecond: 25})
			changes := r.changes(900, func(f diagnosis.Finding) string { return string(f.Code) + " " + f.Advice })
			log := r.log.String()
			// Full slots may turn out to be a full KV cache, once.
			if strings.Count(log, "Finding began") > 3 || strings.Count(log, "Finding ended") > 1 || strings.Contains(fmt.Sprint(changes), "Raise --max-num-seqs") {
				t.Errorf("got %q", changes)
			}
			testbed.Contains(t, changes[len(changes)-1], "_limited", "objective_missed")
		})
		for _, secondsApart := range []float64{20, 140} {
			t.Run(fmt.Sprint("a failure each ", secondsApart, " s, every ", interval), func(t *testing.T) {
				r := newRig(t, vllmEngine(func(s float64) vllm { return vllm{errors: math.Floor(s / secondsApart)} }))
				r.interval = interval
				if got := r.changes(1200, func(f diagnosis.Finding) string { return fmt.Sprint(f.Code, " ", f.Severity) }); !slices.Equal(got, []string{"", "failing critical"}) {
					t.Errorf("got %q", got)
				}
			})
		}
		t.Run(fmt.Sprint("a queue that is empty at one scrape in ten, every ", interval), func(t *testing.T) {
			r := newRig(t, vllmEngine(func(s float64) vllm {
				return vllm{running: 4, waiting: 6 * min(math.Mod(s/interval, 10), 1), tokens: s}
			}))
			r.interval = interval
			if got := r.changes(50*interval, func(f diagnosis.Finding) string { return string(f.Code) }); !slices.Equal(got, []string{"", "queueing"}) {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestAScrapeThatFailsEndsNoFinding(t *testing.T) {
	for code, c := range map[diagnosis.Code]struct {
		state func(s float64) vllm
		says  string
	}{
		diagnosis.NoProgress: {func(float64) vllm { return vllm{running: 1} }, "no work for 10 min"},
		diagnosis.Queueing:   {func(s float64) vllm { return vllm{running: 1, waiting: 30, tokens: s} }, "not emptied for 10 min"},
		diagnosis.Failing:    {func(s float64) vllm { return vllm{errors: math.Floor(s / 40)} }, "(100%)"},
	} {
		r := newRig(t, engine{page: func(s float64) string {
			if s == 300 || s == 450 {
				return ""
			}
			return c.state(s).String()
		}})
		r.interval = 15
		if requireFindings(t, r.until(600), codes(code), c.says); strings.Contains(r.log.String(), `ended" target=a code=`+string(code)) {
			t.Errorf("%s has ended meanwhile:\n%s", code, r.log.String())
		}
	}
}

func TestAnOutageIsNotDatedAcrossAGap(t *testing.T) {
	r := newRig(t, engine{page: func(float64) string { return "" }})
	r.until(1)
	r.second = 600
	if f := r.until(600).Findings[0]; secondOf(f.Since) != 600 || !strings.HasPrefix(f.Evidence, "The last scrape failed") {
		t.Errorf("got %+v", f)
	}
}

func TestAnUnhealthyGPUDoesNotTurnGreenWhileItsSourceIsDown(t *testing.T) {
	r := newRig(t, steady(vllm{running: 1}).with(collector.Target{GPUs: collector.GPUClaim{Configured: []string{"0"}}})).withGPUs(func(s float64) string {
		return map[bool]string{true: dcgm(0, "ROW_REMAP_FAILURE 1")}[s == 0]
	})
	r.interval = 60
	requireFindings(t, r.until(600), codes(diagnosis.GPUFault), "when the GPU source last answered, 10 min ago")
}

func TestAFindingThatIsNoLongerSeenSaysSoAndEnds(t *testing.T) {
	r := newRig(t, vllmEngine(func(s float64) vllm { return vllm{running: 4, waiting: max(10-s, 0), tokens: s} }))
	requireFindings(t, r.until(20), codes(diagnosis.Queueing), "That was 11 s ago.")
	requireFindings(t, r.until(39), nil)

	r = newRig(t, vllmEngine(func(s float64) vllm {
		return vllm{running: 1, tokens: 10 * s, finished: 10 * max(s-60, 0), errors: 10 * min(s, 60)}
	}))
	requireFindings(t, r.until(60), codes(diagnosis.Failing))
	requireFindings(t, r.until(130), nil)
}

func TestTheQueuesDirection(t *testing.T) {
	for want, waiting := range map[live.Direction]func(s float64) float64{
		live.Growing:  func(s float64) float64 { return s },
		live.Draining: func(s float64) float64 { return 200 - s },
		live.Steady:   func(s float64) float64 { return 100 + 5*math.Mod(s, 2) },
		"":            func(float64) float64 { return 0 },
	} {
		for _, interval := range []float64{1, 15, 60} {
			r := newRig(t, vllmEngine(func(s float64) vllm { return vllm{running: 4, waiting: waiting(s), tokens: s} }))
			if r.interval = interval; r.until(180).Trends.Direction != want {
				t.Errorf("every %v s: got %q, want %q", interval, r.open().Targets[0].Trends.Direction, want)
			}
		}
	}
}
