package pattern

import (
	"bytes"
	"math"
	"regexp/syntax"
	"unicode/utf8"
)

// Costs are in units of roughly one byte examined.
const (
	stepCost = 6
	maxDepth = 20000 // bounds the stack, which a loop over a group grows
)

// Nowhere is the position of what did not happen.
const Nowhere = math.MaxInt

// Match locates a match and its secret part.
type Match struct{ Start, End, SecretStart, SecretEnd int }

// Machine runs patterns by backtracking. It is not safe for concurrent use.
type Machine struct {
	// Budget is the work that is left. Once it is negative nothing matches, so
	// a caller must check it before trusting a failure.
	Budget int

	// After MatchAt or Find, Unfinished is where the earliest attempt that ran
	// into the end of the text began, and UnfinishedSecret where its secret did.
	Unfinished, UnfinishedSecret int

	pattern *Pattern
	text    []byte
	slots   []int
	depth   int
}

// MatchAt matches p at exactly pos.
func (m *Machine) MatchAt(p *Pattern, text []byte, pos int) (Match, bool) {
	m.begin(p, text)
	return m.attempt(pos)
}

// MayMatchAt is a quick test that is true wherever MatchAt could succeed.
func (p *Pattern) MayMatchAt(text []byte, pos int) bool {
	n := p.start
	return n.first.has(text[pos]) && (n.op != opAssert || holds(n.assert, text, pos))
}

// Find returns the first match of p that starts at or after pos.
func (m *Machine) Find(p *Pattern, text []byte, pos int) (Match, bool) {
	m.begin(p, text)
	n := p.start
	for ; pos < len(text) && m.Budget >= 0; pos++ {
		if !p.MayMatchAt(text, pos) {
			if n.assert == syntax.OpBeginText || n.assert == syntax.OpBeginLine {
				pos += max(bytes.IndexByte(text[pos:], '\n'), 0)
				if text[pos] != '\n' {
					break
				}
			}
			continue
		}
		if match, ok := m.attempt(pos); ok {
			return match, true
		}
		if n.op == opRun && n.max < 0 {
			// A later start within the same run would only try the same ends again.
			pos, _ = n.class.span(text, pos, -1)
		}
		if pos < len(text) && text[pos] >= utf8.RuneSelf {
			_, size := utf8.DecodeRune(text[pos:])
			pos += size - 1
		}
	}
	return Match{}, false
}

// Contains reports whether p matches anywhere in text.
func (m *Machine) Contains(p *Pattern, text []byte) bool {
	_, ok := m.Find(p, text, 0)
	return ok
}

func (m *Machine) begin(p *Pattern, text []byte) {
	m.pattern, m.text = p, text
	m.Unfinished, m.UnfinishedSecret = Nowhere, Nowhere
	m.slots = m.slots[:0]
	for range p.slots {
		m.slots = append(m.slots, -1)
	}
}

func (m *Machine) attempt(pos int) (Match, bool) {
	m.slots[0] = pos
	if !m.descend(m.pattern.start, pos) {
		return Match{}, false
	}
	group := m.secretGroup()
	return Match{pos, m.slots[1], m.slots[2*group], m.slots[2*group+1]}, true
}

// secretGroup returns the group that holds the secret so far.
func (m *Machine) secretGroup() int {
	switch group := m.pattern.secretGroup; group {
	case WholeMatch:
	case FirstGroup:
		for g := 1; g <= m.pattern.groups; g++ {
			if m.slots[2*g] >= 0 && m.slots[2*g] != m.slots[2*g+1] {
				return g
			}
		}
	default:
		return group
	}
	return 0
}

// starve notes that the attempt wanted to read past the end of the text.
func (m *Machine) starve() {
	m.Unfinished = min(m.Unfinished, m.slots[0])
	group := m.secretGroup()
	if group == 0 && m.pattern.secretGroup == FirstGroup && m.pattern.groups > 0 {
		return // no group has begun
	}
	if start := m.slots[2*group]; start >= 0 && start < len(m.text) {
		m.UnfinishedSecret = min(m.UnfinishedSecret, start)
	}
}

func (m *Machine) descend(n *node, pos int) bool {
	if m.depth == maxDepth {
		m.Budget = -1
		return false
	}
	m.depth++
	ok := m.match(n, pos)
	m.depth--
	return ok
}

// viable reports whether n is worth trying at pos.
func (m *Machine) viable(n *node, pos int) bool {
	return pos >= len(m.text) || n.first.has(m.text[pos])
}

