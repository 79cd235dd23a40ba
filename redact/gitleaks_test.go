package redact

import (
	"math/rand/v2"
	"regexp/syntax"
	"strings"
	"testing"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"
	"github.com/zricethezav/gitleaks/v8/report"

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

// detector returns gitleaks' own, which is too heavy for the binary.
func detector(t *testing.T) *detect.Detector {
	var parsed config.ViperConfig
	err := toml.Unmarshal([]byte(config.DefaultConfig), &parsed)
	loaded, loadErr := parsed.Translate()
	if err != nil || loadErr != nil {
		t.Fatal(err, loadErr)
	}
	d := detect.NewDetector(loaded)
	d.IgnoreGitleaksAllow, d.MaxDecodeDepth = true, crossCheckDepth
	return d
}

func leakOf(f report.Finding) leak {
	l := leak{Finding: Finding{Rule: f.RuleID}, line: f.Line, match: f.Match, secret: f.Secret}
	if !strings.Contains(l.line, l.secret) { // it was encoded
		l.line = l.match
	}
	return l
}

// expectTheOraclesLeaks holds the cross-check to what the detector finds.
func expectTheOraclesLeaks(t *testing.T, oracle *detect.Detector, text string) {
	t.Helper()
	ours, theirs := map[[2]string]bool{}, map[[2]string]bool{}
	if err := eachLeak(t.Context(), text, func(l leak) { ours[[2]string{l.Rule, l.secret}] = true }); err != nil {
		t.Fatal(err)
	}
	for _, f := range oracle.DetectString(text) {
		if theirs[[2]string{f.RuleID, f.Secret}] = true; !ours[[2]string{f.RuleID, f.Secret}] && float64(f.Entropy) > oracle.Config.Rules[f.RuleID].Entropy+1e-4 {
			t.Errorf("the cross-check misses %s %q in %q", f.RuleID, f.Secret, text)
		}
	}
	for l := range ours { // the detector drops a generic finding that another rule has too
		if !theirs[l] && (len(theirs) == 0 || !strings.HasPrefix(l[0], "generic")) {
			t.Errorf("only the cross-check finds %q in %q", l, text)
		}
	}
}

// TestAllThatGitleaksFindsIsMasked uses gitleaks' detector as the oracle.
func TestAllThatGitleaksFindsIsMasked(t *testing.T) {
	oracle := detector(t)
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
			if try < 3 {
				expectTheOraclesLeaks(t, oracle, []string{text, text + "\n" + b64(text), "a\n b " + b64(b64(text))}[try])
			}
			got, _ := r.Redact(text, WithPath(paths[id]))
			for _, f := range oracle.Detect(detect.Fragment{Raw: text, FilePath: paths[id]}) { //nolint:staticcheck // the only type that it takes
				if total++; leakOf(f).isWaived() {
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
		if rule.Compiled() == nil || len(rule.Keywords) == 0 && !rule.NeedsPath() {
			t.Errorf("%s has no keyword, and would be tried on every line", rule.ID)
		}
	}
}
