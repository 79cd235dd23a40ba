package keyed

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func FuzzReplacingAgreesWithReplaceAll(f *testing.F) {
	f.Add(`{"tarball":"https://r.example/a/-/a.tgz","b":"https://r.example/"}https://r.exa`, "https://r.example/", "http://x/")
	f.Add("aaaaa", "aa", "aaa")
	f.Add(strings.Repeat("ab", 40000), "ba", "")
	f.Fuzz(func(t *testing.T, text, from, to string) {
		if from == "" {
			return
		}
		for _, in := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text)), iotest.DataErrReader(strings.NewReader(text))} {
			got, err := io.ReadAll(&replacing{in: in, from: []byte(from), to: []byte(to)})
			if want := strings.ReplaceAll(text, from, to); err != nil || string(got) != want {
				t.Fatalf("got %.200q, %v; want %.200q", got, err, want)
			}
		}
	})
}