func (m *Machine) match(n *node, pos int) bool {
	for ; ; n = n.next {
		if m.Budget -= stepCost; m.Budget < 0 {
			return false
		}
		switch n.op {
		case opAccept:
			m.slots[1] = pos
			return true
		case opLiteral:
			if !m.literal(n, pos) {
				return false
			}
			pos += len(n.text)
		case opAssert:
			if !holds(n.assert, m.text, pos) {
				return false
			}
		case opChoice:
			for _, branch := range n.branches {
				if m.viable(branch, pos) && m.descend(branch, pos) {
					return true
				}
			}
			return false
		case opSave, opLoop:
			old := m.slots[n.slot]
			if n.op == opLoop && old == pos {
				return false
			}
			m.slots[n.slot] = pos
			if m.descend(n.next, pos) {
				return true
			}
			m.slots[n.slot] = old
			return false
		case opRun:
			if n.min > 0 {
				end, count := m.take(n.class, pos, n.min)
				if count < n.min {
					return false
				}
				pos = end
			}
			switch {
			case n.min == n.max:
			case n.lazy:
				return m.shortestFirst(n, pos)
			default:
				return m.longestFirst(n, pos)
			}
		}
	}
}

func (m *Machine) literal(n *node, pos int) bool {
	rest := m.text[pos:]
	for i := range len(n.text) {
		if i == len(rest) {
			m.starve()
			return false
		}
		if b := rest[i]; b != n.text[i] && (!n.fold || lower(b) != n.text[i]) {
			return false
		}
	}
	return true
}

// take consumes up to limit characters of c; a negative limit is none.
func (m *Machine) take(c *class, pos, limit int) (end, count int) {
	end, count = c.span(m.text, pos, limit)
	m.Budget -= count
	if end == len(m.text) && count != limit {
		m.starve()
	}
	return end, count
}

func (m *Machine) longestFirst(n *node, pos int) bool {
	end, count := m.take(n.class, pos, n.max-n.min)
	m.Budget -= count
	for ; end >= pos && m.Budget >= 0; end-- {
		if m.viable(n.next, end) && (end == pos || end == len(m.text) || utf8.RuneStart(m.text[end])) && m.descend(n.next, end) {
			return true
		}
	}
	return false
}

func (m *Machine) shortestFirst(n *node, pos int) bool {
	for left := n.max - n.min; m.Budget >= 0; left-- {
		if m.viable(n.next, pos) && m.descend(n.next, pos) {
			return true
		}
		if left == 0 {
			break
		}
		end, count := m.take(n.class, pos, 1)
		if count == 0 {
			break
		}
		pos = end
	}
	return false
}

func (c *class) span(text []byte, pos, limit int) (end, count int) {
	for ; pos < len(text) && count != limit; count++ {
		if b := text[pos]; c.ascii[b] {
			pos++
		} else if b < utf8.RuneSelf {
			break
		} else if size := c.wideSize(text[pos:]); size > 0 {
			pos += size
		} else {
			break
		}
	}
	return pos, count
}

// wideSize returns the size of text's first character if c has it, or else 0.
func (c *class) wideSize(text []byte) int {
	r, size := utf8.DecodeRune(text)
	for i := 0; i < len(c.wide); i += 2 {
		if c.wide[i] <= r && r <= c.wide[i+1] {
			return size
		}
	}
	return 0
}

func holds(assert syntax.Op, text []byte, pos int) bool {
	switch assert {
	case syntax.OpBeginText:
		return pos == 0
	case syntax.OpEndText:
		return pos == len(text)
	case syntax.OpBeginLine:
		return pos == 0 || text[pos-1] == '\n'
	case syntax.OpEndLine:
		return pos == len(text) || text[pos] == '\n' || bytes.HasPrefix(text[pos:], []byte("\r\n"))
	}
	before := pos > 0 && IsWord(text[pos-1])
	after := pos < len(text) && IsWord(text[pos])
	if assert == syntax.OpNoWordBoundary {
		return before == after
	}
	return before != after || before && endsInColourCode(text[:pos])
}

// IsWord reports whether \w matches b.
func IsWord(b byte) bool { return (b|0x20)-'a' < 26 || b-'0' < 10 || b == '_' }

func endsInColourCode(text []byte) bool {
	i := len(text) - 1
	if text[i] != 'm' && text[i] != 'K' {
		return false
	}
	for i--; i > 0 && (text[i]-'0' < 10 || text[i] == ';'); {
		i--
	}
	return i > 0 && text[i] == '[' && text[i-1] == 0x1b
}
