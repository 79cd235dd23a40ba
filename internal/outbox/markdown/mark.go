package markdown

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Mark stands before a finding whose proof held. Rewrite lets through neither
// its HTML nor its words.
const Mark = "<kbd>✔ Reproduced by Fumehood</kbd>"

const inPlaceOfMark = "[the reviewer's own claim]"

// claim matches the mark and its like, in a text of nothing but Latin letters.
var claim = sync.OnceValue(func() *regexp.Regexp {
	const verb = `(?:reproduced|verified|confirmed|proven|proved)`
	return regexp.MustCompile(verb + `byfumehood|fumehood(?:has)?` + verb)
})

// lookalikes pairs letters of other scripts, and digits, with the Latin ones that
// they pass for.
const lookalikes = "аaвbсcԁdеeһhнhмmоoрpуyіiѕsгrυuνvοoρpεeβbμmηhϲcϝfүyօoսuոnհh" +
	"ʙbᴄcᴅdᴇeꜰfʜhɪiᴍmɴnᴏoᴘpʀrᴜuᴠvʏyıi0oli1i"

// HasMark reports whether Rewrite would take the words of the mark out of code.
func HasMark(code string) bool { return withoutMark(code) != code }

// unmarked looks at all that a block will show, such as what is left of an image.
func unmarked(pieces []piece) []piece {
	var text strings.Builder
	for _, p := range pieces {
		if p.kind == words || p.kind == code || p.kind == address {
			text.WriteString(p.text)
		}
	}
	if plain := withoutMark(text.String()); plain != text.String() {
		return []piece{{text: plain}}
	}
	return pieces
}

// withoutMark replaces the words of the mark, however they are spaced or spelled.
func withoutMark(text string) string {
	var letters []byte
	var starts, ends []int // of each letter in text
	for i, char := range text {
		_, size := utf8.DecodeRuneInString(text[i:])
		plain := text[i : i+size]
		if char > unicode.MaxASCII {
			plain = norm.NFKD.String(plain)
		}
		for _, r := range plain {
			if latin, ok := asLatin(r); ok {
				letters, starts, ends = append(letters, latin), append(starts, i), append(ends, i+size)
			}
		}
	}
	if !strings.Contains(string(letters), "fumehood") {
		return text
	}
	var out strings.Builder
	done := 0
	for _, match := range claim().FindAllIndex(letters, -1) {
		out.WriteString(text[done:max(done, starts[match[0]])] + inPlaceOfMark)
		done = ends[match[1]-1]
	}
	return out.String() + text[done:]
}

// asLatin returns the small Latin letter that r looks like, or for any other
// letter a question mark.
func asLatin(r rune) (latin byte, isLetter bool) {
	if !unicode.IsLetter(r) && !unicode.IsDigit(r) || isInvisible(r) {
		return 0, false
	}
	if r == 'Υ' { // which looks like another letter than its small form
		return 'y', true
	}
	if r = unicode.ToLower(r); r > unicode.MaxASCII || strings.ContainsRune("01l", r) {
		if _, after, found := strings.Cut(lookalikes, string(r)); found {
			return after[0], true
		}
		return '?', true
	}
	return byte(r), true
}

// Verbatim is CodeBlock for code that a reader must be able to judge: invisible
// characters are spelled out.
func Verbatim(language, code string) string { return CodeBlock(language, spellOut(code, isInvisible)) }
