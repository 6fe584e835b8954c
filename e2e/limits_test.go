//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestOversizedPagesUnderAMemoryCap(t *testing.T) {
	oversized := []http.HandlerFunc{
		testbed.Endless("x"),
		testbed.Endless("vllm:num_requests_running{engine=\"" + strings.Repeat("0", 400) + "\"} 1\n"),
		testbed.Reply(http.StatusOK, strings.Repeat("a 1\n", 400_000)),
		gzipBomb(64 << 20),
	}
	for kind, handler := range oversized {
		t.Run(fmt.Sprint(kind), func(t *testing.T) {
			// A refusal that was not quick would show as a timeout.
			args := []string{"-c", `ulimit -d 524288 && exec "$@"`, "sh", testbed.Binary(t), "--target=well=" + testbed.StartEngine(t, "vllm:num_requests_running 3\n", "").URL}
			for range 16 {
				engine := testbed.StartEngine(t, "", "")
				engine.Handle("/metrics", handler)
				args = append(args, "--target", engine.URL)
			}
			exporter := testbed.StartExporterCommand(t, exec.Command("sh", args...))
			for scrapes := 1.0; scrapes <= 3; scrapes++ {
				page := exporter.Scrape(t)
				testbed.Must(t, errors.Join(page.Select("gpustack:num_requests_running").Is(3), page.Select("inference_exporter_target_up").Count(17)))
				if refusals := page.Select("inference_exporter_target_failures_total", "reason=too_large").Sum(); refusals != 16*scrapes {
					t.Fatalf("%v refusals after %v scrapes", refusals, scrapes)
				}
				t.Logf("resident: %.0f MiB; mean time to refuse: %.2f s", page.Select("process_resident_memory_bytes").Sum()/(1<<20),
					page.Select("inference_exporter_target_scrape_duration_seconds").Sum()/16)
			}
		})
	}
}
