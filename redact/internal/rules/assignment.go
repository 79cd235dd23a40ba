package rules

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/redact/internal/pattern"
)

// A value in quotes, or up to the next space. A quote or a backslash within the
// second kind is part of it, if a letter follows that makes no escape.
const (
	quotedValue = `"""([^"\n]{1,300})"|\x60([^\x60\n]{1,300})\x60|"([^"\\\n]{0,300}(?:\\.[^"\\\n]{0,300})*)"|'([^'\\\n]{0,300}(?:\\.[^'\\\n]{0,300})*)'`
	bareValue   = `([^\s"'\x60\\\x00-\x1f]{1,300}(?:(?:["'\x60]\w|\\[^\s"'\\nrtux])[^\s"'\x60\\\x00-\x1f]{0,300})*)`
	anyValue    = `(?:[bru@]?(?:` + quotedValue + `)|` + bareValue + `)`
)

// afterName is the rest of a name, and each way to give it a value.
const afterName = `[\w.-]{0,24}(?:` +
	`["']?\]?[ \t]{0,32}(?:(?:: ?)?(?:str|string|String|&str) ?=|:=|=>|\?=|<-|=|:|is:? )[ \t]{0,32}` + anyValue + // most languages
	`|["'](?:,[ \t]*"value":[ \t]*|,[ \t]{0,32}|[ \t]+value=)(?:` + quotedValue + `)` + // define('NAME', 'value'), and pairs
	`|\((?:` + quotedValue + `)\)` + // a setter
	`|(?:"| \w+="[^"\n]{0,160}"|</name><value)?>(?:<!\[CDATA\[)?([^\s<][^\n]{3,300}?)(?:\]\]>)?</` + // XML
	`|[ \t]{1,8}` + anyValue + // a flag, or a line of a configuration file
	`)`

// assignments find a value by its name. The keywords only lead to the name,
// which promiseOf then judges as a whole.
func assignments() []source {
	rule := func(id, keywords string) source {
		return source{ID: id, Kind: byAssignment, Keywords: strings.Fields(keywords), Regex: `(?i:` + alternatives(keywords) + `)` + afterName}
	}
	return []source{
		rule("password", `passw passphrase pwd _psw _pass .pass -pass "pass 'pass <pass $pass dbpass storepass keypass userpass requirepass _pw rootpw bindpw masterauth`),
		rule("generic-secret", `secret token _key -key apikey accesskey privatekey sharedkey masterkey appkey authkey ionkey ingkey ensekey .key _salt psk credential --auth`),
		{ // alone, these words are too common to be keywords
			ID: "password", Kind: byAssignment, Keywords: []string{"pass=", "pass =", "pass:", `pass":`, "pw=", "pw =", "pw:"},
			Regex: `(?:[Pp]ass(?:"?:| ?=)|PASS ?=|(?i:pw)(?::| ?=))[ \t]{0,8}` + anyValue,
		},
	}
}

func alternatives(list string) string { return strings.ReplaceAll(regexp.QuoteMeta(list), " ", "|") }

// A name's promise says how sure it makes it that the value is a secret.
type promise int

const (
	none      promise = iota
	perhaps           // only a value that is surely random
	aKey              // a random value
	aPassword         // also one that a person chose
)

const maxNameLen = 64

// An assignment is what stands before a value.
type assignment struct {
	name     []byte
	operator []byte // without spaces and quotes; empty if a space alone leads to the value
	quoted   bool
	tight    bool   // NAME=value
	lead     []byte // the line before the name
}

// assignmentBefore reads a name and an operator backwards from a value.
func assignmentBefore(before []byte) (a assignment) {
	end := len(before)
	if a.quoted = end > 0 && isQuote(before[end-1]); a.quoted && end > 2 && strings.IndexByte("bru@", before[end-2]) >= 0 && !isNameByte(before[end-3]) {
		end -= 2
	}
	start := end
	for start > 0 && end-start < maxNameLen && !isAlphanumeric(before[start-1]) && before[start-1] != '_' {
		start--
	}
	a.operator, a.tight = bytes.Trim(before[start:end], " \t\r\n\"'`]\\"), string(before[start:end]) == "="
	for end = start; start > 0 && end-start < maxNameLen && isNameByte(before[start-1]); {
		start--
	}
	a.name, a.lead = before[start:end], before[bytes.LastIndexByte(before[:start], '\n')+1:start]
	return a
}

// words appends the parts of an ASCII name, split at signs, digits and capitals, in lower case.
func words(all []string, name []byte) []string {
	start, lower := 0, strings.ToLower(string(name))
	for i := 0; i <= len(name); i++ {
		if i == len(name) || !isLetter(name[i]) || (i > 0 && isUpper(name[i]) && isLower(name[i-1])) {
			if start < i {
				all = append(all, lower[start:i])
			}
			if start = i; i < len(name) && !isLetter(name[i]) {
				start++
			}
		}
	}
	return all
}

func isAmong(list, word string) bool { return strings.Contains(list, " "+word+" ") }

const (
	// aboutASecret ends the name of something else.
	aboutASecret = " file path dir url uri id ids name names env type header helper command cmd user username ttl method mode provider" +
		" expiry expires count limit length len size format version field label prompt policy pattern regex re stdin ref arn prefix index hint "
	// secretKeys go before "key" in the name of a secret.
	secretKeys = " api access secret private priv auth app application master encryption signing sign license licence client account" +
		" shared preshared session service admin deploy consumer subscription validation decryption crypt hmac jwt nonce in server write "
	// plainTokens go before "token" in the name of something that gives no access.
	plainTokens = " page pagination continuation next cursor sync public cancellation idempotency key "
)

