package redact

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// A part is a piece of a value that is masked on its own.
type part struct {
	text   string
	whole  bool // it is made of other parts, and so has no excerpts of its own
	shared bool // as for an original
}

// secretParts takes a value apart. More of a declared one counts as secret.
func secretParts(value string, declared bool) []part {
	var parts []part
	if (strings.HasPrefix(value, "{") || strings.HasPrefix(value, "[")) && json.Valid([]byte(value)) {
		parts = secretFields("", json.RawMessage(value), declared)
		if !strings.Contains(value, "\n") && len(value) <= maxForm {
			parts = append(parts, part{text: value, whole: true})
		}
	}
	if len(parts) == 0 {
		parts = secretLines(value)
	}
	return slices.DeleteFunc(parts, func(p part) bool { return !isMaskable(p.text) })
}

func secretLines(value string) (parts []part) {
	shared := isComposite(value)
	if strings.HasPrefix(value, "-----") && !strings.Contains(value, "\n") { // a key whose line breaks were lost
		for word := range strings.FieldsSeq(strings.ReplaceAll(value, `\n`, " ")) {
			if len(word) >= 16 {
				parts = append(parts, part{text: word, shared: shared})
			}
		}
		return parts
	}
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		password := passwordIn(line)
		if !isPlain(password) {
			parts = append(parts, part{text: password})
		}
		parts = append(parts, part{text: line, shared: shared || password != ""})
	}
	if strings.Contains(value, "\n") && len(value) <= maxForm { // for the lines that are too short alone
		parts = append(parts, part{text: value, whole: true})
	}
	return parts
}

// passwordIn returns the password in a URL, or the value of a line such as NAME=value.
func passwordIn(line string) string {
	if password := urlPassword(line); password != "" {
		return password
	}
	at := strings.IndexAny(line, "=:")
	if at < 0 {
		return ""
	}
	name, value := strings.TrimPrefix(strings.TrimSpace(line[:at]), "export "), strings.Trim(line[at+1:], ` "'`)
	if isReadable(name) && isSecretName(name) && len(value) >= minRecognised && !isLocation(value) {
		return value
	}
	return urlPassword(value)
}

func urlPassword(value string) string {
	if u, err := url.Parse(value); err == nil && u.User != nil {
		password, _ := u.User.Password()
		return password
	}
	// A password is often put into a URL without its escapes.
	if scheme, rest, ok := strings.Cut(value, "://"); ok && isReadable(strings.ReplaceAll(scheme, "+", "")) && !strings.ContainsAny(rest, " \n") {
		if _, err := url.Parse(value); err != nil {
			_, password, _ := strings.Cut(rest[:max(strings.LastIndexByte(rest, '@'), 0)], ":")
			return password
		}
	}
	return ""
}

func isMaskable(value string) bool {
	const (
		common = "undefined password default enabled disabled localhost changeme example unknown secret"
		// Every unencrypted OpenSSH key of one type begins with the same line.
		openSSH = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU"
	)
	return len(value) >= minSecret && strings.Trim(value, value[:1]+"-") != "" && !isAmong(common, strings.ToLower(value)) &&
		(strings.Contains(value, "\n") || !strings.HasPrefix(value, "-----") && (!strings.HasPrefix(value, openSSH) || len(value) > 76))
}

func secretFields(name string, raw json.RawMessage, declared bool) (parts []part) {
	var (
		object map[string]json.RawMessage
		list   []json.RawMessage
		text   string
	)
	switch {
	case json.Unmarshal(raw, &object) == nil:
		for _, name := range slices.Sorted(maps.Keys(object)) {
			parts = append(parts, secretFields(name, object[name], declared)...)
		}
		return parts
	case json.Unmarshal(raw, &list) == nil:
		for _, value := range list {
			parts = append(parts, secretFields(name, value, declared)...)
		}
		return parts
	case json.Unmarshal(raw, &text) != nil:
		text = string(raw) // a number
	}
	if text = strings.TrimSpace(text); isSecretName("x_"+name) || urlPassword(text) != "" || declared && !describes(name, text) {
		return secretParts(text, declared)
	}
	return nil
}

// describes reports whether a field of a declared value only says whose
// credential it is, or where it is used. A name in capitals is a secret's own,
// as in a workflow's toJSON(secrets).
func describes(name, value string) bool {
	words := wordsOf(name)
	if name != "" && name == strings.ToUpper(name) {
		return false
	}
	const descriptive = "email domain account project database dbname engine server endpoint tenant role kty alg use crv kid n e x y expiration at"
	return isLocation(value) || isPlain(value) || len(words) > 0 && isAmong(aboutASecret+" "+descriptive, words[len(words)-1])
}
