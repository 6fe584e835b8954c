package registration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/discoverytest"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	reapTimeout = 30 * time.Second
	gracePeriod = 5 * time.Minute
)

var loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}

type fixture struct {
	*discoverytest.Recorder
	t             *testing.T
	registry      *discovery.Module
	tokenFile     string
	routes        *http.ServeMux
	authorization string
	stop          func()
}

func start(t *testing.T, recorder *discoverytest.Recorder) *fixture {
	f := &fixture{Recorder: recorder, t: t, routes: http.NewServeMux(), authorization: "Bearer CANARY"}
	f.tokenFile = testbed.WriteFile(t, t.TempDir(), "token", "CANARY\r\n")
	settings := &config.Registration{TokenFile: f.tokenFile, ReapTimeout: reapTimeout, GracePeriod: gracePeriod, AllowedNetworks: loopback}
	var err error
	f.registry, err = New(settings, recorder.Env)
	testbed.Must(t, err)
	for _, route := range f.registry.Routes() {
		f.routes.Handle(route.Pattern, route.Handler)
	}
	f.stop = recorder.Start(t, f.registry)
	return f
}

// run gives a test a registry on a fake clock, and checks afterwards that no secret has shown.
func run(t *testing.T, test func(*testing.T, *fixture), static ...collector.Target) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, discoverytest.NewRecorder(t, static...))
		test(t, f)
		if shown := fmt.Sprint(&f.Log, f.registry.Status()); strings.Contains(shown, "CANARY") {
			t.Errorf("a secret shows in %s", shown)
		}
	})
}

func (f *fixture) call(method, path, body string, want int) string {
	f.t.Helper()
	request := httptest.NewRequest(method, "/api/v1/registrations/"+path, strings.NewReader(body))
	reply := httptest.NewRecorder()
	request.Header.Set("Authorization", f.authorization)
	f.routes.ServeHTTP(reply, request)
	if reply.Code != want || strings.Contains(reply.Body.String(), "CANARY") {
		f.t.Errorf("%s %.40s %.80s: got %d %s, want %d and no secret", method, path, body, reply.Code, reply.Body, want)
	}
	return reply.Body.String()
}

func (f *fixture) put(name string, port, want int) {
	f.t.Helper()
	f.call(http.MethodPut, name, fmt.Sprintf(`{"url": "http://me:CANARY@127.0.0.1:%d"}`, port), want)
}

func (f *fixture) ping(name string, want int) {
	f.t.Helper()
	f.call(http.MethodPost, name+"/ping", "", want)
}

func (f *fixture) wantCounts(tracked, afterTimeout, afterGrace float64) {
	f.t.Helper()
	page := testbed.Gather(f.t, f.registry.Collectors()...)
	testbed.Must(f.t, page.Select("inference_exporter_registrations_tracked").Is(tracked))
	testbed.Must(f.t, page.Select("inference_exporter_registrations_reaped_total", "reason=reap_timeout").Is(afterTimeout))
	testbed.Must(f.t, page.Select("inference_exporter_registrations_reaped_total", "reason=grace_period").Is(afterGrace))
}

func TestTheReapersTwoBudgets(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.put("loading", 1, http.StatusCreated)
		f.put("serving", 2, http.StatusCreated)
		f.ping("serving", http.StatusNoContent)

		discoverytest.Pass(reapTimeout - time.Millisecond)
		f.Want(t, "loading", "serving")
		f.wantCounts(2, 0, 0)
		discoverytest.Pass(time.Millisecond)
		f.Want(t, "loading")
		f.wantCounts(1, 1, 0)
		f.ping("serving", http.StatusNotFound)

		discoverytest.Pass(gracePeriod - reapTimeout - time.Millisecond)
		f.Want(t, "loading")
		discoverytest.Pass(time.Millisecond)
		f.Want(t)
		f.wantCounts(0, 1, 1)
	})
}

func TestPingsKeepAnInstance(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.put("a", 1, http.StatusCreated)
		discoverytest.Pass(gracePeriod - time.Second)
		before := f.Publications()
		for range 20 {
			f.ping("a", http.StatusNoContent)
			discoverytest.Pass(reapTimeout - time.Second)
		}
		f.Want(t, "a")
		if more := f.Publications() - before; more != 0 {
			t.Errorf("pings gave %d new lists", more)
		}
	})
}

