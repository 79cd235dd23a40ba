package decode

import "bytes"

// DumpKey is how the offset that begins a row of a hex dump starts.
const DumpKey = "000"

const (
	rowBytes     = 16
	maxRowMargin = 63 // up to where bytes.Index is at its fastest
)

// Undump makes v the text with the rows of xxd, hexdump -C and od -tx1 replaced
// by the bytes that they show. A row is indivisible, since it shows each byte
// twice. It reports whether anything changed.
func (v *View) Undump(text []byte) bool {
	v.begin(text)
	var row [rowBytes]byte
	pos, joined := 0, false
	for line := range bytes.Lines(text) {
		start, count := findRow(line, &row)
		if count > 0 {
			if joined {
				v.replace(v.copied, pos+start)
			}
			v.replace(pos+start, pos+len(bytes.TrimRight(line, "\r\n")), row[:count]...)
		}
		pos, joined = pos+len(line), count == rowBytes
	}
	return v.finish()
}

// IsFullRow reports whether line is a row of a hex dump that may not be the last.
func IsFullRow(line []byte) bool {
	_, count := findRow(line, new([rowBytes]byte))
	return count == rowBytes
}

// IsRow reports whether a row of a hex dump starts at text[pos].
func IsRow(text []byte, pos int) bool {
	if pos > 0 && text[pos-1] > ' ' && text[pos-1] != '"' {
		return false
	}
	_, count := readRow(text[pos:], new([rowBytes]byte))
	return count > 0
}

// findRow returns where the bytes of a row begin in line, and how many there are.
func findRow(line []byte, row *[rowBytes]byte) (start, count int) {
	for pos, head := 0, line[:min(len(line), maxRowMargin)]; ; pos++ {
		next := bytes.Index(head[pos:], []byte(DumpKey))
		if next < 0 {
			return 0, 0
		}
		if pos += next; IsRow(line, pos) {
			start, count = readRow(line[pos:], row)
			return pos + start, count
		}
	}
}

func readRow(s []byte, row *[rowBytes]byte) (start, count int) {
	for start < min(len(s), 8) && hexValue[s[start]] != notDigit {
		start++
	}
	if start < 6 || string(s[:len(DumpKey)]) != DumpKey {
		return 0, 0
	}
	grouped := bytes.HasPrefix(s[start:], []byte(": ")) // xxd
	if grouped {
		start++
	}
	for pos := start; count < rowBytes; count++ {
		spaces := 0
		for ; pos < len(s) && s[pos] == ' ' && spaces < 3; pos++ {
			spaces++
		}
		if spaces == 0 && (!grouped || count%2 == 0) || spaces > 2 || spaces == 2 && count%8 != 0 {
			break
		}
		b, ok := number(s[pos:], 2, 16)
		if !ok {
			break
		}
		if count == 0 {
			start = pos
		}
		row[count], pos = byte(b), pos+2
	}
	return start, count
}
