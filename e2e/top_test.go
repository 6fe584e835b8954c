//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// requireVerdict runs top --once on one engine, which must have exactly these findings.
func requireVerdict(t *testing.T, want []diagnosis.Code, args ...string) live.Target {
	t.Helper()
	result := testbed.Run(t, "", append([]string{"top", "--once", "--output", "json"}, args...)...)
	var report live.Report
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || len(report.Targets) != 1 {
		t.Fatalf("top printed %+v: %v", result, err)
	}
	target := report.Targets[0]
	var got []diagnosis.Code
	for _, finding := range target.Findings {
		// Whether a queue has made first tokens late by then depends on how soon top has started.
		if finding.Code != diagnosis.ObjectiveMissed || want == nil {
			got = append(got, finding.Code)
		}
		t.Log(finding.Evidence, finding.Advice)
	}
	if !slices.Equal(got, want) || result.Code != min(len(want), 1) {
		t.Fatalf("got %v and exit code %d, want %v:\n%s", got, result.Code, want, result.Stdout)
	}
	return target
}

// requireTrueRate holds a healthy engine's tokens a second against those that its clients received in the same window.
func requireTrueRate(t *testing.T, received func() int, args ...string) {
	t.Helper()
	var times []time.Time
	var counts []int
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var recording sync.WaitGroup
	recording.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			times, counts = append(times, time.Now()), append(counts, received())
		}
	})
	target := requireVerdict(t, nil, args...)
	stop()
	recording.Wait()

	receivedBy := func(at time.Time) float64 {
		i, _ := slices.BinarySearchFunc(times, at, time.Time.Compare)
		return float64(counts[min(i, len(counts)-1)])
	}
	began := target.LastScrape.Add(-time.Duration(target.WindowSeconds * float64(time.Second)))
	truth := (receivedBy(target.LastScrape) - receivedBy(began)) / target.WindowSeconds
	t.Logf("top says %.1f tokens a second, and the clients received %.1f", target.TokenRate.Value, truth)
	if truth == 0 || math.Abs(target.TokenRate.Value-truth) > truth/10 {
		t.Error("that is more than 10% off")
	}
}

func TestTopOnVLLM(t *testing.T) {
	t.Parallel()
	vllm := testbed.StartVLLM(t, testbed.VLLMOptions{
		Flags: []string{"--max-num-seqs", "4", "--enable-server-load-tracking"}, StepTime: 20 * time.Millisecond,
	})
	withLimit := "--config.file=" + testbed.WriteFile(t, t.TempDir(), "config.yml",
		fmt.Sprintf("targets: [{url: %q, max_running_requests: 4}]", vllm.Address))
	long := testbed.Completion{PromptTokens: 20, OutputTokens: 3000, Stream: true}
	send := func(t *testing.T, count int, completion testbed.Completion) (calls []*testbed.Call) {
		for range count {
			calls = append(calls, vllm.Send(t, completion))
		}
		return calls
	}
	awaitGauge := func(t *testing.T, name string, least float64) {
		t.Helper()
		testbed.Eventually(t, time.Minute, func() error {
			if value := vllm.Metrics(t).Select(name).Sum(); value < least {
				return fmt.Errorf("%s is only %v", name, value)
			}
			return nil
		})
	}
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			vllm.AwaitIdle(t)
			test(t)
		})
	}

	run("busy and well", func(t *testing.T) {
		calls := send(t, 4, long)
		awaitGauge(t, "vllm:num_requests_running", 4)
		requireTrueRate(t, func() (tokens int) {
			for _, call := range calls {
				tokens += call.Streamed()
			}
			return tokens
		}, withLimit)
	})
	run("slots full", func(t *testing.T) {
		send(t, 7, long)
		awaitGauge(t, "vllm:num_requests_waiting", 3)
		target := requireVerdict(t, []diagnosis.Code{diagnosis.SlotLimited}, withLimit)
		testbed.Contains(t, fmt.Sprint(target.Findings), "limit of 4 requests", "3 requests waiting", "--max-num-seqs")
		// vLLM does not tell its limit.
		target = requireVerdict(t, []diagnosis.Code{diagnosis.Queueing}, "--target", vllm.Address)
		testbed.Contains(t, fmt.Sprint(target.Findings), "It runs 4 at a time", "--max-num-seqs")
	})
	run("KV cache full", func(t *testing.T) {
		vllm.SetStepTime(t, 100*time.Millisecond)
		send(t, 3, testbed.Completion{PromptTokens: 7600, OutputTokens: 500})
		awaitGauge(t, "vllm:kv_cache_usage_perc", 0.9)
		requireVerdict(t, []diagnosis.Code{diagnosis.KVCacheLimited}, withLimit)
	})
	run("one long prefill", func(t *testing.T) {
		vllm.SetStepTime(t, 3*time.Second)
		send(t, 1, testbed.Completion{PromptTokens: 8000, OutputTokens: 100})
		awaitGauge(t, "vllm:kv_cache_usage_perc", 0.1)
		requireVerdict(t, []diagnosis.Code{diagnosis.PrefillBound}, withLimit)
	})
	run("a queue of long prefills", func(t *testing.T) {
		vllm.SetStepTime(t, 500*time.Millisecond)
		send(t, 12, testbed.Completion{PromptTokens: 6000, OutputTokens: 2})
		awaitGauge(t, "vllm:num_requests_running", 2)
		requireVerdict(t, []diagnosis.Code{diagnosis.PrefillBound}, withLimit)
	})
	run("a hang with every slot taken", func(t *testing.T) {
		send(t, 6, long)
		awaitGauge(t, "vllm:num_requests_waiting", 2)
		vllm.Hang(t)
		time.Sleep(time.Second) // For the step that is under way.
		requireVerdict(t, []diagnosis.Code{diagnosis.NoProgress}, withLimit)
	})
	run("a hang from idle", func(t *testing.T) {
		vllm.Hang(t)
		send(t, 2, long)
		requireVerdict(t, []diagnosis.Code{diagnosis.NoProgress}, withLimit)
	})
}

