package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// fd is a bare descriptor. An os.File costs several more system calls to open,
// which shows when most files are read in one.
type fd int

// retry repeats a call that a signal interrupted, as FUSE and NFS allow.
func retry[T any](call func() (T, error)) (T, error) {
	for {
		if result, err := call(); !errors.Is(err, unix.EINTR) {
			return result, err
		}
	}
}

// openDir follows links, and is for paths that the caller chose.
func openDir(path string) (fd, error) {
	n, err := retry(func() (int, error) { return unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0) })
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return fd(n), nil
}

// open opens one name in the directory f. It never follows a link, waits for
// a FIFO or adopts a terminal.
func (f fd) open(name string, flags int, mode uint32) (fd, error) {
	flags |= unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	n, err := retry(func() (int, error) { return unix.Openat(int(f), name, flags, mode) })
	return fd(n), err
}

func (f fd) close() { _ = unix.Close(int(f)) }

func (f fd) stat() (st unix.Stat_t, err error) {
	err = unix.Fstat(int(f), &st)
	return st, err
}

func (f fd) ReadAt(p []byte, offset int64) (int, error) {
	for done := 0; done < len(p); {
		n, err := retry(func() (int, error) { return unix.Pread(int(f), p[done:], offset+int64(done)) })
		if err != nil {
			return done, err
		}
		if n == 0 {
			return done, io.EOF
		}
		done += n
	}
	return len(p), nil
}

func (f fd) Write(p []byte) (int, error) {
	for done := 0; done < len(p); {
		n, err := retry(func() (int, error) { return unix.Write(int(f), p[done:]) })
		if err != nil {
			return done, err
		}
		done += n
	}
	return len(p), nil
}

func isRegular(st *unix.Stat_t) bool { return st.Mode&unix.S_IFMT == unix.S_IFREG }

// isAbsent reports whether opening a name found nothing, or no directory where
// one was asked for.
func isAbsent(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

func tryLock(path string, mode lockMode) (unlock func(), err error) {
	f, err := fd(unix.AT_FDCWD).open(path, unix.O_RDONLY, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	how := unix.LOCK_SH
	if mode == exclusive {
		how = unix.LOCK_EX
	}
	if err := unix.Flock(int(f), how|unix.LOCK_NB); err != nil {
		f.close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return nil, errLocked
		}
		return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	return func() {
		// Closing is not enough while a child is between fork and exec.
		_ = unix.Flock(int(f), unix.LOCK_UN)
		f.close()
	}, nil
}

// makePrivate makes sure of a directory that only this user can enter.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	var own, parent unix.Stat_t
	if err := errors.Join(unix.Lstat(dir, &own), unix.Stat(filepath.Dir(dir), &parent)); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	switch {
	case own.Mode&unix.S_IFMT != unix.S_IFDIR:
		return fmt.Errorf("%s is a symbolic link; name the directory that holds the store itself", dir)
	case int(own.Uid) != os.Geteuid():
		return fmt.Errorf("%s belongs to user %d, who could change a snapshot after it was checked; give each user a store of their own", dir, own.Uid)
	case parent.Mode&(unix.S_IWOTH|unix.S_ISVTX) == unix.S_IWOTH:
		return fmt.Errorf("anyone may write to %s, and so replace a snapshot; run \"chmod o-w\" on it", filepath.Dir(dir))
	case own.Mode&0o077 != 0: // as after a restore from an archive
		return os.Chmod(dir, 0o700)
	}
	return nil
}
