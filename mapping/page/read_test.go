package page_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

const manySamples = 1 << 20

// describe puts all that was read on one line.
func describe(parsed page.Page) string {
	var parts []string
	for _, family := range parsed.Families {
		text := fmt.Sprintf("%s %s", family.Type, family.Name)
		if family.Help != "" {
			text += fmt.Sprintf(" %q", family.Help)
		}
		if family.Damaged {
			text += " damaged"
		}
		if family.CreationTime {
			text += " created"
		}
		for _, series := range family.Series {
			text += fmt.Sprintf(" %v=%v", []page.Label(series.Labels()), parsed.Values[series.Value])
			for _, point := range series.Points {
				text += fmt.Sprintf("|%v:%v", point.Bound, parsed.Values[point.Slot])
			}
			if !family.Type.IsScalar() {
				text += fmt.Sprintf("|n:%v", parsed.Values[series.Count])
			}
		}
		parts = append(parts, text)
	}
	if parsed.BadLines+parsed.Duplicates+parsed.BrokenSamples > 0 {
		parts = append(parts, fmt.Sprintf("bad %d duplicate %d broken %d", parsed.BadLines, parsed.Duplicates, parsed.BrokenSamples))
	}
	return strings.Join(parts, "; ")
}

var quirks = []struct{ name, page, want string }{
	{"empty", "", ""},
	{"only comments", "# HELP a A.\n# TYPE a gauge\n", ""},
	{"BOM, CRLF and blank lines", "\uFEFF# HELP a A.\r\n# TYPE a gauge\r\n\r\n\r\na{x=\"1\"} 2\r\n", `gauge a "A." [{x 1}]=2`},
	{"no last newline", "a 1\nb 2", "untyped a []=1; untyped b []=2"},
	{"repeated and late TYPE", "a 1\n# TYPE a counter\n# TYPE a gauge\n# HELP a One.\n# HELP a Two.\na{x=\"y\"} 2\n", `counter a "One." []=1 [{x y}]=2`},
	{"OpenMetrics", "# TYPE a counter\n# UNIT a seconds\na_total 1.0 1520879607.789 # {trace_id=\"x y\"} 0.5\na_created 17\n# TYPE b info\nb_info{v=\"1\"} 1\n# TYPE c unknown\nc 3\n# EOF\n",
		"counter a_total []=1; untyped a_created created []=17; gauge b_info [{v 1}]=1; untyped c []=3"},
	{"colons only in the TYPE line", "# TYPE s:n counter\ns_n_total 4\n# TYPE s:h histogram\ns_h_bucket{le=\"+Inf\"} 1\ns_h_sum 2\ns_h_count 1\n",
		"counter s_n_total []=4; histogram s_h []=2|+Inf:1|n:1"},
	{"special values", "a NaN\nb inf\nc -Inf\nd 2.7372466176e+010\n", "untyped a []=NaN; untyped b []=+Inf; untyped c []=-Inf; untyped d []=2.7372466176e+10"},
	{"spaces, escapes and a last comma", " a { z = \"q\\\"\\n\\\\\\m\" , b=\"#}\", } 1 \n", "untyped a [{b #}} {z q\"\n\\\\m}]=1"},
	{"no space before the value", "a+1\nb{}2\n", "untyped a []=1; untyped b []=2"},
	{"quoted names", "{\"a.b\",\"c d\"=\"e\"} 1\n", "untyped a.b [{c d e}]=1"},
	{"an empty label is no label", "a{p=\"\"} 1\na 2\n", "untyped a []=1; bad 0 duplicate 1 broken 0"},
	{"histogram in any order", "# TYPE h histogram\nh_sum{m=\"a\"} 9\nh_count{m=\"a\"} 3\nh_bucket{le=\"+Inf\",m=\"a\"} 3\nh_bucket{le=\"1.0\",m=\"a\"} 2\nh_bucket{m=\"a\",le=\"1\"} 7\nh_bucket{le=\"0\",m=\"a\"} 0\n",
		"histogram h [{m a}]=9|0:0|1:2|+Inf:3|n:3; bad 0 duplicate 1 broken 0"},
	{"histogram with no TYPE", "h_bucket{le=\"1\"} 1\nh_bucket{le=\"+Inf\"} 2\nh_sum 3\nh_count 2\n", "histogram h []=3|1:1|+Inf:2|n:2"},
	{"histogram with no _count", "# TYPE h histogram\nh_bucket{le=\"+Inf\"} 2\nh_sum 3\n", "histogram h []=3|+Inf:2|n:2"},
	{"histogram named _total", "# TYPE h_total histogram\nh_total_bucket{le=\"+Inf\"} 2\nh_total_sum 3\nh_total_count 2\n", "histogram h_total []=3|+Inf:2|n:2"},
	{"counter named _count", "# TYPE r histogram\n# TYPE r_count counter\nr_count 5\n", "counter r_count []=5"},
	{"a bucket with two bounds", "a 1\n# TYPE h histogram\nh_bucket{le=\"+Inf\",le=\"0\"} 1\n", "untyped a []=1; bad 1 duplicate 0 broken 0"},
	{"a name that is half quoted", "a 1\n{b\"c\"} 1\n", "untyped a []=1; bad 1 duplicate 0 broken 0"},
	{"page that ends inside a histogram", "a 1\n# TYPE h histogram\nh_bucket{le=\"1\"} 1\nh_bucket{le=\"2\"} 1\n", "untyped a []=1; bad 0 duplicate 0 broken 2"},
	{"summary", "# TYPE s summary\ns{quantile=\"0.5\"} NaN\ns_sum 0\ns_count 0\n", "summary s []=0|0.5:NaN|n:0"},
	{"bad lines", "a{x=\"1\"} 1\na{x=\"2\"} one\nb{x=\"1\",x=\"2\"} 1\nc{x=\"\xff\"} 1\nd 0x1p3\n!!\ne 1 2 3\nf 2\n",
		"untyped a damaged [{x 1}]=1; untyped f []=2; bad 6 duplicate 0 broken 0"},
}

