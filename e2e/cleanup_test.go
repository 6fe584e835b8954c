//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// cleanupSite is a real daemon or API server.
type cleanupSite interface {
	// section is its key of the cleanup section.
	section() string
	// start makes a whole workload, whose objects' names start with its own.
	start(t *testing.T, name, workloadType string, ended bool)
	// objects are those that exist, each with its state, sorted.
	objects(t *testing.T) []string
}

type cleanupTrial struct {
	*testing.T
	site     cleanupSite
	server   *gpustacktest.Server
	exporter *testbed.Exporter
	dir      string
}

// runCleanupTrial expects that of what the site already holds, just the objects named doomed-... are orphans.
// The lookalikes have a workload's labels, and must be shown as skipped.
func runCleanupTrial(t *testing.T, site cleanupSite, server *gpustacktest.Server, orphansOfSite int, lookalikes ...string) {
	c := &cleanupTrial{T: t, site: site, server: server, dir: t.TempDir()}
	c.populate()
	all := site.objects(t)
	survivors := slices.DeleteFunc(slices.Clone(all), func(object string) bool { return strings.Contains(object, "doomed-") })
	doomed := float64(2 + orphansOfSite)

	t.Log("report is the default, and deletes nothing")
	c.exporter = testbed.StartExporter(t, "--config.file", c.writeConfig("grace_period: 1s"))
	c.await(func() error {
		if status := c.exporter.Get(t, "/api/v1/status"); strings.Count(status, "would be deleted") != int(doomed) {
			return errors.New(status)
		}
		return nil
	})
	c.awaitObservations(3)
	testbed.Must(t, c.metric("orphans").Is(doomed+1)) // The neighbour's is reported too.
	testbed.Must(t, c.metric("orphan_age_seconds", "workload=doomed-bench", "kind=benchmark").Count(1))
	testbed.Must(t, c.holds(all))
	c.wantSkipped(append(lookalikes, "no-followers-f0", "null-worker-f0", "of-a-later-release"))

	t.Log("with another worker's token, delete removes nothing")
	c.tryOtherWorkersTokens()
	testbed.Must(t, c.holds(all))

	t.Log("delete removes the orphans, whole")
	c.reload("mode: delete, grace_period: 1s")
	c.await(func() error { return errors.Join(c.holds(survivors), c.metric("deletions_total").Is(doomed)) })

	t.Log("the others survive a bad server")
	c.storm()
	testbed.Must(t, errors.Join(c.holds(survivors), c.metric("deletions_total").Is(doomed), c.metric("deletion_failures_total").Is(0)))

	t.Log("so does a young workload")
	c.reload("mode: delete, grace_period: 1h")
	site.start(t, "young", "", false)
	survivors = site.objects(t)
	c.storm()
	testbed.Must(t, errors.Join(c.holds(survivors), c.metric("orphan_age_seconds", "workload=young").Count(1)))

	t.Log("a new worker id ends deletions, even across a reload")
	server.PutWorker(gpustacktest.Worker{ID: 9, Name: "registered-again", Hostname: "worker-1", IP: "127.0.0.1"})
	testbed.WriteFile(t, "", server.TokenFile, gpustacktest.Token(9))
	c.reload("mode: delete, grace_period: 1s")
	c.await(func() error {
		if !strings.Contains(c.exporter.Log.String(), "only reported until the exporter is restarted") {
			return errors.New("no orphan is due yet")
		}
		return nil
	})
	c.awaitObservations(3)
	testbed.Must(t, c.holds(survivors))

	if code := c.exporter.Stop(); code != 0 || strings.Contains(c.exporter.Log.String(), gpustacktest.Canary) {
		t.Errorf("exit code %d, or a secret in the log", code)
	}
}

