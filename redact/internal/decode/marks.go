package decode

import "math/bits"

// minRun is the length of the shortest run of base64 or hex that is decoded.
const minRun = 16

// Marks records, a bit for each byte, where in a text decoding could start.
type Marks struct {
	size  int
	words []markWord
}

// markWord describes 64 bytes.
type markWord struct {
	special uint64 // may begin an escape or an invisible character
	digit   uint64 // belongs to a base64 alphabet
}

// isBase64 reports whether b is a digit of either base64 alphabet.
func isBase64(b byte) bool { return digitValue[b] != notDigit }

func isSpecial(b byte) bool {
	return b < ' ' && b != '\t' && b != '\n' || b == '%' || b == '&' || b == '\\' || b == 0x7f || b >= 0xc0
}

// Survey marks text, replacing what m held.
func (m *Marks) Survey(text []byte) {
	n := (len(text) + 63) / 64
	if cap(m.words) <= n {
		m.words = make([]markWord, 2*n+1)
	}
	m.size, m.words = len(text), m.words[:n+1]
	m.words[n] = markWord{} // so that every word has a next
	classify(text, m.words[:n])
}

// classes has bit 0 set for special bytes and bit 8 for digits.
var classes = func() (table [256]uint16) {
	for b := range table {
		if isSpecial(byte(b)) {
			table[b] = 1
		} else if isBase64(byte(b)) {
			table[b] = 1 << 8
		}
	}
	return table
}()

func classifyPortable(text []byte, words []markWord) {
	clear(words)
	pos := 0
	for ; pos+8 <= len(text); pos += 8 {
		b := text[pos : pos+8]
		both := classes[b[0]] | classes[b[1]]<<1 | classes[b[2]]<<2 | classes[b[3]]<<3 |
			classes[b[4]]<<4 | classes[b[5]]<<5 | classes[b[6]]<<6 | classes[b[7]]<<7
		words[pos/64].special |= uint64(both&0xff) << (pos & 63)
		words[pos/64].digit |= uint64(both>>8) << (pos & 63)
	}
	for ; pos < len(text); pos++ {
		words[pos/64].special |= uint64(classes[text[pos]]&1) << (pos & 63)
		words[pos/64].digit |= uint64(classes[text[pos]]>>8) << (pos & 63)
	}
}

// runStarts returns the bits of word w from which minRun digits follow.
func (m *Marks) runStarts(w int) uint64 {
	low, high := m.words[w].digit, m.words[w+1].digit
	low, high = low&(low>>1|high<<63), high&(high>>1)
	low, high = low&(low>>2|high<<62), high&(high>>2)
	low, high = low&(low>>4|high<<60), high&(high>>4)
	return low & (low>>8 | high<<56)
}

// Next returns the first position at or after pos, in the text that was
// surveyed, where decoding changes something. With none, it is the text's length.
func (m *Marks) Next(text []byte, pos int) int {
	for w := pos / 64; w < len(m.words)-1; w = max(w+1, pos/64) {
		for pos < 64*(w+1) {
			set := (m.words[w].special | m.runStarts(w)) & (^uint64(0) << max(pos-64*w, 0))
			if set == 0 {
				break
			}
			at := 64*w + bits.TrailingZeros64(set)
			if !isBase64(text[at]) {
				return at
			}
			// Most runs are paths and hashes.
			_, pos = m.nextRun(at)
			if _, bits := findEncoded(text[at:pos]); bits != 0 || (lineEnd(text[pos:]) > 0 && looksWrapped(text[at:pos])) {
				return at
			}
		}
	}
	return m.size
}

// nextRun returns the first run of at least minRun digits at or after pos. It
// is empty if there is none.
func (m *Marks) nextRun(pos int) (start, end int) {
	from := ^uint64(0) << (pos & 63)
	for w := pos / 64; w < len(m.words)-1; w++ {
		if set := m.runStarts(w) & from; set != 0 {
			start = 64*w + bits.TrailingZeros64(set)
			others := ^m.words[w].digit & (^uint64(0) << (start & 63))
			for others == 0 {
				w++
				others = ^m.words[w].digit
			}
			return start, 64*w + bits.TrailingZeros64(others)
		}
		from = ^uint64(0)
	}
	return m.size, m.size
}
