//go:build (amd64 || arm64) && !purego

package decode

import "slices"

const (
	stretchBlock = 32  // bytes that are taken at a time
	maxStretch   = 512 // which bounds the search for a byte's source
)

// stretchTables are shuffles.
type stretchTables struct {
	// By bits 1 to 4 of what follows a backslash: the letter, and what it stands for.
	letters, values [16]byte
	// For each set of eight bytes to leave out, the others in their order. A load reads two rows.
	kept [256 + 1][8]byte
}

var stretching = func() (t stretchTables) {
	t.letters[0] = 0xff // not NUL, whose place this is
	for _, letter := range []byte(`nrt"`) {
		t.letters[letter>>1&15], t.values[letter>>1&15] = letter, shortEscapes[letter]
	}
	for left := range 256 {
		kept := t.kept[left][:0]
		for i := range byte(8) {
			if left>>i&1 == 0 {
				kept = append(kept, i)
			}
		}
	}
	return t
}()

// undoVector stops at any special byte but the backslash before one of the
// letters. It reads one byte beyond the blocks, and writes no more than their size.
//
//go:noescape
func undoVector(out, source *byte, blocks int, t *stretchTables, rows *[classCount + 1][16]byte) (read, written int)

// undoStretch is unescapeAt, made quick, for the escapes that JSON is full of and
// the plain text between them. It reports whether it got anywhere.
func (v *View) undoStretch(pos int) bool {
	size := min(len(v.source)-pos-1, maxStretch) &^ (stretchBlock - 1)
	if size == 0 || !hasVectors() || stretching.letters[v.source[pos+1]>>1&15] != v.source[pos+1] {
		return false
	}
	at := v.open(pos)
	out := slices.Grow(v.Text, size)[:at+size]
	read, written := undoVector(&out[at], &v.source[pos], size/stretchBlock, &stretching, &nibbles)
	v.Text = out[:at+written]
	v.commit(at, pos+read, stretch)
	return true
}
