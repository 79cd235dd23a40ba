package outbox

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/review"
)

// obeyed is what Prow, bors and their like look for in a comment's source.
var obeyed = regexp.MustCompile(`(?i)(?:^|[\n\r\x{2028}\x{2029}\x{85}])[\s\pZ]*(?:/lgtm\s|/approve\s|/ok-to-test\s|bors:? r\+|@dependabot merge|atlantis apply|r\+\s)`)

func TestNoLineBeginsWithABotsCommand(t *testing.T) {
	commands := []string{"/lgtm\n", "/APPROVE no-issue", "/ok-to-test\n", "bors r+", "Bors: r+", "@dependabot merge", "atlantis apply", "r+\n", "&#47;lgtm\n", "/<!-- -->lgtm\n", "\\/lgtm\n", "b\u200bors r+"}
	around := []string{"\n", "\n\n", "\n```\n", "\n```suggestion\n", "\n~~~\n", "\n    ", "\n- ", "\n  ", "\n> ", "<br>", "<p>", "\r", "\u2028", "\u0085", "\u00a0", "\t", "`", "word", strings.Repeat(">", 300), "plum-\n\nTree-8841"}
	rng := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		var source string
		for range 1 + rng.IntN(4) {
			source += around[rng.IntN(len(around))] + around[rng.IntN(len(around))] + commands[rng.IntN(len(commands))]
		}
		r, err := checker(Redact).Check(t.Context(), Source{Drafts: []Draft{{Body: source, Findings: []review.Entry{{Path: "a\n/lgtm\n", Body: source}}}}})
		if err != nil {
			t.Fatalf("%q: %v", source, err)
		}
		whole, err := r.Markdown(t.Context(), 100+rng.IntN(300))
		if all := fmt.Sprint(whole, "\n", r.Text(), "\n", r.Findings()[0].Body, "\n"); err != nil || obeyed.MatchString(all) {
			t.Fatalf("%q became %q, %v", source, all, err)
		}
	}
}

func TestCodeThatOnlyLooksLikeACommandIsLeftAlone(t *testing.T) {
	const text = "```suggestion\n/* why */\n// how\n@property\n/usr/bin/env\n.then(f)\nr=f(x)\n```"
	if r, err := checker(Auto).Check(t.Context(), Source{Answer: text}); err != nil || r.Text().String() != text {
		t.Errorf("got %v, %v", r, err)
	}
}

func TestStrayBytesDoNotCostTheReview(t *testing.T) {
	findings, _ := json.Marshal([]review.Entry{{Path: "a", Body: "Größe."}})
	for _, saved := range []func(string) string{
		func(s string) string { return s + "\x00" },
		func(s string) string { return s[:1] + "\x00" + s[1:] },
		func(s string) string { return s[:1] + "\x00" + s[1:] + "\n" },
		func(s string) string { return "\ufeff\x00" + s + strings.Repeat("\x00", 100) },
	} {
		r, err := checker(Auto).Check(t.Context(), outboxOf(t, map[string]string{"review.md": saved("Größe."), "findings.json": saved(string(findings))}))
		if err != nil || r.Text().String() != "Größe." || len(r.Findings()) != 1 {
			t.Errorf("%q: %+v, %v", saved("Größe."), r, err)
		}
	}
	_, err := checker(Auto).Check(t.Context(), outboxOf(t, map[string]string{"review.md": "A secret: plum-Tr\x00ee-8841"}))
	testkit.Contains(t, fmt.Sprint(err), "holds the secret")
}
