package app_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const fileSD = "file_sd: {files: [targets.yml]}\n"

func TestANewcomerInAGroupDoesNotTakeOverItsSeries(t *testing.T) {
	e, old, newcomer := newExporter(t), startEngine(t, 1000), startEngine(t, 9_000_000)
	const group = "- {targets: [%s], labels: {model_instance_name: qwen}}"
	e.write("targets.yml", fmt.Sprintf(group, old))
	e.start(fileSD)
	testbed.Must(t, e.Targets().AwaitComplete(t.Context()))
	e.write("targets.yml", fmt.Sprintf(group, newcomer+", "+old))
	e.eventually(func() error { return e.scrape().Select(running, "model_instance_name=qwen@"+newcomer).Is(9_000_000) })
	testbed.Must(t, e.scrape().Select(running, "model_instance_name=qwen").Is(1000))
}

func TestSDIsNeverPartialAfterAStart(t *testing.T) {
	server := gpustacktest.Start(t, gpustacktest.V22)
	server.PutModel(gpustacktest.Model{ID: 1, Backend: "vLLM"})
	// Nothing is scraped, so nothing is sent to these addresses.
	server.PutInstance(gpustacktest.Instance{ID: 1, Name: "instance", ModelID: 1, WorkerID: 1, WorkerIP: "127.0.0.1", Port: 1})
	answer := make(chan struct{})
	server.Break(gpustacktest.Instances, func(w http.ResponseWriter, r *http.Request, healthy http.Handler) {
		select {
		case <-answer:
			healthy.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
	e := newExporter(t)
	e.write("targets.yml", "- {targets: [127.0.0.1:2], labels: {model_instance_name: from-a-file}}")
	e.start(fileSD + fmt.Sprintf("gpustack: {url: %q, token_file: %q}", server.URL, server.TokenFile))

	testbed.Contains(t, e.expect(http.StatusServiceUnavailable, http.MethodGet, "/sd", ""), "gpustack discovery has not answered")
	close(answer)
	e.eventually(func() error {
		status, reply := e.request(http.MethodGet, "/sd", "")
		if status != http.StatusOK {
			return fmt.Errorf("got %d %s", status, reply)
		}
		testbed.Contains(t, reply, `"instance"`, `"from-a-file"`)
		return nil
	})
}

func (e *exporter) warnings() []module.Note {
	var status struct{ Modules []module.Status }
	testbed.Must(e.t, json.Unmarshal([]byte(e.get("/api/v1/status")), &status))
	var warnings []module.Note
	for _, m := range status.Modules {
		warnings = append(warnings, m.Warnings...)
	}
	return warnings
}

func TestAnUnknownRuntimeIsToldUntilTheMappingsHaveIt(t *testing.T) {
	e := newExporter(t)
	e.write("token", "token")
	e.write("targets.yml", fmt.Sprintf("- {targets: [%s], labels: {model_instance_name: listed, runtime: mine}}", startEngine(t, 1)))
	e.start(fileSD + "registration: {token_file: token}")
	testbed.Must(t, e.Targets().AwaitComplete(t.Context()))
	e.expect(http.StatusCreated, http.MethodPut, "/api/v1/registrations/registered",
		fmt.Sprintf(`{"url": %q, "runtime": "mine"}`, startEngine(t, 2)))
	awaitWarnings := func(want int) {
		e.eventually(func() error {
			if warnings := e.warnings(); len(warnings) != want || strings.Count(e.log.String(), "unknown runtime") != 2 {
				return fmt.Errorf("got the warnings %v, want %d, and each logged once:\n%s", warnings, want, &e.log)
			}
			return nil
		})
	}

	awaitWarnings(2)
	testbed.Contains(t, e.get("/"), "<th>listed</th>", "<th>registered</th>", "unknown runtime &#34;mine&#34;")
	testbed.Must(t, e.scrape().Select(running, "runtime=vLLM").Count(2))
	e.write("mappings.yml", "runtimes: [{name: mine}]")
	testbed.Must(t, e.Reload())
	awaitWarnings(0)
}

func TestCheckReadsFileSDFiles(t *testing.T) {
	for name, test := range map[string]struct{ content, wantErr, wantLog string }{
		"good":               {content: "- targets: [a:1]"},
		"broken":             {content: "- targets: [a:1]\n  label: {}", wantErr: `targets.yml:2: [0]: unknown key "label"`},
		"a dotted label":     {content: "- {targets: [a:1], labels: {a.b: c}}", wantLog: "not a valid label name"},
		"a bad address":      {content: "- targets: [a:x]", wantLog: "not a URL"},
		"an unknown runtime": {content: "- {targets: [a:1], labels: {runtime: vlm}}", wantLog: "unknown runtime"},
		"not written yet":    {wantLog: "no file matches"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newExporter(t)
			if test.content != "" {
				e.write("targets.yml", test.content)
			}
			e.write("config.yml", fileSD)
			e.load()
			if err := e.Check(t.Context()); (err != nil) != (test.wantErr != "") || !strings.Contains(fmt.Sprint(err), test.wantErr) {
				t.Errorf("got the error %v, want %q", err, test.wantErr)
			}
			if log := e.log.String(); strings.Contains(log, "WARN") != (test.wantLog != "") || !strings.Contains(log, test.wantLog) {
				t.Errorf("got the log %q, want %q", log, test.wantLog)
			}
		})
	}
}

func TestTheStatusKeepsItsKeysForBackendsAndOrphans(t *testing.T) {
	server, daemon := gpustacktest.Start(t, gpustacktest.V22), testbed.StartEngine(t, "", "")
	daemon.Handle("/_ping", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Api-Version", "1.41") })
	daemon.Serve("/v1.41/containers/json", "[]")
	daemon.Serve("/v1.41/volumes", `{"Volumes": [{"Name": "lost-data", "Labels": {"runtime.gpustack.ai/workload": "lost"}}]}`)
	e := newExporter(t)
	e.start(fmt.Sprintf("gpustack: {url: %q, token_file: %q}\ncleanup: {docker: {host: 'tcp://%s'}}",
		server.URL, server.TokenFile, daemon.Listener.Addr()))
	e.eventually(func() error {
		var status struct {
			Modules []struct {
				Name              string
				Backends, Orphans []struct{ Name string }
			}
		}
		testbed.Must(t, json.Unmarshal([]byte(e.get("/api/v1/status")), &status))
		got := fmt.Sprint(status.Modules)
		if !strings.Contains(got, "{gpustack_backends [{MindIE} {SGLang}") || !strings.Contains(got, "{cleanup [] [{lost}]}") {
			return fmt.Errorf("got the modules %s", got)
		}
		return nil
	})
	testbed.Contains(t, e.get("/"), "<th>lost</th>", "<th>MindIE</th>")
}
