package mount

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/osutil"
)

// Borrow returns a detached copy of the mount at dir, which lies in another
// mount namespace. So whoever made that one needs no rights to share it. With
// users, it first joins the user namespace that owns it.
func Borrow(users, mounts, dir *os.File) (*os.File, error) {
	result, err := osutil.File(unix.FcntlInt(dir.Fd(), unix.F_DUPFD_CLOEXEC, 0))
	if err != nil {
		return nil, err
	}
	job := &borrowing{users: -1, mounts: mounts.Fd(), dir: dir.Fd(), result: result.Fd()}
	if users != nil {
		job.users = int(users.Fd())
	}
	var pid uintptr
	err = osutil.WithoutSignals(func() error {
		var errno unix.Errno
		if pid, errno = job.fork(); errno != 0 {
			return errno
		}
		return nil
	})
	var status unix.WaitStatus
	for again := err == nil; again; again = errors.Is(err, unix.EINTR) {
		_, err = unix.Wait4(int(pid), &status, unix.WALL, nil)
	}
	if err == nil && status != 0 {
		err = unix.Errno(status.ExitStatus())
	}
	if err != nil {
		result.Close()
		return nil, fmt.Errorf("mounting the overlay: %w", err)
	}
	return result, nil
}

type borrowing struct {
	users               int
	mounts, dir, result uintptr
	emptyPath           [1]byte
}

// fork does the work in a child that shares our descriptors, since only a
// process with one thread may join a user namespace. The child has no Go
// runtime, and so makes nothing but raw system calls.
//
//go:nosplit
//go:norace
func (b *borrowing) fork() (pid uintptr, errno unix.Errno) {
	if pid, _, errno = syscall.RawSyscall6(unix.SYS_CLONE, unix.CLONE_FILES, 0, 0, 0, 0, 0); pid != 0 || errno != 0 {
		return pid, errno
	}
	var mount uintptr
	empty := uintptr(unsafe.Pointer(&b.emptyPath))
	if b.users >= 0 {
		_, _, errno = syscall.RawSyscall6(unix.SYS_SETNS, uintptr(b.users), unix.CLONE_NEWUSER, 0, 0, 0, 0)
	}
	if errno == 0 {
		_, _, errno = syscall.RawSyscall6(unix.SYS_SETNS, b.mounts, unix.CLONE_NEWNS, 0, 0, 0, 0)
	}
	if errno == 0 {
		mount, _, errno = syscall.RawSyscall6(unix.SYS_OPEN_TREE, b.dir, empty, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH, 0, 0, 0)
	}
	if errno == 0 {
		_, _, errno = syscall.RawSyscall6(unix.SYS_DUP3, mount, b.result, unix.O_CLOEXEC, 0, 0, 0)
		_, _, _ = syscall.RawSyscall6(unix.SYS_CLOSE, mount, 0, 0, 0, 0, 0)
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, uintptr(errno), 0, 0, 0, 0, 0)
	}
}
