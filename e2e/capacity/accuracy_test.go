//go:build e2e

package capacity

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/capacity"
	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

func everyPair(servers []enginesim.Server, mixes []enginesim.Mix) (workloads []workload) {
	for _, server := range servers {
		for _, mix := range mixes {
			workloads = append(workloads, newWorkload(server, mix))
		}
	}
	return workloads
}

var onGPUs = sync.OnceValue(func() []workload {
	return everyPair([]enginesim.Server{linear, knee, smallKVCache, sixteenSlots}, []enginesim.Mix{chat, longPrompts, reasoning, agents})
})

func withFewSlots(splitKVCache bool) func() []workload {
	return sync.OnceValue(func() []workload {
		sixteen := sixteenSlots
		sixteen.KVTokens, sixteen.SplitKVCache = 1e6, splitKVCache
		four := sixteen
		four.Slots = 4
		return everyPair([]enginesim.Server{sixteen, four}, []enginesim.Mix{chat, longPrompts, agents, shortPrompts})
	})
}

// onCPU gains little from a batch, and ends as few as five requests in five minutes.
func onCPU(splitKVCache bool) func() []workload {
	return func() []workload {
		server := enginesim.Server{
			Floor: 0.01, PerRequest: 0.01, PerPromptToken: 5e-4, Slots: 8, KVTokens: 400_000, StepTokens: 2048, SplitKVCache: splitKVCache,
		}
		return everyPair([]enginesim.Server{server}, []enginesim.Mix{chat, agents, shortPrompts})
	}
}

var sharedCache, splitCache = withFewSlots(false), withFewSlots(true)

// atRandom played no part in choosing the method or its constants.
var atRandom = sync.OnceValue(func() (workloads []workload) {
	random := rand.New(rand.NewPCG(7, 7))
	near := func(value float64) float64 { return value * math.Exp2(2*random.Float64()-1) }
	pick := func(values ...float64) float64 { return values[random.IntN(len(values))] }
	for range 24 {
		server := enginesim.Server{
			Curve: enginesim.Curve(random.IntN(3)), Floor: near(0.02), PerRequest: near(2e-4), PerCachedToken: near(8e-8), PerPromptToken: near(12e-5),
			Slots: int(pick(8, 32, 128, 512)), KVTokens: near(200_000), StepTokens: 2048,
		}
		workloads = append(workloads, newWorkload(server, enginesim.Mix{Prompt: pick(500, 1500, 4000), Output: pick(200, 400, 800), PrefixHits: 0.7 * random.Float64()}))
	}
	return workloads
})

// trial is how a set of workloads is served and watched.
type trial struct {
	name      string
	workloads func() []workload
	engine    func() *enginesim.Engine
	shards    float64
	// gaps are the seconds between scrapes, over and over.
	gaps    []float64
	minutes float64
	// traffics is how many of the four kinds each workload gets: steady or rising, with or without bursts.
	traffics int
	bounds
}

// bounds are what passes: the range of the median error, the highest error, and the least share of answers within a factor of 1.5.
type bounds struct{ lowestMedian, highestMedian, highest, inRange float64 }

var (
	wanted = bounds{lowestMedian: -0.2, highestMedian: 0, highest: 0.35, inRange: 0.95}
	// The method does not do as well in these two cases. Their bounds only keep it from getting worse.
	fewRequests = bounds{lowestMedian: -0.2, highestMedian: 0.1, highest: 0.55, inRange: 0.95}
	withGaps    = bounds{lowestMedian: -0.25, highestMedian: 0, highest: 0.36, inRange: 0.75}
)

func oneVLLM() *enginesim.Engine { return enginesim.BriefVLLM("m", 1) }

func twoShards() *enginesim.Engine { return enginesim.BriefVLLM("m", 2) }

func sglang() *enginesim.Engine { return enginesim.SGLang("0.5.18", "m", 1) }

func llama() *enginesim.Engine { return enginesim.Llama("m") }

var trials = []trial{
	{"vLLM every 15 s", onGPUs, oneVLLM, 1, []float64{15}, 35, 4, wanted},
	{"vLLM on random servers", atRandom, oneVLLM, 1, []float64{15}, 35, 1, wanted},
	{"vLLM every 2 s", onGPUs, oneVLLM, 1, []float64{2}, 12, 1, wanted},
	{"vLLM every 60 s", onGPUs, oneVLLM, 1, []float64{60}, 35, 4, wanted},
	{"vLLM with three scrapers", onGPUs, oneVLLM, 1, []float64{0.1, 6.9, 8, 15}, 20, 1, wanted},
	{"vLLM with two shards", onGPUs, twoShards, 2, []float64{15}, 20, 1, wanted},
	{"SGLang", onGPUs, sglang, 1, []float64{15}, 20, 1, wanted},
	{"llama.cpp every 15 s", sharedCache, llama, 1, []float64{15}, 35, 4, wanted},
	{"llama.cpp every 60 s", sharedCache, llama, 1, []float64{60}, 35, 4, wanted},
	{"llama.cpp on a CPU", onCPU(false), llama, 1, []float64{15}, 35, 4, fewRequests},
	{"llama.cpp with a split cache every 15 s", splitCache, llama, 1, []float64{15}, 35, 4, withGaps},
	{"llama.cpp with a split cache every 60 s", splitCache, llama, 1, []float64{60}, 35, 4, withGaps},
	{"llama.cpp with a split cache on a CPU", onCPU(true), llama, 1, []float64{15}, 35, 4, fewRequests},
}

