package module_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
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

func apply(supervisor *module.Supervisor, specs ...module.Spec) error {
	next, err := supervisor.Prepare(specs)
	if err == nil {
		supervisor.Switch(next, func() {})
	}
	synctest.Wait()
	return err
}

func TestAReloadRestartsOnlyWhatChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stopped testbed.Log
		spec := func(name, setting string) module.Spec {
			return module.NewSpec(name, setting, func(string) ([]module.Module, error) {
				if setting == "bad" {
					return nil, errors.New("cannot build")
				}
				return []module.Module{fake{name, func(ctx context.Context) error {
					<-ctx.Done()
					_, err := stopped.Write([]byte(name + setting + " "))
					return err
				}}}, nil
			})
		}
		supervisor := module.NewSupervisor(slog.New(slog.DiscardHandler))
		testbed.Must(t, apply(supervisor, spec("a", "1"), spec("b", "1"), spec("c", "1")))
		if err := apply(supervisor, spec("a", "2"), spec("b", "bad")); err == nil || stopped.String() != "" {
			t.Errorf("a bad reload gave %v and stopped %q", err, &stopped)
		}
		testbed.Must(t, apply(supervisor, spec("a", "1"), spec("b", "2")))
		for route, want := range map[string]int{"/a": http.StatusOK, "/b": http.StatusOK, "/c": http.StatusNotFound} {
			reply := httptest.NewRecorder()
			if supervisor.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, route, nil)); reply.Code != want {
				t.Errorf("%s: %d", route, reply.Code)
			}
		}
		if supervisor.Stop(); stopped.String() != "c1 b1 b2 a1 " {
			t.Errorf("stopped in the order %q", &stopped)
		}
	})
}

func TestAFailingModuleIsRestartedWithBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		supervisor := module.NewSupervisor(slog.New(slog.DiscardHandler))
		defer supervisor.Stop()
		testbed.Must(t, apply(supervisor, module.NewSpec("a", 0, func(int) ([]module.Module, error) {
			return []module.Module{fake{"a", func(context.Context) error { panic("broken") }}}, nil
		})))
		// The pauses are at most 1, 2, 4, 8 and 16 seconds, and at least three quarters of that.
		time.Sleep(20 * time.Second)
		synctest.Wait()
		testbed.Must(t, testbed.Gather(t, supervisor).Select("inference_exporter_module_restarts_total", "module=a").Is(4))
		if status := supervisor.Status()[0]; status.State != module.Failing || !strings.Contains(status.Error, "broken") {
			t.Errorf("got %+v", status)
		}
	})
}
