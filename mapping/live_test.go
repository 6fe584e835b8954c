package mapping

import (
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

func TestTokensSoFarAreOnNoPage(t *testing.T) {
	for _, c := range []struct {
		name, page string
		want       float64
	}{
		{"llama.cpp", "llamacpp:n_decode_total 1000\nllamacpp:n_busy_slots_per_decode 1.5", 1500},
		{"SGLang, whose ranks are copies", `sglang:realtime_tokens_total{mode="decode",tp_rank="0"} 70
sglang:realtime_tokens_total{mode="decode",tp_rank="1"} 70
sglang:realtime_tokens_total{mode="prefill_compute",tp_rank="0"} 900`, 70},
	} {
		mapped := withBuiltIn(t).Map(Input{Page: read(t, c.page)}, nil)
		if got := sample.Select(mapped.ForHistory(), TokensSoFar); len(got) != 1 || got[0].Value != c.want {
			t.Errorf("%s: got %v, want one sample of %v", c.name, got, c.want)
		}
		if served := render(t, mapped); strings.Contains(served, TokensSoFar) {
			t.Errorf("%s: the page has it:\n%s", c.name, served)
		}
	}
}

func TestALayerChangesOnlyTheLiveKeysThatItGives(t *testing.T) {
	builtIn := withBuiltIn(t).Runtime("SGLang").Live
	set := withBuiltIn(t, layer(t, "runtimes: [{name: sglang, live: {gauge_delay: 0s, tokens_so_far: [], advice: {slot_limited: Call Ops.}}}]"))
	got := set.Runtime("SGLang").Live
	wantAdvice := builtIn.Advice
	wantAdvice.SlotLimited = "Call Ops."
	if builtIn.GaugeDelay != 30*time.Second || got.GaugeDelay != 0 || got.tokensSoFar != nil || !got.TokensAtEnd || got.Advice != wantAdvice {
		t.Errorf("got %+v over %+v", got, builtIn)
	}
}

func TestMistakesInTheLiveSection(t *testing.T) {
	for section, want := range map[string]string{
		"{advice: {slots_full: x}}":                         `unknown key "slots_full"`,
		"{digits: 40}":                                      "live.digits: must be from 1 to 17",
		"{gauge_delay: -1s}":                                "live.gauge_delay: must not be negative",
		"{gauge_delay: 30}":                                 "write it with a unit",
		"{tokens_so_far: {from: a, set_labels: {a: b}}}":    "does not declare the label",
		"{tokens_so_far: {times: llamacpp:n_decode_total}}": "a rule needs the key from",
	} {
		_, err := New(Options{}, layer(t, "runtimes: [{name: vLLM, live: "+section+"}]"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", section, err, want)
		}
	}
}
