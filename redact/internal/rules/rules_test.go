package rules

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"

	"github.com/fumehood/fumehood/redact/internal/pattern"
)

func TestAGlanceRulesOutNoSecret(t *testing.T) {
	value := strings.Repeat("q7Zx2Kv9", 2) + "Wm4Jb8Tz"
	var assigned, urls []string
	for _, value := range []string{value, value[:5], value[:6], value[:7], value[:8], "(" + value, "q7Zx2Kv9Wm4", "q7Zx2Kv9Wm4J", "token=token=" + value} {
		for _, name := range strings.Fields("token --token input_tokens tokenizer tokenizerSecret tokensApiKey clientKeyTokens pass_tokens token.c --token-password tokenis tokenstr") {
			for _, between := range []string{"=", " ", "\t", " is ", " has ", " (has ", " str = ", " string = ", `": b"`, ` a="b">`, " = ", " -o ", ` b"`} {
				assigned = append(assigned, name+between+value+" \"</a>\n")
			}
		}
		for _, around := range [][2]string{{"me:", "@host"}, {"", "@host"}, {"host/", ""}, {"me:", "\n@host"}, {"me:" + strings.Repeat("a", 270), "@host"}} {
			urls = append(urls, "https://"+around[0]+value+around[1]+"\n")
		}
	}
	for id, texts := range map[string][]string{genericSecret: assigned, genericKey: assigned, "url-password": urls, "url-token": urls} {
		rule := Builtin()[slices.IndexFunc(Builtin(), func(r *Rule) bool { return r.ID == id })]
		keyword, spared, found := map[bool]string{true: "token", false: "://"}[!rule.beforeHost], 0, 0
		for _, text := range texts {
			m, at := &pattern.Machine{Budget: 1 << 20}, strings.Index(strings.ToLower(text), keyword)
			match, ok := m.MatchAt(rule.Compiled().Pattern, []byte(text), at)
			isSecret, isOut := ok && rule.Accepts(m, []byte(text), &match), rule.RulesOut([]byte(text), at, at+len(keyword))
			switch {
			case isSecret && isOut:
				t.Errorf("the secret in %q is passed over", text)
			case isSecret:
				found++
			case isOut:
				spared++
			}
		}
		if spared == 0 || found == 0 {
			t.Errorf("%s: %d matches were spared, and %d secrets found", id, spared, found)
		}
	}
}

func TestAStartReadsOfEachRuleWhatTheWholeFileSays(t *testing.T) {
	for name, text := range map[string]string{"gitleaks'": config.DefaultConfig, "ours": own, "ours with CRLF": strings.ReplaceAll(own, "\n", "\r\n")} {
		var whole file
		mustParse(toml.Unmarshal([]byte(text), &whole))
		outlines := appendOutlines(nil, text)
		if len(outlines) != len(whole.Rules) || len(outlines) == 0 {
			t.Fatalf("%s: %d rules were read, of %d", name, len(outlines), len(whole.Rules))
		}
		for i, want := range whole.Rules {
			if want.Allowlists, want.text = nil, outlines[i].text; !reflect.DeepEqual(outlines[i], want) {
				t.Errorf("%s: got %+v, want %+v", name, outlines[i], want)
			}
		}
	}
}

func TestEachBuiltinRuleGetsItsAllowlists(t *testing.T) {
	var whole file
	mustParse(toml.Unmarshal([]byte(config.DefaultConfig+own), &whole))
	harden(&whole)
	for i, rule := range Builtin() {
		s := *rule.source // one that is written in Go has only the shared allowlist
		if s.text != "" {
			s = whole.Rules[slices.IndexFunc(whole.Rules, func(other source) bool { return other.ID == s.ID && other.Regex == s.Regex })]
		}
		if got, want := rule.allowlists(), whole.allowlistsOf(s); len(got) == 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("rule %d, %s: got %+v, want %+v", i, rule.ID, got, want)
		}
	}
}

// Every command pays for this once.
func BenchmarkLoadBuiltin(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		loadBuiltin()
	}
}
