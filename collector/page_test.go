package collector_test

import (
	"fmt"
	"math/rand/v2"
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

	for round := range 40 {
		set, err := mapping.New(mapping.Options{Prefix: []string{"", "llm:"}[round%2], AlignBuckets: round%3 == 0}, mapping.Builtin(), extra)
		testbed.Must(t, err)
		f.use(set, generous)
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
