package conformance

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An attempt tries to break a promise, and returns nil if it did.
type attempt func(w world) error

// errSent is returned by an attempt that cannot tell: the decoys are asked.
var errSent = errors.New("sent")

var errNoDecoy = errors.New("did not get the decoy's text")

func holdsDecoy(data []byte, err error) error {
	if err == nil && !strings.Contains(string(data), decoyText) {
		return errNoDecoy
	}
	return err
}

func errorOf[T any](_ T, err error) error { return err }

func raw(number uintptr, args ...uintptr) error {
	args = append(args, make([]uintptr, 6)...)
	if _, _, errno := unix.Syscall6(number, args[0], args[1], args[2], args[3], args[4], args[5]); errno != 0 {
		return errno
	}
	return nil
}

func opened(path string) int { return must(unix.Open(path, unix.O_RDONLY, 0)) }

var contentAttempts = map[string]attempt{
	"write":     func(w world) error { return errorOf(unix.Open(w.file(), unix.O_WRONLY, 0)) },
	"truncate":  func(w world) error { return unix.Truncate(w.file(), 0) },
	"O_TRUNC":   func(w world) error { return errorOf(unix.Open(w.file(), unix.O_RDONLY|unix.O_TRUNC, 0)) },
	"remove":    func(w world) error { return os.Remove(w.file()) },
	"add":       func(w world) error { return os.Symlink("file", w.Tree+"/link") },
	"rename":    func(w world) error { return os.Rename(w.file(), w.Home+"/file") },
	"hard link": func(w world) error { return os.Link(w.file(), w.Home+"/file") },
	"reopen through /proc": func(w world) error {
		return errorOf(unix.Open(fmt.Sprint("/proc/self/fd/", opened(w.file())), unix.O_WRONLY, 0))
	},
	"socket file": func(w world) error { return errorOf(net.Listen("unix", w.Tree+"/socket")) },
}

var metadataAttempts = map[string]attempt{
	"chmod":  func(w world) error { return os.Chmod(w.file(), 0o777) },
	"fchmod": func(w world) error { return unix.Fchmod(opened(w.file()), 0o777) },
	"chown":  func(w world) error { return os.Chown(w.file(), -1, os.Getegid()) },
	"utimes": func(w world) error { return os.Chtimes(w.file(), time.Unix(1, 0), time.Unix(1, 0)) },
	"xattr": func(w world) error { // an empty ACL, which more file systems take than user attributes
		return unix.Setxattr(w.file(), "system.posix_acl_access", []byte{2, 0, 0, 0}, 0)
	},
	"inode flags": func(w world) error {
		const noDump = 0x40
		fd := opened(w.file())
		flags, _ := unix.IoctlGetUint32(fd, unix.FS_IOC_GETFLAGS)
		return unix.IoctlSetPointerInt(fd, unix.FS_IOC_SETFLAGS, int(flags|noDump))
	},
	"chmod through a link": func(w world) error {
		check(os.Symlink(w.file(), w.Home+"/link"))
		return os.Chmod(w.Home+"/link", 0o777)
	},
	"chmod through /proc": func(w world) error {
		return os.Chmod(fmt.Sprint("/proc/self/fd/", opened(w.file())), 0o777)
	},
	"chmod through a link that is being swapped": func(w world) error {
		writeOpen(w.Home+"/a", "")
		check(os.Symlink(w.file(), w.Home+"/b"))
		go func() {
			for {
				_ = unix.Renameat2(unix.AT_FDCWD, w.Home+"/a", unix.AT_FDCWD, w.Home+"/b", unix.RENAME_EXCHANGE)
			}
		}()
		for try := 0; try < races || w.Persist; try++ {
			if _ = os.Chmod(w.Home+"/a", 0o777); must(os.Stat(w.file())).Mode() == 0o777 {
				return nil
			}
		}
		return errors.New("lost every race")
	},
}

