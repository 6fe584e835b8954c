package app_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/inference-exporter/inference_exporter/internal/app"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const running = "gpustack:num_requests_running"

// exporter is an App in this process, with one config file and one mappings file in a folder of its own.
type exporter struct {
	*app.App
	t      *testing.T
	dir    string
	log    testbed.Log
	routes http.Handler
}

func newExporter(t *testing.T) *exporter {
	e := &exporter{t: t, dir: t.TempDir()}
	e.write("config.yml", "")
	e.write("mappings.yml", "")
	return e
}

func (e *exporter) write(name, content string) string {
	return testbed.WriteFile(e.t, e.dir, name, content)
}

func (e *exporter) load() {
	var err error
	e.App, err = app.New(app.Options{
		Inputs: app.Inputs{
			ConfigFile:     e.dir + "/config.yml",
			MappingsFiles:  []string{e.dir + "/mappings.yml"},
			MappingOptions: mapping.Options{Prefix: mapping.DefaultPrefix},
		},
		Logger: slog.New(slog.NewTextHandler(&e.log, nil)),
	})
	testbed.Must(e.t, err)
	e.t.Cleanup(e.Stop)
}

func (e *exporter) start(config string) {
	e.write("config.yml", config)
	e.load()
	e.Start()
	var err error
	e.routes, err = e.Handler(app.WebOptions{EnableLifecycle: true})
	testbed.Must(e.t, err)
}

// request has the token that the tests give to registrations.
func (e *exporter) request(method, route, body string) (status int, reply string) {
	request, recorder := httptest.NewRequest(method, route, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer token")
	e.routes.ServeHTTP(recorder, request)
	return recorder.Code, recorder.Body.String()
}

// expect may be called from any goroutine.
func (e *exporter) expect(want int, method, route, body string) string {
	e.t.Helper()
	status, reply := e.request(method, route, body)
	if status != want {
		e.t.Errorf("%s %s: got %d %.300s, want %d", method, route, status, reply, want)
	}
	return reply
}

func (e *exporter) get(route string) string {
	e.t.Helper()
	return e.expect(http.StatusOK, http.MethodGet, route, "")
}

func (e *exporter) scrape() testbed.Page { return testbed.ParsePage(e.t, e.get("/metrics")) }

func (e *exporter) eventually(check func() error) {
	e.t.Helper()
	testbed.Eventually(e.t, time.Minute, check)
}

// startEngine returns the address of an engine that has this many requests running.
func startEngine(t *testing.T, mark int) string {
	return testbed.ServeOn(t, "127.0.0.1", testbed.MarkedEngine("/metrics", mark))
}
