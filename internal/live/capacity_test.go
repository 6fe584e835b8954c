package live_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/capacity"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/internal/explain"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

// A step of this server takes 20 ms, and 1 ms more for each request. With answers of 200 tokens and 256 slots it can end 4.6 requests a second.
var (
	server     = enginesim.Server{Floor: 0.02, PerRequest: 0.001, Slots: 256, KVTokens: 1e6, StepTokens: 8192}
	answers    = enginesim.Mix{Prompt: 100, Output: 200}
	withLimit  = collector.Target{MaxRunningRequests: 256}
	discovered = collector.Target{Flags: []launch.Flag{{Runtime: "vLLM", Key: launch.LeastMaxRunning, Value: 256}}}
)

const halfFull = 2.3

// loaded is a simulated engine that gets random requests.
type loaded struct {
	// engine is a vLLM by default.
	engine *enginesim.Engine
	server enginesim.Server
	mix    enginesim.Mix
	// perSecond gives the requests for a second. Where it is negative, the engine hangs.
	perSecond func(second float64) float64
	// delay, if set, gives what is added to each step.
	delay func(second float64) time.Duration
}

func steadily(perSecond float64) func(float64) float64 {
	return func(float64) float64 { return perSecond }
}

// from returns the pages of an engine that starts at this second.
func (l loaded) from(start float64) func(second float64) string {
	var now, sentUntil float64
	clock := func() time.Time { return time.Unix(0, int64(now*1e9)) }
	e := cmp.Or(l.engine, enginesim.BriefVLLM("m", 1)).Drive(cmp.Or(l.server, server), clock, func(enginesim.Outcome) {})
	random := rand.New(rand.NewPCG(1, uint64(start)))
	return func(second float64) string {
		for ; sentUntil < second-start; sentUntil += 0.01 {
			if random.Float64() < l.perSecond(start+sentUntil)/100 {
				e.Send(cmp.Or(l.mix, answers).Draw(random, sentUntil))
			}
		}
		now = second - start
		trouble := enginesim.Trouble{Stalled: l.perSecond(second) < 0}
		if l.delay != nil {
			trouble.TokenDelay = l.delay(second)
		}
		e.SetTrouble(trouble)
		return string(e.Page())
	}
}

func (l loaded) with(target collector.Target) engine { return engine{page: l.from(0), target: target} }

// switching serves one engine's pages, and from a second on those of another.
func switching(before engine, at float64, after func(float64) string) engine {
	first := before.page
	before.page = func(second float64) string {
		if second < at {
			return first(second)
		}
		return after(second)
	}
	return before
}

func edited(e engine, pattern, replacement string) engine {
	page, compiled := e.page, regexp.MustCompile(pattern)
	e.page = func(second float64) string { return compiled.ReplaceAllString(page(second), replacement) }
	return e
}

func scrapedByPrometheus(t *testing.T, engines ...engine) *rig {
	r := newRig(t, engines...)
	r.interval = 15
	return r
}

// onPage is the sum of a family on the page of the last scrape, and whether it has any series.
func (r *rig) onPage(key string) (sum float64, isThere bool) {
	for _, samples := range r.last.Samples() {
		for _, s := range sample.Select(samples, key) {
			sum, isThere = sum+s.Value, true
		}
	}
	return sum, isThere
}

func requireNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got/want-1) > tolerance {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestAnEngineSaysHowFullItIsAndWhatComesFirst(t *testing.T) {
	fewSlots, smallCache, speculating := server, server, server
	fewSlots.Slots, smallCache.KVTokens, speculating.DraftShare, speculating.Slots = 8, 3000, 1, 1
	for name, c := range map[string]struct {
		engine          engine
		usage, unloaded float64
		limit           string
	}{
		"compute":       {loaded{perSecond: steadily(halfFull)}.with(withLimit), 0.5, 0.021, "compute"},
		"default flags": {loaded{perSecond: steadily(halfFull)}.with(discovered), 0.5, 0.021, "compute"},
		"two shards":    {loaded{engine: enginesim.BriefVLLM("m", 2), perSecond: steadily(2 * halfFull)}.with(withLimit), 0.5, 0.021, "compute"},
		"slots":         {loaded{server: fewSlots, perSecond: steadily(0.7)}.with(collector.Target{MaxRunningRequests: 8}), 0.5, 0.021, "slots"},
		"KV cache":      {loaded{server: smallCache, perSecond: steadily(0.8)}.with(withLimit), 0.5, 0.021, "KV cache"},
		// A step gives two and a half tokens.
		"speculative decoding": {loaded{server: speculating, mix: enginesim.Mix{Prompt: 10, Output: 50}, perSecond: steadily(1.1)}.with(collector.Target{MaxRunningRequests: 1}), 0.5, 0.0084, "slots"},
	} {
		t.Run(name, func(t *testing.T) {
			r := scrapedByPrometheus(t, c.engine)
			a := r.until(900)
			requireNear(t, "the usage", a.Usage.Value, c.usage, 0.25)
			requireNear(t, "the unloaded time", a.Unloaded.Value, c.unloaded, 0.12)
			if usage, _ := r.onPage(mapping.CapacityUsage); usage != a.Usage.Value {
				t.Errorf("/metrics has %v, and the view %v", usage, a.Usage)
			}
			testbed.Contains(t, a.Room(), "% full; can take ", " times this load; limited by "+c.limit)
		})
	}
}

func TestTheLimitIsNamedOnlyAsFarAsItIsKnown(t *testing.T) {
	oneWaits := func(target collector.Target) engine {
		return edited(loaded{perSecond: steadily(0.7)}.with(target), `(num_requests_waiting\{.*\}) \d+`, "$1 1")
	}
	manySlots := enginesim.Server{Floor: 0.03, PerRequest: 2e-5, Slots: 1024, KVTokens: 5e6, StepTokens: 8192}
	overloaded := func(second float64) float64 { return map[bool]float64{true: halfFull, false: 8}[second < 600] }
	for name, c := range map[string]struct {
		engine engine
		room   string
	}{
		"a queue beside free slots": {oneWaits(withLimit), "100% full; may have no room left; limited by something that it does not report"},
		"a wait for KV transfers": {
			oneWaits(collector.Target{MaxRunningRequests: 256, Labels: model.LabelSet{"engine_role": "decode"}}), "15% full",
		},
		"slots that slow steps have filled": {loaded{perSecond: overloaded}.with(withLimit), "no room left; limited by compute"},
		"a default number of slots": {
			loaded{server: manySlots, mix: enginesim.Mix{Prompt: 50, Output: 400}, perSecond: steadily(15)}.with(discovered), "limited by slots (their number is assumed",
		},
	} {
		t.Run(name, func(t *testing.T) { testbed.Contains(t, scrapedByPrometheus(t, c.engine).until(900).Room(), c.room) })
	}
}

func TestTheLoadFromBeforeAnOutageIsNotServedAfterIt(t *testing.T) {
	afterOutage := func(seconds float64) *rig {
		e := loaded{perSecond: func(second float64) float64 { return map[bool]float64{true: 0.7, false: 3.5}[second < 900] }}.with(withLimit)
		return scrapedByPrometheus(t, switching(switching(e, 901, func(float64) string { return "" }), 901+seconds, e.page))
	}
	r := afterOutage(210)
	for _, second := range []float64{1125, 1140} {
		if a := r.until(second); a.Usage.Known {
			t.Errorf("at %v s it says: %s", second, a.Room())
		}
	}
	requireNear(t, "the usage a minute later", r.until(1200).Usage.Value, 0.76, 0.2)
	if a := afterOutage(15).until(930); !a.Usage.Known {
		t.Errorf("after one failed scrape it says: %s", a.Room())
	}
}

func TestRoomIsARangeThatNeverStartsBelowThePresentLoad(t *testing.T) {
	for usage, want := range map[float64]string{
		0.6:  "about 60% full; can take 1.1 to 2.5 times this load; limited by compute",
		0.81: "about 80% full; can take 1 to 1.8 times this load; limited by compute",
		0.97: "about 95% full; may have no room left; limited by compute",
		0.01: "under 10% full; can take 6 times this load or more",
	} {
		c := live.Capacity{LimitedBy: capacity.Compute}
		if c.Usage.Value, c.Usage.Known = usage, true; c.Room() != want {
			t.Errorf("got %q, want %q", c.Room(), want)
		}
	}
}

func llamaWith(slots int, target collector.Target, longestRequest int) engine {
	few := server
	few.Slots = slots
	e := edited(loaded{engine: enginesim.Llama("m"), server: few, perSecond: steadily(0.4)}.with(target), `(?m)^llamacpp:n_tokens_max .*`, fmt.Sprint("llamacpp:n_tokens_max ", longestRequest))
	return e.withRoute("/props", fmt.Sprintf(`{"total_slots": %d, "default_generation_settings": {"n_ctx": 4096}}`, slots))
}

func TestWhenThereIsNoEstimateItSaysWhatWouldBringOne(t *testing.T) {
	busy := func(target collector.Target) engine { return loaded{perSecond: steadily(halfFull)}.with(target) }
	inRole := func(role model.LabelValue) collector.Target {
		return collector.Target{MaxRunningRequests: 256, Labels: model.LabelSet{"engine_role": role}}
	}
	thenNo := func(perSecond float64) func(float64) float64 {
		return func(second float64) float64 { return map[bool]float64{true: halfFull, false: perSecond}[second < 500] }
	}
	const lockstep = `vllm:num_requests_running %v
vllm:num_requests_waiting 0
vllm:kv_cache_usage_perc 0.1
vllm:prompt_tokens_total %[2]v
vllm:inter_token_latency_seconds_bucket{le="+Inf"} %[3]v
vllm:inter_token_latency_seconds_count %[3]v
vllm:inter_token_latency_seconds_sum %[4]v
`
	always := func(running, tokens float64) engine {
		return engine{target: withLimit, page: func(s float64) string { return fmt.Sprintf(lockstep, running, 100*s, tokens*s, tokens*s/50) }}
	}
	shared := collector.Target{Flags: []launch.Flag{{Runtime: "llama.cpp", Key: launch.SharedKVCache, Value: 1}}}
	for name, c := range map[string]struct {
		engine    engine
		second    float64
		objective time.Duration
		why       string
	}{
		"the first minutes":         {engine: busy(withLimit), second: 120, why: "3 minutes of scrapes"},
		"a batch that never varies": {engine: always(20, 1000), why: "a load that varies"},
		"one client":                {engine: always(1, 50), why: "one request at a time"},
		"idle":                      {engine: loaded{perSecond: thenNo(0)}.with(withLimit), why: "It is idle"},
		"an embedding model":        {engine: always(0, 0), why: "not for embeddings"},
		"no slot limit":             {engine: busy(collector.Target{}), why: "--target.max-running-requests"},
		"no KV usage":               {engine: edited(busy(withLimit), `.*kv_cache.*\n`, ""), why: "how full its KV cache is"},
		"an objective out of reach": {engine: busy(withLimit), objective: 10 * time.Millisecond, why: "no number of replicas can meet the objective of 10ms"},
		"a frontend":                {engine: busy(inRole("frontend")), why: "a frontend or a prefill server"},
		"a prefill server":          {engine: busy(inRole("prefill")), why: "a frontend or a prefill server"},
		"down":                      {engine: switching(busy(withLimit), 900, func(float64) string { return "" }), why: "cannot be read"},
		"asleep":                    {engine: edited(busy(withLimit), `\z`, `vllm:engine_sleep_state{engine="0",model_name="m",sleep_state="awake"} 0`+"\n"), why: "asleep"},
		"stalled":                   {engine: loaded{perSecond: thenNo(-1)}.with(withLimit), second: 540, why: "makes no progress"},
		"just restarted":            {engine: switching(busy(withLimit), 800, loaded{perSecond: steadily(halfFull)}.from(800)), why: "3 minutes of scrapes"},
		"two models": {
			engine: edited(loaded{engine: enginesim.BriefVLLM("m", 2), perSecond: steadily(halfFull)}.with(withLimit), `(engine="1".*)model_name="m"`, `${1}model_name="n"`),
			why:    "several models",
		},
		"TGI":                       {engine: loaded{engine: enginesim.TGI("3.0.1", "m"), perSecond: steadily(1)}.with(withLimit), why: "TGI times a batch's steps"},
		"TensorRT-LLM":              {engine: pageOf("trtllm_num_scheduled_requests 3\ntrtllm_generation_tokens_total %v", 0, 100), why: "has not been tested"},
		"llama.cpp's default slots": {engine: llamaWith(4, collector.Target{}, 2000), why: "Start it with --parallel"},
		"llama.cpp's --kv-unified":  {engine: llamaWith(8, shared, 2000), why: "without --kv-unified"},
		"llama.cpp's six digits":    {engine: edited(llamaWith(8, collector.Target{}, 1), `(tokens_predicted_total) (\d{4,5})\n`, "$1 100000$2\n"), why: "few digits"},
	} {
		t.Run(name, func(t *testing.T) {
			r := scrapedByPrometheus(t, c.engine)
			r.settings.Objectives = []mapping.Objective{{Model: "*", InterTokenLatency: c.objective}}
			a := r.until(cmp.Or(c.second, 900))
			for _, key := range []string{mapping.CapacityUsage, mapping.CapacityUsageLastMinute} {
				if usage, isServed := r.onPage(key); isServed || a.Usage.Known {
					t.Errorf("%s is %v", key, usage)
				}
			}
			testbed.Contains(t, a.Room(), "no estimate. ", c.why)
			if a.State != collector.Down {
				var text strings.Builder
				testbed.Must(t, explain.OfTarget(r.last.Targets()[0]).WriteText(&text))
				testbed.Contains(t, text.String(), "no estimate: "+a.WhyNoUsage)
			}
		})
	}
}

func TestLlamaNeedsNoKVUsageWhileItsSlotsFillFirst(t *testing.T) {
	for name, e := range map[string]engine{
		"a number of slots that is not the default": llamaWith(8, collector.Target{}, 2000),
		"a limit that was given":                    llamaWith(4, collector.Target{MaxRunningRequests: 4}, 2000),
		"requests that are short enough":            llamaWith(4, collector.Target{}, 1000),
	} {
		if a := scrapedByPrometheus(t, e).until(900); !a.Usage.Known {
			t.Errorf("with %s: %s", name, a.WhyNoUsage)
		}
	}
}

func TestManyShardsWithLittleLoadGetAnEstimate(t *testing.T) {
	a := scrapedByPrometheus(t, loaded{engine: enginesim.BriefVLLM("m", 8), perSecond: steadily(0.6)}.with(withLimit)).until(900)
	testbed.Contains(t, a.Room(), "under 10% full")
}

func TestTheEstimateFollowsTheLoad(t *testing.T) {
	fewSlots := server
	fewSlots.Slots = 16
	step := func(before, after float64) *rig {
		perSecond := func(second float64) float64 { return map[bool]float64{true: before, false: after}[second < 600] }
		return scrapedByPrometheus(t, loaded{server: fewSlots, perSecond: perSecond}.with(collector.Target{MaxRunningRequests: 16}))
	}
	if a := step(8, 8).until(75); a.Usage.Value != 1 || a.Unloaded.Known || a.LimitedBy != capacity.Slots {
		t.Errorf("an engine that was full from the start needs no floor: %+v, %v", a.Capacity, a.Unloaded)
	}
	r := step(0.6, 8)
	if a := r.until(645); strings.Contains(a.Room(), "can take") {
		t.Errorf("while requests queue it says: %s", a.Room())
	}
	if a := r.until(675); a.Usage.Value != 1 {
		t.Errorf("a minute into an overload it says: %s", a.Room())
	}
	r = scrapedByPrometheus(t, loaded{perSecond: func(second float64) float64 { return map[bool]float64{true: halfFull, false: 5.5}[second < 600] }}.with(withLimit))
	if a := r.until(750); a.Waiting.Value > 0 || strings.Contains(a.Room(), "can take") {
		t.Errorf("while an overload fills the slots, with %v waiting, it says: %s", a.Waiting, a.Room())
	}
	r = step(1.8, 0.2)
	a := r.until(780)
	if lastMinute, _ := r.onPage(mapping.CapacityUsageLastMinute); lastMinute > 0.2 || a.Usage.Value < 0.3 || a.Usage.Value > 0.55 {
		t.Errorf("three minutes after the load fell from 80%% to 10%%, it is %v full, and %v in the last minute", a.Usage, lastMinute)
	}
}

func TestAModelIsAsFullAsItsReplicasTogether(t *testing.T) {
	staging := withLimit
	staging.Labels = model.LabelSet{"namespace": "staging"}
	half, idle := loaded{perSecond: steadily(halfFull)}, loaded{perSecond: steadily(0)}
	r := scrapedByPrometheus(t, half.with(withLimit), idle.with(withLimit), half.with(collector.Target{}), idle.with(staging))
	r.until(600)
	report := r.next()
	a, _ := report.Target("a")
	if len(report.Models) != 2 {
		t.Fatalf("got %+v", report.Models)
	}
	m, namesake := report.Models[0], report.Models[1]
	requireNear(t, "the model's usage", m.Usage.Value, a.Usage.Value*2/3, 1e-9)
	testbed.Contains(t, fmt.Sprint(m.Engines(), m.WhyNoUsage, namesake.Title(), namesake.Room()), "2 of 3 engines", "c has no estimate", `m · namespace="staging"`, "It is idle")
}

func TestSlowerNamesAnUpgradeThatHurt(t *testing.T) {
	withStep := func(seconds float64) enginesim.Server {
		return enginesim.Server{Floor: seconds, PerRequest: 2e-4, PerPromptToken: 1e-4, Slots: 256, KVTokens: 1e6, StepTokens: 8192}
	}
	before := loaded{server: withStep(0.0277), perSecond: steadily(3)}
	speculating := withStep(0.0429)
	speculating.DraftShare = 1
	withContexts := before.server
	withContexts.PerCachedToken = 1e-6
	for name, c := range map[string]struct {
		before, after loaded
		isSlower      bool
	}{
		"a longer step":                     {before, loaded{server: withStep(0.0429), perSecond: steadily(3)}, true},
		"a longer step with less load":      {before, loaded{server: withStep(0.0429), perSecond: steadily(1.5)}, true},
		"a step that is a tenth longer":     {before, loaded{server: withStep(0.0305), perSecond: steadily(3)}, false},
		"the same step with far more load":  {before, loaded{server: before.server, perSecond: steadily(12)}, false},
		"the same step with longer prompts": {before, loaded{server: before.server, mix: enginesim.Mix{Prompt: 2000, Output: 200}, perSecond: steadily(2)}, false},
		"the same step with longer contexts": {
			loaded{server: withContexts, perSecond: steadily(3)}, loaded{server: withContexts, mix: enginesim.Mix{Prompt: 100, Output: 3000}, perSecond: steadily(0.1)}, false,
		},
		"a longer step with more tokens": {loaded{server: before.server, perSecond: steadily(0.15)}, loaded{server: speculating, perSecond: steadily(0.15)}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := scrapedByPrometheus(t, switching(c.before.with(withLimit), 600, c.after.from(600)))
			requireFindings(t, r.until(585), nil)
			if !c.isSlower {
				for r.until(690); r.second < 1200; {
					requireFindings(t, r.until(r.second), nil)
				}
				return
			}
			a := r.until(810)
			requireFindings(t, a, []diagnosis.Code{diagnosis.Slower}, "before it restarted", "Compare its version")
			requireNear(t, "the unloaded time", a.Unloaded.Value, 0.0429, 0.1)
			requireFindings(t, r.until(2400), []diagnosis.Code{diagnosis.Slower})
		})
	}
}

