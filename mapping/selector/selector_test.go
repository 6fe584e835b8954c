package selector

import (
	"fmt"
	"testing"

	"github.com/inference-exporter/inference_exporter/mapping/page"
)

func parse(text string) (s Selector, err error) {
	err = s.UnmarshalText([]byte(text))
	return s, err
}

var selectorCases = map[string]bool{
	`m`: true, ` m { } `: true, `m{a="x y"}`: true, `m{a='x\x20y',}`: true, "m{a=~`x\\sy`}": true, `m{b=""}`: true, `m{b!="1",a!~"x"}`: true, `m{b=~"|None"}`: true,
	`m{a=~"x"}`: false, `m{a=~"y|z"}`: false, `m{b!=""}`: false, `m{a="x y",a="z"}`: false,
}

func TestSelectorsMeanWhatTheyDoInPromQL(t *testing.T) {
	for text, want := range selectorCases {
		if s, err := parse(text); err != nil || s.Matches(page.Labels{{Name: "a", Value: "x y"}}) != want {
			t.Errorf("%s: want %v; %v", text, want, err)
		}
	}
	for _, text := range []string{"", `{a="b"}`, "m{", `m{a="b" c="d"}`, `m{a="b}`, `m{a=~"a)|(b"}`, `m{a="\."}`, "m[5m]", "m{,}"} {
		if _, err := parse(text); err == nil {
			t.Errorf("%q was taken for a selector", text)
		}
	}
}

func FuzzSelector(f *testing.F) {
	for text := range selectorCases {
		f.Add(text, "x y")
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		labels := page.Labels{}.With("a", value)
		if s, err := parse(text); err == nil {
			s.Matches(labels)
		}
		if s, err := parse(fmt.Sprintf("m{a=%q}", value)); err != nil || !s.Matches(labels) {
			t.Fatalf("the quoted value %q does not select itself: %v", value, err)
		}
	})
}