func TestRegisteringAgainIsOnlyASignOfLife(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.put("a", 1, http.StatusCreated)
		f.ping("a", http.StatusNoContent)
		before := f.Publications()
		discoverytest.Pass(reapTimeout - time.Second)
		f.put("a", 1, http.StatusOK)
		discoverytest.Pass(reapTimeout - time.Second)
		if more := f.Publications() - before; more != 0 {
			t.Errorf("%d new lists", more)
		}
		discoverytest.Pass(time.Second)
		f.wantCounts(0, 1, 0)
	})
}

func TestOnlyAnotherEndpointIsANewInstance(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.put("a", 1, http.StatusCreated)
		f.ping("a", http.StatusNoContent)
		first := f.Targets()[0]
		const body = "\uFEFF" + `{"url": "127.0.0.1:1", "runtime": "vLLM", "version": 0.10, "labels": {"job_id": 42}}`
		f.call(http.MethodPut, "a", body, http.StatusOK)
		got := f.Targets()[0]
		text := fmt.Sprintln(got.Runtime, got.Version, got.Labels, got.AllowedNetworks)
		if text != "vLLM 0.10 {job_id=\"42\"} [127.0.0.0/8]\n" || got.Incarnation != first.Incarnation {
			t.Errorf("got %+v after %+v", got, first)
		}
		f.put("a", 2, http.StatusOK)
		discoverytest.Pass(gracePeriod - time.Second)
		f.Want(t, "a")
		if got := f.Targets()[0]; got.URL.Port() != "2" || got.Incarnation == first.Incarnation {
			t.Errorf("got %+v after %+v", got, first)
		}
	})
}

func TestTheNewestClaimToAPortWins(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.put("job-1", 1, http.StatusCreated)
		f.put("job-2", 1, http.StatusCreated)
		f.put("job-1", 1, http.StatusOK)
		f.Want(t, "job-2")
	})
}

func TestAnotherSourcesTargetCannotBeTakenOver(t *testing.T) {
	static := collector.Target{Name: "static", URL: &url.URL{Scheme: "http", Host: "localhost:1"}}
	run(t, func(t *testing.T, f *fixture) {
		f.put("static", 2, http.StatusConflict)
		f.put("other", 1, http.StatusConflict)
		f.put("mine", 2, http.StatusCreated)
		f.put("mine", 1, http.StatusConflict)
		f.call(http.MethodDelete, "static", "", http.StatusNoContent)
		f.ping("static", http.StatusNotFound)
		f.Want(t, "mine", "static")
	}, static)
}

func TestEveryRouteNeedsTheCurrentToken(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.put("a", 1, http.StatusCreated)
		testbed.Must(t, os.WriteFile(f.tokenFile, []byte("CANARY2"), 0o600))
		for _, f.authorization = range []string{"", "Bearer", "Bearer ", "CANARY2", "Basic CANARY2", "Bearer CANARY", "Bearer CANARY22"} {
			f.put("b", 2, http.StatusUnauthorized)
			f.ping("a", http.StatusUnauthorized)
			f.call(http.MethodDelete, "a", "", http.StatusUnauthorized)
		}
		f.authorization = "bearer CANARY2"
		f.ping("a", http.StatusNoContent)

		testbed.Must(t, os.Truncate(f.tokenFile, 0))
		f.authorization = "Bearer "
		f.put("b", 2, http.StatusServiceUnavailable)
		discoverytest.Pass(refreshInterval)
		if status := f.registry.Status(); status.State != module.Failing {
			t.Errorf("status: %+v", status)
		}
		f.Want(t, "a")
	})
}

