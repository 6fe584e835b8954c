package cleanup

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
)

func newResource(workload string, c component, changes ...func(*resource)) resource {
	name := workload + "/" + [...]string{"restarter", "run", "init", "pause", "pod", "volume", "service", "configmap"}[c]
	r := resource{id: name, name: name, workload: workload, component: c, shared: c > volume}
	for _, change := range changes {
		change(&r)
	}
	return r
}

func asBenchmark(r *resource) { r.workloadType = benchmarkType }
func asCache(r *resource)     { r.workloadType = "cache" }
func exited(r *resource)      { r.exited = true }
func onOtherNode(r *resource) { r.onOtherNode, r.id = true, "other" }
func lookalike(r *resource)   { r.lookalike, r.id = true, "lookalike" }

func names(w workload) string {
	var all []string
	for _, p := range w {
		all = append(all, p.name)
	}
	return strings.Join(all, " ")
}

// decideCase is what is seen on three passes, an hour apart, and what follows.
type decideCase struct {
	lists     serverLists
	resources []resource
	machine   machine
	want      string
}

func runDecideCases(t *testing.T, cases map[string]decideCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			seen := observation{serverLists: c.lists, resources: slices.Clone(c.resources), machine: cmp.Or(c.machine, machine{name: fleet[0].Name})}
			seen.me, seen.workers = fleet[0], fleet
			var d decision
			for seen.pass = 1; seen.pass <= minPasses; seen.pass++ {
				seen.now = instant{time.Unix(0, 0), time.Duration(seen.pass) * time.Hour}
				d = decide(policy{time.Minute, time.Minute}, d.history, seen)
			}
			found := slices.Repeat([]string{"skipped"}, len(d.skipped))
			for _, o := range d.orphans {
				found = append(found, [...]string{"in grace", "reported", "terminating", "due"}[o.state]+": "+names(o.resources))
			}
			if got := strings.Join(found, ", "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if !reflect.DeepEqual(seen.resources, c.resources) {
				t.Error("decide changed its argument")
			}
		})
	}
}

// instanceW lists an instance named w.
func instanceW(state string, worker int, ip string, followers ...int) serverLists {
	row := gpustack.Instance{Name: "w", State: state, WorkerID: worker, WorkerIP: ip}
	for _, id := range followers {
		subordinates := &row.DistributedServers.SubordinateWorkers
		*subordinates = append(*subordinates, gpustack.SubordinateWorker{WorkerID: id})
	}
	return serverLists{instances: []gpustack.Instance{row}}
}

// resourcesOf makes one for each component.
func resourcesOf(workload string, components ...component) []resource {
	var resources []resource
	for _, c := range components {
		resources = append(resources, newResource(workload, c))
	}
	return resources
}

func TestDecideOnInstances(t *testing.T) {
	main, first, second := resourcesOf("w", runContainer), resourcesOf("w-f0", runContainer), resourcesOf("w-f1", runContainer)
	followerWithOnlyAnIP := instanceW("running", farWorker, "", nobody)
	followerWithOnlyAnIP.instances[0].DistributedServers.SubordinateWorkers[0].WorkerIP = "10.0.0.3"
	runDecideCases(t, map[string]decideCase{
		"unknown to the server, in order": {
			resources: resourcesOf("w", volume, pauseContainer, initContainer, runContainer, restarterContainer),
			want:      "due: w/restarter w/run w/init w/pause w/volume",
		},
		"ours, though exited":      {lists: instanceW("error", thisWorker, ""), resources: []resource{newResource("w", runContainer, exited)}},
		"our follower":             {lists: instanceW("running", farWorker, "", farWorker, thisWorker), resources: second},
		"another's follower":       {lists: instanceW("running", farWorker, "", farWorker, thisWorker), resources: slices.Concat(first, second), want: "due: w-f0/run"},
		"main when we only follow": {lists: instanceW("running", farWorker, "", thisWorker), resources: slices.Concat(main, first), want: "due: w/run"},
		"not scheduled":            {lists: instanceW("pending", nobody, ""), resources: main, want: "due: w/run"},
		"its follower":             {lists: instanceW("pending", nobody, ""), resources: first, want: "due: w-f0/run"},

		"running on no worker":             {lists: instanceW("running", nobody, ""), resources: main, want: "skipped"},
		"starting on no worker":            {lists: instanceW("starting", nobody, ""), resources: main, want: "skipped"},
		"no worker and no state":           {lists: instanceW("", nobody, ""), resources: main, want: "skipped"},
		"a follower, and no list of them":  {lists: instanceW("running", farWorker, ""), resources: first, want: "skipped"},
		"a follower beyond the list":       {lists: instanceW("running", farWorker, "", farWorker), resources: second, want: "skipped"},
		"a follower with no worker":        {lists: instanceW("running", farWorker, "", nobody), resources: first, want: "skipped"},
		"a follower with only an IP":       {lists: followerWithOnlyAnIP, resources: first, want: "skipped"},
		"a follower of an unreachable one": {lists: instanceW("unreachable", farWorker, ""), resources: first, want: "skipped"},

		"on this machine by its worker": {lists: instanceW("running", sameMachineWorker, "10.9.9.9"), resources: main, want: "reported: w/run"},
		"on this machine by its row":    {lists: instanceW("running", 77, "10.0.0.1"), resources: main, want: "reported: w/run"},
		"on a worker with no address":   {lists: instanceW("running", 77, ""), resources: main, want: "reported: w/run"},

		"an empty workload label": {resources: resourcesOf("", runContainer)},
		"an unknown type":         {resources: []resource{newResource("w", runContainer, asCache)}, want: "skipped"},
		"a lookalike":             {resources: []resource{newResource("w", runContainer, lookalike)}, want: "skipped"},
		"a lookalike of an orphan, which may use its volume": {
			resources: append(resourcesOf("w", runContainer, volume), newResource("w", runContainer, lookalike)),
			want:      "skipped, due: w/run",
		},
	})
}

