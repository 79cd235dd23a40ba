// Package literal finds many short keys in a text at once.
//
// A filter, in vector instructions where there are any, marks the few places
// at which a key may start. Each is then looked up by its first three bytes.
// The cost for each byte of text hardly depends on the number of keys, and a set
// is built in a fraction of a millisecond.
package literal

import (
	"encoding/binary"
	"math/bits"
)

// MinKey is the length of the shortest key.
const MinKey = 2

// Compared is how many bytes of a key Find compares.
const Compared = 8

const (
	foldCase  = 0x2020202020202020
	slotBits  = 13
	slotCount = 1 << slotBits
)

// Hit says that the key with an index may start at Pos.
type Hit struct{ Pos, Key int32 }

// Set is an immutable set of keys.
type Set struct {
	filter  *filter
	first   [slotCount + 1]int32 // where each slot's entries begin
	entries []entry
}

type entry struct {
	head, mask uint64 // the key's first eight bytes, folded
	key        int32
}

// slotOf hashes the classes of the first three bytes of head.
func slotOf(head uint64) uint32 { return uint32(head) & 0x5f5f5f * 0x9e3779b1 >> (32 - slotBits) }

// eachSlot visits the slots in which a text that starts with e's key is looked up.
func (e entry) eachSlot(visit func(slot uint32)) {
	if e.mask>>16 != 0 {
		visit(slotOf(e.head))
		return
	}
	var seen [slotCount / 64]uint64
	for class := range uint64(classes) {
		if slot := slotOf(e.head | (class&0x1f|class&0x20<<1)<<16); seen[slot/64]&(1<<(slot%64)) == 0 {
			seen[slot/64] |= 1 << (slot % 64)
			visit(slot)
		}
	}
}

// NewSet returns the set of keys, which have at least MinKey bytes.
func NewSet(keys []string) *Set {
	s, all := &Set{filter: newFilter(keys)}, make([]entry, len(keys))
	for i, key := range keys {
		var head [8]byte
		mask := ^uint64(0) >> (64 - 8*copy(head[:], key))
		all[i] = entry{(binary.LittleEndian.Uint64(head[:]) | foldCase) & mask, mask, int32(i)}
		all[i].eachSlot(func(slot uint32) { s.first[slot]++ })
	}
	for slot := range slotCount {
		s.first[slot+1] += s.first[slot]
	}
	// Each slot is filled from its end, which leaves first at its start.
	s.entries = make([]entry, s.first[slotCount])
	for i := len(all) - 1; i >= 0; i-- {
		all[i].eachSlot(func(slot uint32) {
			s.first[slot]--
			s.entries[s.first[slot]] = all[i]
		})
	}
	return s
}

// Find appends, in order, every place in text where a key starts, ignoring the
// case of ASCII letters. It compares at most eight bytes, and those loosely, so
// the caller must confirm each hit.
func (s *Set) Find(text []byte, hits []Hit) []Hit {
	const word = 2 * block
	var marks [stretch / block]uint32
	base := 0
	for len(text)-base >= word+overread {
		size := min((len(text)-base-overread)&^(word-1), stretch)
		s.filter.mark(text[base:], marks[:size/block])
		hits, base = s.confirm(text[base:], base, marks[:size/block], hits), base+size
	}
	if base == len(text) {
		return hits
	}
	var padded [2*word + overread]byte
	size := copy(padded[:], text[base:])
	count := (size + word - 1) / word * 2
	s.filter.mark(padded[:], marks[:count])
	hits = s.confirm(padded[:], base, marks[:count], hits)
	for len(hits) > 0 && int(hits[len(hits)-1].Pos) >= len(text) {
		hits = hits[:len(hits)-1] // a key of spaces can match the padding
	}
	return hits
}

// confirm looks up the marked places of text, which starts at base.
func (s *Set) confirm(text []byte, base int, marks []uint32, hits []Hit) []Hit {
	for i := 0; i+1 < len(marks); i += 2 {
		for set := uint64(marks[i]) | uint64(marks[i+1])<<block; set != 0; set &= set - 1 {
			pos := i*block + bits.TrailingZeros64(set)
			head := binary.LittleEndian.Uint64(text[pos:]) | foldCase
			slot := slotOf(head)
			for _, e := range s.entries[s.first[slot]:s.first[slot+1]] {
				if head&e.mask == e.head {
					hits = append(hits, Hit{int32(base + pos), e.key})
				}
			}
		}
	}
	return hits
}

// HasPrefixFold confirms a hit of a key in lower case.
func HasPrefixFold(text []byte, key string) bool {
	if len(text) < len(key) {
		return false
	}
	for i, b := range text[:len(key)] {
		if b != key[i] && (b-'A' >= 26 || b|0x20 != key[i]) {
			return false
		}
	}
	return true
}