func TestRefusalsNameTheCauseAndChangeNothing(t *testing.T) {
	with := func(keys string) string { return `{"url": "127.0.0.1:2", ` + keys + `}` }
	labels := func(count int) string {
		pairs := make([]string, count)
		for i := range pairs {
			pairs[i] = fmt.Sprintf(`"l%d": %q`, i, strings.Repeat("v", maxTextLength))
		}
		return with(`"labels": {` + strings.Join(pairs, ",") + `}`)
	}
	long := strings.Repeat("x", maxTextLength+1)
	run(t, func(t *testing.T, f *fixture) {
		f.call(http.MethodPut, "a", labels(maxLabels), http.StatusCreated)
		before := f.Publications()
		for _, test := range []struct {
			name, body string
			status     int
			want       string
		}{
			{"a", "", 400, "not JSON"},
			{"a", "url=http://me:CANARY@127.0.0.1", 400, "not JSON"},
			{"a", `"http://me:CANARY@127.0.0.1"`, 400, "expected keys and values"},
			{"a", "{}", 400, "url is missing"},
			{"a", with(`"label": {}`), 400, `unknown key "label"`},
			{"a", `{"url": "ftp://127.0.0.1/x"}`, 400, "http or https"},
			{"a", `{"url": "http://me:CANARY@127.0.0.1:port"}`, 400, "not a URL"},
			{"a", `{"url": "http://me:CANARY@192.0.2.1"}`, 403, "192.0.2.1 is outside registration.allowed_networks"},
			{"a", `{"url": "[::ffff:192.0.2.1]:80"}`, 403, "192.0.2.1 is outside"},
			{"a", with(`"labels": {"runtime": "x"}`), 400, "set by the exporter"},
			{"a", with(`"labels": {"__address__": "x"}`), 400, "not a valid label name"},
			{"a", with(`"labels": {"l": "` + long + `"}`), 400, "limit of 256 bytes"},
			{"a", with(`"version": "` + long + `"`), 400, "limit of 256 bytes"},
			{"a", labels(maxLabels + 1), 400, "limit of 32"},
			{"a", strings.Repeat(" ", maxBodySize) + "{}", 413, "limit of 16 KiB"},
			{long + long, labels(1), 400, "limit of 512 bytes"},
			{"a%0Ab", labels(1), 400, "control characters"},
		} {
			if got := f.call(http.MethodPut, test.name, test.body, test.status); !strings.Contains(got, test.want) {
				t.Errorf("%.80s: got %q, want %q", test.body, got, test.want)
			}
		}
		if f.Publications() != before {
			t.Error("a refused call changed the targets")
		}
	})
}

func TestAFloodIsBatchedAndBounded(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		before := f.Publications()
		for i := range maxRegistrations {
			f.put(fmt.Sprint(i), i+1, http.StatusCreated)
		}
		f.put("one-more", 65535, http.StatusTooManyRequests)
		f.put("0", 1, http.StatusOK)
		discoverytest.Pass(refreshInterval)
		if targets, lists := len(f.Targets()), f.Publications()-before; targets != maxRegistrations || lists != maxImmediate+1 {
			t.Errorf("%d targets in %d lists", targets, lists)
		}
		discoverytest.Pass(gracePeriod)
		f.wantCounts(0, 0, maxRegistrations)
	})
}

func TestCallsForOneNameApplyInOrder(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		var launchers sync.WaitGroup
		for i, name := range []string{"a", "b", "c", "d"} {
			launchers.Go(func() {
				for round := range 50 {
					f.put(name, 1+i*100+round, http.StatusCreated)
					f.ping(name, http.StatusNoContent)
					f.call(http.MethodDelete, name, "", http.StatusNoContent)
					f.ping(name, http.StatusNotFound)
					for _, found := range f.Targets() {
						if found.Name == name {
							t.Errorf("%s is a target after its deletion", name)
						}
					}
				}
			})
		}
		launchers.Wait()
		f.wantCounts(0, 0, 0)
	})
}

func TestAReplacedRegistryLeavesNothingBehind(t *testing.T) {
	run(t, func(t *testing.T, old *fixture) {
		old.put("a", 1, http.StatusCreated)
		old.stop()
		next := start(t, old.Recorder)
		old.put("late", 2, http.StatusCreated)
		next.Want(t)
		next.ping("a", http.StatusNotFound)
	})
}

func FuzzParse(f *testing.F) {
	f.Add(`{"url": "http://127.0.0.1:8000/metrics", "runtime": "vLLM", "version": "1", "labels": {"a": "b"}}`)
	f.Fuzz(func(t *testing.T, body string) {
		parsed, err := parse("a", []byte(body), loopback)
		if err != nil {
			return
		}
		if ip, err := netip.ParseAddr(parsed.URL.Hostname()); err == nil && !ip.IsLoopback() {
			t.Errorf("accepted %s", parsed.URL)
		}
		for name, value := range parsed.Labels {
			testbed.Must(t, naming.CheckLabel(name, value))
		}
	})
}
