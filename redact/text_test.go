package redact

import "testing"

func TestNoTextIsMadeWithoutAMatch(t *testing.T) {
	token, view := "ghp_"+random(seeded(), 36), New().KnownOnly()
	redacted, _ := view.Redact(token)
	var streamed Text
	w := view.NewTextWriter(func(text Text) error { streamed = text; return nil })
	_, _ = w.Write([]byte(token))
	_ = w.Close()
	knows := knowing(t, "plum-Tree-8841").KnownOnly()
	for i, text := range []Text{view.Sprintf("%s", token), redacted, streamed, knows.Sprintf("%s", token)} {
		if text.String() != "[REDACTED:github-pat]" {
			t.Errorf("text %d is %s", i, text)
		}
	}
	if text, found := knows.Redact(token); text.String() != token || len(found) > 0 {
		t.Errorf("a view that knows a secret applied a rule: %s, %v", text, found)
	}
}
