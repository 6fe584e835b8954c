package collector_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/output"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
)

var sampleValue = regexp.MustCompile(`(?m) [-+\d.e]+$`)

// disturb changes a few of a page's values, some of them to what no rule may serve.
func disturb(random *rand.Rand, page string) string {
	values := []string{" 0", " -0", " 0.1", " 999999", " 1e6", " 12345678901", " 1e21", " -1", " NaN", " +Inf", " x"}
	return sampleValue.ReplaceAllStringFunc(page, func(value string) string {
		if random.IntN(15) == 0 {
			return values[random.IntN(len(values))]
		}
		return value
	})
}

func TestTheTextPageIsWhatARegistryAndExpfmtMakeOfCollect(t *testing.T) {
	paths, err := filepath.Glob("../testdata/*.prom")
	testbed.Must(t, err)
	random := rand.New(rand.NewPCG(11, 2))
	texts := []string{"a", "b", "", `"`, `\`, "\n", "模型", "{}", " "}
	text := func() string { return texts[random.IntN(len(texts))] + texts[random.IntN(len(texts))] }
	const passThrough = `{metrics: {own: {type: summary, help: "a \\ and a\nbreak"}, build: {type: info}},
		runtimes: [{name: vLLM, metrics: {own: own, build: 'vllm:cache_config_info'}}]}`
	extra, err := mapping.Parse("extra", []byte(passThrough))
	testbed.Must(t, err)
	engines := make([]*testbed.Engine, 6)
	for i := range engines {
		engines[i] = testbed.StartEngine(t, "", "0.8.5")
	}
	f := start(t)
	f.settings.Objectives = []mapping.Objective{{Model: "*", TimeToFirstToken: 200 * time.Millisecond}}

	var sets [6]*mapping.Set
	for i := range sets {
		set, err := mapping.New(mapping.Options{Prefix: []string{"", "llm:"}[i%2], AlignBuckets: i%3 == 0}, mapping.Builtin(), extra)
		testbed.Must(t, err)
		sets[i] = set
	}
	for round := range 40 {
		f.use(sets[round%len(sets)], generous)
		var targets []collector.Target
		for i, engine := range engines {
			page := testbed.ReadFile(t, paths[random.IntN(len(paths))]) + "# TYPE own summary\nown{quantile=\"0.5\"} 2\nown_sum 3\nown_count 4\n"
			engine.Serve("/metrics", disturb(random, page))
			if random.IntN(8) == 0 {
				engine.Handle("/metrics", nil)
			}
			target := at(t, fmt.Sprint(text(), i), engine.URL)
			target.Labels = model.LabelSet{model.LabelName([]string{"a", "model_name", "zone"}[random.IntN(3)]): model.LabelValue(text())}
			targets = append(targets, target)
		}
		f.SetTargets(targets)
		snapshot, err := f.Scrape(t.Context(), "")
		testbed.Must(t, err)

		var got, want strings.Builder
		testbed.Must(t, output.Group(snapshot.Samples()...).Write(&got, output.Text))
		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(output.Group(snapshot.Samples()...))
		families, err := registry.Gather()
		testbed.Must(t, err)
		for _, family := range families {
			testbed.Must(t, expfmt.NewEncoder(&want, expfmt.NewFormat(expfmt.TypeTextPlain)).Encode(family))
		}
		if got.String() != want.String() || len(families) < 10 {
			t.Fatalf("round %d:\n%s\na registry and expfmt give:\n%s", round, &got, &want)
		}
	}
}

func TestReplicasShareAShapeAndKeepTheirOwnValues(t *testing.T) {
	f := start(t)
	var targets []collector.Target
	for i, model := range []string{"shared", "shared", "other"} {
		engine := testbed.StartEngine(t, fmt.Sprintf("vllm:num_requests_running{model_name=%q} %d\n", model, 9*i), "")
		address, err := url.Parse(engine.URL)
		testbed.Must(t, err)
		targets = append(targets, collector.Target{Name: fmt.Sprint(i), URL: address})
		f.SetTargets(targets)
		testbed.Must(t, testbed.Gather(t, f).Select("gpustack:num_requests_running", fmt.Sprint("model_instance_name=", i), "model_name="+model).Is(float64(9*i)))
	}
	snapshot, err := f.Scrape(t.Context(), "")
	testbed.Must(t, err)
	if pages := snapshot.Pages(); pages[0].Shape != pages[1].Shape || pages[0].Shape == pages[2].Shape || pages[0].Values[0] != 0 {
		t.Errorf("only the first two should share a shape: %+v", pages)
	}
}
