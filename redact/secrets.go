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
func (r *Redactor) AddSecret(name, value string) error {
	parts := secretParts(strings.TrimSpace(value))
	if len(parts) == 0 {
		return ErrTooShort
	}
	name = label(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, part := range parts {
		for _, text := range formsOf(part) {
			if !r.seen[text] {
				r.seen[text], r.forms = true, append(r.forms, form{name, text})
				clear(r.matchers)
			}
		}
	}
	return nil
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

// AddEnviron adds the variables whose names mark them as secrets, and the
// passwords in any that hold a URL. It returns their names.
func (r *Redactor) AddEnviron(environ []string) (names []string) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if value = strings.TrimSpace(value); !isSecretName(name) || isLocation(value) {
			value = urlPassword(value)
		}
		if len(value) >= minRecognised && !isPlainWord(value) && r.AddSecret(name, value) == nil {
			names = append(names, name)
		}
	}
	return names
}

// aboutASecret are the words that end the name of something else.
const aboutASecret = `file path dir url uri id name names env type header helper command cmd user username ttl sock
	method mode backend provider expiry expires count limit length host port region scope issuer audience format version enabled`

// isSecretName goes by the words of a name: GITHUB_TOKEN, but not TOKEN_FILE.
func isSecretName(name string) bool {
	var spaced strings.Builder
	for i, r := range name {
		if unicode.IsUpper(r) && i > 0 && unicode.IsLower(rune(name[i-1])) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
	}
	words := strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
	has := func(list string, word string) bool { return slices.Contains(strings.Fields(list), word) }
	if len(words) == 0 || has(aboutASecret, words[len(words)-1]) {
		return false
	}
	for i, word := range words {
		switch {
		case word == "key" || word == "keys":
			if i > 0 && !has("public pub cache comment idempotency sort partition primary config", words[i-1]) {
				return true
			}
		case has("pass pat auth creds credential credentials dsn webhook", word), word == "pwd" && i > 0 && words[i-1] != "old":
			return true
		}
		for _, ending := range []string{"token", "secret", "password", "passwd", "passphrase", "apikey"} {
			if strings.HasSuffix(word, ending) {
				return true
			}
		}
	}
	return false
}

// isLocation reports whether a value says where a secret is, rather than being one.
func isLocation(value string) bool {
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		return u.User == nil && u.RawQuery == "" && len(u.Path) < 24
	}
	first, _, nested := strings.Cut(strings.TrimPrefix(value, "/"), "/")
	return strings.HasPrefix(value, "./") || strings.HasPrefix(value, "~/") || (strings.HasPrefix(value, "/") && nested && isPlainWord(first))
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
