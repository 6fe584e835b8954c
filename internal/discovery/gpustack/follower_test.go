package gpustack

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
)

var hybridModel = gpustacktest.Model{ID: 1, Backend: "vLLM", Parameters: []string{"--data-parallel-size=3", "--data-parallel-hybrid-lb"}}

// spread has its main worker and two followers, each at 127.0.0.<worker>.
func spread(id, main, firstFollower, secondFollower int) gpustacktest.Instance {
	row := instance(id)
	row.WorkerID, row.WorkerIP = main, fmt.Sprint("127.0.0.", main)
	for _, worker := range []int{firstFollower, secondFollower} {
		follower := gpustacktest.Subordinate{WorkerID: worker, WorkerIP: fmt.Sprint("127.0.0.", worker), State: "running"}
		row.Subordinates = append(row.Subordinates, follower)
	}
	return row
}

func TestEachWorkerScrapesItsOwnShareOfAHybridInstance(t *testing.T) {
	r := newRig(t, gpustacktest.V22)
	r.PutModel(hybridModel)
	failed := spread(3, 2, 1, 3)
	failed.Subordinates[0].State = "error"
	for _, row := range []gpustacktest.Instance{spread(1, 1, 2, 3), spread(2, 2, 3, 1), failed, spread(4, 2, 3, 4)} {
		r.PutInstance(row)
	}
	r.start()
	r.awaitTargets("m-1", "m-2")

	follower := r.Targets()[0]
	if follower.URL.Host != "127.0.0.1:40002" || follower.Labels["worker_id"] != "1" || follower.Labels["model_instance_id"] != "2" {
		t.Errorf("the follower is %+v", follower)
	}
	if follower.OnVersion != nil {
		t.Error("the follower would write the instance's version")
	}
	const theirs = "it is a follower with metrics of its own, which are left to the exporter on worker "
	want := []module.Note{
		{Name: "m-1-f0", Reason: theirs + "2"},
		{Name: "m-1-f1", Reason: theirs + "3"},
		{Name: "m-2-f0", Reason: theirs + "3"},
		{Name: "m-3-f0", Reason: "its state is error"},
	}
	if got := r.awaitStatus("gpustack_discovery", module.OK, "scraping 2 of its 3").Skipped; !slices.Equal(got, want) {
		t.Errorf("skipped %v, want %v", got, want)
	}
}

func TestAFollowerIsFoundByItsEventAndOtherwiseListsAreFiltered(t *testing.T) {
	t.Parallel()
	r := newRig(t, gpustacktest.V22)
	r.PutModel(hybridModel)
	r.start()
	r.awaitWatches()
	wantFiltered := func(when string) {
		t.Helper()
		r.refresh()
		lists := slices.DeleteFunc(r.Requests(http.MethodGet, gpustacktest.Instances), func(request gpustacktest.Request) bool {
			return request.Query.Has("watch")
		})
		if last := lists[len(lists)-1]; last.Query.Get("worker_id") != "1" {
			t.Errorf("%s, every instance is listed", when)
		}
	}
	wantFiltered("with no follower")
	r.PutInstance(spread(1, 2, 1, 3))
	r.awaitTargets("m-1")
	r.Delete(gpustacktest.Instances, 1)
	r.awaitTargets()
	wantFiltered("once the follower has gone")
}

func TestAFollowerIsFoundWithoutAWatch(t *testing.T) {
	t.Parallel()
	r := newRig(t, gpustacktest.V22)
	r.settings.ResyncInterval = 50 * time.Millisecond
	r.PutModel(hybridModel)
	r.start()
	r.awaitWatches()
	r.Mute()
	r.PutInstance(spread(1, 2, 1, 3))
	r.awaitTargets("m-1")
	r.refresh() // A filtered list would lose it again.
	r.Want(t, "m-1")
}

func TestFlagsThatMakeFollowersServe(t *testing.T) {
	for parameters, want := range map[string]bool{
		"--data-parallel-hybrid-lb":                true,
		"--data_parallel_hybrid_lb --tp 2":         true,
		"--data-parallel-hybrid-lb=True":           true,
		"--data-parallel-external-lb":              true,
		"--data-parallel-rank 0":                   true,
		"--data-parallel-hybrid-lb=false":          false,
		"--data-parallel-hybrid-lb False":          false,
		"--no-data-parallel-hybrid-lb":             false,
		"--data-parallel-size 4":                   false,
		"--served-name=--data-parallel-hybrid-lb ": false,
	} {
		if got := makesFollowersServe([]string{parameters}); got != want {
			t.Errorf("%q: got %t", parameters, got)
		}
	}
}
