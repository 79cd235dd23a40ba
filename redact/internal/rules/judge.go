package rules

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/redact/internal/literal"
	"github.com/fumehood/fumehood/redact/internal/pattern"
)

// An excuse is an allowlist that goes by the match. Those that go by the line
// or the path are ignored: whoever writes the text chooses these.
type excuse struct {
	patterns  []*pattern.Pattern
	onMatch   bool // rather than on the secret
	needsBoth bool // a pattern and a stop word
	stopWords []string
	stopSet   func() *literal.Set
}

func (r *Rule) excuses() (excuses []excuse) {
	for _, a := range r.allowlists() {
		all, byLine := a.needsAll(), a.RegexTarget == "line" && len(a.Regexes) > 0
		if all && (byLine || len(a.Paths)+len(a.Commits) > 0) {
			continue
		} else if byLine {
			a.Regexes = nil
		}
		e := excuse{onMatch: a.RegexTarget == "match", needsBoth: all && len(a.Regexes) > 0 && len(a.StopWords) > 0}
		for _, expression := range a.Regexes {
			e.patterns = append(e.patterns, r.file.pattern(expression))
		}
		if r.Generic || !r.builtin {
			for _, word := range a.StopWords {
				if len(word) >= literal.MinKey {
					e.stopWords = append(e.stopWords, strings.ToLower(word))
				}
			}
			e.stopSet = sync.OnceValue(func() *literal.Set { return literal.NewSet(e.stopWords) })
		}
		excuses = append(excuses, e)
	}
	return excuses
}

func (f *file) pattern(expression string) *pattern.Pattern {
	p, known := f.patterns.Load(expression)
	if !known {
		p, _ = f.patterns.LoadOrStore(expression, mustCompile(expression))
	}
	return p.(*pattern.Pattern)
}

// mustCompile compiles an allowlist's expression, for which ^ and $ must keep
// referring to the whole text.
func mustCompile(expression string) *pattern.Pattern {
	p, err := pattern.CompileForValue(expression)
	if err != nil {
		panic("redact: an allowlist that was checked does not compile: " + err.Error())
	}
	return p
}

// lookBack is how much of the text before a secret can bear on it.
const lookBack = 2048

// Accepts reports whether a match in text is a secret, and may find that the
// secret ends sooner. The work is charged to m; if that runs out, the answer is void.
func (r *Rule) Accepts(m *pattern.Machine, text []byte, match *pattern.Match) bool {
	secret := text[match.SecretStart:match.SecretEnd]
	m.Budget -= 2 * len(secret)
	if len(secret) == 0 || (r.Entropy > 0 && Entropy(secret) <= r.Entropy) || !r.fitsKind(m, text, match) {
		return false
	}
	before, secret := text[max(0, match.SecretStart-lookBack):match.SecretStart], text[match.SecretStart:match.SecretEnd]
	return !r.Waives(m, before, secret, text[match.SecretEnd:]) && !r.isExcused(m, text, *match)
}

// isExcused applies the rule's allowlists.
func (r *Rule) isExcused(m *pattern.Machine, text []byte, match pattern.Match) bool {
	start := match.Start
	for r.Generic && start > max(match.Start-50, 0) && isNameByte(text[start-1]) {
		start--
	}
	secret, whole := text[match.SecretStart:match.SecretEnd], text[start:match.End]
	drawn := r.Generic && looksRandom(secret)
	if drawn { // what a random value happens to contain is no excuse
		whole = text[start:match.SecretStart]
	}
	return slices.ContainsFunc(r.Compiled().excuses(), func(e excuse) bool {
		subject := secret
		if e.onMatch {
			subject = whole
		}
		if stops := !drawn && e.hasStopWord(secret); stops != e.needsBoth {
			return stops
		}
		return slices.ContainsFunc(e.patterns, func(p *pattern.Pattern) bool { return m.Contains(p, subject) })
	})
}

// fitsKind applies the test for the rule's kind.
func (r *Rule) fitsKind(m *pattern.Machine, text []byte, match *pattern.Match) bool {
	secret := text[match.SecretStart:match.SecretEnd]
	switch r.Kind {
	case byPrefix:
		prefix := slices.IndexFunc(r.Keywords, func(k string) bool { return literal.HasPrefixFold(secret, k) })
		return !isWords(secret[len(r.Keywords[prefix]):])
	case byService:
		return Randomness(secret) > 0 && !m.Contains(otherSetting(), text[match.Start:match.SecretStart])
	case byAssignment:
		return isAssignedSecret(m, text, match)
	case inURL:
		return isURLPassword(m, text, match)
	case asArgument:
		return isArgumentSecret(m, text[match.Start:match.SecretStart], secret)
	case asPassword:
		return (isDrawn(m, secret, true, likelyRandom) || isChosen(m, secret, true)) && !isPlaceholder(m, secret)
	case asRandom:
		return !isWords(secret)
	}
	return true
}

// otherSetting matches the name of a service's setting that is not its key.
var otherSetting = lazily(`(?:(?i:[_. -]id|uuid|sha\d*|commit|hash|digest|checksum|rev|revision|ref|version|name|path|file|dir|ur[il]|image|tag|org|project|model)|I[dD])s?\W*$`)

func (e excuse) hasStopWord(secret []byte) bool {
	return len(e.stopWords) > 0 && slices.ContainsFunc(e.stopSet().Find(secret, nil), func(hit literal.Hit) bool {
		return literal.HasPrefixFold(secret[hit.Pos:], e.stopWords[hit.Key])
	})
}

func isDigit(b byte) bool    { return b-'0' < 10 }
func isLetter(b byte) bool   { return (b|0x20)-'a' < 26 }
func isNameByte(b byte) bool { return isLetter(b) || isDigit(b) || b == '_' || b == '.' || b == '-' }

// looksRandom reports whether a value has a long stretch in which letters and
// digits alternate more than they do in any name.
func looksRandom(value []byte) bool {
	length, changes := 0, 0
	for i, b := range value {
		if !isLetter(b) && !isDigit(b) {
			length, changes = 0, 0
			continue
		}
		if length++; length > 1 && isDigit(b) != isDigit(value[i-1]) {
			changes++
		}
		if length >= 12 && changes >= 5 {
			return true
		}
	}
	return false
}

// Entropy is Shannon's, in bits for each byte.
func Entropy(value []byte) (bits float64) {
	var counts [256]int32
	for _, b := range value {
		counts[b]++
	}
	for _, b := range value {
		if share := float64(counts[b]) / float64(len(value)); share > 0 {
			bits -= share * math.Log2(share)
			counts[b] = 0
		}
	}
	// Gitleaks adds in random order, so at a rule's very threshold it may go either way.
	return bits + 1e-9
}
