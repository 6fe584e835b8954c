package cleanup

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// rig is a cleaner with the real client, the fake server, a machine in memory, and a clock that moves a minute a pass.
type rig struct {
	*Cleaner
	t         *testing.T
	server    *gpustacktest.Server
	log       testbed.Log
	uptime    time.Duration
	resources []resource
	hostName  string
	stuck     string
	removed   []string
	// onList runs in each observation, before the server's lists are read.
	onList func()
}

func newRig(t *testing.T, mode config.CleanupMode, resources ...resource) *rig {
	r := &rig{t: t, server: gpustacktest.Start(t, gpustacktest.V22), resources: resources, hostName: "worker-1", onList: func() {}}
	client, err := gpustack.NewClient(r.server.Settings())
	testbed.Must(t, err)
	t.Cleanup(client.Close)
	settings := &config.Cleanup{Mode: mode, GracePeriod: 2 * time.Minute, BenchmarkGracePeriod: 2 * time.Minute, MaxDeletions: 2}
	clock := func() instant { return instant{time.Unix(1000, 0).Add(r.uptime), r.uptime} }
	deps := dependencies{server: client, serverURL: r.server.URL, platform: r, guard: &WorkerGuard{}, clock: clock}
	r.Cleaner = newCleaner(settings, deps, slog.New(slog.NewTextHandler(&r.log, nil)))
	return r
}

func (r *rig) machine(context.Context) (machine, error) { return machine{name: r.hostName}, nil }
func (r *rig) close()                                   {}

func (r *rig) list(context.Context) ([]resource, error) {
	r.onList()
	return slices.Clone(r.resources), nil
}

func (r *rig) remove(_ context.Context, w workload) error {
	for _, p := range w {
		if p.name == r.stuck {
			return errInjected
		}
		r.removed = append(r.removed, p.name)
		r.resources = slices.DeleteFunc(r.resources, func(other resource) bool { return other.id == p.id })
	}
	return nil
}

// expect runs passes and checks what they removed.
func (r *rig) expect(passes int, want string) {
	r.t.Helper()
	r.removed = nil
	for range passes {
		r.uptime += time.Minute
		r.RefreshNow(r.t.Context())
	}
	if got := strings.Join(r.removed, " "); got != want {
		r.t.Fatalf("removed %q, want %q\n%s", got, want, &r.log)
	}
}

func (r *rig) metric(name string, labels ...string) testbed.Page {
	return testbed.Gather(r.t, r.Collectors()...).Select("inference_exporter_cleanup_"+name, labels...)
}

func born(second int64) func(*resource) {
	return func(p *resource) { p.created = time.Unix(second, 0) }
}

func TestReportModeTellsOnceAndDeletesNothing(t *testing.T) {
	r := newRig(t, config.CleanupReport, newResource("lost", runContainer))
	testbed.Must(t, r.metric("orphans").Count(0))
	testbed.Must(t, r.metric("last_good_pass_timestamp_seconds").Is(0))
	r.expect(10, "")
	testbed.Must(t, r.metric("orphans").Is(1))
	testbed.Must(t, r.metric("orphan_age_seconds", "workload=lost", "kind=instance").Is(540))
	testbed.Must(t, r.metric("last_good_pass_timestamp_seconds").Is(1600))
	want := Orphan{Name: "lost", Kind: "instance", Since: time.Unix(1060, 0), Decision: "would be deleted in delete mode: " + causeUnlisted}
	if got := r.Orphans(); !slices.Equal(got, []Orphan{want}) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if log := r.log.String(); strings.Count(log, "\n") != 2 || !strings.Contains(log, "orphan_for=2m0s grace_period=2m0s good_passes=3") {
		t.Errorf("want one line when found and one when due, with evidence:\n%s", log)
	}
}

func TestAnUntrustworthyReplyFailsThePass(t *testing.T) {
	for name, fault := range map[string]gpustacktest.Fault{
		"500":          gpustacktest.Status(http.StatusInternalServerError),
		"401":          gpustacktest.Status(http.StatusUnauthorized),
		"short":        gpustacktest.Truncate(0),
		"cut":          gpustacktest.Cut,
		"no body":      gpustacktest.Body(""),
		"null":         gpustacktest.Body("null"),
		"an object":    gpustacktest.Body("{}"),
		"an array":     gpustacktest.Body("[]"),
		"a login page": gpustacktest.Body("<html>"),
		"no total":     gpustacktest.Body(`{"items":[]}`),
		"no items":     gpustacktest.Body(`{"items":null,"pagination":{"total":0}}`),
		"a row twice":  gpustacktest.Body(`{"items":[{"id":5,"name":"a"},{"id":5,"name":"a"}],"pagination":{"total":2}}`),
		"a blank row":  gpustacktest.Body(`{"items":[{}],"pagination":{"total":1}}`),
	} {
		for _, route := range []string{gpustacktest.Workers, gpustacktest.Instances, gpustacktest.Benchmarks} {
			t.Run(name+route, func(t *testing.T) {
				r := newRig(t, config.CleanupDelete, newResource("live", runContainer), newResource("lost", runContainer))
				r.server.PutInstance(gpustacktest.Instance{ID: 1, Name: "live", WorkerID: 1})
				r.server.PutBenchmark(gpustacktest.Benchmark{ID: 1, Name: "bench"})
				r.expect(2, "")
				r.server.Break(route, fault)
				r.expect(4, "")
				testbed.Must(t, r.metric("spoilt_passes_total").Is(4))
				testbed.Must(t, r.metric("last_good_pass_timestamp_seconds").Is(1120))
				testbed.Must(t, append(r.metric("orphans"), r.metric("orphan_age_seconds")...).Count(0))
				status := r.Status()
				if status.State != module.Failing || r.Orphans() != nil || strings.Count(r.log.String(), "level=WARN") != 1 {
					t.Errorf("status %+v, log:\n%s", status, &r.log)
				}
				r.server.Heal()
				r.expect(2, "")
				r.expect(1, "lost/run")
				testbed.Must(t, r.metric("orphans").Is(0))
			})
		}
	}
}