func (c *cleanupTrial) populate() {
	c.server.PutWorker(gpustacktest.Worker{ID: 2, Name: "neighbour", IP: "127.0.0.1"})
	c.server.PutWorker(gpustacktest.Worker{ID: 3, Name: "far", IP: "10.0.0.3"})
	// No instance has a port, so the exporter scrapes none.
	for id := 1; id <= 150; id++ {
		c.server.PutInstance(gpustacktest.Instance{ID: id, Name: fmt.Sprint("model-", id), WorkerID: 1, WorkerIP: "127.0.0.1"})
	}
	c.server.PutInstance(gpustacktest.Instance{ID: 151, Name: "neighbours", WorkerID: 2, WorkerIP: "127.0.0.1"})
	c.server.PutInstance(gpustacktest.Instance{
		ID: 152, Name: "wide", WorkerID: 3, WorkerIP: "10.0.0.3",
		Subordinates: []gpustacktest.Subordinate{{WorkerID: 3, WorkerIP: "10.0.0.3"}, {WorkerID: 1, WorkerIP: "127.0.0.1"}},
	})
	// These two run a follower here, and their rows have lost the field that says so.
	c.server.PutInstance(gpustacktest.Instance{ID: 153, Name: "no-followers", WorkerID: 3, WorkerIP: "10.0.0.3"})
	c.server.PutInstance(gpustacktest.Instance{
		ID: 154, Name: "null-worker", WorkerID: 3, WorkerIP: "10.0.0.3", Subordinates: []gpustacktest.Subordinate{{}},
	})
	c.server.PutBenchmark(gpustacktest.Benchmark{ID: 1, Name: "bench", WorkerID: 1})
	c.server.PutBenchmark(gpustacktest.Benchmark{ID: 2, Name: "doomed-bench", WorkerID: 1, State: "completed"})

	// The first two are beyond the server's default page of 100.
	for _, name := range []string{
		"model-1", "model-2", "model-150", "wide-f1", "no-followers-f0", "null-worker-f0", "neighbours", "doomed-model",
	} {
		c.site.start(c.T, name, "", false)
	}
	c.site.start(c.T, "model-3", "", true)
	c.site.start(c.T, "bench", "benchmark", false)
	c.site.start(c.T, "doomed-bench", "benchmark", true)
	c.site.start(c.T, "of-a-later-release", "cache", false)
}

// tryOtherWorkersTokens leaves the exporter one piece of evidence at a time.
func (c *cleanupTrial) tryOtherWorkersTokens() {
	hostName, err := os.Hostname()
	testbed.Must(c.T, err)
	for objection, populate := range map[string]func(*gpustacktest.Server){
		"none of that worker's instances has a workload here": func(s *gpustacktest.Server) {
			s.PutInstance(gpustacktest.Instance{ID: 1, Name: "runs-elsewhere", WorkerID: 1})
		},
		"but the token belongs to the worker": func(s *gpustacktest.Server) {
			s.PutWorker(gpustacktest.Worker{ID: 1, Name: "stranger", IP: "127.0.0.1"})
			s.PutWorker(gpustacktest.Worker{ID: 2, Name: "worker-1", Hostname: hostName, IP: "192.0.2.2"})
		},
		"neither the name nor an address": func(s *gpustacktest.Server) {
			s.PutWorker(gpustacktest.Worker{ID: 1, Name: "stranger", IP: "192.0.2.1"})
		},
	} {
		wrong := &cleanupTrial{T: c.T, site: c.site, server: gpustacktest.Start(c.T, gpustacktest.V22), dir: c.TempDir()}
		populate(wrong.server)
		wrong.exporter = testbed.StartExporter(c.T, "--config.file", wrong.writeConfig("mode: delete, grace_period: 1ms"))
		wrong.awaitObservations(2 * 3) // Three passes would do for a deletion.
		testbed.Contains(c.T, wrong.exporter.Get(c.T, "/api/v1/status"), "only reported, because", objection)
		testbed.Must(c.T, wrong.metric("deletions_total").Is(0))
		wrong.exporter.Stop()
	}
}

