package redact

import "unicode/utf8"

// Text is a string that has passed a Redactor. Only this package makes one, so
// a function that takes a Text cannot be handed unscanned data. The zero value
// is the empty text.
type Text struct{ s string }

// String returns the redacted text.
func (t Text) String() string { return t.s }

// MarshalText makes a Text encode as a string.
func (t Text) MarshalText() ([]byte, error) { return []byte(t.s), nil }

// Cut returns the longest start of t that has at most limit bytes and does not
// end inside a character, and whether anything was cut off. Cutting comes after
// redacting, since half a secret is no longer recognised.
func (t Text) Cut(limit int) (head Text, cut bool) {
	if len(t.s) <= limit {
		return t, false
	}
	end := max(limit, 0)
	for back := 1; back < utf8.UTFMax && end > 0 && !utf8.RuneStart(t.s[end]); back++ {
		end--
	}
	return Text{t.s[:end]}, true
}

// Finding says where a secret was. It never holds the secret.
type Finding struct {
	Rule   string // the rule's id, or the name of a known secret
	Known  bool   // whether it is a known secret rather than a pattern's match
	Line   int    // counted from 1
	Column int    // in characters, counted from 1
}
