package collector

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/gpu"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/gpupage"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// targetPace is the least time between two requests for scrapes of single targets. Through /sd each target asks for itself,
// and Ascend's exporter allows 20 requests a second. Those that come meanwhile share the next one, so none gets an old reading.
const targetPace = 100 * time.Millisecond

// gpuJob fetches and maps one page of the GPU source.
type gpuJob struct {
	scraper  *gpuScraper
	settings *Settings
	holders  holderList
	// paced is set for a scrape of one target.
	paced bool
	// wantsProcesses is set if any holder is known by its processes.
	wantsProcesses bool

	previous *gpuResult
	result   gpuResult
}

func (j *gpuJob) run(ctx context.Context) *fetch.Failure {
	if j.paced {
		backoff.Sleep(ctx, targetPace-time.Since(j.scraper.lastRequest))
	}
	j.scraper.lastRequest, j.previous = time.Now(), cmp.Or(j.scraper.lastResult(), &gpuResult{})
	r := &j.result
	r.mappings, r.input = j.settings.Mappings, j.settings.GPUs.input()
	var failure *fetch.Failure
	if j.scraper.client != nil {
		r.input.Page, failure = j.fetchPage(ctx)
	} else {
		r.input.Page, failure = j.runSMI(ctx, r)
	}
	if failure == nil {
		failure = j.mapPage(ctx, r)
	}
	if r.lost != nil {
		failure.Advice = "A GPU has fallen off the bus. Look for Xid 79 in the kernel's log, and reboot the host."
	}
	if failure == nil && j.wantsProcesses {
		// The same inventory lists the same processes.
		if r.ancestry = j.previous.ancestry; r.ancestry == nil || r.inventory() != j.previous.inventory() {
			r.ancestry = gpu.ReadAncestry(j.settings.GPUs.ProcPath, r.inventory())
		}
	}
	if failure == nil {
		r.devices = j.scraper.attribute(r, j.holders.current()).devices
	}
	return failure
}

func (j *gpuJob) fetchPage(ctx context.Context) (page.Page, *fetch.Failure) {
	s, previous := j.scraper, j.previous.mapped
	reader := fetch.PageReader{Limits: j.settings.Limits, Account: s.account, Previous: previous.Page().Shape, Kept: previous.Memory()}
	fetched, _, failure := s.client.Page(ctx, s.url, reader)
	return fetched, fetch.OfGPUExporter(failure)
}

func (j *gpuJob) runSMI(ctx context.Context, r *gpuResult) (page.Page, *fetch.Failure) {
	smi, mappings := &j.scraper.collector.smi, j.settings.Mappings
	gpus, runErr := smi.Query(ctx, mappings.SMI().Queries)
	var processes []byte
	if len(gpus) > 0 && j.wantsProcesses {
		processes, r.processesError = smi.Processes(ctx)
	}
	// Rows count even if the run failed: the GPUs that are left must stay on the page, so that the lost one is missed.
	read, err := mappings.SMI().ReadTables(j.previous.mapped.Page().Shape, gpus, processes)
	if err != nil {
		r.lost = mappings.SMI().LostGPUs(gpus, j.scraper.indexByBus)
		return page.Page{}, fetch.OfSMI(cmp.Or(runErr, err))
	}
	maps.Copy(j.scraper.indexByBus, gpupage.IndexByBus(gpus))
	return read, nil
}

func (j *gpuJob) mapPage(ctx context.Context, r *gpuResult) (failure *fetch.Failure) {
	previous := j.previous.mapped
	mapGPUs := func() *mapping.Mapped { return r.mappings.MapGPUs(r.input, previous) }
	r.mapped, failure = mapInTurn(ctx, j.scraper.account, r.input.Page, previous, mapGPUs)
	if failure != nil {
		return fetch.OfGPUExporter(failure)
	}
	// dcgm-exporter's page is empty once its last GPU has gone, which is a fault of that GPU and not of the source.
	lostAll := len(r.input.Page.Families) == 0 && j.previous.source != ""
	if r.mapped.Runtime != nil {
		r.source = r.mapped.Runtime.Name
	} else if !lostAll {
		return &fetch.Failure{Reason: fetch.Parse, Cause: "the page does not come from a known GPU source",
			Advice: "Point gpus.url at one of " + strings.Join(r.mappings.GPUSources(), ", ") + ", or add yours in a mappings file. " +
				"An exporter that has just started may show nothing yet."}
	}
	if err := r.mapped.GPUError(); err != nil {
		if r.mapped.HasLostGPU() {
			r.lost = []string{gpupage.UnknownGPU}
		}
		return &fetch.Failure{Reason: fetch.Parse, Cause: err.Error(),
			Advice: "Check that gpus.url leads to a GPU exporter that reports only this host, and see that exporter's log."}
	}
	return nil
}

var noGPUs = &gpupage.Inventory{}

func (r *gpuResult) inventory() *gpupage.Inventory {
	if inventory := r.mapped.Inventory(); inventory != nil {
		return inventory
	}
	return noGPUs
}
