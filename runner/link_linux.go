package runner

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"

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
	Yes         bool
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
// because paths and arguments need not be UTF-8.
type link struct {
	conn     *net.UnixConn
	decoder  *gob.Decoder
	received []*os.File

	sending sync.Mutex
	encoder *gob.Encoder
	encoded bytes.Buffer
}

func newLink(conn *net.UnixConn) *link {
	registerEvents()
	l := &link{conn: conn}
	l.encoder, l.decoder = gob.NewEncoder(&l.encoded), gob.NewDecoder(l)
	return l
}

// linkOn takes over the socket in file.
func linkOn(file *os.File) (*link, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return newLink(conn.(*net.UnixConn)), nil
}

// linkPair returns a link, and its other end for a child process.
func linkPair() (*link, *os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	l, err := linkOn(os.NewFile(uintptr(pair[0]), "link"))
	return l, os.NewFile(uintptr(pair[1]), "link"), err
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
	data := l.encoded.Bytes()
	n, _, err := l.conn.WriteMsgUnix(data, rights, nil)
	if err == nil && n < len(data) {
		_, err = l.conn.Write(data[n:])
	}
	return err
}

// Read feeds the decoder, and keeps the descriptors that arrive.
func (l *link) Read(p []byte) (int, error) {
	var control [128]byte
	n, controlLen, _, _, err := l.conn.ReadMsgUnix(p, control[:])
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
