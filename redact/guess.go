package redact

import (
	"errors"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A guess is a piece of a value that only a variable's name marks as secret.
type guess struct {
	value, piece string
	original     *original // set if the guess is about the excerpts of piece
	tolerated    bool
}

// AddEnviron adds the variables whose names mark them as secrets, and the
// passwords in any that hold a URL. It returns their names.
func (r *Redactor) AddEnviron(environ []string) (names []string) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if value = strings.TrimSpace(value); !isSecretName(name) || isLocation(value) || isIdentifier(name, value) || isSetting(name, value) {
			value = urlPassword(value)
		}
		if isLongEnough(name, value) && !isPlain(value) && r.add(name, value, true) == nil {
			names = append(names, name)
		}
	}
	return names
}

// Tolerate reads a text whose content is no secret, such as a trusted commit.
// What it holds of the values that [Redactor.AddEnviron] guessed is from then
// on masked without a finding, and unknown to [Redactor.KnownOnly]. That never
// applies to a value that is given to [Redactor.AddSecret], before or after,
// or that a rule takes for a credential. It calls read, which passes the text
// to scan, only if there is a guess to look for.
func (r *Redactor) Tolerate(read func(scan func(io.Reader) error) error) error {
	guesses := r.openGuesses()
	if len(guesses) == 0 {
		return nil
	}
	// Of a value with several lines or fields, the text may hold only some.
	finder, found := New().KnownOnly(), map[string]bool{}
	for i, g := range guesses {
		if g.original != nil {
			finder.addForm(form{name: strconv.Itoa(i), text: g.piece, original: newOriginal(g.piece, false)})
			continue
		}
		for _, text := range formsOf(g.piece) {
			finder.addForm(form{name: strconv.Itoa(i), text: text})
		}
	}
	err := read(func(text io.Reader) error {
		w := finder.NewWriter(io.Discard, OnFinding(func(f Finding) { found[f.Rule] = true }))
		_, err := w.ReadFrom(text)
		return errors.Join(err, w.Close())
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, g := range guesses {
		g.tolerated = g.tolerated || found[strconv.Itoa(i)]
	}
	clear(r.matchers)
	return err
}

// openGuesses returns the guesses that might yet be tolerated.
func (r *Redactor) openGuesses() (guesses []*guess) {
	r.mu.Lock()
	for _, f := range r.forms {
		if f.guess != nil && !f.guess.tolerated && !slices.Contains(guesses, f.guess) {
			guesses = append(guesses, f.guess)
		}
	}
	rulesOnly := New()
	rulesOnly.extra = slices.Clone(r.extra)
	r.mu.Unlock()
	return slices.DeleteFunc(guesses, func(g *guess) bool {
		text := g.piece
		if password := urlPassword(text); password != "" { // a rule takes any such password
			text = password
		}
		_, matches := rulesOnly.Redact(text)
		return len(matches) > 0 || strings.Contains(g.value, "PRIVATE KEY")
	})
}

// isLongEnough holds a guess to more than a declared secret, unless it is a password that mixes its characters.
func isLongEnough(name, value string) bool {
	return len(value) >= minRecognised || strings.Contains(strings.ToLower(name), "pass") && !isReadable(value)
}

// aboutASecret are the words that end the name of something else.
const aboutASecret = `file path dir url uri id name names env type header helper command cmd user username ttl sock
	method mode backend provider expiry expires count limit length host port region scope issuer audience format version enabled`

func isAmong(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

// wordsOf splits a variable's name, and puts it in lower case.
func wordsOf(name string) []string {
	var spaced strings.Builder
	for i, r := range name {
		if unicode.IsUpper(r) && i > 0 && unicode.IsLower(rune(name[i-1])) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// IsSecretName reports whether [Redactor.AddEnviron] takes a name for a secret's.
func IsSecretName(name string) bool { return isSecretName(name) }

// isSecretName goes by the words of a name: GITHUB_TOKEN, but not TOKEN_FILE.
func isSecretName(name string) bool {
	words := wordsOf(name)
	if len(words) == 0 || isAmong(aboutASecret, words[len(words)-1]) {
		return false
	}
	for i, word := range words {
		switch {
		case word == "key" || word == "keys":
			if i > 0 && !isAmong("public pub cache comment idempotency sort partition primary config", words[i-1]) {
				return true
			}
		case word == "pwd" && i > 0 && words[i-1] != "old", isSecretWord(word):
			return true
		}
	}
	return false
}

func isSecretWord(word string) bool {
	return isAmong("pass pat auth creds credential credentials dsn webhook", word) ||
		slices.ContainsFunc([]string{"token", "secret", "password", "passwd", "passphrase", "apikey"}, func(ending string) bool {
			return strings.HasSuffix(word, ending)
		})
}

// namedByKey are things whose key is usually their name. That of some service's
// project is its credential, so the value has a say too.
const namedByKey = `project issue ticket epic space board team group org organization workspace repo repository component module
	plan build job pipeline artifact object bucket s state flag feature experiment segment environment env product
	translation locale label tag metric index row hash range foreign lookup lock queue topic concurrency map field`

// isReadable reports whether a value is made of words and short numbers, such
// as acme-corp_webshop-api or WEB-1234, and so was not drawn at random.
func isReadable(value string) bool {
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune("-_.:/, ", r) }) {
		letters := strings.TrimRight(word, "0123456789")
		capitals := len(letters) - len(strings.Join(strings.FieldsFunc(letters, unicode.IsUpper), ""))
		mixed := capitals < len(letters) && 3*capitals > len(letters)+2
		if len(word) > 20 || len(word)-len(letters) > 6 || mixed || strings.ContainsFunc(letters, func(r rune) bool { return !unicode.IsLetter(r) }) {
			return false
		}
	}
	return true
}

// isIdentifier reports whether a variable whose name ends in KEY names something.
func isIdentifier(name, value string) bool {
	words := wordsOf(name)
	last := len(words) - 1
	if last < 1 || !isAmong("key keys", words[last]) || slices.ContainsFunc(words, isSecretWord) {
		return false
	}
	return isAmong(namedByKey, words[last-1]) && isReadable(value)
}

// isLocation reports whether a value says where a secret is, rather than being one.
func isLocation(value string) bool {
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		return u.User == nil && u.RawQuery == "" && len(u.Path) < 24
	}
	first, _, nested := strings.Cut(strings.TrimPrefix(value, "/"), "/")
	return strings.HasPrefix(value, "./") || strings.HasPrefix(value, "~/") || (strings.HasPrefix(value, "/") && nested && len(first) < 16 && isLowerCase(first))
}
