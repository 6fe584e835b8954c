package gpustack

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func (r *rig) awaitBackend(want Backend) {
	r.t.Helper()
	r.eventually(func() error {
		backends := r.backends.Backends()
		if !slices.ContainsFunc(backends, func(b Backend) bool { return reflect.DeepEqual(b, want) }) {
			return fmt.Errorf("got %+v, want %+v among them", backends, want)
		}
		return nil
	})
}

func TestBackendsFollowTheServer(t *testing.T) {
	t.Parallel()
	const shipped = gpustacktest.ShippedVersion
	r := newRig(t, gpustacktest.V22)
	r.PutBackend(gpustacktest.Backend{ID: 1, Name: "vLLM", BuiltIn: true, Versions: []string{"a", "b"}})
	r.PutBackend(gpustacktest.Backend{ID: 5, Name: "one-custom", DefaultVersion: "v1", Versions: []string{"v1"}})
	r.PutBackend(gpustacktest.Backend{ID: 6, Name: "two-custom"})
	r.start()
	r.awaitBackend(Backend{Name: "vLLM", BuiltIn: true, DefaultVersion: shipped, Versions: []string{shipped, "a", "b"}})
	page := testbed.Gather(t, r.modules["gpustack_backends"].Collectors()...)
	testbed.Must(t, page.Count(6))
	testbed.Must(t, page.Select("inference_exporter_backend_info", "backend=one-custom", "built_in=false", "default_version=v1").Is(1))

	r.PutBackend(gpustacktest.Backend{ID: 1, Name: "vLLM", BuiltIn: true, Versions: []string{"b"}})
	r.awaitBackend(Backend{Name: "vLLM", BuiltIn: true, DefaultVersion: shipped, Versions: []string{shipped, "b"}})

	r.PutBackend(gpustacktest.Backend{ID: 7, Name: "vLLM", Owner: 3, Versions: []string{"b", "c"}})
	r.PutBackend(gpustacktest.Backend{ID: 8, Name: "SGLang", Owner: 3, DefaultVersion: "own", Versions: []string{"own"}})
	r.awaitBackend(Backend{Name: "vLLM", BuiltIn: true, DefaultVersion: shipped, Versions: []string{shipped, "b", "c"}})
	r.awaitBackend(Backend{Name: "SGLang", BuiltIn: true, DefaultVersion: "own", Versions: []string{shipped, "own"}})

	r.Delete(gpustacktest.Backends, 5)
	r.awaitStatus("gpustack_backends", module.OK, "has 5 ")

	r.Break(gpustacktest.Backends+"/all", gpustacktest.Body("null"))
	r.Stop()
	r.Delete(gpustacktest.Backends, 6)
	r.Restart()
	r.awaitStatus("gpustack_backends", module.Failing, "has 5 ")
	r.Heal()
	r.awaitStatus("gpustack_backends", module.OK, "has 4 ")
}

func TestBuiltInBackends(t *testing.T) {
	server := gpustacktest.Start(t, gpustacktest.V22)
	server.PutBackend(gpustacktest.Backend{ID: 5, Name: "Next", BuiltIn: true})
	server.PutBackend(gpustacktest.Backend{ID: 6, Name: "Community"})
	cache := newSource(t, server).backends
	builtIn := func() []string {
		names := []string{"vLLM", "Next", "Community", "Custom", ""}
		return slices.DeleteFunc(names, func(name string) bool { return !cache.isBuiltIn(name) })
	}

	server.Break("/", gpustacktest.Status(http.StatusBadGateway))
	testbed.Contains(t, fmt.Sprint(cache.load(t.Context())), "502")
	if got := builtIn(); !slices.Equal(got, []string{"vLLM"}) {
		t.Errorf("before loading, got %q", got)
	}
	server.Heal()
	testbed.Must(t, cache.load(t.Context()))
	if got := builtIn(); !slices.Equal(got, []string{"vLLM", "Next"}) {
		t.Errorf("got %q", got)
	}
}
