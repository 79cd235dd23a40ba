package redact

import (
	"encoding/json"
	"errors"
	"net/url"
	"slices"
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
// lines and, if it is JSON or a URL, its secret parts.
func (r *Redactor) AddSecret(name, value string) error { return r.add(name, value, false) }

func (r *Redactor) add(name, value string, guessed bool) error {
	parts := secretParts(strings.TrimSpace(value))
	if len(parts) == 0 {
		return ErrTooShort
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, part := range parts {
		for _, piece := range piecesOf(part) {
			f := form{name: label(name)}
			if guessed {
				f.guess = &guess{value: value, piece: piece}
			}
			for _, f.text = range formsOf(piece) {
				r.addForm(f)
			}
		}
	}
	return nil
}

// addForm adds f, or makes certain what was a guess. The caller holds r.mu.
func (r *Redactor) addForm(f form) {
	switch i, seen := r.seen[f.text]; {
	case !seen:
		r.seen[f.text], r.forms = len(r.forms), append(r.forms, f)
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

// isPlainWord reports whether a value could be any word of a log, like the
// password "postgres" of a test database.
func isPlainWord(value string) bool {
	return len(value) < 16 && (strings.Trim(value, "abcdefghijklmnopqrstuvwxyz_.-") == "" || strings.Trim(value, "0123456789") == "")
}

func urlPassword(value string) string {
	if u, err := url.Parse(value); err == nil && u.User != nil {
		password, _ := u.User.Password()
		return password
	}
	return ""
}

func isMaskable(value string) bool {
	const (
		common = "undefined password default enabled disabled localhost changeme example unknown secret"
		// Every unencrypted OpenSSH key of one type begins with the same line.
		openSSH = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU"
	)
	return len(value) >= minSecret && strings.Trim(value, value[:1]+"-") != "" &&
		!slices.Contains(strings.Fields(common), strings.ToLower(value)) &&
		(strings.Contains(value, "\n") || !strings.HasPrefix(value, "-----") && (!strings.HasPrefix(value, openSSH) || len(value) > 76))
}

// secretParts returns the pieces of a value that are masked on their own.
func secretParts(value string) []string {
	var parts []string
	if strings.HasPrefix(value, "{") && json.Valid([]byte(value)) {
		parts = secretFields("", json.RawMessage(value))
		if !strings.Contains(value, "\n") && len(value) <= maxForm {
			parts = append(parts, value)
		}
	}
	if len(parts) == 0 {
		for line := range strings.Lines(value) {
			parts = append(parts, strings.TrimSpace(line))
		}
		if len(parts) > 1 && len(value) <= maxForm { // for the lines that are too short alone
			parts = append(parts, value)
		}
		if strings.HasPrefix(value, "-----") && len(parts) == 1 { // a key whose line breaks were lost
			parts = strings.Fields(strings.ReplaceAll(value, `\n`, " "))
			parts = slices.DeleteFunc(parts, func(word string) bool { return len(word) < 16 })
		}
		if password := urlPassword(value); !isPlainWord(password) {
			parts = append(parts, password)
		}
	}
	return slices.DeleteFunc(parts, func(part string) bool { return !isMaskable(part) })
}

func secretFields(name string, raw json.RawMessage) (parts []string) {
	var (
		object map[string]json.RawMessage
		list   []json.RawMessage
		text   string
	)
	switch {
	case json.Unmarshal(raw, &object) == nil:
		for name, value := range object {
			parts = append(parts, secretFields(name, value)...)
		}
	case json.Unmarshal(raw, &list) == nil:
		for _, value := range list {
			parts = append(parts, secretFields(name, value)...)
		}
	case json.Unmarshal(raw, &text) == nil && (isSecretName("x_"+name) || urlPassword(text) != ""):
		parts = secretParts(strings.TrimSpace(text))
	}
	return parts
}
