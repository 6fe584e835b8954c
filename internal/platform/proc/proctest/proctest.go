// Package proctest writes a folder that passes for /proc.
package proctest

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// FS starts with process 1 and the exporter's own.
type FS struct {
	Path string

	t       testing.TB
	started int
	// inodes are those of the sockets that listen in the exporter's network, by address.
	inodes    map[string]int
	lastInode int
}

// Process has a default for every field but PID and Command.
type Process struct {
	PID, Parent int
	// Command and Environment have their words joined by spaces or, if they have any, by |.
	Command, Environment string
	Container            string
	// OtherNetwork gives it a network of its own.
	OtherNetwork bool
	// Root is the folder that it has for /, and Dir its own directory in there. Both are / by default.
	Root, Dir string
	// RealUser and EffectiveUser are root by default.
	RealUser, EffectiveUser int
}

// New makes the folder.
func New(t testing.TB) *FS {
	f := &FS{Path: t.TempDir(), t: t, inodes: map[string]int{}}
	f.Start(Process{PID: 1, Command: "/sbin/init"})
	f.Start(Process{PID: 2, Command: "inference_exporter --discover"})
	testbed.Must(t, os.Symlink("2", filepath.Join(f.Path, "self")))
	f.writeSockets(f.Path, f.inodes)
	return f
}

// Dir is a process's folder.
func (f *FS) Dir(pid int) string { return filepath.Join(f.Path, strconv.Itoa(pid)) }

// Start adds a process, in place of any that had its id. It listens on the addresses.
func (f *FS) Start(p Process, addresses ...string) {
	f.Kill(p.PID)
	f.started++
	dir, network := f.Dir(p.PID), "net:[1]"
	if p.OtherNetwork {
		network = "net:[2]"
	}
	testbed.WriteFile(f.t, dir, "stat", fmt.Sprintf("%d (name) S %d%s %d%s\n",
		p.PID, p.Parent, strings.Repeat(" 0", 17), f.started, strings.Repeat(" 0", 30)))
	testbed.WriteFile(f.t, dir, "environ", joinWords(p.Environment))
	testbed.WriteFile(f.t, dir, "cgroup", "0::/system.slice/docker-"+p.Container+".scope\n")
	testbed.WriteFile(f.t, dir, "status", fmt.Sprintf("Uid:\t%d\t%[2]d\t%[2]d\t%[2]d\n", p.RealUser, p.EffectiveUser))
	f.Exec(p.PID, p.Command)
	for _, folder := range []string{"fd", "ns"} {
		testbed.Must(f.t, os.Mkdir(filepath.Join(dir, folder), 0o755))
	}
	testbed.Must(f.t, os.Symlink(network, filepath.Join(dir, "ns", "net")))
	testbed.Must(f.t, os.Symlink(cmp.Or(p.Root, "/"), filepath.Join(dir, "root")))
	testbed.Must(f.t, os.Symlink(filepath.Join(cmp.Or(p.Root, "/"), p.Dir), filepath.Join(dir, "cwd")))
	if p.OtherNetwork {
		own := map[string]int{}
		for i, address := range addresses {
			own[address] = i
		}
		f.writeSockets(dir, own)
		return
	}
	for _, address := range addresses {
		f.Listen(p.PID, address)
	}
}

// ListenOnUnixSocket gives a process the socket that it has bound to a path. The test makes the file.
func (f *FS) ListenOnUnixSocket(pid int, path string) {
	f.lastInode++
	testbed.Must(f.t, os.Symlink(fmt.Sprintf("socket:[%d]", f.lastInode), filepath.Join(f.Dir(pid), "fd", strconv.Itoa(f.lastInode))))
	testbed.WriteFile(f.t, f.Dir(pid), "net/unix",
		fmt.Sprintf("Num RefCount Protocol Flags Type St Inode Path\n0: 00000002 00000000 00010000 0001 01 %d %s\n", f.lastInode, path))
}

func joinWords(words string) string {
	if strings.Contains(words, "|") {
		return strings.ReplaceAll(words, "|", "\x00") + "\x00"
	}
	return strings.ReplaceAll(words, " ", "\x00") + "\x00"
}

// Exec gives a process another command line.
func (f *FS) Exec(pid int, command string) {
	testbed.WriteFile(f.t, f.Dir(pid), "cmdline", joinWords(command))
}

// Listen gives a process a socket, which it shares with any other that listens on the address.
func (f *FS) Listen(pid int, address string) {
	if f.inodes[address] == 0 {
		f.lastInode++
		f.inodes[address] = f.lastInode
	}
	inode := f.inodes[address]
	testbed.Must(f.t, os.Symlink(fmt.Sprintf("socket:[%d]", inode), filepath.Join(f.Dir(pid), "fd", strconv.Itoa(inode))))
	f.writeSockets(f.Path, f.inodes)
}

// Kill ends a process, and the sockets that no other has.
func (f *FS) Kill(pid int) {
	testbed.Must(f.t, os.RemoveAll(f.Dir(pid)))
	for address, inode := range f.inodes {
		if holders, _ := filepath.Glob(filepath.Join(f.Path, "*", "fd", strconv.Itoa(inode))); holders == nil {
			delete(f.inodes, address)
			f.writeSockets(f.Path, f.inodes)
		}
	}
}

func (f *FS) writeSockets(dir string, inodes map[string]int) {
	tables := map[bool]string{true: "header\n", false: "header\n"}
	for address, inode := range inodes {
		bound, hex := netip.MustParseAddrPort(address), ""
		for ip := bound.Addr().AsSlice(); len(ip) > 0; ip = ip[4:] {
			hex += fmt.Sprintf("%08X", binary.LittleEndian.Uint32(ip))
		}
		tables[bound.Addr().Is4()] += fmt.Sprintf("0: %s:%04X %s:0000 0A 0:0 0:0 0 0 0 %d\n", hex, bound.Port(), hex, inode)
	}
	testbed.WriteFile(f.t, dir, "net/tcp", tables[true])
	testbed.WriteFile(f.t, dir, "net/tcp6", tables[false])
}

// Block makes reads of one of a process's files block until release is called, or the test ends.
func (f *FS) Block(pid int, name string) (release func()) {
	path, pipe := filepath.Join(f.Dir(pid), name), filepath.Join(f.t.TempDir(), "pipe")
	content := testbed.ReadFile(f.t, path)
	testbed.Must(f.t, errors.Join(syscall.Mkfifo(pipe, 0o644), os.Remove(path), os.Link(pipe, path)))
	release = sync.OnceFunc(func() {
		testbed.Must(f.t, os.Remove(path))
		testbed.WriteFile(f.t, "", path, content)
		writer, err := os.OpenFile(pipe, os.O_RDWR, 0)
		testbed.Must(f.t, err)
		writer.Close()
	})
	f.t.Cleanup(release)
	return release
}
