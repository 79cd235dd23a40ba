package redact

import (
	"math/rand/v2"
	"regexp/syntax"
	"strings"
	"testing"
	"unicode"

	"github.com/zricethezav/gitleaks/v8/detect"

	"github.com/fumehood/fumehood/redact/internal/rules"
)

// generate writes a random text that matches re.
func generate(rng *rand.Rand, re *syntax.Regexp, out *strings.Builder) {
	repeat := func(least, most int) {
		if most < 0 {
			most = least + 12
		}
		for range least + rng.IntN(1+rng.IntN(most-least+1)) {
			generate(rng, re.Sub[0], out)
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			if re.Flags&syntax.FoldCase != 0 && rng.IntN(4) > 0 {
				r = unicode.ToLower(r)
			}
			out.WriteRune(r)
		}
	case syntax.OpCharClass:
		var members []rune
		for i := 0; i < len(re.Rune); i += 2 {
			for r := max(re.Rune[i], '\t'); r <= min(re.Rune[i+1], '~'); r++ {
				if r >= ' ' || r == '\t' || r == '\n' {
					members = append(members, r)
				}
			}
		}
		out.WriteRune(members[rng.IntN(len(members))])
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteByte((alnum + "      ")[rng.IntN(68)])
	case syntax.OpAlternate:
		generate(rng, re.Sub[rng.IntN(len(re.Sub))], out)
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			generate(rng, sub, out)
		}
	case syntax.OpQuest:
		repeat(0, 1)
	case syntax.OpStar:
		repeat(0, -1)
	case syntax.OpPlus:
		repeat(1, -1)
	case syntax.OpRepeat:
		repeat(re.Min, re.Max)
	}
}

// TestAllThatGitleaksFindsIsMasked uses gitleaks' detector as the oracle.
func TestAllThatGitleaksFindsIsMasked(t *testing.T) {
	oracle, err := detector()
	if err != nil {
		t.Fatal(err)
	}
	paths := map[string]string{"freemius-secret-key": "a.php", "hashicorp-tf-password": "a.tf", "kubernetes-secret-yaml": "a.yaml", "nuget-config-password": "nuget.config"}
	r, total, waived := New(), 0, 0
	for id, rule := range oracle.Config.Rules {
		if rule.Regex == nil {
			continue
		}
		tree, err := syntax.Parse(rule.Regex.String(), syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		rng, confirmed := seeded(), 0
		for try := 0; confirmed < 25 && try < 3000; try++ {
			var sample strings.Builder
			generate(rng, tree, &sample)
			if id == rules.PrivateKey && try%2 == 0 { // its regex takes anything for the key
				sample.Reset()
				sample.WriteString("-----BEGIN PRIVATE" + " KEY-----\n" + wrap(b64(random(rng, 99)), 64, "", "\n") + "-----END PRIVATE KEY-----")
			}
			text := "see " + sample.String() + "\nnext line\n"
			if !strings.Contains(strings.ToLower(text), rule.Keywords[0]) {
				text = rule.Keywords[0] + " " + text
			}
			got, _ := r.Redact(text, WithPath(paths[id]))
			for _, f := range oracle.Detect(detect.Fragment{Raw: text, FilePath: paths[id]}) { //nolint:staticcheck // the only type that it takes
				if total++; isWaived(f) {
					waived++
					continue
				}
				if f.RuleID == id {
					confirmed++
				}
				if strings.Contains(got.String(), f.Secret) || strings.Contains(got.String(), withheldNotice) || got.String() == text {
					t.Errorf("%s: %q became %q", f.RuleID, text, got)
				}
			}
		}
		if confirmed == 0 {
			t.Errorf("%s: gitleaks confirmed none of the generated matches", id)
		}
	}
	if t.Logf("%d findings, %d of them deliberate exceptions", total, waived); waived > total/50 {
		t.Error("too many exceptions")
	}
}

func TestEveryBuiltInRuleCompiles(t *testing.T) {
	for _, rule := range rules.Builtin() {
		if rule.Compiled() == nil || len(rule.Keywords) == 0 {
			t.Errorf("%s has no keyword, and would be tried on every line", rule.ID)
		}
	}
}
