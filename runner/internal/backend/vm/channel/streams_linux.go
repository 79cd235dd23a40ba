package channel

import (
	"io"
	"sync"
)

// Each stream may have so much on its way in each direction. One that nobody
// reads then holds up no other.
const (
	chunk  = 32 << 10
	window = 8 // chunks
)

// Stdin is the stream of the command's input. Connections have the numbers above.
const Stdin = 0

// MaxStreams bounds those that are open at once.
const MaxStreams = 512

// An End is one side's file or socket for a stream.
type End interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Streams are those of one Conn.
type Streams struct {
	conn *Conn
	mu   sync.Mutex
	open map[uint64]*stream
}

type stream struct {
	arrived chan string
	unacked chan struct{}
}

// NewStreams returns none.
func NewStreams(conn *Conn) *Streams { return &Streams{conn: conn, open: map[uint64]*stream{}} }

// Add makes a stream known, and returns the function that joins it to end until
// both directions are over. The two sides learn that at different times, so this
// one leaves room for twice MaxStreams.
func (s *Streams) Add(id uint64) (join func(end End), err error) {
	st := &stream{arrived: make(chan string, window+1), unacked: make(chan struct{}, window)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[id] != nil || len(s.open) > 2*MaxStreams {
		return nil, ErrProtocol
	}
	s.open[id] = st
	return func(end End) {
		var sending sync.WaitGroup
		sending.Go(func() { s.send(id, st, end) })
		s.deliver(id, st, end)
		sending.Wait()
		end.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.open, id)
	}, nil
}

// A Send that fails means that the line is gone, which its reader finds out.

func (s *Streams) send(id uint64, st *stream, from io.Reader) {
	for buffer := make([]byte, chunk); ; {
		n, _ := from.Read(buffer)
		if n > 0 {
			st.unacked <- struct{}{}
		}
		if s.conn.Send(Frame{Kind: Data, ID: id, Data: string(buffer[:n])}) != nil || n == 0 {
			return
		}
	}
}

func (s *Streams) deliver(id uint64, st *stream, to End) {
	for data := <-st.arrived; data != ""; data = <-st.arrived {
		if _, err := io.WriteString(to, data); err != nil && id != Stdin {
			to.Close() // so that send tells the other side
		} else if err != nil {
			return // a command need not read it all, and its writer then waits
		}
		_ = s.conn.Send(Frame{Kind: Taken, ID: id})
	}
	_ = to.CloseWrite()
}

// Handle takes a frame of the kind Data or Taken, and never waits.
func (s *Streams) Handle(f Frame) error {
	s.mu.Lock()
	st := s.open[f.ID]
	s.mu.Unlock()
	switch {
	case len(f.Data) > chunk:
		return ErrProtocol
	case st == nil: // it has ended here
	case f.Kind == Taken:
		select {
		case <-st.unacked:
		default:
			return ErrProtocol
		}
	default:
		select {
		case st.arrived <- f.Data:
		default:
			return ErrProtocol
		}
	}
	return nil
}
