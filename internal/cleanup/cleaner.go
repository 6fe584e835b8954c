// Package cleanup finds the workloads that a GPUStack server no longer expects on this worker, and may delete them.
// Whatever is in doubt is kept. The decision is the pure function decide; the rest feeds it and acts on it.
package cleanup

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
)

const (
	listTimeout = 30 * time.Second
	// deleteTimeout is for one workload, on top of the time that its containers are given to stop.
	deleteTimeout = 2 * time.Minute
)

// server gives fresh, unfiltered and complete lists, or an error.
type server interface {
	Me(context.Context) (gpustack.Worker, error)
	Workers(context.Context) ([]gpustack.Worker, error)
	Instances(context.Context) ([]gpustack.Instance, error)
	Benchmarks(context.Context) ([]gpustack.Benchmark, error)
	Close()
}

// platform is where workloads run.
type platform interface {
	// list returns everything that has the workload label, fresh.
	list(context.Context) ([]resource, error)
	// remove deletes in order and stops at the first failure. A resource that is already gone is no failure.
	remove(context.Context, workload) error
	// machine describes the host or node that the last list was for.
	machine(context.Context) (machine, error)
	close()
}

// dependencies are all that a Cleaner reads and acts on.
type dependencies struct {
	server    server
	serverURL string
	platform  platform
	guard     *WorkerGuard
	clock     func() instant
}

// Cleaner is the module. Each of its refreshes is a pass.
type Cleaner struct {
	*module.Loop
	dependencies
	settings *config.Cleanup
	report   *reporter

	passes  int
	history history
}

// New builds the module, without using the network.
func New(settings *config.Cleanup, source *config.GPUStack, guard *WorkerGuard, logger *slog.Logger) (*Cleaner, error) {
	client, err := gpustack.NewClient(source)
	if err != nil {
		return nil, err
	}
	var workloads platform
	if prefix := strings.TrimSuffix(settings.LabelPrefix, "/") + "/"; settings.Kubernetes != nil {
		workloads, err = newKubernetes(settings.Kubernetes, prefix)
	} else {
		workloads, err = newDocker(settings.Docker.Host, prefix)
	}
	if err != nil {
		return nil, err
	}
	started := time.Now()
	return newCleaner(settings, dependencies{
		server:    client,
		serverURL: strings.TrimRight(source.URL.String(), "/"),
		platform:  workloads,
		guard:     guard,
		clock:     func() instant { return instant{time.Now(), time.Since(started)} },
	}, logger), nil
}

func newCleaner(settings *config.Cleanup, deps dependencies, logger *slog.Logger) *Cleaner {
	c := &Cleaner{dependencies: deps, settings: settings}
	c.Loop = module.NewLoop(module.Task{
		Name:     "cleanup",
		Schedule: module.Schedule{Interval: settings.Interval},
		Refresh:  c.pass,
		Fallback: "nothing is deleted until passes have succeeded again for a whole grace period",
		Close: func() {
			c.server.Close()
			c.platform.close()
		},
	}, logger)
	c.report = &reporter{logger: c.Logger(), clock: c.clock}
	return c
}

// Run implements module.Module.
func (c *Cleaner) Run(ctx context.Context) error {
	c.Logger().Info("Looking for orphaned workloads",
		"mode", c.settings.Mode, "interval", c.settings.Interval, "grace_period", c.settings.GracePeriod)
	err := c.Loop.Run(ctx)
	if err != nil { // A pass has panicked.
		c.failPass()
	}
	return err
}

// passResult is the latest observation of a pass, what follows from it, and what the pass has done.
type passResult struct {
	observation
	decision
	mode          config.CleanupMode
	workerChanged bool
	// attempts has the result of each deletion, by workload.
	attempts map[string]error
}

// dueOrphan returns the orphan of this name if the latest observation allows its deletion.
func (p *passResult) dueOrphan(name string) (orphan, bool) {
	i := slices.IndexFunc(p.orphans, func(o orphan) bool { return o.name == name })
	isDue := i >= 0 && p.orphans[i].state == due
	inDeleteMode := p.mode == config.CleanupDelete
	if isDue && inDeleteMode && !p.workerChanged {
		return p.orphans[i], true
	}
	return orphan{}, false
}

func (c *Cleaner) pass(ctx context.Context) error {
	c.passes++
	result := &passResult{mode: c.settings.Mode, attempts: map[string]error{}}
	err := c.observe(ctx, result)
	if err == nil {
		err = c.deleteDueOrphans(ctx, result)
	}
	switch {
	case err == nil:
		c.report.goodPass(result)
	case ctx.Err() == nil:
		c.failPass()
	}
	return err
}

func (c *Cleaner) failPass() {
	c.history = c.history.afterFailedPass()
	c.report.failedPass()
}

func (c *Cleaner) deleteDueOrphans(ctx context.Context, result *passResult) error {
	for _, found := range result.orphans {
		if len(result.attempts) == c.settings.MaxDeletions {
			break
		}
		if _, isDue := result.dueOrphan(found.name); !isDue {
			continue
		}
		// Each gets a recheck of its own, because the deletion before it may have taken minutes.
		if err := c.observe(ctx, result); err != nil {
			return fmt.Errorf("checking again before deleting %s: %w", found.name, err)
		}
		confirmed, isStillDue := result.dueOrphan(found.name)
		if !isStillDue {
			continue
		}
		err := c.remove(ctx, confirmed.resources)
		if err != nil {
			if ctx.Err() != nil {
				return err
			}
			c.history = c.history.afterFailedDeletion(confirmed.resources)
		}
		result.attempts[confirmed.name] = err
		c.report.deletion(confirmed, result.observation, err)
	}
	return nil
}

// observe reads everything afresh, and decides.
func (c *Cleaner) observe(ctx context.Context, result *passResult) (err error) {
	seen := observation{pass: c.passes}
	if seen.me, err = c.server.Me(ctx); err != nil {
		return fmt.Errorf("confirming this worker: %w", err)
	}
	result.workerChanged = c.guard.hasChanged(c.serverURL, seen.me)
	// Workloads come first: the server has an instance before its workload exists, so a later list cannot miss it.
	if seen.resources, seen.machine, err = c.list(ctx); err != nil {
		return err
	}
	if seen.workers, err = c.server.Workers(ctx); err != nil {
		return err
	}
	seen.benchmarks, err = c.server.Benchmarks(ctx)
	if errors.Is(err, gpustack.ErrNotFound) {
		seen.benchmarksUnknown = true
	} else if err != nil {
		return err
	}
	if seen.instances, err = c.server.Instances(ctx); err != nil {
		return err
	}
	seen.now = c.clock()

	result.observation = seen
	result.decision = decide(policy{c.settings.GracePeriod, c.settings.BenchmarkGracePeriod}, c.history, seen)
	c.history = result.history
	return nil
}

func (c *Cleaner) list(ctx context.Context) ([]resource, machine, error) {
	ctx, cancel := backoff.Within(ctx, listTimeout)
	defer cancel()
	resources, err := c.platform.list(ctx)
	if err != nil {
		return nil, machine{}, err
	}
	cleaned, err := c.platform.machine(ctx)
	return resources, cleaned, err
}

func (c *Cleaner) remove(ctx context.Context, w workload) error {
	limit := deleteTimeout
	for _, r := range w {
		limit += r.stopTimeout
	}
	ctx, cancel := backoff.Within(ctx, limit)
	defer cancel()
	return c.platform.remove(ctx, w)
}
