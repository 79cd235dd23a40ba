package mediator

import (
	"errors"

	"golang.org/x/sys/unix"
)

func (m *mediator) connect(c *call) error {
	s, to, err := m.route(c)
	if err != nil {
		return err
	}
	err = s.do(func(fd int) error { return unix.Connect(fd, to) }) // may block, so without the lock
	if err == nil || errors.Is(err, unix.EINPROGRESS) {
		m.sockets.Lock()
		defer m.sockets.Unlock()
		if s.unused != nil {
			m.sockets.drop(s) // or the peer would never see it closed
		}
	}
	return err
}

// route returns the caller's socket and where to connect it. The destination is
// always one of our own making; the caller's address only chooses among them.
func (m *mediator) route(c *call) (*socket, unix.Sockaddr, error) {
	m.sockets.Lock()
	defer m.sockets.Unlock()
	s, err := m.sockets.find(c, unix.EISCONN)
	if err != nil {
		return nil, nil, err
	}
	wanted, err := c.address(s.family)
	if err != nil {
		return nil, nil, err
	}
	var server *socket
	switch {
	case s.family == unix.AF_INET && !wanted.ip.Local():
		m.Refused(int(c.TID), wanted.ip)
		return nil, nil, unix.ENETUNREACH
	case s.family == unix.AF_INET && m.Port != 0 && m.Port == int(wanted.ip.Port):
		return s, loopback(wanted.ip.Port), nil
	case s.family == unix.AF_INET:
		server = m.sockets.ports[wanted.ip.Port]
	case wanted.abstract():
		server = m.sockets.names[wanted.name]
	default:
		h, err := c.open(unix.AT_FDCWD, wanted.name, 0)
		if err != nil {
			return nil, nil, err
		}
		defer h.close()
		id, _ := inodeAt(h.path())
		server = m.sockets.files[id]
	}
	if server == nil || server.abandoned() {
		return nil, nil, unix.ECONNREFUSED
	}
	to, err := server.address()
	return s, to, err
}

func (s *socket) address() (bound unix.Sockaddr, err error) {
	err = s.do(func(fd int) (err error) {
		bound, err = unix.Getsockname(fd)
		return err
	})
	return bound, err
}
