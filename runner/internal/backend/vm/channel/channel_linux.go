// Package channel is the one line between a guest and the host. It carries the
// orders and events of package wire, the streams, the broker and the outbox.
package channel

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Kind says what a frame carries, and so which of its fields are set.
type Kind int

// The kinds of frame.
const (
	Order    Kind = iota + 1 // Data is a wire.Message; only a guest decodes that
	Said                     // Said, and with wire.Failed the error in Data
	Output                   // Data for the descriptor ID
	Open                     // the guest has a connection ID to Address
	Data                     // Data of the stream ID; none is its end
	Taken                    // one Data of the stream ID has been passed on
	Datagram                 // Data from or for the name server's client at Address
	Entry                    // the outbox has a file named Data, of the mode ID
	Content                  // Data is more of that file, or the target of that link
)

// A Frame is all that passes over a [Conn].
type Frame struct {
	Kind    Kind
	ID      uint64
	Address wire.Address
	Data    string
	Said    Message
}

// Message is as much of a [wire.Message] as init sends.
type Message struct {
	Kind   wire.Kind
	Event  wire.Event
	Result wire.Result
}

// Size returns about how much memory the frame holds.
func (f Frame) Size() int {
	size := len(wire.Encode(nil, f))
	if e := f.Said.Event.Exec; e != nil {
		size += 16 * len(e.Args)
	}
	return size
}

// MaxFrame has room for the longest arguments that a kernel gives a program.
const MaxFrame = 8 << 20

// ErrProtocol says that the other side has broken the rules.
var ErrProtocol = errors.New("a frame that is malformed, too large or out of turn")

// A Conn carries frames.
type Conn struct {
	// Limit is the largest frame that Receive takes.
	Limit uint32

	in      *bufio.Reader
	sending sync.Mutex
	out     io.Writer
}

// New takes over line.
func New(line io.ReadWriter) *Conn {
	return &Conn{Limit: MaxFrame, in: bufio.NewReaderSize(line, 64<<10), out: line}
}

// Send may be called by several goroutines.
func (c *Conn) Send(f Frame) error {
	frame := wire.Encode(make([]byte, 4, 64+len(f.Data)), f)
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-4))
	c.sending.Lock()
	defer c.sending.Unlock()
	_, err := c.out.Write(frame)
	return err
}

// Receive returns io.EOF however the line ends.
func (c *Conn) Receive() (Frame, error) {
	var header [4]byte
	if _, err := io.ReadFull(c.in, header[:]); err != nil {
		return Frame{}, io.EOF
	}
	size := binary.LittleEndian.Uint32(header[:])
	if size > c.Limit {
		return Frame{}, ErrProtocol
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(c.in, frame); err != nil {
		return Frame{}, io.EOF
	}
	f, err := wire.Decode[Frame](frame)
	if err != nil {
		return Frame{}, ErrProtocol
	}
	return f, nil
}
