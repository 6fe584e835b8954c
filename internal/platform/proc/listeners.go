package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
)

// tcpListen is the kernel's number for the state of a socket that listens.
const tcpListen = 10

// Listener is a TCP socket that listens in the exporter's own network namespace.
type Listener struct {
	Address netip.AddrPort
	inode   uint64
	// creator is the id of the user who made the socket.
	creator uint32
}

func (l Listener) linkText() string { return fmt.Sprintf("socket:[%d]", l.inode) }

// AllListeners has IPv4 first. The caller must not change the list.
func (f *FS) AllListeners() ([]Listener, error) { return f.listeners() }

// Listeners returns those on a port, IPv4 first.
func (f *FS) Listeners(port uint16) ([]Listener, error) {
	all, err := f.listeners()
	return slices.DeleteFunc(slices.Clone(all), func(l Listener) bool { return l.Address.Port() != port }), err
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
	return f.listenersFromFiles()
}

//nolint:staticcheck // procfs deprecates these in favour of netlink, and this is for where that fails.
func (f *FS) listenersFromFiles() (listeners []Listener, err error) {
	v4, err := unlessStuck(f, filepath.Join(f.path, "net", "tcp"), f.files.NetTCP)
	if err != nil {
		return nil, fmt.Errorf("listing the sockets: %w", err)
	}
	v6, err := unlessStuck(f, filepath.Join(f.path, "net", "tcp6"), f.files.NetTCP6)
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
