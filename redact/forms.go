package redact

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/fumehood/fumehood/redact/internal/decode"
)

// A form is a text that gives a known secret away.
type form struct {
	name, text string
	guess      *guess    // nil if the secret was declared
	original   *original // set if the form stands for the excerpts of text
}

// maxForm bounds the bytes of a secret in one form. A longer one is cut up, so
// that each piece fits the overlap of a long line however it is encoded.
const maxForm = 256

func piecesOf(secret string) (pieces []string) {
	for start := 0; start < len(secret); start += maxForm {
		end := min(start+maxForm, len(secret))
		pieces = append(pieces, secret[max(end-maxForm, 0):end])
	}
	return pieces
}

// formsOf lists the forms of a piece that the scanner's decoding would not
// turn back into it: those too short or too binary to be told from other text,
// and those that cannot be undone.
func formsOf(piece string) []string {
	forms := slices.Concat(quotings(piece), encodings([]byte(piece)))
	return slices.DeleteFunc(forms, func(form string) bool { return len(form) < minSecret })
}

func quotings(secret string) []string {
	forms := []string{secret}
	for _, pair := range [][2]string{
		{" ", "+"}, {"'", `'\''`}, {"'", `'"'"'`}, {"'", "''"}, {`"`, `""`}, {"$", "$$"}, {"%", "%%"}, {"\n", "\r\n"},
	} {
		forms = append(forms, strings.ReplaceAll(secret, pair[0], pair[1]))
	}
	// The scanner undoes all escapes at once, also what only looks like one in the secret.
	var (
		view  decode.View
		marks decode.Marks
	)
	for _, form := range slices.Compact(slices.Sorted(slices.Values(forms))) {
		for marks.Survey([]byte(form)); view.Unescape([]byte(form), &marks); marks.Survey([]byte(form)) {
			form = string(view.Text)
			forms = append(forms, form)
		}
	}
	if len(secret) != len([]rune(secret)) { // ASCII in UTF-16 needs no form: NUL is invisible
		var little, big []byte
		for _, unit := range utf16.Encode([]rune(secret)) {
			little, big = append(little, byte(unit), byte(unit>>8)), append(big, byte(unit>>8), byte(unit))
		}
		forms = append(forms, string(little), string(big))
	}
	return forms
}

func encodings(secret []byte) []string {
	spaced, decimal := fmt.Sprintf("% x", secret), strings.Trim(fmt.Sprintf("%d", secret), "[]")
	forms := []string{decimal, strings.ReplaceAll(decimal, " ", ", "), strings.ReplaceAll(decimal, " ", ",")}
	for _, digits := range []string{hex.EncodeToString(secret), spaced, strings.ReplaceAll(spaced, " ", ":")} {
		forms = append(forms, digits, strings.ToUpper(digits))
	}
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for shift := range 3 {
			// Keep the digits that depend on the secret alone.
			digits := alphabet.EncodeToString(append(make([]byte, shift), secret...))
			forms = append(forms, digits[(8*shift+5)/6:8*(shift+len(secret))/6])
		}
	}
	return forms
}
