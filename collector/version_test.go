package collector_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const hits = "gpustack:prefix_cache_hits_total"

// blocksPage means 16 times as many tokens before vLLM 0.9.
func blocksPage(count int, more string) string {
	return fmt.Sprintf("%svllm:gpu_prefix_cache_hits_total %d\nvllm:cache_config_info{block_size=\"16\"} 1\n%s", busyPage, count, more)
}

func TestTheVersionIsProbedAgainOnlyAfterARestartOrAnOutage(t *testing.T) {
	const before = "process_start_time_seconds 1\nvllm:old 1\n"
	for name, restart := range map[string]struct {
		page   string
		outage bool
	}{
		"a counter fell":     {page: blocksPage(1, before)},
		"a new start time":   {page: blocksPage(20, "process_start_time_seconds 2\nvllm:old 1\n")},
		"a family has gone":  {page: blocksPage(20, "process_start_time_seconds 1\n")},
		"the engine was out": {page: blocksPage(20, "vllm:old 1\n"), outage: true},
	} {
		t.Run(name, func(t *testing.T) {
			before := before
			if restart.outage {
				before = "vllm:old 1\n" // The same start time would prove that it has not restarted.
			}
			engine := testbed.StartEngine(t, blocksPage(10, before), "0.8.5")
			var told testbed.Log
			f := start(t, at(t, "a", engine.URL, runtime("vLLM"), func(t *collector.Target) { t.OnVersion = func(version string) { fmt.Fprint(&told, version, " ") } }))
			check(t, f.await(info, "runtime_version=0.8.5", "version_source=probe").Select(hits).Is(160))
			engine.Requests()
			engine.Serve("/metrics", blocksPage(11, before+"vllm:first_used 1\n"))
			check(t, f.scrape().Select(hits).Is(176))
			requireAsked(t, engine, "/metrics")

			if restart.outage {
				engine.Handle("/metrics", reset)
				f.scrape()
			}
			answer := make(chan struct{})
			engine.Handle("/version", func(w http.ResponseWriter, _ *http.Request) {
				<-answer
				fmt.Fprint(w, `{"version": "0.9.0"}`)
			})
			engine.Serve("/metrics", strings.Replace(restart.page, busyPage, busyPage+"vllm:first_used 1\n", 1))
			page := f.scrape()
			close(answer)
			check(t, page.Select(running).Is(3), page.Select(hits).Count(0), page.Select(info, "runtime_version=").Is(1))
			f.await(hits)
			if f.Close(); told.String() != "0.8.5 0.9.0 " {
				t.Errorf("OnVersion was told %q", &told)
			}
		})
	}
}

func TestAFailedProbeBacksOffAndHintsStandIn(t *testing.T) {
	engine := testbed.StartEngine(t, blocksPage(10, ""), "")
	engine.Handle("/version", testbed.Endless(" "))
	target := at(t, "a", engine.URL, runtime("vLLM"), func(t *collector.Target) { t.StoredVersion, t.DeclaredVersion = "dev", "0.8.5" })
	f := start(t, target)
	check(t, f.await(info, "version_source=declared").Select(hits).Is(160))
	engine.Requests()

	target.StoredVersion = "0.10.2"
	f.SetTargets([]collector.Target{target})
	page := f.scrape()
	check(t, page.Select(info, "version_source=stored").Is(1), page.Select(hits).Is(10))
	requireAsked(t, engine, "/metrics")
	f.Close()
	f.requireLogged("the limit for a JSON route", 1)
}

func TestAHungProbeIsTheOnlyOneAndHintsWaitForIt(t *testing.T) {
	engine := testbed.StartEngine(t, blocksPage(10, ""), "")
	engine.Handle("/version", testbed.Hang)
	f := start(t, at(t, "a", engine.URL, runtime("vLLM"), func(t *collector.Target) { t.StoredVersion = "0.8.5" }))
	for range 3 {
		page := f.scrape()
		check(t, page.Select(running).Is(3), page.Select(hits).Count(0))
	}
	requireAsked(t, engine, "/metrics /version /metrics /metrics")
}

func TestWhereTheVersionComesFrom(t *testing.T) {
	oldSGLang, tgi, management := testbed.StartEngine(t, "sglang:token_usage 0", ""), testbed.StartEngine(t, "tgi_batch_current_size 3", ""), testbed.StartEngine(t, "", "2.50.0")
	oldSGLang.Serve("/get_server_info", `{"version": "0.4.6.post5"}`)
	tgi.Serve("/info", `{"version": "3.0.1", "model_id": "org/model"}`)
	f := start(t, at(t, "sglang", oldSGLang.URL), at(t, "tgi", tgi.URL), at(t, "given", testbed.StartEngine(t, busyPage, "0.2").URL, trusted),
		at(t, "triton", testbed.StartEngine(t, "nv_inference_count 1", "").URL, func(triton *collector.Target) { triton.VersionURL = at(t, "", management.URL).URL }))
	f.await(info, "model_instance_name=sglang", "runtime_version=0.4.6.post5")
	f.await(info, "model_instance_name=triton", "runtime_version=2.50.0")
	f.await(info, "model_instance_name=given", "runtime_version=1.0", "version_source=config")
	f.await(running, "model_instance_name=tgi", "model_name=org/model")
}