func TestReadsWhatEnginesSend(t *testing.T) {
	for _, test := range quirks {
		parsed, err := page.Read([]byte(test.page), nil, manySamples)
		if err != nil {
			t.Errorf("%s: %v", test.name, err)
		} else if got := describe(parsed); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.name, got, test.want)
		}
	}
}

func TestRefusesWhatIsNoPage(t *testing.T) {
	for body, want := range map[string]error{
		"\n<!DOCTYPE html>\n<p>\nerror 502\n": page.ErrHTML,
		"[]":                                  page.ErrJSONList,
		"{\n \"error\": 1\n}":                 page.ErrJSON,
		`{"status":"ok"}`:                     page.ErrJSON,
		`"# HELP a A.\na 1\n"`:                page.ErrJSON,
		"Ollama is running":                   page.ErrNotMetrics,
		"a 1\nb{model=\"qw":                   page.ErrCutOff,
		"a 1\nb 2\nc 3\nd 4\n":                page.ErrTooManySamples,
	} {
		if _, err := page.Read([]byte(body), nil, 3); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", body, err, want)
		}
	}
}

func TestAKnownShapeStillObeysALowerLimit(t *testing.T) {
	body := []byte("a 1\nb 2\n")
	parsed, err := page.Read(body, nil, 2)
	testbed.Must(t, err)
	if _, err := page.Read(body, parsed.Shape, 1); !errors.Is(err, page.ErrTooManySamples) {
		t.Errorf("got %v", err)
	}
}

func TestNewValuesKeepTheShape(t *testing.T) {
	first, err := page.Read([]byte("# TYPE a gauge\na{x=\"1\"} 1.0\nb 2 1000\n"), nil, manySamples)
	testbed.Must(t, err)
	second, err := page.Read([]byte("# TYPE a gauge\na{x=\"1\"} 12345678901234567890\nb 0.25 2000\n"), first.Shape, manySamples)
	testbed.Must(t, err)
	if second.Shape != first.Shape || !slices.Equal(second.Values, []float64{12345678901234567890, 0.25}) {
		t.Errorf("same shape: %v, values %v", second.Shape == first.Shape, second.Values)
	}
}

// requireSameAsFresh reads next with and without the shape of an earlier page.
func requireSameAsFresh(t *testing.T, earlier, next []byte) {
	t.Helper()
	before, err := page.Read(earlier, nil, manySamples)
	if err != nil {
		return
	}
	reused, reusedErr := page.Read(next, before.Shape, manySamples)
	fresh, freshErr := page.Read(next, nil, manySamples)
	if !errors.Is(reusedErr, freshErr) || (freshErr == nil && describe(reused) != describe(fresh)) {
		t.Fatalf("after %q, %q gave %v (%v), but alone %v (%v)", earlier, next, reused, reusedErr, fresh, freshErr)
	}
}

func TestAReusedShapeReadsWhatAFreshOneDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		text := []byte(quirks[1+random.IntN(len(quirks)-1)].page)
		const alphabet = "0123456789.e+- \n\r#{}\"ax"
		at, char := random.IntN(len(text)), alphabet[random.IntN(len(alphabet))]
		requireSameAsFresh(t, text, slices.Concat(text[:at], []byte{char}, text[at+random.IntN(2):]))
	}
}

func FuzzReusedShape(f *testing.F) {
	for _, test := range quirks {
		f.Add([]byte(test.page), []byte(strings.ReplaceAll(test.page, " 1", " 17.5")))
	}
	f.Fuzz(requireSameAsFresh)
}

// samples are a page's values by their series' names and labels, with bounds spelt one way.
type samples map[string]float64

func (s samples) add(name string, labels model.Metric, value float64) {
	labels = labels.Clone()
	labels[model.MetricNameLabel] = model.LabelValue(name)
	maps.DeleteFunc(labels, func(_ model.LabelName, value model.LabelValue) bool { return value == "" })
	for _, boundLabel := range []model.LabelName{"le", "quantile"} {
		if bound, isNumber := page.ParseNumber(string(labels[boundLabel])); isNumber {
			labels[boundLabel] = model.LabelValue(fmt.Sprint(bound + 0)) // Adding 0 makes -0 the same as 0.
		}
	}
	if _, repeated := s[labels.String()]; !repeated {
		s[labels.String()] = value
	}
}

