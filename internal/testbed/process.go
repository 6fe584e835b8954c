// Package testbed starts the exporter and real components for tests, on loopback, and reads what they serve.
package testbed

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// Root is the repository's top directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Shared returns the path of captured data kept beside the repository. It is other
// people's, so a clone may lack it: the test is then skipped. .ci/go-test looks for these words.
func Shared(t testing.TB, elements ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{Root(), "..", "shared"}, elements...)...)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("skipped: no captured data at %s", path)
	}
	return path
}

// WriteFile writes a file in dir, with any directories it needs, and returns its path.
func WriteFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually calls check until it returns nil, and fails the test with its last error after limit.
func Eventually(t testing.TB, limit time.Duration, check func() error) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("still after %s: %v", limit, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// FreeAddress returns a loopback host:port for a program that cannot report the port it chose.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// Log collects output from several goroutines.
type Log struct {
	mu     sync.Mutex
	buffer bytes.Buffer
	gate   atomic.Pointer[chan struct{}]
}

// Block makes writes wait, as those to a full pipe do, until unblock is called.
func (l *Log) Block() (unblock func()) {
	gate := make(chan struct{})
	l.gate.Store(&gate)
	return sync.OnceFunc(func() { close(gate) })
}

func (l *Log) Write(p []byte) (int, error) {
	if gate := l.gate.Load(); gate != nil {
		<-*gate
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buffer.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buffer.String()
}

// Process is a program that a test started. It is stopped when the test ends.
type Process struct {
	// Log holds both output streams.
	Log    Log
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs cmd. The end of its output is shown if the test fails.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.Log, &p.Log, time.Second
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v (.ci/install-tools installs the real components)", err)
	}
	go func() {
		_ = cmd.Wait() // Stop reports the exit code.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Stop()
		forbidRaces(t, p.Log.String())
		if log := p.Log.String(); t.Failed() {
			t.Logf("output of %s:\n%s", filepath.Base(cmd.Path), log[max(0, len(log)-6000):])
		}
	})
	return p
}

func forbidRaces(t testing.TB, output string) {
	if _, report, found := strings.Cut(output, "WARNING: DATA RACE"); found {
		t.Errorf("the program has a data race:%.6000s", report)
	}
}

// Logged returns an error unless the output has this text.
func (p *Process) Logged(text string) error {
	if !strings.Contains(p.Log.String(), text) {
		return fmt.Errorf("%q is not in the output", text)
	}
	return nil
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Stop sends SIGTERM, kills the process if it lingers, and returns its exit code.
func (p *Process) Stop() int {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
	case <-time.After(30 * time.Second):
		p.Signal(os.Kill)
		<-p.exited
	}
	return p.cmd.ProcessState.ExitCode()
}