var percents = []int{30, 50, 70}

// run is one engine under one traffic.
type run struct {
	workload
	percent       int
	rises, bursts bool
	engine        *enginesim.Engine
	random        *rand.Rand
	meter
}

// perSecond is the rate that is sent at a share of the trial's length.
func (r *run) perSecond(phase float64) float64 {
	rate := r.mostRequests * float64(r.percent) / 100
	if r.rises {
		rate *= min(1, phase+0.25)
	}
	return rate
}

// send draws a bursty rate anew every 5 s, with a deviation of half its mean.
func (r *run) send(seconds float64) {
	const stretch = 5
	for from := 0.0; from < seconds; from += stretch {
		rate := r.perSecond(from / seconds)
		if r.bursts {
			rate *= (r.random.ExpFloat64() + r.random.ExpFloat64() + r.random.ExpFloat64() + r.random.ExpFloat64()) / 4
		}
		for _, request := range arrivals(r.random, r.mix, rate, from, from+stretch) {
			r.engine.Send(request)
		}
	}
}

func (tr trial) start(t *testing.T, f *fleet) map[string]*run {
	runs := map[string]*run{}
	for i, w := range tr.workloads() {
		w.mostRequests, w.mostTokens = w.mostRequests*tr.shards, w.mostTokens*tr.shards
		for _, percent := range percents {
			for kind := i; kind < i+tr.traffics; kind++ {
				r := &run{workload: w, percent: percent, rises: kind&1 > 0, bursts: kind&2 > 0, random: rand.New(rand.NewPCG(3, uint64(len(runs))))}
				r.engine = tr.engine().Drive(w.server, f.now, func(enginesim.Outcome) {})
				r.send(60 * tr.minutes)
				name := fmt.Sprint(len(runs))
				target := collector.Target{Name: name, MaxRunningRequests: w.server.Slots}
				if !w.server.SplitKVCache {
					target.Flags = []launch.Flag{{Runtime: "llama.cpp", Key: launch.SharedKVCache, Value: 1}}
				}
				f.add(t, target, r.engine)
				runs[name] = r
			}
		}
	}
	return runs
}

func sumByTarget(samples []sample.Sample, family string) map[string]float64 {
	sums := map[string]float64{}
	for _, s := range sample.Select(samples, family) {
		sums[s.Series.Labels.Get(naming.InstanceLabel)] += s.Value
	}
	return sums
}

// An answer is the load over the usage served, at any scrape of the last three minutes. A positive error is unsafe.
func TestTheEstimateIsCloseToTheTrueCapacity(t *testing.T) {
	t.Parallel()
	for _, tr := range trials {
		t.Run(tr.name, func(t *testing.T) {
			f := newFleet(t)
			runs, errors, asked := tr.start(t, f), map[int][]float64{}, 0
			for scrape, second := 0, 0.0; second <= 60*tr.minutes; scrape, second = scrape+1, second+tr.gaps[scrape%len(tr.gaps)] {
				f.set(second)
				samples := f.scrape(t)
				for name, tokens := range sumByTarget(samples, "generation_tokens") {
					runs[name].add(second, tokens)
				}
				if second < 60*(tr.minutes-3) {
					continue
				}
				asked += len(runs)
				for name, usage := range sumByTarget(samples, mapping.CapacityUsage) {
					r := runs[name]
					errors[r.percent] = append(errors[r.percent], r.load()/usage/r.mostTokens-1)
				}
			}
			tr.judge(t, errors, asked)
			statuses, _ := f.collector.Status("") // Only a name can be unknown.
			for _, status := range statuses {
				if slowdown, found := capacity.SlowdownOf(status.History); found {
					t.Errorf("engine %s has not changed, and is taken for slower: %+v", status.Name, slowdown)
				}
			}
		})
	}
}

func (b bounds) judge(t *testing.T, errorsByPercent map[int][]float64, asked int) {
	var answers, inRange float64
	for _, percent := range percents {
		errors := slices.Sorted(slices.Values(errorsByPercent[percent]))
		if len(errors) == 0 {
			t.Fatalf("no answer at %d%%", percent)
		}
		for _, e := range errors {
			if answers++; 1+e >= 1/1.5 && 1+e <= 1.5 {
				inRange++
			}
		}
		median, highest := errors[len(errors)/2], errors[len(errors)-1]
		t.Logf("at %d%%: errors of %+.0f / %+.0f / %+.0f", percent, 100*errors[0], 100*median, 100*highest)
		if median < b.lowestMedian || median > b.highestMedian || highest > b.highest {
			t.Errorf("at %d%% that is not good enough", percent)
		}
	}
	t.Logf("%.0f answers of %d, and %.1f%% of them within a factor of 1.5", answers, asked, 100*inRange/answers)
	if inRange < b.inRange*answers || answers < 0.95*float64(asked) {
		t.Error("that is too few")
	}
}
