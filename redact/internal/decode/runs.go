package decode

const notDigit = 0xff

var (
	digitValue = digitTable("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789", "+/", "-_")
	hexValue   = digitTable("0123456789", "abcdef", "ABCDEF")
)

// digitTable gives the values of an alphabet whose last digits have two spellings.
func digitTable(common, ending, otherEnding string) (table [256]byte) {
	for b := range table {
		table[b] = notDigit
	}
	for _, alphabet := range []string{common + ending, common + otherEnding} {
		for value := range len(alphabet) {
			table[alphabet[value]] = byte(value)
		}
	}
	return table
}

// Encoded ASCII is told from hashes and identifiers without decoding it: the
// top bit of every byte is clear, which limits the digits that can stand at each
// place in a group. A shift-and automaton follows all alignments at once, base64
// in the low bits of its state and hex above them. Both look for twelve bytes.
const (
	minBase64 = minRun
	minHex    = 24

	firstDigits = 1 | 1<<minBase64
	base64Found = 1 << (minBase64 - 1)
	hexFound    = 1 << (minBase64 + minHex - 1)
)

// places has a bit for each place in encoded ASCII at which a byte can stand.
var places = func() (table [256]uint64) {
	for b := range table {
		if value := digitValue[b]; value != notDigit {
			for place, fits := range [4]bool{value < 32, value&8 == 0, value&2 == 0, true} {
				if fits {
					table[b] |= 0x1111 << place
				}
			}
		}
		if value := hexValue[b]; value != notDigit {
			table[b] |= 0xaaaaaa << minBase64
			if value < 8 {
				table[b] |= 0x555555 << minBase64
			}
		}
	}
	return table
}()

// findEncoded returns the first place in run from which base64 or hex encodes
// ASCII, and the bits in each digit. These are 0 if there is none.
func findEncoded(run []byte) (start, bits int) {
	var state uint64
	for i, b := range run {
		if state = (state<<1 | firstDigits) & places[b]; state&(base64Found|hexFound) == 0 {
			continue
		}
		if state&hexFound != 0 {
			return i + 1 - minHex, 4
		}
		return i + 1 - minBase64, 6
	}
	return 0, 0
}

// DecodeRuns makes v the text with the base64 and hex in it decoded, wherever
// that gives ASCII. It reports whether anything changed.
func (v *View) DecodeRuns(text []byte, marks *Marks) bool {
	if !marks.mayBeEncoded() {
		return false
	}
	v.begin(text)
	for start, end := marks.nextRun(0); start < end; start, end = marks.nextRun(end) {
		for end-start >= minRun {
			offset, bits := findEncoded(text[start:end])
			if bits == 0 {
				break
			}
			if bits == 4 {
				start = v.decodeHex(start, start+offset, end)
			} else {
				start = v.decodeBase64(start, start+offset, end)
			}
		}
	}
	return v.finish()
}

// decodeBase64 decodes the ASCII at from, within the run from start to end, and
// returns where it stopped. It takes one more group on each side, which may hold
// the first or last bytes of a secret next to binary data.
func (v *View) decodeBase64(start, from, end int) int {
	src := v.source
	if from-start >= 4 {
		from -= 4
	} else if from > start {
		v.replace(start, from, ' ') // stray digits would join the first word
	}
	at, pos := v.open(from), from
	for pos < end-1 {
		var group uint32
		digits := min(4, end-pos)
		for i, b := range src[pos : pos+digits] {
			group |= uint32(digitValue[b]) << (18 - 6*i)
		}
		v.Text = append(v.Text, byte(group>>16), byte(group>>8), byte(group))
		v.Text = v.Text[:len(v.Text)-4+digits]
		if pos += digits; group&0x808080 != 0 && pos-from > 4 {
			break
		}
	}
	for pos >= end && pos < min(end+2, len(src)) && src[pos] == '=' {
		pos++
	}
	v.commit(at, pos, 6)
	return pos
}

func (v *View) decodeHex(start, from, end int) int {
	src := v.source
	if from > start {
		v.replace(from-1, from, ' ') // as in 0x
	}
	at, pos := v.open(from), from
	for ; pos+2 <= end && hexValue[src[pos]] < 8 && hexValue[src[pos+1]] != notDigit; pos += 2 {
		v.Text = append(v.Text, hexValue[src[pos]]<<4|hexValue[src[pos+1]])
	}
	v.commit(at, pos, 4)
	return pos
}
