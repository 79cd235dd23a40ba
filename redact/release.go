package redact

import (
	"bytes"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/redact/internal/decode"
	"github.com/fumehood/fumehood/redact/internal/pattern"
)

const (
	// maxOpening is how far from the end of a text a secret is looked for whose keyword is still to come.
	maxOpening = 256
	// maxTrims bounds the escapes that are taken off the end of a text, one inside another.
	maxTrims = 8
	// minClue is how much of a known secret counts after what ends a word for the eye.
	minClue = 4

	unfinishedName = "unfinished"
)

// Release writes as much of an unfinished line as cannot be the start of a
// secret, so that a prompt or a progress bar shows. Call it when the input
// pauses. What it writes is still scanned with the rest of its line.
func (w *Writer) Release() error {
	if w.err != nil || w.emitted == len(w.buf) || w.carriesOn() ||
		w.gathered > w.scanned && decode.MayContinue(w.buf[w.scanned:w.gathered], w.buf[w.gathered:]) {
		return w.err
	}
	s := w.scanner()
	defer scanners.Put(s)
	text := w.buf[w.from:]
	if held := s.heldFrom(text); s.scanWhole(text) && !s.key.open {
		// A mask may yet grow, or take another's name.
		slices.SortFunc(s.spans, func(a, b span) int { return b.end - a.end })
		for _, found := range s.spans {
			if found.end >= held {
				held = min(held, found.start)
			}
		}
		w.writeSpans(s.spans, w.from+held)
		w.flush()
	}
	return w.err
}

// Interrupt is Close for an input that was cut short. If that ends in what
// looks like the first part of a secret, the part is masked.
func (w *Writer) Interrupt() error {
	if w.err != nil || w.emitted == len(w.buf) {
		return w.Close()
	}
	s := w.scanner()
	defer scanners.Put(s)
	text := w.buf[w.from:]
	if text[len(text)-1] != '\n' && s.scanWhole(text) {
		start := s.begun(text, minSecret)
		isMasked := slices.ContainsFunc(s.spans, func(found span) bool { return found.start <= start && found.end == len(text) })
		if len(text)-start >= minSecret && !isMasked {
			w.buf = append(w.buf[:max(w.from+start, w.emitted, w.gathered)], "[REDACTED:"+unfinishedName+"]"...)
		}
	}
	return w.Close()
}

func (s *scanner) scanWhole(text []byte) (finished bool) {
	s.hits = s.set.Find(text, s.hits[:0])
	return s.scan(text, s.hits, 0, false)
}

// eachView calls visit with the text that was scanned and each decoding of it,
// and returns the earliest place in the text that a result stands for.
func (s *scanner) eachView(text []byte, visit func(view []byte) int) int {
	first, views := len(text), s.depth
	for s.depth = 0; ; s.depth++ {
		if at := visit(text); at < len(text) {
			first = min(first, s.source(at))
		}
		if s.depth == views {
			return first
		}
		text = s.views[s.depth].Text
	}
}

// heldFrom returns where the first secret could begin that more text would complete.
func (s *scanner) heldFrom(text []byte) int {
	held := len(text)
	// A secret can go on after a colour code, or in an escape that is not yet whole.
	for range maxTrims {
		holdFrom := func(at int) {
			if at < len(text) {
				held = min(held, at)
			}
		}
		if !s.scanWhole(text) {
			return 0
		}
		// Without this, no progress bar would show its figure.
		visible := decode.TrimInvisible(text)
		if slices.Contains(text[visible:], '\r') || endsInPercentage(text[:visible]) {
			holdFrom(s.begun(text, minClue))
			if text = bytes.TrimSuffix(text[:visible], []byte("%")); s.scanWhole(text) {
				holdFrom(s.begun(text, minClue))
			}
			return held
		}
		holdFrom(s.begun(text, 1))
		end := s.eachView(text, decode.OpenEscape)
		if holdFrom(end); min(end, visible) == len(text) {
			holdFrom(s.eachView(text, s.mayBegin))
			return held
		}
		text = text[:min(end, visible)]
	}
	return 0
}

func endsInPercentage(text []byte) bool {
	number, ok := strings.CutSuffix(string(text[max(0, len(text)-len(" 100%")):]), "%")
	before := strings.TrimRight(number, "0123456789")
	return ok && len(before) < len(number) && len(number)-len(before) <= 3 && (before == "" || !pattern.IsWord(before[len(before)-1]))
}

// begun returns where a secret has begun at the end of the text that was
// scanned: after its rule's keyword, or with at least so much of a known one.
func (s *scanner) begun(text []byte, least int) int {
	afterKeyword := s.undecided
	if afterKeyword < len(text) && decode.IsFiller(text[afterKeyword:]) {
		afterKeyword = len(text)
	}
	return min(afterKeyword, s.eachView(text, func(view []byte) int {
		first := len(view)
		for i := range s.keys {
			switch k := &s.keys[i]; {
			case k.kind == knownSecret:
				first = min(first, startOfPrefix(view, k.text, least))
			case k.kind == excerptGram && k.offset == 0:
				first = min(first, startOfExcerpt(view, k.original.text, max(least, 2))) // or any sign in a secret would be held
			}
		}
		return first
	}))
}

// startOfPrefix returns where the longest end of text begins that is a start of
// secret. If that has fewer than least bytes, it is the text's length.
func startOfPrefix(text []byte, secret string, least int) int {
	for start := max(0, len(text)-len(secret)); start <= len(text)-least; start++ {
		if text[start] == secret[0] && string(text[start:]) == secret[:len(text)-start] {
			return start
		}
	}
	return len(text)
}

// startOfExcerpt is startOfPrefix for any part of secret.
func startOfExcerpt(text []byte, secret string, least int) int {
	start := len(text)
	for from := len(text) - least; from >= 0 && strings.Contains(secret, string(text[from:])); from-- {
		start = from
	}
	return start
}

// mayBegin returns where a secret could begin that nothing has given away yet:
// in encoded text, or before its rule's keyword.
func (s *scanner) mayBegin(view []byte) int {
	first := decode.OpenRun(view)
	for _, rule := range s.rules {
		if rule.Generic || !rule.AppliesTo(s.path) {
			continue
		}
		s.machine.Budget = baseBudget + budgetPerByte*maxOpening
		for from, found := max(0, len(view)-maxOpening), true; found; {
			var match pattern.Match
			match, found = s.machine.Find(rule.Compiled().Pattern, view, from)
			from = max(match.SecretEnd, match.Start+1)
			if at := s.machine.UnfinishedSecret; at < first && !decode.IsFiller(view[at:]) {
				first = at
			}
		}
	}
	return first
}
