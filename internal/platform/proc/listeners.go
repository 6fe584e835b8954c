package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"github.com/prometheus/procfs"
)

// tcpListen is the kernel's number for the state of a socket that listens.
const tcpListen = 10

// Listener is a TCP socket that listens.
type Listener struct {
	Address netip.AddrPort
	inode   uint64
	// creator is the id of the user who made the socket.
	creator uint32
}

func (l Listener) linkText() string { return fmt.Sprintf("socket:[%d]", l.inode) }

// AllListeners are those of the exporter's own network namespace, IPv4 first. The caller must not change the list.
func (f *FS) AllListeners() ([]Listener, error) { return f.listeners() }

// Listeners returns those on the ports, in the order of the ports and then IPv4 first.
func (f *FS) Listeners(ports ...uint16) (listeners []Listener, err error) {
	all, err := f.listeners()
	for _, port := range ports {
		listeners = append(listeners, slices.DeleteFunc(slices.Clone(all), func(l Listener) bool { return l.Address.Port() != port })...)
	}
	return listeners, err
}

// readListeners prefers netlink. For /proc/net/tcp the kernel goes through its whole table of connections,
// which takes twenty times as long on an idle host. But a sandbox may forbid netlink, and proc_path may be no real /proc.
func (f *FS) readListeners() ([]Listener, error) {
	shown, _ := os.Readlink(f.pathOf(Self, "ns/net"))
	if ours, err := os.Readlink("/proc/self/ns/net"); err == nil && ours == shown {
		if listeners, err := listenersFromNetlink(); err == nil {
			return listeners, nil
		}
	}
	return f.ListenersBeside(Self)
}

// readNetworkOf reads a table of the network namespace that a process is in. The error may be ErrStuck.
func readNetworkOf[Table any](f *FS, pid int, name string, read func(procfs.FS) (Table, error)) (Table, error) {
	dir := f.pathOf(pid, "")
	if pid == Self {
		dir = f.path
	}
	return unlessStuck(f, filepath.Join(dir, "net", name), func() (table Table, err error) {
		files, err := procfs.NewFS(dir)
		if err != nil {
			return table, err
		}
		return read(files)
	})
}

// ListenersBeside returns those of the network namespace that a process is in, whoever holds them. It needs no rights.
//
//nolint:staticcheck // procfs deprecates these in favour of netlink, which cannot see into another namespace, and may be forbidden.
func (f *FS) ListenersBeside(pid int) (listeners []Listener, err error) {
	v4, err := readNetworkOf(f, pid, "tcp", procfs.FS.NetTCP)
	if err != nil {
		return nil, fmt.Errorf("listing the sockets: %w", err)
	}
	v6, err := readNetworkOf(f, pid, "tcp6", procfs.FS.NetTCP6)
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // A kernel may have no IPv6.
		return nil, fmt.Errorf("listing the sockets: %w", err)
	}
	for _, socket := range slices.Concat(v4, v6) {
		if ip, valid := netip.AddrFromSlice(socket.LocalAddr); valid && socket.St == tcpListen {
			address := netip.AddrPortFrom(ip.Unmap(), uint16(socket.LocalPort))
			listeners = append(listeners, Listener{address, socket.Inode, uint32(socket.UID)})
		}
	}
	return listeners, nil
}
