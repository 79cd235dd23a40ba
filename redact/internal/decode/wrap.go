package decode

import (
	"bytes"
	"unicode"
)

// maxMargin bounds the indentation, time stamp or label before a wrapped line.
const maxMargin = 80

// Unwrap makes v the text with wrapped base64 and hex joined up. It reports
// whether anything changed.
func (v *View) Unwrap(text []byte, marks *Marks) bool {
	if !marks.mayBeEncoded() {
		return false
	}
	v.begin(text)
	width := 0 // of the line before, if that was joined to this one
	for start, end := marks.nextRun(0); start < end; start, end = marks.nextRun(end) {
		if start != v.copied {
			width = 0
		}
		if lineEnd(text[end:]) == 0 || end-start < width || end-start != width && !looksWrapped(text[start:end]) {
			continue
		}
		width = end - start
		if next := continuation(text, start, end); next < len(text) && isBase64(text[next]) {
			v.replace(end, next)
		}
	}
	return v.finish()
}

// looksWrapped reports whether a run at the end of a line is likely to go on in
// the next. That holds the line back, so hashes and paths must not count.
func looksWrapped(run []byte) bool {
	// A NAME_IN_CAPITALS can pass for base64 of ASCII, which in truth has small letters.
	if _, bits := findEncoded(run[max(0, len(run)-minHex-3):]); bits == 4 || (bits == 6 && bytes.ContainsFunc(run, unicode.IsLower)) {
		return true
	}
	if len(run) != 60 && len(run) != 64 && len(run) != 70 && len(run) != 76 {
		return false
	}
	var upper, lower int
	for _, b := range run {
		if b-'A' < 26 {
			upper++
		} else if b-'a' < 26 {
			lower++
		}
	}
	return upper >= len(run)/5 && lower > 0
}

// lineEnd returns the size of the line end that begins s, or 0.
func lineEnd(s []byte) int {
	switch {
	case len(s) > 0 && s[0] == '\n':
		return 1
	case len(s) > 1 && s[0] == '\r' && s[1] == '\n':
		return 2
	}
	return 0
}

// continuation returns where text[start:end], which ends a line, would go on in
// the next line: after a margin like its own, or else after any indentation.
func continuation(text []byte, start, end int) int {
	next := end + lineEnd(text[end:])
	before := text[max(0, start-maxMargin):start]
	margin := before[bytes.LastIndexByte(before, '\n')+1:]
	for len(margin) > 0 { // the first line may have a label after its margin
		if margin = margin[:bytes.LastIndexAny(margin, " \t")+1]; sameMargin(margin, text[next:]) {
			next += len(margin)
			break
		}
		margin = bytes.TrimRight(margin, " \t")
	}
	for next < len(text) && (text[next] == ' ' || text[next] == '\t') {
		next++
	}
	return next
}

// sameMargin reports whether line begins with margin, but for its numbers.
func sameMargin(margin, line []byte) bool {
	if len(line) <= len(margin) {
		return false
	}
	for i, b := range margin {
		if b != line[i] && (b-'0' >= 10 || line[i]-'0' >= 10) {
			return false
		}
	}
	return true
}

// EndsWrapped reports whether line ends as a full line of wrapped base64 or hex does.
func EndsWrapped(line []byte) bool {
	end := len(line) - 1
	if end > 0 && line[end-1] == '\r' {
		end--
	}
	start := end
	for start > 0 && isBase64(line[start-1]) {
		start--
	}
	return end-start >= minRun && looksWrapped(line[start:end])
}
