package binary

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// The pages in testdata/incidents were written from the engines' source, with invented values. The table is model-labelled.
func TestEnginesInTroubleGiveTheExpectedValues(t *testing.T) {
	t.Parallel()
	t.Run("the project's pages", func(t *testing.T) { checkIncidents(t, "testdata/incidents", expectedRows(t, "testdata/incidents")) })
	t.Run("the shared pages", func(t *testing.T) {
		dir := testbed.Shared(t, "incidents")
		checkIncidents(t, dir, correctedRows(t, dir, 1, 3))
	})
}

func checkIncidents(t *testing.T, dir string, rows [][]string) {
	var args []string
	served := map[string]bool{}
	for _, row := range rows {
		if file := row[0]; !served[file] {
			served[file] = true
			args = append(args, "--target", file+"="+servePage(t, testbed.ReadFile(t, dir, file)).URL)
		}
	}
	exporter := testbed.StartExporter(t, args...)
	// A scrape does not wait long for the routes that are asked once.
	testbed.Eventually(t, 30*time.Second, func() error {
		page := exporter.Scrape(t)
		var wrong []error
		for _, row := range rows {
			wrong = append(wrong, checkRow(page, row, "model_instance_name="+row[0]))
		}
		return errors.Join(wrong...)
	})
}

func TestRequestsThatLeakedFromVLLMsLoadDoNotWait(t *testing.T) {
	t.Parallel()
	engine := testbed.StartEngine(t, "", "")
	exporter := testbed.StartExporter(t, "--target", engine.URL)
	for _, step := range []struct {
		name     string
		progress [2]int
		load     int
		want     float64
	}{
		{"at first, what the server holds may be hung", [2]int{10, 10}, 2, 2},
		{"one engine may hang while the other works", [2]int{20, 10}, 2, 2},
		{"what stays while both have worked has leaked", [2]int{20, 20}, 2, 0},
		{"it stays leaked", [2]int{20, 20}, 2, 0},
		{"a hang right after work still shows", [2]int{30, 30}, 5, 3},
		{"and goes on showing", [2]int{30, 30}, 5, 3},
		{"one of the leaked requests ends", [2]int{40, 40}, 1, 0},
		{"a hang shows beside the other", [2]int{40, 40}, 2, 1},
		{"a restart ends the leak", [2]int{1, 1}, 2, 2},
		{"idle", [2]int{5, 5}, 0, 0},
		{"requests that came since have not stayed", [2]int{9, 9}, 2, 2},
	} {
		var page string
		for shard, tokens := range step.progress {
			page += fmt.Sprintf("vllm:num_requests_running{engine=\"%[1]d\"} 0\nvllm:num_requests_waiting{engine=\"%[1]d\"} 0\n"+
				"vllm:prompt_tokens_total{engine=\"%[1]d\"} %[2]d\n", shard, tokens)
		}
		engine.Serve("/metrics", page)
		engine.Serve("/load", fmt.Sprintf(`{"server_load": %d}`, step.load))
		if waiting := exporter.Scrape(t).Select("gpustack:num_requests_waiting"); len(waiting) == 0 || waiting.Sum() != step.want {
			t.Errorf("%s: got %v, want %v waiting", step.name, waiting, step.want)
		}
	}
}
