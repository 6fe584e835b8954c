package filesd

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/naming"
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

func describe(found contents) string {
	var targets []string
	for _, t := range found.targets {
		targets = append(targets, strings.TrimSpace(fmt.Sprintln(t.Name, t.URL, t.Labels, t.Runtime, t.Version)))
	}
	return strings.Join(targets, "; ")
}

func TestParse(t *testing.T) {
	for name, test := range goodFiles {
		t.Run(name, func(t *testing.T) {
			found, err := parse("f", []byte(test.content))
			testbed.Must(t, err)
			if got := describe(found); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestParseLeavesOutOnlyWhatIsWrong(t *testing.T) {
	const good = "- targets: [good:1]\n"
	const onlyGood, withTeam = "good:1 http://good:1 {}", `good:1 http://good:1 {}; a:1 http://a:1 {team="x"}`
	labelled := func(label string) string { return "- {targets: [a:1], labels: {team: x, " + label + "}}" }
	for name, test := range map[string]struct{ group, want, wantNote string }{
		"no targets":        {"- labels: {a: b}", onlyGood, "f:2 [1]: the group has no targets"},
		"an empty group":    {"- {}", onlyGood, "the group has no targets"},
		"a bad address":     {"- {targets: [me:CANARY@a:x, a:1], labels: {team: x}}", withTeam, "f:2 [1].targets[0]: not a URL"},
		"two in one string": {"- targets: ['a:1, b:2']", onlyGood, "not a URL"},
		"an empty address":  {"- targets: ['']", onlyGood, "the URL is empty"},
		"a null address":    {"- targets: [null]", onlyGood, "the URL is empty"},
		"another scheme":    {labelled("__scheme__: ftp"), onlyGood, "must be http or https"},
		"a URL as the path": {labelled("__metrics_path__: 'http://me:CANARY@b'"), onlyGood, "must be a path"},
		"a dotted label":    {labelled("k8s.pod.name: p"), withTeam, `a label is left out: "k8s.pod.name" is not a valid label name`},
		"one of our labels": {labelled("engine: vllm"), withTeam, `label "engine" is set by the exporter`},
		"an unknown role":   {labelled("engine_role: both"), withTeam, "must be frontend, prefill or decode"},
		"a name of 2 lines": {labelled(`model_instance_name: "a\nb"`), withTeam, "control characters"},
		"an unused __label": {labelled("__address__: b:2"), withTeam, `"__address__" has no effect`},
	} {
		t.Run(name, func(t *testing.T) {
			found, err := parse("f", []byte(good+test.group))
			testbed.Must(t, err)
			if got := describe(found); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
			notes := slices.Concat(found.invalid, found.warnings)
			if text := fmt.Sprint(notes); len(notes) != 1 || !strings.Contains(text, test.wantNote) || strings.Contains(text, "CANARY") {
				t.Errorf("got the notes %s, want one with %q and no secret", text, test.wantNote)
			}
		})
	}
}

func TestParseRefusesAFileThatMayBeHalfWritten(t *testing.T) {
	for name, test := range map[string]struct{ content, want string }{
		"empty":                {"", "f:1: the file is empty"},
		"only a comment":       {"# written by a script\n", "write [] to list no targets"},
		"cut off":              {`[{"targets": ["me:CANARY@a:1`, "unexpected end"},
		"no group":             {`["me:CANARY@a:1"]`, "f:1: [0]: expected a group"},
		"tabs":                 {"- targets:\n\t- a:1", "not tabs"},
		"an unknown key":       {"- targets: [a:1]\n  label: {}", `f:2: [0]: unknown key "label"`},
		"a list as a label":    {"- {targets: [a:1], labels: {team: [a]}}", "labels.team: expected a single value"},
		"a list as an address": {"- targets: [[a:1]]", "targets[0]: expected a single value"},
	} {
		_, err := parse("f", []byte(test.content))
		if got := fmt.Sprint(err); !strings.Contains(got, test.want) || strings.Contains(got, "CANARY") {
			t.Errorf("%s: got %v, want %q and no secret", name, err, test.want)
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
			testbed.Must(t, naming.CheckName(parsed.Name))
			if parsed.URL.Scheme != "http" && parsed.URL.Scheme != "https" {
				t.Errorf("accepted %s", parsed.URL)
			}
			for name, value := range parsed.Labels {
				testbed.Must(t, naming.CheckLabel(name, value))
			}
		}
	})
}