func TestAChangeOfSpeedWithoutARestartIsNotTakenForLoad(t *testing.T) {
	const floor, added = 27700 * time.Microsecond, 15200 * time.Microsecond
	fast := enginesim.Server{Floor: floor.Seconds(), PerRequest: 2e-4, PerPromptToken: 2e-4, Slots: 256, KVTokens: 1e6, StepTokens: 8192}
	for _, c := range []struct {
		before, after time.Duration
		findings      []diagnosis.Code
	}{{0, added, []diagnosis.Code{diagnosis.Slower}}, {added, 0, nil}} {
		for _, change := range []float64{240, 450, 1200} {
			for _, perSecond := range []float64{0.5, 2, 5} {
				t.Run(fmt.Sprintf("%v after %v s at %v a second", floor+c.after, change, perSecond), func(t *testing.T) {
					delay := func(second float64) time.Duration {
						return map[bool]time.Duration{true: c.before, false: c.after}[second <= change]
					}
					r := scrapedByPrometheus(t, loaded{server: fast, perSecond: steadily(perSecond), delay: delay}.with(withLimit))
					for r.until(change + 105); r.second < change+240; {
						if a := r.until(r.second); a.Unloaded.Known {
							requireNear(t, fmt.Sprint("the unloaded time at ", r.second, " s"), a.Unloaded.Value, (floor + c.after).Seconds(), 0.15)
						}
					}
					a := r.until(r.second)
					requireNear(t, "the unloaded time", a.Unloaded.Value, (floor + c.after).Seconds(), 0.15)
					requireFindings(t, a, c.findings)
				})
			}
		}
	}
}
