package mapping

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// thresholdColumns describe the table "Thresholds that an engine can judge" in docs/runtimes.md.
var thresholdColumns = []struct {
	title, key string
	// lowest and highest are the range that the column covers, in seconds.
	lowest, highest float64
	unitsPerSecond  float64
}{
	{"Time to first token, in seconds", "time_to_first_token_seconds", 0.1, 30, 1},
	{"Inter-token latency, in milliseconds", "inter_token_latency_seconds", 0.01, 0.5, 1000},
}

const noThresholds = "None"

// documentedThresholds returns the section's text, and the table's cells by each name in its first column.
func documentedThresholds(t *testing.T) (section string, cellsOf map[string][]string) {
	t.Helper()
	_, section, _ = strings.Cut(testbed.ReadFile(t, "../docs/runtimes.md"), "\n## Thresholds that an engine can judge\n")
	section, _, _ = strings.Cut(section, "\n## ")
	cellsOf = map[string][]string{}
	for line := range strings.SplitSeq(section, "\n") {
		if cells := strings.Split(strings.Trim(line, "| "), " | "); len(cells) == 1+len(thresholdColumns) {
			for name := range strings.SplitSeq(cells[0], ", ") {
				cellsOf[name] = cells[1:]
			}
		}
	}
	if want := []string{thresholdColumns[0].title, thresholdColumns[1].title}; !slices.Equal(cellsOf["Runtime"], want) {
		t.Fatalf("docs/runtimes.md has no table of thresholds with the columns %q", want)
	}
	return section, cellsOf
}

// thresholdsOnPage returns the cells that the table should have for the engine that served this page.
func thresholdsOnPage(t *testing.T, text string) (cells []string) {
	t.Helper()
	families := withBuiltIn(t).Map(Input{Page: read(t, text)}, nil).Explain().Families
	for _, column := range thresholdColumns {
		f := families[slices.IndexFunc(families, func(f FamilyExplanation) bool { return f.Key == column.key })]
		if f.Series == nil {
			cells = append(cells, noThresholds)
			continue
		}
		var bounds []string
		for _, bound := range f.Series[0].Bounds {
			if column.lowest <= bound && bound <= column.highest {
				bounds = append(bounds, strconv.FormatFloat(bound*column.unitsPerSecond, 'g', 6, 64))
			}
		}
		cells = append(cells, strings.Join(bounds, ", "))
	}
	return cells
}

func TestDocumentedThresholdsAreTheBoundsOnSavedPages(t *testing.T) {
	_, cellsOf := documentedThresholds(t)
	for file, row := range map[string]string{
		"recorded/vllm/busy.prom":                  "vLLM from 0.8.4",
		"corpus/vllm-0.8.5-generated.prom":         "vLLM from 0.8.4",
		"corpus/vllm-0.20plus-vllmtop.prom":        "vLLM from 0.8.4",
		"corpus/vllm-0.4-datadog.prom":             "vLLM before 0.8.4",
		"corpus/sglang-tp2-sgtop.prom":             "SGLang from 0.4.4.post4",
		"corpus/sglang-0.5.18-tp2-generated.prom":  "SGLang from 0.4.4.post4",
		"corpus/sglang-0.4.4.post1-generated.prom": "SGLang 0.4.3.post3 to 0.4.4.post3",
		"corpus/lmdeploy-0.16.0-generated.prom":    "LMDeploy",
		"corpus/mindie-motor-fixture.prom":         "MindIE",
		"corpus/nim-1.x-datadog.prom":              "NIM 1.x",
		"corpus/trtllm-1.3-handmade.prom":          "TensorRT-LLM",
		"corpus/dynamo-1.x-frontend-handmade.prom": "Dynamo 1.x frontend",
		"corpus/llamacpp-b9222.prom":               "llama.cpp",
		"corpus/tgi-3.x-datadog.prom":              "TGI",
		"corpus/triton-trtllm-backend-docs.prom":   "Triton with other backends",
	} {
		if want := thresholdsOnPage(t, testbed.ReadFile(t, testbed.Shared(t, file))); !slices.Equal(cellsOf[row], want) {
			t.Errorf("%s:\nthe docs have %q\n%s has %q", row, cellsOf[row], file, want)
		}
	}
}

func TestDocumentedThresholdsCoverEveryRuntime(t *testing.T) {
	_, cellsOf := documentedThresholds(t)
	for _, runtime := range withBuiltIn(t).runtimes {
		if runtime.Addon {
			continue
		}
		for i, column := range thresholdColumns {
			var listed, hasBounds bool
			for name, cells := range cellsOf {
				if strings.HasPrefix(name+" ", runtime.Name+" ") {
					listed, hasBounds = true, hasBounds || cells[i] != noThresholds
				}
			}
			if isMapped := len(runtime.rules[column.key]) > 0; !listed || hasBounds != isMapped {
				t.Errorf("%s, %s: listed is %t, with bounds is %t, and mapped is %t", runtime.Name, column.key, listed, hasBounds, isMapped)
			}
		}
	}
}

func TestDocumentedThresholdsThatVLLMAndSGLangShare(t *testing.T) {
	section, cellsOf := documentedThresholds(t)
	vllm, sglang := cellsOf["vLLM from 0.8.4"], cellsOf["SGLang from 0.4.4.post4"]
	if vllm == nil || sglang == nil {
		t.Fatal("the table lacks the row of the current vLLM or SGLang")
	}
	for i, column := range thresholdColumns {
		shared := slices.DeleteFunc(strings.Split(vllm[i], ", "), func(bound string) bool {
			return !slices.Contains(strings.Split(sglang[i], ", "), bound)
		})
		testbed.Contains(t, section, "- "+column.title+": "+strings.Join(shared, ", ")+"\n")
	}
}
