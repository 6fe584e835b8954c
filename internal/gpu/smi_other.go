//go:build !unix

package gpu

import "os/exec"

func killWithChildren(*exec.Cmd) {}
