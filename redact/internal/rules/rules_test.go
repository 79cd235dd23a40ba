package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/redact/internal/pattern"
)

func TestAMereWordIsGivenNoSecret(t *testing.T) {
	rule := Builtin()[slices.IndexFunc(Builtin(), func(r *Rule) bool { return r.ID == genericSecret })]
	value, spared, found := strings.Repeat("q7Zx2Kv9", 2)+"Wm4Jb8Tz", 0, 0
	for _, name := range strings.Fields("token --token input_tokens tokenizer tokenizerSecret tokensApiKey clientKeyTokens pass_tokens") {
		for _, between := range []string{"=", " ", " is ", " has ", " str = ", " string = ", `": b"`, ` a="b">`} {
			for _, value := range []string{value, value[:7], value[:8]} {
				text, at := []byte(name+between+value+" \"</a>\n"), strings.Index(strings.ToLower(name), "token")
				m := &pattern.Machine{Budget: 1 << 20}
				match, ok := m.MatchAt(rule.Compiled().Pattern, text, at)
				isSecret, isMere := ok && rule.Accepts(m, text, &match), rule.IsMereWord(text, at, at+len("token"))
				switch {
				case isSecret && isMere:
					t.Errorf("the secret in %q is passed over", text)
				case isSecret:
					found++
				case isMere:
					spared++
				}
			}
		}
	}
	if spared == 0 || found == 0 {
		t.Errorf("%d matches were spared, and %d secrets found", spared, found)
	}
}

// Every command pays for this once.
func BenchmarkLoadBuiltin(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		loadBuiltin()
	}
}
