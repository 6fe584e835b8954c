package version

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

var rangeCases = []struct {
	versions    string
	holds, omit []string
}{
	{">=0.11.0", []string{"0.11", "0.11.0rc2", "0.11.0.dev5", "0.11.0+cu128", "v0.20.1rc1.dev314+g64ff561c7.d20260505", "2.0.RC1"}, []string{"0.10.2.post1", "0.9.0.1"}},
	{"<0.9.0", []string{"0.8.5.post1", "0.1.0"}, []string{"0.9.0rc1", "", "dev", "0.1.dev1+gabc", "0.0.0.dev0", "0.0.0", "b9222-3c585b3"}},
	{"<=0.4.4", []string{"0.4.4.post1", "0.4.4+cu124"}, []string{"0.4.4.1", "0.4.10"}},
	{">0.9, != 0.10.1 <1 || =3", []string{"0.9.0.1", "0.10.2", "3.0.0.beta.1"}, []string{"0.9.0", "0.10.1", "1.0.0"}},
	{"0.11.0rc1", []string{"0.11.0"}, []string{"0.11.1"}},
	{"<=0.9", []string{"0.9.0", "0.8.9.9"}, []string{"0.9.2", "0.9.0.1"}},
	{">=0.9.0.2, <0.9.0.10", []string{"0.9.0.2", "0.9.0.9", "0.9.0.2.1"}, []string{"0.9.0", "0.9.0.1", "0.9.0.10", "0.9.1"}},
	{"^0.9.1", []string{"0.9.1rc1", "0.9.7.1"}, []string{"0.9.0.1", "0.10.0"}},
	{"^1.2", []string{"1.2.0", "1.9.3.post1"}, []string{"1.1.9", "2.0.0rc1"}},
	{"~0.10.1rc1", []string{"0.10.1", "0.10.2"}, []string{"0.10.0", "0.11.0.dev1"}},
	{"0.9.x || 2.*", []string{"0.9.0", "0.9.3.1", "2.4.0"}, []string{"0.8.9.1", "0.10.0", "3.0"}},
	{"*", []string{"0.1.0", "25.08"}, []string{"dev", "b9222"}},
}

func TestVersionRanges(t *testing.T) {
	for _, test := range rangeCases {
		versions, err := ParseRange(test.versions)
		testbed.Must(t, err)
		for want, texts := range map[bool][]string{true: test.holds, false: test.omit} {
			for _, text := range texts {
				if versions.Holds(Parse(text)) != want {
					t.Errorf("%s holds for %q: %v", test.versions, text, !want)
				}
			}
		}
	}
	for _, text := range []string{"", "^", "~=0.9.2", "0.x.1", ">=", ">=1 ||", "1 - 2", "=>1"} {
		if _, err := ParseRange(text); err == nil {
			t.Errorf("%q was taken for a range", text)
		}
	}
}

// Whatever semver makes of them, plain comparisons must order versions by their numbers, with missing ones as 0.
func TestComparisonsOrderVersionsByTheirNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 11))
	draw := func() (text string, numbers [5]int) {
		numbers[0] = 1 + random.IntN(2)
		text = strconv.Itoa(numbers[0])
		for i := range random.IntN(len(numbers)) {
			numbers[i+1] = []int{0, 0, 1, 2, 10}[random.IntN(5)]
			text += "." + strconv.Itoa(numbers[i+1])
		}
		return text + []string{"", "", "rc2", ".post1", "+cu128"}[random.IntN(5)], numbers
	}
	for range 3000 {
		versionText, a := draw()
		boundText, b := draw()
		order := slices.Compare(a[:], b[:])
		for operator, want := range map[string]bool{
			"": order == 0, "=": order == 0, "==": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0,
		} {
			versions, err := ParseRange(operator + boundText)
			testbed.Must(t, err)
			if versions.Holds(Parse(versionText)) != want {
				t.Fatalf("%s %s %s: want %v", versionText, operator, boundText, want)
			}
		}
	}
}

func FuzzVersions(f *testing.F) {
	for _, test := range rangeCases {
		f.Add(test.versions, test.holds[0])
	}
	f.Fuzz(func(t *testing.T, rangeText, versionText string) {
		v := Parse(versionText)
		if versions, err := ParseRange(rangeText); err == nil && versions.Holds(v) && v.semantic == nil {
			t.Fatalf("%q holds for %q, which is no version", rangeText, versionText)
		}
		atLeast, err := ParseRange(">=" + rangeText)
		if err != nil || v.semantic == nil || strings.ContainsAny(rangeText, "|, \t\r\n\f") {
			return
		}
		if below, err := ParseRange("<" + rangeText); err != nil || below.Holds(v) == atLeast.Holds(v) {
			t.Fatalf("%q is both or neither below and at least %q: %v", versionText, rangeText, err)
		}
	})
}
