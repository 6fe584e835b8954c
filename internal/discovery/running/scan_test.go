package running

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/platform/proc"
	"github.com/inference-exporter/inference_exporter/internal/platform/proc/proctest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestSocketsThatKeepOpeningCauseFewSweeps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files, s, sweeps := proctest.New(t), NewScanner(), 0
		scan := func() {
			system, err := proc.Open(files.Path)
			testbed.Must(t, err)
			listeners, err := system.AllListeners()
			testbed.Must(t, err)
			if s.startsSweep(listeners) {
				sweeps++
			}
		}
		for port := range 4 * sweepsAtOnce {
			files.Listen(1, fmt.Sprint("127.0.0.1:", port+1))
			scan()
		}
		for range 3 {
			time.Sleep(sweepInterval)
			scan()
		}
		if sweeps != sweepsAtOnce+1 {
			t.Errorf("there were %d sweeps, want %d at once and a later one for the sockets that had to wait", sweeps, sweepsAtOnce)
		}
	})
}
