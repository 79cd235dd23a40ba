package runner

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A message passes between the caller, a sandbox's init and its stage. All
// three are this program: the command never holds a link.
type message struct {
	Kind  messageKind
	Files int // how many descriptors come with it

	Plan        *plan
	Overlay     *overlayPlan
	Confinement *confinement
	Start       *start
	Event       Event
	Result      Result
	Signal      syscall.Signal
	ID          uint64 // of an Exec that is asked about
	Yes         bool   // the answer about it
	ReadOnly    bool   // of a mount that is asked for
	Error       string

	files []*os.File
}

type messageKind int

const (
	// Downward.
	msgBuild messageKind = iota + 1
	msgStart
	msgSignal
	msgStop
	msgAnswer
	msgMount

	// Upward.
	msgReady
	msgEvent
	msgAsk
	msgDone
	msgFailed
)

var registerEvents = sync.OnceFunc(func() {
	for _, event := range []Event{Exec{}, Exit{}, RefusedSyscall{}, NetworkAttempt{}, Violation{}} {
		gob.Register(event)
	}
})

// A link carries messages, with descriptors, over a Unix socket. It uses gob
// because paths and arguments need not be UTF-8. The socket blocks, outside Go's
// poller, so that a message wakes no thread unless one is waiting for it.
type link struct {
	socket   *os.File
	decoder  *gob.Decoder
	received []*os.File
	busy     int // reads in a row that hardly had to wait

	sending sync.Mutex
	encoder *gob.Encoder
	encoded bytes.Buffer
}

// newLink takes over a socket that blocks.
func newLink(socket *os.File) *link {
	registerEvents()
	l := &link{socket: socket}
	l.encoder, l.decoder = gob.NewEncoder(&l.encoded), gob.NewDecoder(bufio.NewReaderSize(l, 64<<10))
	return l
}

// use calls do with the socket, until no signal interrupts it.
func (l *link) use(do func(fd int) error) error {
	raw, err := l.socket.SyscallConn()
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

// close also ends the calls that are waiting, on both sides.
func (l *link) close() {
	_ = l.use(func(fd int) error { return unix.Shutdown(fd, unix.SHUT_RDWR) })
	l.socket.Close()
}

// linkPair returns a link, and its other end for a child process.
func linkPair() (*link, *os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return newLink(os.NewFile(uintptr(pair[0]), "link")), os.NewFile(uintptr(pair[1]), "link"), nil
}

func (l *link) send(m message, files ...*os.File) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	defer l.encoded.Reset()
	m.Files = len(files)
	if err := l.encoder.Encode(&m); err != nil {
		return err
	}
	var rights []byte
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, f := range files {
			fds[i] = int(f.Fd())
		}
		rights = unix.UnixRights(fds...)
	}
	return l.use(func(fd int) error {
		for l.encoded.Len() > 0 {
			n, err := unix.SendmsgN(fd, l.encoded.Bytes(), rights, nil, unix.MSG_NOSIGNAL)
			if err != nil {
				return err
			}
			l.encoded.Next(n)
			rights = nil
		}
		return nil
	})
}

const (
	busyAfter  = 16
	batchPause = 4 * time.Millisecond
)

// Read feeds the decoder, and keeps the descriptors that arrive.
func (l *link) Read(p []byte) (int, error) {
	var (
		control       [128]byte
		n, controlLen int
	)
	if l.busy > busyAfter { // in a storm of programs, take their events in batches
		time.Sleep(batchPause)
	}
	began := time.Now()
	err := l.use(func(fd int) (err error) {
		n, controlLen, _, _, err = unix.Recvmsg(fd, p, control[:], unix.MSG_CMSG_CLOEXEC)
		return err
	})
	if l.busy++; time.Since(began) > batchPause || n == len(p) {
		l.busy = 0
	}
	if err != nil || n == 0 {
		return 0, io.EOF // however it broke, the other side is gone
	}
	parts, err := unix.ParseSocketControlMessage(control[:controlLen])
	for _, part := range parts {
		fds, _ := unix.ParseUnixRights(&part)
		for _, fd := range fds {
			l.received = append(l.received, os.NewFile(uintptr(fd), "passed"))
		}
	}
	return n, err
}

var errLinkLost = errors.New("the sandbox's first process ended unexpectedly")

// receive returns the next message, or the error that the other side reports.
func (l *link) receive() (message, error) {
	var m message
	switch err := l.decoder.Decode(&m); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return m, errLinkLost
	case err != nil:
		return m, err
	case m.Kind == msgFailed:
		return m, errors.New(m.Error)
	case m.Files > len(l.received):
		return m, errors.New("descriptors were lost on their way; raise the limit on open files")
	}
	m.files, l.received = l.received[:m.Files:m.Files], l.received[m.Files:]
	return m, nil
}

func (l *link) expect(kind messageKind) (message, error) {
	m, err := l.receive()
	if err == nil && m.Kind != kind {
		err = fmt.Errorf("got a message of kind %d instead of %d", m.Kind, kind)
	}
	return m, err
}

// call sends m and waits until the other side is ready.
func (l *link) call(m message, files ...*os.File) (message, error) {
	_ = l.send(m, files...) // if the other side has gone, its last word says why
	return l.expect(msgReady)
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		if f != nil {
			f.Close()
		}
	}
}
