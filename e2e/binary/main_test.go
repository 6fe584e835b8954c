// Package binary tests the whole exporter against stand-in engines. It needs only Go.
package binary

import (
	"cmp"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// TestMain runs the tests at the repository's top, where the docs and the saved pages are.
func TestMain(m *testing.M) {
	if err := os.Chdir(testbed.Root()); err != nil {
		log.Fatal(err)
	}
	testbed.Main(m)
}

var (
	versionComment = regexp.MustCompile(`^# version (\S+)`)
	// Help texts and counters at 0 would bury what differs between the pages.
	notWorthPinning = regexp.MustCompile(`(?m)^(# HELP .*|.*_scrape_duration_seconds.*|# TYPE inference_exporter.*|inference_exporter.*(?:reason=|_restarts_total).* 0)\n`)
)

func TestGoldenPages(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.prom")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	// The grid would bury the engines' own bounds.
	args, names := []string{"--no-metrics.align-buckets"}, []string{}
	for _, path := range paths {
		page, version := testbed.ReadFile(t, path), ""
		if found := versionComment.FindStringSubmatch(page); found != nil {
			version = found[1]
		}
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".prom"))
		args = append(args, "--target", names[len(names)-1]+"="+testbed.StartEngine(t, page, version).Listener.Addr().String())
	}
	exporter := testbed.StartExporter(t, args...)
	awaitProbes(t, exporter, len(names))
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			testbed.Golden(t, "testdata/"+name+".golden", notWorthPinning.ReplaceAllString(exporter.Get(t, "/metrics?target="+name), ""))
		})
	}
	testbed.Must(t, exporter.Scrape(t).Select("inference_exporter_page_errors_total").Is(0))
	testbed.ParsePage(t, exporter.Get(t, "/metrics/raw"))
}

func TestCapturedPagesGiveTheExpectedValues(t *testing.T) {
	t.Parallel()
	corpus := testbed.Shared(t, "corpus")
	rows := correctedRows(t, corpus, 4, 5)
	config, served := "targets:\n", map[string]bool{}
	for _, row := range rows {
		file, runtime, given, version := row[0], row[1], row[2] == "yes", strings.TrimPrefix(row[3], "-")
		if served[file] {
			continue
		}
		served[file] = true
		page := testbed.ReadFile(t, corpus, file)
		engine := testbed.StartEngine(t, page, version)
		if path := map[string]string{"TensorRT-LLM": "/prometheus/metrics", "NIM": "/v1/metrics"}[runtime]; path != "" {
			engine.Serve("/metrics", "[]")
			engine.Serve(path, page)
		}
		if !given {
			runtime = ""
		}
		config += fmt.Sprintf("- {name: %s, url: %q, runtime: %q}\n", file, engine.Listener.Addr(), strings.ToUpper(runtime))
	}
	exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", config))
	awaitProbes(t, exporter, len(served))
	page := exporter.Scrape(t)
	for _, s := range page.Select("inference_exporter_target_missing_family") {
		if !strings.HasSuffix(string(s.Metric["model_instance_name"]), "-docs.prom") { // Those are excerpts.
			t.Errorf("a whole page lacks a core family: %s", s)
		}
	}
	for _, row := range rows {
		target, series := "model_instance_name="+row[0], row[4]
		testbed.Must(t, page.Select("inference_exporter_target_info", target, "runtime="+row[1]).Is(1))
		samples := page.Select("gpustack:"+series, target)
		got := samples.Sum()
		if len(samples) > 0 && (strings.HasSuffix(series, "_ratio") || strings.HasSuffix(series, "_rate")) {
			got = float64(slices.MaxFunc(samples, func(a, b *model.Sample) int { return cmp.Compare(a.Value, b.Value) }).Value)
		}
		want, err := strconv.ParseFloat(row[5], 64)
		// The table rounds ratios to six places.
		if absent := err != nil; absent != (len(samples) == 0) || math.Abs(got-want) > 5e-7 {
			t.Errorf("%s %s: got %v from %d series, want %s", row[0], series, got, len(samples), row[5])
		}
	}
}
