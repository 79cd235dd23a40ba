package rules

import (
	"bytes"
	"math/bits"
	"unicode/utf8"
)

// RulesOut reports whether a glance shows that the keyword at text[start:end]
// leads to no secret. It spares the work of a match that would fail or be
// refused, for the few keywords that ordinary text is full of.
func (r *Rule) RulesOut(text []byte, start, end int) bool {
	switch {
	case r.Generic:
		return !mayAssign(text[end:]) || r.Entropy >= 3.5 && isGivenFewSigns(text[end:])
	case r.beforeHost:
		line := text[end:min(end+lookAhead, len(text))]
		size := bytes.IndexByte(line, '\n')
		return size >= 0 && bytes.IndexByte(line[:size], '@') < 0
	}
	return r.Vague && r.Kind == byAssignment && isMereWord(text, start, end)
}

// lookAhead bounds a glance, so that a long line of URLs costs no more than short ones.
const lookAhead = 256

// A byteSet is a table, since a test of each range would be a branch that cannot be predicted.
type byteSet [256]bool

var (
	inName         = nameBytesAnd("")
	inWord         = nameBytesAnd("()/")
	inValue        = nameBytesAnd("=+/")
	beforeOperator = nameBytesAnd("\"' \t\r\f\v")
)

func nameBytesAnd(others string) (set byteSet) {
	for b := range set {
		set[b] = isNameByte(byte(b))
	}
	for _, b := range []byte(others) {
		set[b] = true
	}
	return set
}

// end returns where the first byte of text is that is not in s, or -1.
func (s *byteSet) end(text []byte) int {
	for i, b := range text {
		if !s[b] {
			return i
		}
	}
	return -1
}

// mayAssign reports whether the text after a generic rule's keyword can lead to
// an operator. Most such keywords are words in a path or a sentence.
func mayAssign(after []byte) bool {
	const reach = 24 // the rest of a name, and quotes or spaces
	for _, b := range after[:min(len(after), reach)] {
		if !beforeOperator[b] {
			return b == '=' || b == ':' || b == ',' || b == '>' || b == '|' || b == '?' || b == '\n'
		}
	}
	return len(after) < reach
}

// isGivenFewSigns reports whether after is "=" and, on a line that ends soon, a
// value of under twelve different bytes, whose entropy is then under 3.5.
func isGivenFewSigns(after []byte) bool {
	const reach = 80
	after = after[:bytes.IndexByte(after[:min(len(after), reach)], '\n')+1]
	if len(after) < 2 || after[0] != '=' || !isAlphanumeric(after[1]) {
		return false
	}
	var seen [2]uint64
	for _, b := range after[1:] {
		if !inValue[b] {
			return b < utf8.RuneSelf && bits.OnesCount64(seen[0])+bits.OnesCount64(seen[1]) < 12
		}
		seen[b>>6&1] |= 1 << (b & 63)
	}
	return false
}

// isMereWord is true of a name that is surely given no secret, as in
// "input_tokens", "token.c -o" or "the token has expired".
func isMereWord(text []byte, start, end int) bool {
	after := text[end:min(end+maxNameLen, len(text))]
	rest := inName.end(after)
	switch {
	case rest < 0:
		return false
	case rest == 0:
		return isShortWord(after, minKey)
	}
	return isShortWord(after[rest:], minPassword) ||
		isLower(after[0]) && promiseOf(assignmentBefore(text[max(0, start-2*maxNameLen):end+rest]).name) == none
}

// isShortWord reports whether text starts with a blank and then a word of under
// limit bytes, which is neither an operator of afterName nor the start of a longer value.
func isShortWord(text []byte, limit int) bool {
	size := inWord.end(text[1:])
	if !isBlank(text[0]) || size <= 0 || size >= limit || !isBlank(text[1+size]) && text[1+size] != '\n' {
		return false
	}
	word := string(text[1 : 1+size])
	return word != "is" && word != "str" && word != "string" && word != "String"
}

func isBlank(b byte) bool { return b == ' ' || b == '\t' }
