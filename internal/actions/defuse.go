package actions

import "strings"

// defuse breaks the runner's two command markers with a backslash: "::" at the
// start of a line, and "##[" anywhere.
//
// It keeps no state, because the runner may read our two streams apart or
// merged: a piece may start a line, and a marker's beginning at its end is
// broken too. Pieces are whole lines, bar an endless one or the last.
//
// "stop-commands" would not do: the runner reads the streams in no fixed order,
// so a command on one can overtake the stop on the other.
func defuse(piece string) string {
	if strings.HasSuffix(piece, "\n") && !strings.ContainsAny(piece, ":#") {
		return piece
	}
	var (
		out       strings.Builder
		copied    int
		lineStart = true // only ignorable characters so far
		colon     bool   // and then one colon
		hashes    int
	)
	breakAt := func(i int) {
		out.WriteString(piece[copied:i])
		out.WriteByte('\\')
		copied = i
	}
	for i := range len(piece) {
		c := piece[i]
		switch {
		case c == '\n' || c == '\r':
			lineStart, colon, hashes = true, false, 0
			continue
		case c == ' ':
			colon, hashes = false, 0
			continue
		case ignorable(c):
			continue
		case c == ':' && colon, c == '[' && hashes >= 2:
			breakAt(i)
		}
		colon, lineStart = c == ':' && lineStart, false
		if hashes++; c != '#' {
			hashes = 0
		}
	}
	if colon || hashes > 0 {
		breakAt(len(piece))
	}
	if copied == 0 {
		return piece
	}
	return out.String() + piece[copied:]
}

// ignorable reports whether the runner might skip the character that c belongs
// to. It trims any Unicode space, and compares by culture, which passes over
// control and zero-width characters; all that is not ASCII is taken for one.
func ignorable(c byte) bool { return c < ' ' || c > '~' }
