package testbed

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"
)

// VLLMOptions has a default for every field.
type VLLMOptions struct {
	// Flags are added to `vllm serve MODEL --served-model-name tiny --max-model-len 8192`, and win over those.
	// Use --data-parallel-size only inside Isolated: engine 0 then listens on every interface.
	Flags []string
	// Env holds more environment variables, as NAME=value.
	Env []string
	// KVBlocks is the size of each engine's KV cache, in blocks of 16 tokens; 1024 by default.
	// It must hold --max-model-len. vLLM keeps one block for itself.
	KVBlocks int
	// StepTime is how long each step takes; 10 ms by default. A step gives each decoding request one token.
	StepTime time.Duration
	// TokenTime is added to a step for each token that it computes, of a prompt or an answer.
	TokenTime time.Duration
	// APIKey, if set, is asked of clients with --api-key, and sent with the requests of this package.
	APIKey string
	// Config, if set, is the text of a --config file. The server's host and port are then added to it, and are not on the command line.
	Config string
}

// VLLM is a real vLLM, whose worker is the stand-in in vllmstandin/: it sleeps where a GPU would compute.
//
// A start is slow, so share one between subtests that run in turn. What a subtest does with Send, Hang
// and SetStepTime is undone when it ends. Counters and the prefix cache carry over: compare before and after.
type VLLM struct {
	// Process is the API server, or with --api-server-count their parent.
	*Process
	// Address is its host:port.
	Address string

	owner          testing.TB
	options        VLLMOptions
	model, control string
	kill           func()
	prompts        atomic.Uint64
}

// StartVLLM returns once the server is healthy. It and its children are killed when the test ends.
func StartVLLM(t testing.TB, options VLLMOptions) *VLLM {
	t.Helper()
	options.KVBlocks = cmp.Or(options.KVBlocks, 1024)
	options.StepTime = cmp.Or(options.StepTime, 10*time.Millisecond)
	// vLLM puts its sockets here, and t.TempDir holds the test's name, which can make their paths too long.
	control, err := os.MkdirTemp("", "vllm")
	Must(t, err)
	t.Cleanup(func() { Must(t, os.RemoveAll(control)) })

	v := &VLLM{Address: FreeAddress(t), owner: t, options: options, model: writeVLLMModel(t), control: control}
	v.writeStepTime(t, options.StepTime)
	v.start(t)
	return v
}

// Kill ends the server and all its children at once, as a crash would.
func (v *VLLM) Kill() {
	v.kill()
	<-v.exited
}

// Restart kills the server if it still runs, and starts it again on the same port. It outlives a subtest that calls this.
func (v *VLLM) Restart(t testing.TB) {
	t.Helper()
	v.Kill()
	v.start(t)
}

func (v *VLLM) start(t testing.TB) {
	t.Helper()
	host, port, err := net.SplitHostPort(v.Address)
	Must(t, err)
	cmd := exec.Command("vllm", "serve", v.model, "--served-model-name", "tiny", "--enforce-eager", "--max-model-len", "8192")
	if v.options.Config == "" {
		cmd.Args = append(cmd.Args, "--host", host, "--port", port)
	} else {
		WriteFile(t, v.control, "serve.yaml", fmt.Sprintf("host: %s\nport: %s\n%s", host, port, v.options.Config))
		cmd.Args, cmd.Dir = append(cmd.Args, "--config", "serve.yaml"), v.control
	}
	if v.options.APIKey != "" {
		cmd.Args = append(cmd.Args, "--api-key", v.options.APIKey)
	}
	cmd.Args = append(cmd.Args, v.options.Flags...)
	// Nothing but PATH is inherited. PYTHONDONTWRITEBYTECODE, for one, would compile every module at every start.
	cmd.Env = slices.Concat([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + v.control, "TMPDIR=" + v.control,
		"PYTHONPATH=" + filepath.Join(Root(), "internal", "testbed", "vllmstandin"), "PYTHONUNBUFFERED=1", "OMP_NUM_THREADS=1",
		"VLLM_NO_USAGE_STATS=1", "DO_NOT_TRACK=1", "HF_HUB_OFFLINE=1", "VLLM_HOST_IP=127.0.0.1", "GLOO_SOCKET_IFNAME=lo",
		"STANDIN_CONTROL=" + v.control, "STANDIN_BLOCKS=" + strconv.Itoa(v.options.KVBlocks),
		fmt.Sprint("STANDIN_TOKEN_SECONDS=", v.options.TokenTime.Seconds()),
	}, v.options.Env)

	v.Process, v.kill = startTree(v.owner, cmd)
	Eventually(t, 10*time.Minute, func() error {
		select {
		case <-v.exited:
			t.Fatal("vLLM exited while it was starting")
		default:
		}
		_, err := Get("http://" + v.Address + "/health")
		return err
	})
}

// SetStepTime changes how long each step takes, until t ends.
func (v *VLLM) SetStepTime(t testing.TB, duration time.Duration) {
	t.Helper()
	v.writeStepTime(t, duration)
	t.Cleanup(func() { v.writeStepTime(t, v.options.StepTime) })
}

func (v *VLLM) writeStepTime(t testing.TB, duration time.Duration) {
	t.Helper()
	// Renamed into place, so that the worker never reads half a file.
	next := WriteFile(t, v.control, "step.next", fmt.Sprint(duration.Seconds()))
	Must(t, os.Rename(next, filepath.Join(v.control, "step")))
}

// Hang stops every engine in its next step, until the returned function is called or t ends.
func (v *VLLM) Hang(t testing.TB) (resume func()) {
	t.Helper()
	return v.hang(t, "hang")
}

// HangEngine is Hang for one data-parallel engine.
func (v *VLLM) HangEngine(t testing.TB, engine int) (resume func()) {
	t.Helper()
	return v.hang(t, fmt.Sprint("hang.", engine))
}

func (v *VLLM) hang(t testing.TB, file string) (resume func()) {
	t.Helper()
	path := WriteFile(t, v.control, file, "")
	resume = func() { Must(t, os.RemoveAll(path)) }
	t.Cleanup(resume)
	return resume
}

// Metrics returns vLLM's own page.
func (v *VLLM) Metrics(t testing.TB) Page {
	t.Helper()
	body, err := Get("http://" + v.Address + "/metrics")
	Must(t, err)
	return ParsePage(t, body)
}
