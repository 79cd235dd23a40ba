package mediator

import (
	"container/list"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/proc"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// We cannot see the sandbox close a socket, so what we keep is bounded.
const (
	maxUnused  = 512  // made, but neither bound nor connected; the oldest is dropped
	maxServers = 4096 // bound in the whole run
)

// A socket is our copy of one that we gave the sandbox. Container runtimes deny
// pidfd_getfd, so keeping a copy is the only way to act on it later.
type socket struct {
	file   *os.File // counts its users, so that dropping it cannot free a number in use
	inode  inode
	family int
	unused *list.Element // nil once it is a server
	seenAt string        // where in /proc the sandbox last held it
}

// do calls f with the socket's descriptor.
func (s *socket) do(f func(fd int) error) error {
	raw, err := s.file.SyscallConn()
	if err != nil {
		return err
	}
	var result error
	if err := raw.Control(func(fd uintptr) { result = f(int(fd)) }); err != nil {
		return err
	}
	return result
}

// sockets are all the copies. A server is kept to the end of the run: were its
// address freed, an outsider could take it and receive connections that we had
// allowed and that the kernel still retries.
type sockets struct {
	sync.Mutex
	byInode map[inode]*socket
	unused  list.List
	servers int
	ports   map[uint16]*socket
	names   map[string]*socket // by abstract name
	files   map[inode]*socket  // by the file that stands for a pathname socket
}

func newSockets() sockets {
	return sockets{
		byInode: map[inode]*socket{},
		ports:   map[uint16]*socket{},
		names:   map[string]*socket{},
		files:   map[inode]*socket{},
	}
}

func (t *sockets) drop(s *socket) {
	t.unused.Remove(s.unused)
	delete(t.byInode, s.inode)
	_ = s.file.Close()
}

func (t *sockets) keepAsServer(s *socket) {
	t.unused.Remove(s.unused)
	s.unused = nil
	t.servers++
}

// find returns the socket that is the call's first argument. One that we do not
// know came from accept or socketpair, or was dropped: the error is unknown.
func (t *sockets) find(c *call, unknown unix.Errno) (*socket, error) {
	path := c.fdPath(c.int(0))
	id, err := inodeAt(path)
	if err != nil {
		return nil, unix.EBADF
	}
	s := t.byInode[id]
	if s == nil {
		return nil, unknown
	}
	s.seenAt = path
	return s, nil
}

// abandoned reports whether only our copy keeps the server open.
func (s *socket) abandoned() bool {
	holds := func(path string) bool {
		id, err := inodeAt(path)
		return err == nil && id == s.inode
	}
	if holds(s.seenAt) {
		return false
	}
	for _, pid := range processes() {
		paths, _ := proc.Descriptors(pid)
		if i := slices.IndexFunc(paths, holds); i >= 0 {
			s.seenAt = paths[i]
			return false
		}
	}
	return true
}

// socket makes TCP sockets of IPv4 and unix stream sockets. Every other kind
// can name a destination in calls that we do not see.
func (m *mediator) socket(c *call) error {
	family, flags, protocol := c.int(0), c.int(1), c.int(2)
	switch {
	case family != unix.AF_INET && family != unix.AF_UNIX:
		return unix.EAFNOSUPPORT
	case flags&^(unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC) != unix.SOCK_STREAM,
		protocol != 0 && (family != unix.AF_INET || protocol != unix.IPPROTO_TCP):
		return unix.EPROTONOSUPPORT
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	s := &socket{file: os.NewFile(uintptr(fd), "socket"), family: family} // while it blocks, so that Go does not poll it
	if s.inode, err = inodeAt(handle(fd).path()); err == nil {
		err = unix.SetNonblock(fd, flags&unix.SOCK_NONBLOCK != 0)
	}
	if err != nil {
		_ = s.file.Close()
		return err
	}

	t := &m.sockets
	t.Lock()
	if t.unused.Len() == maxUnused {
		t.drop(t.unused.Front().Value.(*socket))
	}
	t.byInode[s.inode], s.unused = s, t.unused.PushBack(s)
	t.Unlock()

	err = s.do(func(fd int) error { return c.addFD(fd, unix.SECCOMP_ADDFD_FLAG_SEND, 0, flags&unix.SOCK_CLOEXEC != 0) })
	if err != nil {
		return err
	}
	return errAnswered
}

// An address is our copy of a socket address: ip or else name is set.
type address struct {
	ip   wire.Address
	name string // a path, or NUL and an abstract name
}

func (a address) abstract() bool { return a.name != "" && a.name[0] == 0 }

// address copies the address that bind or connect was given.
func (c *call) address(family int) (address, error) {
	const sizeofStorage = 128
	size := c.int(2)
	if size < 2 || size > sizeofStorage || family == unix.AF_INET && size < unix.SizeofSockaddrInet4 {
		return address{}, unix.EINVAL
	}
	raw, err := c.read(c.Args[1], size)
	if err != nil {
		return address{}, err
	}
	if int(binary.NativeEndian.Uint16(raw)) != family {
		return address{}, unix.EAFNOSUPPORT
	}
	if family == unix.AF_INET {
		ip, _ := wire.ParseAddress(raw)
		return address{ip: ip}, nil
	}
	a := address{name: string(raw[2:])}
	if !a.abstract() {
		a.name, _, _ = strings.Cut(a.name, "\x00")
	}
	return a, nil
}

func loopback(port uint16) unix.Sockaddr {
	return &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(port)}
}
