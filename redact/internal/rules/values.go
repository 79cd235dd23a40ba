package rules

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/redact/internal/pattern"
)

// lazily compiles an expression for a value on its first use.
func lazily(expression string) func() *pattern.Pattern {
	return sync.OnceValue(func() *pattern.Pattern { return mustCompile(expression) })
}

// How many bits of Randomness make a value a secret.
const (
	likelyRandom = 2  // where only a secret can stand
	random       = 6  // where a name can stand too
	surelyRandom = 12 // where it looks like code, or little speaks for a secret
)

// reference matches what stands for a secret: a variable, a template, a format
// verb, a path or an address.
var reference = lazily(`^(?:\$[A-Z_][A-Z0-9_]*$|\$[a-z_]+\d?$|\$(?:env:|\d$|[({])|%(?:[\w.]+%$|\(\w+\)|[-+#.\d]*[a-z]\W*$)|` +
	`\{[\w.:!\[\]'"()-]*\}\W*$|<[\w ./|:-]+>\W*$|\[[A-Za-z _-]+\]\W*$|@[A-Z_]+@$|(?:~|\.\.?|[A-Z]:)[/\\][\w./\\ -]*$|/[a-z]+/[\w./-]*$|[a-z][a-z0-9+]*://|arn:|[+.,] ?[\w$].*[+.,]$|ENC[\[(])|` +
	`^[\w .:/=-]*(?:\$\{[\w.]+[:}]|\{\{[ .$]|\{\{\w+\}\}|#\{\w+[}.\[]|<%=|\$\([a-z]+[ )])|\*\*\*|\.\.\.|[xX]{6}|EXAMPLEKEY$|\\(?:x1b|033|e)\[|abcdefghijklmnop|ABCDEFGHIJKLMNOP`)

// aboutItself matches the words of a label or a sample, as in "your-password-1".
var aboutItself = lazily(`(?i)passw|passphrase|secret|token|example|sample|dummy|fake|change.?(?:me|it)|your|placeholder|redacted|(?-i:[a-z]Key)|` +
	`(?:^|[^a-z])(?:pass|pwd|key|test|foo|bar|none|null)(?:[^a-z]|$)`)

// expression matches how code begins: a name, and then its end, a member, a
// call, an index or an operator.
var expression = lazily(`^[-!*&@$:(\[\]{.]*[A-Za-z_][\w$]*(?:[?!)\]}>:*]*$|[?!]?\.[A-Za-z_#(\[]|[(\[{<,;)]|->|::|\|\||&&|\?\?|[!=]==?|\?[\w.!"']+:|[+|/][A-Za-z_$"'])`)

// numberedName matches the names with digits that code is full of.
var numberedName = lazily(`(?i)(?:int|float|bytes?|char|base|utf|sha|md|aes|crc|ipv|[biu])[_-]?(?:4|5|6|8|16|32|64|128|256|384|512)(?:\D|$)`)

// isPlaceholder reports whether a value stands where a secret would.
func isPlaceholder(m *pattern.Machine, value []byte) bool {
	return !slices.ContainsFunc(value, isAlphanumeric) || Entropy(value) < 1.5 || m.Contains(reference(), value) ||
		(Randomness(value) < random && m.Contains(aboutItself(), value))
}

// isDrawn reports whether a value is random enough to be a key. One that is not
// quoted may be code, and must then be beyond doubt.
func isDrawn(m *pattern.Machine, value []byte, quoted bool, least float64) bool {
	if len(value) < 10 && Alphabet(value) == 26 && count(value, isAlphanumeric) == len(value) {
		return false // too short to be told from a rare word
	}
	if quoted || !m.Contains(expression(), value) {
		return Randomness(value) > least && longestStretch(value) >= 4
	}
	if slices.ContainsFunc(value, isCodePunctuation) {
		// The digits of a name come at the end of a word.
		if least += 2; !m.Contains(digitAmidLetters(), value) {
			least = max(least, surelyRandom)
		}
	}
	return Randomness(value) > least && longestStretch(value) >= 5 && !bytes.Contains(value, []byte("()"))
}

var digitAmidLetters = lazily(`[A-Z][a-z]*\d+[a-z]|\d[A-Za-z]{1,3}\d|[a-z]\d+[A-Z]{2}|\d\W\d`)

// isChosen reports whether a value may be a password that a person chose:
// words with a number or an unusual sign, or several words in a row.
func isChosen(m *pattern.Machine, value []byte, quoted bool) bool {
	if bytes.ContainsAny(value, " \t") || slices.ContainsFunc(value, func(b byte) bool { return b >= 0x80 }) && !slices.ContainsFunc(value, isDigit) {
		return false // a message
	}
	digits := count(value, isDigit)
	if m.Contains(numberedName(), value) {
		digits = 0
	}
	if !quoted && m.Contains(expression(), value) {
		name := bytes.TrimRight(value, "!?*")
		return count(name, isAlphanumeric) == len(name) && (digits >= 2 || digits == 1 && len(name) >= 7)
	}
	return longestStretch(value) >= 3 && !bytes.ContainsAny(value, `\[{(`) &&
		(digits > 0 || bytes.ContainsAny(value, "!#%&^~@$") || bytes.Count(value, []byte("-")) >= 2 && count(value, isUpper) == 0)
}

// withoutWhatFollows cuts from a value that is not quoted what belongs to the
// text around it: the next parameter, a closing tag or bracket, a comma.
func withoutWhatFollows(m *pattern.Machine, value []byte) []byte {
	if next, ok := m.Find(nextField(), value, 1); ok {
		value = value[:next.Start]
	}
	for len(value) > 0 {
		last := value[len(value)-1]
		closer := strings.IndexByte(")]}", last)
		if last != ',' && last != ';' && last != '.' && (closer < 0 || bytes.IndexByte(value, "([{"[closer]) >= 0) {
			break
		}
		value = value[:len(value)-1]
	}
	return value
}

var nextField = lazily(`[&;,](?:amp;)?(?:[A-Z]?[a-z_.-]+(?:[A-Z][a-z]+)*|[A-Z_]+)=|;(?:User|Initial|Data|Integrated|Persist|Connection|Trusted)$|</\w+>|<br|\[REDACTED:`)

func count(value []byte, is func(byte) bool) (n int) {
	for _, b := range value {
		if is(b) {
			n++
		}
	}
	return n
}

// longestStretch is the most letters and digits in a row. Minified code and
// format strings have few.
func longestStretch(value []byte) (longest int) {
	length := 0
	for _, b := range value {
		if length++; !isAlphanumeric(b) {
			length = 0
		}
		longest = max(longest, length)
	}
	return longest
}

func isAlphanumeric(b byte) bool    { return isLetter(b) || isDigit(b) }
func isQuote(b byte) bool           { return b == '"' || b == '\'' || b == '`' }
func isCodePunctuation(b byte) bool { return strings.IndexByte("_.([{<>,;:|?", b) >= 0 }
