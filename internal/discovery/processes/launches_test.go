package processes

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func (r *rig) wantWarnings(when string, want float64) {
	r.t.Helper()
	r.refresh()
	if got := r.recorder.Metric(r.t, "skipped", "discovery=processes", "reason=invalid"); got != want {
		r.t.Errorf("%s: %v engines count as invalid, want %v; the status is %s", when, got, want, r.status())
	}
}

func TestAConfigFileIsReadAsItsEngineSeesIt(t *testing.T) {
	root, outside := t.TempDir(), testbed.WriteFile(t, t.TempDir(), "serve.yaml", "port: 8123")
	private := testbed.WriteFile(t, root, "private.yaml", "port: 8123")
	testbed.WriteFile(t, root, "srv/serve.yaml", "api-key: "+secret+"\nport: 8123")
	testbed.Must(t, os.Chmod(private, 0o600))
	testbed.Must(t, os.Symlink("/srv/serve.yaml", filepath.Join(root, "link.yaml")))
	testbed.Must(t, os.Symlink(outside, filepath.Join(root, "escape.yaml")))
	testbed.Must(t, syscall.Mkfifo(filepath.Join(root, "pipe.yaml"), 0o644))
	for path, whyNot := range map[string]string{
		"serve.yaml": "", "../link.yaml": "", "/srv/serve.yaml": "",
		"/escape.yaml": "no such file", outside: "no such file", "/" + secret: "no such file",
		"/pipe.yaml": "not a regular file", "/private.yaml": "permission denied",
	} {
		r, user := newRig(t), os.Geteuid()+1
		r.Start(started{PID: 10, Command: "vllm serve --config " + path, Root: root, Dir: "srv", RealUser: user, EffectiveUser: user}, "0.0.0.0:8123")
		if whyNot == "" {
			r.want(path, "vllm:8123=127.0.0.1:8123")
			continue
		}
		r.wantWarnings(path, 1)
		testbed.Contains(t, r.status(), "its config file may name another port", whyNot)
	}
}

func TestAUnixSocketIsAskedOnlyWhileItIsTheEngines(t *testing.T) {
	socket, another := testbed.ServeOnSocket(t, http.NotFoundHandler()), testbed.ServeOnSocket(t, http.NotFoundHandler())
	r, name, user := newRig(t), filepath.Base(socket), os.Geteuid()
	r.Start(started{PID: 10, Command: "vllm serve --uds " + name, Dir: filepath.Dir(socket), RealUser: user, EffectiveUser: user})
	r.want("before it listens", "")
	r.ListenOnUnixSocket(10, name)
	r.want("once it does", "vllm@"+name+"=unix://"+socket)

	testbed.Must(t, os.Rename(another, socket))
	if r.recorder.Targets()[0].Guard.Check(t.Context()) == nil {
		t.Error("the socket that has taken its path may be asked")
	}
	r.Start(started{PID: 11, Command: "vllm serve --uds " + socket, RealUser: user + 1, EffectiveUser: user + 1})
	r.ListenOnUnixSocket(11, socket)
	r.Kill(10)
	r.want("with a file that is another user's", "vllm@"+name+"=unix://"+socket+"!")
}

func TestEachRankOfASupervisorIsATarget(t *testing.T) {
	r := newRig(t)
	r.Start(started{PID: 10, Command: "vllm serve m --port 8200 -dpl 2 --data-parallel-multi-port-external-lb"}, "0.0.0.0:8208")
	r.Start(started{PID: 11, Parent: 10, Command: "VLLM::APIServer_DP0"}, "0.0.0.0:8200")
	r.Start(started{PID: 12, Parent: 10, Command: "VLLM::APIServer_DP1"}, "0.0.0.0:8201")
	r.want("at first", "vllm:8200=127.0.0.1:8200 vllm:8201=127.0.0.1:8201")
	if got := fmt.Sprint(r.refresh()[0].GPUs.PIDs, r.refresh()[1].GPUs.PIDs); got != "[11] [12]" {
		t.Errorf("the ranks have the processes %s", got)
	}
	r.Kill(12)
	r.Start(started{PID: 13, Command: "nginx"}, "0.0.0.0:8201")
	r.want("once a rank has died", "vllm:8200=127.0.0.1:8200 vllm:8201=127.0.0.1:8201!")
}

