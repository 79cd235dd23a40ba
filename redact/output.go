package redact

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fumehood/fumehood/redact/internal/rules"
)

// writeSpans writes the text up to settled, with a mask for each group of spans
// that begins there. A span's positions count from w.from.
func (w *Writer) writeSpans(spans []span, settled int) {
	slices.SortFunc(spans, func(a, b span) int {
		return cmp.Or(a.start-b.start, b.end-a.end, strings.Compare(a.name, b.name))
	})
	for len(spans) > 0 && w.from+spans[0].start < settled {
		size, end := 1, spans[0].end
		for ; size < len(spans) && spans[size].start <= end; size++ {
			end = max(end, spans[size].end)
		}
		w.mask(spans[:size], w.from+spans[0].start, w.from+end)
		spans = spans[size:]
	}
	w.pass(settled)
}

func (w *Writer) mask(group []span, start, end int) {
	if end <= w.emitted {
		return // it was seen with an earlier unit
	}
	if start >= w.emitted || !w.masked {
		w.pass(start)
		best := slices.MaxFunc(group, func(a, b span) int { return cmp.Or(int(a.rank-b.rank), (a.end-a.start)-(b.end-b.start)) })
		w.put("[REDACTED:" + label(best.name) + "]")
		if best.rank != byValue && best.rank != tolerated && (best.name != rules.PrivateKey || !w.keyFound) {
			w.report(best.name, false)
		}
		w.keyFound = w.keyFound || best.name == rules.PrivateKey
	}
	w.reportKnown(group)
	w.consume(end)
	w.masked = true
}

// reportKnown reports each known secret once, since any of them may decide a run.
func (w *Writer) reportKnown(spans []span) {
	var names []string
	for _, s := range spans {
		if s.rank == byValue && w.from+s.end > w.emitted && !slices.Contains(names, s.name) {
			names = append(names, s.name)
			w.report(s.name, true)
		}
	}
}

// withhold replaces the text up to end, whose scan did not finish.
func (w *Writer) withhold(spans []span, end int) {
	w.put(withheldNotice)
	w.report(Unscanned, false)
	w.reportKnown(spans)
	w.consume(max(end, w.emitted))
	if w.masked = w.buf[end-1] != '\n'; !w.masked {
		w.put("\n")
	}
}

// pass writes the text up to end as it is.
func (w *Writer) pass(end int) {
	if end > w.emitted {
		w.passed, w.masked = w.passed+end-w.emitted, false
		w.consume(end)
	}
}

// put writes a text of our own.
func (w *Writer) put(text string) {
	w.out, w.passed = append(append(w.out, w.buf[w.emitted-w.passed:w.emitted]...), text...), 0
}

// output takes what is to be written. Text without a mask is not copied.
func (w *Writer) output() []byte {
	out := w.buf[w.emitted-w.passed : w.emitted]
	if len(w.out) > 0 {
		w.put("")
		out = w.out
	}
	w.out, w.passed = w.out[:0], 0
	return out
}

func (w *Writer) consume(end int) {
	text := w.buf[w.emitted:end]
	if w.emitted = end; len(w.reports) == 0 {
		return
	}
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		w.place.Line, w.place.Column = w.place.Line+bytes.Count(text, []byte("\n")), 1
		text = text[last+1:]
	}
	for _, b := range text {
		if utf8.RuneStart(b) {
			w.place.Column++
		}
	}
}

func (w *Writer) report(rule string, known bool) {
	for _, report := range w.reports {
		report(Finding{Rule: rule, Known: known, Line: w.place.Line, Column: w.place.Column})
	}
}
