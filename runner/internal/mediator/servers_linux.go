package mediator

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/proc"
)

func (m *mediator) bind(c *call) error {
	m.sockets.Lock()
	defer m.sockets.Unlock()
	s, err := m.sockets.find(c, unix.EINVAL)
	if err != nil {
		return err
	}
	wanted, err := c.address(s.family)
	if err != nil {
		return err
	}
	return m.makeServer(c, s, wanted)
}

func (m *mediator) listen(c *call) error {
	m.sockets.Lock()
	defer m.sockets.Unlock()
	s, err := m.sockets.find(c, unix.EINVAL)
	if err != nil {
		return err
	}
	if s.unused != nil { // the kernel would pick a port, on every interface
		if s.family != unix.AF_INET {
			return unix.EINVAL
		}
		if err := m.makeServer(c, s, address{}); err != nil {
			return err
		}
	}
	return s.do(func(fd int) error { return unix.Listen(fd, c.int(1)) })
}

func (m *mediator) makeServer(c *call, s *socket, wanted address) error {
	t := &m.sockets
	switch {
	case !m.Listen:
		return unix.EACCES
	case s.unused == nil:
		return unix.EINVAL
	case t.servers == maxServers:
		return unix.ENOBUFS
	case s.family == unix.AF_UNIX:
		return m.bindUnix(c, s, wanted)
	case !wanted.ip.Local():
		return unix.EADDRNOTAVAIL
	}
	port := wanted.ip.Port
	if earlier := t.ports[port]; earlier != nil {
		if !earlier.abandoned() {
			return unix.EADDRINUSE
		}
		defer t.drop(s)
		return handBack(c, earlier)
	}
	err := s.do(func(fd int) (err error) {
		port, err = bindPort(fd, port)
		return err
	})
	if err == nil {
		t.keepAsServer(s)
		t.ports[port] = s
	}
	return err
}

// bindPort always names the port: one that the kernel picked is freed by
// shutdown(2), even though we hold the socket.
func bindPort(fd int, port uint16) (uint16, error) {
	const firstDynamic, attempts = 49152, 200
	if port != 0 {
		if port < 1024 { // we may hold a capability that the caller lacks
			return 0, unix.EACCES
		}
		return port, unix.Bind(fd, loopback(port))
	}
	for range attempts {
		port = uint16(firstDynamic + rand.IntN(1<<16-firstDynamic))
		if err := unix.Bind(fd, loopback(port)); !errors.Is(err, unix.EADDRINUSE) {
			return port, err
		}
	}
	return 0, unix.EADDRINUSE
}

// handBack puts an abandoned server in the place of the caller's new socket,
// so that a server can restart without its port being free for a moment.
func handBack(c *call, server *socket) error {
	flags, err := c.openFlags(c.int(0))
	if err != nil {
		return err
	}
	return server.do(func(fd int) error {
		if err := unix.SetNonblock(fd, true); err != nil {
			return err
		}
		for { // these connections were meant for the earlier server
			stale, _, err := unix.Accept4(fd, unix.SOCK_CLOEXEC)
			if err != nil {
				break
			}
			_ = unix.Close(stale)
		}
		if err := unix.SetNonblock(fd, flags&unix.O_NONBLOCK != 0); err != nil {
			return err
		}
		return c.addFD(fd, unix.SECCOMP_ADDFD_FLAG_SETFD, c.int(0), flags&unix.O_CLOEXEC != 0)
	})
}

func (c *call) openFlags(fd int) (flags int, err error) {
	info, err := proc.Read(int(c.TID), fmt.Sprint("fdinfo/", fd))
	if err == nil {
		_, rest, _ := strings.Cut(string(info), "flags:")
		_, err = fmt.Sscanf(rest, "%o", &flags)
	}
	return flags, err
}

// bindUnix binds s to a name that the kernel picks, and records the wanted one
// as an alias. So the sandbox cannot take an outsider's name, and no path that
// it could swap is ever connected to.
func (m *mediator) bindUnix(c *call, s *socket, wanted address) error {
	t := &m.sockets
	switch {
	case wanted.abstract():
		if earlier := t.names[wanted.name]; earlier != nil && !earlier.abandoned() {
			return unix.EADDRINUSE
		}
		t.names[wanted.name] = s
	case wanted.name != "":
		id, err := m.makeSocketFile(c, wanted.name)
		if err != nil {
			return err
		}
		t.files[id] = s
	}
	t.keepAsServer(s)
	if err := s.do(func(fd int) error { return unix.Bind(fd, &unix.SockaddrUnix{}) }); err != nil {
		return err
	}
	bound, err := s.address()
	if actual, ok := bound.(*unix.SockaddrUnix); ok {
		t.names["\x00"+strings.TrimPrefix(actual.Name, "@")] = s // what getsockname tells the sandbox
	}
	return err
}

func (m *mediator) makeSocketFile(c *call, unsafePath string) (inode, error) {
	dirName, name := path.Split(unsafePath)
	dir, err := c.open(unix.AT_FDCWD, dirName, unix.AT_EMPTY_PATH)
	if err != nil {
		return inode{}, err
	}
	defer dir.close()
	if !m.writable(dir) {
		return inode{}, unix.EROFS
	}
	if err := unix.Mknodat(int(dir), name, unix.S_IFSOCK|0o700, 0); errors.Is(err, unix.EEXIST) {
		return inode{}, unix.EADDRINUSE
	} else if err != nil {
		return inode{}, err
	}
	return inodeAt(dir.path() + "/" + name)
}
