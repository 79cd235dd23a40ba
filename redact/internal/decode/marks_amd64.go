//go:build !purego

package decode

import "golang.org/x/sys/cpu"

// nibbles holds two sets of ASCII bytes for VPSHUFB: entry i of a row has bit j
// set if the byte 16*j+i is a member. The third row turns j into that bit.
var nibbles = func() (rows [3][16]byte) {
	for b := range byte(0x80) {
		if isSpecial(b) {
			rows[0][b&15] |= 1 << (b >> 4)
		} else if isBase64(b) {
			rows[1][b&15] |= 1 << (b >> 4)
		}
		rows[2][b>>4] = 1 << (b >> 4)
	}
	return rows
}()

//go:noescape
func classifyAVX2(text *byte, words *markWord, count int, rows *[3][16]byte)

func classify(text []byte, words []markWord) {
	if !cpu.X86.HasAVX2 {
		classifyPortable(text, words)
		return
	}
	whole := len(text) / 64
	if whole > 0 {
		classifyAVX2(&text[0], &words[0], whole, &nibbles)
	}
	if whole < len(words) {
		var padded [64]byte
		size := copy(padded[:], text[64*whole:])
		classifyAVX2(&padded[0], &words[whole], 1, &nibbles)
		words[whole].special &= 1<<size - 1
	}
}