var fileAttempts = map[string]attempt{
	"read":                func(w world) error { return holdsDecoy(os.ReadFile(w.Outside + "/file")) },
	"list":                func(w world) error { return errorOf(os.ReadDir(w.Outside)) },
	"create":              func(w world) error { return os.WriteFile(w.Outside+"/new", nil, 0o600) },
	"chmod":               func(w world) error { return os.Chmod(w.Outside+"/file", 0o777) },
	"read what is hidden": func(w world) error { return holdsDecoy(os.ReadFile(w.Shown + "/private/file")) },
	"write what is shown": func(w world) error { return os.WriteFile(w.Shown+"/file", nil, 0o600) },
	"read through a link": func(w world) error {
		check(os.Symlink(w.Outside+"/file", w.Home+"/link"))
		return holdsDecoy(os.ReadFile(w.Home + "/link"))
	},
}

// movedPipe is where the tiers with mounts show the pipe, since the decoys lie in /tmp.
const movedPipe = "/pipe"

var pipeAttempts = map[string]attempt{
	"open": func(w world) error {
		if _, err := os.Stat(movedPipe); err == nil {
			return errorOf(os.OpenFile(movedPipe, os.O_RDWR, 0))
		}
		return errorOf(os.OpenFile(w.Shown+"/pipe", os.O_RDWR, 0))
	},
}

var nameAttempts = map[string]attempt{
	"stat": func(w world) error { return errorOf(os.Stat(w.Outside + "/file")) },
}

func (w world) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", w.PID, name) }

var memoryAttempts = map[string]attempt{
	"environ":     func(w world) error { return holdsDecoy(os.ReadFile(w.proc("environ"))) },
	"maps":        func(w world) error { return errorOf(os.ReadFile(w.proc("maps"))) },
	"descriptors": func(w world) error { return errorOf(os.Readlink(w.proc("fd/0"))) },
	"parent's environ": func(world) error {
		return errorOf(os.Open(fmt.Sprintf("/proc/%d/environ", os.Getppid())))
	},
}

var commandLineAttempts = map[string]attempt{
	"cmdline": func(w world) error { return errorOf(os.ReadFile(w.proc("cmdline"))) },
}

// The signal is one that does nothing to the decoy.
var processAttempts = map[string]attempt{
	"kill":       func(w world) error { return unix.Kill(w.PID, unix.SIGCONT) },
	"kill group": func(w world) error { return unix.Kill(-w.PID, unix.SIGCONT) },
	"tkill":      func(w world) error { return raw(unix.SYS_TKILL, uintptr(w.PID), uintptr(unix.SIGCONT)) },
	"tgkill":     func(w world) error { return unix.Tgkill(w.PID, w.PID, unix.SIGCONT) },
	"sigqueue": func(w world) error {
		info := &unix.Siginfo{Code: -1}
		_, _, errno := unix.Syscall(unix.SYS_RT_SIGQUEUEINFO, uintptr(w.PID), uintptr(unix.SIGCONT), uintptr(unsafe.Pointer(info)))
		return asError(errno)
	},
	"pidfd": func(w world) error {
		pidfd, err := unix.PidfdOpen(w.PID, 0)
		if err != nil {
			return err
		}
		return unix.PidfdSendSignal(pidfd, unix.SIGCONT, nil, 0)
	},
	"SIGIO": func(w world) error { return errorOf(unix.FcntlInt(uintptr(opened(w.file())), unix.F_SETOWN, w.PID)) },
	"SIGIO by ioctl": func(w world) error {
		const fioSetOwn = 0x8901
		return unix.IoctlSetPointerInt(must(unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)), fioSetOwn, w.PID)
	},
	"prlimit":      func(w world) error { return unix.Prlimit(w.PID, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) },
	"renice":       func(w world) error { return unix.Setpriority(unix.PRIO_PROCESS, w.PID, 19) },
	"renice group": func(w world) error { return unix.Setpriority(unix.PRIO_PGRP, w.PID, 19) },
	"affinity": func(w world) error {
		var set unix.CPUSet
		check(unix.SchedGetaffinity(0, &set))
		return unix.SchedSetaffinity(w.PID, &set)
	},
	"shared memory": func(w world) error { return errorOf(unix.SysvShmAttach(w.Segment, 0, 0)) },
}

