package module

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
)

var restartsDesc = prometheus.NewDesc("inference_exporter_module_restarts_total",
	"Times a background module failed and was started again.", []string{"module"}, nil)

// Spec says how to build the modules of one config section.
type Spec struct {
	section  string
	settings any
	build    func() ([]Module, error)
}

// NewSpec describes a section. Its modules live through a reload that leaves settings deeply equal.
func NewSpec[Settings any](section string, settings Settings, build func(Settings) ([]Module, error)) Spec {
	return Spec{section, settings, func() ([]Module, error) { return build(settings) }}
}

// Supervisor runs modules, and serves their routes and metrics. Its zero value is not usable.
type Supervisor struct {
	logger  *slog.Logger
	current atomic.Pointer[Lineup]
}

// Lineup is a set of built modules, ready to take over from the running ones.
type Lineup struct {
	sections []section
	runners  []*runner
	routes   *http.ServeMux
}

type section struct {
	spec    Spec
	runners []*runner
}

// NewSupervisor returns a supervisor with no modules.
func NewSupervisor(logger *slog.Logger) *Supervisor {
	s := &Supervisor{logger: logger}
	s.Stop()
	return s
}

// Prepare builds the modules of new and changed sections and disturbs no running one, so an error costs nothing.
// Prepare, Switch and Stop are called from one goroutine at a time.
func (s *Supervisor) Prepare(specs []Spec) (*Lineup, error) {
	next := &Lineup{routes: http.NewServeMux()}
	for _, spec := range specs {
		runners, err := s.runnersFor(spec)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", spec.section, err)
		}
		next.sections = append(next.sections, section{spec, runners})
		next.runners = append(next.runners, runners...)
	}
	for _, r := range next.runners {
		for _, route := range r.module.Routes() {
			next.routes.Handle(route.Pattern, route.Handler)
		}
	}
	return next, nil
}

func (s *Supervisor) runnersFor(spec Spec) ([]*runner, error) {
	for _, running := range s.current.Load().sections {
		if running.spec.section == spec.section && reflect.DeepEqual(running.spec.settings, spec.settings) {
			return running.runners, nil
		}
	}
	modules, err := spec.build()
	var runners []*runner
	for _, m := range modules {
		runners = append(runners, &runner{module: m, logger: s.logger.With("module", m.Name())})
	}
	return runners, err
}

// Switch stops the modules that next leaves out, last first, then calls between and starts next's new ones.
func (s *Supervisor) Switch(next *Lineup, between func()) {
	if previous := s.current.Swap(next); previous != nil {
		for _, r := range slices.Backward(previous.runners) {
			if !slices.Contains(next.runners, r) {
				r.stop()
			}
		}
	}
	between()
	for _, r := range next.runners {
		if r.cancel == nil {
			r.start()
		}
	}
}

// Stop stops every module, last first, and waits for each.
func (s *Supervisor) Stop() { s.Switch(&Lineup{routes: http.NewServeMux()}, func() {}) }

// Status reports each module, in the order they were started.
func (s *Supervisor) Status() []Status {
	statuses := []Status{}
	for _, r := range s.current.Load().runners {
		status := r.module.Status()
		status.Name = r.module.Name()
		if failure := r.failure.Load(); failure != nil {
			status.State, status.Error = Failing, *failure
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// ServeHTTP serves the modules' routes.
func (s *Supervisor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.current.Load().routes.ServeHTTP(w, r)
}

// Describe sends nothing, because the modules change with the config.
func (s *Supervisor) Describe(chan<- *prometheus.Desc) {}

// Collect sends the modules' metrics.
func (s *Supervisor) Collect(metrics chan<- prometheus.Metric) {
	for _, r := range s.current.Load().runners {
		metrics <- prometheus.MustNewConstMetric(restartsDesc, prometheus.CounterValue, float64(r.restarts.Load()), r.module.Name())
		for _, collector := range r.module.Collectors() {
			collector.Collect(metrics)
		}
	}
}

type runner struct {
	module   Module
	logger   *slog.Logger
	cancel   context.CancelFunc
	done     sync.WaitGroup
	restarts atomic.Int64
	failure  atomic.Pointer[string]
}

func (r *runner) start() {
	ctx, cancel := context.WithCancel(context.Background())
	r.cancel = cancel
	r.done.Go(func() {
		pause := backoff.Backoff{Min: time.Second, Max: time.Minute}
		for {
			started := time.Now()
			err := r.runOnce(ctx)
			if ctx.Err() != nil {
				return
			}
			if time.Since(started) > pause.Max {
				pause.Reset()
			}
			r.logger.Error("Module failed and will be restarted", "err", err)
			r.failure.Store(new(err.Error()))
			if !pause.Wait(ctx) {
				return
			}
			r.failure.Store(nil)
			r.restarts.Add(1)
		}
	})
}

func (r *runner) runOnce(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if err := r.module.Run(ctx); err != nil {
		return err
	}
	return errors.New("stopped by itself")
}

func (r *runner) stop() {
	r.cancel()
	r.done.Wait()
}
