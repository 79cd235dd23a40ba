package decode

import (
	"bytes"
	"regexp"
	"sync"
	"unicode/utf8"
)

// This file is about the end of a text that may go on.

// maxEscape is the length of the longest escape that is waited for.
const maxEscape = 64

var openEscape = sync.OnceValue(func() *regexp.Regexp {
	const hex = `[[:xdigit:]]`
	return regexp.MustCompile(`(?:\\(?:u\{` + hex + `{0,8}|u` + hex + `{0,3}|u[dD][89abAB]` + hex + `{2}|U` + hex + `{0,7}|x` + hex + `?|[0-3][0-7]?)?` +
		`|%` + hex + `?|&(?:#[xX]?` + hex + `{0,8}|[a-z]{0,4})|\x1b(?:\[[ -?]*|[ -/]*|\](?:8(?:;[^\a\x1b\n]*)?)?))$`)
})

// OpenEscape returns where an escape or a character begins that text ends in
// the middle of. With none, it is the text's length.
func OpenEscape(text []byte) int {
	from := max(0, len(text)-maxEscape)
	if at := openEscape().FindIndex(text[from:]); at != nil {
		return from + at[0]
	}
	for pos := len(text) - 1; pos >= max(0, len(text)-utf8.UTFMax); pos-- {
		if !utf8.FullRune(text[pos:]) {
			return pos
		}
	}
	return len(text)
}

// TrimInvisible returns the length of text without the colour codes and
// invisible characters at its end.
func TrimInvisible(text []byte) int {
	end := 0
	for pos := 0; pos < len(text); {
		size := 0
		if b := text[pos]; isSpecial(b) && (b < ' ' || b > '~') {
			size = invisible(text[pos:])
		}
		if size == 0 {
			end = pos + 1
		}
		pos += max(size, 1)
	}
	return end
}

// OpenRun returns where the digits of base64 or hex begin in which text ends.
func OpenRun(text []byte) int {
	if line := bytes.LastIndexByte(text, '\n') + 1; hasRow(text[line:]) {
		return line
	}
	start := len(text)
	for start > 0 && isBase64(text[start-1]) {
		start--
	}
	if IsFiller(text[start:]) {
		return len(text)
	}
	return start
}

func hasRow(line []byte) bool {
	_, count := findRow(line, new([rowBytes]byte))
	return count > 0
}

// IsFiller reports whether text is only what rules and progress bars are drawn with.
func IsFiller(text []byte) bool { return len(bytes.Trim(text, " .-=#>")) == 0 }

// MayContinue reports whether partial could become the next line of the wrapped
// text or the hex dump in lines.
func MayContinue(lines, partial []byte) bool {
	last := lines[bytes.LastIndexByte(lines[:len(lines)-1], '\n')+1:]
	if hasRow(partial) || len(bytes.Trim(partial, " \t\r:0123456789abcdefABCDEF")) == 0 {
		return true
	}
	for i, b := range partial[:min(len(partial), len(last))] {
		if b != last[i] && (!isBase64(b) || !isBase64(last[i])) {
			return false
		}
	}
	return true
}
