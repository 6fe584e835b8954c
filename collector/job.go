package collector

import (
	"context"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/collector/internal/budget"
	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
	"github.com/inference-exporter/inference_exporter/internal/history"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// scrapeJob fetches and maps one page.
type scrapeJob struct {
	scraper  *scraper
	settings *Settings
	target   Target
	// deadline is when the scrape that started the job gives up.
	deadline time.Time
	result   result
}

func (j *scrapeJob) run(ctx context.Context) *fetch.Failure {
	s, mappings, r := j.scraper, j.settings.Mappings, &j.result
	request := fetch.Request{Mappings: mappings, Limits: j.settings.Limits, Previous: s.previous.Load(), Deadline: j.deadline}
	fetched := s.engine.Fetch(ctx, request)
	*r = result{
		scraper: s, state: Up, mappings: mappings, restarted: fetched.Restarted, routing: fetched.Routing,
		runtime: fetched.Runtime, version: fetched.Version, versionSource: fetched.VersionSource,
		input: mapping.Input{Page: fetched.Page, Readings: fetched.Readings, Engine: mapping.Engine{
			Runtime: fetched.Runtime, Version: fetched.Version, Model: fetched.Model, Role: j.target.Role, Labels: s.labels,
			MaxRunningRequests: j.target.MaxRunningRequests, Flags: j.target.Flags, Objectives: j.settings.Objectives,
		}},
	}
	if fetched.Failure != nil {
		return fetched.Failure
	}
	if r.routing != nil {
		r.input.MaxRunningRequests, r.input.Flags = 0, nil // The limits are its models'.
	}
	mapAfter := func(previous *mapping.Mapped) (failure *fetch.Failure) {
		r.mapped, failure = mapInTurn(ctx, s.account, r.input.Page, previous, func() *mapping.Mapped { return mappings.Map(r.input, previous) })
		return failure
	}
	failure := mapAfter(request.Previous)
	if failure == nil && r.runtime != nil && r.mapped.ShowsNoWork() {
		if readings := s.engine.ReadIdleRoutes(ctx, request, r.mapped); len(readings) > 0 {
			r.input.Readings = slices.Concat(r.input.Readings, readings)
			failure = mapAfter(r.mapped)
		}
	}
	if failure != nil {
		return failure
	}
	if r.readings = history.Read(r.mapped.Samples, r.mapped.ForHistory()); fetched.Asleep || r.mapped.AllAsleep() {
		r.state = Sleeping
	}
	return nil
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
