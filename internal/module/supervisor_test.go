package module_test

import (
	"context"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

type fake struct {
	name string
	run  func(context.Context) error
}

func (f fake) Name() string                       { return f.name }
func (f fake) Run(ctx context.Context) error      { return f.run(ctx) }
func (f fake) Status() module.Status              { return module.Status{State: module.OK} }
func (f fake) Collectors() []prometheus.Collector { return nil }
func (f fake) Routes() []module.Route {
	return []module.Route{{Pattern: "GET /" + f.name, Handler: testbed.Reply(http.StatusOK, "")}}
}

func apply(supervisor *module.Supervisor, sections ...module.Section) error {
	next, err := supervisor.Prepare(sections)
	if err == nil {
		supervisor.Switch(next, func() {})
	}
	synctest.Wait()
	return err
}

func TestAReloadRestartsOnlyWhatChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stopped testbed.Log
		section := func(name string, setting *string) module.Section {
			return module.NewSection(name, setting, func(setting *string) ([]module.Module, error) {
				if *setting == "bad" {
					return nil, errors.New("cannot build")
				}
				return []module.Module{fake{name, func(ctx context.Context) error {
					<-ctx.Done()
					_, err := stopped.Write([]byte(name + *setting + " "))
					return err
				}}}, nil
			})
		}
		supervisor := module.NewSupervisor(slog.New(slog.DiscardHandler))
		testbed.Must(t, apply(supervisor, section("a", new("1")), section("b", new("1")), section("c", new("1"))))
		if err := apply(supervisor, section("a", new("2")), section("b", new("bad"))); err == nil || stopped.String() != "" {
			t.Errorf("a bad reload gave %v and stopped %q", err, &stopped)
		}
		testbed.Must(t, apply(supervisor, section("a", new("1")), section("b", new("2")), section("c", nil)))
		for route, want := range map[string]int{"/a": http.StatusOK, "/b": http.StatusOK, "/c": http.StatusNotFound} {
			reply := httptest.NewRecorder()
			if supervisor.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, route, nil)); reply.Code != want {
				t.Errorf("%s: got %d, want %d", route, reply.Code, want)
			}
		}
		if supervisor.Stop(); stopped.String() != "c1 b1 b2 a1 " {
			t.Errorf("stopped in the order %q", &stopped)
		}
	})
}

func TestAModuleThatPanicsIsRestartedWithBackOff(t *testing.T) {
	discard := slog.New(slog.DiscardHandler)
	broken := func(context.Context) error { panic("broken") }
	brokenWatch := module.Watch{Follow: func(ctx context.Context, _, _ func()) error { return broken(ctx) }}
	for name, run := range map[string]func(context.Context) error{
		"in Run": broken,
		"in a refresh": func(ctx context.Context) error {
			return module.NewLoop(module.Task{Refresh: broken}, discard).Run(ctx)
		},
		"in a watch": func(ctx context.Context) error {
			schedule := module.Schedule{Interval: time.Hour, Watches: []module.Watch{brokenWatch}}
			return module.NewLoop(module.Task{Schedule: schedule, Refresh: func(context.Context) error { return nil }}, discard).Run(ctx)
		},
		"in a goroutine of its own": func(ctx context.Context) error {
			group := module.NewLimitedGroup(1)
			group.Go(func() error { return broken(ctx) })
			return group.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var log testbed.Log
				supervisor := module.NewSupervisor(slog.New(slog.NewTextHandler(&log, nil)))
				defer supervisor.Stop()
				testbed.Must(t, apply(supervisor, module.NewSection("a", new(0), func(*int) ([]module.Module, error) {
					return []module.Module{fake{"a", run}}, nil
				})))
				// The pauses are at most 1, 2, 4, 8 and 16 seconds, and at least three quarters of that.
				pass(20 * time.Second)
				testbed.Must(t, testbed.Gather(t, supervisor).Select("inference_exporter_module_restarts_total", "module=a").Is(4))
				testbed.Contains(t, log.String(), "panic: broken", "supervisor_test.go")
				for _, status := range supervisor.Statuses() {
					if status.State != module.Failing || status.Error != "panic: broken" {
						t.Errorf("got %+v", status)
					}
				}
			})
		})
	}
}

// A panic in a goroutine that was started in any other way would end the process.
func TestModulesStartGoroutinesOnlyThroughAGroup(t *testing.T) {
	files := token.NewFileSet()
	check := func(path string, _ fs.DirEntry, err error) error {
		isTest := strings.HasSuffix(path, "_test.go") || strings.HasSuffix(filepath.Dir(path), "test")
		if err != nil || filepath.Ext(path) != ".go" || isTest {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, 0)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if startsGoroutines(node) {
				t.Errorf("%s: use a module.Group", files.Position(node.Pos()))
			}
		}
		return nil
	}
	for _, folder := range []string{"discovery", "cleanup"} {
		testbed.Must(t, filepath.WalkDir(filepath.Join(testbed.Root(), "internal", folder), check))
	}
}

func startsGoroutines(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.GoStmt:
		return true
	case *ast.SelectorExpr:
		return node.Sel.Name == "WaitGroup" || node.Sel.Name == "AfterFunc"
	case *ast.ImportSpec:
		return strings.Contains(node.Path.Value, "errgroup")
	}
	return false
}

func TestAStuckModuleSaysSoAndDoesNotHoldUpAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log testbed.Log
		logger, unstuck := slog.New(slog.NewTextHandler(&log, nil)), make(chan struct{})
		defer close(unstuck)
		stuck := module.NewLoop(module.Task{Name: "stuck", Overdue: time.Minute, Refresh: func(context.Context) error {
			<-unstuck
			return nil
		}}, logger)
		supervisor := module.NewSupervisor(logger)
		testbed.Must(t, apply(supervisor, module.NewSection("stuck", new(1), func(*int) ([]module.Module, error) {
			return []module.Module{fake{"stuck", stuck.Run}}, nil
		})))
		pass(time.Minute + time.Second)
		if status := stuck.StatusWith(""); status.State != module.Failing || !strings.Contains(status.Error, "is probably stuck") {
			t.Errorf("the status is %+v", status)
		}
		testbed.Must(t, apply(supervisor))
		testbed.Contains(t, log.String(), "Module does not stop")
	})
}