// promiseOf goes by the last word of a name that speaks of a secret.
func promiseOf(name []byte) promise {
	all := words(make([]string, 0, 8), name)
	for i, word := range slices.Backward(all) {
		previous := ""
		if i > 0 {
			previous = all[i-1]
		}
		switch p := promiseOfWord(previous, word); {
		case p == none:
		case i == len(all)-1:
			return p
		case isAmong(aboutASecret, all[len(all)-1]):
			return none
		default:
			return p - 1 // DB_PASSWORD_PROD, secret_key_base
		}
	}
	return none
}

func promiseOfWord(previous, word string) promise {
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
	}
	switch {
	case endsIn("password", "passwd", "passphrase", "dbpass", "storepass", "keypass", "requirepass", "rootpw", "bindpw", "masterauth"),
		slices.Contains([]string{"pass", "pwd", "psw", "pw"}, word) && isAmong(" db mysql redis smtp mail ftp ssh admin root user proxy auth become sudo ldap default ", previous):
		return aPassword
	case word == "pwd" && previous != "old":
		return aPassword
	case endsIn("secret", "token") && !isAmong(plainTokens, previous), slices.Contains([]string{"pass", "psw", "pw", "psk", "salt", "credential", "credentials"}, word),
		word == "key" && isAmong(secretKeys, previous), endsIn("key") && isAmong(secretKeys, strings.TrimSuffix(word, "key")):
		return aKey
	case previous == "" && (word == "auth" || word == "key"):
		return perhaps
	}
	return none
}

// setsByCall matches the calls whose two arguments are a name and its value.
var setsByCall = lazily(`(?i)(?:define|env|set\w*|put|header)\( ?["']$`)

// isAssignedSecret judges a value by the name that it is given to. It may shorten the match's secret.
func isAssignedSecret(m *pattern.Machine, text []byte, match *pattern.Match) bool {
	if match.SecretEnd-match.SecretStart < minPassword || match.SecretStart == match.Start {
		return false
	}
	a := assignmentIn(text, *match)
	promised := promiseOf(a.name)
	if promised == none || bytes.HasSuffix(a.lead, []byte("://")) { // the user in a URL
		return false
	}
	value := text[match.SecretStart:match.SecretEnd]
	if !a.quoted {
		value = withoutWhatFollows(m, value)
		match.SecretEnd = match.SecretStart + len(value)
	}
	if bytes.HasSuffix(value, []byte("/aws4_request")) { // a key's id, which has a rule of its own, and a date
		return false
	}
	isFlag := a.name[0] == '-'
	switch operator := string(a.operator); {
	case isFlag:
	case operator == "(":
		promised--
	case operator == "" && !a.quoted && len(bytes.TrimSpace(a.lead)) > 0: // a sentence
		if promised = min(promised-1, perhaps); len(value) > 0 && isCodePunctuation(value[0]) {
			return false
		}
	case operator == "", operator == "," && !m.Contains(setsByCall(), a.lead):
		promised--
	}
	return promised != none && len(value) >= minPassword && a.keeps(m, promised, value) && !isPlaceholder(m, value)
}

const (
	minPassword = 6
	minKey      = 8
)

func (a assignment) keeps(m *pattern.Machine, promised promise, value []byte) bool {
	// A shell has no expressions but those that begin with a dollar.
	literal := a.quoted || a.name[0] == '-' || (a.tight && count(a.name, isLower) == 0 && !bytes.ContainsAny(value, ".(["))
	switch promised {
	case aPassword:
		if literal {
			return isDrawn(m, value, true, likelyRandom) && !isSentence(value) || isChosen(m, value, true)
		}
		return isDrawn(m, value, false, likelyRandom) || isChosen(m, value, false)
	case aKey:
		return (len(value) >= 14 || len(value) >= minKey && Alphabet(value) > 36) && isDrawn(m, value, literal, likelyRandom) && !isSentence(value) && !isNumber(value)
	}
	return len(value) >= 16 && isDrawn(m, value, literal, surelyRandom) && !isSentence(value) && !isNumber(value)
}

func isSentence(value []byte) bool {
	spaces := bytes.Count(value, []byte(" "))
	return spaces > 0 && (8*spaces > len(value) || Randomness(value) < likelyRandom)
}

func isNumber(value []byte) bool {
	return count(value, isLetter) == 0 || len(value) <= 18 && bytes.HasPrefix(bytes.TrimPrefix(value, []byte("-")), []byte("0x"))
}

// assignmentIn reads a match of afterName, where more than an operator may lie between name and value.
func assignmentIn(text []byte, match pattern.Match) assignment {
	from := max(0, match.Start-2*maxNameLen)
	a := assignmentBefore(text[from:match.SecretStart])
	end := match.Start + 1
	for isNameByte(text[end]) && end < match.SecretStart {
		end++
	}
	if between := text[end:match.SecretStart]; bytes.IndexByte(between, '>') >= 0 && bytes.HasSuffix(text[:match.End], []byte("</")) || count(between, isLetter) > 1 {
		named := assignmentBefore(text[from:end])
		a.name, a.lead, a.operator = named.name, named.lead, []byte("=")
		if string(bytes.Trim(between, " :\"'")) == "is" {
			a.operator = nil
		}
		a.quoted = a.quoted || bytes.HasSuffix(text[:match.End], []byte("</"))
	}
	return a
}
