package literal

import (
	"slices"
	"testing"
)

func FuzzFindMissesNothing(f *testing.F) {
	f.Add("a TOKEN, an eyJ and sk", "n e")
	f.Fuzz(func(t *testing.T, text, extra string) {
		keys := []string{"sk", "eyj", "auth", "token", "secret", "password", "a very long key"}
		if len(extra) >= MinKey {
			keys = append(keys, extra)
		}
		hits := NewSet(keys).Find([]byte(text), nil)
		for pos := range len(text) {
			for i, key := range keys {
				if HasPrefixFold([]byte(text[pos:]), key) && !slices.Contains(hits, Hit{int32(pos), int32(i)}) {
					t.Fatalf("missed %q at %d of %q", key, pos, text)
				}
			}
		}
	})
}
