package binary

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// The pages in testdata/upstream have the engines' own names with invented values, and their first line says what truly happened.
// The table is model-labelled. Files joined by + are scraped together.
func TestEveryNumberIsRightOrAbsent(t *testing.T) {
	t.Parallel()
	t.Run("the project's pages", func(t *testing.T) { checkTogether(t, "testdata/upstream") })
	t.Run("the shared pages", func(t *testing.T) { checkTogether(t, testbed.Shared(t, "upstream")) })
}

func checkTogether(t *testing.T, dir string) {
	rowsOf := map[string][][]string{}
	for _, row := range expectedRows(t, dir) {
		rowsOf[row[0]] = append(rowsOf[row[0]], row)
	}
	for files, rows := range rowsOf {
		t.Run(files, func(t *testing.T) {
			exporter := startWithPages(t, dir, strings.Split(files, "+"), "")
			testbed.Eventually(t, 10*time.Second, func() error {
				page := exporter.Scrape(t)
				wrong := []error{
					page.Select("inference_exporter_target_up").Count(strings.Count(files, ".prom") - strings.Count(files, "gpu-")),
					page.Select("inference_exporter_target_missing_family").Count(0),
					page.Select("inference_exporter_gpu_source_missing_family").Count(0),
				}
				for _, row := range rows {
					wrong = append(wrong, checkRow(page, row))
				}
				return errors.Join(wrong...)
			})
		})
	}
}

// A page gives its target's label in a comment, as "# labels name=value".
var labelsComment = regexp.MustCompile(`(?m)^# labels (\w+)=(\S+)`)

// startWithPages makes each file a target of its name or, if that starts with gpu-, the GPU source.
func startWithPages(t *testing.T, dir string, files []string, config string) *testbed.Exporter {
	targets := "targets:\n"
	for _, file := range files {
		page := testbed.ReadFile(t, dir, file)
		server := servePage(t, page)
		if strings.HasPrefix(file, "gpu-") {
			config += fmt.Sprintf("gpus: {url: %q}\n", server.URL)
			continue
		}
		targets += fmt.Sprintf("- name: %s\n  url: %q\n", file, server.URL)
		if label := labelsComment.FindStringSubmatch(page); label != nil {
			targets += fmt.Sprintf("  labels: {%s: %s}\n", label[1], label[2])
		}
	}
	return testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", config+targets))
}

func TestExplainSaysWhyANumberIsWithheldAndWhereItWent(t *testing.T) {
	t.Parallel()
	for file, says := range map[string][]string{
		"sglang-prefill.prom": {
			"left out to avoid counting twice: the decode server counts the same requests as a prefill server, " +
				"so the value is served in gpustack:forwarded_tokens_total",
		},
		"lmdeploy-overload.prom": {
			"withheld: the value is not reliable while lmdeploy:num_api_requests_waiting > 0", "Its clock starts only once", "Use requests_unsuccessful_total",
		},
		"vllm-mixed.prom":      {"withheld: the value is not reliable while the page has python_info", "counts no request whose client has left"},
		"sglang-decode.prom":   {"withheld: the value is not reliable on a decode server"},
		"sglang-host1.prom":    {"served only for the host that runs the shard's first rank"},
		"vllm-decode.prom":     {"Warning: The engine transfers KV cache", "engine_role"},
		"gpu-dcgm-xid79.prom":  {"Add DCGM_FI_DEV_FB_RESERVED"},
		"dynamo-frontend.prom": {"Use requests_in_flight", "so the value is served in gpustack:forwarded_requests_total"},
	} {
		testbed.Contains(t, runExplain(t, 0, "", "testdata/upstream/"+file), says...)
	}
}

func TestALaterHostOfAnEngineIsNoPageThatIsNotUnderstood(t *testing.T) {
	t.Parallel()
	exporter := startWithPages(t, "testdata/upstream", []string{"sglang-host1.prom"}, "")
	testbed.Must(t, exporter.Scrape(t).Select("inference_exporter_target_mapped_families").Count(0))
	if strings.Contains(exporter.Get(t, "/api/v1/status"), "nothing_mapped") {
		t.Error("it is reported as not understood")
	}
}

func TestAnObjectiveBetweenTwoBoundsIsNamedWithThem(t *testing.T) {
	t.Parallel()
	exporter := startWithPages(t, "testdata/upstream", []string{"sglang-streams.prom"}, "objectives: [{model: m, time_to_first_token: 250ms}]\n")
	testbed.Must(t, exporter.Scrape(t).Select("gpustack:objective_undecided_total").Is(30))
	const bounds = "The nearest thresholds that it can judge are 200ms and 400ms."
	for _, route := range []string{"/", "/?target=sglang-streams.prom", "/api/v1/status"} {
		testbed.Contains(t, exporter.Get(t, route), bounds)
	}
	testbed.Eventually(t, patience, func() error { return exporter.Logged(bounds) })
	if lines := strings.Count(exporter.Log.String(), bounds); lines != 1 {
		t.Errorf("it is logged %d times", lines)
	}
}
