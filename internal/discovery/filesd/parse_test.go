package filesd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/target"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

var goodFiles = map[string]struct{ content, want string }{
	"JSON":           {`[{"targets": ["a:1", "b:2"], "labels": {"team": "x"}}]`, `a:1 http://a:1 {team="x"}; b:2 http://b:2 {team="x"}`},
	"JSON with tabs": {"[\n\t{\n\t\t\"targets\": [\n\t\t\t\"a:1\"\n\t\t]\n\t}\n]\n", "a:1 http://a:1 {}"},
	"JSON escapes":   {`[{"targets": ["http:\/\/a:1\/m"], "labels": {"l": "\u00e9\ud83d\ude80"}}]`, `a:1 http://a:1/m {l="é🚀"}`},
	"from Windows":   {"\uFEFF\r\n- Targets:\r\n\r\n    - A:1\r\n  Labels: {Runtime: vllm}\r\n", "a:1 http://a:1 {} vllm"},
	"one bare group": {"targets: a:1", "a:1 http://a:1 {}"},
	"IPv6":           {`- targets: ["[::1]:8000"]`, "[::1]:8000 http://[::1]:8000 {}"},
	"numbers":        {"- {targets: [a:1], labels: {job_id: 007, runtime_version: 0.10}}", `a:1 http://a:1 {job_id="007"}  0.10`},
	"name":           {"- {targets: [a:1], labels: {model_instance_name: qwen-0, runtime: vLLM}}", "qwen-0 http://a:1 {} vLLM"},
	"scheme and path": {
		"- {targets: [a:1, 'http://b:2/own?k=v'], labels: {__scheme__: HTTPS, __metrics_path__: v2/metrics, __param_Model: a b}}",
		"a:1 https://a:1/v2/metrics?Model=a+b {}; b:2 http://b:2/own?k=v&Model=a+b {}",
	},
	"other __ labels": {"- {targets: [a:1], labels: {__meta_rack: r1, __scrape_interval__: 5s}}", "a:1 http://a:1 {}"},
	"no groups":       {"[]", ""},
	"no targets":      {"- targets: []\n- targets:\n", ""},
	"Go's nil":        {"null\n", ""},
}

func TestParse(t *testing.T) {
	for name, test := range goodFiles {
		t.Run(name, func(t *testing.T) {
			found, err := parse("f", []byte(test.content))
			testbed.Must(t, err)
			var got []string
			for _, t := range found.targets {
				got = append(got, strings.TrimSpace(fmt.Sprintln(t.Name, t.URL, t.Labels, t.Runtime, t.Version)))
			}
			if got := strings.Join(got, "; "); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestParseNamesTheMistake(t *testing.T) {
	for content, want := range map[string]string{
		"":                                              "f:1: the file is empty",
		"# written by a script\n":                       "write [] to list no targets",
		`[{"targets": ["me:CANARY@a:1`:                  "unexpected end",
		`["me:CANARY@a:1"]`:                             "f:1: [0]: expected a group",
		"- targets:\n\t- a:1":                           "not tabs",
		"- labels: {a: b}":                              "targets is missing",
		"- targets: [a:1]\n  label: {}":                 `f:2: [0]: unknown key "label"`,
		"- targets:\n  - a:1\n  - me:CANARY@a:x":        "f:3: [0].targets[1]: not a URL",
		"- targets: ['a:1, b:2']":                       "not a URL",
		"- targets: ['']":                               "the URL is empty",
		"- {targets: [a:1], labels: {__scheme__: ftp}}": "must be http or https",
		"- {targets: [a:1], labels: {__metrics_path__: 'http://me:CANARY@b'}}": "must be a path",
		"- {targets: [a:1], labels: {gpu-type: a}}":                            "not a valid label name",
		"- {targets: [a:1], labels: {engine: vllm}}":                           `label "engine" is set by the exporter`,
		"- {targets: [a:1], labels: {team: [a]}}":                              "labels.team: expected a single value",
		`- {targets: [a:1], labels: {model_instance_name: "a\nb"}}`:            "control characters",
	} {
		_, err := parse("f", []byte(content))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "CANARY") {
			t.Errorf("%q: got %v, want %q and no secret", content, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, test := range goodFiles {
		f.Add([]byte(test.content))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		found, _ := parse("f", content)
		for _, parsed := range found.targets {
			testbed.Must(t, target.CheckName(parsed.Name))
			if parsed.URL.Scheme != "http" && parsed.URL.Scheme != "https" {
				t.Errorf("accepted %s", parsed.URL)
			}
			for name, value := range parsed.Labels {
				testbed.Must(t, target.CheckLabel(name, value))
			}
		}
	})
}
