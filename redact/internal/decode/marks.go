package decode

import "math/bits"

// minRun is the length of the shortest run of base64 or hex that is decoded.
const minRun = 16

// Marks records, a bit for each byte, where in a text decoding could start.
type Marks struct {
	size  int
	words []markWord
	// encoded is the answer of mayBeEncoded, once that is known.
	encoded, known bool
}

// markWord describes 64 bytes, with a word for each class.
type markWord [classCount]uint64

// The classes of bytes. The last four are what places asks of encoded ASCII.
const (
	special     = iota // may begin an escape or an invisible character
	digit              // belongs to a base64 alphabet
	firstDigit         // can be the first in a group of base64
	secondDigit        // or the second
	thirdDigit         // or the third
	firstHex           // can be the first in a pair of hex
	classCount
)

// isBase64 reports whether b is a digit of either base64 alphabet.
func isBase64(b byte) bool { return digitValue[b] != notDigit }

func isSpecial(b byte) bool {
	return b < ' ' && b != '\t' && b != '\n' || b == '%' || b == '&' || b == '\\' || b == 0x7f || b >= 0xc0
}

// Survey marks text, replacing what m held.
func (m *Marks) Survey(text []byte) {
	n := (len(text) + 63) / 64
	if cap(m.words) <= n {
		m.words = make([]markWord, n+n/4+1)
	}
	m.size, m.words = len(text), m.words[:n+1]
	m.known = false
	m.words[n] = markWord{} // so that every word has a next
	classify(text, m.words[:n])
}

// classes has bit 8*c set for the bytes of class c.
var classes = func() (table [256]uint64) {
	for b := range table {
		fits := places[b]
		for class, is := range [classCount]bool{isSpecial(byte(b)), isBase64(byte(b)), fits&1 != 0, fits&2 != 0, fits&4 != 0, fits&(1<<minBase64) != 0} {
			if is {
				table[b] |= 1 << (8 * class)
			}
		}
	}
	return table
}()

func classifyPortable(text []byte, words []markWord) {
	clear(words)
	for pos := 0; pos < len(text); pos += 8 {
		var all uint64
		for i, b := range text[pos:min(pos+8, len(text))] {
			all |= classes[b] << i
		}
		for class := range classCount {
			words[pos/64][class] |= all >> (8 * class) & 0xff << (pos & 63)
		}
	}
}

// pair is the bits of one class in a word and in the next.
type pair struct{ low, high uint64 }

func (m *Marks) pair(w, class int) pair { return pair{m.words[w][class], m.words[w+1][class]} }

// then returns the bits of p that have one of next so far after them.
func (p pair) then(distance uint, next pair) pair {
	return pair{p.low & (next.low>>distance | next.high<<(64-distance)), p.high & (next.high >> distance)}
}

// twice returns the bits of p that have another so far after them.
func (p pair) twice(distance uint) pair { return p.then(distance, p) }

// runs returns the bits from which minRun digits follow.
func (m *Marks) runs(w int) pair { return m.pair(w, digit).twice(1).twice(2).twice(4).twice(8) }

// encodedStarts returns the bits of word w from which digits follow that may
// encode ASCII, or may be a line of wrapped text. Most runs are paths and hashes.
func (m *Marks) encodedStarts(w int) uint64 {
	a, b := &m.words[w], &m.words[w+1]
	runs := pair{a[digit], b[digit]}.twice(1).twice(2).twice(4).twice(8)
	base64 := pair{a[firstDigit], b[firstDigit]}.then(1, pair{a[secondDigit], b[secondDigit]}).then(2, pair{a[thirdDigit], b[thirdDigit]}).twice(4).twice(8)
	hex := pair{a[firstHex], b[firstHex]}.twice(2).twice(4).twice(8).twice(8)
	return runs.low & (base64.low | hex.low | runs.twice(16).twice(28).low)
}

// skip returns the first word from w on that may have encodedStarts, or has one of
// specials. With none, it is the one after the text. Its test is looser, and quick.
func (m *Marks) skip(w int, specials uint64) int {
	// A line of 60 digits covers such a stretch, late in its first word or early in the next.
	const stretch = 1<<28 - 1
	words := m.words
	for here := words[w].groups(); w < len(words)-1; w++ {
		a, b := &words[w], &words[w+1]
		next := b.groups()
		within, across := here&(here>>4), here>>32|next<<32
		across &= across >> 4
		if within&(within>>8)|across&(across>>8)|a[special]&specials != 0 || a[digit]>>32&stretch == stretch || b[digit]&stretch == stretch {
			break
		}
		here = next
	}
	return w
}

// groups returns the bits at which four digits of either encoding may begin, whatever the next word is.
func (w *markWord) groups() uint64 {
	return w[firstDigit]&^(^w[secondDigit]>>1|^w[thirdDigit]>>2) | w[firstHex]&^(^w[firstHex]>>2)
}

// Next returns the first position at or after pos, in the text that was
// surveyed, where decoding changes something. With none, it is the text's length.
func (m *Marks) Next(text []byte, pos int) int {
	for w := pos / 64; w < len(m.words)-1; w = max(w+1, pos/64) {
		if w = m.skip(w, ^uint64(0)); w == len(m.words)-1 {
			break
		}
		for set := m.words[w][special] | m.encodedStarts(w); pos < 64*(w+1); {
			if set &= ^uint64(0) << max(pos-64*w, 0); set == 0 {
				break
			}
			at := 64*w + bits.TrailingZeros64(set)
			if !isBase64(text[at]) {
				if _, size := escapeAt(text[at:]); size > 0 {
					return at
				}
				pos = at + 1
				continue
			}
			for at > pos && isBase64(text[at-1]) {
				at--
			}
			_, pos = m.nextRun(at)
			if _, bits := findEncoded(text[at:pos]); bits != 0 || (lineEnd(text[pos:]) > 0 && looksWrapped(text[at:pos])) {
				return at
			}
		}
	}
	return m.size
}

// nextSpecial returns the first special byte at or after pos. With none, it is the text's length.
func (m *Marks) nextSpecial(pos int) int {
	for w, from := pos/64, ^uint64(0)<<(pos&63); w < len(m.words); w, from = w+1, ^uint64(0) {
		if set := m.words[w][special] & from; set != 0 {
			return 64*w + bits.TrailingZeros64(set)
		}
	}
	return m.size
}

// mayBeEncoded reports whether the text can have anything for Unwrap or DecodeRuns.
func (m *Marks) mayBeEncoded() bool {
	if !m.known {
		m.encoded, m.known = false, true
		for w := m.skip(0, 0); w < len(m.words)-1 && !m.encoded; w = m.skip(w+1, 0) {
			m.encoded = m.encodedStarts(w) != 0
		}
	}
	return m.encoded
}

// nextRun returns the first run of at least minRun digits at or after pos. It
// is empty if there is none.
func (m *Marks) nextRun(pos int) (start, end int) {
	from := ^uint64(0) << (pos & 63)
	for w := pos / 64; w < len(m.words)-1; w++ {
		if set := m.runs(w).low & from; set != 0 {
			start = 64*w + bits.TrailingZeros64(set)
			others := ^m.words[w][digit] & (^uint64(0) << (start & 63))
			for others == 0 {
				w++
				others = ^m.words[w][digit]
			}
			return start, 64*w + bits.TrailingZeros64(others)
		}
		from = ^uint64(0)
	}
	return m.size, m.size
}
