package proc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// Socket is a Listener that a process holds. It is a collector.Guard.
type Socket struct {
	Listener
	// PID is the process that holds it.
	PID int
	// Path is set, in place of the Address, for a Unix socket. It is the one by which the exporter reaches it.
	Path string
	// file tells a Unix socket from whatever may take its path.
	file fileID
	// descriptor is the path of the process's link to it.
	descriptor string
	// Users are the ids of the socket's creator and of all the users that the process is, or nil if those cannot be read.
	// One id would not do: anyone can start a set-uid program under an engine's name, and hand it a socket.
	Users []uint32
}

// SocketOf returns the first listener on any of the ports that a process holds, or nil. An error may match fs.ErrPermission.
func (f *FS) SocketOf(pid int, ports ...uint16) (*Socket, error) {
	listeners, err := f.Listeners(ports...)
	if len(listeners) == 0 {
		return nil, err
	}
	descriptorOf, err := f.socketsOf(pid)
	for _, listener := range listeners {
		if descriptor, held := descriptorOf[listener.linkText()]; held {
			return &Socket{Listener: listener, PID: pid, descriptor: descriptor, Users: f.usersOf(pid, listener)}, nil
		}
	}
	return nil, err
}

// ListenersOf returns all the TCP listeners that a process holds.
func (f *FS) ListenersOf(pid int) []Listener {
	all, _ := f.listeners()
	descriptorOf, _ := f.socketsOf(pid)
	return slices.DeleteFunc(slices.Clone(all), func(l Listener) bool { return descriptorOf[l.linkText()] == "" })
}

// UnixSocketOf returns the socket on which a process listens at a path of its own, or nil. An error may match fs.ErrPermission.
// It works across network and mount namespaces.
func (f *FS) UnixSocketOf(pid int, path string) (*Socket, error) {
	descriptorOf, err := f.socketsOf(pid)
	if len(descriptorOf) == 0 {
		return nil, err
	}
	table, err := readNetworkOf(f, pid, "unix", procfs.FS.NetUNIX)
	if err != nil {
		return nil, nil // It has ended.
	}
	const listening = 1 << 16
	listed, _, _ := strings.Cut(path, " ") // The library cuts a path there.
	for _, row := range table.Rows {
		listener := Listener{inode: row.Inode}
		if descriptor, held := descriptorOf[listener.linkText()]; held && row.Flags&listening != 0 && row.Path == listed {
			return f.locate(&Socket{Listener: listener, PID: pid, descriptor: descriptor}, path), nil
		}
	}
	return nil, nil
}

// locate returns nil unless the file is a socket of the process's user. Anyone can bind a path, and then link it to another's socket.
func (f *FS) locate(s *Socket, path string) *Socket {
	theirs, ours, err := f.resolve(s.PID, path)
	if err != nil {
		return nil
	}
	s.Path, s.file = ours, socketFileAt(ours)
	if socketFileAt(theirs) == s.file {
		s.Path = theirs
	}
	s.creator = s.file.owner
	if s.Users = f.usersOf(s.PID, s.Listener); s.file == (fileID{}) || s.Users == nil || !slices.Contains(s.Users[1:], s.creator) {
		return nil
	}
	return s
}

func (f *FS) usersOf(pid int, listener Listener) []uint32 {
	status, err := readOf(f, pid, "status", procfs.Proc.NewStatus)
	if err != nil {
		return nil
	}
	users := []uint32{listener.creator}
	for _, uid := range status.UIDs {
		users = append(users, uint32(uid))
	}
	return users
}

// socketsOf returns the paths of a process's descriptors, by the text of their links. One that has ended has none.
func (f *FS) socketsOf(pid int) (map[string]string, error) {
	dir := f.pathOf(pid, "fd")
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	descriptorOf := map[string]string{}
	for _, entry := range entries {
		descriptor := filepath.Join(dir, entry.Name())
		target, err := os.Readlink(descriptor)
		if errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		if strings.HasPrefix(target, "socket:") {
			descriptorOf[target] = descriptor
		}
	}
	return descriptorOf, nil
}

// SocketInContainer is SocketOf for all the processes of a container. It has to look at every process of the host.
func (f *FS) SocketInContainer(id string, port uint16) (*Socket, error) {
	pids, err := f.PIDs()
	for _, pid := range pids {
		if !f.IsInContainer(pid, id) {
			continue
		}
		if socket, err := f.SocketOf(pid, port); socket != nil || err != nil {
			return socket, err
		}
	}
	return nil, err
}

// IsHeld takes one system call. It is false for a nil Socket.
func (s *Socket) IsHeld() bool {
	if s == nil {
		return false
	}
	target, _ := os.Readlink(s.descriptor)
	return target == s.linkText() && (s.Path == "" || socketFileAt(s.Path) == s.file)
}

// Check returns an error once the process has let go of the socket, since the port may then be anybody's.
func (s *Socket) Check(context.Context) error {
	switch {
	case s.IsHeld():
		return nil
	case s.Path != "":
		return errors.New("the engine no longer listens on its socket")
	default:
		return fmt.Errorf("the engine no longer listens on port %d", s.Address.Port())
	}
}
