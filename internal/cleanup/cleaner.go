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
	"github.com/inference-exporter/inference_exporter/internal/gpustack"
	"github.com/inference-exporter/inference_exporter/internal/module"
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
	list(context.Context) ([]part, error)
	// remove deletes in order and stops at the first failure. A part that is already gone is no failure.
	remove(context.Context, workload) error
	// node is the Kubernetes node that list was for, if any.
	node() string
	close()
}

// Cleaner is the module.
type Cleaner struct {
	*reporter
	settings  *config.Cleanup
	policy    policy
	server    server
	serverURL string
	platform  platform
	latch     *Latch

	passes int
	memory memory
}

// New builds the module, without using the network.
func New(settings *config.Cleanup, source *config.GPUStack, latch *Latch, logger *slog.Logger) (*Cleaner, error) {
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
	clock := func() instant { return instant{time.Now(), time.Since(started)} }
	return assemble(settings, client, source.URL.String(), workloads, latch, clock, logger), nil
}

func assemble(settings *config.Cleanup, s server, serverURL string, p platform, latch *Latch, clock func() instant, logger *slog.Logger) *Cleaner {
	return &Cleaner{
		reporter: &reporter{logger: logger, clock: clock},
		settings: settings, server: s, serverURL: strings.TrimRight(serverURL, "/"), platform: p, latch: latch,
		policy: policy{grace: settings.GracePeriod, benchmarkGrace: settings.BenchmarkGracePeriod},
	}
}

// Name implements module.Module.
func (c *Cleaner) Name() string { return "cleanup" }

// Routes implements module.Module.
func (c *Cleaner) Routes() []module.Route { return nil }

// Run makes a pass at once, and another after each interval.
func (c *Cleaner) Run(ctx context.Context) error {
	defer c.server.Close()
	defer c.platform.close()
	// Only a panic leads to another Run, and that must count as a spoilt pass.
	defer c.spoilUnlessStopped(ctx, errors.New("the cleaner failed"))
	c.logger.Info("Looking for orphaned workloads", "mode", c.settings.Mode, "interval", c.settings.Interval, "grace_period", c.settings.GracePeriod)
	for {
		c.pass(ctx)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(c.settings.Interval):
		}
	}
}

// outcome is the latest look of a pass, and what the pass has done.
type outcome struct {
	view
	verdicts
	mode            config.CleanupMode
	identityChanged bool
	// tried has the result of each deletion, by workload.
	tried map[string]error
}

func (o *outcome) mayDelete() bool { return o.mode == config.CleanupDelete && !o.identityChanged }

func (c *Cleaner) pass(ctx context.Context) {
	c.passes++
	o := &outcome{mode: c.settings.Mode, tried: map[string]error{}}
	if err := c.sweep(ctx, o); err != nil {
		c.spoilUnlessStopped(ctx, err)
		return
	}
	c.reportGoodPass(o)
}

func (c *Cleaner) spoilUnlessStopped(ctx context.Context, err error) {
	if ctx.Err() == nil {
		c.memory = c.memory.afterSpoiltPass()
		c.reportSpoiltPass(err)
	}
}

func (c *Cleaner) sweep(ctx context.Context, o *outcome) error {
	if err := c.look(ctx, o); err != nil {
		return err
	}
	for _, candidate := range o.orphans {
		if candidate.standing != due || !o.mayDelete() || len(o.tried) == c.settings.MaxDeletions {
			continue
		}
		// Each gets a last look of its own, because the deletion before it may have taken minutes.
		if err := c.look(ctx, o); err != nil {
			return fmt.Errorf("last look before deleting %s: %w", candidate.name, err)
		}
		i := slices.IndexFunc(o.orphans, func(again orphan) bool { return again.name == candidate.name && again.standing == due })
		if i < 0 || !o.mayDelete() {
			continue
		}
		confirmed := o.orphans[i]
		err := c.remove(ctx, confirmed.parts)
		if err != nil {
			if ctx.Err() != nil {
				return err
			}
			c.memory = c.memory.afterFailure(confirmed.parts)
		}
		o.tried[confirmed.name] = err
		c.reportDeletion(confirmed, o.view, err)
	}
	return nil
}

// look reads everything afresh and decides.
func (c *Cleaner) look(ctx context.Context, o *outcome) (err error) {
	v := view{pass: c.passes}
	if v.me, err = c.server.Me(ctx); err != nil {
		return fmt.Errorf("confirming this worker: %w", err)
	}
	o.identityChanged = c.latch.confirm(c.serverURL, v.me)
	// Workloads come first: the server has an instance before its workload exists, so a later list cannot miss it.
	if v.parts, err = c.list(ctx); err != nil {
		return err
	}
	if v.workers, err = c.server.Workers(ctx); err != nil {
		return err
	}
	v.benchmarks, err = c.server.Benchmarks(ctx)
	if v.benchmarksUnknown = errors.Is(err, gpustack.ErrNotFound); err != nil && !v.benchmarksUnknown {
		return err
	}
	if v.instances, err = c.server.Instances(ctx); err != nil {
		return err
	}
	v.node, v.now = c.platform.node(), c.clock()
	o.view, o.verdicts = v, decide(c.policy, c.memory, v)
	c.memory = o.memory
	return nil
}

func (c *Cleaner) list(ctx context.Context) ([]part, error) {
	ctx, cancel := within(ctx, listTimeout)
	defer cancel()
	return c.platform.list(ctx)
}

func (c *Cleaner) remove(ctx context.Context, w workload) error {
	limit := deleteTimeout
	for _, p := range w {
		limit += p.stopTimeout
	}
	ctx, cancel := within(ctx, limit)
	defer cancel()
	return c.platform.remove(ctx, w)
}

func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("no reply within the limit of %s", limit))
}
