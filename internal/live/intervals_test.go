package live_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
)

// Each trouble begins after a healthy while. It must be found within five scrapes, or a window and a scrape, and then stay found.
func TestFindingsAtAnyScrapeInterval(t *testing.T) {
	limited := collector.Target{MaxRunningRequests: 4, GPUs: collector.GPUClaim{Configured: []string{"0"}}}
	for _, c := range []struct {
		name string
		// trouble changes a healthy engine, so many seconds after it began.
		trouble func(v *vllm, seconds float64)
		gpu     string
		want    []diagnosis.Code
	}{
		{"none", func(*vllm, float64) {}, "", nil},
		{"a hang", func(v *vllm, s float64) { v.tokens, v.finished = v.tokens-100*s, v.finished-s }, "", codes(diagnosis.NoProgress)},
		{"slots full", func(v *vllm, _ float64) { v.running, v.waiting = 4, 6 }, "", codes(diagnosis.SlotLimited)},
		{"KV cache full", func(v *vllm, _ float64) { v.kv, v.waiting = 0.99, 6 }, "", codes(diagnosis.KVCacheLimited)},
		{"a queue", func(v *vllm, _ float64) { v.waiting = 6 }, "", codes(diagnosis.Queueing)},
		{"errors", func(v *vllm, s float64) { v.errors = s }, "", codes(diagnosis.Failing)},
		{"slow prefills", func(v *vllm, s float64) { v.prefill, v.firstTokenSum = 9*s, 9*s }, "", codes(diagnosis.PrefillBound)},
		{"a hot GPU", func(*vllm, float64) {}, "CLOCK_THROTTLE_REASONS 64", codes(diagnosis.GPUThrottled)},
		{"a GPU fault", func(*vllm, float64) {}, "XID_ERRORS 79", codes(diagnosis.GPUFault)},
	} {
		// A second scraper follows the first by this many seconds, if it is not 0.
		for _, pace := range []struct{ interval, offset float64 }{{1, 0}, {2, 0}, {5, 0}, {15, 0}, {15, 0.125}, {30, 0}, {60, 0}, {60, 1}} {
			t.Run(fmt.Sprint(c.name, " ", pace), func(t *testing.T) {
				begins := 8 * pace.interval
				r := newRig(t, vllmEngine(func(s float64) vllm {
					v := vllm{running: 2, kv: 0.3, tokens: 100 * s, finished: s, decode: s}
					if s >= begins {
						c.trouble(&v, s-begins)
					}
					v.finished, v.errors = math.Floor(v.finished), math.Floor(v.errors)
					return v
				}).with(limited)).withGPUs(func(s float64) string { return dcgm(0, map[bool]string{true: c.gpu}[s >= begins]) })
				for round := 0.0; round < 20; round++ {
					for _, offset := range slices.Compact([]float64{0, pace.offset}) {
						r.second = round*pace.interval + offset
						switch now, a := r.second, r.next().Targets[0]; {
						case now < begins:
							requireFindings(t, a, nil)
						case now >= begins+max(4*pace.interval, 5+pace.interval):
							requireFindings(t, a, c.want)
						}
					}
				}
			})
		}
	}
}

func TestAQueueThatIsSeenOnlyNowAndThenIsNoFinding(t *testing.T) {
	r := newRig(t, vllmEngine(func(s float64) vllm { return vllm{running: 4, waiting: 6 * math.Mod(math.Floor(s/60), 4), tokens: s} }))
	for minute := range 12 {
		for scraper := range 3 {
			r.second = float64(60*minute + scraper)
			requireFindings(t, r.next().Targets[0], nil)
		}
	}
}

func TestWhatChangedInALongGapIsNotSaidToHaveJustHappened(t *testing.T) {
	r := newRig(t, vllmEngine(func(s float64) vllm { return vllm{running: 1, tokens: math.Mod(1000+s, 4000)} }).
		with(collector.Target{GPUs: collector.GPUClaim{Configured: []string{"0"}}})).
		withGPUs(func(s float64) string { return dcgm(0, map[bool]string{true: "XID_ERRORS 79"}[s > 60]) })
	r.until(5)
	r.second = 3600
	a := r.until(3600)
	if requireFindings(t, a, nil); a.TokenRate.Known || !a.Undecided || a.GPUs[0].Condition != "last Xid 79" {
		t.Errorf("got %+v", a)
	}
}
