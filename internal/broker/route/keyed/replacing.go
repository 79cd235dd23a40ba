package keyed

import (
	"bytes"
	"io"
	"slices"
)

// replacing replaces one text by another in a stream of any length.
type replacing struct {
	in          io.Reader
	from, to    []byte
	held, ready []byte // held may be the start of from
	err         error
}

func (r *replacing) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil {
		r.fill()
	}
	if len(r.ready) == 0 {
		return 0, r.err
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

func (r *replacing) fill() {
	const piece = 32 << 10
	var n int
	r.held = slices.Grow(r.held, piece)
	n, r.err = r.in.Read(r.held[len(r.held):cap(r.held)])
	rest := r.held[:len(r.held)+n]
	for {
		before, after, found := bytes.Cut(rest, r.from)
		if !found {
			break
		}
		r.ready, rest = append(append(r.ready, before...), r.to...), after
	}
	sure := len(rest)
	if r.err == nil {
		sure = max(0, len(rest)-len(r.from)+1)
	}
	r.ready, r.held = append(r.ready, rest[:sure]...), append(r.held[:0], rest[sure:]...)
}
