//go:build e2e

package capacity

import (
	"math/rand/v2"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/enginesim"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

var (
	linear = enginesim.Server{
		Floor: 0.02, PerRequest: 1e-4, PerCachedToken: 8e-8, PerPromptToken: 9e-5, Slots: 256, KVTokens: 400_000, StepTokens: 2048,
	}
	knee = enginesim.Server{
		Curve: enginesim.Knee, Floor: 0.02, PerRequest: 2e-5, PerCachedToken: 8e-8, PerPromptToken: 12e-5, Slots: 512, KVTokens: 600_000, StepTokens: 2048,
	}
	smallKVCache = enginesim.Server{
		Floor: 0.02, PerRequest: 1e-4, PerCachedToken: 8e-8, PerPromptToken: 9e-5, Slots: 256, KVTokens: 60_000, StepTokens: 2048,
	}
	sixteenSlots = enginesim.Server{
		Curve: enginesim.Concave, Floor: 0.012, PerRequest: 15e-4, PerCachedToken: 8e-8, PerPromptToken: 15e-5, Slots: 16, KVTokens: 400_000, StepTokens: 2048,
	}

	chat         = enginesim.Mix{Prompt: 1000, Output: 250, PrefixHits: 0.3}
	longPrompts  = enginesim.Mix{Prompt: 4000, Output: 150}
	shortPrompts = enginesim.Mix{Prompt: 100, Output: 150}
	reasoning    = enginesim.Mix{Prompt: 300, Output: 1000}
	agents       = enginesim.Mix{Prompt: 6000, Output: 200, PrefixHits: 0.9}
)

// clock is simulated time, which the engines and the collector share.
type clock struct{ milliseconds atomic.Int64 }

var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

func (c *clock) now() time.Time {
	return epoch.Add(time.Duration(c.milliseconds.Load()) * time.Millisecond)
}

func (c *clock) set(seconds float64) { c.milliseconds.Store(int64(seconds * 1000)) }

// fleet is the exporter's collector with its built-in mappings, reading simulated engines over HTTP.
type fleet struct {
	clock
	collector *collector.Collector
	targets   []collector.Target
	servers   map[string]*httptest.Server
}

func newFleet(t *testing.T, objectives ...mapping.Objective) *fleet {
	f := &fleet{collector: collector.New(nil, config.Scrape{}, nil), servers: map[string]*httptest.Server{}}
	f.collector.Configure(collector.Settings{Limits: config.Scrape{Timeout: time.Minute}, Objectives: objectives, Now: f.now})
	t.Cleanup(func() {
		f.collector.Close()
		for _, server := range f.servers {
			server.Close()
		}
	})
	return f
}

func (f *fleet) add(t *testing.T, target collector.Target, engine *enginesim.Engine) {
	server := httptest.NewServer(engine)
	address, err := url.Parse(server.URL)
	testbed.Must(t, err)
	target.URL = address
	f.servers[target.Name], f.targets = server, append(f.targets, target)
	f.collector.SetTargets(f.targets)
}

func (f *fleet) remove(name string) {
	f.targets = slices.DeleteFunc(f.targets, func(t collector.Target) bool { return t.Name == name })
	f.collector.SetTargets(f.targets)
	f.servers[name].Close()
	delete(f.servers, name)
}

// scrape returns what /metrics would have.
func (f *fleet) scrape(t *testing.T) []sample.Sample {
	snapshot, err := f.collector.Scrape(t.Context(), "")
	testbed.Must(t, err)
	testbed.Must(t, snapshot.Err())
	return slices.Concat(snapshot.Samples()...)
}

// arrivals are random, and independent of each other.
func arrivals(random *rand.Rand, mix enginesim.Mix, perSecond, from, until float64) (requests []enginesim.Request) {
	for at := from + random.ExpFloat64()/perSecond; at < until; at += random.ExpFloat64() / perSecond {
		requests = append(requests, mix.Draw(random, at))
	}
	return requests
}

// workload is a server under a mix, with its true capacity: what it ends in a second while it has a queue.
type workload struct {
	server                   enginesim.Server
	mix                      enginesim.Mix
	mostRequests, mostTokens float64
}

func newWorkload(server enginesim.Server, mix enginesim.Mix) workload {
	const sent, from, until = 8000, 1500, 7000
	var c clock
	var ended int
	var tokens, second float64
	engine := enginesim.BriefVLLM("m", 1).Drive(server, c.now, func(enginesim.Outcome) { ended++ })
	random := rand.New(rand.NewPCG(1, 1))
	for range sent {
		request := mix.Draw(random, 0)
		engine.Send(request)
		tokens += request.Output
	}
	runUntil := func(count int) float64 {
		for ; ended < count; second++ {
			c.set(second)
			engine.Load()
		}
		return second
	}
	began := runUntil(from)
	perSecond := (until - from) / (runUntil(until) - began)
	return workload{server, mix, perSecond, perSecond * tokens / sent}
}

// meter has an engine's count of generated tokens at the scrapes of the last five minutes.
type meter struct{ seconds, tokens []float64 }

func (m *meter) add(second, tokens float64) {
	m.seconds, m.tokens = append(m.seconds, second), append(m.tokens, tokens)
	for second-m.seconds[0] > 301 {
		m.seconds, m.tokens = m.seconds[1:], m.tokens[1:]
	}
}

// load is in tokens a second.
func (m *meter) load() float64 {
	last := len(m.seconds) - 1
	return (m.tokens[last] - m.tokens[0]) / (m.seconds[last] - m.seconds[0])
}
