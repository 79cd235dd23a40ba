package decode

import (
	"bytes"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Unescape makes v the text with one level of backslash, percent and HTML
// escapes undone, and without colour codes and invisible characters. Those
// include NUL, which turns UTF-16 into ASCII. It reports whether anything changed.
func (v *View) Unescape(text []byte, marks *Marks) bool {
	v.begin(text)
	for pos := marks.nextSpecial(0); pos < len(text); pos = marks.nextSpecial(max(pos+1, v.copied)) {
		if text[pos] != '\\' || !v.undoStretch(pos) {
			v.unescapeAt(pos)
		}
	}
	return v.finish()
}

// What an escape can stand for, beside a character.
const (
	nothing rune = -1
	rawByte rune = 1 << 24 // added to a byte that is not a character
)

// escapeAt reads what begins with a special byte. Its size is 0 if that stands for itself.
func escapeAt(s []byte) (r rune, size int) {
	switch s[0] {
	case '\\':
		return backslashEscape(s)
	case '%':
		if b, ok := number(s[1:], 2, 16); ok {
			return rawByte + b, 3
		}
		return 0, 0
	case '&':
		return entity(s)
	}
	return nothing, invisible(s)
}

func (v *View) unescapeAt(pos int) {
	switch r, size := escapeAt(v.source[pos:]); {
	case size == 0:
	case r == nothing:
		v.replace(pos, pos+size)
	case r >= rawByte || r < utf8.RuneSelf:
		v.replace(pos, pos+size, byte(r))
	default:
		at := v.open(pos)
		v.Text = utf8.AppendRune(v.Text, r)
		v.commit(at, pos+size, 0)
	}
}

// shortEscapes gives what a backslash and one more byte stand for, in the commonest cases.
var shortEscapes = [256]byte{'a': '\a', 'b': '\b', 'e': 0x1b, 'E': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v', '"': '"', '\\': '\\'}

// backslashEscape reads an escape of JSON, C, Go, Python, Rust, YAML or a shell.
func backslashEscape(s []byte) (r rune, size int) {
	if len(s) < 2 {
		return 0, 0
	}
	switch c := s[1]; {
	case shortEscapes[c] != 0:
		return rune(shortEscapes[c]), 2
	case c == 'u':
		return unicodeEscape(s)
	case c == 'U':
		if r, ok := number(s[2:], 8, 16); ok {
			return r, 10
		}
	case c == 'x':
		if b, ok := number(s[2:], 2, 16); ok {
			return rawByte + b, 4
		}
	case c-'0' < 4:
		if b, ok := number(s[1:], 3, 8); ok {
			return rawByte + b, 4
		}
	case c >= ' ' && c < 0x7f && (c|0x20)-'a' >= 26 && c-'0' >= 10:
		return rune(c), 2
	}
	return 0, 0
}

func unicodeEscape(s []byte) (r rune, size int) {
	r, ok := number(s[2:], 4, 16)
	if !ok {
		if bytes.HasPrefix(s, []byte(`\u{`)) {
			return delimitedNumber(s, 3, '}', 16)
		}
		return 0, 0
	}
	if utf16.IsSurrogate(r) && bytes.HasPrefix(s[6:], []byte(`\u`)) {
		if low, ok := number(s[8:], 4, 16); ok {
			return utf16.DecodeRune(r, low), 12
		}
	}
	return r, 6
}

var namedEntities = [...]struct {
	name string
	r    rune
}{{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}}

func entity(s []byte) (r rune, size int) {
	switch {
	case len(s) < 4:
		return 0, 0
	case s[1] == '#' && s[2]|0x20 == 'x':
		return delimitedNumber(s, 3, ';', 16)
	case s[1] == '#':
		return delimitedNumber(s, 2, ';', 10)
	}
	for _, e := range &namedEntities {
		if s[1] == e.name[1] && len(s) >= len(e.name) && string(s[:len(e.name)]) == e.name {
			return e.r, len(e.name)
		}
	}
	return 0, 0
}

// delimitedNumber reads the digits from s[start] up to a closing byte.
func delimitedNumber(s []byte, start int, closing byte, base rune) (r rune, size int) {
	digits := bytes.IndexByte(s[start:min(len(s), start+9)], closing)
	if r, ok := number(s[start:], digits, base); ok {
		return r, start + digits + 1
	}
	return 0, 0
}

// number reads a code point of exactly so many digits.
func number(s []byte, digits int, base rune) (value rune, ok bool) {
	if digits < 1 || len(s) < digits {
		return 0, false
	}
	for _, b := range s[:digits] {
		digit := rune(hexValue[b])
		if value = value*base + digit; digit >= base || value > unicode.MaxRune {
			return 0, false
		}
	}
	return value, true
}

// invisible returns the size of what begins s and takes no room on a screen.
func invisible(s []byte) int {
	switch b := s[0]; {
	case b == 0x1b:
		return terminalSequence(s)
	case b == '\r' && len(s) > 1 && s[1] == '\n':
		return 0
	case b < utf8.RuneSelf:
		return 1
	case b != 0xc2 && b != 0xcd && b != 0xd8 && b != 0xe1 && b != 0xe2 && b != 0xef && b != 0xf3:
		return 0 // no invisible character starts so
	case b == 0xe2 && len(s) > 1 && s[1] > 0x81:
		return 0 // a tick, an arrow or a part of a box
	}
	r, size := utf8.DecodeRune(s)
	if r > 0x206f && r < 0xfe00 {
		return 0
	}
	if unicode.In(r, unicode.Cf, unicode.Cc, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
		return size
	}
	return 0
}

// terminalSequence returns the size of the ECMA-48 sequence that begins s.
func terminalSequence(s []byte) int {
	if bytes.HasPrefix(s, []byte("\x1b]8;")) { // a hyperlink, up to its terminator
		if end := bytes.IndexAny(s[1:], "\a\x1b\n"); end >= 0 {
			return 1 + end
		}
	}
	end, parameters := 1, byte('/')
	if len(s) > 1 && s[1] == '[' {
		end, parameters = 2, '?'
	}
	for end < len(s) && s[end] >= ' ' && s[end] <= parameters {
		end++
	}
	// A lone ESC before a letter is likelier to be noise within a word.
	if end < len(s) && s[end] > parameters && s[end] < 0x7f && (end > 1 || !isBase64(s[end])) {
		return end + 1
	}
	return 1
}
