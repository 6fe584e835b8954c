package collector_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// overlapping serves a page slowly, and returns how many requests it has had and how many of them met another.
func overlapping(server *testbed.Engine, page string) (requests, overlaps *atomic.Int64) {
	requests, overlaps = new(atomic.Int64), new(atomic.Int64)
	var inFlight atomic.Int64
	server.Handle("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1); inFlight.Add(1) > 1 {
			overlaps.Add(1)
		}
		time.Sleep(5 * time.Millisecond)
		inFlight.Add(-1)
		fmt.Fprint(w, page)
	})
	return requests, overlaps
}

func TestATargetThatGoesAndComesBackGetsOneRequestAtATime(t *testing.T) {
	engine := testbed.StartEngine(t, "", "")
	requests, overlaps := overlapping(engine, busyPage)
	f, target := start(t), at(t, "a", engine.URL, runtime("vLLM"), trusted)
	impatient, giveUp := context.WithCancel(t.Context())
	giveUp()
	for range 100 {
		f.SetTargets([]collector.Target{target})
		_, err := f.Ask(impatient, "")
		f.SetTargets(nil) // Often before the request's goroutine has begun.
		testbed.Must(t, err)
	}
	f.SetTargets([]collector.Target{target})
	if f.await(running); overlaps.Load() > 0 || requests.Load() < 2 {
		t.Errorf("%d of %d requests met another", overlaps.Load(), requests.Load())
	}
}

func TestAReplacedGPUSourceGetsOneRequestAtATime(t *testing.T) {
	source := testbed.StartEngine(t, "", "")
	requests, overlaps := overlapping(source, dcgmPage)
	f := start(t)
	for range 20 {
		f.gpusAt(source.URL)
		f.scrapeWithin(0)
		f.useGPUs(collector.GPUOptions{})
	}
	f.gpusAt(source.URL)
	if f.await(watts, "gpu=0"); overlaps.Load() > 0 || requests.Load() < 2 {
		t.Errorf("%d of %d requests met another", overlaps.Load(), requests.Load())
	}
}

func TestABlockedLogStallsNoScrape(t *testing.T) {
	flapping, source := testbed.StartEngine(t, "", ""), testbed.StartEngine(t, "", "")
	f := start(t, at(t, "healthy", testbed.StartEngine(t, busyPage, "").URL), at(t, "flapping", flapping.URL+"/metrics"))
	f.gpusAt(source.URL)
	unblock := f.log.Block()
	defer unblock()
	for round := range 6 {
		isUp := round % 2
		flapping.Handle("/metrics", testbed.Reply([]int{http.StatusForbidden, http.StatusOK}[isUp], busyPage))
		source.Handle("/metrics", testbed.Reply([]int{http.StatusForbidden, http.StatusOK}[isUp], dcgmPage))
		page := f.scrape()
		check(t, page.Select(running, "model_instance_name=healthy").Is(3),
			page.Select(up, "model_instance_name=flapping").Is(float64(isUp)), page.Select(sourceUp).Is(float64(isUp)))
	}
	unblock()
	testbed.Eventually(t, patience, func() error {
		if lines := strings.Count(f.log.String(), " is down"); lines != 6 {
			return fmt.Errorf("%d outages are in the log", lines)
		}
		return nil
	})
}

func TestAPanicInAProbeCostsNoSample(t *testing.T) {
	f := start(t, at(t, "a", testbed.StartEngine(t, busyPage, "0.11.0").URL, func(t *collector.Target) {
		t.OnVersion = func(string) { panic("the probe's fault") }
	}))
	testbed.Eventually(t, patience, func() error {
		check(t, f.scrape().Select(running).Is(3))
		if !strings.Contains(f.log.String(), "internal error: the probe's fault") {
			return errors.New("the panic is not in the log")
		}
		return nil
	})
	f.await(info, "runtime_version=0.11.0")
}
