package live_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// engine serves a page that depends on the second. An empty page is a failure.
type engine struct {
	page func(second float64) string
	// target has what the config would say.
	target collector.Target
	// routes are its JSON routes.
	routes map[string]string
}

// rig takes pages through a real collector to a report, on a clock of its own.
type rig struct {
	t         *testing.T
	collector *collector.Collector
	targets   []collector.Target
	settings  collector.Settings
	// served has each server with what it is to serve.
	served map[*testbed.Engine]func(second float64) string
	// second is that of the next scrape, and interval the time to the one after it.
	second, interval float64
	last             *collector.Snapshot
	log              testbed.Log
}

// newRig names the engines a, b and so on.
func newRig(t *testing.T, engines ...engine) *rig {
	r := &rig{t: t, interval: 1}
	r.collector = collector.New(nil, config.Scrape{}, slog.New(slog.NewTextHandler(&r.log, nil)))
	r.settings = collector.Settings{Limits: config.Scrape{Timeout: time.Minute}, Now: r.now}
	r.served = map[*testbed.Engine]func(float64) string{}
	for i, e := range engines {
		server, address := r.serve(e.page)
		for path, body := range e.routes {
			server.Serve(path, body)
		}
		e.target.Name, e.target.URL, e.target.Version = string(rune('a'+i)), address, "1.0.0"
		r.targets = append(r.targets, e.target)
	}
	r.collector.SetTargets(r.targets)
	t.Cleanup(r.collector.Close)
	return r
}

func (r *rig) serve(page func(float64) string) (*testbed.Engine, *url.URL) {
	server := testbed.StartEngine(r.t, "", "")
	r.served[server] = page
	address, err := url.Parse(server.URL)
	testbed.Must(r.t, err)
	return server, address
}

func (r *rig) withGPUs(page func(float64) string) *rig {
	_, address := r.serve(page)
	r.settings.GPUs.URL.URL = address
	return r
}

func (r *rig) now() time.Time {
	return time.Unix(1e9, 0).Add(time.Duration(r.second * float64(time.Second)))
}

// next scrapes, and moves the clock on.
func (r *rig) next() live.Report {
	at := r.scrape()
	return live.NewReport(at, r.last.Targets(), r.collector.GPUStatus())
}

// unwatched scrapes up to this second as Prometheus does, with nobody looking.
func (r *rig) unwatched(second float64) {
	for r.second <= second {
		r.scrape()
	}
}

// open is the view of someone who comes now, and causes no scrape.
func (r *rig) open() live.Report {
	targets, err := r.collector.Status("")
	testbed.Must(r.t, err)
	return live.NewReport(r.now(), targets, r.collector.GPUStatus())
}

func (r *rig) scrape() (at time.Time) {
	for server, page := range r.served {
		if text := page(r.second); text != "" {
			server.Serve("/metrics", text)
		} else {
			server.Handle("/metrics", testbed.Reply(http.StatusServiceUnavailable, ""))
		}
	}
	r.collector.Configure(r.settings)
	snapshot, err := r.collector.Scrape(r.t.Context(), "")
	testbed.Must(r.t, err)
	at = r.now()
	r.second, r.last = r.second+r.interval, snapshot
	return at
}

// until scrapes up to this second, and returns engine a as it is then.
func (r *rig) until(second float64) (a live.Target) {
	for r.second <= second {
		a, _ = r.next().Target("a")
	}
	return a
}

func requireFindings(t *testing.T, target live.Target, want []diagnosis.Code, texts ...string) {
	t.Helper()
	var got []diagnosis.Code
	for _, finding := range target.Findings {
		got = append(got, finding.Code)
		if finding.Evidence == "" || finding.Advice == "" {
			t.Errorf("%s lacks evidence or advice: %+v", finding.Code, finding)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %+v, want %v", target.Findings, want)
	}
	testbed.Contains(t, fmt.Sprint(target.Findings), texts...)
}

// vllm is one shard of a vLLM's page.
type vllm struct {
	model, shard                   string
	running, waiting, kv, tokens   float64
	finished, errors, preemptions  float64
	asleep                         float64
	prefill, decode, firstTokenSum float64
}

func (v vllm) String() string {
	labels := fmt.Sprintf(`model_name="m%s",engine="%s"`, v.model, v.shard)
	var page strings.Builder
	add := func(name, more string, value float64) {
		fmt.Fprintf(&page, "vllm:%s{%s%s} %v\n", name, labels, more, value)
	}
	add("num_requests_running", "", v.running)
	add("num_requests_waiting", "", v.waiting)
	add("kv_cache_usage_perc", "", v.kv)
	add("engine_sleep_state", `,sleep_state="awake"`, 1-v.asleep)
	add("prompt_tokens_total", "", 0)
	add("generation_tokens_total", "", v.tokens)
	add("num_preemptions_total", "", v.preemptions)
	add("request_success_total", `,finished_reason="stop"`, v.finished)
	add("request_success_total", `,finished_reason="error"`, v.errors)
	for i, name := range []string{"request_prefill_time_seconds", "request_decode_time_seconds", "time_to_first_token_seconds"} {
		add(name+"_bucket", `,le="+Inf"`, v.finished)
		add(name+"_sum", "", []float64{v.prefill, v.decode, v.firstTokenSum}[i])
		add(name+"_count", "", v.finished)
	}
	return page.String()
}

func vllmEngine(state func(second float64) vllm) engine {
	return engine{page: func(second float64) string { return state(second).String() }}
}

// pageOf is an engine whose page has one number that grows each second, at the verb %v.
func pageOf(format string, start, perSecond float64) engine {
	return engine{page: func(second float64) string { return fmt.Sprintf(format+"\n", start+perSecond*second) }}
}

func (e engine) with(target collector.Target) engine {
	e.target = target
	return e
}

func (e engine) withRoute(path, body string) engine {
	e.routes = map[string]string{path: body}
	return e
}
