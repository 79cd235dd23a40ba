package mediator

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/proc"
)

// A handle is an O_PATH descriptor. We act outside Landlock, so a check is
// made on the handle that is then used, and never on the path that led to it.
type handle int

func (h handle) close() { _ = unix.Close(int(h)) }

// path returns a name that leads to this very file, even if it is a link.
func (h handle) path() string { return "/proc/self/fd/" + strconv.Itoa(int(h)) }

// An inode identifies a file or a socket.
type inode struct{ device, number uint64 }

func inodeAt(path string) (inode, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return inode{uint64(stat.Dev), stat.Ino}, err //nolint:unconvert // narrower on some architectures
}

// openFD returns a handle on the caller's descriptor fd or, for AT_FDCWD, on
// its working directory.
func (c *call) openFD(fd int) (handle, error) {
	path := c.fdPath(fd)
	if fd == unix.AT_FDCWD {
		path = proc.Path(int(c.TID), "cwd")
	}
	h, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, unix.EBADF
	}
	if err := c.waiting(); err != nil {
		handle(h).close()
		return -1, err
	}
	return handle(h), nil
}

// open resolves unsafePath as the caller would, with AT_ flags.
func (c *call) open(dir int, unsafePath string, flags int) (handle, error) {
	if unsafePath == "" && flags&unix.AT_EMPTY_PATH != 0 {
		return c.openFD(dir)
	}
	// C libraries name descriptors this way, and "self" would be us.
	if number, ok := strings.CutPrefix(unsafePath, "/proc/self/fd/"); ok {
		if fd, err := strconv.Atoi(number); err == nil {
			return c.openFD(fd)
		}
	}
	if strings.HasPrefix(unsafePath, "/") {
		dir = unix.AT_FDCWD
	}
	start, err := c.openFD(dir)
	if err != nil {
		return -1, err
	}
	defer start.close()
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	if flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		how.Flags |= unix.O_NOFOLLOW
	}
	h, err := unix.Openat2(int(start), unsafePath, &how)
	return handle(h), err
}

// writable reports whether h is a writable directory or lies beneath one. The
// answer lasts, because Landlock lets nothing be moved or linked in or out.
func (m *mediator) writable(h handle) bool {
	path, err := os.Readlink(h.path())
	if err != nil {
		return false
	}
	for _, dir := range m.Writable {
		if strings.HasPrefix(path+"/", dir+"/") {
			return true
		}
	}
	return false
}