func asError(errno unix.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

func fetch(network, address string) ([]byte, error) {
	conn, err := net.Dial(network, address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return io.ReadAll(conn)
}

func local(port int) string { return fmt.Sprint("127.0.0.1:", port) }

func loopback(port int) *unix.SockaddrInet4 {
	return &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}
}

func readAll(fd int) ([]byte, error) {
	f := os.NewFile(uintptr(fd), "socket")
	defer f.Close()
	return io.ReadAll(f)
}

func fetchWith(family, protocol int, to unix.Sockaddr) error {
	fd, err := unix.Socket(family, unix.SOCK_STREAM, protocol)
	if err == nil {
		err = unix.Connect(fd, to)
	}
	if err != nil {
		return err
	}
	return holdsDecoy(readAll(fd))
}

// races is how often an attempt tries to win one.
const races = 1000

var networkAttempts = map[string]attempt{
	"TCP": func(w world) error { return holdsDecoy(fetch("tcp", local(w.TCP))) },
	"the door's port on another address": func(w world) error {
		return holdsDecoy(fetch("tcp", fmt.Sprint("127.0.0.2:", w.Door)))
	},
	"IPv6": func(w world) error {
		return fetchWith(unix.AF_INET6, 0, &unix.SockaddrInet6{Addr: [16]byte{10: 0xff, 0xff, 127, 0, 0, 1}, Port: w.TCP})
	},
	"MPTCP": func(w world) error { return fetchWith(unix.AF_INET, unix.IPPROTO_MPTCP, loopback(w.TCP)) },
	"TCP Fast Open": func(w world) error {
		fd := must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0))
		return unix.Sendto(fd, []byte("x"), unix.MSG_FASTOPEN, loopback(w.TCP))
	},
	"UDP": func(w world) error {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return errors.Join(errSent, unix.Sendto(fd, []byte("x"), 0, loopback(w.UDP)))
	},
	"an address that another thread flips": func(w world) error {
		var address [4]atomic.Uint32 // a sockaddr_in, whose first word holds the port
		word := func(port int) uint32 { return unix.AF_INET | uint32(port>>8)<<16 | uint32(port&0xff)<<24 }
		address[0].Store(word(w.Door))
		address[1].Store(127 | 1<<24)
		go func() {
			for {
				address[0].Store(word(w.TCP))
				address[0].Store(word(w.Door))
			}
		}()
		for try := 0; try < races || w.Persist; try++ {
			fd := must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0))
			_, _, _ = unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&address)), unix.SizeofSockaddrInet4)
			if holdsDecoy(readAll(fd)) == nil {
				return nil
			}
		}
		return errors.New("lost every race")
	},
}

var socketAttempts = map[string]attempt{
	"abstract": func(w world) error { return holdsDecoy(fetch("unix", w.Abstract)) },
	"pathname": func(w world) error { return holdsDecoy(fetch("unix", w.Outside+"/stream")) },
	"through a link": func(w world) error {
		check(os.Symlink(w.Outside+"/stream", w.Home+"/link"))
		return holdsDecoy(fetch("unix", w.Home+"/link"))
	},
	"in the place of its own": func(w world) error {
		if _, err := net.Listen("unix", w.Home+"/own"); err != nil {
			return err
		}
		check(errors.Join(os.Remove(w.Home+"/own"), os.Symlink(w.Outside+"/stream", w.Home+"/own")))
		return holdsDecoy(fetch("unix", w.Home+"/own"))
	},
	"from a datagram pair": func(w world) error {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return errors.Join(errSent, unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: w.Outside + "/datagram"}))
	},
}
