package processes

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/discoverytest"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/platform/proc/proctest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

const secret = "sk-CANARY"

type started = proctest.Process

// rig is a source on a made-up /proc, with the built-in mappings. It refreshes only when told to.
type rig struct {
	*proctest.FS
	recorder *discoverytest.Recorder
	t        *testing.T
	source   *discovery.Module
}

func newRig(t *testing.T) *rig {
	r := &rig{FS: proctest.New(t), recorder: discoverytest.NewRecorder(t), t: t}
	r.recorder.UseMappings(t, "{}", mapping.Builtin())
	var err error
	r.source, err = New(&config.Processes{ProcPath: r.Path}, r.recorder.Env)
	testbed.Must(t, err)
	r.recorder.Env.Targets.Configure(nil, nil, []*discovery.Module{r.source})
	return r
}

func (r *rig) refresh() []collector.Target {
	r.source.RefreshNow(r.t.Context())
	if shown := r.status() + r.recorder.Log.String() + fmt.Sprint(r.recorder.Targets()); strings.Contains(shown, secret) {
		r.t.Errorf("the secret is in %s", shown)
	}
	return r.recorder.Targets()
}

func (r *rig) status() string {
	status, err := json.Marshal(r.source.Status())
	testbed.Must(r.t, err)
	return string(status)
}

// want refreshes. It takes the targets as NAME=HOST:PORT, with a ! after one that may not be dialled.
func (r *rig) want(when, targets string) {
	r.t.Helper()
	if got := discoverytest.Addresses(r.t, r.refresh()); !slices.Equal(got, strings.Fields(targets)) {
		r.t.Errorf("%s: the targets are %q, want %q; the status is %s", when, got, targets, r.status())
	}
}

func TestOnlyAPortThatIsNamedAndHeldIsAsked(t *testing.T) {
	for name, test := range map[string]struct {
		process       started
		listens       string
		want, because string
	}{
		"the default": {process: started{Command: "python3 /bin/vllm serve m"}, listens: "0.0.0.0:8000", want: "vllm:8000=127.0.0.1:8000"},
		"a flag":      {process: started{Command: "llama-server --port 81"}, listens: "127.0.0.1:81", want: "llama.cpp:81=127.0.0.1:81"},
		"a variable": {
			process: started{Command: "ollama serve", Environment: "OLLAMA_HOST=:82"},
			listens: "0.0.0.0:82", want: "ollama:82=127.0.0.1:82",
		},
		"one address":     {process: started{Command: "llama-server"}, listens: "127.0.0.9:8080", want: "llama.cpp@127.0.0.9:8080=127.0.0.9:8080"},
		"IPv6":            {process: started{Command: "llama-server"}, listens: "[::1]:8080", want: "llama.cpp@[::1]:8080=[::1]:8080"},
		"IPv4 in IPv6":    {process: started{Command: "llama-server"}, listens: "[::ffff:127.0.0.1]:8080", want: "llama.cpp:8080=127.0.0.1:8080"},
		"one of several":  {process: started{Command: "tritonserver"}, listens: "0.0.0.0:8000 0.0.0.0:8002", want: "triton:8002=127.0.0.1:8002"},
		"a newer default": {process: started{Command: "llama serve"}, listens: "127.0.0.1:9931", want: "llama.cpp:9931=127.0.0.1:9931"},
		"TLS and a prefix": {
			process: started{Command: "llama-server --api-prefix /llm --ssl-cert-file c"},
			listens: "127.0.0.1:8080", want: "llama.cpp:8080=https://127.0.0.1:8080/llm/metrics",
		},
		"renamed":                 {process: started{Command: "./b6500 --metrics -m a.gguf --port 81"}, listens: "127.0.0.1:81", want: "llama.cpp:81=127.0.0.1:81"},
		"a client with its flags": {process: started{Command: "srun ./b6500 --metrics -m a.gguf --port 9999"}, because: "none has the command line"},
		"a worker with no port":   {process: started{Command: "python -m dynamo.vllm"}, because: "only if DYN_SYSTEM_PORT"},
		"still loading":           {process: started{Command: "vllm serve m"}, because: "does not listen on port 8000 yet"},
		"another's port":          {process: started{Command: "vllm serve m --port 9999"}, because: "does not listen on port 9999"},
		"an unnamed port":         {process: started{Command: "vllm serve --config c.yml"}, listens: "0.0.0.0:81", because: "another port"},
		"a port by chance":        {process: started{Command: "llama-server --port 0"}, listens: "0.0.0.0:8080", because: "without a fixed port"},
		"a secret as port":        {process: started{Command: "llama-server --port " + secret}, because: "without a fixed port"},
		"another network":         {process: started{Command: "vllm serve --port 9999", OtherNetwork: true}, because: "another network namespace"},
		"headless":                {process: started{Command: "vllm serve --headless"}, listens: "0.0.0.0:8000", because: "headless"},
		"a benchmark":             {process: started{Command: "vllm bench serve --port 81"}, listens: "0.0.0.0:81", because: "none has the command line"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Start(started{PID: 5, Command: "nginx"}, "0.0.0.0:9999")
			test.process.PID = 10
			test.process.Command += " --api-key " + secret
			test.process.Environment += " HF_TOKEN=" + secret
			r.Start(test.process, strings.Fields(test.listens)...)
			r.want("at once", test.want)
			testbed.Contains(t, r.status(), test.because)
		})
	}
}

