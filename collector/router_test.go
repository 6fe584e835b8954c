package collector_test

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// load makes a server a router that has loaded these of its models. Each has as many requests as its name has letters.
func load(t *testing.T, router *testbed.Engine, loaded ...string) {
	var items []string
	for _, model := range []string{"a", "org/b&c"} {
		status := map[bool]string{true: "loaded", false: "unloaded"}[slices.Contains(loaded, model)]
		items = append(items, fmt.Sprintf(`{"id": %q, "status": {"value": %q}}`, model, status))
	}
	router.Serve("/v1/models", `{"data": [`+strings.Join(items, ",")+`]}`)
	answer := func(w http.ResponseWriter, r *http.Request) {
		switch model := r.FormValue("model"); {
		case model == "" && r.URL.Path == "/props":
			fmt.Fprint(w, `{"role": "router", "model_alias": "llama-server", "build_info": "b9222"}`)
		case r.FormValue("autoload") != "false":
			t.Errorf("%s may load a model", r.URL)
		case !slices.Contains(loaded, model):
			http.Error(w, "model is not loaded", http.StatusBadRequest)
		case r.URL.Path == "/props":
			fmt.Fprintf(w, `{"is_sleeping": false, "model_alias": %q, "build_info": "b9222"}`, model)
		default:
			fmt.Fprintln(w, "llamacpp:requests_processing", len(model))
		}
	}
	router.Handle("/props", answer)
	router.Handle("/metrics", answer)
}

func TestARoutersLoadedModelsAreTargets(t *testing.T) {
	router := testbed.StartEngine(t, "", "")
	load(t, router, "a")
	f := start(t, at(t, "r", router.URL, func(t *collector.Target) { t.MaxRunningRequests = 4 }))
	page := f.scrape()
	check(t, page.Select(running, "model_instance_name=r/a", "model_name=a").Is(1), page.Select("gpustack:max_running_requests").Is(4),
		page.Select("inference_exporter_target_on_demand", "model_instance_name=r/a").Is(1), page.Select(up).Count(2))

	load(t, router, "org/b&c")
	page = f.scrape()
	check(t, page.Select(running).Is(7), page.Select(up).Count(2), page.Select(up, "model_instance_name=r").Is(1))

	f.SetTargets([]collector.Target{at(t, "r", router.URL), at(t, "mine", router.URL+"/metrics?model=org/b%26c")})
	check(t, f.scrape().Select(running).Is(7))

	f.SetTargets([]collector.Target{at(t, "r", router.URL)})
	router.Close()
	check(t, f.scrape().Select(up, "model_instance_name=r/org/b&c").Is(0))
}

func TestAnotherDefaultPortIsTriedWhileTheFirstRefuses(t *testing.T) {
	engine := testbed.StartEngine(t, busyPage, "")
	port := uint16(engine.Listener.Addr().(*net.TCPAddr).Port)
	f := start(t, at(t, "a", testbed.FreeAddress(t), func(t *collector.Target) { t.OtherPorts = []uint16{port} }))
	check(t, f.scrape().Select(running).Is(3))
}
