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
	"github.com/inference-exporter/inference_exporter/internal/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/module"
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

	got := r.targets()[0]
	want := collector.Target{
		Name: "m-7", URL: got.URL, Discovery: "gpustack", Incarnation: "7/2/0", Runtime: "vLLM",
		Labels:        model.LabelSet{"worker_id": "1", "worker_name": "worker-1", "model_id": "1", "model_name": "m", "model_instance_id": "7"},
		StoredVersion: "0.10.2", DeclaredVersion: "0.10.0", HTTPClient: r.settings.EngineHTTPClient,
	}
	if !reflect.DeepEqual(got, want) || got.URL.String() != "http://[::1]:40007" {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestWhatIsScrapedAndWhyNot(t *testing.T) {
	type (
		m = gpustacktest.Model
		i = gpustacktest.Instance
	)
	noStats := []string{"--max-model-len=8", "--disable-log-stats"}
	tests := []struct {
		model  m
		change func(*i)
		want   string
	}{
		{m{Backend: "SGLang", Parameters: noStats}, nil, `runtime "SGLang", optional false`},
		{m{Backend: "mine-custom"}, nil, `runtime "mine-custom", optional true`},
		{m{Backend: "Custom"}, nil, `runtime "Custom", optional true`},
		{m{}, func(i *i) { i.Backend = "vLLM" }, `runtime "", optional true`},
		{m{Backend: "SGLang"}, func(i *i) { i.Backend = "vLLM" }, `runtime "", optional false`},
		{m{Backend: "vLLM", Env: map[string]string{"GPUSTACK_DISABLE_METRICS": ""}}, nil, `runtime "vLLM", optional false`},
		{m{Backend: "vLLM", Env: map[string]string{"GPUSTACK_DISABLE_METRICS": "0"}}, nil, "GPUSTACK_DISABLE_METRICS"},
		{m{Backend: "vLLM", Parameters: noStats}, nil, "--disable-log-stats"},
		{m{Parameters: noStats}, func(i *i) { i.Backend = "vLLM" }, "--disable-log-stats"},
		{m{Backend: "SGLang", Categories: []string{"llm", "image"}}, nil, "image model"},
		{m{Backend: "VoxBox"}, nil, "audio model"},
		{m{Backend: "vLLM", Categories: []string{"speech_to_text"}}, nil, "audio model"},
		{m{Backend: "vLLM", Categories: []string{"text_to_speech"}}, nil, "audio model"},
		{m{}, func(i *i) { i.State = "starting" }, "its state is starting"},
		{m{}, func(i *i) { i.ModelID = 999 }, "no longer exists"},
		{m{}, func(i *i) { i.Port = 0 }, "no address"},
		{m{}, func(i *i) { i.WorkerIP = "" }, "no address"},
		{m{}, func(i *i) { i.Port = 70000 }, "not an address"},
		{m{}, func(i *i) { i.WorkerIP = "host/path" }, "not an address"},
		{m{}, func(i *i) { i.WorkerID, i.Subordinates = 2, []gpustacktest.Subordinate{{WorkerID: 1}} }, "not ours"},
	}
	for _, release := range releases {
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
		for _, skipped := range r.awaitStatus("gpustack_discovery", module.OK, "scraping 6 of its 19").Skipped {
			got[skipped.Name] = skipped.Reason
		}
		for _, target := range r.targets() {
			got[target.Name] = fmt.Sprintf("runtime %q, optional %t", target.Runtime, target.Optional)
		}
		for n, test := range tests {
			if name := instance(n + 1).Name; !strings.Contains(got[name], test.want) {
				t.Errorf("%s, %s: got %q, want %q", release, name, got[name], test.want)
			}
		}
		if fetched := r.Requests(http.MethodGet, fmt.Sprint(gpustacktest.Models, "/", len(tests))); len(fetched) > 0 {
			t.Errorf("%s: another worker's model was fetched", release)
		}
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
	want := []module.Skipped{{Name: "m-1", Reason: "the same endpoint as the gpustack target m-2"}}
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
		if disablesLogStats(entry) != want {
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
	f := newFinder(nil, gpustacktest.Start(t, gpustacktest.V22).Settings(), nil, nil, discard)
	f.me.Store(&Worker{ID: 1})
	f.listed.Store(&[]Instance{{ID: 1, WorkerID: 1, ModelID: 5}})
	matters := f.instanceFilter()
	for _, step := range []struct {
		what  string
		event event
		want  bool
	}{
		{"another worker's", event{eventUpdated, Instance{ID: 2, WorkerID: 2}}, false},
		{"another worker's deletion", event{eventDeleted, Instance{ID: 2}}, false},
		{"newly ours", event{eventUpdated, Instance{ID: 3, WorkerID: 1, State: "downloading"}}, true},
		{"download progress", event{eventUpdated, Instance{ID: 3, WorkerID: 1, State: "downloading"}}, false},
		{"a new state", event{eventUpdated, Instance{ID: 3, WorkerID: 1, State: running}}, true},
		{"deleted before it was listed", event{eventDeleted, Instance{ID: 3}}, true},
		{"listed but never replayed", event{eventDeleted, Instance{ID: 1}}, true},
	} {
		if matters(step.event) != step.want {
			t.Errorf("%s: want %t", step.what, step.want)
		}
	}
	if matters := f.modelFilter(); !matters(event{Data: Instance{ID: 5}}) || matters(event{Data: Instance{ID: 1}}) {
		t.Error("only the events of model 5 should matter")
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
		failures := func() float64 {
			return testbed.Gather(t, r.set).Select("inference_exporter_discovery_failures_total").Sum()
		}
		before := failures()
		fault.begin()
		r.awaitStatus("gpustack_discovery", module.Failing, fault.want)
		r.checkNoSecret()
		if len(r.targets()) != 2 || failures() == before {
			t.Errorf("%s: got %d targets, and %v failures after %v", fault.want, len(r.targets()), failures(), before)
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
	if want := []module.Skipped{{Name: "m-2", Reason: "its model could not be fetched"}}; !reflect.DeepEqual(status.Skipped, want) {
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
	writeToken(t, r.Server, gpustacktest.Token(1))
	r.awaitTargets("m-1")
	r.awaitWatches()

	// The event is another worker's until the new token is noticed.
	r.Delete(gpustacktest.Workers, 1)
	r.PutWorker(gpustacktest.Worker{ID: 2, Name: "worker-1"})
	writeToken(t, r.Server, gpustacktest.Token(2))
	next := instance(2)
	next.WorkerID = 2
	r.PutInstance(next)
	r.awaitTargets("m-2")
	if id := r.targets()[0].Labels["worker_id"]; id != "2" {
		t.Errorf("got worker_id %s", id)
	}
	if n := strings.Count(r.log.String(), `registered" module=gpustack_discovery`); n != 1 {
		t.Errorf("waiting was logged %d times:\n%s", n, &r.log)
	}
}
