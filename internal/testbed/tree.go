package testbed

import (
	"os/exec"
	"sync"
	"syscall"
	"testing"
)

// startTree is Start for a program with children. It also returns a function that kills them all, as the test's end does.
func startTree(t testing.TB, cmd *exec.Cmd) (process *Process, kill func()) {
	t.Helper()
	kill = guardTree(t, cmd)
	// Cleanups run last first, so this comes before Start's, which would wait for a graceful stop.
	defer t.Cleanup(kill)
	return Start(t, cmd), kill
}

// guardTree prepares a command so that the returned function kills it and all its children.
//
// They share a process group with a shell that kills the group when its input closes. So they end
// even if the test binary is killed or times out, when no cleanup runs.
func guardTree(t testing.TB, cmd *exec.Cmd) (kill func()) {
	t.Helper()
	guard := exec.Command("sh", "-c", "read -r _; kill -KILL 0")
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := guard.StdinPipe()
	Must(t, err)
	Must(t, guard.Start())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	return sync.OnceFunc(func() {
		input.Close()
		_ = guard.Wait() // It always ends by its own signal.
	})
}