func TestWhatAnEngineStartsIsPartOfIt(t *testing.T) {
	r := newRig(t)
	r.Start(started{PID: 10, Command: "sudo ollama serve"})
	r.Start(started{PID: 11, Parent: 10, Command: "ollama serve"}, "127.0.0.1:11434")
	r.Start(started{PID: 12, Parent: 11, Command: "ollama runner --port 40001"}, "127.0.0.1:40001")
	r.Start(started{PID: 13, Parent: 11, Command: "llama-server --port 40002"}, "127.0.0.1:40002")
	r.Start(started{PID: 20, Command: "llama-server --models-dir m"}, "127.0.0.1:8080")
	r.Start(started{PID: 21, Parent: 20, Command: "llama-server --port 40003 --alias a"}, "127.0.0.1:40003")
	r.Start(started{PID: 30, Command: "text-generation-launcher --max-batch-size 4", Environment: "PORT=80"})
	r.Start(started{PID: 31, Parent: 30, Command: "text-generation-router --port 80"}, "0.0.0.0:80")
	r.want("at first", "llama.cpp:8080=127.0.0.1:8080 ollama:11434=127.0.0.1:11434 tgi:80=127.0.0.1:80")
	if router := r.refresh()[0]; router.ModelPIDs["a"] != 21 {
		t.Errorf("the router's models have the processes %v", router.ModelPIDs)
	}
	if tgi := r.refresh()[2]; !slices.Equal(tgi.GPUs.PIDs, []int{30}) || len(tgi.Flags) == 0 {
		t.Errorf("TGI has %v and %v, want the launcher's process, which is its shards' parent, and its flags", tgi.GPUs, tgi.Flags)
	}

	r.Kill(11)
	r.Kill(20)
	r.want("with orphans", "tgi:80=127.0.0.1:80 llama.cpp:8080=127.0.0.1:8080! ollama:11434=127.0.0.1:11434!")
}

func TestRecordedVLLMTreesAreOneTargetEach(t *testing.T) {
	dir := testbed.Shared(t, "recorded", "vllm")
	processLine, socketLine := regexp.MustCompile(`^pid=(\d+) ppid=(\d+) .* cmdline=(.*)`), regexp.MustCompile(`^LISTEN +\d+ +\d+ +(\S+)`)
	for file, port := range map[string]string{"single": "28000", "dp2": "28020", "api2": "28030"} {
		r, pid := newRig(t), 0
		for line := range strings.Lines(testbed.ReadFile(t, dir, "processes-"+file+".txt")) {
			if found := processLine.FindStringSubmatch(line); found != nil {
				pid, _ = strconv.Atoi(found[1])
				parent, _ := strconv.Atoi(found[2])
				r.Start(started{PID: pid, Parent: parent, Command: found[3]})
			} else if found := socketLine.FindStringSubmatch(line); found != nil {
				r.Listen(pid, strings.Replace(found[1], "*", "[::]", 1))
			}
		}
		r.want(file, "vllm:"+port+"=127.0.0.1:"+port)
		if flags := r.refresh()[0].Flags; !slices.ContainsFunc(flags, func(f launch.Flag) bool { return f.Runtime == "vLLM" && f.Value == 2 }) {
			t.Errorf("%s: got the flags %v, want --max-num-seqs 2", file, flags)
		}
	}
}

