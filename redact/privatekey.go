package redact

import (
	"bytes"

	"github.com/fumehood/fumehood/redact/internal/literal"
	"github.com/fumehood/fumehood/redact/internal/pattern"
)

const (
	pemBegin   = "-----begin"
	ssh2Begin  = "---- begin"
	puttyBegin = "private-lines:"
	puttyEnd   = "Private-MAC:"

	// A key ends after this many lines in a row that are no part of it. Some may
	// be its headers, or another program's output.
	maxKeyMisses = 6
	minKeyRun    = 32
)

var keyHeaders = []string{pemBegin, ssh2Begin, puttyBegin}

// keyHeaderEnd returns where the header at pos ends, if it is a private key's.
func keyHeaderEnd(text []byte, pos int) (end int, ok bool) {
	if literal.HasPrefixFold(text[pos:], puttyBegin) {
		end = pos + len(puttyBegin)
		return end, end+1 < len(text) && text[end+1]-'0' < 10
	}
	start, dashes := pos+len(pemBegin), "-----"
	if literal.HasPrefixFold(text[pos:], ssh2Begin) {
		dashes = " ----"
	}
	title, _, ok := bytes.Cut(text[start:min(start+128, len(text))], []byte(dashes))
	return start + len(title) + len(dashes), ok && !bytes.Contains(title, []byte("\n")) && isPrivateTitle(bytes.ToUpper(title))
}

func isPrivateTitle(title []byte) bool {
	has := func(words string) bool { return bytes.Contains(title, []byte(words)) }
	return has("PRIVATE KEY") || has("SECRET KEY") || has("OPENVPN") && has("KEY")
}

func isKeyEnd(text []byte) bool {
	return text[0] == '-' && (literal.HasPrefixFold(text, "-----") || literal.HasPrefixFold(text, "---- end"))
}

// A keyBlock is the state between a private key's first and last line. Its
// lines may carry a time stamp, or the quotes of a program's source.
type keyBlock struct {
	open   bool
	inBody bool // the last digits were the key's, and more may follow
	misses int
}

// read masks the key's lines from pos on, and returns where it stopped.
func (k *keyBlock) read(text []byte, pos int, mask func(start, end int)) int {
	for k.open && pos < len(text) {
		end := pos
		for end < len(text) && text[end] != '\n' && !isKeyEnd(text[end:]) {
			end++
		}
		if k.misses++; k.readLine(text[:end], pos, mask) {
			k.misses = 0
		}
		isLast := bytes.Contains(text[pos:end], []byte(puttyEnd))
		if k.open = k.misses <= maxKeyMisses && !isLast && (end == len(text) || text[end] == '\n'); !k.open {
			return end
		}
		pos = end + 1
	}
	return pos
}

func (k *keyBlock) readLine(text []byte, pos int, mask func(start, end int)) (found bool) {
	isDigit := func(b byte) bool { return (pattern.IsWord(b) && b != '_') || b == '+' || b == '/' || b == '=' }
	for lineStart := pos; pos < len(text); pos++ {
		start := pos
		for pos < len(text) && isDigit(text[pos]) {
			pos++
		}
		size := pos - start
		isLast := size > 1 && len(text)-pos < 8 && len(bytes.Trim(text[pos:], " \t\r\"'`,;+\\n")) == 0
		isAlone := isLast && len(bytes.TrimSpace(text[lineStart:start])) == 0
		if size >= minKeyRun || (isAlone && size >= 16) || (isLast && k.inBody && size%2 == 0) {
			mask(start, pos)
			found, k.inBody = true, size >= 16 && text[pos-1] != '='
		}
	}
	return found
}
