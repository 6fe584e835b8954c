package mapping

import (
	"fmt"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestMistakesNameTheirPlace(t *testing.T) {
	const rules = "runtimes:\n- name: x\n  metrics:\n    "
	base := Builtin()
	manyRuntimes, manyRules := "runtimes:\n", "runtime_mapping:\n"
	for i := range 1001 {
		manyRuntimes += fmt.Sprintf("- name: r%d\n", i)
	}
	for i := range 667 {
		manyRules += fmt.Sprintf("  r%d: {'*': {a: progress, b: progress, c: progress}}\n", i)
	}
	for _, test := range []struct{ file, want string }{
		{manyRuntimes, "m.yml:2: runtimes: more runtimes than the limit of 1000"},
		{manyRules, "m.yml:668: runtime_mapping.r666.*: more rules than the limit of 2000"},
		{"version: 2", "m.yml:1: version: must be 1, the only version that this release reads"},
		{"metric: {}", `m.yml:1: unknown key "metric"`},
		{"metrics:\n  a-b: {type: gauge}", `m.yml:2: metrics: "a-b" is not a valid metric name`},
		{"metrics:\n  a: {type: meter}", `m.yml:2: metrics.a.type: "meter" is not one of`},
		{"metrics:\n  a: {help: b}", `m.yml:2: metrics: the new family "a" needs a type`},
		{"metrics:\n  a: {type: gauge, labels: [a:b]}", `m.yml:2: metrics.a.labels[0]: "a:b" is not a valid label name`},
		{"metrics:\n  a: {type: histogram, labels: [le]}", `label "le" is set by the exporter`},
		{"metrics:\n  a: {type: gauge, buckets: [1]}", "a is not a histogram"},
		{"metrics:\n  a: {type: histogram, buckets: [.inf]}", "bounds must be finite"},
		{"metrics:\n  a: {type: summary}\n  a_count: {type: gauge}", "m.yml:3: metrics: the name a_count is already used by the family a"},
		{"metrics:\n  go_threads: {type: gauge}", "starts like the exporter's own metrics"},
		{"runtimes:\n- detect: [a]", "m.yml:2: runtimes[0].name: the name is empty"},
		{"runtimes:\n- name: a\n- name: A", `m.yml:3: runtimes[1]: runtime "A" is in this file twice`},
		{"runtimes:\n- {name: a, path: metrics}", "runtimes[0].path: expected a path"},
		{"runtimes:\n- {name: a, version: [{path: /v}]}", "runtimes[0].version[0]: field is missing"},
		{"runtimes:\n- {name: a, labels: {copies: [tp-rank]}}", `"tp-rank" is not a valid label name`},
		{rules + "queue_size: a", `m.yml:4: runtimes[0].metrics: "queue_size" is not a declared family`},
		{rules + "progress: a{b=c}", `m.yml:4: runtimes[0].metrics.progress: bad selector "a{b=c}": the value of b: it must be in quotes`},
		{rules + `progress: a{b=~"("}`, "missing closing )"},
		{rules + "progress: a_*", "* is allowed only under detect"},
		{rules + "progress: {form: a}", `unknown key "form"`},
		{rules + "progress: {plus: a}", "a rule needs the key from"},
		{rules + "progress: {from: a, scale: 0}", "progress.scale: must be a finite number greater than 0"},
		{rules + "progress: {from: a, versions: newer}", `m.yml:4: runtimes[0].metrics.progress.versions: "newer" is not a version range`},
		{rules + "progress:\n      from: a\n      versions: !=0.1", "m.yml:6: runtimes[0].metrics.progress.versions: a value that starts with ! needs quotes"},
		{rules + "progress:\n      from: a\n      versions: >=0.1", "m.yml:6: "},
		{rules + "progress: {from: a, set_labels: {tier: cpu}}", `m.yml:4: runtimes[0].metrics.progress: family progress does not declare the label "tier"`},
		{rules + "progress: {from: {sum: []}}", "m.yml:4: runtimes[0].metrics.progress.from: expected a selector, {label: NAME, of: SELECTOR}"},
		{rules + "progress: {from: a, shards: some}", `progress.shards: "some" is neither each nor all`},
		{"runtimes:\n- {name: a, json: [{path: /a}]}", "m.yml:2: runtimes[0].json[0]: values is missing"},
		{"runtimes:\n- {name: a, json: [{path: /a, when: often, values: {a: b}}]}", `json[0].when: "often" is not one of start, scrape and idle`},
		{"runtimes:\n- {name: a, json: [{path: /a, values: {a-b: c}}]}", `json[0].values: "a-b" is not a valid metric name`},
		{"runtimes:\n- {name: a, no_metrics: true}", "m.yml:2: runtimes[0]: with no_metrics, the first route"},
		{"runtimes:\n- {name: a, flags: {max_running_requests: {names: [seqs]}}}", `names[0]: "seqs" is not a flag`},
		{"runtimes:\n- {name: a, absent: {queue: why}}", `runtimes[0].absent: "queue" is not a declared family`},
		{rules + "request_params_n: {from: a, plus: b}", "takes one selector and no arithmetic except scale"},
		{"runtime_mapping:\n  x:\n    '*':\n      a: gpustack:nothing", `m.yml:4: runtime_mapping.x.*.a: "gpustack:nothing" is not a declared family`},
	} {
		parsed, err := Parse("m.yml", []byte(test.file))
		if err == nil {
			_, err = New(Options{}, base, parsed)
		}
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.200s\n got %v\nwant %s", test.file, err, test.want)
		}
	}
	if _, err := New(Options{Prefix: "my-"}); err == nil {
		t.Error("a prefix with a dash was accepted")
	}
}

// fuzzLayer requires that whatever is accepted gives a page that the registry and Prometheus's parser take.
func fuzzLayer(f *testing.F, parse func([]byte) (*Layer, error), seeds ...string) {
	base := Builtin()
	parsed := read(f, "acme_a{gpu=\"0\",why=\"x\"} 1\nacme_done 2\nvllm:prompt_tokens_total{engine=\"0\",model_name=\"m\"} 3\nbuild_info{runtime=\"x\",le=\"1\"} 1\n"+
		"# TYPE s summary\ns_sum 1\ns_count 1\n"+histogramText("acme_latency", `quantile="1"`, 9, 0.5, 1, 2, 3, 4))
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzed, err := parse(data)
		if err != nil {
			return
		}
		set, err := New(Options{AlignBuckets: true}, base, fuzzed)
		if err != nil {
			return
		}
		for _, runtime := range append(set.runtimes[:2:2], set.Runtime("vLLM"), set.Detect(parsed.Shape)) {
			mapped := set.Map(Input{Page: parsed, Engine: Engine{Runtime: runtime, Version: "0.9.0"}}, nil)
			testbed.ParsePage(t, render(t, mapped))
			mapped.Explain()
		}
	})
}

func FuzzParse(f *testing.F) {
	fuzzLayer(f, func(data []byte) (*Layer, error) { return Parse("m.yml", data) }, testbed.ReadFile(f, "testdata/version1.yaml"), gridMappings, gpustackFile, jsonMappings,
		"runtimes: [{name: x, flags: {max_running_requests: {names: ['--max-num-s[eqs]', -np], unless: [--shared]}}}]")
}

func FuzzOverlay(f *testing.F) {
	fuzzLayer(f, func(data []byte) (*Layer, error) { return Overlay(data, []byte(serverDefaults)) }, serverDefaults, gpustackFile)
}
