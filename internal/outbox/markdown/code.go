package markdown

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// GitHub's parser gives up on a delimiter of more than 80 backticks, and lets
// 255 close any longer fence. Ours stay well below both.
const maxBackticks = 64

// Code returns any text as one inline code span, with control and invisible
// characters spelled out. The empty text gives none.
func Code(text string) string { return codeSpan(spellOut(text, isInvisible)) }

// CodeInCell is Code for a cell of a table, and without the words of [Mark].
func CodeInCell(text string) string { return escapePipes(Code(withoutMark(text))) }

// escapePipes keeps a span in its cell. Parsers disagree about a backslash
// before the escape, so none is left there.
func escapePipes(span string) string {
	return strings.ReplaceAll(strings.ReplaceAll(span, `\|`, `\ |`), "|", `\|`)
}

func codeSpan(code string) string {
	if code == "" {
		return ""
	}
	// A direction control does not stop at the end of its span.
	code = spellOut(code, func(r rune) bool { return isControl(r) || r == '\n' || unicode.Is(unicode.Bidi_Control, r) })
	code, delimiter := delimit(code, 1)
	first, last := code[0], code[len(code)-1]
	if first == '`' || last == '`' || first == ' ' && last == ' ' && strings.Trim(code, " ") != "" {
		code = " " + code + " "
	}
	return delimiter + code + delimiter
}

// CodeBlock returns code in a fence that it cannot close.
func CodeBlock(language, code string) string {
	if !isPlainLanguage(language) {
		language = ""
	}
	if code != "" && !strings.HasSuffix(code, "\n") {
		code += "\n"
	}
	code, fence := delimit(spellOut(code, isControl), 3)
	return fence + language + "\n" + code + fence
}

// isPlainLanguage reports whether a fence's language only colours the code.
// GitHub draws some languages, with links and pictures.
func isPlainLanguage(name string) bool {
	drawn := []string{"math", "mermaid", "geojson", "topojson", "stl"}
	return len(name) <= 20 && !slices.ContainsFunc(drawn, func(d string) bool { return strings.Contains(strings.ToLower(name), d) }) &&
		!strings.ContainsFunc(name, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("+#._-", r) })
}

// delimit returns a run of backticks, of at least the given length, that is
// longer than any in code. Absurd runs in code are broken by spaces.
func delimit(code string, atLeast int) (_, delimiter string) {
	var out strings.Builder
	run, longest := 0, 0
	for _, c := range []byte(code) {
		if run++; c != '`' {
			run = 0
		} else if run == maxBackticks {
			out.WriteByte(' ')
			run = 1
		}
		out.WriteByte(c)
		longest = max(longest, run)
	}
	return out.String(), strings.Repeat("`", max(atLeast, longest+1))
}

// spellOut writes the characters that match as Go would escape them.
func spellOut(text string, match func(rune) bool) string {
	var out strings.Builder
	for _, r := range text {
		if match(r) {
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// isControl reports whether r could drive a terminal on which a review is
// printed, or begin a line for some readers and not for others.
func isControl(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r == '\u2028' || r == '\u2029'
}

func isInvisible(r rune) bool {
	return isControl(r) || r > unicode.MaxASCII &&
		unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func isAlphanumeric(r rune) bool {
	return r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// withoutInvisible drops what takes no room on the page, except the single
// joiners and selectors with which emoji and several scripts are spelled.
func withoutInvisible(text string) string {
	const nonJoiner, joiner, emojiStyle = '\u200c', '\u200d', '\ufe0f'
	var previous rune
	return strings.Map(func(r rune) rune {
		if isInvisible(r) {
			spelling := (r == nonJoiner || r == joiner || r == emojiStyle) && previous > unicode.MaxASCII && !isInvisible(previous)
			if !spelling && (r != joiner || previous != emojiStyle) {
				return -1
			}
		}
		previous = r
		return r
	}, text)
}
