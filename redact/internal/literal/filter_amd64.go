//go:build !purego

package literal

import "golang.org/x/sys/cpu"

//go:noescape
func markAVX2(f *filter, first, second, third *row, text *byte, marks *uint32, count int)

func (f *filter) mark(text []byte, marks []uint32) {
	if !cpu.X86.HasAVX2 {
		f.markPortable(text, marks)
		return
	}
	rest := text[6 : 6+block*len(marks)]
	_ = [stretch / block]struct{}{}[len(marks)-1] // what its stack has room for
	markAVX2(f, &f[pairAt(text, 0)], &f[pairAt(text, 2)], &f[pairAt(text, 4)], &rest[0], &marks[0], len(marks))
}
