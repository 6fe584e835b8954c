//go:build e2e

package capacity

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// realEngine is a server whose capacity is measured, and then estimated.
type realEngine struct {
	address string
	// config is what the exporter is told about the target, beside its address.
	config string
	// clients is enough to keep a queue at all times.
	clients  int
	complete func(outputTokens int) error
}

func BenchmarkLlamaServer(b *testing.B) {
	model := testbed.WriteFile(b, b.TempDir(), "wide.gguf", string(testbed.ModelOfSize(1024, 8192)))
	llama := testbed.StartLlamaWith(b, testbed.FreeAddress(b), "-m", model, "--metrics", "-c", "8192", "-np", "8", "--cache-ram", "0")
	realEngine{address: llama.Address, clients: 16, complete: llama.Complete}.compare(b)
}

func BenchmarkVLLM(b *testing.B) {
	vllm := testbed.StartVLLM(b, testbed.VLLMOptions{
		Flags: []string{"--max-num-seqs", "64"}, KVBlocks: 4096, StepTime: 20 * time.Millisecond, TokenTime: time.Millisecond,
	})
	complete := func(tokens int) error {
		return vllm.Send(b, testbed.Completion{PromptTokens: 50, OutputTokens: tokens}).Wait()
	}
	realEngine{address: vllm.Address, config: "max_running_requests: 64", clients: 96, complete: complete}.compare(b)
}

const meanOutput = 150

func outputTokens(random *rand.Rand) int { return meanOutput/3 + random.IntN(4*meanOutput/3+1) }

// compare reports the error of the estimated capacity, in percent. The truth is measured before and after, and each exporter sees one load only.
func (e realEngine) compare(b *testing.B) {
	before := e.saturated(b)
	estimates := map[int][]float64{}
	for _, percent := range []int{30, 60} {
		estimates[percent] = e.estimates(b, before*float64(percent)/100)
	}
	after := e.saturated(b)
	truth := (before + after) / 2
	b.Logf("saturated, it gave %.0f tokens a second before and %.0f after", before, after)
	b.ReportMetric(0, "ns/op")
	for percent, capacities := range estimates {
		if len(capacities) == 0 {
			b.Errorf("no estimate at %d%%", percent)
			continue
		}
		slices.Sort(capacities)
		for name, at := range map[string]int{"lowest": 0, "median": len(capacities) / 2, "highest": len(capacities) - 1} {
			b.ReportMetric(100*(capacities[at]/truth-1), fmt.Sprintf("%%error/at%d/%s", percent, name))
		}
		b.ReportMetric(float64(len(capacities)), fmt.Sprintf("answers/at%d", percent))
	}
}

// saturated is the generated tokens a second while the engine always has a queue.
func (e realEngine) saturated(b *testing.B) float64 {
	const warmUp, length = 30 * time.Second, 90 * time.Second
	var tokens atomic.Int64
	var clients sync.WaitGroup
	began := time.Now()
	for client := range e.clients {
		random := rand.New(rand.NewPCG(1, uint64(client)))
		clients.Go(func() {
			for time.Since(began) < warmUp+length && !b.Failed() {
				wanted := outputTokens(random)
				if err := e.complete(wanted); err != nil {
					b.Error(err)
				}
				if ended := time.Since(began); ended > warmUp && ended < warmUp+length {
					tokens.Add(int64(wanted))
				}
			}
		})
	}
	clients.Wait()
	return float64(tokens.Load()) / length.Seconds()
}

// estimates sends requests at random times, and returns each capacity that a new exporter implies: the load over the usage served.
func (e realEngine) estimates(b *testing.B, tokensPerSecond float64) (capacities []float64) {
	const length, interval = 10 * time.Minute, 15 * time.Second
	config := fmt.Sprintf("targets:\n  - name: engine\n    url: %s\n    %s\n", e.address, e.config)
	exporter := testbed.StartExporter(b, "--config.file", testbed.WriteFile(b, b.TempDir(), "config.yml", config))
	defer exporter.Stop()

	var requests sync.WaitGroup
	defer requests.Wait()
	began := time.Now()
	requests.Go(func() {
		for random := rand.New(rand.NewPCG(2, 1)); time.Since(began) < length; {
			wanted := outputTokens(random)
			requests.Go(func() {
				if err := e.complete(wanted); err != nil {
					b.Error(err)
				}
			})
			time.Sleep(time.Duration(random.ExpFloat64() * meanOutput / tokensPerSecond * float64(time.Second)))
		}
	})
	var generated meter
	for scrapes := time.Tick(interval); time.Since(began) < length-interval; <-scrapes {
		page := exporter.Scrape(b)
		generated.add(time.Since(began).Seconds(), page.Select("gpustack:generation_tokens_total").Sum())
		for _, usage := range page.Select("gpustack:capacity_usage_ratio") {
			capacities = append(capacities, generated.load()/float64(usage.Value))
		}
	}
	return capacities
}
