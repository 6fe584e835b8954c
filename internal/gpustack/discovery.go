package gpustack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	promconfig "github.com/prometheus/common/config"
	"golang.org/x/sync/errgroup"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
)

const (
	modelsRoute     = "/v2/models"
	parallelFetches = 4
)

// finder is the module that turns this worker's instances into targets.
type finder struct {
	*loop
	targets      *discovery.Set
	backends     *backendCache
	engineClient *promconfig.HTTPClientConfig
	// versions is nil if none are to be written.
	versions *versionWriter

	// me and listed are each stored before the next request is made, so that no event falls between them.
	me     atomic.Pointer[Worker]
	listed atomic.Pointer[[]Instance]
	found  atomic.Pointer[findings]
	models map[int]modelTraits
}

type findings struct {
	worker  Worker
	targets int
	skipped []module.Skipped
}

func newFinder(client *Client, settings *config.GPUStack, targets *discovery.Set, backends *backendCache, logger *slog.Logger) *finder {
	f := &finder{loop: newLoop("gpustack_discovery", client, logger), targets: targets, backends: backends, engineClient: settings.EngineHTTPClient}
	f.me.Store(&Worker{})
	f.listed.Store(&[]Instance{})
	f.interval = settings.ResyncInterval
	f.retry = backoff.Backoff{Min: time.Second, Max: min(max(f.interval, 5*time.Second), 30*time.Second)}
	f.failure = "the last known targets stay"
	f.watches = []watch{{instancesRoute, f.retry, f.instanceFilter}, {modelsRoute, f.retry, f.modelFilter}}
	f.refresh = func(ctx context.Context) error {
		err := f.find(ctx)
		if stateOf(err) == module.Failing && ctx.Err() == nil {
			targets.Failed(discovery.GPUStack)
		}
		return err
	}
	return f
}

func (f *finder) find(ctx context.Context) error {
	me, err := f.client.Me(ctx)
	if err != nil {
		return err
	}
	if before := f.me.Swap(&me); before.ID != me.ID || before.Name != me.Name {
		f.logger.Info("Following the instances of a GPUStack worker", "worker_id", me.ID, "worker_name", me.Name)
	}
	instances, err := list[Instance](ctx, f.client, instancesRoute, url.Values{"worker_id": {strconv.Itoa(me.ID)}})
	if err != nil {
		return err
	}
	// The server ignores in silence a filter it does not know, and a proxy may drop one.
	instances = slices.DeleteFunc(instances, func(i Instance) bool { return i.WorkerID != me.ID })
	// Newest first: of two rows that claim one port, that is the one listening.
	slices.SortFunc(instances, func(a, b Instance) int { return cmp.Compare(b.ID, a.ID) })
	f.listed.Store(&instances)

	// A model that cannot be fetched must not keep a stopped instance on the page, so the targets are published in any case.
	err = f.fetchModels(ctx, instances)
	if ctx.Err() == nil {
		f.publish(me, instances)
	}
	return err
}

// fetchModels updates the models of the running instances. One that cannot be fetched stays as it was.
func (f *finder) fetchModels(ctx context.Context, instances []Instance) error {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errTimeout)
	defer cancel()
	var (
		group   errgroup.Group
		mu      sync.Mutex
		models  = map[int]modelTraits{}
		fetched = map[int]bool{}
	)
	group.SetLimit(parallelFetches)
	for _, instance := range instances {
		id := instance.ModelID
		if instance.State != running || fetched[id] {
			continue
		}
		fetched[id] = true
		group.Go(func() error {
			traits, err := f.client.model(ctx, id)
			mu.Lock()
			defer mu.Unlock()
			switch last, known := f.models[id]; {
			case err == nil:
				models[id] = traits
			case errors.Is(err, ErrNotFound):
				models[id], err = modelTraits{skip: "its model no longer exists"}, nil
			case known:
				models[id] = last
			}
			return err
		})
	}
	err := group.Wait()
	f.models = models
	return err
}

func (f *finder) publish(me Worker, instances []Instance) {
	var targets []collector.Target
	var skipped []module.Skipped
	for _, instance := range instances {
		if t, reason := f.target(me, instance); reason == "" {
			targets = append(targets, t)
		} else {
			skipped = append(skipped, module.Skipped{Name: instance.Name, Reason: reason})
		}
	}
	if f.versions != nil {
		f.versions.keepOnly(instances)
	}
	f.targets.Update(discovery.GPUStack, targets)
	before := f.found.Swap(&findings{me, len(targets), skipped})
	if before == nil || before.targets != len(targets) || len(before.skipped) != len(skipped) {
		f.logger.Info("Found model instances; the status page says why any is skipped", "targets", len(targets), "skipped", len(skipped))
	}
}

// instanceFilter passes the events of instances that are or were ours, but for updates to fields we do not use, such as download progress.
func (f *finder) instanceFilter() func(event) bool {
	last := map[int]event{}
	return func(e event) bool {
		id := e.Data.ID
		before, wasOurs := last[id]
		if e.Data.WorkerID != f.me.Load().ID || e.Type == eventDeleted {
			delete(last, id)
			return wasOurs || slices.ContainsFunc(*f.listed.Load(), func(i Instance) bool { return i.ID == id })
		}
		last[id] = e
		return e.Type != eventUpdated || !reflect.DeepEqual(e, before)
	}
}

func (f *finder) modelFilter() func(event) bool {
	return func(e event) bool {
		return slices.ContainsFunc(*f.listed.Load(), func(i Instance) bool { return i.ModelID == e.Data.ID })
	}
}

// Status implements module.Module.
func (f *finder) Status() module.Status {
	found := f.found.Load()
	if found == nil {
		return f.status("The server has not listed this worker's instances yet.")
	}
	status := f.status(fmt.Sprintf("Worker %s (id %d): scraping %d of its %d instances.",
		found.worker.Name, found.worker.ID, found.targets, found.targets+len(found.skipped)))
	status.Skipped = f.targets.Skipped(discovery.GPUStack, found.skipped)
	return status
}
