package binary

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestGPUStackAssignsTheGPUs(t *testing.T) {
	t.Parallel()
	server := gpustacktest.Start(t, gpustacktest.V22)
	// GPUStack's indexes, its list and dcgm-exporter each have another order.
	server.PutWorker(gpustacktest.Worker{ID: 1, Name: "w1", IP: "127.0.0.1", GPUs: []gpustacktest.GPU{
		{Index: 5, Type: "cuda", UUID: "GPU-C"}, {Index: 0, Type: "cuda", UUID: "GPU-B"}, {Index: 1, Type: "cuda", UUID: "GPU-A"},
		{Index: 5, Type: "rocm", UUID: "GPU-D"},
	}})
	server.PutModel(gpustacktest.Model{ID: 1, Name: "chat", Backend: "vLLM"})
	server.PutModel(gpustacktest.Model{ID: 2, Name: "speech", Backend: "VoxBox"})
	engine := testbed.StartEngine(t, "vllm:num_requests_running 1\n", "0.17.0")
	instance := func(id int, name string, gpus ...int) gpustacktest.Instance {
		return gpustacktest.Instance{ID: id, Name: name, ModelID: 1, ModelName: "chat", WorkerID: 1, WorkerIP: "127.0.0.1", GPUs: gpus}
	}
	scraped, led, speech, failed := instance(1, "scraped", 5), instance(2, "led", 5), instance(3, "speech", 0), instance(4, "failed", 1)
	scraped.Port = engine.Listener.Addr().(*net.TCPAddr).Port
	led.WorkerID, led.Subordinates = 2, []gpustacktest.Subordinate{{WorkerID: 1, State: "running", GPUs: []int{0, 1}}}
	speech.ModelID, speech.ModelName, failed.State = 2, "speech", "error"
	for _, row := range []gpustacktest.Instance{scraped, led, speech, failed} {
		server.PutInstance(row)
	}
	source := testbed.StartEngine(t, "", "")
	exporter := testbed.StartExporter(t, "--gpustack.url", server.URL, "--gpustack.token-file", server.TokenFile, "--gpus.url", source.URL)

	awaitShares := func(t *testing.T, a, b, c string) {
		testbed.Eventually(t, time.Minute, func() error {
			const share = "gpustack:instance_gpu_share_ratio"
			page := exporter.Scrape(t)
			return errors.Join(
				page.Select(share, "model_instance_name=scraped", "gpu="+c, "method=gpustack").Is(1),
				page.Select(share, "model_instance_name=led", "model_name=chat", "gpu="+a).Is(1),
				page.Select(share, "model_instance_name=led", "gpu="+b).Is(0.5),
				page.Select(share, "model_instance_name=speech", "gpu="+b).Is(0.5),
				page.Select(share).Count(4), page.Select("inference_exporter_target_up").Count(1))
		})
	}
	t.Run("by UUID", func(t *testing.T) {
		rows := ""
		for index, uuid := range []string{"a", "b", "c", "d"} {
			rows += fmt.Sprintf("DCGM_FI_DEV_POWER_USAGE{gpu=\"%d\",UUID=\"GPU-%s\"} 100\n", index, uuid)
		}
		source.Serve("/metrics", rows)
		awaitShares(t, "0", "1", "2")
	})
	t.Run("by position, on the worker's own page", func(t *testing.T) {
		rows := ""
		for position := range 4 {
			rows += fmt.Sprintf("gpustack:worker_node_gpu_utilization_rate{gpu_index=\"%d\"} 40\n", position)
		}
		source.Serve("/metrics", rows)
		awaitShares(t, "2", "1", "0")
	})
	if groups := exporter.Get(t, "/sd"); strings.Contains(groups, "led") || !strings.Contains(groups, "scraped") {
		t.Errorf("/sd must list only what is scraped: %s", groups)
	}

	t.Run("a static target in an instance's place keeps its GPUs", func(t *testing.T) {
		exporter := testbed.StartExporter(t, "--gpustack.url", server.URL, "--gpustack.token-file", server.TokenFile,
			"--gpus.url", source.URL, "--target", "mine="+engine.URL)
		testbed.Eventually(t, time.Minute, func() error {
			return exporter.Scrape(t).Select("gpustack:instance_gpu_share_ratio", "model_instance_name=mine", "gpu=0").Is(1)
		})
	})
}
