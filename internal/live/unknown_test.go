package live_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

func launchedAs(t *testing.T, command string) collector.Target {
	set, err := mapping.New(mapping.Options{}, mapping.Builtin())
	testbed.Must(t, err)
	launched, _ := set.Launches().OfProcess(launch.Command{Args: strings.Fields(command)})
	return collector.Target{Runtime: launched.Runtime.Name, Flags: launched.Flags}
}

func TestNotKnowingIsNotHealth(t *testing.T) {
	const (
		llama      = "llamacpp:requests_processing 0\nllamacpp:requests_deferred 0\nllamacpp:n_decode_total %v"
		noProgress = "sglang:num_running_reqs 2\nsglang:num_queue_reqs 0\nsglang:generation_tokens_total %v"
	)
	idle := frozen(vllm{})
	for _, c := range []struct {
		name    string
		engine  engine
		seconds float64
		// doubt is empty for one that is healthy.
		doubt string
	}{
		{"a busy vLLM", steady(vllm{running: 1}), 5, ""},
		{"the same, too early", steady(vllm{running: 1}), 3, "watched for 3 s"},
		{"a vLLM with short requests", steady(vllm{}), 5, ""},
		{"an idle vLLM", idle, 70, "Only an engine that was started with --enable-server-load-tracking"},
		{"the same, known to lack the flag", idle.with(launchedAs(t, "vllm serve m")), 5, "It was started without --enable-server-load-tracking"},
		{"the same, known to have it", idle.with(launchedAs(t, "vllm serve m --enable-server-load-tracking")), 5, ""},
		{"an idle llama.cpp, whose page comes from its work loop", pageOf(llama, 9, 0), 5, ""},
		{"Ollama", idle.with(collector.Target{Runtime: "Ollama"}).withRoute("/api/ps", `{"models": []}`), 5, "no figure for its load"},
		{"one that may be starting to hang", vllmEngine(func(s float64) vllm { return vllm{running: 1, tokens: min(s, 6)} }), 9, "no work for 3 s"},
		{"a quiet vLLM", vllmEngine(func(s float64) vllm { return vllm{tokens: math.Floor(s / 40)} }), 79, ""},
		{"one whose only two requests failed", vllmEngine(func(s float64) vllm { return vllm{tokens: s, errors: min(s, 2)} }), 5, "2 failed"},
		{"a busy one with no queue gauge", pageOf("vllm:num_requests_running 1\nvllm:prompt_tokens_total %v", 0, 9), 5, "no figure for its queue"},
		{"one with no progress counter whose requests end", pageOf(noProgress, 0, 9), 70, ""},
		{"one with no progress counter whose requests do not", pageOf(noProgress, 9, 0), 70, "none has ended lately"},
	} {
		t.Run(c.name, func(t *testing.T) {
			a, want := newRig(t, c.engine).until(c.seconds), diagnosis.Unknown
			if c.doubt == "" {
				want = diagnosis.Healthy
			}
			if a.Health != want || !strings.Contains(a.Note, c.doubt) {
				t.Errorf("it is %s: %s %v", a.Health, a.Note, a.Findings)
			}
		})
	}
}

func TestALaunchThatLacksAFlagIsToldSo(t *testing.T) {
	off := engine{page: func(float64) string { return "python_info 1\n" }}
	r := newRig(t, steady(vllm{running: 1}).with(launchedAs(t, "vllm serve m")), off.with(launchedAs(t, "sglang serve")),
		steady(vllm{}).with(launchedAs(t, "vllm serve m --enable-server-load-tracking")), off.with(launchedAs(t, "sglang serve --enable-metrics")))
	r.until(5)
	want := "[{a It was started without --enable-server-load-tracking, so a hang that begins while it is idle cannot be seen.} " +
		"{b It was started without --enable-metrics, so it serves no metrics.}]"
	if got := fmt.Sprint(r.open().Warnings()); got != want || strings.Count(r.log.String(), "It was started without") != 2 {
		t.Errorf("got %s, and the log %s", got, r.log.String())
	}
}

