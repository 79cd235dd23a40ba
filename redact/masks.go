package redact

import (
	"slices"
	"strings"
	"sync"
)

// Masks is a live view of a Redactor that also hides values which an untrusted
// program has named. They are masked in the same forms as known secrets, but
// are never a [Finding], and no other view of the Redactor learns of them.
type Masks struct{ *Redactor }

// added is the values of one Masks.
type added struct {
	mu      sync.Mutex
	forms   []form
	base    *matcher // what matcher was made from; nil once it is out of date
	matcher *matcher
}

// WithMasks returns a view of r that has no values of its own yet.
func (r *Redactor) WithMasks() Masks {
	return Masks{&Redactor{knowledge: r.knowledge, added: new(added)}}
}

// Add has the view mask value under name. The error is [ErrTooShort].
func (m Masks) Add(name, value string) error {
	parts := secretParts(strings.TrimSpace(value), false)
	if len(parts) == 0 {
		return ErrTooShort
	}
	m.added.mu.Lock()
	defer m.added.mu.Unlock()
	silent := &guess{tolerated: true}
	for _, part := range parts {
		for _, piece := range piecesOf(part.text) {
			for _, text := range slices.Compact(slices.Sorted(slices.Values(formsOf(piece)))) {
				m.added.forms = append(m.added.forms, form{name: label(name), text: text, guess: silent})
			}
		}
	}
	m.added.base = nil
	return nil
}

// over returns a matcher for all that base finds and for the added values. One
// scan for both keeps a mask of either from breaking up a secret of the other.
// The caller holds the lock on known, the forms that base was made from.
func (a *added) over(base *matcher, known []form) *matcher {
	if a == nil {
		return base
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.forms) == 0 {
		return base
	}
	if a.base != base {
		a.base, a.matcher = base, newMatcher(slices.Concat(known, a.forms), base.rules)
	}
	return a.matcher
}
