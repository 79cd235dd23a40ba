// Package decode undoes the ways in which programs print text: escapes, colour
// codes, line wrapping, base64 and hex. Each step makes a View of its input that
// remembers where every byte came from, so that a secret found in the view can
// be masked in the original.
package decode

import (
	"bytes"
	"sort"
)

// View is a text with some parts decoded. Its memory is reused.
type View struct {
	Text []byte

	source []byte
	copied int // source up to here is accounted for in Text
	edits  []edit
}

// edit says that Text[at:end] stands for source[from:to].
type edit struct {
	at, end, from, to int32
	bits              int32 // that each source byte carries; 0 if the edit is indivisible
}

// stretch are the bits of an edit in which each backslash and the letter after
// it became one byte, and all else is as it was.
const stretch = -1

func (v *View) begin(source []byte) {
	v.Text, v.edits, v.source, v.copied = v.Text[:0], v.edits[:0], source, 0
}

// open copies the source up to from, and returns where a replacement starts.
func (v *View) open(from int) int {
	v.Text = append(v.Text, v.source[v.copied:from]...)
	v.copied = from
	return len(v.Text)
}

// commit records that what was appended since open stands for the source up to to.
func (v *View) commit(at, to, bits int) {
	v.edits = append(v.edits, edit{int32(at), int32(len(v.Text)), int32(v.copied), int32(to), int32(bits)})
	v.copied = to
}

func (v *View) replace(from, to int, with ...byte) {
	at := v.open(from)
	v.Text = append(v.Text, with...)
	v.commit(at, to, 0)
}

// finish completes the view and reports whether it differs from its source.
func (v *View) finish() bool {
	if len(v.edits) == 0 {
		return false
	}
	v.open(len(v.source))
	return true
}

// Input returns the text of which v is a view.
func (v *View) Input() []byte { return v.source }

// Source returns the part of the source on which Text[start:end] depends.
func (v *View) Source(start, end int) (from, to int) {
	from, _ = v.sourceOfByte(start)
	_, to = v.sourceOfByte(end - 1)
	return from, to
}

// Follow turns ascending places of the source, none of which lies within an
// escape, into the same places of what Unescape made of it.
func (v *View) Follow(places []int) {
	edits, shift := v.edits, 0
	for i, place := range places {
		for ; len(edits) > 0 && int(edits[0].to) <= place; edits = edits[1:] {
			shift = int(edits[0].end - edits[0].to)
		}
		if places[i] += shift; len(edits) > 0 && int(edits[0].from) < place { // in a stretch
			places[i] -= bytes.Count(v.source[edits[0].from:place], []byte(`\`))
		}
	}
}

func (v *View) sourceOfByte(pos int) (from, to int) {
	i := sort.Search(len(v.edits), func(i int) bool { return int(v.edits[i].at) > pos })
	if i == 0 {
		return pos, pos + 1
	}
	e := v.edits[i-1]
	switch offset, bits := pos-int(e.at), int(e.bits); {
	case pos >= int(e.end):
		from = int(e.to) + pos - int(e.end)
		return from, from + 1
	case bits == stretch:
		return v.sourceInStretch(int(e.from), offset)
	case bits == 0:
		return int(e.from), int(e.to)
	case pos == int(e.end)-1:
		return int(e.from) + 8*offset/bits, int(e.to) // with any padding
	default:
		return int(e.from) + 8*offset/bits, int(e.from) + (8*offset+8+bits-1)/bits
	}
}

// sourceInStretch returns the source of a byte of the stretch that begins at from.
func (v *View) sourceInStretch(from, offset int) (int, int) {
	for {
		plain := bytes.IndexByte(v.source[from:from+offset+1], '\\')
		switch plain {
		case -1:
			return from + offset, from + offset + 1
		case offset:
			return from + offset, from + offset + 2
		}
		from, offset = from+plain+2, offset-plain-1
	}
}