func TestDecideOnBenchmarks(t *testing.T) {
	listed := func(worker int, state string) serverLists {
		return serverLists{benchmarks: []gpustack.Benchmark{{ID: 1, Name: "w", WorkerID: worker, State: state}}}
	}
	running, completed, notFound := listed(thisWorker, "running"), listed(thisWorker, "completed"), serverLists{benchmarksUnknown: true}
	run, pause := newResource("w", runContainer, asBenchmark), newResource("w", pauseContainer, asBenchmark)
	over := []resource{newResource("w", runContainer, asBenchmark, exited), pause}
	leftover := []resource{newResource("w", service, asBenchmark)}
	secondRun := newResource("w", runContainer, asBenchmark, func(r *resource) { r.id = "2" })
	runDecideCases(t, map[string]decideCase{
		"running, on any worker": {lists: listed(farWorker, "running"), resources: []resource{run}},
		"running, on no worker":  {lists: listed(nobody, ""), resources: []resource{run}},
		"pulling its image":      {lists: running, resources: []resource{pause}},
		"half over":              {lists: running, resources: append([]resource{secondRun}, over...)},
		"over":                   {lists: running, resources: over, want: "due: w/run w/pause"},

		"completed for the server, but running":  {lists: completed, resources: []resource{run}},
		"completed for the server, but starting": {lists: completed, resources: []resource{newResource("w", initContainer, asBenchmark), pause}},
		"named like a completed one":             {lists: completed, resources: resourcesOf("w", pauseContainer)},
		"a completed one's service":              {lists: completed, resources: leftover, want: "due: w/service"},

		"over, for another worker on this machine": {lists: listed(sameMachineWorker, ""), resources: over, want: "reported: w/run w/pause"},
		"over, but named like our instance":        {lists: instanceW("running", thisWorker, ""), resources: over},
		"exited and named like one, but not one":   {lists: running, resources: []resource{newResource("w", runContainer, exited)}},
		"pulling its image, beside a lookalike that exited": {
			lists:     running,
			resources: []resource{pause, newResource("w", runContainer, asBenchmark, exited, lookalike)},
			want:      "skipped",
		},

		"404 keeps a benchmark":  {lists: notFound, resources: over, want: "skipped"},
		"404 keeps nothing else": {lists: notFound, resources: resourcesOf("w", runContainer), want: "due: w/run"},
	})
}

func TestDecideOnKubernetes(t *testing.T) {
	whole, leftovers := resourcesOf("w", configMap, service, pod), resourcesOf("w", configMap, service)
	moved, twin := instanceW("running", farWorker, ""), []resource{newResource("w", pod, onOtherNode)}
	leaving := newResource("w", pod, func(r *resource) { r.terminating = true })
	runDecideCases(t, map[string]decideCase{
		"a pod":                          {resources: whole, want: "due: w/pod w/service w/configmap"},
		"a pod with a twin":              {resources: slices.Concat(twin, whole), want: "due: w/pod"},
		"a pod whose instance moved":     {lists: moved, resources: whole, want: "due: w/pod"},
		"given another worker's node":    {lists: moved, machine: machine{name: "gpu-3", isNode: true}, resources: whole, want: "reported: w/pod"},
		"a pod that is terminating":      {resources: []resource{leaving}, want: "terminating: "},
		"leftovers":                      {resources: leftovers, want: "due: w/service w/configmap"},
		"another node's":                 {resources: slices.Concat(twin, leftovers)},
		"another node's, before its pod": {lists: moved, resources: leftovers},
		"another node's lookalike":       {resources: []resource{newResource("w", pod, lookalike, onOtherNode)}},
	})
}
