package mapping

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"
	"weak"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

func rayWorkers(tokensByWorker ...int) string {
	text := "ray_vllm_num_requests_running 0\n"
	for worker, tokens := range tokensByWorker {
		if tokens >= 0 {
			text += fmt.Sprintf("ray_vllm_generation_tokens_total{WorkerId=\"%d\"} %d\n", worker, tokens)
		}
	}
	return text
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

func TestACounterDoesNotFallWhenOneOfItsSeriesGoes(t *testing.T) {
	const gone = -1
	scrapeInTurn(t, "generation_tokens", []mappingCase{
		{name: "two workers", page: rayWorkers(1000, 2000), want: "generation_tokens_total 3000"},
		{name: "one goes", page: rayWorkers(1010, gone), want: "generation_tokens_total 3010"},
		{name: "the other goes on", page: rayWorkers(1020, gone), want: "generation_tokens_total 3020"},
		{name: "a new one comes", page: rayWorkers(1020, gone, 5), want: "generation_tokens_total 3025"},
		{name: "the first is back, and counts once", page: rayWorkers(1020, 2001, 5), want: "generation_tokens_total 3026"},
		{name: "it goes again", page: rayWorkers(1020, gone, 5), want: "generation_tokens_total 3026"},
		{name: "it is back, having started again", page: rayWorkers(1020, 1, 5), want: "generation_tokens_total 3027"},
		{name: "a line is unreadable", page: rayWorkers(1020, 1) + "ray_vllm_generation_tokens_total{WorkerId=\"2\"} x"},
		{name: "what was carried is still there", page: rayWorkers(1020, 1, 6), want: "generation_tokens_total 3028"},
		{name: "a restart ends it", page: rayWorkers(7, 0, 0), want: "generation_tokens_total 7"},
	})
}

func TestAHistogramDoesNotFallWhenOneOfItsSeriesGoes(t *testing.T) {
	const name = "sglang:queue_time_seconds"
	stays, goes := histogramText(name, `priority="1"`, 4, 1, 3, 5), histogramText(name, `priority="2"`, 20, 1, 10, 30)
	const want = `request_queue_time_seconds_bucket{le="1"} 13; request_queue_time_seconds_bucket{le="+Inf"} 35; ` +
		"request_queue_time_seconds_sum 24; request_queue_time_seconds_count 35"
	scrapeInTurn(t, "request_queue", []mappingCase{
		{name: "both", page: stays + goes, want: want},
		{name: "one goes", page: stays, want: want},
		{name: "it is back", page: stays + goes, want: want},
	})
}

func TestACounterDoesNotFallWhenItsGreatestCopyGoes(t *testing.T) {
	const behind, ahead = "sglang:realtime_tokens_total{tp_rank=\"0\"} 90\n", "sglang:realtime_tokens_total{tp_rank=\"1\"} 100\n"
	scrapeInTurn(t, "progress", []mappingCase{
		{name: "both", page: behind + ahead, want: "progress_total 100"},
		{name: "the greater goes", page: behind, want: "progress_total 100"},
	})
}

func TestACounterIsAllThatItsSeriesEverCounted(t *testing.T) {
	set, random := withBuiltIn(t), rand.New(rand.NewPCG(13, 13))
	for range 30 {
		// The first worker stays, as the engine does.
		counted, lastShown := []int{1}, []int{0}
		var previous *Mapped
		for step := range 40 {
			if random.IntN(4) == 0 {
				counted, lastShown = append(counted, 0), append(lastShown, 0)
			}
			shown, want := make([]int, len(counted)), 0
			for worker := range counted {
				counted[worker] += random.IntN(50)
				if shown[worker] = -1; worker == 0 || random.IntN(3) > 0 {
					shown[worker], lastShown[worker] = counted[worker], counted[worker]
				}
				want += lastShown[worker]
			}
			previous = mappingCase{
				name: fmt.Sprint("step ", step, shown), page: rayWorkers(shown...),
				only: "generation_tokens", want: fmt.Sprint("generation_tokens_total ", want),
			}.checkAfter(t, set, previous)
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

func TestOneShardsRestartLeavesWhatAnotherCarries(t *testing.T) {
	tokens := func(shard, worker string, count int) string {
		return fmt.Sprintf("ray_vllm_generation_tokens_total{ReplicaId=%q,WorkerId=%q} %d\n", shard, worker, count)
	}
	const want = `generation_tokens_total{engine="a"} 1500; generation_tokens_total{engine="b"} `
	scrapeInTurn(t, "generation_tokens", []mappingCase{
		{name: "all there", page: tokens("a", "1", 500) + tokens("a", "2", 1000) + tokens("b", "3", 70), want: want + "70"},
		{name: "a worker of a goes", page: tokens("a", "1", 500) + tokens("b", "3", 80), want: want + "80"},
		{name: "b restarts", page: tokens("a", "1", 500) + tokens("b", "3", 1), want: want + "1"},
	})
}

func TestManySeriesThatGoAndComeBackCountOnce(t *testing.T) {
	all := rayWorkers(slices.Repeat([]int{10}, 5000)...)
	const want = "generation_tokens_total 50000"
	scrapeInTurn(t, "generation_tokens", []mappingCase{
		{name: "all there", page: all, want: want}, {name: "most go", page: rayWorkers(10, 10), want: want}, {name: "all back", page: all, want: want},
	})
}

func TestWhatIsCarriedKeepsNoOldPageAlive(t *testing.T) {
	set := withBuiltIn(t)
	first := set.Map(Input{Page: read(t, rayWorkers(1, 2))}, nil)
	text := weak.Make(unsafe.StringData(first.Page().Families[0].Name))
	second := set.Map(Input{Page: read(t, rayWorkers(1))}, first)
	runtime.GC()
	if text.Value() != nil || len(second.carried) == 0 {
		t.Errorf("the first page is alive: %v; carried: %d", text.Value() != nil, len(second.carried))
	}
}
