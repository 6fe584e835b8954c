package collector_test

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
	"weak"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/gpu/gputest"
	"github.com/inference-exporter/inference_exporter/internal/output"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const (
	sourceUp = "inference_exporter_gpu_source_up"
	watts    = "gpustack:gpu_power_watts"
	share    = "gpustack:instance_gpu_share_ratio"
	dcgmPage = `DCGM_FI_DEV_POWER_USAGE{gpu="0",UUID="GPU-a"} 300
DCGM_FI_DEV_POWER_USAGE{gpu="1",UUID="GPU-b",namespace="ns",pod="p"} 70
DCGM_FI_DEV_POWER_USAGE{gpu="2",UUID="GPU-c"} 50
`
	smiTable = "index, uuid, power.draw [W]\n0, GPU-a, 300\n1, GPU-b, 70\n"
)

func holding(gpus ...string) func(*collector.Target) {
	return func(t *collector.Target) { t.GPUs.Configured = gpus }
}

func inPod(t *collector.Target) { t.Labels = model.LabelSet{"namespace": "ns", "pod": "p"} }

func (f fixture) gpusAt(address string) collector.GPUOptions {
	options := collector.GPUOptions{GPUs: config.GPUs{URL: config.URL{URL: at(f.t, "", address).URL}}}
	f.useGPUs(options)
	return options
}

func (f fixture) gpusFrom(smi *testbed.NvidiaSMI, procPath string) {
	f.t.Setenv("PATH", smi.Path())
	f.useGPUs(collector.GPUOptions{GPUs: config.GPUs{NvidiaSMI: true}, ProcPath: procPath})
}

func (f fixture) scrapeOne(name string) testbed.Page {
	snapshot, err := f.Scrape(f.t.Context(), name)
	testbed.Must(f.t, err)
	return testbed.Gather(f.t, output.Group(snapshot.Samples()...))
}

func TestAFailingGPUSourceCostsTheEnginesNothing(t *testing.T) {
	source := testbed.StartEngine(t, dcgmPage, "")
	f := start(t, at(t, "a", testbed.StartEngine(t, busyPage, "").URL, holding("0")))
	f.gpusAt(source.URL)
	for cause, handler := range map[string]http.HandlerFunc{
		"HTTP 500":                   testbed.Reply(http.StatusInternalServerError, ""),
		"HTML":                       testbed.Reply(http.StatusOK, "<html>"),
		"come from a known GPU":      testbed.Reply(http.StatusOK, busyPage),
		"cannot read its GPUs":       testbed.Reply(http.StatusOK, "nvidia_smi_last_collect_success 0\n"),
		"is over scrape.max_samples": testbed.Endless(dcgmPage),
	} {
		source.Serve("/metrics", dcgmPage)
		page := f.scrape()
		check(t, page.Select(sourceUp).Is(1), page.Select(watts).Count(3), page.Select(share).Is(1))

		source.Handle("/metrics", handler)
		page = f.scrape()
		check(t, page.Select(sourceUp).Is(0), page.Select(watts).Count(0), page.Select(share).Count(0), page.Select(running).Is(3))
		if status := f.GPUStatus(); !strings.Contains(status.Error, cause) || !strings.Contains(status.Advice, "gpus.url") {
			t.Errorf("%s: the status is %+v", cause, status)
		}
	}
	source.Handle("/metrics", testbed.Hang)
	page := f.scrapeWithin(2 * time.Second)
	check(t, page.Select(sourceUp).Is(0), page.Select(running).Is(3))
}

func TestGPUsThatVanishTakeTheirSharesWithThem(t *testing.T) {
	source := testbed.StartEngine(t, "", "")
	f := start(t, at(t, "a", testbed.StartEngine(t, busyPage, "").URL, holding("0")))
	f.gpusAt(source.URL)
	check(t, f.scrape().Select(sourceUp).Is(0))
	source.Serve("/metrics", dcgmPage)
	check(t, f.scrape().Select(share).Is(1))
	source.Serve("/metrics", "")
	page := f.scrape()
	check(t, page.Select(sourceUp).Is(1), page.Select(share).Count(0))
	testbed.Contains(t, fmt.Sprint(f.GPUStatus().Warnings), "lists no GPU", "a has 0 in its gpus")
}

