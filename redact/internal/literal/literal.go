// Package literal finds many short keys in a text at once.
//
// It is a shift-or filter over pairs of bytes. The keys are dealt into buckets,
// and one table says, for each pair, in which buckets it can be a key's first,
// second or third pair. That costs one load for each byte of text, whatever the
// number of keys, and the table is built in a fraction of a millisecond.
package literal

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

// MinKey is the length of the shortest key.
const MinKey = 2

const (
	pairMask = 0x1f5f // folds case, and keeps the table within the first-level cache
	buckets  = 21     // three lanes of these fill a word
	lanes    = 3
	filtered = 2 * lanes              // bytes of a key that the filter sees
	noBucket = 1<<64 - 1<<(2*buckets) // the least state whose last lane rules all out
	foldCase = 0x2020202020202020
)

// Hit says that the key with an index may start at Pos.
type Hit struct{ Pos, Key int32 }

// Set is an immutable set of keys.
type Set struct {
	excluded [pairMask + 1]uint64 // a set bit rules a bucket out
	first    [pairMask + 2]int32  // where the entries that start with a pair begin
	entries  []entry
}

type entry struct {
	head, mask uint64 // the key's first eight bytes, folded
	key        int32
	size       uint8
}

func (e entry) pair(lane int) uint64 { return e.head >> (16 * lane) & pairMask }

// NewSet returns the set of keys, which have at least MinKey bytes.
func NewSet(keys []string) *Set {
	s := &Set{entries: make([]entry, len(keys))}
	for i, key := range keys {
		var head [8]byte
		size := copy(head[:], key)
		mask := ^uint64(0) >> (64 - 8*size)
		s.entries[i] = entry{(binary.LittleEndian.Uint64(head[:]) | foldCase) & mask, mask, int32(i), uint8(min(size, filtered))}
	}
	slices.SortFunc(s.entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.pair(0), b.pair(0)), cmp.Compare(a.key, b.key))
	})
	for _, e := range s.entries {
		s.first[e.pair(0)+1]++
	}
	for pair := range pairMask + 1 {
		s.first[pair+1] += s.first[pair]
	}
	s.fillFilter()
	return s
}

// fillFilter gives keys of each length buckets of their own, since a short key
// lets every pair pass in the lanes that it does not reach.
func (s *Set) fillFilter() {
	firstBucket := [filtered + 2]int{2: 0, 3: 2, 4: 5, 5: 10, 6: 13, 7: buckets}
	var total, dealt [filtered + 1]int
	for _, e := range s.entries {
		total[e.size]++
	}
	var open uint64
	for _, e := range s.entries {
		size := int(e.size)
		bucket := firstBucket[size] + dealt[size]*(firstBucket[size+1]-firstBucket[size])/total[size]
		dealt[size]++
		for lane := range lanes {
			bit := uint64(1) << (lane*buckets + bucket)
			switch left := size - 2*lane; {
			case left >= 2:
				s.excluded[e.pair(lane)] |= bit
			case left == 1:
				for second := uint64(0); second <= pairMask; second += 1 << 8 {
					s.excluded[e.pair(lane)|second] |= bit
				}
			default:
				open |= bit
			}
		}
	}
	for pair, allowed := range &s.excluded {
		s.excluded[pair] = ^(allowed | open)
	}
}

// Find appends, in order, every place in text where a key starts, ignoring the
// case of ASCII letters. It compares at most eight bytes, and those loosely, so
// the caller must confirm each hit.
func (s *Set) Find(text []byte, hits []Hit) []Hit {
	// A stretch is filtered without a branch, and its few candidates confirmed afterwards.
	const stretch = 512
	var candidates [stretch / 8]byte
	for base := 0; base < len(text); base += stretch {
		part := text[base:min(base+stretch+overread, len(text))]
		words := (min(len(part), stretch) + 7) / 8
		whole := max(len(part)-overread, 0) / 8
		s.filter(part, candidates[:whole])
		if whole < words {
			var padded [3 * overread]byte
			copy(padded[:], part[8*whole:])
			s.filter(padded[:], candidates[whole:words])
		}
		clear(candidates[words:min(words+8, len(candidates))])
		for word := 0; word < words; word += 8 {
			for set := binary.LittleEndian.Uint64(candidates[word:]); set != 0; set &= set - 1 {
				hits = s.confirm(text, base+8*word+bits.TrailingZeros64(set), hits)
			}
		}
	}
	return hits
}

// overread is how many bytes filter needs after those that it judges.
const overread = 8

// filter sets a bit in out for each position at which a key may start.
func (s *Set) filter(text []byte, out []byte) {
	if len(out) == 0 {
		return
	}
	at := func(text []byte, i int) uint64 { return s.excluded[binary.LittleEndian.Uint16(text[i:])&pairMask] }
	// The last lane is the top of the word, so one comparison tests all its
	// buckets, and the borrow goes into the result without a branch.
	push := func(found, state uint64) uint64 {
		_, passes := bits.Sub64(state, noBucket, 0)
		found, _ = bits.Add64(found, found, passes)
		return found
	}
	even, odd := at(text, 0)<<buckets|at(text, 2), at(text, 1)<<buckets|at(text, 3)
	for i := range out {
		next := (*[9]byte)(text[8*i+4:])[:]
		var found uint64
		even, odd = even<<buckets|at(next, 0), odd<<buckets|at(next, 1)
		found = push(push(found, even), odd)
		even, odd = even<<buckets|at(next, 2), odd<<buckets|at(next, 3)
		found = push(push(found, even), odd)
		even, odd = even<<buckets|at(next, 4), odd<<buckets|at(next, 5)
		found = push(push(found, even), odd)
		even, odd = even<<buckets|at(next, 6), odd<<buckets|at(next, 7)
		out[i] = bits.Reverse8(byte(push(push(found, even), odd)))
	}
}

func (s *Set) confirm(text []byte, pos int, hits []Hit) []Hit {
	var head uint64
	switch {
	case pos+8 <= len(text):
		head = binary.LittleEndian.Uint64(text[pos:])
	case pos < len(text):
		var padded [8]byte
		copy(padded[:], text[pos:])
		head = binary.LittleEndian.Uint64(padded[:])
	default:
		return hits
	}
	head |= foldCase
	pair := head & pairMask
	for _, e := range s.entries[s.first[pair]:s.first[pair+1]] {
		if head&e.mask == e.head {
			hits = append(hits, Hit{int32(pos), e.key})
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
