package proc

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// resolve takes a path as a process would: from its own directory, and with links that stay under its own root.
// It returns the whole path as the process has it, and as the exporter reaches it.
func (f *FS) resolve(pid int, path string) (theirs, ours string, err error) {
	root, err := filepath.Abs(f.pathOf(pid, "root"))
	if err != nil {
		return "", "", err
	}
	if !filepath.IsAbs(path) {
		dir, dirErr := os.Readlink(f.pathOf(pid, "cwd"))
		chroot, rootErr := os.Readlink(root)
		if err := errors.Join(dirErr, rootErr); err != nil {
			return "", "", err
		}
		path = "/" + strings.TrimPrefix(dir, chroot) + "/" + path
	}
	ours, err = securejoin.SecureJoin(root, path)
	return filepath.Clean(path), ours, err
}

// ReadFileOf returns the start of a file as a process sees it, and when it was last changed. No error has the path, which the process chose.
func (f *FS) ReadFileOf(pid int, path string, limit int64) (content []byte, changed time.Time, err error) {
	type file struct {
		content []byte
		changed time.Time
	}
	users := f.usersOf(pid, Listener{})
	read, err := unlessStuck(f, f.pathOf(pid, "root"), func() (file, error) {
		opened, info, err := f.openRegular(pid, path)
		if err != nil {
			return file{}, err
		}
		defer opened.Close()
		// The exporter may be root, and must not read for a process what that could not.
		const forGroupOrOthers = 0o044
		if users == nil || info.Mode()&forGroupOrOthers == 0 && !slices.Contains(users[1:], 0) && !slices.Contains(users[1:], idOf(info).owner) {
			return file{}, fs.ErrPermission
		}
		// The kernel's own files have the size 0, and reading some of them has effects.
		content, err := io.ReadAll(io.LimitReader(opened, min(limit, info.Size())))
		return file{content, info.ModTime()}, err
	})
	if failed, hasPath := errors.AsType[*fs.PathError](err); hasPath {
		err = failed.Err
	}
	return read.content, read.changed, err
}

// openRegular opens no pipe, whose content would be taken from the process, and no device.
func (f *FS) openRegular(pid int, path string) (*os.File, fs.FileInfo, error) {
	_, ours, err := f.resolve(pid, path)
	if err != nil {
		return nil, nil, err
	}
	notRegular := errors.New("it is not a regular file")
	before, err := os.Lstat(ours)
	if err != nil {
		return nil, nil, err
	}
	if !before.Mode().IsRegular() {
		return nil, nil, notRegular
	}
	opened, err := os.OpenFile(ours, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	if info, err := opened.Stat(); err != nil || !os.SameFile(before, info) {
		opened.Close()
		return nil, nil, notRegular
	}
	return opened, before, nil
}

// fileID tells a file from any other. Its zero value is no file's.
type fileID struct {
	device, inode uint64
	owner         uint32
}

func idOf(info fs.FileInfo) fileID {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(stat.Dev), stat.Ino, stat.Uid} //nolint:unconvert // Dev has another type on macOS.
}

func socketFileAt(path string) fileID {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		return idOf(info)
	}
	return fileID{}
}
