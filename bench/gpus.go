package main

import (
	"bytes"
	"fmt"
	"net/http"

	"github.com/inference-exporter/inference_exporter/internal/enginesim"
)

// runGPUs serves dcgm-exporter's page for 8 GPUs. It takes turns among pages made beforehand, so that it is as quick as the engines.
func runGPUs(string, int) {
	gpus := enginesim.NewGPUs(enginesim.Fleet())
	const variants = 16
	pages := make(chan []byte, variants)
	for range variants {
		pages <- gpus.Page()
	}
	serveChild(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		page := <-pages
		pages <- page
		w.Header().Set("Content-Length", fmt.Sprint(len(page)))
		_, _ = w.Write(page)
	}))
}

// compareGPUs measures what 8 GPUs add to a scrape of their 8 engines, and what more engines add.
// It takes the cost of two engines from many more, since a small difference would drown in the noise.
func (b *benchmark) compareGPUs() {
	const engines, moreEngines = enginesim.GPUCount, 8
	fleet := b.startChild("engines", engines+moreEngines)
	defer fleet.stop()
	source := b.startChild("gpus", 0)
	defer source.stop()
	addresses := readAddresses(b.dir)

	var exporters []*process
	for _, config := range []string{
		gpuTargets(addresses[:engines]),
		gpuTargets(addresses[:engines]) + fmt.Sprintf("gpus: {url: %q, price_per_hour: {'*': 2}}\n", source.address),
		gpuTargets(addresses),
	} {
		exporter := b.startExporterWith(config)
		defer exporter.stop()
		exporters = append(exporters, exporter)
	}
	var addedByGPUs, addedByTwoEngines []float64
	for round := range b.rounds {
		measure(exporters, "gzip", b.duration)
		plain, withGPUs, withMore := exporters[0].cpuSeconds[round], exporters[1].cpuSeconds[round], exporters[2].cpuSeconds[round]
		addedByGPUs, addedByTwoEngines = append(addedByGPUs, withGPUs-plain), append(addedByTwoEngines, (withMore-plain)*2/moreEngines)
	}

	// An exporter whose source had failed would have looked fast.
	reply := exporters[1].checkedReply(engines, "identity")
	if shares := bytes.Count(reply, []byte("\ngpustack:instance_gpu_share_ratio{")); shares != engines {
		fail("the exporter serves %d shares, and not %d", shares, engines)
	}
	gpus, twoEngines := median(addedByGPUs), median(addedByTwoEngines)
	fmt.Printf("A scrape of %d engines takes %.2f ms of CPU. 8 GPUs add %.2f ms, and two more engines %.2f ms: a ratio of %.2f.\n",
		engines, median(exporters[0].cpuSeconds)*1e3, gpus*1e3, twoEngines*1e3, gpus/twoEngines)
}

func gpuTargets(addresses []string) string {
	config := "targets:\n"
	for i, address := range addresses {
		config += fmt.Sprintf("- {url: %q, gpus: [%d]}\n", address, i)
	}
	return config
}
