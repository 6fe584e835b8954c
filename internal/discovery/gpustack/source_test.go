package gpustack

import (
	"fmt"
	"net/http"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	promconfig "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/module"
	api "github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestTargetOfAnInstance(t *testing.T) {
	r := newRig(t, gpustacktest.V22)
	r.settings.WriteVersion, r.settings.EngineHTTPClient = false, &promconfig.HTTPClientConfig{}
	own := instance(7)
	own.WorkerIP, own.BackendVersion, own.DetectedVersion, own.RestartCount = "::1", "0.10.0", "0.10.2", 2
	r.PutInstance(own)
	r.start()
	r.awaitTargets("m-7")

	got := r.Targets()[0]
	want := collector.Target{
		Name: "m-7", URL: got.URL, Discovery: "gpustack", Incarnation: "7/2/0", Runtime: "vLLM",
		Labels:        model.LabelSet{"worker_id": "1", "worker_name": "worker-1", "model_id": "1", "model_name": "m", "model_instance_id": "7"},
		StoredVersion: "0.10.2", DeclaredVersion: "0.10.0", HTTPClient: r.settings.EngineHTTPClient, OwnPortOnly: true,
	}
	if !reflect.DeepEqual(got, want) || got.URL.String() != "http://[::1]:40007" {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestWhatIsScrapedAndWhyNot(t *testing.T) {
	type (
		model = gpustacktest.Model
		row   = gpustacktest.Instance
	)
	noStats := []string{"--max-model-len=8", "--disable-log-stats"}
	disable := func(value string) map[string]string { return map[string]string{"GPUSTACK_DISABLE_METRICS": value} }
	startedOnVLLM := func(i *row) { i.Backend = "vLLM" }
	follower := func(i *row) {
		i.WorkerID, i.Subordinates = 2, []gpustacktest.Subordinate{{WorkerID: 1, State: "running"}}
	}
	tests := []struct {
		name   string
		model  model
		change func(*row)
		want   string
	}{
		{"vLLM's flag on SGLang", model{Backend: "SGLang", Parameters: noStats}, nil, `runtime "SGLang", optional false`},
		{"a user's backend", model{Backend: "mine-custom"}, nil, `runtime "mine-custom", optional true`},
		{"the Custom backend", model{Backend: "Custom"}, nil, `runtime "Custom", optional true`},
		{"no backend", model{}, startedOnVLLM, `runtime "", optional true`},
		{"a changed backend", model{Backend: "SGLang"}, startedOnVLLM, `runtime "", optional false`},
		{"an empty opt-out", model{Backend: "vLLM", Env: disable("")}, nil, `runtime "vLLM", optional false`},
		{"any other opt-out", model{Backend: "vLLM", Env: disable("0")}, nil, "GPUSTACK_DISABLE_METRICS"},
		{"no stats", model{Backend: "vLLM", Parameters: noStats}, nil, "--disable-log-stats"},
		{"no stats and no backend", model{Parameters: noStats}, startedOnVLLM, "--disable-log-stats"},
		{"images", model{Backend: "SGLang", Categories: []string{"llm", "image"}}, nil, "image model"},
		{"VoxBox", model{Backend: "VoxBox"}, nil, "audio model"},
		{"speech to text", model{Backend: "vLLM", Categories: []string{"speech_to_text"}}, nil, "audio model"},
		{"text to speech", model{Backend: "vLLM", Categories: []string{"text_to_speech"}}, nil, "audio model"},
		{"starting", model{}, func(i *row) { i.State = "starting" }, "its state is starting"},
		{"a model never seen", model{}, func(i *row) { i.ModelID, i.Backend = 999, "vLLM" }, `runtime "vLLM", optional false`},
		{"no port", model{}, func(i *row) { i.Port = 0 }, "no address"},
		{"no IP", model{}, func(i *row) { i.WorkerIP = "" }, "no address"},
		{"a port too large", model{}, func(i *row) { i.Port = 70000 }, "not an address"},
		{"a path in the IP", model{}, func(i *row) { i.WorkerIP = "host/path" }, "not an address"},
		{"a headless follower", model{Backend: "vLLM"}, follower, "a follower with no API server"},
		{"another worker's", model{}, func(i *row) { i.WorkerID = 2 }, "not ours"},
	}
	for _, release := range []gpustacktest.Release{gpustacktest.V20, gpustacktest.V21, gpustacktest.V22} {
		r := newRig(t, release)
		for n, test := range tests {
			row := instance(n + 1)
			test.model.ID, row.ModelID = row.ID, row.ID
			if test.change != nil {
				test.change(&row)
			}
			r.PutModel(test.model)
			r.PutInstance(row)
		}
		r.start()
		got := map[string]string{instance(len(tests)).Name: "not ours"}
		status := r.awaitStatus("gpustack_discovery", module.OK, "scraping 7 of its 20")
		for _, skipped := range status.Skipped {
			got[strings.TrimSuffix(skipped.Name, "-f0")] = skipped.Reason
		}
		for _, target := range r.Targets() {
			got[target.Name] = fmt.Sprintf("runtime %q, optional %t", target.Runtime, target.Optional)
		}
		for n, test := range tests {
			if got := got[instance(n+1).Name]; !strings.Contains(got, test.want) {
				t.Errorf("%s, %s: got %q, want %q", release, test.name, got, test.want)
			}
		}
		if strings.Contains(fmt.Sprint(status.Warnings), "unknown runtime") {
			t.Errorf("%s: a backend's name is taken for a mistake: %v", release, status.Warnings)
		}
		if fetched := r.Requests(http.MethodGet, fmt.Sprint(gpustacktest.Models, "/", len(tests))); len(fetched) > 0 {
			t.Errorf("%s: another worker's model was fetched", release)
		}
	}
}

func TestAModelThatMovesToAnotherClusterIsScrapedAsItWas(t *testing.T) {
	r := newRig(t, gpustacktest.V22)
	r.settings.WriteVersion = false
	optedOut := instance(2)
	optedOut.ModelID = 2
	r.PutModel(gpustacktest.Model{ID: 2, Backend: "vLLM", Env: map[string]string{"GPUSTACK_DISABLE_METRICS": "1"}})
	r.PutInstance(instance(1))
	r.PutInstance(optedOut)
	r.start()
	r.awaitTargets("m-1")
	before := r.Targets()

	r.Delete(gpustacktest.Models, 1)
	r.Delete(gpustacktest.Models, 2)
	for range 2 {
		r.refresh()
	}
	if got := r.Targets(); !reflect.DeepEqual(got, before) {
		t.Errorf("got  %+v\nwant %+v", got, before)
	}
	if status := r.source.Status(); status.State != module.OK || !strings.Contains(fmt.Sprint(status.Warnings), "another cluster") {
		t.Errorf("got %+v", status)
	}
}

func TestAnInstanceThatLostItsPortIsExplained(t *testing.T) {
	r := newRig(t, gpustacktest.V22)
	older, newer := instance(1), instance(2)
	newer.Port = older.Port
	r.PutInstance(older)
	r.PutInstance(newer)
	r.start()
	r.awaitTargets("m-2")
	want := []module.Note{{Name: "m-1", Reason: "it has the same endpoint as the gpustack target m-2"}}
	if got := r.awaitStatus("gpustack_discovery", module.OK, "").Skipped; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDisableLogStatsSpellings(t *testing.T) {
	for entry, want := range map[string]bool{
		"--disable-log-stats": true, "--disable_log_stats": true, "--disable-log-stats=true": true, "--disable-log-stats True": true,
		"--disable-log-stats=false": true, " --Disable-Log-Stats\r\n": true, "disable-log-stats": true, "--disable-log-stat": true,
		`--tp 2 "--disable-log-stats" --x='a b'`: true,

		"": false, "--": false, "--disable-log-requests": false, "--no-disable-log-stats": false, "--disable-log-stats-interval=1": false,
		"--name=--disable-log-stats": false,
	} {
		if disablesLogStats([]string{entry}) != want {
			t.Errorf("%q: want %t", entry, want)
		}
	}
}

func TestWatchReportsChanges(t *testing.T) {
	t.Parallel()
	r := newRig(t, gpustacktest.V22)
	r.PutInstance(instance(1))
	r.PutInstance(instance(2))
	r.PutInstance(instance(9))
	r.Delete(gpustacktest.Instances, 9) // Each watch replays it.
	r.start()
	r.awaitWatches()
	r.awaitTargets("m-1", "m-2")

	r.PutInstance(instance(3))
	r.awaitTargets("m-1", "m-2", "m-3")
	r.Delete(gpustacktest.Instances, 1)
	r.awaitTargets("m-2", "m-3")
	moved := instance(2)
	moved.WorkerID = 2
	r.PutInstance(moved)
	r.awaitTargets("m-3")
	r.PutModel(gpustacktest.Model{ID: 1, Backend: "vLLM", Env: map[string]string{"GPUSTACK_DISABLE_METRICS": "1"}})
	r.awaitTargets()
}

func TestWhichEventsMatter(t *testing.T) {
	var filter eventFilter
	filter.setWorker(1)
	filter.setListed([]api.Instance{{ID: 1, WorkerID: 1, ModelID: 5}})
	followedHere := api.DistributedServers{SubordinateWorkers: []api.SubordinateWorker{{WorkerID: 1}}}
	for _, step := range []struct {
		what string
		kind api.EventType
		row  api.Instance
		want bool
	}{
		{"another worker's", api.Updated, api.Instance{ID: 2, WorkerID: 2}, false},
		{"another worker's deletion", api.Deleted, api.Instance{ID: 2}, false},
		{"newly ours", api.Updated, api.Instance{ID: 3, WorkerID: 1, State: "downloading"}, true},
		{"download progress", api.Updated, api.Instance{ID: 3, WorkerID: 1, State: "downloading"}, false},
		{"a new state", api.Updated, api.Instance{ID: 3, WorkerID: 1, State: api.Running}, true},
		{"deleted before it was listed", api.Deleted, api.Instance{ID: 3}, true},
		{"listed but never replayed", api.Deleted, api.Instance{ID: 1}, true},
		{"a follower here", api.Updated, api.Instance{ID: 4, WorkerID: 2, DistributedServers: followedHere}, true},
	} {
		if filter.instanceMatters(api.Event{Type: step.kind, Data: step.row}) != step.want {
			t.Errorf("%s: want %t", step.what, step.want)
		}
	}
	for id, want := range map[int]bool{5: true, 1: false} {
		if filter.modelMatters(api.Event{Data: api.Instance{ID: id}}) != want {
			t.Errorf("model %d: want %t", id, want)
		}
	}
}

func TestResyncFindsWhatTheWatchMisses(t *testing.T) {
	t.Parallel()
	r := newRig(t, gpustacktest.V21)
	r.settings.ResyncInterval = 100 * time.Millisecond
	r.PutInstance(instance(1))
	r.start()
	r.awaitWatches()
	r.Mute()
	r.Delete(gpustacktest.Instances, 1)
	r.awaitTargets()
}

func TestTargetsOutliveTheServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, gpustacktest.V22)
	r.settings.ResyncInterval = 100 * time.Millisecond
	r.PutInstance(instance(1))
	r.PutInstance(instance(2))
	r.start()
	r.awaitTargets("m-1", "m-2")

	for _, fault := range []struct {
		begin func()
		want  string
	}{
		{func() { r.Break("/", gpustacktest.Status(http.StatusUnauthorized)) }, "401"},
		{func() { r.Break("/", gpustacktest.Status(http.StatusNotFound)) }, "404"},
		{func() { r.Break(gpustacktest.Instances, gpustacktest.Truncate(1)) }, "total is 2"},
		{func() { r.Break(gpustacktest.Models, gpustacktest.Status(http.StatusInternalServerError)) }, "/v2/models/1: answered 500"},
		{func() { r.Break(gpustacktest.Models, gpustacktest.Body("{}")) }, "not what GPUStack sends"},
		{r.Stop, "the last known targets stay"},
	} {
		failures := func() float64 { return r.Metric(t, "failures_total") }
		before := failures()
		fault.begin()
		r.awaitStatus("gpustack_discovery", module.Failing, fault.want)
		r.checkNoSecret()
		if len(r.Targets()) != 2 || failures() == before {
			t.Errorf("%s: got %d targets, and %v failures after %v", fault.want, len(r.Targets()), failures(), before)
		}
		r.Heal()
		r.Restart()
		r.awaitStatus("gpustack_discovery", module.OK, "")
	}
}

func TestReconnectFindsWhatHappenedMeanwhile(t *testing.T) {
	t.Parallel()
	r := newRig(t, gpustacktest.V20)
	r.PutInstance(instance(1))
	r.start()
	r.awaitWatches()
	r.Stop()
	r.Delete(gpustacktest.Instances, 1)
	r.Restart()
	r.awaitTargets()
}

func TestOneBadModelHoldsNothingElseUp(t *testing.T) {
	r := newRig(t, gpustacktest.V22)
	other := instance(2)
	other.ModelID = 2
	r.PutInstance(instance(1))
	r.PutInstance(other)
	r.Break(gpustacktest.Models+"/2", gpustacktest.Status(http.StatusInternalServerError))
	r.start()
	r.awaitTargets("m-1")
	r.Delete(gpustacktest.Instances, 1)
	r.awaitTargets()
	status := r.awaitStatus("gpustack_discovery", module.Failing, "scraping 0 of its 1")
	if want := []module.Note{{Name: "m-2", Reason: "its model could not be fetched"}}; !reflect.DeepEqual(status.Skipped, want) {
		t.Errorf("got %v, want %v", status.Skipped, want)
	}
}

func TestWaitsForTheTokenAndFollowsANewOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, gpustacktest.V22)
	testbed.Must(t, os.Remove(r.TokenFile))
	r.PutInstance(instance(1))
	r.start()
	r.awaitStatus("gpustack_discovery", module.Waiting, "Waiting for the token file")
	if sent := r.Requests(http.MethodGet, "/"); len(sent) > 0 {
		t.Errorf("sent %v with no token", sent)
	}
	testbed.WriteFile(t, "", r.TokenFile, gpustacktest.Token(1))
	r.awaitTargets("m-1")
	r.awaitWatches()

	// The event is another worker's until the new token is noticed.
	r.Delete(gpustacktest.Workers, 1)
	r.refresh()
	r.awaitStatus("gpustack_discovery", module.Failing, "must register again")
	r.PutWorker(gpustacktest.Worker{ID: 2, Name: "worker-1"})
	testbed.WriteFile(t, "", r.TokenFile, gpustacktest.Token(2))
	next := instance(2)
	next.WorkerID = 2
	r.PutInstance(next)
	r.awaitTargets("m-2")
	if id := r.Targets()[0].Labels["worker_id"]; id != "2" {
		t.Errorf("got worker_id %s", id)
	}
	if n := strings.Count(r.Log.String(), "msg=Waiting module=gpustack_discovery"); n != 1 {
		t.Errorf("waiting was logged %d times:\n%s", n, &r.Log)
	}
}