func TestAnEngineThatEndsStaysDownAndItsPortIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		engine := started{PID: 10, Command: "vllm serve m"}
		r.Start(engine, "0.0.0.0:8000")
		first := r.refresh()[0]

		r.Start(started{PID: engine.PID, Command: "nginx"}, "0.0.0.0:8000")
		if first.Guard.Check(t.Context()) == nil {
			t.Error("before the next refresh, the process that has taken its id and its port may be asked")
		}
		const down = "vllm:8000=127.0.0.1:8000!"
		time.Sleep(scanInterval)
		r.want("once it has ended", down)
		if ended := r.refresh()[0]; ended.Incarnation != first.Incarnation || ended.GPUs.PIDs != nil {
			t.Errorf("got %+v, want no restart and no GPUs", ended)
		}

		r.Kill(engine.PID)
		incarnations := map[string]bool{}
		for engine.PID = 11; engine.PID <= 13; engine.PID++ {
			r.Kill(engine.PID - 1)
			time.Sleep(discovery.Linger / 2)
			r.Start(engine)
			r.want("in a crash loop", down)
			incarnations[r.refresh()[0].Incarnation] = true
		}
		time.Sleep(2 * discovery.Linger)
		r.want("during a long load", down)
		r.Listen(13, "0.0.0.0:8000")
		r.want("once it is back", "vllm:8000=127.0.0.1:8000")
		if incarnations[r.refresh()[0].Incarnation] = true; len(incarnations) != 3 || incarnations[first.Incarnation] {
			t.Errorf("three starts gave the incarnations %v", incarnations)
		}

		r.Kill(13)
		time.Sleep(discovery.Linger - time.Second)
		r.want("just before its time is up", down)
		time.Sleep(time.Second)
		r.want("after its time", "")
	})
}

func TestAnEngineThatLoadsForVeryLongIsStillFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.Start(started{PID: 10, Command: "vllm serve m"})
		r.recorder.Start(t, r.source)
		discoverytest.Pass(discovery.LongestLoad + time.Second)
		r.Listen(10, "0.0.0.0:8000")
		discoverytest.Pass(scanInterval)
		r.recorder.Want(t, "vllm:8000")
	})
}

func TestAProcessThatBecomesAnEngineIsFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const wrappers, scripts, othersPerScan, interpretersPerScan = 100, 200, 25, 100
		r := newRig(t)
		for pid := wrappers; pid < wrappers+3*othersPerScan; pid++ {
			r.Start(started{PID: pid, Command: "wait-for-gpu"})
		}
		for pid := scripts; pid < scripts+2*interpretersPerScan; pid++ {
			r.Start(started{PID: pid, Command: "/bin/bash start.sh"})
		}
		r.refresh()
		r.refresh()
		for i, pid := range []int{scripts, scripts + 3, wrappers, wrappers + 4} {
			r.Exec(pid, fmt.Sprint("llama-server --port ", pid))
			r.Listen(pid, fmt.Sprint("127.0.0.1:", pid))
			if targets := r.refresh(); len(targets) != i+1 {
				t.Errorf("process %d was not found in the scan after it listened", pid)
			}
		}

		r.Exec(wrappers+1, "ollama serve")
		for range 3 {
			r.refresh()
		}
		testbed.Contains(t, r.status(), "does not listen on port 11434 yet")
	})
}

