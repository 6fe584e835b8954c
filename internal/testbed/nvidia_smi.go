package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// NvidiaSMI is a script that stands in for nvidia-smi, in a directory of its own.
type NvidiaSMI struct {
	t   testing.TB
	Dir string
}

// NewNvidiaSMI prints these tables of GPUs and of processes, whatever fields it is asked for.
func NewNvidiaSMI(t testing.TB, gpus, processes string) *NvidiaSMI {
	s := &NvidiaSMI{t, t.TempDir()}
	// The behaviour is in a file that the script reads, since a script that is being written cannot be run.
	script := "#!/bin/sh\ncd '" + s.Dir + "'\necho \"$1\" >> runs\n. ./before\n" +
		"case $1 in --query-gpu=*) cat gpus;; *) cat processes;; esac\n"
	Must(t, os.Chmod(WriteFile(t, s.Dir, "nvidia-smi", script), 0o755))
	WriteFile(t, s.Dir, "runs", "")
	s.Print(gpus, processes)
	s.Before("")
	return s
}

// Print changes the tables.
func (s *NvidiaSMI) Print(gpus, processes string) {
	WriteFile(s.t, s.Dir, "gpus", gpus)
	WriteFile(s.t, s.Dir, "processes", processes)
}

// Before sets shell commands that each run starts with. $1 is the query.
func (s *NvidiaSMI) Before(commands string) { WriteFile(s.t, s.Dir, "before", commands+"\n") }

// Runs returns the query of each run so far.
func (s *NvidiaSMI) Runs() []string { return strings.Fields(ReadFile(s.t, s.Dir, "runs")) }

// Path is a value for PATH with which this is the nvidia-smi that is found.
func (s *NvidiaSMI) Path() string { return s.Dir + string(filepath.ListSeparator) + os.Getenv("PATH") }

// StartExporter starts one that finds this nvidia-smi.
func (s *NvidiaSMI) StartExporter(t testing.TB, args ...string) *Exporter {
	cmd := exec.Command(Binary(t), args...)
	cmd.Env = append(os.Environ(), "PATH="+s.Path())
	return StartExporterCommand(t, cmd)
}
