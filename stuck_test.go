package main

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/platform/proc/proctest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestAStuckProcessEndsNeitherDiscoveryNorACleanStop(t *testing.T) {
	t.Parallel()
	processes := proctest.New(t)
	processes.Start(proctest.Process{PID: 10, Command: "python train.py"})
	processes.Block(10, "cmdline")
	config := testbed.WriteFile(t, t.TempDir(), "config.yml", fmt.Sprintf("processes: {proc_path: %q}", processes.Path))
	exporter := testbed.StartExporter(t, "--config.file", config)
	exporter.AwaitText(t, "/api/v1/status", "process 10")
	awaitUp(t, exporter, startProcess(t, processes, proctest.Process{PID: 11}, testbed.MarkedEngine("/metrics", 1)), 1)
	if code := exporter.Stop(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestAStuckReloadDoesNotHoldUpAStop(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, dir, "config.yml", "{}"))
	pipe := dir + "/token"
	testbed.Must(t, syscall.Mkfifo(pipe, 0o600))
	testbed.WriteFile(t, dir, "config.yml", "registration: {token_file: token}")
	exporter.Signal(syscall.SIGHUP)
	// This succeeds once the exporter reads the pipe, which then waits for us to write.
	testbed.Eventually(t, patience, func() error {
		writer, err := syscall.Open(pipe, syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
		if err == nil {
			t.Cleanup(func() { syscall.Close(writer) })
		}
		return err
	})
	if code := exporter.Stop(); code != 0 {
		t.Errorf("exit code %d", code)
	}
	testbed.Must(t, exporter.Logged("work that is stuck"))
}
