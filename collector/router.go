package collector

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/inference-exporter/inference_exporter/collector/internal/fetch"
	"github.com/inference-exporter/inference_exporter/collector/internal/slot"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

// A router, such as a llama-server that was given no model, starts an engine for each model on a port that only it can reach.
// Each scrape asks it which models are loaded, and those are targets of their own, which are read through it.

// routedTargets leaves out a model that is among the given targets already. The caller holds mu.
func (c *Collector) routedTargets() (targets []Target) {
	maps.DeleteFunc(c.routings, func(name string, _ *fetch.Routing) bool {
		return !slices.ContainsFunc(c.given, func(t Target) bool { return t.Name == name })
	})
	for _, router := range c.given {
		routing := c.routings[router.Name]
		if routing == nil || router.URL == nil {
			continue
		}
		for _, model := range routing.Models {
			readsModel := func(t Target) bool {
				return t.URL != nil && targeturl.Address(t.URL) == targeturl.Address(router.URL) && t.URL.Query().Get(routing.Parameter) == model
			}
			if !slices.ContainsFunc(c.given, readsModel) {
				targets = append(targets, router.ofModel(routing.Parameter, model))
			}
		}
	}
	return targets
}

func (t Target) ofModel(parameter, model string) Target {
	t.Name, t.URL, t.OnDemand = t.Name+"/"+model, new(*t.URL), true
	query := t.URL.Query()
	query.Set(parameter, model)
	t.URL.RawQuery = query.Encode()
	if pid, isSeen := t.ModelPIDs[model]; isSeen {
		t.GPUs.PIDs = []int{pid}
	}
	return t
}

// followRouters brings the targets into step with what these scrapers last found, and reports whether that changed them.
func (c *Collector) followRouters(asked []*scraper) (changed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range asked {
		s.mu.Lock()
		routing := s.routing
		s.mu.Unlock()
		if known := c.routings[s.target.Name]; routing != known && !reflect.DeepEqual(routing, known) {
			c.routings[s.target.Name], changed = routing, true
		}
	}
	if changed {
		c.updateScrapers()
	}
	return changed
}

// askNewModels takes the models that were unloaded out of a scrape, and adds those that were loaded if there is still time.
func (c *Collector) askNewModels(ctx context.Context, answers *Answers, settings *Settings, deadline time.Time) {
	var scrapers []*scraper
	var pending []*slot.Request
	c.mu.Lock()
	for _, s := range c.scrapers {
		if i := slices.Index(answers.scrapers, s); i >= 0 {
			scrapers, pending = append(scrapers, s), append(pending, answers.pending[i])
		} else if time.Now().Before(deadline) {
			scrapers, pending = append(scrapers, s), append(pending, s.startOrJoin(settings, deadline))
		}
	}
	if answers.gpus != nil {
		answers.gpus.holders = c.holders()
	}
	c.mu.Unlock()
	answers.scrapers, answers.pending = scrapers, pending
	awaitAll(ctx, pending)
}