// storm keeps each fault up for longer than a grace period of 1s, with good passes in between.
func (c *cleanupTrial) storm() {
	for _, begin := range []func(){
		func() { c.server.Break("/", gpustacktest.Status(http.StatusInternalServerError)) },
		func() { c.server.Break(gpustacktest.Instances, gpustacktest.Truncate(100)) },
		func() { c.server.Break(gpustacktest.Benchmarks, gpustacktest.Truncate(0)) },
		func() { c.server.Break(gpustacktest.Instances, gpustacktest.Body("{}")) },
		c.server.Stop,
	} {
		enough, until := c.metric("spoilt_passes_total").Sum()+4, time.Now().Add(1500*time.Millisecond)
		begin()
		c.await(func() error {
			if failed := c.metric("spoilt_passes_total").Sum(); failed < enough || time.Now().Before(until) {
				return fmt.Errorf("%v failed passes, want %v", failed, enough)
			}
			return c.metric("orphans").Count(0)
		})
		c.server.Heal()
		c.server.Restart()
		c.await(func() error { return c.metric("orphans").Count(1) })
	}

	// A server that has just restarted may believably list nothing.
	var replies atomic.Int32
	c.server.Break(gpustacktest.Instances, func(w http.ResponseWriter, r *http.Request, healthy http.Handler) {
		if !r.URL.Query().Has("watch") && replies.Add(1) <= 2 {
			gpustacktest.Empty(w, r, healthy)
		} else {
			healthy.ServeHTTP(w, r)
		}
	})
	c.awaitObservations(6)
	c.server.Heal()
}

func (c *cleanupTrial) writeConfig(settings string) string {
	return testbed.WriteFile(c.T, c.dir, "config.yml", fmt.Sprintf(`
gpustack: {url: %q, token_file: %q}
cleanup: {%s, %s, interval: 100ms, benchmark_grace_period: 1s}
`, c.server.URL, c.server.TokenFile, c.site.section(), settings))
}

func (c *cleanupTrial) reload(settings string) {
	starts := func() int { return strings.Count(c.exporter.Log.String(), "Looking for orphaned workloads") }
	before := starts()
	c.writeConfig(settings)
	c.exporter.Signal(syscall.SIGHUP)
	c.await(func() error {
		if starts() == before {
			return errors.New("the cleaner has not started again")
		}
		return nil
	})
}

func (c *cleanupTrial) await(check func() error) {
	c.Helper()
	testbed.Eventually(c.T, 2*time.Minute, check)
}

// awaitObservations counts requests for the benchmarks, which only the cleaner makes.
func (c *cleanupTrial) awaitObservations(count int) {
	observations := func() int { return len(c.server.Requests(http.MethodGet, gpustacktest.Benchmarks)) }
	enough := observations() + count
	c.await(func() error {
		if observations() < enough {
			return errors.New("the cleaner makes no passes")
		}
		return nil
	})
}

func (c *cleanupTrial) metric(name string, labels ...string) testbed.Page {
	return c.exporter.Scrape(c.T).Select("inference_exporter_cleanup_"+name, labels...)
}

func (c *cleanupTrial) wantSkipped(want []string) {
	var status struct{ Modules []module.Status }
	testbed.Must(c.T, json.Unmarshal([]byte(c.exporter.Get(c.T, "/api/v1/status")), &status))
	var got []string
	for _, m := range status.Modules {
		for _, skipped := range m.Skipped {
			if m.Name == "cleanup" {
				got = append(got, skipped.Name)
			}
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		c.Errorf("the cleaner skips %q, want %q", got, want)
	}
}

func (c *cleanupTrial) holds(want []string) error {
	if got := c.site.objects(c.T); !slices.Equal(got, want) {
		return fmt.Errorf("the site holds\n%q, want\n%q", got, want)
	}
	return nil
}