func TestAShareHasItsEnginesOnlyModel(t *testing.T) {
	const one = `vllm:num_requests_running{model_name="qwen"} 1` + "\n"
	engine := testbed.StartEngine(t, one, "")
	target := at(t, "a", engine.URL, holding("0"))
	f := start(t, target)
	options := f.gpusAt(testbed.StartEngine(t, dcgmPage, "").URL)
	options.Labels = model.LabelSet{"cluster": "eu", "model_name": "sidecar"}
	f.useGPUs(options)
	page := f.scrape()
	check(t, page.Select(share, "model_name=qwen").Is(1), page.Select(watts, "cluster=eu", "model_name=").Count(3))

	engine.Handle("/metrics", testbed.Reply(http.StatusForbidden, ""))
	target.Incarnation = "restarted"
	f.SetTargets([]collector.Target{target})
	page = f.scrape()
	check(t, page.Select(up).Is(0), page.Select(share, "model_name=qwen").Is(1))

	engine.Serve("/metrics", one+`vllm:num_requests_running{model_name="llama"} 1`+"\n")
	check(t, f.scrape().Select(share, "model_name=").Is(1))
}

func TestAScrapeOfOneTargetHasItsGPUs(t *testing.T) {
	source, engine := testbed.StartEngine(t, dcgmPage, ""), testbed.StartEngine(t, busyPage, "")
	f := start(t, at(t, "a", engine.URL+"?a", holding("0", "1")), at(t, "b", engine.URL+"?b", inPod), at(t, "none", engine.URL))
	f.gpusAt(source.URL)
	page := f.scrapeOne("b")
	check(t, page.Select(share).Is(0.5), page.Select(watts).Is(70), page.Select(sourceUp).Is(1))
	check(t, f.scrapeOne("a").Select(watts).Count(2), f.scrape().Select(watts).Count(3))

	source.Requests()
	check(t, f.scrapeOne("none").Select(watts).Count(0))
	requireAsked(t, source, "")

	started := time.Now()
	var scrapes sync.WaitGroup
	for range 4 {
		scrapes.Go(func() {
			for range 5 {
				check(t, f.scrapeOne("b").Select(sourceUp).Is(1))
			}
		})
	}
	scrapes.Wait()
	if requests, took := len(strings.Fields(source.Requests())), time.Since(started); requests > 1+int(10*took.Seconds()) {
		t.Errorf("the source got %d requests in %s, which is more than 10 a second", requests, took)
	}
}

func TestSharesAndWattsAddUpOnAnyHost(t *testing.T) {
	source, f := testbed.StartEngine(t, "", ""), start(t)
	f.gpusAt(source.URL)
	sharedGPUs := 0
	for seed := range uint64(500) {
		host := gputest.NewHost(seed)
		source.Serve("/metrics", host.Page)
		f.SetTargets(host.Holders)
		page := f.scrape()

		var held, unattributed float64
		for _, s := range page.Select(share) {
			power := page.Select(watts, "gpu="+string(s.Metric["gpu"]), "gpu_uuid="+string(s.Metric["gpu_uuid"]))
			if len(power) != 1 || s.Value < 0 {
				t.Fatalf("seed %d: %v has the power %v", seed, s, power)
			}
			held += float64(s.Value) * power.Sum()
		}
		for _, power := range page.Select(watts) {
			shares := page.Select(share, "gpu="+string(power.Metric["gpu"]))
			if shares.Sum() > 1+1e-12 {
				t.Fatalf("seed %d: the shares of a GPU pass 1: %v", seed, shares)
			}
			unattributed += (1 - shares.Sum()) * float64(power.Value)
			if len(shares) > 1 {
				sharedGPUs++
			}
		}
		if math.Abs(held+unattributed-host.Watts) > 1e-6 {
			t.Fatalf("seed %d: %v W are held and %v W are not, of %v W:\n%s", seed, held, unattributed, host.Watts, host.Page)
		}
	}
	if sharedGPUs < 200 {
		t.Errorf("only %d GPUs were shared, so the hosts test little", sharedGPUs)
	}
}

// startEngineProcess runs a process whose grandchild stands for the one on the GPU.
func startEngineProcess(t *testing.T) (engine, worker int) {
	cmd := exec.Command("sh", "-c", `sh -c 'sleep 300 & echo $!; wait' & wait`)
	process := testbed.Start(t, cmd)
	testbed.Eventually(t, patience, func() (err error) {
		worker, err = strconv.Atoi(strings.TrimSpace(process.Log.String()))
		return err
	})
	t.Cleanup(func() { _ = syscall.Kill(worker, syscall.SIGKILL) })
	return process.PID(), worker
}

