package mapping

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	pageoutput "github.com/inference-exporter/inference_exporter/internal/output"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

func layer(t testing.TB, text string) *Layer {
	t.Helper()
	parsed, err := Parse("m.yml", []byte(text))
	testbed.Must(t, err)
	return parsed
}

// withBuiltIn has no prefix, to keep the expected series short.
func withBuiltIn(t testing.TB, layers ...*Layer) *Set {
	t.Helper()
	set, err := New(Options{}, append([]*Layer{Builtin()}, layers...)...)
	testbed.Must(t, err)
	return set
}

func read(t testing.TB, text string) page.Page {
	t.Helper()
	parsed, err := page.Read([]byte(text+"\n"), nil, 1<<20)
	testbed.Must(t, err)
	return parsed
}

func render(t testing.TB, mapped *Mapped) string {
	t.Helper()
	var text strings.Builder
	testbed.Must(t, pageoutput.Group(mapped.Samples).Write(&text, pageoutput.Text))
	return text.String()
}

// mappingCase wants exactly these samples of the families whose names start with only.
type mappingCase struct {
	name, page, version string
	labels              page.Labels
	// engine and readings are what a scrape would have learnt besides.
	engine     Engine
	readings   []Reading
	only, want string
}

func (c mappingCase) check(t *testing.T, set *Set) {
	t.Helper()
	c.checkAfter(t, set, nil)
}

// checkAfter takes the page for the next one of the engine that gave previous.
func (c mappingCase) checkAfter(t *testing.T, set *Set, previous *Mapped) *Mapped {
	t.Helper()
	in := Input{Engine: c.engine, Readings: c.readings}
	in.Version, in.Labels = c.version, c.labels
	var err error
	in.Page, err = page.Read([]byte(c.page+"\n"), previous.Page().Shape, 1<<20)
	testbed.Must(t, err)
	mapped := set.Map(in, previous)
	if mapped.Runtime == nil {
		t.Fatalf("%s: no runtime", c.name)
	}
	testbed.Gather(t, pageoutput.Group(mapped.Samples))
	runtime := fmt.Sprintf("runtime=%q", mapped.Runtime.Name)
	shorten := strings.NewReplacer("{"+runtime+"}", "", ","+runtime, "", runtime+",", "")
	lines := strings.Split(shorten.Replace(render(t, mapped)), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" || line[0] == '#' || !strings.HasPrefix(line, c.only) })
	if got := strings.Join(lines, "; "); got != c.want {
		t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
	}
	return mapped
}

// histogramText takes each finite bound followed by its count, and then the total.
func histogramText(name, labels string, sum float64, numbers ...float64) string {
	text := ""
	for i := 0; i+1 < len(numbers); i += 2 {
		text += fmt.Sprintf("%s_bucket{le=\"%v\",%s} %v\n", name, numbers[i], labels, numbers[i+1])
	}
	return text + fmt.Sprintf("%[1]s_bucket{le=\"+Inf\",%[2]s} %[3]v\n%[1]s_sum{%[2]s} %[4]v\n%[1]s_count{%[2]s} %[3]v\n", name, labels, numbers[len(numbers)-1], sum)
}

// scrapeInTurn takes the cases for one engine's pages, one after another.
func scrapeInTurn(t *testing.T, only string, cases []mappingCase) {
	t.Helper()
	set := withBuiltIn(t)
	var previous *Mapped
	for _, c := range cases {
		c.only = only
		previous = c.checkAfter(t, set, previous)
	}
}
