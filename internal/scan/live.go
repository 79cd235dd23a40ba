package scan

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"
)

const (
	// lineWait is how long an unfinished line is waited for before a part of it is shown.
	lineWait = 100 * time.Millisecond
	// grace is how long a pipe is still read after an interruption, for its writer's last words.
	grace = 300 * time.Millisecond

	pipeChunk  = 64 << 10
	pipeChunks = 8
)

var (
	// errPause is no failure: there is nothing to read yet, and the next Read goes on waiting.
	errPause       = errors.New("the input has paused")
	errInterrupted = errors.New("interrupted")
)

// live reads a pipe or a terminal, whose own Read may block for good.
type live struct {
	filled, free chan []byte
	err          error // of the source, once filled is closed
	chunk        []byte
	taken        int
	progress     func(n int)

	cancelled <-chan struct{}
	graceOver <-chan time.Time
	stopped   bool

	pauses  bool          // whether Read returns errPause
	pending bool          // something has been read since the last one
	waited  time.Duration // for the end of the line
}

// newLive reads what open returns, which can block too. The reading ends with ctx, or at an error.
func newLive(ctx context.Context, open func() (io.ReadCloser, error), progress func(n int)) (_ *live, stop func()) {
	l := &live{filled: make(chan []byte, pipeChunks), free: make(chan []byte, pipeChunks), progress: progress, cancelled: ctx.Done(), pauses: true}
	for range pipeChunks {
		l.free <- nil
	}
	done := make(chan struct{})
	go func() {
		defer close(l.filled)
		l.err = l.pump(open, done)
	}()
	return l, func() { close(done) }
}

func (l *live) pump(open func() (io.ReadCloser, error), done <-chan struct{}) error {
	src, err := open()
	if err != nil {
		return err
	}
	defer src.Close()
	for n := 0; err == nil; {
		select {
		case <-done:
			return errInterrupted
		case chunk := <-l.free:
			if chunk == nil {
				chunk = make([]byte, pipeChunk)
			}
			n, err = src.Read(chunk[:pipeChunk])
			l.filled <- chunk[:n]
		}
	}
	return err
}

// Read returns all that has arrived, as far as p has room.
func (l *live) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		if l.taken < len(l.chunk) {
			size := copy(p[n:], l.chunk[l.taken:])
			n, l.taken = n+size, l.taken+size
			continue
		}
		if n > 0 && len(l.filled) == 0 {
			break
		}
		err = l.next()
	}
	if n == 0 {
		return 0, err
	}
	l.progress(n)
	return n, nil // an error that ends the input is returned again
}

// next waits for a chunk. The waits for one line add up, or dots that come
// steadily would never be shown.
func (l *live) next() error {
	if l.chunk != nil {
		l.free <- l.chunk
		l.chunk, l.taken = nil, 0
	}
	var pause <-chan time.Time
	if l.pauses && l.pending && len(l.filled) == 0 {
		pause = time.After(lineWait - l.waited)
	}
	for start := time.Now(); !l.stopped; {
		select {
		case chunk, ok := <-l.filled:
			if !ok {
				return l.end()
			}
			if l.waited += time.Since(start); !l.pending || bytes.IndexByte(chunk, '\n') >= 0 {
				l.waited = 0
			}
			l.chunk, l.pending = chunk, true
			return nil
		case <-pause:
			l.pending = false
			return errPause
		case <-l.cancelled:
			l.cancelled, l.graceOver = nil, time.After(grace)
		case <-l.graceOver:
			l.stopped = true
		}
	}
	return errInterrupted
}

// end says why there is no more. The signal that stops us has often cut the writer short too.
func (l *live) end() error {
	if l.graceOver != nil {
		return errInterrupted
	}
	return l.err
}

// expectPauses says whether the reader can do anything with errPause.
func (l *live) expectPauses(can bool) { l.pauses, l.pending = can, true }
