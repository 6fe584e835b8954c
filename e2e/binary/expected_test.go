package binary

import (
	"encoding/csv"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// expectedRows reads a folder's expected.tsv, without its heading.
func expectedRows(t *testing.T, dir string) [][]string {
	table := csv.NewReader(strings.NewReader(testbed.ReadFile(t, dir, "expected.tsv")))
	table.Comma = '\t'
	rows, err := table.ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatalf("no rows: %v", err)
	}
	return rows[1:]
}

// A page gives the replies of its engine's JSON routes in comments, as "# route /path reply".
var routeComment = regexp.MustCompile(`(?m)^# (?:GET|route) (\S+) (.*)$`)

func servePage(t *testing.T, page string) *testbed.Engine {
	engine := testbed.StartEngine(t, page, "")
	for _, route := range routeComment.FindAllStringSubmatch(page, -1) {
		engine.Serve(route[1], route[2])
	}
	return engine
}

// checkRow takes a file, a series, its labels or "-", the sum of what they select or "absent", and the reason.
func checkRow(page testbed.Page, row []string, selecting ...string) error {
	file, series, labels, value, why := row[0], row[1], row[2], row[3], row[4]
	if labels != "-" {
		selecting = append(selecting, strings.Split(labels, ",")...)
	}
	samples := page.Select("gpustack:"+strings.TrimPrefix(series, "gpustack:"), selecting...)
	want, err := strconv.ParseFloat(value, 64)
	if absent := err != nil; absent != (len(samples) == 0) || math.Abs(samples.Sum()-want) > 1e-9*want {
		return fmt.Errorf("%s: %s{%s} is %v from %d series, want %s. %s", file, series, labels, samples.Sum(), len(samples), value, why)
	}
	return nil
}

// correction is what has become of a number that an older shared table expects.
type correction struct {
	// movedTo, if not empty, is the series that now has the old value. value is the old series' own now.
	movedTo, value, why string
}

const (
	oneToken    = "An answer of one token has no time for each later token"
	streamsOnly = "Without streaming the clock stops at the 50th token"
	noOutcome   = "SGLang does not say how a request ended"
	inFlight    = "It cannot tell running from waiting"
	notOwned    = "Its engines count the same"
)

// corrections are by file and series.
var corrections = map[[2]string]correction{
	{"vllm-0.17-0.19-vllmstat.prom", "time_per_output_token_seconds_count"}:                 {"", "52036", oneToken},
	{"vllm-hust-ascend.prom", "time_per_output_token_seconds_count"}:                        {"", "199", oneToken},
	{"vllm-0.17-0.19-vllmstat.prom", "prefix_cache_hits_total"}:                             {"", "5793904", "Its own counter repeats the hits of a request that waits"},
	{"sglang-0.5.18-tp2-generated.prom", "time_to_first_token_seconds_count"}:               {"", "133", streamsOnly},
	{"sglang-0.5.18-tp2-generated.prom", "request_success_total"}:                           {"requests_finished_total", "absent", noOutcome},
	{"sglang-0.5.18-allranks-priority-generated.prom", "time_to_first_token_seconds_count"}: {"", "133", streamsOnly},
	{"sglang-0.5.18-allranks-priority-generated.prom", "request_success_total"}:             {"requests_finished_total", "absent", noOutcome},
	{"sglang-0.5.18-openmetrics-generated.prom", "time_to_first_token_seconds_count"}:       {"", "133", streamsOnly},
	{"sglang-0.5.18-openmetrics-generated.prom", "request_success_total"}:                   {"requests_finished_total", "absent", noOutcome},
	{"sglang-tp2-sgtop.prom", "time_to_first_token_seconds_count"}:                          {"", "103", streamsOnly},
	{"sglang-tp2-sgtop.prom", "request_success_total"}:                                      {"requests_finished_total", "absent", noOutcome},
	{"sglang-tp2-sgtop.prom", "time_to_first_token_seconds_sum"}:                            {"", "56.135980646911776", streamsOnly},
	{"llamacpp-b9222.prom", "prompt_tokens_total"}:                                          {"prompt_tokens_computed_total", "absent", "It leaves out the cached tokens"},
	{"triton-trtllm-backend-docs.prom", "num_requests_running"}:                             {"", "1", "It is the scheduled requests, since the active ones include those that wait"},
	{"lmdeploy-0.16.0-generated.prom", "kv_cache_usage_ratio"}:                              {"", "absent", "With prefix caching it counts blocks that could be evicted"},
	{"trtllm-1.3-handmade.prom", "num_requests_running"}:                                    {"", "absent", inFlight},
	{"trtllm-1.3-handmade.prom", "num_requests_waiting"}:                                    {"", "absent", inFlight},
	{"dynamo-1.x-frontend-handmade.prom", "num_requests_running"}:                           {"", "absent", inFlight},
	{"dynamo-1.x-frontend-handmade.prom", "num_requests_waiting"}:                           {"", "absent", inFlight},
	{"dynamo-1.x-frontend-handmade.prom", "prompt_tokens_total"}:                            {"", "absent", notOwned},
	{"dynamo-1.x-frontend-handmade.prom", "generation_tokens_total"}:                        {"", "absent", notOwned},
	{"dynamo-1.x-frontend-handmade.prom", "prompt_tokens_cached_total"}:                     {"", "absent", notOwned},
	{"dynamo-1.x-frontend-handmade.prom", "request_success_total"}:                          {"", "absent", notOwned},
	{"dynamo-1.x-frontend-handmade.prom", "requests_aborted_total"}:                         {"", "absent", notOwned},
	{"vllm-omni-stages.prom", "num_requests_running"}:                                       {"requests_in_flight", "absent", inFlight},
	{"vllm-stack-router.prom", "num_requests_running"}:                                      {"requests_in_flight", "absent", inFlight},
	{"lmcache-mp-server.prom", "external_cache_hits_total"}:                                 {"", "absent", notOwned},
	{"lmcache-mp-server.prom", "external_cache_queries_total"}:                              {"", "absent", notOwned},
	{"ascend-910-fixture.prom", "gpu_power_watts"}:                                          {"", "absent", "A running NPU never draws 0 W"},
}

// correctedRows is expectedRows with the corrections. It takes the columns of the series and the value.
func correctedRows(t *testing.T, dir string, series, value int) (current [][]string) {
	for _, row := range expectedRows(t, dir) {
		c, changed := corrections[[2]string{row[0], row[series]}]
		if c.movedTo != "" {
			moved := append([]string{}, row...)
			moved[series] = c.movedTo
			current = append(current, moved)
		}
		if changed {
			t.Logf("%s: %s is now %s. %s", row[0], row[series], c.value, c.why)
			row[value] = c.value
		}
		current = append(current, row)
	}
	return current
}
