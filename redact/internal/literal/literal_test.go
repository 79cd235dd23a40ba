package literal

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func FuzzFindMissesNothing(f *testing.F) {
	f.Add("a TOKEN, an eyJ and sk", "n e")
	f.Add(strings.Repeat("a very long key, an auth Secret\x00\xe9 ", 70)+"sk", "  ")
	f.Fuzz(func(t *testing.T, text, extra string) {
		keys := []string{"sk", "eyj", "auth", "token", "secret", "private", "password", "a very long key"}
		if len(extra) >= MinKey {
			keys = append(keys, extra)
		}
		checkFinds(t, keys, []byte(text))
	})
}

func checkFinds(t *testing.T, keys []string, text []byte) {
	hits, next := NewSet(keys).Find(text, nil), 0
	for pos := range text {
		here := next
		for next < len(hits) && int(hits[next].Pos) == pos {
			next++
		}
		for i, key := range keys {
			if HasPrefixFold(text[pos:], key) && !slices.Contains(hits[here:next], Hit{int32(pos), int32(i)}) {
				t.Fatalf("missed %q at %d of %q", key, pos, text)
			}
		}
	}
	if next < len(hits) {
		t.Fatalf("%v is out of order, or beyond the %d bytes", hits[next], len(text))
	}
}

// madeUp returns many keys, and a text of some of them among other bytes.
func madeUp(seed uint64, size int) (keys []string, text []byte) {
	rng := rand.New(rand.NewPCG(seed, 0))
	for range 1000 {
		key := make([]byte, MinKey+rng.IntN(10))
		for i := range key {
			key[i] = "abcdefghijklmnopqrstuvwxyz0189_-.: \xc3"[rng.IntN(36)]
		}
		keys = append(keys, string(key))
	}
	for len(text) < size {
		if text = append(text, byte(rng.Uint32())); rng.IntN(4) == 0 {
			text = append(text, keys[rng.IntN(len(keys))]...)
		}
	}
	return keys, text[:size]
}

func TestALargeSetAtEveryLength(t *testing.T) {
	for size := range 140 {
		keys, text := madeUp(uint64(size), size+size%2*2000)
		checkFinds(t, keys, text)
	}
}

func FuzzVectorsAgreeWithPlainGo(f *testing.F) {
	for seed := range uint64(20) {
		_, text := madeUp(seed, 3000)
		f.Add(seed, text)
	}
	f.Fuzz(func(t *testing.T, seed uint64, text []byte) {
		keys, _ := madeUp(seed, 0)
		text = append(text, make([]byte, 2*block+overread)...)
		s, count := NewSet(keys), min(len(text)-overread, stretch)/block
		got, want := make([]uint32, count), make([]uint32, count)
		s.filter.mark(text, got)
		if s.filter.markPortable(text, want); !slices.Equal(got, want) {
			t.Errorf("got %08x, want %08x", got, want)
		}
		for _, marks := range [][]uint32{want[:count&^1], slices.Repeat([]uint32{1<<block - 1}, count&^1)} { // confirm takes pairs
			earlier := make([]Hit, seed%8, seed%8+seed>>3%8)
			if got, want := s.confirm(text, 7, marks, earlier), s.confirmPortable(text, 7, marks, slices.Clone(earlier)); !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	})
}

func TestKeysThatStartAlikeAreAllFoundInTheirOrder(t *testing.T) {
	const count, size = 3*groupSize + 1, 2 * stretch
	var want []Hit
	for pos := range int32(size - 2) {
		for key := range int32(count) {
			want = append(want, Hit{pos, key})
		}
	}
	if got := NewSet(slices.Repeat([]string{"aaa"}, count)).Find([]byte(strings.Repeat("a", size)), nil); !slices.Equal(got, want) {
		t.Errorf("got %d hits, want %d in order", len(got), len(want))
	}
}

func BenchmarkFilter(b *testing.B) {
	keys, text := madeUp(1, stretch+overread)
	f, marks := newFilter(keys), make([]uint32, (len(text)-overread)/block)
	for name, mark := range map[string]func([]byte, []uint32){"vector": f.mark, "plain": f.markPortable} {
		b.Run(name, func(b *testing.B) {
			for b.SetBytes(stretch); b.Loop(); {
				mark(text, marks)
			}
		})
	}
}

func BenchmarkNewSet(b *testing.B) {
	for keys, _ := madeUp(1, 0); b.Loop(); {
		NewSet(keys)
	}
}
