package enginesim

import (
	"net/http/httptest"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// stopClock returns the function by which alone the engine's time passes.
func stopClock(e *Engine) (pass func(time.Duration)) {
	now := e.now()
	e.now = func() time.Time { return now }
	return func(d time.Duration) { now = now.Add(d) }
}

func TestTheFleetIsHealthyForHours(t *testing.T) {
	for name, engine := range Fleet() {
		pass := stopClock(engine)
		for second := 0; second < 2*3600; second += 2 {
			pass(2 * time.Second)
			engine.advance()
			for _, s := range engine.shards {
				if s.totals[waiting] > 0 || s.totals[failed] > 0 || s.totals[preemptions] > 0 || s.totals[kvUsage] > 0.9 {
					t.Fatalf("%s after %d s: %v waiting, %v failed, %v preemptions, KV cache at %v",
						name, second, s.totals[waiting], s.totals[failed], s.totals[preemptions], s.totals[kvUsage])
				}
			}
		}
	}
}

func TestIncidentsShowOnThePage(t *testing.T) {
	// Each is given the last page, and by how much a series grew in the last minute.
	type growth func(name string, labels ...string) float64
	shows := map[string]func(last testbed.Page, grew growth) bool{
		"stall": func(last testbed.Page, grew growth) bool {
			return last.Select("vllm:num_requests_running").Sum() > 0 && grew("vllm:generation_tokens_total") == 0
		},
		"errors": func(_ testbed.Page, grew growth) bool {
			return grew("http_requests_total", "status=5xx") > 2*grew("http_requests_total", "status=2xx")
		},
		"crash-loop": func(_ testbed.Page, grew growth) bool { return grew("process_start_time_seconds") > 0 },
		"overload": func(_ testbed.Page, grew growth) bool {
			return grew("vllm:request_queue_time_seconds_sum") > 30*grew("vllm:request_queue_time_seconds_count")
		},
		"slow-decoding": func(last testbed.Page, grew growth) bool {
			slow := grew("vllm:inter_token_latency_seconds_sum") > grew("vllm:inter_token_latency_seconds_count")
			return slow && last.Select("vllm:num_requests_waiting").Sum() == 0
		},
		"gpu-fault": func(last testbed.Page, grew growth) bool {
			return last.Select("DCGM_FI_DEV_XID_ERRORS").Sum() == 48 && grew("DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", "gpu=1") > 0
		},
	}
	for _, incident := range Incidents {
		t.Run(incident.Name, func(t *testing.T) {
			fleet := Fleet()
			engine, gpus := fleet[IncidentEngine], NewGPUs(fleet)
			pass := stopClock(engine)
			engine.SetTrouble(incident.Trouble)
			pageAfter := func(d time.Duration) testbed.Page {
				pass(d)
				reply := httptest.NewRecorder()
				engine.ServeHTTP(reply, httptest.NewRequest("GET", "/metrics", nil))
				return testbed.ParsePage(t, reply.Body.String()+string(gpus.Page()))
			}
			before, last := pageAfter(4*time.Minute), pageAfter(time.Minute)
			grew := func(name string, labels ...string) float64 {
				return last.Select(name, labels...).Sum() - before.Select(name, labels...).Sum()
			}
			if !shows[incident.Name](last, grew) {
				t.Errorf("the page does not show that the engine %s", incident.Description)
			}
		})
	}
}

func TestACrashedEngineGivesNoReply(t *testing.T) {
	engine := VLLM("0.18.0", "m", 1)
	pass := stopClock(engine)
	engine.SetTrouble(Trouble{UpFor: time.Second, DownFor: time.Minute})
	pass(2 * time.Second)
	server := httptest.NewServer(engine)
	defer server.Close()
	if _, err := testbed.Get(server.URL + "/metrics"); err == nil {
		t.Error("it answered")
	}
}
