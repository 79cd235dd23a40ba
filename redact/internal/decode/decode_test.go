package decode

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// FuzzViews checks that every byte of a view leads back into its source, and
// that the vector code agrees with the portable code.
func FuzzViews(f *testing.F) {
	f.Add([]byte("a\\n%41&amp;\x1b[0m\\ud83d\\ude00 aGVsbG8gd29ybGQsIGhlbGxv\naGVsbG8= 68656c6c6f20776f726c642c2068\n00000000: 6162 6364  abcd\n"))
	f.Add([]byte(strings.Repeat(`\tcall(\"a\")\r\n`, 50) + "\n"))
	for shift := range 70 {
		all := make([]byte, 256)
		for b := range all {
			all[b] = byte(b + shift)
		}
		margin := strings.Repeat(" ", shift)
		f.Add(append(all, margin+"zz68656c6c6f20776f726c642c zaGVsbG8gd29ybGQs "+strings.Repeat("zZ/", 20)+"\n"...))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var (
			v     View
			marks Marks
		)
		marks.Survey(text)
		portable := make([]markWord, (len(text)+63)/64)
		if classifyPortable(text, portable); !slices.Equal(portable, marks.words[:len(portable)]) {
			t.Fatal("the two classifiers differ")
		}
		checkUnescape(t, text, &marks)
		for start, end := marks.nextRun(0); start < end; start, end = marks.nextRun(end) {
			_, bits := findEncoded(text[start:end])
			if wrapped := lineEnd(text[end:]) > 0 && looksWrapped(text[start:end]); (bits != 0 || wrapped) && (!marks.mayBeEncoded() || marks.Next(text, start) != start) {
				t.Fatalf("the run at %d is not marked", start)
			}
		}
		undump := func(text []byte, _ *Marks) bool { return v.Undump(text) }
		for i, step := range []func([]byte, *Marks) bool{v.Unescape, v.Unwrap, v.DecodeRuns, undump} {
			if !step(text, &marks) {
				continue
			}
			for pos, last := 0, 0; pos < len(v.Text); pos++ {
				from, to := v.Source(pos, pos+1)
				if from < last || to <= from || to > len(text) {
					t.Fatalf("step %d: byte %d of %q comes from %d:%d", i, pos, v.Text, from, to)
				}
				last = from
			}
		}
	})
}

// The quick ways must agree with the plain ones wherever in a word a thing lies.
func TestShortcutsChangeNothing(t *testing.T) {
	pieces := []string{`\n`, `\t`, `\r`, "\n", "n", `\\`, `\"`, `\`, "\\\x00", `\f`, `\u0041`, "%41", "\x1b[0m", "✓", "\u200b", " ", "a", "plain words, ", strings.Repeat(".", 70),
		"aGVsbG8gd29ybGQs", "68656c6c6f20776f726c642c", strings.Repeat("zZ/", 20)}
	random := rand.New(rand.NewPCG(1, 2))
	var marks Marks
	for range 3000 {
		var text []byte
		for some := pieces[random.IntN(len(pieces)):]; len(text) < 700; {
			text = append(text, some[random.IntN(len(some))]+strings.Repeat(" ", random.IntN(2)*random.IntN(90))...)
		}
		marks.Survey(text)
		for w := range len(marks.words) - 1 {
			if marks.encodedStarts(w) != 0 && marks.skip(w, 0) != w {
				t.Fatalf("word %d of %q is skipped", w, text)
			}
		}
		checkUnescape(t, text, &marks)
	}
}

func TestNoEscapeIsCompletedFromBeyondTheText(t *testing.T) {
	var marks Marks
	for size := range 130 {
		text := []byte(`\t` + strings.Repeat(" ", size) + `\n`)
		text = text[:len(text)-1]
		marks.Survey(text)
		checkUnescape(t, text, &marks)
	}
}

// checkUnescape compares Unescape with undoing one escape at a time.
func checkUnescape(t *testing.T, text []byte, marks *Marks) {
	var quick, plain View
	plain.begin(text)
	for pos, b := range text {
		if isSpecial(b) && pos >= plain.copied {
			plain.unescapeAt(pos)
		}
	}
	changed := plain.finish()
	if changed != quick.Unescape(text, marks) || changed && !bytes.Equal(quick.Text, plain.Text) {
		t.Fatalf("%q gives %q, want %q", text, quick.Text, plain.Text)
	}
	var lineEnds, want []int
	for pos := range plain.Text {
		from, to := plain.sourceOfByte(pos)
		if gotFrom, gotTo := quick.sourceOfByte(pos); gotFrom != from || gotTo != to {
			t.Fatalf("byte %d of unescaped %q comes from %d:%d, want %d:%d", pos, text, gotFrom, gotTo, from, to)
		}
		if text[from] == '\n' {
			lineEnds, want = append(lineEnds, to), append(want, pos+1)
		}
	}
	if quick.Follow(lineEnds); !slices.Equal(lineEnds, want) {
		t.Fatalf("the lines of unescaped %q end at %v, want %v", text, lineEnds, want)
	}
}
