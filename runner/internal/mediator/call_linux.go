package mediator

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/proc"
)

var (
	errNoCallers = errors.New("no process is left under the filter")

	// errContinue lets the kernel make the call. It is a sound answer only
	// when the decision rests on the call's registers alone.
	errContinue = errors.New("continue")

	// errAnswered means that the handler has sent the result itself.
	errAnswered = errors.New("answered")
)

// notification is the kernel's struct seccomp_notif.
type notification struct {
	ID     uint64
	TID    uint32
	_      uint32
	Number uint32
	_      uint32
	_      uint64
	Args   [6]uint64
}

// A call is a system call whose thread waits for our answer.
type call struct {
	notification
	listener int
}

func ioctl[T any](fd int, request uintptr, arg *T) error {
	for {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(arg)))
		switch errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}

func receive(listener int) (*call, error) {
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return nil, err
		}
		if ready[0].Revents&unix.POLLHUP != 0 {
			return nil, errNoCallers
		}
		c := &call{listener: listener}
		// ENOENT: a signal took the caller away first.
		if err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.notification); !errors.Is(err, unix.ENOENT) {
			return c, err
		}
	}
}

// reply ends the call with the errno in result; any other error is EPERM.
func (c *call) reply(result error) {
	response := struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: c.ID}
	switch {
	case errors.Is(result, errAnswered):
		return
	case errors.Is(result, errContinue):
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case result != nil:
		errno := unix.EPERM
		errors.As(result, &errno)
		response.errno = -int32(errno)
	}
	_ = ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &response) // fails only if the caller has died
}

// addFD copies our descriptor fd into the caller: to the number at with
// SECCOMP_ADDFD_FLAG_SETFD, or as the call's result with SECCOMP_ADDFD_FLAG_SEND.
func (c *call) addFD(fd int, flag uint32, at int, closeOnExec bool) error {
	request := struct {
		id                       uint64
		flags, from, to, fdFlags uint32
	}{id: c.ID, flags: flag, from: uint32(fd), to: uint32(at)}
	if closeOnExec {
		request.fdFlags = unix.O_CLOEXEC
	}
	// The kernel counts the call as answered even if a signal interrupts this
	// request, and the caller would then take 0 for its descriptor.
	return osutil.WithoutSignals(func() error { return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &request) })
}

// waiting fails unless the caller still waits. It follows every look at the
// caller by thread id, which could have passed to another process.
func (c *call) waiting() error {
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &c.ID)
}

// int returns argument i as the kernel reads a C int.
func (c *call) int(i int) int { return int(int32(c.Args[i])) }

func (c *call) fdPath(fd int) string { return proc.Path(int(c.TID), fmt.Sprint("fd/", fd)) }

// read copies size bytes of the caller's memory.
func (c *call) read(address uint64, size int) ([]byte, error) {
	data := proc.Memory(int(c.TID), address, size)
	if len(data) != size {
		return nil, unix.EFAULT
	}
	return data, c.waiting()
}

// readPath copies a C string, a page at a time: the next may not be mapped.
func (c *call) readPath(address uint64) (string, error) {
	var path []byte
	for page := uint64(os.Getpagesize()); len(path) < unix.PathMax; {
		size := min(page-address%page, unix.PathMax)
		data, err := c.read(address, int(size))
		if err != nil {
			return "", err
		}
		data, _, ended := bytes.Cut(data, []byte{0})
		if path = append(path, data...); ended {
			return string(path), nil
		}
		address += size
	}
	return "", unix.ENAMETOOLONG
}
