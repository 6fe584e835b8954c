package live_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// dcgm is the page of one GPU, with one more reading as "FIELD value".
func dcgm(index int, reading string) string {
	var page string
	for _, line := range []string{"GPU_UTIL 80", "FB_USED 40960", "FB_TOTAL 81920", "GPU_TEMP 88", reading} {
		if field, value, given := strings.Cut(line, " "); given {
			page += fmt.Sprintf("DCGM_FI_DEV_%s{gpu=\"%d\",UUID=\"GPU-0000000%[2]d-0000-0000-0000-000000000000\"} %s\n", field, index, value)
		}
	}
	return page
}

func TestGPUFindings(t *testing.T) {
	holding := collector.Target{GPUs: collector.GPUClaim{Configured: []string{"1"}}}
	busy, idle, hung := steady(vllm{running: 2}), frozen(vllm{}), frozen(vllm{running: 2})
	changing := func(before, after string) func(float64) string {
		return func(s float64) string {
			if s < 3 {
				return dcgm(0, "") + before
			}
			return dcgm(0, "") + after
		}
	}
	becomes := func(before, after string) func(float64) string { return changing(dcgm(1, before), dcgm(1, after)) }
	always := func(reading string) func(float64) string { return becomes(reading, reading) }
	hotAndIdle := func(float64) string {
		return strings.Replace(dcgm(1, "CLOCK_THROTTLE_REASONS 64"), "} 80\n", "} 0\n", 1)
	}
	fault := codes(diagnosis.GPUFault)
	for _, c := range []struct {
		name   string
		engine engine
		gpus   func(float64) string
		want   []diagnosis.Code
		says   string
	}{
		{"well", busy, always("XID_ERRORS 0"), nil, ""},
		{"a new hardware Xid", busy, becomes("XID_ERRORS 0", "XID_ERRORS 79"), fault, "GPU 1 reported Xid 79 (bus) 2 s ago"},
		{"a first Xid", busy, becomes("", "XID_ERRORS 48"), fault, "Xid 48"},
		{"an application's Xid", busy, becomes("", "XID_ERRORS 31"), nil, ""},
		{"an old Xid", busy, always("XID_ERRORS 79"), nil, ""},
		{"an old Xid under a hung engine", hung, always("XID_ERRORS 79"), codes(diagnosis.NoProgress, diagnosis.GPUFault), "at an unknown time"},
		{"another's GPU", busy, changing(dcgm(1, "")+dcgm(2, ""), dcgm(1, "")+dcgm(2, "XID_ERRORS 79")), nil, ""},
		{"a new memory error", busy, becomes("ECC_DBE_VOL_TOTAL 1", "ECC_DBE_VOL_TOTAL 2"), fault, "memory error"},
		{"old memory errors", busy, always("ECC_DBE_VOL_TOTAL 2"), nil, ""},
		{"it vanishes", busy, changing(dcgm(1, ""), ""), fault, "GPU 1 vanished"},
		{"hot under load", busy, always("CLOCK_THROTTLE_REASONS 64"), codes(diagnosis.GPUThrottled), "(thermal) for most of the last 5 s, and is at 88 °C"},
		{"hot for a moment", busy, becomes("CLOCK_THROTTLE_REASONS 0", "CLOCK_THROTTLE_REASONS 64"), nil, ""},
		{"hot while idle", idle, hotAndIdle, nil, ""},
		{"at its power limit", busy, always("CLOCK_THROTTLE_REASONS 4"), nil, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			requireFindings(t, newRig(t, c.engine.with(holding)).withGPUs(c.gpus).until(5), c.want, c.says)
		})
	}

	t.Run("a fault is named for the engine that it killed", func(t *testing.T) {
		r := newRig(t, busy.with(holding)).withGPUs(becomes("", "XID_ERRORS 79"))
		r.until(2)
		r.targets[0].GPUs = collector.GPUClaim{}
		r.collector.SetTargets(r.targets)
		requireFindings(t, r.until(5), fault, "Xid 79")
	})

	t.Run("a source that fails is no fault of its GPUs, and leaves no old readings", func(t *testing.T) {
		r := newRig(t, busy.with(holding)).withGPUs(func(s float64) string {
			if s >= 3 {
				return ""
			}
			return dcgm(1, "")
		})
		a := r.until(2)
		if got := fmt.Sprint(a.GPUNames(), " ", a.GPUUtilization().Percent(), " ", a.GPUs[0].Memory()); got != "#1 80% 40/80 GiB" {
			t.Errorf("got %s", got)
		}
		report := r.next()
		if report.HasFindings() || report.GPUs != nil || report.Targets[0].GPUs != nil || report.Sources[0].State != module.Failing {
			t.Errorf("got %+v", report)
		}
		testbed.Contains(t, report.Sources[0].Error, "503")
	})
}
