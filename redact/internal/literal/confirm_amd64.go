//go:build !purego

package literal

import (
	"slices"

	"golang.org/x/sys/cpu"
)

// confirmAVX2 returns how many hits it wrote, or -1 if they need more room.
//
//go:noescape
func confirmAVX2(s *Set, text *byte, base int, marks *uint32, count int, hits *Hit, room int, shuffles *[1 << groupSize][groupSize]Hit) int

// fitting has, for each subset of a group, the shuffle that makes hits of its keys.
var fitting = func() (shuffles [1 << groupSize][groupSize]Hit) {
	for subset := range shuffles {
		hits := shuffles[subset][:0]
		for k := range int32(groupSize) {
			if subset>>k&1 != 0 {
				hits = append(hits, Hit{Key: k})
			}
		}
	}
	return shuffles
}()

var canConfirm = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

func (s *Set) confirm(text []byte, base int, marks []uint32, hits []Hit) []Hit {
	if !canConfirm {
		return s.confirmPortable(text, base, marks, hits)
	}
	_, _ = text[block*len(marks)+overread-1], [stretch / block]struct{}{}[len(marks)-1] // what it reads, and what its stack has room for
	for need := groupSize; ; need = 2 * cap(hits) {
		hits = slices.Grow(hits, need)
		room := hits[len(hits):cap(hits)]
		if n := confirmAVX2(s, &text[0], base, &marks[0], len(marks)/2, &room[0], len(room), &fitting); n >= 0 {
			return hits[:len(hits)+n]
		}
	}
}