func TestListsAreWholeAndUnfiltered(t *testing.T) {
	r := newRig(t, config.CleanupReport)
	r.expect(1, "")
	for _, route := range []string{gpustacktest.Instances, gpustacktest.Benchmarks} {
		if got := r.server.Requests(http.MethodGet, route); len(got) != 1 || got[0].Query.Encode() != "page=-1" {
			t.Errorf("want one request for all of %s, since a row can slip between pages; got %v", route, got)
		}
	}
}

func TestATokenThatNamesNoWorkerFailsThePass(t *testing.T) {
	r := newRig(t, config.CleanupDelete, newResource("lost", runContainer))
	testbed.WriteFile(t, "", r.server.TokenFile, gpustacktest.RegistrationToken)
	r.expect(5, "")
	testbed.Must(t, r.metric("spoilt_passes_total").Is(5))
}

func TestOnlyTheBenchmarksMayBeNotFound(t *testing.T) {
	r := newRig(t, config.CleanupDelete, newResource("lost", runContainer), newResource("bench", runContainer, asBenchmark, exited))
	r.server.Break(gpustacktest.Benchmarks, gpustacktest.Status(http.StatusNotFound))
	r.expect(6, "lost/run")
	if status := r.Status(); status.State != module.OK || len(status.Skipped) != 1 {
		t.Errorf("want the benchmark shown as kept, got %+v", status)
	}
	r.server.Break(gpustacktest.Instances, gpustacktest.Status(http.StatusNotFound))
	r.expect(1, "")
	testbed.Must(t, r.metric("spoilt_passes_total").Is(1))
}

func TestOldestFirstAndAStuckOneStarvesNoOther(t *testing.T) {
	r := newRig(t, config.CleanupDelete,
		newResource("a", runContainer, born(4)), newResource("b", runContainer, born(3)),
		newResource("c", runContainer, born(2)), newResource("d", runContainer, born(1)))
	r.stuck = "d/run"
	r.expect(3, "c/run")
	testbed.Must(t, r.metric("deletion_failures_total").Is(1))
	testbed.Must(t, r.metric("orphans").Is(3))
	r.expect(1, "b/run a/run")
	r.stuck = ""
	r.expect(1, "d/run")
	testbed.Must(t, r.metric("deletions_total").Is(4))
}

func TestAHalfDeletedBenchmarkIsFinishedUnlessItsNameIsReused(t *testing.T) {
	for id, want := range map[int]string{1: "bench/pause bench/volume", 2: ""} {
		r := newRig(t, config.CleanupDelete,
			newResource("bench", runContainer, asBenchmark, exited),
			newResource("bench", pauseContainer, asBenchmark),
			newResource("bench", volume, asBenchmark))
		r.server.PutBenchmark(gpustacktest.Benchmark{ID: 1, Name: "bench", WorkerID: 1})
		r.stuck = "bench/pause"
		r.expect(3, "bench/run")
		r.server.Stop()
		r.expect(1, "")
		r.server.Delete(gpustacktest.Benchmarks, 1)
		r.server.PutBenchmark(gpustacktest.Benchmark{ID: id, Name: "bench", WorkerID: 1})
		r.server.Restart()
		r.stuck = ""
		r.expect(5, want)
	}
}

func TestAfterARestartTheServerSaysWhetherABenchmarksRemainsMayGo(t *testing.T) {
	const all = "bench/pause bench/volume"
	for state, want := range map[string]string{
		"completed": all, "stopped": all, "error": all,
		"pending": "", "queued": "", "running": "", "unreachable": "", "of a later release": "",
	} {
		t.Run(state, func(t *testing.T) {
			r := newRig(t, config.CleanupDelete, newResource("bench", pauseContainer, asBenchmark), newResource("bench", volume, asBenchmark))
			r.server.PutBenchmark(gpustacktest.Benchmark{ID: 1, Name: "bench", WorkerID: 1, State: state})
			r.expect(2, "")
			r.expect(3, want)
		})
	}
}

