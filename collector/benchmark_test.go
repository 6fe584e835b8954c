package collector_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/internal/output"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// BenchmarkPageSize shows how one engine's cost grows with its page, when the series stay and when they change on every scrape.
func BenchmarkPageSize(b *testing.B) {
	oneFamily := func(series int) string {
		var page strings.Builder
		for shard := range series {
			fmt.Fprintf(&page, "vllm:num_requests_running{engine=\"%d\",model_name=\"m\"} 1.0\n", shard)
		}
		return page.String()
	}
	for _, size := range []struct{ name, page string }{
		{"usual", string(enginesim.VLLM("0.18.0", "m", 1).Page())}, {"ten_times", string(enginesim.VLLM("0.18.0", "m", 17).Page())},
		{"1000_series", oneFamily(1_000)}, {"10000_series", oneFamily(10_000)},
	} {
		for _, series := range []string{"steady", "changing"} {
			b.Run(size.name+"/"+series, func(b *testing.B) {
				engine, page := testbed.StartEngine(b, "", ""), []byte(size.page)
				var requests atomic.Int64
				engine.Handle("/metrics", func(w http.ResponseWriter, _ *http.Request) {
					if _, _ = w.Write(page); series == "changing" {
						fmt.Fprintf(w, "extra{n=\"%d\"} 1\n", requests.Add(1))
					}
				})
				f := start(b, at(b, "a", engine.URL, trusted))
				f.scrape()
				b.SetBytes(int64(len(page)))
				b.ReportAllocs()
				for b.Loop() {
					snapshot, err := f.Scrape(b.Context(), "")
					testbed.Must(b, err)
					testbed.Must(b, output.Group(snapshot.Samples()...).Write(io.Discard, output.Text))
				}
				b.ReportMetric(float64(len(page)), "page_bytes")
			})
		}
	}
}
