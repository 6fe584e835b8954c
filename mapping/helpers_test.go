package mapping

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
	"github.com/inference-exporter/inference_exporter/internal/snapshot"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func layer(t testing.TB, text string) *Layer {
	t.Helper()
	parsed, err := Parse("m.yml", []byte(text))
	testbed.Must(t, err)
	return parsed
}

func builtIn(t testing.TB) *Layer { return layer(t, testbed.ReadFile(t, "../mappings.yaml")) }

// withBuiltIn has no prefix, to keep the expected series short.
func withBuiltIn(t testing.TB, layers ...*Layer) *Set {
	t.Helper()
	set, err := New(Options{}, append([]*Layer{builtIn(t)}, layers...)...)
	testbed.Must(t, err)
	return set
}

func read(t testing.TB, text string) exposition.Page {
	t.Helper()
	page, err := exposition.Read([]byte(text+"\n"), nil, 1<<20)
	testbed.Must(t, err)
	return page
}

// render fails the test if the registry refuses a series.
func render(t testing.TB, result Result) string {
	t.Helper()
	families, err := snapshot.Gather(snapshot.Metrics(result.Metrics))
	testbed.Must(t, err)
	var text strings.Builder
	testbed.Must(t, exposition.Write(&text, families))
	return text.String()
}

// mappingCase wants exactly these samples of the families whose names start with only.
type mappingCase struct {
	name, page, version string
	labels              exposition.Labels
	only, want          string
}

func (c mappingCase) check(t *testing.T, set *Set) {
	t.Helper()
	page := read(t, c.page)
	engine := Engine{Runtime: set.Detect(page.Shape), Version: c.version, Labels: c.labels}
	if engine.Runtime == nil {
		t.Fatalf("%s: no runtime", c.name)
	}
	runtime := fmt.Sprintf("runtime=%q", engine.Runtime.Name)
	shorten := strings.NewReplacer("{"+runtime+"}", "", ","+runtime, "", runtime+",", "")
	lines := strings.Split(shorten.Replace(render(t, set.Plan(page.Shape, engine).Apply(page.Values))), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" || line[0] == '#' || !strings.HasPrefix(line, c.only) })
	if got := strings.Join(lines, "; "); got != c.want {
		t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
	}
}

// histogramText takes each finite bound followed by its count, and then the total.
func histogramText(name, labels string, sum float64, numbers ...float64) string {
	text := ""
	for i := 0; i+1 < len(numbers); i += 2 {
		text += fmt.Sprintf("%s_bucket{le=\"%v\",%s} %v\n", name, numbers[i], labels, numbers[i+1])
	}
	return text + fmt.Sprintf("%[1]s_bucket{le=\"+Inf\",%[2]s} %[3]v\n%[1]s_sum{%[2]s} %[4]v\n%[1]s_count{%[2]s} %[3]v\n", name, labels, numbers[len(numbers)-1], sum)
}
