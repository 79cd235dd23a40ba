package pattern

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// FuzzAgainstRegexp holds the machine to the standard library's answers.
func FuzzAgainstRegexp(f *testing.F) {
	expressions := []string{
		`(?i)key[ \w]{0,5}[:=]\s*([a-z0-9]{3,8}|"[^"]+")(?:;|$)`, `\b(?:ab|a)(?:bc|c)+?d\B`, `^[a-c]*b.{2}$`, `(?s)x.*?y|é+`, `[^\n]+@(?:a{2,3})*b`, `(?i)éa\d`,
	}
	for i, text := range []string{`my KEY id= "a b";`, "abcbcdd", "abcbé!", "éx\n y", "q@aaaaab", "ÉA1"} {
		f.Add(uint8(i), text)
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		expression := expressions[int(which)%len(expressions)]
		p, err := CompileForValue(expression)
		if err != nil {
			t.Fatal(err)
		}
		m := Machine{Budget: 1 << 22}
		var got []int
		if match, ok := m.Find(p, []byte(text), 0); ok {
			got = []int{match.Start, match.End}
		}
		for pos := range len(text) {
			if _, ok := m.MatchAt(p, []byte(text), pos); (ok || m.Unfinished != Nowhere) && p.MayMatchAt([]byte(text), pos) && !p.Screen([]byte(text), pos) {
				t.Errorf("%s on %q: the screen rules out %d", expression, text, pos)
			}
		}
		differsByDesign := strings.ContainsAny(text, "\x1b\u212a\u017f\ufffd") || m.Budget < 0
		if want := regexp.MustCompile(expression).FindStringIndex(text); !slices.Equal(got, want) && !differsByDesign {
			t.Errorf("%s on %q: got %v, want %v", expression, text, got, want)
		}
	})
}