// keepLlamaBusy runs clients that each ask again as soon as their answer has ended. It returns a count of the tokens that they received.
func keepLlamaBusy(t *testing.T, address string, clients, tokensEach int) (received func() int) {
	var tokens atomic.Int64
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	stream := func() error {
		body := fmt.Sprintf(`{"prompt": "hello", "n_predict": %d, "stream": true}`, tokensEach)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address+"/completion", strings.NewReader(body))
		if err != nil {
			return err
		}
		response, err := testbed.Client.Transport.RoundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		events := bufio.NewScanner(response.Body)
		for events.Scan() {
			if strings.Contains(events.Text(), `"stop":false`) {
				tokens.Add(1)
			}
		}
		return events.Err()
	}
	for range clients {
		running.Go(func() {
			for err := error(nil); err == nil; {
				err = stream()
			}
		})
	}
	received = func() int { return int(tokens.Load()) }
	testbed.Eventually(t, time.Minute, func() error {
		if received() == 0 {
			return errors.New("no token has come")
		}
		return nil
	})
	return received
}

func TestTopOnLlama(t *testing.T) {
	t.Parallel()
	llama := testbed.StartLlama(t, testbed.FreeAddress(t))
	target := "--target=" + llama.Address
	t.Run("busy and well, with answers longer than the window", func(t *testing.T) {
		requireTrueRate(t, keepLlamaBusy(t, llama.Address, 2, 16000), target)
	})
	t.Run("busy and well, with short answers", func(t *testing.T) {
		requireTrueRate(t, keepLlamaBusy(t, llama.Address, 1, 200), target)
	})
	t.Run("slots full", func(t *testing.T) {
		keepLlamaBusy(t, llama.Address, 5, 16000)
		verdict := requireVerdict(t, []diagnosis.Code{diagnosis.SlotLimited}, target)
		testbed.Contains(t, fmt.Sprint(verdict.Findings), "limit of 2 requests", "--parallel")
	})
	t.Run("killed within the window", func(t *testing.T) {
		defer time.AfterFunc(2*time.Second, func() { llama.Signal(os.Kill) }).Stop()
		if verdict := requireVerdict(t, []diagnosis.Code{diagnosis.Down}, target); verdict.Figures != (live.Figures{}) {
			t.Errorf("a dead engine has the figures %+v", verdict.Figures)
		}
	})
}