func TestProcessesOnAGPUAreTracedToTheirEngine(t *testing.T) {
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		t.Skip("this system has no /proc")
	}
	first, firstWorker := startEngineProcess(t)
	second, secondWorker := startEngineProcess(t)
	_, stranger := startEngineProcess(t)
	smi := testbed.NewNvidiaSMI(t, smiTable, fmt.Sprintf("GPU-a, %d, 100\nGPU-b, %d, [N/A]\nGPU-b, %d, 5\n", firstWorker, secondWorker, stranger))
	engine := testbed.StartEngine(t, busyPage, "")
	targets := []collector.Target{at(t, "first", engine.URL+"?1"), at(t, "second", engine.URL+"?2")}
	f := start(t, targets...)
	f.gpusFrom(smi, "")
	check(t, f.scrape().Select(share).Count(0))
	if runs := smi.Runs(); len(runs) != 1 {
		t.Errorf("with no process to look for, nvidia-smi ran as %v", runs)
	}

	targets[0].GPUs.PIDs, targets[1].GPUs.PIDs = []int{first}, []int{second}
	f.SetTargets(targets)
	page := f.scrape()
	check(t, page.Select(share).Count(2),
		page.Select(share, "model_instance_name=first", "gpu=0", "method=process").Is(1),
		page.Select(share, "model_instance_name=second", "gpu=1").Is(0.5))

	t.Run("a failed list of processes costs no reading", func(t *testing.T) {
		smi.Before(`case $1 in --query-compute*) echo Insufficient Permissions; exit 4;; esac`)
		page := f.scrape()
		check(t, page.Select(watts).Count(2), page.Select(share).Count(0))
		testbed.Contains(t, fmt.Sprint(f.GPUStatus().Warnings), "Insufficient Permissions")
	})
	t.Run("from a page, with the host's processes mounted elsewhere", func(t *testing.T) {
		proc := t.TempDir()
		testbed.WriteFile(t, proc, "7001/stat", "7001 (VLLM::EngineCore) S "+strconv.Itoa(second)+strings.Repeat(" 0", 48))
		options := f.gpusAt(testbed.StartEngine(t, `nvidia_smi_gpu_info{uuid="c",index="2"} 1`+"\n"+
			`nvidia_smi_compute_app_info{uuid="c",pid="7001"} 1`+"\n", "").URL)
		options.ProcPath = proc
		f.useGPUs(options)
		check(t, f.scrape().Select(share, "model_instance_name=second", "gpu=2").Is(1))
	})
}

