package redact

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/fumehood/fumehood/redact/internal/decode"
	"github.com/fumehood/fumehood/redact/internal/pattern"
	"github.com/fumehood/fumehood/redact/internal/rules"
)

// The stream is scanned in units: a line, or the lines of one wrapped block.
// Where a unit ends depends on the text alone, and so the output does too.
const (
	// maxUnit is where a unit is cut.
	maxUnit = 64 << 10
	// overlap is how much before a cut is held back, and scanned again with what follows.
	overlap = 8 << 10
	// leadIn is how much before a held or unfinished part goes with it, for a name or a boundary.
	leadIn = 256
)

const withheldNotice = "[WITHHELD: too costly to scan for secrets]"

var errClosed = errors.New("redact: write after Close")

// Writer redacts a stream. Close flushes it. It is not safe for concurrent use.
type Writer struct {
	redactor *Redactor
	dst      io.Writer
	path     string
	reports  []func(Finding)
	workers  int
	err      error

	progress
	buf    []byte
	out    []byte  // to be written, and then the bytes that have passed
	passed int     // how many they are, up to emitted
	place  Finding // the line and column of emitted
	survey survey
}

// progress is how far a Writer has come.
type progress struct {
	// Positions in buf, in this order, except that Release takes emitted further.
	from     int // the next unit is scanned from here
	emitted  int // all before has been written, or masked
	scanned  int // the next unit's new text starts here
	gathered int // its lines up to here each call for another

	key         keyBlock // a private key that is open
	keyFound    bool     // and has been reported
	cutInSecret bool     // a secret ran up to a cut, and may go on
	masked      bool     // the output ends in a mask
}

// carriesOn reports whether a secret goes on from the text that was scanned.
func (p *progress) carriesOn() bool { return p.key.open || p.cutInSecret }

// without returns p as it is once so many bytes have left the start of buf.
func (p progress) without(drop int) progress {
	p.from, p.emitted, p.scanned, p.gathered = p.from-drop, p.emitted-drop, p.scanned-drop, p.gathered-drop
	return p
}

// NewWriter returns a Writer that passes redacted bytes to dst.
func (r *Redactor) NewWriter(dst io.Writer, opts ...Option) *Writer {
	w := &Writer{redactor: r, dst: dst, place: Finding{Line: 1, Column: 1}}
	for _, opt := range opts {
		opt(w)
	}
	return w
}

// NewTextWriter returns a Writer that passes redacted pieces to sink.
func (r *Redactor) NewTextWriter(sink func(Text) error, opts ...Option) *Writer {
	return r.forText().NewWriter(textSink(sink), opts...)
}

type textSink func(Text) error

func (sink textSink) Write(p []byte) (int, error) { return len(p), sink(Text{string(p)}) }