func TestEnginesThatLoadAreListedAndNamesSortNaturally(t *testing.T) {
	source := module.Status{Name: "gpustack_discovery", Discovery: "gpustack", Loading: []module.Note{{Name: "vllm-10", Reason: "it does not listen"}, {Name: "vllm-2"}}}
	report := live.NewReport(time.Now(), []collector.Status{{Name: "vllm-9"}}, nil, source)
	var got string
	for _, target := range report.Targets {
		got += fmt.Sprint(target.Name, " ", target.Label(), " ", target.Health, ", ")
	}
	if want := "vllm-2 loading unknown, vllm-9 pending unknown, vllm-10 loading unknown, "; got != want || report.HasFindings() {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := report.Targets[0].Discovery; got != "gpustack" {
		t.Errorf("an engine that loads was found by %q, and would change its source once it listens", got)
	}
}

func TestLatencyFindings(t *testing.T) {
	// latencies has ten observations a second, of which a share takes this long and the rest next to nothing.
	latencies := func(family string, seconds, share float64) engine {
		return engine{page: func(s float64) string {
			all, page := 10*s, "vllm:num_requests_running 2\nvllm:num_requests_waiting 0\nvllm:prompt_tokens_total "+fmt.Sprint(s, "\n")
			for _, bound := range []float64{0.1, 1, 2.5, 10, 20} {
				within := all
				if seconds > bound {
					within -= share * all
				}
				page += fmt.Sprintf("vllm:%s_bucket{le=\"%v\"} %v\n", family, bound, within)
			}
			return page + fmt.Sprintf("vllm:%[1]s_bucket{le=\"+Inf\"} %[2]v\nvllm:%[1]s_count %[2]v\nvllm:%[1]s_sum %[3]v\n", family, all, all*share*seconds)
		}}
	}
	const first, gap = "time_to_first_token_seconds", "inter_token_latency_seconds"
	missed, objective := codes(diagnosis.ObjectiveMissed), mapping.Objective{Model: "*", TimeToFirstToken: 1200 * time.Millisecond, InterTokenLatency: 100 * time.Millisecond}
	for _, c := range []struct {
		name      string
		engine    engine
		objective mapping.Objective
		want      []diagnosis.Code
		says      string
	}{
		{"the default objective", latencies(first, 15, 1), mapping.Objective{}, missed, "warning All 50 first tokens in the last 5 s took longer than 10 s"},
		{"within it", latencies(first, 9, 1), mapping.Objective{}, nil, ""},
		{"its own, now and then", latencies(first, 3, 0.1), objective, missed, "warning At least 10% of 50"},
		{"within its budget", latencies(first, 3, 0.01), objective, nil, ""},
		{"between two bounds, where the sum proves it", latencies(first, 2.2, 1), objective, missed, "At least 77%"},
		{"between two bounds, where nothing does", latencies(first, 1.1, 1), objective, nil, ""},
		{"gaps between tokens", latencies(gap, 0.3, 1), objective, missed, "gaps between tokens"},
		{"the same with no objective", latencies(gap, 0.3, 1), mapping.Objective{}, nil, ""},
		{"slow decoding", latencies(gap, 1.5, 1), mapping.Objective{}, codes(diagnosis.SlowDecoding), "A token took 1.5s"},
		{"the same on a prefill server", latencies(gap, 1.5, 1).with(role("prefill")), mapping.Objective{}, nil, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c.engine)
			r.settings.Objectives = []mapping.Objective{c.objective}
			requireFindings(t, r.until(5), c.want, c.says)
		})
	}
	t.Run("a miss is critical once there are a hundred requests", func(t *testing.T) {
		requireFindings(t, newRig(t, latencies(first, 15, 1)).until(10), missed, "critical All 100")
	})
}
