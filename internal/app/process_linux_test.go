package app

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestProcessMetricsAgreeWithTheLibrarys(t *testing.T) {
	ours, theirs := testbed.Gather(t, newProcessCollector()), testbed.Gather(t, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	testbed.Must(t, ours.Count(6))
	// The others move between the two readings.
	for _, name := range []string{"process_start_time_seconds", "process_max_fds", "process_open_fds"} {
		testbed.Must(t, ours.Select(name).Is(theirs.Select(name).Sum()))
	}
}
