//go:build unix

package gpu

import (
	"os/exec"
	"syscall"
)

// killWithChildren is for hosts where nvidia-smi is a script around the real one.
func killWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
