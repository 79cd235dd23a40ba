// Package osutil has the helpers for descriptors, paths and errors that all of
// a sandbox's processes use.
package osutil

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// File wraps the result of a system call that returns a descriptor.
func File(fd int, err error) (*os.File, error) {
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "descriptor"), nil
}

// Path returns a name that leads to this very file.
func Path(f *os.File) string { return fmt.Sprint("/proc/self/fd/", f.Fd()) }

// Root opens a directory that has no path here.
func Root(dir *os.File) (*os.Root, error) { return os.OpenRoot(Path(dir)) }

// CloseAll closes those of files that are not nil.
func CloseAll(files ...*os.File) {
	for _, f := range files {
		if f != nil {
			f.Close()
		}
	}
}

// Pipes returns the reading and the writing end of one for each standard stream.
func Pipes() (ends [3][2]*os.File, err error) {
	for i := 0; i < len(ends) && err == nil; i++ {
		if ends[i][0], ends[i][1], err = os.Pipe(); err == nil {
			err = ends[i][0].Chmod(0o666) // /dev/stderr opens the pipe anew, perhaps as another user
		}
	}
	if err != nil {
		CloseAll(ends[0][0], ends[0][1], ends[1][0], ends[1][1], ends[2][0], ends[2][1])
	}
	return ends, err
}

// Ignore returns err, unless it is the expected one.
func Ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// Cause drops the path from an error about a path that means nothing to a user.
func Cause(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// WithoutSignals calls f on a thread that takes no signal meanwhile.
func WithoutSignals(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before); err != nil {
		return err
	}
	return errors.Join(f(), unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil))
}

// LookupEnv finds a variable in a list of NAME=VALUE.
func LookupEnv(env []string, name string) (string, bool) {
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// RemoveTree removes a directory, if one is named, whatever modes the command left.
func RemoveTree(dir string) error {
	if dir == "" || os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// Listen returns a listening stream socket that blocks, and its address.
func Listen(family int, at unix.Sockaddr) (*os.File, unix.Sockaddr, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socket", err)
	}
	if err = unix.Bind(fd, at); err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err == nil {
		at, err = unix.Getsockname(fd)
	}
	if err != nil {
		_ = unix.Close(fd)
	}
	listener, err := File(fd, os.NewSyscallError("listen", err))
	return listener, at, err
}
