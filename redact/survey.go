package redact

import (
	"bytes"

	"github.com/fumehood/fumehood/redact/internal/decode"
	"github.com/fumehood/fumehood/redact/internal/literal"
)

// A survey is one quick pass over many lines, to find the few that need a scan.
type survey struct {
	start, end int // of the whole lines that it covers
	hits       []literal.Hit
	next       int // the first hit that has not been passed
	marks      decode.Marks
	nextMark   int // the first mark that has not been passed
}

func (v *survey) reset() { v.start, v.end = 0, 0 }

// nextLine returns the start of the first line from pos on that needs a scan,
// or else of the line that is not yet whole.
func (v *survey) nextLine(m *matcher, buf []byte, pos int) int {
	if pos >= v.end {
		v.start, v.end = pos, pos+bytes.LastIndexByte(buf[pos:], '\n')+1
		if m.idle {
			return v.end
		}
		v.hits, v.next, v.nextMark = m.set.Find(buf[v.start:v.end], v.hits[:0]), 0, -1
		v.marks.Survey(buf[v.start:v.end])
	}
	v.seek(buf, pos)
	first := v.nextMark
	if v.next < len(v.hits) {
		first = min(first, int(v.hits[v.next].Pos))
	}
	for before := buf[:v.start+first]; ; { // forward, since only IndexByte is vectorised
		end := bytes.IndexByte(before[pos:], '\n')
		if end < 0 {
			return pos
		}
		pos += end + 1
	}
}

func (v *survey) seek(buf []byte, pos int) {
	for v.next < len(v.hits) && v.start+int(v.hits[v.next].Pos) < pos {
		v.next++
	}
	if v.start+v.nextMark < pos {
		v.nextMark = v.marks.Next(buf[v.start:v.end], pos-v.start)
	}
}

// of returns the arguments with which to scan buf[from:end].
func (v *survey) of(s *scanner, buf []byte, from, end int) (hits []literal.Hit, base int, plain bool) {
	if from < v.start || end > v.end {
		s.hits = s.set.Find(buf[from:end], s.hits[:0])
		return s.hits, 0, false
	}
	v.seek(buf, from)
	last := v.next
	for last < len(v.hits) && v.start+int(v.hits[last].Pos) < end {
		last++
	}
	return v.hits[v.next:last], v.start - from, v.start+v.nextMark >= end
}