// ourSamples also reports whether every histogram and summary is one that a scrape would serve.
func ourSamples(parsed page.Page) (found samples, sound bool) {
	found, sound = samples{}, parsed.BrokenSamples+parsed.Duplicates == 0
	for _, family := range parsed.Families {
		for _, series := range family.Series {
			labels := model.Metric{}
			for _, label := range series.Labels() {
				labels[model.LabelName(label.Name)] = model.LabelValue(label.Value)
			}
			if family.Type.IsScalar() {
				found.add(family.Name, labels, parsed.Values[series.Value])
				continue
			}
			found.add(family.Name+"_sum", labels, parsed.Values[series.Value])
			found.add(family.Name+"_count", labels, parsed.Values[series.Count])
			name, boundLabel := family.Name, model.LabelName("quantile")
			if sound = sound && page.IsCount(parsed.Values[series.Count]); family.Type == page.Histogram {
				name, boundLabel, sound = name+"_bucket", "le", sound && series.ValidHistogram(parsed.Values)
				// Where _count is missing expfmt says 0, and the reader takes the +Inf bucket.
				sound = sound && series.Count != series.Points[len(series.Points)-1].Slot
			}
			for _, point := range series.Points {
				labels[boundLabel] = model.LabelValue(fmt.Sprint(point.Bound))
				found.add(name, labels, parsed.Values[point.Slot])
			}
		}
	}
	return found, sound
}

// These find malformed lines whose meaning expfmt guesses, and which the reader drops.
var (
	twoBounds      = regexp.MustCompile(`\ble"?\s*=.*\ble"?\s*=|\bquantile"?\s*=.*\bquantile"?\s*=`)
	halfQuotedName = regexp.MustCompile(`(?m)(^|[{,])[ \t]*[\w:]+"`)
)

// compareWithExpfmt reports false if expfmt refuses the page, or if the page contradicts
// itself, which expfmt does not check: there the reader drops samples on purpose.
func compareWithExpfmt(t *testing.T, body []byte) bool {
	t.Helper()
	parsed, ourErr := page.Read(body, nil, manySamples)
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(string(body)))
	if err != nil {
		return false
	}
	if ourErr != nil || parsed.BadLines > 0 {
		if twoBounds.Match(body) || halfQuotedName.Match(body) {
			return false
		}
		t.Fatalf("expfmt accepts %q, and the reader does not: %v", body, ourErr)
	}
	ours, sound := ourSamples(parsed)
	if !sound {
		return false
	}
	vector, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	testbed.Must(t, err)
	theirs := samples{}
	for _, sample := range vector {
		theirs.add(string(sample.Metric[model.MetricNameLabel]), sample.Metric, float64(sample.Value))
	}
	for series, want := range theirs {
		if got, found := ours[series]; !found || (got != want && (!math.IsNaN(got) || !math.IsNaN(want))) {
			t.Fatalf("in %q expfmt has %s = %v; the reader has %v", body, series, want, ours)
		}
	}
	if len(parsed.Values) > len(theirs) {
		t.Fatalf("in %q expfmt has only %v; the reader has %v", body, theirs, ours)
	}
	return true
}

func TestAgreesWithExpfmtOnCapturedPages(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testbed.Shared(t, "corpus"), "*.prom"))
	testbed.Must(t, err)
	var notCompared []string
	for _, path := range paths {
		body, err := os.ReadFile(path)
		testbed.Must(t, err)
		if !compareWithExpfmt(t, append(body, '\n')) {
			notCompared = append(notCompared, filepath.Base(path))
		}
	}
	// That one ends inside a histogram.
	if len(paths) == 0 || !slices.Equal(notCompared, []string{"tei-opea-docs.prom"}) {
		t.Errorf("of %d pages, these were not compared: %v", len(paths), notCompared)
	}
}

func FuzzRead(f *testing.F) {
	for _, test := range quirks {
		f.Add([]byte(test.page))
	}
	f.Fuzz(func(t *testing.T, body []byte) { compareWithExpfmt(t, body) })
}

func TestPrecheckRefusesOnlyWhatReadWould(t *testing.T) {
	const samples = 50
	var text strings.Builder
	for i := range samples {
		fmt.Fprintf(&text, "# HELP m%d Words that are no sample.\nm%d 1\n\n", i, i)
	}
	check := func(partSize, maxSamples int) error {
		precheck := page.Precheck{MaxSamples: maxSamples}
		for part := range slices.Chunk([]byte(text.String()), partSize) {
			if err := precheck.Add(part); err != nil {
				return err
			}
		}
		return nil
	}
	for partSize := 1; partSize <= text.Len(); partSize++ {
		if err := check(partSize, samples); err != nil {
			t.Fatalf("a page at the limit, in parts of %d bytes: %v", partSize, err)
		}
	}
	if err := check(500, samples/2); !errors.Is(err, page.ErrTooManySamples) {
		t.Errorf("a page of twice the limit: %v", err)
	}
}
