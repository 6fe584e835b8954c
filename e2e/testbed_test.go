//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// Other tests trust these helpers to set the truth, so they are checked here against the engines' own word.

// runningPrograms names the processes that have not ended, other than the first one and the test.
func runningPrograms(t *testing.T) (names []string) {
	t.Helper()
	processes, err := procfs.AllProcs()
	testbed.Must(t, err)
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && stat.State != "Z" && stat.PID != 1 && stat.PID != os.Getpid() {
			names = append(names, stat.Comm)
		}
	}
	return names
}

func awaitNoOtherProcess(t *testing.T) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error { return listed("still running", runningPrograms(t)) })
}

func TestTestbedIsolatesAndEndsWhatItStarts(t *testing.T) {
	testbed.Isolated(t, func(t *testing.T) {
		awaitNoOtherProcess(t)
		interfaces, err := net.Interfaces()
		testbed.Must(t, err)
		for _, device := range interfaces {
			if isUp := device.Flags&net.FlagUp != 0; isUp != (device.Name == "lo") {
				t.Errorf("only loopback must be up, and %s is %v", device.Name, device.Flags)
			}
		}

		t.Run("Ollama", checkOllamaHelpers)
		awaitNoOtherProcess(t)
		t.Run("vLLM", checkVLLMHelpers)
		awaitNoOtherProcess(t)
	})
}

func checkOllamaHelpers(t *testing.T) {
	ollama := testbed.StartOllama(t)
	ollama.Create(t, "other")
	ollama.Load(t, "tiny", 512)
	ollama.Load(t, "other", 1024)
	if loaded := ollama.Loaded(t); len(loaded) != 2 {
		t.Errorf("want two models loaded, got %+v", loaded)
	}
	ollama.Unload(t, "tiny")
	if loaded := ollama.Loaded(t); len(loaded) != 1 || loaded[0].Name != "other:latest" || loaded[0].ContextTokens != 1024 {
		t.Errorf("want only the other model, with 1024 tokens of context, got %+v", loaded)
	}
}

func checkVLLMHelpers(t *testing.T) {
	vllm := testbed.StartVLLM(t, testbed.VLLMOptions{KVBlocks: 600, APIKey: "a-key"})
	testbed.Must(t, vllm.Metrics(t).Select("vllm:cache_config_info", "num_gpu_blocks=600").Count(1))
	if !slices.Contains(runningPrograms(t), "VLLM::EngineCor") {
		t.Errorf("the engine is not a process of its own: %v", runningPrograms(t))
	}

	t.Run("only prompts with one prefix hit the cache", func(t *testing.T) {
		for _, prefix := range []uint32{0, 0, 1, 1} {
			vllm.Complete(t, testbed.Completion{PromptTokens: 40, OutputTokens: 5, Prefix: prefix})
		}
		testbed.Eventually(t, time.Minute, func() error {
			page := vllm.Metrics(t)
			return errors.Join(page.Select("vllm:prompt_tokens_total").Is(160), page.Select("vllm:prefix_cache_hits_total").Is(32))
		})
	})

	t.Run("a hang holds a stream until it is resumed", func(t *testing.T) {
		resume := vllm.Hang(t)
		call := vllm.Send(t, testbed.Completion{PromptTokens: 3, OutputTokens: 20, Stream: true})
		time.Sleep(time.Second)
		if got := call.Streamed(); got != 0 {
			t.Errorf("%d tokens came from a hung engine", got)
		}
		resume()
		testbed.Must(t, call.Wait())
		if got := call.Streamed(); got != 20 {
			t.Errorf("%d tokens were streamed, want 20", got)
		}
	})

	t.Run("a subtest leaves a slow request and a hang behind", func(t *testing.T) {
		vllm.SetStepTime(t, 200*time.Millisecond)
		start := time.Now()
		call := vllm.Send(t, testbed.Completion{PromptTokens: 3, OutputTokens: 8000, Stream: true})
		testbed.Eventually(t, time.Minute, func() error {
			if call.Streamed() < 5 {
				return fmt.Errorf("%d tokens so far", call.Streamed())
			}
			return nil
		})
		if took := time.Since(start); took < time.Second {
			t.Errorf("five steps took %s", took)
		}
		vllm.Hang(t)
	})
	vllm.AwaitIdle(t)
}
