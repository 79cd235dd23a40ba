package redact

import (
	"bytes"

	"github.com/fumehood/fumehood/redact/internal/decode"
	"github.com/fumehood/fumehood/redact/internal/literal"
)

// markedLines are the lines of a survey that have something to decode. In a log
// that is mostly a colour code, and scanning each such line costs more than
// undoing the escapes of all and surveying the result.
type markedLines struct {
	lines []markedLine // and then one that starts at the text's end

	marks decode.Marks
	short []byte // the lines that may prove calm, joined
	ends  []int  // of each of lines in short, where the others are empty
	view  decode.View
	hits  []literal.Hit
}

type markedLine struct {
	start, end int
	calm       bool // a scan of this line alone finds nothing by decoding
}

// maxShortLine leaves out the lines that are likely to be scanned in any case.
const maxShortLine = 512

// find lists the marked lines of text, which ends in a line break.
func (l *markedLines) find(m *matcher, text []byte) {
	l.lines, l.short, l.ends = l.lines[:0], l.short[:0], l.ends[:0]
	l.marks.Survey(text)
	for end, mark := 0, l.marks.Next(text, 0); mark < len(text); mark = l.marks.Next(text, end) {
		start := end + lastLine(text[end:mark])
		end = mark + bytes.IndexByte(text[mark:], '\n') + 1
		line := markedLine{start, end, end-start <= maxShortLine && !decode.EndsWrapped(text[start:end])}
		if line.calm {
			l.short = append(l.short, text[start:end]...)
		}
		l.lines, l.ends = append(l.lines, line), append(l.ends, len(l.short))
	}
	if len(l.short) > 0 {
		l.surveyShort(m)
	}
	l.lines = append(l.lines, markedLine{start: len(text), end: len(text) + 1})
}

// surveyShort leaves a line calm if, without its escapes, it has no hit that
// matters and nothing more to decode.
func (l *markedLines) surveyShort(m *matcher) {
	text := l.short
	if l.marks.Survey(text); l.view.Unescape(text, &l.marks) {
		l.view.Follow(l.ends)
		text = l.view.Text
		l.marks.Survey(text)
	}
	l.hits = m.set.Find(text, l.hits[:0])
	hits, mark, start := l.hits, l.marks.Next(text, 0), 0
	for i, end := range l.ends {
		line := &l.lines[i]
		if mark < end {
			line.calm, mark = false, l.marks.Next(text, end)
		}
		for ; len(hits) > 0 && int(hits[0].Pos) < end; hits = hits[1:] {
			line.calm = line.calm && !m.mayMatter(&m.keys[hits[0].Key], text[start:end], int(hits[0].Pos)-start)
		}
		start = end
	}
}
