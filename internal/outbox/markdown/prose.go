package markdown

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
)

// place is where inline content stands.
type place int

const (
	inParagraph place = iota
	inHeading
	inCell
)

// line builds the inline content of one block.
type line struct {
	out    []byte
	place  place
	links  Links
	inLink bool
	math   bool // there are dollar signs enough to delimit a formula
}

// prose writes a block's pieces.
func (w *writer) prose(pieces []piece, place place) string {
	if masked, changed := w.show(shownText(pieces)); changed {
		pieces = []piece{{text: masked}}
	}
	pieces = unmarked(w.pairTags(pieces))
	l := &line{place: place, links: w.links}
	dollars := 0
	for _, p := range pieces { // in Gitea, a formula may end inside code, and so undo it
		dollars += strings.Count(p.text, "$")
	}
	l.math = dollars > 1

	// Neighbouring words are judged together: what stood between them is gone.
	var pending strings.Builder
	for _, p := range pieces {
		if p.kind == words {
			pending.WriteString(p.text)
			continue
		}
		l.words(pending.String())
		pending.Reset()
		l.markup(p)
	}
	l.words(pending.String())
	return strings.TrimRight(string(l.out), " \t\n")
}

func (l *line) write(s string) { l.out = append(l.out, s...) }

// last returns the byte written last; a line feed at the start.
func (l *line) last() byte {
	if len(l.out) == 0 {
		return '\n'
	}
	return l.out[len(l.out)-1]
}

func (l *line) markup(p piece) {
	switch p.kind {
	case code:
		l.span(codeSpan(p.text))
	case address:
		l.address(p.text)
	case linkStart:
		if l.last() == '!' { // would make the link an image
			l.out = append(l.out[:len(l.out)-1], `\!`...)
		}
		l.write("[")
		l.inLink = true
	case linkEnd:
		l.write("](" + p.text + ")")
		l.inLink = false
	default:
		l.write(p.text)
	}
}

func (l *line) span(span string) {
	if l.last() == '`' && span != "" {
		l.write(" ") // or two delimiters would read as one
	}
	if l.place == inCell {
		span = escapePipes(span)
	}
	l.write(span)
}

// address writes a link if the text is one that may be live, and else code.
func (l *line) address(text string) {
	if live, ok := l.links.live(text); ok && !l.inLink {
		l.write("<" + live + ">")
	} else {
		l.span(Code(text))
	}
}

// words writes text, with each word that a forge would act on as an address.
func (l *line) words(text string) {
	text = withoutInvisible(text)
	inWord := func(c byte) bool { return ' ' < c && c < unicode.MaxASCII }
	written := 0
	for start, end := 0, 0; start < len(text); start = end + 1 {
		for end = start; end < len(text) && inWord(text[end]); {
			end++
		}
		word := text[start:end]
		if !isActive(text[:start], word) && (!l.math || !strings.Contains(word, "$")) {
			continue
		}
		core := strings.TrimLeft(word, `("'`)
		from := end - len(core)
		core = strings.TrimRight(core, `.,;:!?)"'`)
		l.escaped(text[written:from])
		l.address(core)
		written = from + len(core)
	}
	l.escaped(text[written:])
}

// escaped writes text so that none of it is markup.
func (l *line) escaped(text string) {
	for i, c := range []byte(text) {
		if c == '\n' && l.place != inParagraph {
			c = ' '
		}
		switch rest := text[i+1:]; {
		case l.last() == '\n' && (c == ' ' || c == '\t' || c == '\n'):
		case c == '\n':
			l.out = append(bytes.TrimRight(l.out, " \t"), c)
		case c == '`':
			l.write("&#96;") // so that every backtick in the output belongs to code
		case c == '<' && !strings.HasPrefix(rest, " "):
			l.write("&lt;")
		case c == '&' && beginsEntity(rest):
			l.write("&amp;")
		case (c == '(' || c == '[') && l.isMarkup(c, rest): // after a backslash, Forgejo reads a formula
			l.out = fmt.Appendf(l.out, "&#%d;", c)
		case l.isMarkup(c, rest):
			l.out = append(l.out, '\\', c)
		default:
			l.out = append(l.out, c)
		}
	}
}

// isMarkup reports whether c, written next and followed by rest, could mean
// something. It spares the common harmless cases, such as snake_case and
// [a mask], because the source is also read as it is.
func (l *line) isMarkup(c byte, rest string) bool {
	before, after := rune(l.last()), rune(0)
	if rest != "" {
		after = rune(rest[0])
	}
	switch c {
	case '\\':
		return !isAlphanumeric(after)
	case '*', '~':
		return before != ' ' || after != ' '
	case '_':
		return !isAlphanumeric(before) || !isAlphanumeric(after)
	case '[':
		next := strings.IndexAny(rest, "[]")
		return l.inLink || next < 0 || rest[next] == '['
	case ']':
		return l.inLink
	case '(':
		return before == ']'
	case ':':
		return before == ']' || before == '\n'
	case '|':
		return l.place == inCell || before == '\n'
	case '#':
		return before == '\n' && !unicode.IsDigit(after) || l.place == inHeading && strings.TrimSpace(rest) == ""
	case '{': // Gitea takes a heading's attributes from braces
		return l.place == inHeading
	case '>', '-', '+', '=':
		return before == '\n' && l.place == inParagraph
	case '.', ')':
		return l.place == inParagraph && after <= ' ' && l.onlyDigitsInLine()
	}
	return false
}

func (l *line) onlyDigitsInLine() bool {
	rest := bytes.TrimRight(l.out, "0123456789")
	return len(rest) < len(l.out) && (len(rest) == 0 || rest[len(rest)-1] == '\n')
}

// beginsEntity reports whether text would complete an entity after "&".
func beginsEntity(text string) bool {
	name := strings.TrimPrefix(text, "#")
	rest := strings.TrimLeftFunc(name, isAlphanumeric)
	return len(rest) < len(name) && strings.HasPrefix(rest, ";")
}