func TestAWrapperWithAnEnginesFlagsHidesNoEngine(t *testing.T) {
	r := newRig(t)
	const llama = "./b6500 --metrics -m a.gguf --port 81"
	r.Start(started{PID: 10, Command: "tmux new " + llama})
	r.Start(started{PID: 11, Parent: 10, Command: llama}, "127.0.0.1:81")
	r.Start(started{PID: 12, Parent: 10, Command: "ollama-linux-amd64 serve"}, "127.0.0.1:11434")
	r.Start(started{PID: 13, Parent: 12, Command: "llama-server --port 40001"}, "127.0.0.1:40001")
	r.want("under tmux", "llama.cpp:81=127.0.0.1:81 ollama:11434=127.0.0.1:11434")
	r.wantWarnings("under tmux", 0)
}

func TestAnEngineThatItsManagerEndsGoesAtOnce(t *testing.T) {
	r := newRig(t)
	r.Start(started{PID: 10, Command: "/app/llama-swap -config c.yaml"}, "0.0.0.0:8080")
	r.Start(started{PID: 11, Parent: 10, Command: "llama-server --port 5800"}, "127.0.0.1:5800")
	if !r.refresh()[0].OnDemand {
		t.Error("the engine is not marked as on demand")
	}
	r.Kill(11)
	r.Start(started{PID: 12, Parent: 10, Command: "sh run.sh"})
	r.Start(started{PID: 13, Parent: 12, Command: "llama-server --port 5801"}, "127.0.0.1:5801")
	r.want("after a swap", "llama.cpp:5801=127.0.0.1:5801")
	r.Kill(10)
	r.Kill(13)
	r.want("once the manager has died with it", "llama.cpp:5801=127.0.0.1:5801!")
	r.Start(started{PID: 20, Command: "/app/llama-swap -config c.yaml"})
	r.want("once the manager is back", "")
}

func TestAnEndedEngineGoesOnceItIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		for pid, model := range map[int]string{81: "a", 82: "a", 83: "b"} {
			r.Start(started{PID: pid, Command: fmt.Sprint("vllm serve ", model, " --port ", pid)}, fmt.Sprint("0.0.0.0:", pid))
		}
		r.refresh()
		r.Kill(81)
		r.Kill(83)
		time.Sleep(scanInterval)
		r.want("beside an older replica", "vllm:82=127.0.0.1:82 vllm:81=127.0.0.1:81! vllm:83=127.0.0.1:83!")
		r.Start(started{PID: 90, Command: "vllm serve a --port 90"}, "0.0.0.0:90")
		r.want("once its model has a new replica", "vllm:82=127.0.0.1:82 vllm:90=127.0.0.1:90 vllm:83=127.0.0.1:83!")
		r.Start(started{PID: 91, Command: "sglang serve --port 83"}, "0.0.0.0:83")
		r.want("once another engine has its port", "sglang:83=127.0.0.1:83 vllm:82=127.0.0.1:82 vllm:90=127.0.0.1:90")
	})
}

func TestASkippedEngineWarnsUnlessAnotherSourceHasIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.Start(started{PID: 10, Command: "llama-server --port 0"}, "127.0.0.1:40001")
		r.Start(started{PID: 11, Command: "vllm serve m"})
		r.Start(started{PID: 12, Command: "vllm serve m --headless"})
		r.wantWarnings("while one loads", 1)
		time.Sleep(discovery.LongestLoad)
		r.wantWarnings("once it has had its time", 2)
		if logged := strings.Count(r.recorder.Log.String(), "Target cannot be scraped"); logged != 2 {
			t.Errorf("the log has %d warnings", logged)
		}
		named := collector.Target{Name: "mine", URL: &url.URL{Scheme: "http", Host: "localhost:40001"}}
		r.recorder.Env.Targets.Configure(nil, []collector.Target{named}, []*discovery.Module{r.source})
		r.wantWarnings("with a static target for one", 1)
	})
}
