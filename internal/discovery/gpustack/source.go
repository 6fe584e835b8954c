package gpustack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
	"github.com/inference-exporter/inference_exporter/mapping"
)

const (
	parallelFetches = 4
	modelsTimeout   = 30 * time.Second
	// resyncsPerFullList is how rarely a worker that runs no follower lists every instance, in case a watch missed its first.
	resyncsPerFullList = 10
)

// source turns this worker's instances into targets.
type source struct {
	client   *api.Client
	settings *config.GPUStack
	backends *BackendCache
	// versions is nil if none are to be written.
	versions *versionWriter
	logger   *slog.Logger
	events   eventFilter
	mappings func() *mapping.Set

	models      map[int]modelTraits
	listedAllAt time.Time
	// flags are by an instance's incarnation.
	flags map[string]modelFlags
}

func (s *source) newModule(env discovery.Env) *discovery.Module {
	interval := s.settings.ResyncInterval
	retry := backoff.Backoff{Min: time.Second, Max: min(max(interval, 5*time.Second), 30*time.Second)}
	instances := newWatch(s.client, api.InstancesRoute, retry, s.events.instanceMatters)
	follow := instances.Follow
	instances.Follow = func(ctx context.Context, connected, hint func()) error {
		s.events.forgetEvents()
		return follow(ctx, connected, hint)
	}
	models := newWatch(s.client, api.ModelsRoute, retry, s.events.modelMatters)
	m := discovery.NewModule(discovery.Source{
		Name:       "gpustack",
		ModuleName: "gpustack_discovery",
		Schedule:   module.Schedule{Interval: interval, Retry: retry, Debounce: debounce, Watches: []module.Watch{instances, models}},
		Refresh: func(ctx context.Context) (*discovery.Result, error) {
			result, err := s.refresh(ctx)
			if status := api.StatusOf(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
				err = discovery.Permanent(err)
			}
			return result, waitIfNoToken(err)
		},
		Close:           s.client.Close,
		GuessesRuntimes: true, // A backend's name is tried as a runtime's.
	}, env)
	s.logger, s.mappings = m.Logger(), env.Mappings
	return m
}

func (s *source) refresh(ctx context.Context) (*discovery.Result, error) {
	me, err := s.client.Me(ctx)
	if err != nil {
		return nil, err
	}
	// The filter learns each answer before the next request is made, so that no event falls between them.
	if isNew := s.events.setWorker(me.ID); isNew {
		s.logger.Info("Following the instances of a GPUStack worker", "worker_id", me.ID, "worker_name", me.Name)
		s.listedAllAt = time.Time{}
	}
	instances, err := s.listInstances(ctx, me.ID)
	if err != nil {
		return nil, err
	}
	s.events.setListed(instances)
	if s.versions != nil {
		s.versions.keepOnly(instances)
	}

	// A model that cannot be fetched must not keep a stopped instance on the page, so there is a result in any case.
	err = s.fetchModels(ctx, instances)
	s.followFlags(instances)
	result := &discovery.Result{AsOf: time.Now()}
	for _, instance := range instances {
		s.addInstance(result, me, instance)
	}
	result.Summary = fmt.Sprintf("Worker %s (id %d): scraping %d of its %d instances.", me.Name, me.ID, len(result.Targets), len(instances))
	return result, err
}

// listInstances returns those that this worker runs, or runs a follower of.
// The server can filter only by the main worker, and a full list is costly in a large fleet, so that is asked for only when needed.
func (s *source) listInstances(ctx context.Context, workerID int) (instances []api.Instance, err error) {
	if s.events.knowsFollower() || time.Since(s.listedAllAt) > resyncsPerFullList*s.settings.ResyncInterval {
		if instances, err = s.client.Instances(ctx); err == nil {
			s.listedAllAt = time.Now()
		}
	} else {
		instances, err = s.client.InstancesOf(ctx, workerID)
	}
	if err != nil {
		return nil, err
	}
	instances = slices.DeleteFunc(instances, func(i api.Instance) bool { return !runsOn(i, workerID) })
	// Newest first: of two rows that claim one port, that is the one listening.
	slices.SortFunc(instances, func(a, b api.Instance) int { return cmp.Compare(b.ID, a.ID) })
	return instances, nil
}

func runsOn(instance api.Instance, workerID int) bool {
	return instance.WorkerID == workerID || followerPosition(instance, workerID) >= 0
}

// followerPosition is -1 unless the worker runs a follower. As in GPUStack, the main worker runs none.
func followerPosition(instance api.Instance, workerID int) int {
	if instance.WorkerID == workerID {
		return -1
	}
	return slices.IndexFunc(instance.DistributedServers.SubordinateWorkers, func(w api.SubordinateWorker) bool {
		return w.WorkerID == workerID
	})
}

// fetchModels updates the models of the running instances. One that cannot be fetched stays as it was.
func (s *source) fetchModels(ctx context.Context, instances []api.Instance) error {
	ctx, cancel := backoff.Within(ctx, modelsTimeout)
	defer cancel()
	instanceOf := map[int]api.Instance{}
	for _, instance := range instances {
		if instance.State == api.Running {
			instanceOf[instance.ModelID] = instance
		}
	}
	var mu sync.Mutex
	models, fetches := map[int]modelTraits{}, module.NewLimitedGroup(parallelFetches)
	for _, id := range slices.Sorted(maps.Keys(instanceOf)) {
		fetches.Go(func() error {
			traits, known, err := s.fetchModel(ctx, instanceOf[id])
			if known {
				mu.Lock()
				defer mu.Unlock()
				models[id] = traits
			}
			return err
		})
	}
	err := fetches.Wait()
	s.models = models
	return err
}

func (s *source) fetchModel(ctx context.Context, instance api.Instance) (traits modelTraits, known bool, err error) {
	model, err := s.client.Model(ctx, instance.ModelID)
	if err == nil {
		return traitsOf(model, s.mappings()), true, nil
	}
	traits, known = s.models[instance.ModelID]
	if !errors.Is(err, api.ErrNotFound) {
		return traits, known, err
	}
	// A model that was moved to another cluster is hidden from this worker, while its instances run on.
	if !known {
		traits = traitsOf(api.Model{Backend: instance.Backend}, s.mappings())
	}
	traits.notFound = true
	return traits, true, nil
}
