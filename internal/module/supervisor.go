package module

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
)

var restartsDesc = prometheus.NewDesc("inference_exporter_module_restarts_total",
	"Times a background module failed and was started again.", []string{"module"}, nil)

// Section says how to build the modules of one section of the config file.
type Section struct {
	key string
	// settings is only compared, and nil for a section that is off.
	settings any
	build    func() ([]Module, error)
}

// NewSection describes a section, which is off if settings is nil.
// Its modules live through a reload that leaves settings deeply equal.
func NewSection[Settings any](key string, settings *Settings, build func(*Settings) ([]Module, error)) Section {
	if settings == nil {
		return Section{key: key}
	}
	return Section{key, settings, func() ([]Module, error) { return build(settings) }}
}

// Supervisor runs modules, and serves their routes and metrics. Its zero value is not usable.
type Supervisor struct {
	logger  *slog.Logger
	current atomic.Pointer[Set]
}

// Set is the modules of one config, built and ready to take over from the running ones.
type Set struct {
	sections []builtSection
	runners  []*runner
	routes   *http.ServeMux
}

type builtSection struct {
	Section
	runners []*runner
}

// Modules are in the order of their sections.
func (s *Set) Modules() []Module {
	modules := make([]Module, len(s.runners))
	for i, r := range s.runners {
		modules[i] = r.module
	}
	return modules
}

// NewSupervisor returns a supervisor with no modules.
func NewSupervisor(logger *slog.Logger) *Supervisor {
	s := &Supervisor{logger: logger}
	s.Stop()
	return s
}

// Prepare builds the modules of new and changed sections and disturbs no running one, so an error costs nothing.
// Prepare, Switch and Stop are called from one goroutine at a time.
func (s *Supervisor) Prepare(sections []Section) (*Set, error) {
	next := &Set{routes: http.NewServeMux()}
	for _, section := range sections {
		if section.settings == nil {
			continue
		}
		runners, err := s.runnersFor(section)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", section.key, err)
		}
		next.sections = append(next.sections, builtSection{section, runners})
		next.runners = append(next.runners, runners...)
	}
	for _, r := range next.runners {
		for _, route := range r.module.Routes() {
			next.routes.Handle(route.Pattern, route.Handler)
		}
	}
	return next, nil
}

func (s *Supervisor) runnersFor(section Section) ([]*runner, error) {
	for _, running := range s.current.Load().sections {
		if running.key == section.key && reflect.DeepEqual(running.settings, section.settings) {
			return running.runners, nil
		}
	}
	modules, err := section.build()
	var runners []*runner
	for _, m := range modules {
		runners = append(runners, &runner{module: m, logger: s.logger.With("module", m.Name())})
	}
	return runners, err
}

// Switch stops the modules that next leaves out, last first, then calls between and starts next's new ones.
func (s *Supervisor) Switch(next *Set, between func()) {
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
func (s *Supervisor) Stop() { s.Switch(&Set{routes: http.NewServeMux()}, func() {}) }

// Statuses yields each module with its status, in the order they were started.
func (s *Supervisor) Statuses() iter.Seq2[Module, Status] {
	return func(yield func(Module, Status) bool) {
		for _, r := range s.current.Load().runners {
			if !yield(r.module, r.status()) {
				return
			}
		}
	}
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
	done     chan struct{}
	restarts atomic.Int64
	failure  atomic.Pointer[string]
}

func (r *runner) status() Status {
	status := r.module.Status()
	status.Name = r.module.Name()
	if failure := r.failure.Load(); failure != nil {
		status.State, status.Error = Failing, *failure
	}
	return status
}

func (r *runner) start() {
	ctx, cancel := context.WithCancel(context.Background())
	r.cancel, r.done = cancel, make(chan struct{})
	go func() {
		defer close(r.done)
		r.keepRunning(ctx)
	}()
}

func (r *runner) keepRunning(ctx context.Context) {
	pause := backoff.Backoff{Min: time.Second, Max: time.Minute}
	for {
		started := time.Now()
		err := recovering(func() error { return r.module.Run(ctx) })
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			err = errors.New("stopped by itself")
		}
		if time.Since(started) > pause.Max {
			pause.Reset()
		}
		logger := r.logger
		if panicked, ok := errors.AsType[panicError](err); ok {
			logger = logger.With("stack", string(panicked.stack))
		}
		logger.Error("Module failed and will be restarted", "err", err)
		r.failure.Store(new(err.Error()))
		if !pause.Wait(ctx) {
			return
		}
		r.failure.Store(nil)
		r.restarts.Add(1)
	}
}

// stop leaves behind a module that is stuck in a system call. Its context has ended, so it changes nothing if it wakes.
func (r *runner) stop() {
	const patience = 3 * time.Second
	r.cancel()
	select {
	case <-r.done:
	case <-time.After(patience):
		r.logger.Warn("Module does not stop, and is left behind", "waited", patience)
	}
}
