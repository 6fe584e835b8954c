package mapping

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// mutate changes one thing on a page, as an engine might between two scrapes.
func mutate(random *rand.Rand, lines []string) []string {
	lines = slices.Clone(lines)
	i, other := random.IntN(len(lines)), random.IntN(len(lines))
	switch random.IntN(12) {
	case 0:
		lines[i] = ""
	case 1:
		lines[i] = lines[other]
	case 2:
		lines[i], lines[other] = lines[other], lines[i]
	case 3:
		lines[i] = strings.Replace(lines[i], `="`, `="1`, 1)
	default:
		values := []string{"0", "3.0", "1e9", "0.25", "-1", "NaN", "7 1700000000", "x"}
		lines[i] = lines[i][:strings.LastIndexByte(lines[i], ' ')+1] + values[random.IntN(len(values))]
	}
	return lines
}

func TestAReusedPlanGivesWhatAFreshOneGives(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	sets := []*Set{withBuiltIn(t), aligned(t, Builtin())}
	paths, err := filepath.Glob("../testdata/*.prom")
	testbed.Must(t, err)
	reuses := 0
	for _, path := range paths {
		original := strings.Split(testbed.ReadFile(t, path), "\n")
		lines := original
		var previous *Mapped
		set, engine := sets[0], Engine{}
		for step := range 150 {
			switch random.IntN(25) {
			case 0:
				set = sets[random.IntN(len(sets))]
			case 1:
				engine.Version = []string{"", "0.8.5", "0.9.0", "dev"}[random.IntN(4)]
			case 2:
				engine.Labels = engine.Labels.With("model_name", []string{"", "given"}[random.IntN(2)])
			case 3:
				engine.Model = []string{"", "probed"}[random.IntN(2)]
			}
			if lines = mutate(random, lines); step%10 == 0 {
				lines = original // Or it would decay until no rule applies.
			}
			text := "unmapped 1\n" + strings.Join(lines, "\n")
			parsed, err := page.Read([]byte(text+"\n"), previous.Page().Shape, 1<<20)
			testbed.Must(t, err)
			mapped := set.Map(Input{Page: parsed, Engine: engine}, previous)
			if previous != nil && mapped.plan == previous.plan {
				reuses++
			}
			previous = mapped
			if got, want := render(t, mapped), render(t, set.Map(Input{Page: read(t, text), Engine: engine}, nil)); got != want {
				t.Fatalf("%s, step %d: reused:\n%s\nfresh:\n%s", path, step, got, want)
			}
		}
	}
	if reuses < 100 {
		t.Errorf("a plan was reused only %d times", reuses)
	}
}

func TestRuleKeys(t *testing.T) {
	set := withBuiltIn(t, layer(t, testbed.ReadFile(t, "testdata/version1.yaml")))
	for _, c := range []mappingCase{
		{name: "operators in order", page: "acme_a 1\nacme_b 4\nacme_c 2\nacme_d 6\nacme_e 9", want: "computed 8"},
		{name: "a missing operand", page: "acme_a 1\nacme_b 4\nacme_c 2\nacme_d 6"},
		{name: "a ratio's parts add up first", page: "acme_used{pool=\"a\"} 1\nacme_used{pool=\"b\"} 2\nacme_size{pool=\"a\"} 2\nacme_size{pool=\"b\"} 10", want: "kv_cache_usage_ratio 0.25"},
		{name: "joined by shard", page: "acme_used{gpu=\"0\"} 1\nacme_used{gpu=\"1\"} 1\nacme_used{gpu=\"2\"} 1\nacme_size{gpu=\"0\"} 2\nacme_size{gpu=\"1\"} 4",
			want: `kv_cache_usage_ratio{engine="0"} 0.5; kv_cache_usage_ratio{engine="1"} 0.25`},
		{name: "several partners are none", page: "acme_used 1\nacme_size{gpu=\"0\"} 2\nacme_size{gpu=\"1\"} 4"},
		{name: "a label renamed", page: "acme_done{why=\"stop\"} 3", want: `requests_finished_total{finished_reason="stop"} 3`},
		{name: "values merged", page: "acme_ok{finished_reason=\"eos\"} 3\nacme_ok{finished_reason=\"stop\"} 1\nacme_ok{finished_reason=\"length\"} 2",
			want: `request_success_total{finished_reason="length"} 2; request_success_total{finished_reason="stop"} 4`},
		{name: "a histogram's count", page: histogramText("acme_latency", "", 9, 4), want: "requests_received_total 4"},
		{name: "a negative counter", page: "acme_done -3"},
		{name: "a user's runtime is detected first", page: "vllm:num_requests_running 1\nacme_done 1", want: "requests_finished_total 1"},
		{name: "a later layer wins for its family alone", page: "vllm:num_requests_waiting 1\nvllm:queue 7\nvllm:num_requests_running 2\nvllm:num_requests_swapped 3",
			want: "num_requests_running 2; num_requests_waiting 7"},
	} {
		c.check(t, set)
	}
}

func TestOnlyAnEmptyListTurnsAFamilyOff(t *testing.T) {
	off := layer(t, "runtimes: [{name: vLLM, metrics: {num_requests_waiting: []}}]")
	on := layer(t, "runtimes: [{name: vLLM, metrics: {num_requests_waiting: mine}}]")
	retyped := layer(t, "metrics: {num_requests_waiting: {type: histogram}}")
	for name, c := range map[string]struct {
		layers []*Layer
		want   Absence
	}{
		"turned off":                  {[]*Layer{off}, TurnedOff},
		"given another type":          {[]*Layer{retyped}, NoRule},
		"on again, with another type": {[]*Layer{off, on, retyped}, NoRule},
	} {
		set := withBuiltIn(t, c.layers...)
		families := set.Map(Input{Page: read(t, "vllm:num_requests_running 1")}, nil).Explain().Families
		if f := families[slices.IndexFunc(families, func(f FamilyExplanation) bool { return f.Key == "num_requests_waiting" })]; f.Absent != c.want {
			t.Errorf("%s: got %q %q, want %q", name, f.Absent, f.Details, c.want)
		}
	}
}

func TestExplainGivesTheReason(t *testing.T) {
	set := withBuiltIn(t)
	parsed := read(t, "vllm:gpu_prefix_cache_hits_total 1\nvllm:e2e_request_latency_seconds 1\nvllm:num_requests_waiting NaN\nvllm:num_requests_running 1\nother 1")
	explanation := set.Map(Input{Page: parsed, Engine: Engine{Runtime: set.Runtime("VLLM")}}, nil).Explain()
	for key, want := range map[string]Absence{
		"num_requests_running": "", "prefix_cache_hits": NeedsVersion, "e2e_request_latency_seconds": WrongType,
		"num_requests_waiting": Damaged, "generation_tokens": NotOnPage, "requests_received": NoRule,
	} {
		if f := explanation.Families[slices.IndexFunc(explanation.Families, func(f FamilyExplanation) bool { return f.Key == key })]; f.Absent != want {
			t.Errorf("%s: got %q, want %q", key, f.Absent, want)
		}
	}
	for _, f := range explanation.EngineFamilies {
		if f.Used != strings.HasPrefix(f.Name, "vllm:num_requests") {
			t.Errorf("got %+v", f)
		}
	}
}