func TestNewMappingsAreAppliedToProcessesThatRun(t *testing.T) {
	r := newRig(t)
	r.Start(started{PID: 10, Command: "acme up --slots 3"}, "127.0.0.1:7000")
	r.refresh()
	r.want("with the built-in mappings", "")
	const acme = "runtimes: [{name: Acme Server, discover: {commands: [acme up], port: {default: 7000}}%s}]"
	r.recorder.UseMappings(t, fmt.Sprintf(acme, ""), mapping.Builtin())
	r.want("with its runtime", "acme-server:7000=127.0.0.1:7000")
	before := r.refresh()[0]
	r.recorder.UseMappings(t, fmt.Sprintf(acme, ", flags: {max_running_requests: {names: [--slots]}}"), mapping.Builtin())
	if after := r.refresh()[0]; len(after.Flags) != 1 || after.Incarnation != before.Incarnation {
		t.Errorf("got %+v, want its flag and no restart", after)
	}
}

func TestAQuietHostPublishesNothingNew(t *testing.T) {
	r := newRig(t)
	r.Start(started{PID: 10, Command: "vllm serve m"}, "0.0.0.0:8000")
	r.refresh()
	before := r.recorder.Publications()
	if r.refresh(); r.recorder.Publications() != before {
		t.Error("a scan that found no change published the targets again")
	}
}

func TestTheStatusSaysWhatCouldNotBeSeen(t *testing.T) {
	r := newRig(t)
	r.Kill(1)
	r.Start(started{PID: 10, Command: "llama-server --port 0"})
	r.Start(started{PID: 11, Command: "vllm serve m", Container: strings.Repeat("a", 64), OtherNetwork: true})
	r.refresh()
	testbed.Contains(t, r.status(), "hidepid", `"invalid":2`, "turn on the docker or kubernetes source")

	testbed.Must(t, os.RemoveAll(r.Path))
	if r.refresh(); r.source.Status().State != module.Failing {
		t.Errorf("with no proc_path the status is %s", r.status())
	}
}

func TestAProcessWhoseFilesBlockCostsOnlyItself(t *testing.T) {
	for _, file := range []string{"cmdline", "environ", "stat", "cgroup"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.Start(started{PID: 10, Command: "vllm serve m"}, "0.0.0.0:8000")
			r.want("at first", "vllm:8000=127.0.0.1:8000")

			r.Start(started{PID: 11, Command: "vllm serve m --port 8001"}, "0.0.0.0:8001")
			r.Start(started{PID: 12, Command: "vllm serve m --port 8002"}, "0.0.0.0:8002")
			r.Block(10, file)
			release := r.Block(11, file)
			r.recorder.UseMappings(t, "{}", mapping.Builtin()) // So that every process is read again.
			testbed.Eventually(t, time.Minute, func() error { return r.has("vllm:8000", "vllm:8002") })
			r.want("a known engine stays", "vllm:8000=127.0.0.1:8000 vllm:8002=127.0.0.1:8002")
			testbed.Contains(t, r.status(), "process 10", "process 11", "stuck in a GPU driver")

			release()
			testbed.Eventually(t, time.Minute, func() error { return r.has("vllm:8000", "vllm:8001", "vllm:8002") })
		})
	}
}

// has refreshes, and returns an error unless the targets have these names.
func (r *rig) has(names ...string) error {
	if r.refresh(); !slices.Equal(r.recorder.Names(), names) {
		return fmt.Errorf("the targets are %q; the status is %s", r.recorder.Names(), r.status())
	}
	return nil
}

func TestFollowersHoldGPUsForTheirModel(t *testing.T) {
	r := newRig(t)
	r.Start(started{PID: 10, Command: "vllm serve org/m --headless --api-key " + secret})
	r.Start(started{PID: 11, Command: "vllm serve --headless --model org/m"})
	r.Start(started{PID: 12, Command: "vllm serve org/m --served-model-name chat alias --headless"})
	r.Start(started{PID: 13, Command: "vllm serve --headless"})
	var got []string
	for _, holder := range r.refresh() {
		got = append(got, fmt.Sprint(holder.HolderOnly, holder.Labels, holder.GPUs.PIDs))
	}
	slices.Sort(got)
	if want := []string{`true {model_name="chat"} [12]`, `true {model_name="org/m"} [10 11]`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
