package collector

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/collector/internal/budget"
	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// coolDown gives an engine time to notice that a request was abandoned before the next one comes.
const coolDown = 100 * time.Millisecond

// scrapeJob fetches and maps one page. It has its own copy of all that may change meanwhile.
type scrapeJob struct {
	scraper  *scraper
	settings settings
	target   Target
	previous *mapping.Mapped
	// deadline is when the scrape that started the job gives up.
	deadline time.Time
}

func (j scrapeJob) run(ctx context.Context) (r *result) {
	growStack()
	s := j.scraper
	select {
	case s.lock <- struct{}{}:
	case <-ctx.Done():
		return s.failed(fetch.TimedOut(), nil)
	}
	defer func() {
		// The page is a stranger's, and no fault it sets off here may cost the other targets theirs.
		if cause := recover(); cause != nil {
			r = s.failed(&fetch.Failure{Reason: fetch.Parse, Cause: fmt.Sprint("internal error: ", cause),
				Advice: "This is a fault in the exporter. Please report it, with the engine's page."}, nil)
			s.mu.Lock()
			s.keep(nil)
			s.mu.Unlock()
		}
		if r.failure != nil && r.failure.Abandoned {
			time.AfterFunc(coolDown, func() { <-s.lock })
		} else {
			<-s.lock
		}
	}()
	return j.fetchAndMap(ctx)
}

func (j scrapeJob) fetchAndMap(ctx context.Context) *result {
	s, mappings := j.scraper, j.settings.mappings
	request := fetch.Request{Mappings: mappings, Limits: j.settings.limits, Previous: j.previous, Deadline: j.deadline}
	fetched := s.engine.Fetch(ctx, request)
	if fetched.Failure != nil {
		return s.failed(fetched.Failure, fetched.Runtime)
	}
	r := &result{
		scraper: s, state: Up, mappings: mappings, restarted: fetched.Restarted,
		runtime: fetched.Runtime, version: fetched.Version, versionSource: fetched.VersionSource,
		input: mapping.Input{Page: fetched.Page, Readings: fetched.Readings, Restarted: fetched.NewStartTime, Engine: mapping.Engine{
			Runtime: fetched.Runtime, Version: fetched.Version, Model: fetched.Model, Labels: s.labels,
			MaxRunningRequests: j.target.MaxRunningRequests, Flags: j.target.Flags, Objectives: j.settings.objectives,
		}},
	}
	mapAfter := func(previous *mapping.Mapped) (failure *fetch.Failure) {
		r.mapped, failure = mapInTurn(ctx, s.account, r.input.Page, previous, func() *mapping.Mapped { return mappings.Map(r.input, previous) })
		return failure
	}
	failure := mapAfter(j.previous)
	if failure == nil && r.runtime != nil && r.mapped.ShowsNoWork() {
		if readings := s.engine.ReadIdleRoutes(ctx, request, r.mapped); len(readings) > 0 {
			r.input.Readings = slices.Concat(r.input.Readings, readings)
			failure = mapAfter(r.mapped)
		}
	}
	if failure != nil {
		return s.failed(failure, r.runtime)
	}
	if fetched.Asleep || r.mapped.AllAsleep() {
		r.state = Sleeping
	}
	return r
}

// mapInTurn charges the account before the next page's turn begins, so that no mapped page is outside the budget.
func mapInTurn(ctx context.Context, account *budget.Account, read page.Page, previous *mapping.Mapped, mapPage func() *mapping.Mapped,
) (mapped *mapping.Mapped, failure *fetch.Failure) {
	work := func() *fetch.Failure {
		if read.Shape != previous.Page().Shape {
			if err := account.Add(mapping.PlanningMemory(read.Shape)); err != nil {
				return fetch.OverBudget(err)
			}
		}
		if mapped = mapPage(); mapped.Err() != nil {
			return fetch.OverLimit(mapped.Err())
		}
		if err := account.Set(memoryFor(mapped), int64(read.Size())); err != nil {
			return fetch.OverBudget(err)
		}
		return nil
	}
	if !account.Map(ctx, read.Size(), func() { failure = work() }) {
		return nil, fetch.NoTurn()
	}
	return mapped, failure
}

// memoryFor includes the buffer for the next page. If that were given back between scrapes, other pages would take its room.
func memoryFor(mapped *mapping.Mapped) int64 {
	return mapped.Memory() + fetch.BufferSize(mapped.Page().Size())
}

// growStack gives a new goroutine the stack that a request needs while there is little of it to copy.
// Growing it step by step, deep inside net/http, took a twentieth of a scrape's CPU.
//
//go:noinline
func growStack() {
	var frame [10 << 10]byte
	runtime.KeepAlive(&frame)
}
