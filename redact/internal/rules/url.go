package rules

import (
	"bytes"

	"github.com/fumehood/fumehood/redact/internal/pattern"
)

var (
	// noPassword matches a placeholder, and the dummy that goes with a token as the user.
	noPassword = lazily(`(?i)^(?:\W+|x+|pass(?:word|wd)?|pwd|secret|token|redacted|x-oauth-(?:basic|token)|api_token)$`)
	port       = lazily(`^(?:\d{0,5}|[$%{<:\[][^/]*|port|PORT)/`)
)

// isURLPassword judges what lies between a colon and the last "@" of a URL. That
// is a password, or a port and a path, or a password, a host and a path.
func isURLPassword(m *pattern.Machine, text []byte, match *pattern.Match) bool {
	user, password := text[match.Start+len("://"):match.SecretStart-1], text[match.SecretStart:match.SecretEnd]
	if slash := bytes.IndexByte(password, '/'); slash >= 0 {
		if at := bytes.LastIndexByte(password[:slash], '@'); at >= 0 && (bytes.IndexByte(password[at:slash], '.') >= 0 || isWords(password[at:]) || m.Contains(hostName(), password[at:slash])) {
			password = password[:at]
		} else if password = password[:slash+bytes.IndexByte(text[match.SecretStart+slash:], '@')]; isPath(m, user, password) {
			return false
		}
	}
	match.SecretEnd = match.SecretStart + len(password)
	isTemplate := len(password) > 0 && bytes.IndexByte([]byte("$%{["), password[0]) >= 0 && (Randomness(password) < random || m.Contains(reference(), password))
	return len(password) >= 3 && !bytes.HasPrefix(user, []byte("[")) && !isTemplate && !m.Contains(noPassword(), password)
}

var hostName = lazily(`^@[a-z0-9_-]+(?::\d+)?$|^@[$%{\[]`)

// isPath reports whether what has a slash is no password, but follows a host.
func isPath(m *pattern.Machine, user, password []byte) bool {
	isHost := bytes.IndexByte(user, '.') >= 0 || string(user) == "localhost"
	if m.Contains(port(), password) {
		return isHost || Randomness(password) < surelyRandom
	}
	return isHost && Randomness(password) < likelyRandom
}
