package rules

import (
	"bytes"
	"slices"

	"github.com/fumehood/fumehood/redact/internal/pattern"
)

var (
	// harmlessName matches what stands before a value that only looks like a key.
	harmlessName = lazily(`(?i)(?:` +
		`(?:cache|restore|idempotency|partition|sort|dedup(?:lication)?)[\w .-]{0,24}keys?|` +
		`(?:page|pagination|continuation|next|cursor|sync)[_-]?token|` +
		`(?:commit|sha(?:1|256|512)?|revision|digest|checksum|fingerprint)|` +
		`public key|` +
		` h1` + // go.sum
		`)["']?[ \t]*[:=][ \t"']*$`)
	// harmlessValue matches cache keys, and the versions in a list of dependencies.
	harmlessValue = lazily(`^(?:(?:Linux|macOS|Windows|setup-[a-z]+|node-cache)-|v?\d+\.\d+\.\d+(?:[-=.][\w.=-]*)?$)`)
	endsInMask    = lazily(`\[REDACTED:[^\]\s]+\]["']?$`)
	commitID      = lazily(`^(?:[0-9a-f]{7,12}|[0-9a-f]{40}|[0-9a-f]{64})(?:\.\.\.?[0-9a-f]+|\.)?$`)
	branchName    = lazily(`^(?:fix|feat|feature|add|update|remove|rotate|refactor)-`)
	aboutCommits  = lazily(`(?i)\b(?:merg(?:e|ed|ing)|commit|branch|rebas|cherry|revert|(?-i:HEAD\b)|refs/|origin/|(?:feat|feature|fix|chore|bugfix|hotfix)[/-])`)
)

// Waives reports whether a match is among the deliberate exceptions to
// gitleaks' rules that docs/redaction.md lists.
func (r *Rule) Waives(m *pattern.Machine, before, secret, after []byte) bool {
	switch {
	case bytes.Contains(secret, []byte("[REDACTED:")) && m.Contains(endsInMask(), secret):
		return true
	case !r.builtin:
		return false
	case r.ID == curlUser:
		return !isCurlUser(before, secret)
	case r.ID == vaultToken:
		return Randomness(secret) < likelyRandom
	case r.Vague && (m.Contains(harmlessValue(), secret) || m.Contains(harmlessName(), before[max(0, len(before)-48):])):
		return true
	case r.Kind == byName || r.Vague:
		a := assignmentBefore(before)
		return a.isCommit(m, secret) || (r.Kind == byName && a.isCode(m, secret, after))
	}
	return r.IsChance(before, secret, after)
}

// IsChance reports whether a token is a stretch of base64 that happens to begin as the rule's do.
func (r *Rule) IsChance(before, secret, after []byte) bool {
	return r.builtin && r.Kind != byName && !r.Vague && r.hasShortPrefix(secret) && isAmidBase64(before, secret, after)
}

// isCommit reports whether a value is the id of a commit that follows the name of a branch.
func (a assignment) isCommit(m *pattern.Machine, value []byte) bool {
	if a.quoted || a.tight || !m.Contains(commitID(), value) {
		return false
	}
	return string(a.operator) == "," || m.Contains(aboutCommits(), slices.Concat(a.lead, a.name)) && (promiseOf(a.name) < aKey || m.Contains(branchName(), a.name) || bytes.HasSuffix(a.lead, []byte("/")))
}

// isCode reports whether a value is a name, a call or a member. In quotes, words
// are a secret only where the name says that they are one.
func (a assignment) isCode(m *pattern.Machine, value, after []byte) bool {
	isCalled := len(after) > 0 && (after[0] == '(' || after[0] == '[')
	switch bits := Randomness(value); {
	case count(value, isDigit) >= manyDigits:
		return false
	case bits < -4 && m.Contains(aboutItself(), value):
		return true
	case a.quoted || a.tight && count(a.name, isLower) == 0:
		return bits < -4 && (promiseOf(a.name) < aKey || string(a.operator) == ",")
	case isCalled || bytes.IndexByte(value, '.') > 0 || bytes.IndexByte(value, '_') >= 0 || string(a.operator) == ",":
		return bits < surelyRandom && (bits < likelyRandom || !m.Contains(digitAmidLetters(), value))
	default:
		return bits < -4
	}
}

// hasShortPrefix reports whether a secret is marked by so few digits of base64
// that a large file has them by chance.
func (r *Rule) hasShortPrefix(secret []byte) bool {
	const short = 5
	return slices.ContainsFunc(r.Keywords, func(k string) bool {
		return len(k) <= short && count([]byte(k), isBase64) == len(k) && len(secret) >= len(k) && bytes.EqualFold(secret[:len(k)], []byte(k))
	})
}

// isAmidBase64 reports whether a match is a stretch of some longer base64. What
// that encodes is scanned as well.
func isAmidBase64(before, secret, after []byte) bool {
	const (
		reach = 160
		least = 20 // digits beside the match
	)
	if bytes.Contains(secret[min(4, len(secret)):], []byte("AAAA")) { // three zero bytes, which no random token has
		return true
	}
	if count(secret, isBase64) < len(secret) {
		return false
	}
	around := slices.Concat(base64Before(before[max(0, len(before)-reach):]), base64After(after[:min(len(after), reach)]))
	// A line above that begins as the match's own line does is another token of a list.
	isListed := bytes.HasPrefix(around, secret[:4]) && (len(before) == 0 || !isBase64(before[len(before)-1]))
	return len(around) >= least && count(around, isUpper) > len(around)/4 && !isListed || bytes.Contains(around, []byte("AAAA"))
}

// base64Before returns the digits that end text, and if they begin a line, the
// line above as far as that is wrapped base64.
func base64Before(text []byte) []byte {
	const wrapped = 60
	lastRun := func(text []byte) []byte {
		start := len(text)
		for start > 0 && isBase64(text[start-1]) {
			start--
		}
		return text[start:]
	}
	run := lastRun(text)
	rest, ok := bytes.CutSuffix(bytes.TrimRight(text[:len(text)-len(run)], " \t"), []byte("\n"))
	if above := lastRun(bytes.TrimSuffix(rest, []byte("\r"))); ok && len(above) >= wrapped {
		return slices.Concat(above, run)
	}
	return run
}

func base64After(text []byte) []byte {
	end := 0
	for end < len(text) && isBase64(text[end]) {
		end++
	}
	return text[:end]
}

func isBase64(b byte) bool { return isAlphanumeric(b) || b == '+' || b == '/' }
