package channel

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Package net is left out of a sandbox's processes, since it would delay each start.

// A Socket is the End of a connection.
type Socket struct{ *os.File }

// NewSocket takes over a descriptor, and has the runtime wait for it.
func NewSocket(fd int) Socket {
	_ = unix.SetNonblock(fd, true) // with a bad descriptor, every read fails too
	return Socket{os.NewFile(uintptr(fd), "socket")}
}

// CloseWrite implements End.
func (s Socket) CloseWrite() error {
	raw, err := s.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_WR) })
}

// A Pipe is the End of a stream that runs one way. With neither end, it is a refused connection.
type Pipe struct{ From, To *os.File }

func (p Pipe) Read(b []byte) (int, error) {
	if p.From == nil {
		return 0, io.EOF
	}
	return p.From.Read(b)
}

func (p Pipe) Write(b []byte) (int, error) { return p.To.Write(b) }

// CloseWrite implements End.
func (p Pipe) CloseWrite() error { return p.To.Close() }

// Close implements End.
func (p Pipe) Close() error { return p.From.Close() }

// AddressOf converts an IPv4 address.
func AddressOf(at unix.Sockaddr) wire.Address {
	inet, ok := at.(*unix.SockaddrInet4)
	if !ok {
		return wire.Address{}
	}
	a := wire.Address{IP: [16]byte{10: 0xff, 0xff}, Port: uint16(inet.Port)}
	copy(a.IP[12:], inet.Addr[:])
	return a
}

// Sockaddr is the reverse of AddressOf.
func Sockaddr(a wire.Address) *unix.SockaddrInet4 {
	return &unix.SockaddrInet4{Addr: [4]byte(a.IP[12:]), Port: int(a.Port)}
}

// LocalAddress returns where a socket is bound.
func LocalAddress(socket *os.File) wire.Address {
	at, _ := unix.Getsockname(int(socket.Fd()))
	return AddressOf(at)
}
