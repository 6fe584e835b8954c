//go:build e2e

package drills

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/discoverytest"
	"github.com/inference-exporter/inference_exporter/internal/output"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// A static target stays listed when it dies. So each drill in which an engine comes, goes or dies is played through
// the sources that decide for themselves what is listed, on a clock that moves a minute for each scrape.

type sourceName string

const (
	static       sourceName = "static"
	asProcesses  sourceName = "processes"
	asContainers sourceName = "docker"
	asPods       sourceName = "kubernetes"
)

func (d drill) sources() []sourceName {
	comesOrGoes := func(s server) bool {
		for _, c := range s.At {
			if s.isEngine() && (c.State == down || c.State == gone || c.Restart) {
				return true
			}
		}
		return false
	}
	switch {
	case d.Only != nil:
		return d.Only
	case d.Exporter != nil || slices.ContainsFunc(d.Servers, comesOrGoes):
		return []sourceName{static, asProcesses, asContainers, asPods}
	default:
		return []sourceName{static}
	}
}

func (d drill) through(source sourceName) drill {
	if other, differs := d.Through[source]; differs {
		if other.Values == nil {
			other.Values = d.Values
		}
		d.outcome, d.Minutes = other, max(d.Minutes, other.Within+3)
	}
	return d
}

// A world is what a source looks at.
type world interface {
	// show brings it to a minute.
	show(t *testing.T, minute int, engines []*engine)
	// start returns a new source, and a function that returns once that has seen the world as it is.
	start(t *testing.T, env discovery.Env) (source *discovery.Module, catchUp func())
}

// discovered is an exporter that finds its servers through one source.
type discovered struct {
	world   world
	engines []*engine
	labels  model.LabelSet
	// config is the drill's, of which the objectives and the GPU source apply.
	config string
	minute atomic.Int64

	// These are nil while it does not run.
	collector *collector.Collector
	targets   *discovery.Set
	catchUp   func()
	stopRun   func()
}

// discoverWith splits the exporters by their servers' labels, since a process can get labels only from its exporter.
func discoverWith(t *testing.T, source sourceName, exporters []*exporter, lastMinute int) (split []*exporter) {
	for _, e := range exporters {
		byLabels := map[string]*exporter{}
		for _, s := range e.servers {
			if !s.isEngine() {
				continue
			}
			labels := model.LabelSet{}
			for name, value := range s.Labels {
				labels[model.LabelName(name)] = model.LabelValue(value)
			}
			part := byLabels[labels.String()]
			if part == nil {
				part = &exporter{instance: fmt.Sprint(len(split), ".", e.instance), stateAt: e.stateAt}
				part.discovered = &discovered{world: newWorld(t, source), labels: labels, config: e.extra}
				byLabels[labels.String()], split = part, append(split, part)
				t.Cleanup(part.stop)
			}
			part.servers, part.discovered.engines = append(part.servers, s), append(part.discovered.engines, newEngine(s, lastMinute))
		}
	}
	return split
}

// drillMappings adds commands for the runtimes that have none with a port, as their users would.
var drillMappings = sync.OnceValues(func() (*mapping.Set, error) {
	layer, err := mapping.Parse("drills.yaml", []byte(`runtimes:
  - {name: MindIE, discover: {port: {flags: [--port], field: ''}}}
  - {name: NIM, discover: {commands: [nim], port: {flags: [--port]}}}
  - {name: Xinference, discover: {commands: [xinference-worker], port: {flags: [--metrics-exporter-port]}}}`))
	if err != nil {
		return nil, err
	}
	return mapping.New(mapping.Options{Prefix: mapping.DefaultPrefix, AlignBuckets: true}, mapping.Builtin(), layer)
})

func (d *discovered) now() time.Time { return time.Unix(minuteZero+60*d.minute.Load(), 0) }

func (d *discovered) start(t *testing.T) {
	mappings, err := drillMappings()
	testbed.Must(t, err)
	given, err := config.Parse("config.yml", []byte("scrape: {timeout: 30s}\n"+d.config), config.Flags{})
	testbed.Must(t, err)
	d.collector = collector.New(mappings, config.Scrape{}, nil)
	d.collector.Configure(collector.Settings{
		Mappings: mappings, Limits: given.Scrape, Objectives: given.Objectives, GPUs: collector.GPUOptions{GPUs: *cmp.Or(given.GPUs, &config.GPUs{})}, Now: d.now,
	})
	d.targets = discovery.NewSet(func(targets []collector.Target) { d.collector.SetTargets(d.withGPUs(t, targets)) })
	env := discovery.Env{Targets: d.targets, Mappings: func() *mapping.Set { return mappings }, Now: d.now, Logger: slog.New(slog.DiscardHandler)}
	source, catchUp := d.world.start(t, env)
	d.targets.Configure(d.labels, nil, []*discovery.Module{source})
	// The other sources refresh only when told to, so that they never see half a change.
	if d.catchUp, d.stopRun = catchUp, func() {}; source.Name() == string(asPods) {
		d.stopRun = discoverytest.Run(t, source)
	}
}

// withGPUs gives each running engine the GPUs of its server's target, since the made-up worlds have none.
func (d *discovered) withGPUs(t *testing.T, targets []collector.Target) []collector.Target {
	targets = slices.Clone(targets)
	for i, target := range targets {
		at := slices.IndexFunc(d.engines, func(e *engine) bool { return target.URL != nil && e.port == target.URL.Port() })
		if _, hasEnded := target.Guard.(discovery.Refusal); at < 0 || hasEnded {
			continue
		}
		if gpus, isGiven := d.engines[at].Target["gpus"]; isGiven {
			testbed.Must(t, gpus.Decode(&targets[i].GPUs.Configured))
		}
	}
	return targets
}

func (d *discovered) stop() {
	if d.collector != nil {
		d.stopRun()
		d.collector.Close()
		d.collector = nil
	}
}

func (d *discovered) scrape(t *testing.T, minute int, givesUp bool) testbed.Page {
	d.minute.Store(int64(minute))
	for _, e := range d.engines {
		e.advance(minute)
	}
	d.world.show(t, minute, d.engines)
	if d.collector == nil {
		d.start(t)
	}
	d.catchUp()
	patience := time.Minute
	if givesUp {
		patience = 50 * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	snapshot, err := d.collector.Scrape(ctx, "")
	testbed.Must(t, err)
	return testbed.Gather(t, output.Group(snapshot.Samples()...), d.targets)
}
