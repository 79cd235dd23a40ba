package relay

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/backend/vm/channel"
)

const (
	maxLookUps    = 64
	maxDatagram   = 4 << 10
	lookUpTimeout = 5 * time.Second
)

// dial can reach nothing but the caller's listeners: this network has no other.
func dial(kind int, to *unix.SockaddrInet4) (channel.Socket, error) {
	fd, err := unix.Socket(unix.AF_INET, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return channel.Socket{}, err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Connect(fd, to)
	}
	if err != nil && !errors.Is(err, unix.EISCONN) {
		_ = unix.Close(fd)
		return channel.Socket{}, err
	}
	if kind == unix.SOCK_STREAM {
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1) // it only saves time
	}
	return channel.NewSocket(fd), nil
}

func (r *relay) connect(f channel.Frame) error {
	join, err := r.streams.Add(f.ID)
	if err != nil {
		return err
	}
	go func() {
		if socket, err := r.dial(unix.SOCK_STREAM, channel.Sockaddr(f.Address)); err == nil {
			join(socket)
		} else {
			join(channel.Pipe{})
		}
	}()
	return nil
}

// lookUp drops a question that fails or is one too many, as a network might.
func (r *relay) lookUp(f channel.Frame) {
	if len(f.Data) > maxDatagram {
		return
	}
	select {
	case r.lookUps <- struct{}{}:
		go func() {
			defer func() { <-r.lookUps }()
			if answer, err := r.ask(f.Data); err == nil {
				_ = r.guest.Send(channel.Frame{Kind: channel.Datagram, Address: f.Address, Data: answer})
			}
		}()
	default:
	}
}

func (r *relay) ask(question string) (string, error) {
	server, err := r.dial(unix.SOCK_DGRAM, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: 53})
	if err != nil {
		return "", err
	}
	defer server.Close()
	_ = server.SetDeadline(time.Now().Add(lookUpTimeout))
	_, _ = server.WriteString(question) // without it, no answer comes
	answer := make([]byte, maxDatagram)
	n, err := server.Read(answer)
	return string(answer[:n]), err
}
