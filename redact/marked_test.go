package redact

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/redact/internal/pattern"
)

const coloured = "\x1b[32m✓\x1b[0m signs with the key (3 ms)\n"

func TestColourAloneCallsForNoScan(t *testing.T) {
	const secret = "plum-Tree-8841"
	m := knowing(t, secret).matcher()
	for line, calm := range map[string]bool{
		coloured: true,
		`{"text":"a\tb\n` + strings.Repeat(`\"c\" `, 20) + "\"}\n": true,
		secret[:5] + "\x1b[1m" + secret[5:] + "\n":                 false,
		"\x1b[1m" + b64("the next step undoes this") + "\n":        false,
		"\x1b[m" + strings.Repeat("zZ/", 21) + "\n":                false, // with the m, it is as long as a line that goes on
		"%2541\n":                              false,
		"api_\x1b[1mkey =\n":                   false,
		strings.Repeat("\x1b[1m.", 200) + "\n": false,
	} {
		var marked markedLines
		marked.find(m, []byte(coloured+"plain\n"+line+coloured))
		start := len(coloured + "plain\n")
		end := start + len(line)
		if want := []markedLine{{0, len(coloured), true}, {start, end, calm}, {end, end + len(coloured), true}}; !slices.Equal(marked.lines[:len(marked.lines)-1], want) {
			t.Errorf("%q: got %v, want %v", line, marked.lines, want)
		}
	}
}

func TestAUnitThatBeginsWithinALineIsDecoded(t *testing.T) {
	s := New().NewWriter(nil).scanner()
	text := []byte("zzzzz" + strings.Repeat("zZ/", 20) + "\n") // whose last 60 look wrapped
	var v survey
	v.begin(s.matcher, text, 0)
	_, _, whole := v.of(s, text, 0, len(text))
	if _, _, part := v.of(s, text, 5, len(text)); !whole || part {
		t.Errorf("the line is plain: %v, and its end: %v", whole, part)
	}
}

func FuzzALineThatIsPassedOverHoldsNothing(f *testing.F) {
	const secret = "plum-Tree-8841"
	r, long := knowing(f, secret), random(seeded(), 48)
	if err := r.AddSecret("LONG", long); err != nil {
		f.Fatal(err)
	}
	for at := range len(long) - 16 { // a part of it is a secret too
		f.Add("a " + long[at:at+7] + "\x1b[m" + long[at+7:at+16] + " b")
	}
	for _, name := range slices.Sorted(maps.Keys(printings)) {
		f.Add(coloured + printings[name](secret))
	}
	for _, text := range slices.Sorted(maps.Keys(gaps())) {
		f.Add(coloured + jsonString(text) + "\n" + strings.Join(strings.Split(text, ""), "\x1b[m"))
	}
	f.Fuzz(func(t *testing.T, input string) {
		text, s := []byte(input+"\n"), r.NewWriter(nil).scanner()
		var marked markedLines
		marked.find(s.matcher, text)
		for _, line := range marked.lines {
			if !line.calm {
				continue
			}
			unit := text[line.start:line.end]
			if s.scan(unit, nil, 0, false); len(s.spans) > 0 || s.unfinished != pattern.Nowhere || s.key.open {
				t.Errorf("%q is calm, but decoding it finds %v", unit, s.spans)
			}
		}
	})
}
