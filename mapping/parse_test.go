package mapping

import (
	"fmt"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestMistakesNameTheirPlace(t *testing.T) {
	const rules = "runtimes:\n- name: x\n  metrics:\n    "
	base := builtIn(t)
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
		{"version: 2", "m.yml:1: version: this release reads version 1"},
		{"metric: {}", `m.yml:1: unknown key "metric"`},
		{"metrics:\n  a-b: {type: gauge}", `m.yml:2: metrics: "a-b" is not a valid metric name`},
		{"metrics:\n  a: {type: meter}", `m.yml:2: metrics.a.type: "meter" is not one of`},
		{"metrics:\n  a: {help: b}", `m.yml:2: metrics: the new family "a" needs a type`},
		{"metrics:\n  a: {type: gauge, labels: [a:b]}", `m.yml:2: metrics.a.labels[0]: "a:b" is not a valid label name`},
		{"metrics:\n  a: {type: histogram, labels: [le]}", `label "le" is set by the exporter`},
		{"metrics:\n  a: {type: gauge, buckets: [1]}", "a is no histogram"},
		{"metrics:\n  a: {type: histogram, buckets: [.inf]}", "bounds must be finite"},
		{"metrics:\n  request_params_n_count: {type: gauge}", "m.yml:2: metrics: the name request_params_n_count is already used by the family request_params_n"},
		{"metrics:\n  go_threads: {type: gauge}", "starts like the exporter's own metrics"},
		{"runtimes:\n- detect: [a]", "m.yml:2: runtimes[0].name: the name is empty"},
		{"runtimes:\n- name: a\n- name: A", `m.yml:3: runtimes[1]: runtime "A" is in this file twice`},
		{"runtimes:\n- {name: a, path: metrics}", "runtimes[0].path: expected a path"},
		{"runtimes:\n- {name: a, version: [{path: /v}]}", "runtimes[0].version[0]: field is missing"},
		{"runtimes:\n- {name: a, labels: {copies: [tp-rank]}}", `"tp-rank" is not a valid label name`},
		{rules + "queue_size: a", `m.yml:4: runtimes[0].metrics: "queue_size" is not a declared family`},
		{rules + "progress: a{b=c}", `m.yml:4: runtimes[0].metrics.progress: bad selector "a{b=c}": the value of b: it must be in quotes`},
		{rules + `progress: a{b=~"("}`, "missing closing )"},
		{rules + "progress: a_*", "* is for detect only"},
		{rules + "progress: {form: a}", `unknown key "form"`},
		{rules + "progress: {plus: a}", "a rule needs from"},
		{rules + "progress: {from: a, scale: 0}", "progress.scale: must be a finite number greater than 0"},
		{rules + "progress: {from: a, versions: newer}", `m.yml:4: runtimes[0].metrics.progress.versions: "newer" is not a version range`},
		{rules + "progress:\n      from: a\n      versions: !=0.1", "m.yml:6: runtimes[0].metrics.progress.versions: a value that starts with ! needs quotes"},
		{rules + "progress:\n      from: a\n      versions: >=0.1", "m.yml:6: "},
		{rules + "progress: {from: a, set_labels: {tier: cpu}}", `m.yml:4: runtimes[0].metrics.progress: family progress does not declare the label "tier"`},
		{rules + "request_params_n: {from: a, plus: b}", "takes one selector and at most a scale"},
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

var rangeCases = []struct {
	versions    string
	holds, omit []string
}{
	{">=0.11.0", []string{"0.11", "0.11.0rc2", "0.11.0.dev5", "0.11.0+cu128", "v0.20.1rc1.dev314+g64ff561c7.d20260505", "2.0.RC1"}, []string{"0.10.2.post1", "0.9.0.1"}},
	{"<0.9.0", []string{"0.8.5.post1", "0.1.0"}, []string{"0.9.0rc1", "", "dev", "0.1.dev1+gabc", "0.0.0.dev0", "0.0.0", "b9222-3c585b3"}},
	{"<=0.4.4", []string{"0.4.4.post1", "0.4.4+cu124"}, []string{"0.4.4.1", "0.4.10"}},
	{">0.9, != 0.10.1 <1 || =3", []string{"0.9.0.1", "0.10.2", "3.0.0.beta.1"}, []string{"0.9.0", "0.10.1", "1.0.0"}},
	{"0.11.0rc1", []string{"0.11.0"}, []string{"0.11.1"}},
}

func TestVersionRanges(t *testing.T) {
	for _, test := range rangeCases {
		versions, err := parseRange(test.versions)
		testbed.Must(t, err)
		for want, texts := range map[bool][]string{true: test.holds, false: test.omit} {
			for _, text := range texts {
				if versions.holds(parseVersion(text)) != want {
					t.Errorf("%s holds for %q: %v", test.versions, text, !want)
				}
			}
		}
	}
	for _, text := range []string{"", "*", "^0.9", "~=0.9.2", "0.9.x", ">=", ">=1 ||", "1 - 2", "=>1"} {
		if _, err := parseRange(text); err == nil {
			t.Errorf("%q was taken for a range", text)
		}
	}
}

func FuzzVersions(f *testing.F) {
	for _, test := range rangeCases {
		f.Add(test.versions, test.holds[0])
	}
	f.Fuzz(func(t *testing.T, rangeText, versionText string) {
		v := parseVersion(versionText)
		if versions, err := parseRange(rangeText); err == nil && versions.holds(v) && !v.numeric {
			t.Fatalf("%q holds for %q, which is no version", rangeText, versionText)
		}
		atLeast, err := parseRange(">=" + rangeText)
		if err != nil || !v.numeric || len(atLeast.alternatives) > 1 || len(atLeast.alternatives[0]) > 1 {
			return
		}
		if below, err := parseRange("<" + rangeText); err != nil || below.holds(v) == atLeast.holds(v) {
			t.Fatalf("%q is both or neither below and at least %q: %v", versionText, rangeText, err)
		}
	})
}

var selectorCases = map[string]bool{
	`m`: true, ` m { } `: true, `m{a="x y"}`: true, `m{a='x\x20y',}`: true, "m{a=~`x\\sy`}": true, `m{b=""}`: true, `m{b!="1",a!~"x"}`: true, `m{b=~"|None"}`: true,
	`m{a=~"x"}`: false, `m{a=~"y|z"}`: false, `m{b!=""}`: false, `m{a="x y",a="z"}`: false,
}

func TestSelectorsMeanWhatTheyDoInPromQL(t *testing.T) {
	for text, want := range selectorCases {
		if s, err := parseSelector(text); err != nil || s.matches(exposition.Labels{{Name: "a", Value: "x y"}}) != want {
			t.Errorf("%s: want %v; %v", text, want, err)
		}
	}
	for _, text := range []string{"", `{a="b"}`, "m{", `m{a="b" c="d"}`, `m{a="b}`, `m{a=~"a)|(b"}`, `m{a="\."}`, "m[5m]", "m{,}"} {
		if _, err := parseSelector(text); err == nil {
			t.Errorf("%q was taken for a selector", text)
		}
	}
}

func FuzzSelector(f *testing.F) {
	for text := range selectorCases {
		f.Add(text, "x y")
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		labels := exposition.Labels{}.With("a", value)
		if s, err := parseSelector(text); err == nil {
			s.matches(labels)
		}
		if s, err := parseSelector(fmt.Sprintf("m{a=%q}", value)); err != nil || !s.matches(labels) {
			t.Fatalf("the quoted value %q does not select itself: %v", value, err)
		}
	})
}

// fuzzLayer requires that whatever is accepted gives a page that the registry and Prometheus's parser take.
func fuzzLayer(f *testing.F, parse func([]byte) (*Layer, error), seeds ...string) {
	base := builtIn(f)
	page := read(f, "acme_a{gpu=\"0\",why=\"x\"} 1\nacme_done 2\nvllm:prompt_tokens_total{engine=\"0\",model_name=\"m\"} 3\nbuild_info{runtime=\"x\",le=\"1\"} 1\n"+
		"# TYPE s summary\ns_sum 1\ns_count 1\n"+histogramText("acme_latency", `quantile="1"`, 9, 0.5, 1, 2, 3, 4))
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		parsed, err := parse(data)
		if err != nil {
			return
		}
		set, err := New(Options{AlignBuckets: true}, base, parsed)
		if err != nil {
			return
		}
		for _, runtime := range append(set.runtimes[:2:2], set.Runtime("vLLM"), set.Detect(page.Shape)) {
			plan := set.Plan(page.Shape, Engine{Runtime: runtime, Version: "0.9.0"})
			testbed.ParsePage(t, render(t, plan.Apply(page.Values)))
			plan.Explain(page.Values)
		}
	})
}

func FuzzParse(f *testing.F) {
	fuzzLayer(f, func(data []byte) (*Layer, error) { return Parse("m.yml", data) }, testbed.ReadFile(f, "testdata/version1.yaml"), gridMappings, gpustackFile)
}

func FuzzOverlay(f *testing.F) {
	fuzzLayer(f, func(data []byte) (*Layer, error) { return Overlay(data, []byte(serverDefaults)) }, serverDefaults, gpustackFile)
}
