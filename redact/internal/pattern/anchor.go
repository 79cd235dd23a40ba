package pattern

import (
	"slices"
	"strings"
)

// Bounds on the search for anchors. Giving up costs only speed.
const (
	maxAnchorOffset = 100
	maxAnchorSteps  = 4000
	unknownByte     = "\x00"
)

// Anchors finds out whether every match of p holds one of keywords, which are
// in lower case, at a fixed distance from its start. If so, it returns each
// keyword's distances, and p need only be tried that far before a keyword.
func (p *Pattern) Anchors(keywords []string) (offsets [][]int, ok bool) {
	a := anchorSearch{keywords: keywords, offsets: make([][]int, len(keywords))}
	if !a.covers(p.start, "") {
		return nil, false
	}
	return a.offsets, true
}

type anchorSearch struct {
	keywords []string
	offsets  [][]int
	steps    int
}

// covers reports whether all matches that reach n after prefix hold a keyword.
func (a *anchorSearch) covers(n *node, prefix string) bool {
	for k, keyword := range a.keywords {
		if offset := strings.Index(prefix, keyword); offset >= 0 {
			if !slices.Contains(a.offsets[k], offset) {
				a.offsets[k] = append(a.offsets[k], offset)
			}
			return true
		}
	}
	if a.steps++; a.steps > maxAnchorSteps || len(prefix) > maxAnchorOffset {
		return false
	}
	switch n.op {
	case opAccept, opLoop:
		return false
	case opLiteral:
		text := []byte(n.text)
		for i, b := range text {
			text[i] = lower(b)
		}
		return a.covers(n.next, prefix+string(text))
	case opChoice:
		return !slices.ContainsFunc(n.branches, func(branch *node) bool { return !a.covers(branch, prefix) })
	case opRun:
		return a.coversRun(n, prefix)
	}
	return a.covers(n.next, prefix)
}

func (a *anchorSearch) coversRun(n *node, prefix string) bool {
	if n.max < 0 || n.max-n.min > 4 || !n.class.isNarrow() {
		return false
	}
	letters := n.class.letters()
	if n.max > 1 || len(letters) > 8 {
		letters = []string{unknownByte}
	}
	for count := n.min; count <= n.max; count++ {
		for _, letter := range letters {
			if !a.covers(n.next, prefix+strings.Repeat(letter, count)) {
				return false
			}
		}
	}
	return true
}

// isNarrow reports whether c holds only ASCII, apart from the long s and the
// Kelvin sign, which (?i) brings in and no token has.
func (c *class) isNarrow() bool {
	return !slices.ContainsFunc(c.wide, func(r rune) bool { return r != '\u017f' && r != '\u212a' })
}

// letters returns the ASCII members of c, in lower case.
func (c *class) letters() []string {
	var letters []string
	for b, member := range c.ascii {
		if letter := string(rune(lower(byte(b)))); member && !slices.Contains(letters, letter) {
			letters = append(letters, letter)
		}
	}
	return letters
}
