package wire

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A Conn carries messages, with descriptors, over a Unix socket. The socket
// blocks, outside Go's poller, so that a message wakes no thread unless one is
// waiting for it.
type Conn struct {
	socket   *os.File
	buffered *bufio.Reader
	received []*os.File
	busy     int // reads in a row that hardly had to wait

	sending sync.Mutex
}

// NewConn takes over a socket that blocks.
func NewConn(socket *os.File) *Conn {
	c := &Conn{socket: socket}
	c.buffered = bufio.NewReaderSize(c, 64<<10)
	return c
}

// use calls do with the socket, until no signal interrupts it.
func (c *Conn) use(do func(fd int) error) error {
	raw, err := c.socket.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) {
		for err = do(int(fd)); errors.Is(err, unix.EINTR); {
			err = do(int(fd))
		}
	})
	return cmp.Or(closed, err)
}

// Close also ends the calls that are waiting, on both sides.
func (c *Conn) Close() {
	_ = c.use(func(fd int) error { return unix.Shutdown(fd, unix.SHUT_RDWR) })
	c.socket.Close()
}

// Pair returns a Conn, and its other end for a child process.
func Pair() (*Conn, *os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return NewConn(os.NewFile(uintptr(pair[0]), "socket")), os.NewFile(uintptr(pair[1]), "socket"), nil
}

// Send sends m, with copies of files.
func (c *Conn) Send(m Message, files ...*os.File) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	m.FileCount = len(files)
	frame := Encode(make([]byte, 4, 512), m)
	binary.NativeEndian.PutUint32(frame, uint32(len(frame)-4))
	var rights []byte
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, f := range files {
			fds[i] = int(f.Fd())
		}
		rights = unix.UnixRights(fds...)
	}
	return c.use(func(fd int) error {
		for len(frame) > 0 {
			n, err := unix.SendmsgN(fd, frame, rights, nil, unix.MSG_NOSIGNAL)
			if err != nil {
				return err
			}
			frame, rights = frame[n:], nil
		}
		return nil
	})
}

const (
	busyAfter  = 16
	batchPause = 4 * time.Millisecond
)

// Read fills the buffer, and keeps the descriptors that arrive.
func (c *Conn) Read(p []byte) (int, error) {
	var (
		control       [512]byte // for 124 descriptors
		n, controlLen int
	)
	if c.busy > busyAfter { // in a storm of programs, take their events in batches
		time.Sleep(batchPause)
	}
	began := time.Now()
	err := c.use(func(fd int) (err error) {
		n, controlLen, _, _, err = unix.Recvmsg(fd, p, control[:], unix.MSG_CMSG_CLOEXEC)
		return err
	})
	if c.busy++; time.Since(began) > batchPause || n == len(p) {
		c.busy = 0
	}
	if err != nil || n == 0 {
		return 0, io.EOF // however it broke, the other side is gone
	}
	parts, err := unix.ParseSocketControlMessage(control[:controlLen])
	for _, part := range parts {
		fds, _ := unix.ParseUnixRights(&part)
		for _, fd := range fds {
			c.received = append(c.received, os.NewFile(uintptr(fd), "passed"))
		}
	}
	return n, err
}

// ErrClosed says that the other side is gone.
var ErrClosed = errors.New("the sandbox's first process ended unexpectedly")

// Receive returns the next message, or the error that the other side reports.
func (c *Conn) Receive() (Message, error) {
	var m Message
	var size [4]byte
	if _, err := io.ReadFull(c.buffered, size[:]); err != nil {
		return m, ErrClosed
	}
	frame := make([]byte, binary.NativeEndian.Uint32(size[:]))
	if _, err := io.ReadFull(c.buffered, frame); err != nil {
		return m, ErrClosed
	}
	m, err := Decode[Message](frame)
	switch {
	case err != nil:
		return m, err
	case m.Kind == Failed:
		return m, errors.New(m.Error)
	case m.FileCount > len(c.received):
		return m, errors.New("descriptors were lost on their way; raise the limit on open files")
	}
	m.files, c.received = c.received[:m.FileCount:m.FileCount], c.received[m.FileCount:]
	return m, nil
}

// Expect is Receive for a message that must be of the kind.
func (c *Conn) Expect(kind Kind) (Message, error) {
	m, err := c.Receive()
	if err == nil && m.Kind != kind {
		err = fmt.Errorf("got a message of kind %d instead of %d", m.Kind, kind)
	}
	return m, err
}

// Call sends m and waits until the other side is ready.
func (c *Conn) Call(m Message, files ...*os.File) (Message, error) {
	_ = c.Send(m, files...) // if the other side has gone, its last word says why
	return c.Expect(Ready)
}
