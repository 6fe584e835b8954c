package cleanup

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/gpustack"
)

func newPart(workload string, r role, changes ...func(*part)) part {
	name := workload + "/" + [...]string{"restarter", "run", "init", "pause", "pod", "volume", "service", "configmap"}[r]
	p := part{id: name, name: name, workload: workload, role: r, shared: r > roleVolume}
	for _, change := range changes {
		change(&p)
	}
	return p
}

func asBenchmark(p *part) { p.workloadType = benchmarkType }
func exited(p *part)      { p.exited = true }
func onOtherNode(p *part) { p.foreign, p.id = true, "other" }

func names(w workload) string {
	var all []string
	for _, p := range w {
		all = append(all, p.name)
	}
	return strings.Join(all, " ")
}

func TestDecide(t *testing.T) {
	type parts = []part
	instance := func(worker int, ip string, followers ...int) lists {
		i := gpustack.Instance{Name: "w", WorkerID: worker, WorkerIP: ip}
		for _, id := range followers {
			i.DistributedServers.SubordinateWorkers = append(i.DistributedServers.SubordinateWorkers, gpustack.SubordinateWorker{WorkerID: id})
		}
		return lists{instances: []gpustack.Instance{i}}
	}
	benchmark := func(worker int) lists {
		return lists{benchmarks: []gpustack.Benchmark{{ID: 1, Name: "w", WorkerID: worker}}}
	}
	completed := lists{benchmarks: []gpustack.Benchmark{{ID: 1, Name: "w", WorkerID: thisWorker, State: "completed"}}}
	running, over := parts{newPart("w", roleRun)}, parts{newPart("w", roleRun, asBenchmark, exited), newPart("w", rolePause, asBenchmark)}
	pod := parts{newPart("w", roleConfigMap), newPart("w", roleService), newPart("w", rolePod)}
	for _, c := range []struct {
		name  string
		lists lists
		parts parts
		node  string
		want  string
	}{
		{name: "unknown to the server, in order", want: "due: w/restarter w/run w/init w/pause w/volume", parts: parts{
			newPart("w", roleVolume), newPart("w", rolePause), newPart("w", roleHelper), newPart("w", roleRun), newPart("w", roleRestarter),
		}},
		{name: "ours, though exited", lists: instance(thisWorker, ""), parts: parts{newPart("w", roleRun, exited)}},
		{name: "our follower", lists: instance(farWorker, "", farWorker, thisWorker), parts: parts{newPart("w-f1", roleRun)}},
		{name: "another's follower", lists: instance(farWorker, "", farWorker, thisWorker), parts: parts{newPart("w-f0", roleRun)}, want: "due: w-f0/run"},
		{name: "main when we only follow", lists: instance(farWorker, "", thisWorker), parts: running, want: "due: w/run"},
		{name: "not scheduled", lists: instance(nobody, ""), parts: running, want: "due: w/run"},
		{name: "running on no worker", lists: lists{instances: []gpustack.Instance{{Name: "w", State: "running"}}}, parts: running, want: "held: w/run"},
		{name: "a neighbour by the workers' list", lists: instance(neighbourWorker, "10.9.9.9"), parts: running, want: "held: w/run"},
		{name: "a neighbour by the instance", lists: instance(77, "10.0.0.1"), parts: running, want: "held: w/run"},
		{name: "a worker of no known address", lists: instance(77, ""), parts: running, want: "held: w/run"},
		{name: "given another worker's node", lists: instance(farWorker, ""), node: "gpu-3", parts: pod, want: "held: w/pod"},
		{name: "an empty workload label", parts: parts{newPart("", roleRun)}},
		{name: "an unknown type", parts: parts{newPart("w", roleRun, func(p *part) { p.workloadType = "cache" })}, want: "unjudged"},
		{name: "a benchmark that runs", lists: benchmark(farWorker), parts: parts{newPart("w", roleRun, asBenchmark)}},
		{name: "a benchmark pulling its image", lists: benchmark(thisWorker), parts: over[1:]},
		{name: "a benchmark half over", lists: benchmark(thisWorker), parts: append(parts{newPart("w", roleRun, asBenchmark, func(p *part) { p.id = "2" })}, over...)},
		{name: "a benchmark that is over", lists: benchmark(thisWorker), parts: over, want: "due: w/run w/pause"},
		{name: "completed for the server, but running", lists: completed, parts: parts{newPart("w", roleRun, asBenchmark)}},
		{name: "completed for the server, but starting", lists: completed, parts: parts{newPart("w", roleHelper, asBenchmark), over[1]}},
		{name: "named like a completed benchmark, but not one", lists: completed, parts: parts{newPart("w", rolePause)}},
		{name: "a completed benchmark's service", lists: completed, parts: parts{newPart("w", roleService, asBenchmark)}, want: "due: w/service"},
		{name: "a neighbour's benchmark that is over", lists: benchmark(neighbourWorker), parts: over, want: "held: w/run w/pause"},
		{name: "over, but named like our instance", lists: instance(thisWorker, ""), parts: over},
		{name: "exited and named like a benchmark, but not one", lists: benchmark(thisWorker), parts: parts{newPart("w", roleRun, exited)}},
		{name: "404 keeps a benchmark", lists: lists{benchmarksUnknown: true}, parts: over, want: "unjudged"},
		{name: "404 keeps nothing else", lists: lists{benchmarksUnknown: true}, parts: running, want: "due: w/run"},
		{name: "a pod", parts: pod, want: "due: w/pod w/service w/configmap"},
		{name: "a pod with a twin", parts: append(parts{newPart("w", rolePod, onOtherNode)}, pod...), want: "due: w/pod"},
		{name: "a pod whose instance moved", lists: instance(farWorker, ""), parts: pod, want: "due: w/pod"},
		{name: "a pod that is terminating", parts: parts{newPart("w", rolePod, func(p *part) { p.terminating = true })}, want: "terminating: "},
		{name: "leftovers", parts: pod[:2], want: "due: w/service w/configmap"},
		{name: "another node's", parts: append(parts{newPart("w", rolePod, onOtherNode)}, pod[:2]...)},
		{name: "another node's, before its pod", lists: instance(farWorker, ""), parts: pod[:2]},
	} {
		t.Run(c.name, func(t *testing.T) {
			v := view{lists: c.lists, parts: slices.Clone(c.parts), node: c.node}
			v.me, v.workers = fleet[0], fleet
			var out verdicts
			for v.pass = 1; v.pass <= minPasses; v.pass++ {
				v.now = instant{time.Unix(0, 0), time.Duration(v.pass) * time.Hour}
				out = decide(policy{time.Minute, time.Minute}, out.memory, v)
			}
			found := slices.Repeat([]string{"unjudged"}, len(out.unjudged))
			for _, o := range out.orphans {
				found = append(found, [...]string{"waiting", "held", "terminating", "due"}[o.standing]+": "+names(o.parts))
			}
			if got := strings.Join(found, ", "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if !reflect.DeepEqual(v.parts, c.parts) {
				t.Error("decide changed its argument")
			}
		})
	}
}
