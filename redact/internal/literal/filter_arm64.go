//go:build !purego

package literal

//go:noescape
func markNEON(f *filter, first, second, third *row, text *byte, marks *uint32, count int)

func (f *filter) mark(text []byte, marks []uint32) {
	rest := text[6 : 6+block*len(marks)]
	markNEON(f, &f[pairAt(text, 0)], &f[pairAt(text, 2)], &f[pairAt(text, 4)], &rest[0], &marks[0], len(marks))
}
