package redact

import (
	"bytes"
	"encoding/binary"

	"github.com/fumehood/fumehood/redact/internal/decode"
	"github.com/fumehood/fumehood/redact/internal/literal"
)

// A survey is one quick pass over many lines, to find the few that need a scan.
type survey struct {
	start, end int // of the whole lines that it covers
	hits       []literal.Hit
	next       int // the first hit that has not been passed
	unscreened int // the first that may matter, or has not been looked at
	marked     markedLines
	nextMarked int // the first of those that has not been passed
	nextLoud   int // the first from there on that is not calm, or has not been looked at
}

func (v *survey) reset() { v.start, v.end = 0, 0 }

// surveySize keeps the text, and what is noted about it, in the processor's cache.
const surveySize = 32 << 10

// nextLine returns where the first line from pos on starts that needs a scan,
// or else the line that is not yet whole.
func (v *survey) nextLine(m *matcher, buf []byte, pos int) int {
	if m.idle {
		return pos + lastLine(buf[pos:])
	}
	for pos < v.end || v.begin(m, buf, pos) {
		if pos = v.skipCalmLines(m, buf, pos); pos < v.end {
			break
		}
	}
	return pos
}

// begin surveys the next lines, if there is a whole one.
func (v *survey) begin(m *matcher, buf []byte, pos int) bool {
	first := bytes.IndexByte(buf[pos:], '\n') + 1
	if first == 0 {
		return false
	}
	size := min(len(buf)-pos, max(first, surveySize))
	v.start, v.end = pos, pos+lastLine(buf[pos:pos+size])
	v.hits, v.next, v.unscreened = m.set.Find(buf[v.start:v.end], v.hits[:0]), 0, 0
	v.marked.find(m, buf[v.start:v.end])
	v.nextMarked, v.nextLoud = 0, 0
	return true
}

func (v *survey) skipCalmLines(m *matcher, buf []byte, pos int) int {
	v.seek(pos)
	text, lines := buf[v.start:v.end], v.marked.lines
	for v.nextLoud = max(v.nextLoud, v.nextMarked); lines[v.nextLoud].calm; {
		v.nextLoud++
	}
	first := max(lines[v.nextLoud].start, pos-v.start)
	for v.unscreened = max(v.unscreened, v.next); v.unscreened < len(v.hits); v.unscreened++ {
		hit := v.hits[v.unscreened]
		if int(hit.Pos) >= first || m.mayMatter(&m.keys[hit.Key], text, int(hit.Pos)) {
			first = min(first, int(hit.Pos))
			break
		}
	}
	return pos + lastLine(buf[pos:v.start+first])
}

// lastLine returns where the last line of text starts. It takes eight bytes at a time, unlike bytes.LastIndexByte.
func lastLine(text []byte) int {
	const ones = 0x0101010101010101
	for ; len(text) >= 8; text = text[:len(text)-8] {
		if word := binary.LittleEndian.Uint64(text[len(text)-8:]) ^ '\n'*ones; (word-ones)&^word&(0x80*ones) != 0 {
			break
		}
	}
	return bytes.LastIndexByte(text, '\n') + 1
}

// mayMatter reports whether a hit is worth a closer look. It heeds no more than
// the hit's line and the next.
func (m *matcher) mayMatter(k *key, text []byte, pos int) bool {
	switch k.kind {
	case knownSecret, excerptGram:
		return len(text)-pos >= len(k.text) && string(text[pos:pos+len(k.text)]) == k.text
	case hexDumpRow:
		return decode.IsRow(text, pos)
	case privateKeyHeader:
		return literal.HasPrefixFold(text[pos:], k.text)
	}
	rule := m.rules[k.rule]
	end := pos + len(k.text)
	if end > len(text) || len(k.text) > literal.Compared && !literal.HasPrefixFold(text[pos+literal.Compared:], k.text[literal.Compared:]) ||
		rule.RulesOut(text, pos, end) {
		return false
	}
	compiled := rule.Compiled()
	if compiled.Offsets == nil {
		return true
	}
	for _, offset := range compiled.Offsets[k.keyword] {
		if offset <= pos && compiled.Screen(text, pos-offset) {
			return true
		}
	}
	return false
}

func (v *survey) seek(pos int) {
	pos -= v.start
	for v.next < len(v.hits) && int(v.hits[v.next].Pos) < pos {
		v.next++
	}
	for v.marked.lines[v.nextMarked].end <= pos {
		v.nextMarked++
	}
}

// of returns the arguments with which to scan buf[from:end].
func (v *survey) of(s *scanner, buf []byte, from, end int) (hits []literal.Hit, base int, plain bool) {
	if from < v.start || end > v.end {
		s.hits = s.set.Find(buf[from:end], s.hits[:0])
		return s.hits, 0, false
	}
	v.seek(from)
	last := v.next
	for last < len(v.hits) && v.start+int(v.hits[last].Pos) < end {
		last++
	}
	whole := from == v.start || buf[from-1] == '\n' // a part of a run can look wrapped where the run does not
	return v.hits[v.next:last], v.start - from, whole && v.start+v.marked.lines[v.nextMarked].start >= end
}
