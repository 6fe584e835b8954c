// Package proc tells, from Linux's /proc, which process listens on a port and which container a process is in.
package proc

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/prometheus/procfs"
)

// Self stands for the exporter's own process, whatever number it has in a proc file system.
const Self = -1

// FS is a proc file system. It remembers the listening sockets once it has read them, so open one for each look.
type FS struct {
	files     procfs.FS
	path      string
	listeners func() ([]Listener, error)
	children  func() map[int][]int
	metStuck  atomic.Bool
}

// Open reads nothing yet.
func Open(path string) (*FS, error) {
	opened, err := procfs.NewFS(path)
	if err != nil {
		return nil, err
	}
	f := &FS{files: opened, path: path}
	f.listeners, f.children = sync.OnceValues(f.readListeners), sync.OnceValue(f.readChildren)
	return f, nil
}

func (f *FS) pathOf(pid int, name string) string {
	if pid == Self {
		return filepath.Join(f.path, "self", name)
	}
	return filepath.Join(f.path, strconv.Itoa(pid), name)
}

// PIDs lists the processes.
func (f *FS) PIDs() ([]int, error) {
	processes, err := f.files.AllProcs()
	pids := make([]int, len(processes))
	for i, p := range processes {
		pids[i] = p.PID
	}
	return pids, err
}

// readOf reads the process's file of this name. The error may be ErrStuck.
func readOf[Content any](f *FS, pid int, name string, read func(procfs.Proc) (Content, error)) (Content, error) {
	return unlessStuck(f, f.pathOf(pid, name), func() (content Content, err error) {
		process, err := f.files.Proc(pid)
		if err != nil {
			return content, err
		}
		return read(process)
	})
}

// CmdLine returns a process's arguments. The error may be ErrStuck.
func (f *FS) CmdLine(pid int) ([]string, error) {
	return readOf(f, pid, "cmdline", procfs.Proc.CmdLine)
}

// Environ returns a process's environment. The error may be ErrStuck.
func (f *FS) Environ(pid int) ([]string, error) {
	return readOf(f, pid, "environ", procfs.Proc.Environ)
}

// Stat returns a process's name, state, parent and start time. The error may be ErrStuck.
func (f *FS) Stat(pid int) (procfs.ProcStat, error) { return readOf(f, pid, "stat", procfs.Proc.Stat) }

// parentOf is 0 for a process that has ended, or that we may not see.
func (f *FS) parentOf(pid int) int {
	stat, err := f.Stat(pid)
	if err != nil {
		return 0
	}
	return stat.PPID
}

// Ancestors lists a process's parent, that one's parent, and so on, as far as they can be read.
func (f *FS) Ancestors(pid int) (ancestors []int) {
	// The limit also ends a loop, which process ids that are reused while we read could make.
	const deepest = 32
	for parent := f.parentOf(pid); parent > 0 && len(ancestors) < deepest; parent = f.parentOf(parent) {
		ancestors = append(ancestors, parent)
	}
	return ancestors
}

// Descendants lists all that a process has started, the nearest first. It has to look at every process of the host.
func (f *FS) Descendants(pid int) []int {
	family := []int{pid}
	for i := 0; i < len(family); i++ {
		for _, child := range f.children()[family[i]] {
			if child != pid { // Reused process ids could make a loop.
				family = append(family, child)
			}
		}
	}
	return family[1:]
}

func (f *FS) readChildren() map[int][]int {
	children := map[int][]int{}
	pids, _ := f.PIDs() // Whoever asks has just listed them.
	for _, pid := range pids {
		parent := f.parentOf(pid)
		children[parent] = append(children[parent], pid)
	}
	return children
}

// containerID is in the cgroup's name under Docker, Podman, containerd and CRI-O.
var containerID = regexp.MustCompile(`\b[0-9a-f]{64}\b`)

// ContainerOf returns the id of the innermost container that a process is in, or "" if it is in none or has ended.
// The only error is ErrStuck.
func (f *FS) ContainerOf(pid int) (string, error) {
	path := f.pathOf(pid, "cgroup")
	return unlessStuck(f, path, func() (string, error) {
		cgroups, _ := os.ReadFile(path)
		if ids := containerID.FindAll(cgroups, -1); ids != nil {
			return string(ids[len(ids)-1]), nil
		}
		return "", nil
	})
}

// IsInContainer reports whether a process is seen to be in this container.
func (f *FS) IsInContainer(pid int, id string) bool {
	container, _ := f.ContainerOf(pid)
	return container == id
}

// ErrOtherNetwork is that of a process whose ports are not the exporter's, even if they have the same numbers.
var ErrOtherNetwork = errors.New("it is in another network namespace")

// CheckNetwork returns ErrOtherNetwork, an error that matches fs.ErrPermission, or nil.
func (f *FS) CheckNetwork(pid int) error {
	theirs, err := os.Readlink(f.pathOf(pid, "ns/net"))
	if errors.Is(err, fs.ErrPermission) {
		return err
	}
	if ours, _ := os.Readlink(f.pathOf(Self, "ns/net")); err == nil && ours != "" && theirs != ours {
		return ErrOtherNetwork
	}
	return nil
}