// Write takes in p. After an error of the destination, every call returns it.
func (w *Writer) Write(p []byte) (int, error) {
	for part := range slices.Chunk(p, maxUnit) {
		if w.err == nil {
			w.buf = append(w.buf, part...)
			w.advance(len(part))
		}
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

// ReadFrom takes in all of src, without the copy that Write makes.
func (w *Writer) ReadFrom(src io.Reader) (total int64, err error) {
	for room := 4 << 10; w.err == nil; {
		w.buf = slices.Grow(w.buf, room)
		n, err := src.Read(w.buf[len(w.buf) : len(w.buf)+room])
		w.buf, total = w.buf[:len(w.buf)+n], total+int64(n)
		if w.advance(n); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return total, err
		}
		if n == maxUnit && w.workers > 1 {
			rest, err := w.relayFrom(src)
			return total + rest, err
		} else if n == room {
			room = min(4*room, maxUnit)
		}
	}
	return total, w.err
}

// Close flushes what is held back. It does not close the destination.
func (w *Writer) Close() error {
	if w.err == nil {
		w.process(true)
	}
	if w.err != nil && !errors.Is(w.err, errClosed) {
		return w.err
	}
	w.err = errClosed
	return nil
}

// advance goes on, if the bytes that were just added can complete a unit.
func (w *Writer) advance(added int) {
	if len(w.buf)-w.scanned > maxUnit || bytes.IndexByte(w.buf[len(w.buf)-added:], '\n') >= 0 {
		w.process(false)
	}
}

func (w *Writer) process(atEnd bool) {
	if w.emitted == len(w.buf) {
		return
	}
	w.scanUnits(atEnd)
	w.flush()
	if drop := w.from; drop > 0 {
		w.buf, w.progress = w.buf[:copy(w.buf, w.buf[drop:])], w.without(drop)
	}
}

// scanner returns one for this stream, to be put back into scanners.
func (w *Writer) scanner() *scanner {
	s := scanners.Get().(*scanner)
	if s.matcher, s.path, s.factor = w.redactor.matcher().forPath(w.path), w.path, 1; s.pathRules(w.path) {
		s.factor = pathRuleFactor
	}
	return s
}

// scanUnits moves all that it can from buf to out, and returns what it looked for.
func (w *Writer) scanUnits(atEnd bool) *matcher {
	s := w.scanner()
	defer scanners.Put(s)
	w.survey.reset()
	for w.emitted < len(w.buf) {
		// What is carried over from the line before mostly leads nowhere.
		if w.scanned == w.gathered && (w.from == w.scanned || w.buf[w.scanned-1] == '\n') && !w.carriesOn() && len(s.everyLine) == 0 {
			if next := w.survey.nextLine(s.matcher, w.buf, w.from); next >= w.scanned {
				w.skipTo(next)
			}
		}
		end, how := w.gather(atEnd)
		if how == incomplete {
			break
		}
		w.scanUnit(s, end, how)
	}
	return s.matcher
}

func (w *Writer) flush() {
	if out := w.output(); len(out) > 0 {
		_, w.err = w.dst.Write(out)
	}
}

// skipTo passes on lines that hold nothing to look at.
func (w *Writer) skipTo(pos int) {
	w.pass(pos)
	w.from, w.scanned, w.gathered = pos, pos, pos
}

// An ending says why a unit ends.
type ending int

const (
	incomplete ending = iota
	lineEnd
	cut
	streamEnd
)

// gather finds the end of the next unit.
func (w *Writer) gather(atEnd bool) (int, ending) {
	for limit := w.scanned + maxUnit; ; {
		rest := w.buf[w.gathered:min(limit, len(w.buf))]
		line := rest[:bytes.IndexByte(rest, '\n')+1]
		switch {
		case len(line) > 0:
			if w.gathered += len(line); !decode.EndsWrapped(line) && !decode.IsFullRow(line) {
				return w.gathered, lineEnd
			}
		case len(w.buf) > limit && w.gathered > w.scanned:
			return w.gathered, cut
		case len(w.buf) > limit:
			return limit, cut
		case atEnd:
			return len(w.buf), streamEnd
		default:
			return 0, incomplete
		}
	}
}

// scanUnit scans the unit up to end, and writes what of it is settled.
func (w *Writer) scanUnit(s *scanner, end int, how ending) {
	text, fresh := w.buf[w.from:end], w.scanned-w.from
	hits, base, plain := w.survey.of(s, w.buf, w.from, end)
	finished := s.scan(text, hits, base, plain)
	w.continueSecrets(s, text, fresh)

	settled, resume := end, end
	switch {
	case how == cut:
		settled = max(end-overlap, w.emitted)
		resume = max(settled-leadIn, w.from)
	case how == lineEnd && s.unfinished != pattern.Nowhere:
		settled = max(w.from+min(s.undecided, len(text)), w.emitted)
		start := w.from + s.unfinished
		resume = max(start-leadIn, w.from+bytes.LastIndexByte(text[:s.unfinished], '\n')+1)
	}
	if finished {
		w.writeSpans(s.spans, settled)
	} else {
		w.withhold(s.spans, end)
	}
	w.cutInSecret = how == cut && w.emitted == end && w.masked
	w.keyFound = w.keyFound && w.key.open
	w.from, w.scanned, w.gathered = min(resume, w.emitted), end, end
}

// continueSecrets adds what belongs to a secret that began in an earlier unit.
func (w *Writer) continueSecrets(s *scanner, text []byte, fresh int) {
	if w.cutInSecret {
		rest := bytes.IndexAny(text[fresh:], " \t\r\n\"'")
		if rest < 0 {
			rest = len(text) - fresh
		}
		s.spans = append(s.spans, span{start: fresh - 1, end: fresh + rest, name: Unscanned})
	}
	if w.key.open {
		w.key.read(text, w.emitted-w.from, func(start, end int) {
			s.spans = append(s.spans, span{start, end, rules.PrivateKey, byFormat})
		})
	}
	if s.key.open {
		w.key = s.key
	}
}
