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
	foldCase   = 0x2020202020202020
	slotBits   = 13
	slotCount  = 1 << slotBits
	slotMask   = 0x5f5f5f
	slotFactor = 0x9e3779b1
	groupSize  = 4
)

// Hit says that the key with an index may start at Pos.
type Hit struct{ Pos, Key int32 }

// Set is an immutable set of keys.
type Set struct {
	filter *filter
	first  [slotCount]int32 // of each slot's groups
	groups []group          // in which 0 stands for none
}

// A group is as many of a slot's entries as one register of AVX2 compares.
type group struct {
	heads, masks [groupSize]uint64
	keys         [groupSize]int32
	size, next   int32
}

var emptyGroup = group{heads: [groupSize]uint64{1, 1, 1, 1}} // which no text fits

type entry struct {
	head, mask uint64 // the key's first eight bytes, folded
	key        int32
}

// slotOf hashes the classes of the first three bytes of head.
func slotOf(head uint64) uint32 { return uint32(head) & slotMask * slotFactor >> (32 - slotBits) }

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
	s := &Set{filter: newFilter(keys), groups: append(make([]group, 0, len(keys)+1), emptyGroup)}
	for i := len(keys) - 1; i >= 0; i-- { // since each goes before the others
		var head [8]byte
		mask := ^uint64(0) >> (64 - 8*copy(head[:], keys[i]))
		e := entry{(binary.LittleEndian.Uint64(head[:]) | foldCase) & mask, mask, int32(i)}
		e.eachSlot(func(slot uint32) { s.prepend(slot, e) })
	}
	return s
}

func (s *Set) prepend(slot uint32, e entry) {
	if at := s.first[slot]; at == 0 || s.groups[at].size == groupSize {
		s.first[slot], s.groups = int32(len(s.groups)), append(s.groups, emptyGroup)
		s.groups[len(s.groups)-1].next = at
	}
	g := &s.groups[s.first[slot]]
	for k := g.size; k > 0; k-- {
		g.heads[k], g.masks[k], g.keys[k] = g.heads[k-1], g.masks[k-1], g.keys[k-1]
	}
	g.heads[0], g.masks[0], g.keys[0], g.size = e.head, e.mask, e.key, g.size+1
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

// confirmPortable looks up the marked places of text, which starts at base. It
// defines what the vector code does.
func (s *Set) confirmPortable(text []byte, base int, marks []uint32, hits []Hit) []Hit {
	for i := 0; i+1 < len(marks); i += 2 {
		for set := uint64(marks[i]) | uint64(marks[i+1])<<block; set != 0; set &= set - 1 {
			pos := i*block + bits.TrailingZeros64(set)
			head := binary.LittleEndian.Uint64(text[pos:]) | foldCase
			for at := s.first[slotOf(head)]; at != 0; at = s.groups[at].next {
				g := &s.groups[at]
				for k := range g.size {
					if head&g.masks[k] == g.heads[k] {
						hits = append(hits, Hit{int32(base + pos), g.keys[k]})
					}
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