func TestTheRecheckCanSaveAWorkload(t *testing.T) {
	for name, change := range map[string]func(*rig){
		"expected again": func(r *rig) { r.server.PutInstance(gpustacktest.Instance{ID: 1, Name: "w", WorkerID: 1}) },
		"created again":  func(r *rig) { r.resources[0].id = "new" },
		"server down":    func(r *rig) { r.server.Stop() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, config.CleanupDelete, newResource("w", runContainer))
			observations := 0
			r.onList = func() {
				if observations++; observations == minPasses+1 {
					change(r)
				}
			}
			r.expect(minPasses+1, "")
		})
	}
}

func TestANewWorkerIDEndsDeletionsForGood(t *testing.T) {
	r := newRig(t, config.CleanupDelete, newResource("lost", runContainer))
	r.server.PutWorker(gpustacktest.Worker{ID: 2, Name: "again", Hostname: "worker-1", IP: "127.0.0.1"})
	for _, id := range []int{1, 2, 1} {
		testbed.WriteFile(t, "", r.server.TokenFile, gpustacktest.Token(id))
		r.expect(2, "")
	}
	status := r.Status()
	if status.Error != workerChangedText || len(r.Orphans()) != 1 || strings.Count(r.log.String(), "level=WARN") != 1 {
		t.Errorf("status %+v, log:\n%s", status, &r.log)
	}
}

func TestAnotherWorkersMachineIsOnlyReportedAndTheReasonIsLoggedOnce(t *testing.T) {
	r := newRig(t, config.CleanupDelete, newResource("live", runContainer))
	r.server.PutWorker(gpustacktest.Worker{ID: 2, Name: "second", Hostname: "gpu-2", IP: "10.0.0.2"})
	r.hostName = "gpu-2"
	r.expect(10, "")
	const why = `because the daemon's host "gpu-2" belongs to the worker "second", but the token belongs to the worker "worker-1"`
	testbed.Contains(t, r.Status().Error, why, "token_file")
	testbed.Contains(t, r.Orphans()[0].Decision, "only reported, "+why)
	testbed.Must(t, r.metric("orphan_age_seconds", "workload=live").Is(540))
	if r.Status().State != module.Failing || strings.Count(r.log.String(), "level=WARN") != 1 {
		t.Errorf("status %+v, log:\n%s", r.Status(), &r.log)
	}
}

func TestTheGracePeriodBeginsOnlyWhenNothingSpeaksAgainstTheMachine(t *testing.T) {
	r := newRig(t, config.CleanupDelete, newResource("lost", runContainer))
	for range 3 {
		r.server.PutInstance(gpustacktest.Instance{ID: 1, Name: "elsewhere", WorkerID: 1})
		r.expect(5, "")
		r.server.PutInstance(gpustacktest.Instance{ID: 1, Name: "elsewhere", WorkerID: 1, State: "starting"})
		r.expect(2, "")
	}
	r.expect(1, "lost/run")
}

func TestRunUsesTheLabelPrefixAndStopsCleanly(t *testing.T) {
	address, _ := startCanned(t, map[string]cannedReply{"GET /containers/json": {http.StatusOK, `[
		{"Id":"1","Names":["/lost-run-0"],"Labels":{"example.com/workload":"lost","example.com/component":"run"}},
		{"Id":"2","Names":["/other-run-0"],"Labels":{"runtime.gpustack.ai/workload":"other","runtime.gpustack.ai/component":"run"}}]`}})
	settings := &config.Cleanup{Mode: config.CleanupReport, Interval: time.Hour, LabelPrefix: "example.com/"}
	settings.Docker = &config.CleanupDocker{Host: "tcp://" + address}
	c, err := New(settings, gpustacktest.Start(t, gpustacktest.V20).Settings(), &WorkerGuard{}, slog.New(slog.DiscardHandler))
	testbed.Must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- c.Run(ctx) }()
	r := &rig{Cleaner: c, t: t}
	testbed.Eventually(t, time.Minute, func() error { return r.metric("orphans").Is(1) })
	testbed.Must(t, r.metric("orphan_age_seconds", "workload=lost").Count(1))
	stop()
	testbed.Must(t, <-stopped)
	testbed.Must(t, r.metric("spoilt_passes_total").Is(0))
}

func TestNewRefusesWhatCannotWork(t *testing.T) {
	source := gpustacktest.Start(t, gpustacktest.V22).Settings()
	for want, settings := range map[string]*config.Cleanup{
		"docker.host must be written as": {Docker: &config.CleanupDocker{Host: t.TempDir() + "/docker.sock"}},
		"not a node's name":              {Kubernetes: &config.CleanupKubernetes{Node: "$(NODE_NAME)"}},
		"kubeconfig":                     {Kubernetes: &config.CleanupKubernetes{Kubeconfig: t.TempDir() + "/missing"}},
	} {
		_, err := New(settings, source, &WorkerGuard{}, slog.New(slog.DiscardHandler))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