func TestNvidiaSMI(t *testing.T) {
	smi := testbed.NewNvidiaSMI(t, smiTable, "")
	f := start(t, at(t, "a", testbed.StartEngine(t, busyPage, "").URL))
	f.gpusFrom(smi, "")
	wantDown := func(t *testing.T, cause string) {
		t.Helper()
		page := f.scrape()
		check(t, page.Select(sourceUp).Is(0), page.Select(watts).Count(0))
		if status := f.GPUStatus(); !strings.Contains(status.Error, cause) || status.Advice == "" {
			t.Errorf("want %q with advice, got %+v", cause, status)
		}
	}

	t.Run("an old driver is asked for fewer fields, and then for those at once", func(t *testing.T) {
		smi.Before(`case $1 in *clocks_*) echo 'Field "x" is not a valid field to query.'; exit 2;; esac`)
		check(t, f.scrape().Select(watts).Count(2), f.scrape().Select(watts).Count(2))
		if runs := smi.Runs(); len(runs) != 4 || runs[2] != runs[3] {
			t.Errorf("the runs were %v", runs)
		}
	})
	t.Run("the GPUs that are left stay when one is lost", func(t *testing.T) {
		smi.Before("head -2 gpus; echo 'Unable to determine the device handle for GPU1: Unknown Error' >&2; exit 15")
		page := f.scrape()
		check(t, page.Select(sourceUp).Is(1), page.Select(watts).Is(300))
	})
	t.Run("a lost GPU that fails the whole run is named", func(t *testing.T) {
		const lost, noHandle = "inference_exporter_gpu_source_lost_gpu", "Unable to determine the device handle for "
		smi.Before("echo 'index, uuid, pci.bus_id'; echo '0, GPU-a, 00000000:0B:00.0'; echo '1, GPU-b, 00000000:3B:00.0'; exit")
		check(t, f.scrape().Select(lost).Count(0))
		for message, index := range map[string]string{
			noHandle + "GPU 0000:3b:00.0: GPU is lost. Reboot the system to recover this GPU": "1",
			noHandle + "GPU0000:0B:00.0: Unknown Error":                                       "0",
			noHandle + "GPU7: 0000:81:00.0: Unknown Error":                                    "7",
			"No devices were found":                                                           "",
		} {
			smi.Before("echo '" + message + "' >&2; exit 255")
			wantDown(t, message)
			check(t, f.scrape().Select(lost, "gpu="+index).Is(1))
		}
		smi.Before("echo 'Failed to initialize NVML: Unknown Error'; exit 255")
		check(t, f.scrape().Select(lost).Count(0))
	})
	t.Run("a failure is quoted", func(t *testing.T) {
		smi.Before("echo 'NVIDIA-SMI has failed'; exit 9")
		wantDown(t, `exit status 9: "NVIDIA-SMI has failed"`)
	})
	t.Run("endless output", func(t *testing.T) {
		smi.Before("exec yes")
		wantDown(t, "limit of 1 MiB")
	})
	t.Run("it is not installed", func(t *testing.T) {
		t.Setenv("PATH", t.TempDir())
		wantDown(t, "not found")
	})

	t.Run("a wrapper that leaves a child behind", func(t *testing.T) {
		smi.Before("(while :; do touch alive; sleep 0.01; done) &")
		for range 2 {
			check(t, f.scrape().Select(watts, "gpu=1").Is(70))
		}
		testbed.Eventually(t, patience, func() error {
			_ = os.Remove(filepath.Join(smi.Dir, "alive")) // An earlier try may have removed it.
			time.Sleep(200 * time.Millisecond)
			if _, err := os.Stat(filepath.Join(smi.Dir, "alive")); err == nil {
				return errors.New("the child still runs")
			}
			return nil
		})
	})

	recovers := func(t *testing.T) {
		smi.Before("")
		f.use(mappings(t), generous)
		f.await(watts, "gpu=0")
	}
	t.Run("a run that hangs is killed with its children", func(t *testing.T) {
		f.use(mappings(t), config.Scrape{Timeout: 500 * time.Millisecond})
		smi.Before("sleep 300")
		check(t, f.scrape().Select(sourceUp).Is(0))
		recovers(t)
	})
	t.Run("no run starts beside one that cannot be killed", func(t *testing.T) {
		if _, err := exec.LookPath("setsid"); err != nil {
			t.Skip("this system has no setsid")
		}
		// A child outside the process group survives the kill and keeps the output open, as a process stuck in the driver does.
		smi.Before("setsid sh -c 'touch stuck; while [ -e stuck ]; do sleep 0.1; done'")
		f.use(mappings(t), config.Scrape{Timeout: 2 * time.Second})
		check(t, f.scrape().Select(sourceUp).Is(0))
		runs := len(smi.Runs())
		f.useGPUs(collector.GPUOptions{})
		f.gpusFrom(smi, "")
		wantDown(t, "cannot be killed")
		if len(smi.Runs()) != runs {
			t.Error("nvidia-smi was started again")
		}
		testbed.Must(t, os.Remove(filepath.Join(smi.Dir, "stuck")))
		recovers(t)
	})
}

func TestEarlierScrapesAreLetGo(t *testing.T) {
	f := start(t, at(t, "engine", testbed.StartEngine(t, "vllm:num_requests_running 3\n", "").URL))
	f.gpusAt(testbed.StartEngine(t, dcgmPage, "").URL)
	f.scrapeOne("")
	statuses, err := f.Status("engine")
	testbed.Must(t, err)
	ofEngine, ofGPUs := weak.Make(&statuses[0].Samples()[0]), weak.Make(&f.GPUStatus().Readings[0])
	for range 3 {
		f.scrapeOne("")
	}
	if goruntime.GC(); ofEngine.Value() != nil || ofGPUs.Value() != nil {
		t.Errorf("the first scrape is still in memory: of the engine %v, of the GPUs %v", ofEngine.Value(), ofGPUs.Value())
	}
	goruntime.KeepAlive(f)
}
