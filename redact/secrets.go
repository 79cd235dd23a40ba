package redact

import (
	"errors"
	"strings"
	"unicode"
)

// ErrTooShort reports a secret so short or common that masking it would wreck a log.
var ErrTooShort = errors.New("the value is too short or too common to mask")

const (
	minSecret     = 6 // bytes, of one that was declared
	minRecognised = 8 // of one that was only recognised by its name
)

// AddSecret makes value a known secret, masked under name. So are each of its
// lines, its secret parts if it is JSON or a URL, and its longer excerpts.
func (r *Redactor) AddSecret(name, value string) error { return r.add(name, value, false) }

func (r *Redactor) add(name, value string, guessed bool) error {
	parts := secretParts(strings.TrimSpace(value), !guessed)
	if len(parts) == 0 {
		return ErrTooShort
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	formOf := func(piece string, o *original) form {
		f := form{name: label(name), text: piece, original: o}
		if guessed {
			f.guess = &guess{value: value, piece: piece, original: o}
		}
		return f
	}
	for _, part := range parts {
		for _, piece := range piecesOf(part.text) {
			f := formOf(piece, nil)
			for _, f.text = range formsOf(piece) {
				r.addForm(f)
			}
		}
		if !part.whole && len(part.text) > minExcerpt {
			r.addForm(formOf(part.text, newOriginal(part.text, part.shared)))
		}
	}
	return nil
}

// addForm adds f, or makes certain what was a guess. The caller holds r.mu.
func (r *Redactor) addForm(f form) {
	id := f.text
	if f.original != nil {
		id = "\x00" + id
	}
	switch i, seen := r.seen[id]; {
	case !seen:
		r.seen[id], r.forms = len(r.forms), append(r.forms, f)
	case f.guess == nil && r.forms[i].guess != nil:
		r.forms[i].guess = nil
	default:
		return
	}
	clear(r.matchers)
}

// label keeps a name from breaking out of its mask.
func label(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-.", r) {
			return r
		}
		return '-'
	}, name)
}
