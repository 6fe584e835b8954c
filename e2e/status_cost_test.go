//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// BenchmarkStatusPage gives the exporter's CPU time for a page over that for a scrape, both gzipped:
// as the page is first opened, and as it refreshes with full trends, which takes two minutes to set up.
func BenchmarkStatusPage(b *testing.B) {
	for _, engines := range []int{16, 160} {
		b.Run(fmt.Sprint(engines, "_engines"), func(b *testing.B) {
			page := string(enginesim.VLLM("0.18.0", "m", 1).Page())
			var targets []string
			for range engines {
				targets = append(targets, "--target="+testbed.StartEngine(b, page, "0.18.0").URL)
			}
			exporter := testbed.StartExporter(b, targets...)
			process, err := procfs.NewProc(exporter.PID())
			testbed.Must(b, err)
			cpuSeconds := func() float64 {
				stat, err := process.Stat()
				testbed.Must(b, err)
				return stat.CPUTime()
			}
			// The kernel counts in ticks of 10 ms, so each route is asked for long enough to outweigh one.
			cost := func(ask func()) float64 {
				before, requests := cpuSeconds(), 0.0
				for began := time.Now(); time.Since(began) < 3*time.Second; requests++ {
					ask()
				}
				return (cpuSeconds() - before) / requests
			}

			// This is what the page's script does. The one scrape in 2 s that it causes is counted too.
			refresh := func() {
				_, _, err := testbed.Request(http.MethodHead, exporter.URL("/api/v1/live"), "", nil)
				testbed.Must(b, err)
				exporter.Get(b, "/")
			}

			exporter.Get(b, "/metrics")
			scrape := cost(func() { exporter.Get(b, "/metrics") })
			opened := cost(func() { exporter.Get(b, "/") })
			for began := time.Now(); time.Since(began) < 2*time.Minute; time.Sleep(500 * time.Millisecond) {
				refresh()
			}
			b.ReportMetric(cost(refresh)/scrape, "refreshed/scrape")
			b.ReportMetric(opened/scrape, "opened/scrape")
			b.ReportMetric(scrape*1000, "scrape-cpu-ms")
			b.ReportMetric(0, "ns/op")
		})
	}
}
