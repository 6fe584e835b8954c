package app_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestAnAppScrapesWithNoWebServer(t *testing.T) {
	e := newExporter(t)
	e.write("targets.yml", fmt.Sprintf("- targets: [%s]", startEngine(t, 7)))
	e.write("config.yml", "file_sd: {files: [targets.yml]}")
	e.load()
	e.Start()
	testbed.Must(t, e.Targets().AwaitComplete(t.Context()))
	testbed.Must(t, testbed.Gather(t, e.Collector()).Select(running).Is(7))
}

func TestAReloadRefusesAFileThatHasBecomeEmpty(t *testing.T) {
	for _, file := range []string{"config.yml", "mappings.yml"} {
		for name, empty := range map[string]string{"no bytes": "", "a BOM and a blank line": "\uFEFF\r\n", "its first comment": "# Managed by"} {
			t.Run(file+" with "+name, func(t *testing.T) {
				e := newExporter(t)
				e.write("mappings.yml", "runtimes: [{name: mine}]")
				e.start(fmt.Sprintf("targets: [{url: %q}]", startEngine(t, 1)))

				e.write(file, empty)
				testbed.Contains(t, e.expect(http.StatusInternalServerError, http.MethodPost, "/-/reload", ""), file+" is empty", "{}")
				page := e.scrape()
				testbed.Must(t, page.Select(running).Is(1))
				testbed.Must(t, page.Select("inference_exporter_config_last_reload_successful").Is(0))
				testbed.Contains(t, e.get("/api/v1/status"), `"mine"`)

				e.write(file, "{}")
				testbed.Must(t, e.Reload())
				if hasTarget := len(e.scrape().Select(running)) > 0; hasTarget == (file == "config.yml") {
					t.Errorf("after {}, the target is there: %t", hasTarget)
				}
			})
		}
	}
}

func TestFilesThatWereEmptyFromTheStartMayStaySo(t *testing.T) {
	e := newExporter(t)
	e.start("")
	testbed.Must(t, e.Reload())
}

// Its worth is in what the race detector finds.
func TestReloadsScrapesAndServerMappingsAtOnce(t *testing.T) {
	server := gpustacktest.Start(t, gpustacktest.V22)
	server.PutModel(gpustacktest.Model{ID: 1, Backend: "vLLM"})
	server.PutInstance(gpustacktest.Instance{
		ID: 1, Name: "instance", ModelID: 1, WorkerID: 1,
		WorkerIP: "127.0.0.1", Port: int(netip.MustParseAddrPort(startEngine(t, 2)).Port()),
	})
	e, static, registered := newExporter(t), startEngine(t, 1), startEngine(t, 4)
	e.write("token", "token")
	e.write("targets.yml", fmt.Sprintf("- targets: [%s]", startEngine(t, 3)))
	// Each round changes every section, so that its modules are replaced and the server's mappings are fetched anew.
	config := func(round int) string {
		return fmt.Sprintf(`
targets: [{name: static, url: %q}]
gpustack: {url: %q, token_file: %q, mappings: %s}
file_sd: {files: [targets.yml, none-%d.yml]}
registration: {token_file: token, grace_period: %[5]d1m}
`, static, server.URL, server.TokenFile, []string{"overlay", "replace"}[round%2], round)
	}
	awaitServerMappings := func(mode string) {
		e.eventually(func() error {
			if layers := e.Mappings().Layers(); !strings.Contains(fmt.Sprint(layers), mode) {
				return fmt.Errorf("the layers are %q", layers)
			}
			return nil
		})
	}
	e.start(config(0))
	testbed.Must(t, e.Targets().AwaitComplete(t.Context()))

	var clients sync.WaitGroup
	done := make(chan struct{})
	repeat := func(request func()) {
		clients.Go(func() {
			for {
				select {
				case <-done:
					return
				case <-time.After(5 * time.Millisecond):
					request()
				}
			}
		})
	}
	defer clients.Wait()
	defer close(done)
	for _, route := range []string{"/metrics/raw", "/metrics?target=static", "/", "/api/v1/status", "/explain?target=static", "/sd"} {
		repeat(func() { e.get(route) })
	}
	repeat(func() { e.request(http.MethodPost, "/-/reload", "") }) // It may meet a file that is being written.
	repeat(func() { e.request(http.MethodPut, "/api/v1/registrations/r", fmt.Sprintf(`{"url": %q}`, registered)) })
	repeat(func() {
		page, err := testbed.ReadPage(e.get("/metrics"))
		// Only the registration goes with its module.
		if sum := page.Select(running).Sum(); err != nil || (sum != 1+2+3 && sum != 1+2+3+4) {
			t.Errorf("a reload cost a scrape some of its targets: %v, %v", page.Select(running), err)
		}
	})
	for round := 1; round <= 10; round++ {
		e.write("config.yml", config(round))
		testbed.Must(t, e.Reload())
		awaitServerMappings([]string{"overlay", "replace"}[round%2])
	}
}
