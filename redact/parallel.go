package redact

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	blockSize = 256 << 10
	// minBlock is the least text that is worth scanning ahead.
	minBlock   = 8 << 10
	maxWorkers = 32
	// maxMisses is how many blocks in a row may be scanned ahead in vain.
	maxMisses = 2
)

// OnAllCores lets [Writer.ReadFrom] use all cores while its source keeps up.
// The output and the findings are the same. The source, the destination and
// the reports are then called from other goroutines, though one at a time.
func OnAllCores() Option {
	// More workers than cores, so that none is idle while a worker waits for its turn.
	return func(w *Writer) { w.workers = min(3*runtime.GOMAXPROCS(0)-2, maxWorkers) }
}

// A relay has several workers take in one stream. Each reads a block and scans
// it from one of its first line breaks on, as if the stream began there. In the block's
// turn, that result stands if the lines before left nothing open, as they rarely
// do. Otherwise the block is scanned again.
type relay struct {
	*Writer
	failed atomic.Bool
	misses atomic.Int32

	mu      sync.Mutex // for the rest
	src     io.Reader
	readErr error
	total   int64
	last    chan struct{} // closed when the latest block has had its turn
}

func (w *Writer) relayFrom(src io.Reader) (int64, error) {
	r := &relay{Writer: w, src: src, last: make(chan struct{})}
	close(r.last)
	var workers sync.WaitGroup
	for range w.workers {
		workers.Go(r.work)
	}
	workers.Wait()
	if w.err != nil || errors.Is(r.readErr, io.EOF) {
		return r.total, w.err
	}
	return r.total, r.readErr
}

// A lookahead is a block, and what it gives if nothing before it is open.
type lookahead struct {
	Writer
	start    int      // of the lines that are scanned ahead
	with     *matcher // nil if it has not been scanned
	result   []byte
	findings []Finding
}

var lookaheads = sync.Pool{New: func() any { return &lookahead{Writer: Writer{buf: make([]byte, blockSize)}} }}

func (r *relay) work() {
	a := lookaheads.Get().(*lookahead)
	defer lookaheads.Put(a)
	for {
		earlier, done := r.read(a)
		if done == nil {
			return
		}
		a.start, a.with = r.redactor.matcher().calmLineEnd(a.buf), nil
		if a.start > 0 && len(a.buf)-a.start >= minBlock && r.misses.Load() < maxMisses {
			a.scanFor(r.Writer)
		}
		<-earlier
		if r.join(a); r.err != nil {
			r.failed.Store(true)
		}
		close(done)
	}
}

// read fills a's block, and returns the channels for the start and the end of its turn.
func (r *relay) read(a *lookahead) (earlier, done chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.readErr != nil || r.failed.Load() {
		return nil, nil
	}
	var n int
	n, r.readErr = r.src.Read(a.buf[:blockSize])
	a.buf, r.total = a.buf[:n], r.total+int64(n)
	earlier, r.last = r.last, make(chan struct{})
	return earlier, r.last
}

// calmLineEnd returns the end of an early line that is unlikely to leave
// anything open, or 0 if block has no line break.
func (m *matcher) calmLineEnd(block []byte) (end int) {
	const tries, reach = 16, 64
	for range tries {
		size := bytes.IndexByte(block[end:], '\n') + 1
		if end += size; size == 0 || end > reach && len(m.set.Find(block[end-reach:end], nil)) == 0 {
			break
		}
	}
	return end
}

func (a *lookahead) scanFor(w *Writer) {
	a.redactor, a.dst, a.path, a.findings, a.reports = w.redactor, w.dst, w.path, a.findings[:0], nil
	if len(w.reports) > 0 {
		a.reports = append(a.reports, func(f Finding) { a.findings = append(a.findings, f) })
	}
	a.progress, a.place = progress{from: a.start, emitted: a.start, scanned: a.start, gathered: a.start}, Finding{Line: 1, Column: 1}
	a.with = a.scanUnits(false)
	a.result = a.output()
}

// join goes on with a block, whose turn it is.
func (r *relay) join(a *lookahead) {
	if _, err := r.Write(a.buf[:a.start]); err != nil {
		return
	}
	atRest := len(r.buf) == 0 && !r.carriesOn()
	if atRest {
		r.misses.Store(0)
	} else {
		r.misses.Add(1)
	}
	if !atRest || a.with != r.redactor.matcher() {
		_, _ = r.Write(a.buf[a.start:]) // the error is kept
		return
	}
	lines := r.place.Line - 1
	for _, f := range a.findings {
		f.Line += lines
		for _, report := range r.reports {
			report(f)
		}
	}
	r.place.Line, r.place.Column = lines+a.place.Line, a.place.Column
	r.buf, r.progress = append(r.buf, a.buf[a.from:]...), a.without(a.from)
	if len(a.result) > 0 {
		_, r.err = r.dst.Write(a.result)
	}
}
