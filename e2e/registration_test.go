//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// registrar is an exporter that takes registrations, with the token CANARY.
type registrar struct {
	*testbed.Exporter
	client *http.Client
}

func startRegistrar(t *testing.T, settings string, flags ...string) registrar {
	t.Helper()
	dir := t.TempDir()
	testbed.WriteFile(t, dir, "token.txt", "CANARY\n")
	config := testbed.WriteFile(t, dir, "config.yml", "registration: {token_file: token.txt, "+settings+"}")
	client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{}}
	r := registrar{testbed.StartExporter(t, append(flags, "--config.file", config)...), client}
	t.Cleanup(r.client.CloseIdleConnections)
	return r
}

func (r registrar) call(t *testing.T, method, path, body string, want int) {
	t.Helper()
	request, err := http.NewRequest(method, r.URL("/api/v1/registrations/"+path), strings.NewReader(body))
	testbed.Must(t, err)
	request.Header.Set("Authorization", "Bearer CANARY")
	response, err := r.client.Do(request)
	testbed.Must(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != want || strings.Contains(string(reply), "CANARY") {
		t.Fatalf("%s %s: got %d %s, %v; want %d and no secret", method, path, response.StatusCode, reply, err, want)
	}
}

func (r registrar) register(t *testing.T, name, url string, want int) {
	t.Helper()
	r.call(t, http.MethodPut, name, fmt.Sprintf(`{"url": %q}`, url), want)
}

func TestRegistrationByTheDocumentedCommands(t *testing.T) {
	t.Parallel()
	engine := testbed.ServeOn(t, "127.0.0.1", testbed.MarkedEngine("/metrics", 3))
	exporter := startRegistrar(t, "reap_timeout: 5m", "--log.level=debug")
	script := strings.NewReplacer("\\\n", "", "localhost:10152", exporter.Address, "127.0.0.1:8000", engine).
		Replace(docExample(t, "discovery.md", "curl"))
	lines := slices.DeleteFunc(strings.Split(script, "\n"), func(line string) bool { return !strings.HasPrefix(line, "curl") })
	if len(lines) != 3 {
		t.Fatalf("want three curl lines, got %q", lines)
	}
	register, ping, deregister := lines[0], lines[1], lines[2]
	run := func(line, token, wantError string) {
		t.Helper()
		cmd := exec.Command("sh", "-c", line)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TOKEN=" + token}
		if output, err := cmd.CombinedOutput(); (err != nil) != (wantError != "") || !strings.Contains(string(output), wantError) {
			t.Fatalf("%s: %v: %s", line, err, output)
		}
	}

	run(register, "wrong", "401")
	run(ping, "CANARY", "404")
	run(register, "CANARY", "")
	run(register, "CANARY", "")
	run(ping, "CANARY", "")
	page := exporter.AwaitTargets(t, "qwen-0")
	testbed.Must(t, page.Select("gpustack:num_requests_running", "model_name=qwen3").Is(3))
	testbed.Must(t, page.Select("inference_exporter_registrations_tracked").Is(1))
	run(deregister, "CANARY", "")
	testbed.Must(t, exporter.Scrape(t).Select("inference_exporter_target_up").Count(0))
	exporter.MustHide(t, "CANARY")
}

func TestRegistrationRoutesExistOnlyWhenConfigured(t *testing.T) {
	t.Parallel()
	registrar{testbed.StartExporter(t), testbed.Client}.register(t, "a", "127.0.0.1:1", http.StatusNotFound)
}

func TestRegistrationCannotTakeOverAStaticTarget(t *testing.T) {
	t.Parallel()
	static := testbed.ServeOn(t, "127.0.0.1", testbed.MarkedEngine("/metrics", 1))
	other := testbed.ServeOn(t, "127.0.0.1", testbed.MarkedEngine("/metrics", 2))
	exporter := startRegistrar(t, "", "--target", "static="+static)
	exporter.register(t, "static", other, http.StatusConflict)
	exporter.register(t, "other", static, http.StatusConflict)
	exporter.register(t, "jobs%2F7", other, http.StatusCreated)
	testbed.Must(t, exporter.AwaitTargets(t, "jobs/7", "static").Select("gpustack:num_requests_running", "model_instance_name=static").Is(1))
}

func TestRegistrationReachesOnlyAllowedNetworks(t *testing.T) {
	t.Parallel()
	// The forbidden address is 127.0.0.1, so that a host name leads to it too.
	var trespasses, probes atomic.Int64
	forbidden := testbed.ServeOn(t, "127.0.0.1", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		trespasses.Add(1)
		testbed.MarkedEngine("/metrics", 1).ServeHTTP(w, r)
	}))
	_, forbiddenPort, err := net.SplitHostPort(forbidden)
	testbed.Must(t, err)
	redirect := func(to string) string {
		return testbed.ServeOn(t, "127.0.0.2", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "http://"+to+r.URL.Path, http.StatusTemporaryRedirect)
		}))
	}
	probeRedirected := http.NewServeMux()
	probeRedirected.Handle("/", testbed.MarkedEngine("/metrics", 3))
	probeRedirected.HandleFunc("/version", func(w http.ResponseWriter, r *http.Request) {
		probes.Add(1)
		http.Redirect(w, r, "http://"+forbidden+"/version", http.StatusFound)
	})

	exporter := startRegistrar(t, "allowed_networks: [127.0.0.2/32]", "--log.level=debug")
	exporter.register(t, "literal", "me:CANARY@"+forbidden, http.StatusForbidden)
	exporter.register(t, "by-name", "me:CANARY@localhost:"+forbiddenPort+"?key=CANARY", http.StatusCreated)
	exporter.register(t, "redirected-out", redirect(forbidden), http.StatusCreated)
	exporter.register(t, "redirected-within", redirect(testbed.ServeOn(t, "127.0.0.2", testbed.MarkedEngine("/metrics", 2))), http.StatusCreated)
	exporter.register(t, "probe-redirected-out", testbed.ServeOn(t, "127.0.0.2", probeRedirected), http.StatusCreated)

	page := exporter.AwaitTargets(t, "by-name", "probe-redirected-out", "redirected-out", "redirected-within")
	for name, up := range map[string]float64{"by-name": 0, "probe-redirected-out": 1, "redirected-out": 0, "redirected-within": 1} {
		testbed.Must(t, page.Select("inference_exporter_target_up", "model_instance_name="+name).Is(up))
	}
	testbed.Eventually(t, time.Minute, func() error {
		if exporter.Scrape(t); probes.Load() == 0 {
			return errors.New("the version has not been probed")
		}
		return nil
	})
	exporter.AwaitText(t, "/api/v1/status", "allowed_networks")
	exporter.MustHide(t, "CANARY")
	if got := trespasses.Load(); got != 0 {
		t.Errorf("%d requests reached the forbidden address", got)
	}
}

func TestRegistrationCyclesLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	const batch, warmUp, cycles = 250, 1000, 10_000
	engine := testbed.ServeOn(t, "127.0.0.1", testbed.MarkedEngine("/metrics", 1))
	exporter := startRegistrar(t, "reap_timeout: 1ms, grace_period: 10m")

	done := 0
	run := func(count int) {
		for range count / batch {
			for i := done; i < done+batch; i++ {
				exporter.call(t, http.MethodPut, fmt.Sprint("job-", i),
					fmt.Sprintf(`{"url": "%s/metrics?job=%d", "labels": {"job_id": %[2]d}}`, engine, i), http.StatusCreated)
			}
			testbed.Eventually(t, time.Minute, func() error { return exporter.Scrape(t).Select("gpustack:num_requests_running").Count(batch) })
			for i := done; i < done+batch; i++ {
				exporter.call(t, http.MethodPost, fmt.Sprint("job-", i, "/ping"), "", http.StatusNoContent)
			}
			done += batch
			testbed.Eventually(t, time.Minute, func() error {
				return exporter.Scrape(t).Select("inference_exporter_registrations_reaped_total", "reason=reap_timeout").Is(float64(done))
			})
		}
		exporter.AwaitTargets(t)
	}
	// The heap may grow by 100 bytes a cycle, far less than any state of a target.
	slack := map[string]float64{"go_memstats_heap_alloc_bytes": 100 * cycles, "go_goroutines": 10, "process_open_fds": 10}
	// The least of many readings is one from just after a garbage collection.
	least := func() map[string]float64 {
		readings := map[string][]float64{}
		for range 100 {
			page := exporter.Scrape(t)
			for name := range slack {
				testbed.Must(t, page.Select(name).Count(1))
				readings[name] = append(readings[name], page.Select(name).Sum())
			}
		}
		least := map[string]float64{}
		for name, values := range readings {
			least[name] = slices.Min(values)
		}
		return least
	}

	run(warmUp)
	before := least()
	run(cycles)
	testbed.Eventually(t, 30*time.Second, func() error {
		after := least()
		for name, allowed := range slack {
			if after[name] > before[name]+allowed {
				return fmt.Errorf("%s grew from %.0f to %.0f", name, before[name], after[name])
			}
		}
		t.Logf("before %v, after %v", before, after)
		return nil
	})
	if before["go_goroutines"] >= batch || before["process_open_fds"] >= batch {
		t.Errorf("the warm-up's targets were not let go: %v", before)
	}
}
