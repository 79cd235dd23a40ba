//go:build (amd64 || arm64) && !purego

package decode

// nibbles holds each class's ASCII bytes for a shuffle: entry i of a row has bit
// j set if the byte 16*j+i is a member. The last row turns j into that bit.
var nibbles = func() (rows [classCount + 1][16]byte) {
	for b := range byte(0x80) {
		for class := range classCount {
			rows[class][b&15] |= byte(classes[b]>>(8*class)) << (b >> 4)
		}
		rows[classCount][b>>4] = 1 << (b >> 4)
	}
	return rows
}()

//go:noescape
func classifyVector(text *byte, words *markWord, count int, rows *[classCount + 1][16]byte)

func classify(text []byte, words []markWord) {
	if !hasVectors() {
		classifyPortable(text, words)
		return
	}
	whole := len(text) / 64
	if whole > 0 {
		classifyVector(&text[0], &words[0], whole, &nibbles)
	}
	if whole < len(words) {
		var padded [64]byte
		size := copy(padded[:], text[64*whole:])
		classifyVector(&padded[0], &words[whole], 1, &nibbles)
		words[whole][special] &= 1<<size - 1
	}
}
