package mapping

import (
	"fmt"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// In a sum, a worker that goes or starts again would make rate() take all that is left for growth.
func TestEachRayWorkerHasItsOwnCounter(t *testing.T) {
	set := withBuiltIn(t)
	for _, runtime := range []string{"vllm", "sglang"} {
		tokens := func(worker string, count int) string {
			return fmt.Sprintf("ray_%s_generation_tokens_total{WorkerId=%q} %d\n", runtime, worker, count)
		}
		const a, b = `generation_tokens_total{engine="a"} `, `; generation_tokens_total{engine="b"} `
		var previous *Mapped
		for _, c := range []mappingCase{
			{name: "two workers", page: tokens("a", 1000) + tokens("b", 2000), want: a + "1000" + b + "2000"},
			{name: "one starts again", page: tokens("a", 1010) + tokens("b", 5), want: a + "1010" + b + "5"},
			{name: "it goes", page: tokens("a", 1020), want: a + "1020"},
		} {
			c.only = "generation_tokens"
			previous = c.checkAfter(t, set, previous)
			c.check(t, set) // An exporter that has just started serves the same.
		}
	}
}

func TestWhenCountersCountAsFallen(t *testing.T) {
	const before = "tgi_request_count 10\ntgi_request_success 8\ntgi_queue_size 5\nunmapped_total 100\n"
	earlier := withBuiltIn(t).Map(Input{Page: read(t, before)}, nil)
	for _, test := range []struct {
		name, later string
		want        bool
	}{
		{"nothing changed", before, false},
		{"a gauge fell", strings.Replace(before, "size 5", "size 0", 1), false},
		{"a counter that no rule reads fell", strings.Replace(before, "100", "1", 1), false},
		{"one counter went", "tgi_request_count 10\n", false},
		{"their lines are unreadable", "tgi_request_count x\ntgi_request_success x\ntgi_queue_size 5\n", false},
		{"one fell while another grew more", "tgi_request_count 900\ntgi_request_success 7\n", true},
		{"all went", "tgi_queue_size 0\n", true},
	} {
		later, err := page.Read([]byte(test.later), earlier.Page().Shape, 100)
		testbed.Must(t, err)
		if got := earlier.CountersFell(later); got != test.want {
			t.Errorf("%s: got %v", test.name, got)
		}
	}
}

func TestASourceThatCountsDownShowsNoRestart(t *testing.T) {
	set := withBuiltIn(t, layer(t, "runtimes: [{name: Acme, detect: acme_*, metrics: {requests_received: {from: acme_left, subtract_from: 100}}}]"))
	earlier := set.Map(Input{Page: read(t, "acme_left 90\n")}, nil)
	if len(earlier.Samples) != 1 || earlier.Samples[0].Value != 10 {
		t.Fatalf("got %v", earlier.Samples)
	}
	if earlier.CountersFell(read(t, "acme_left 80\n")) {
		t.Error("a counter that grew from 10 to 20 was taken to have fallen")
	}
}
