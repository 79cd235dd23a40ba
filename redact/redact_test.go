package redact

import "testing"

func TestKnownSecret(t *testing.T) {
	r := New()
	if err := r.AddSecret("PW", "plum-Tree-8841"); err != nil {
		t.Fatal(err)
	}
	if got := r.Sprintf("a plum-Tree-8841 b").String(); got != "a [REDACTED:PW] b" {
		t.Errorf("got %q", got)
	}
}
