// Package pattern runs regular expressions, in Go's syntax, the way a stream
// needs and package regexp cannot: anchored in the middle of a text, within a
// budget of work, and reporting whether more input could change the answer.
//
// It differs from regexp in two ways: ^ and $ refer to lines, unless compiled
// for a value, and the end of a terminal's colour code counts as a word boundary.
package pattern

import (
	"fmt"
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// Values of Compile's secretGroup that are not the number of a group.
const (
	FirstGroup = 0  // the first group that is not empty, or else the whole match
	WholeMatch = -1 // whatever groups there are
)

// Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	start       *node
	groups      int
	slots       int // two for each group, then one for each unbounded loop
	secretGroup int
	forValue    bool
	nodes       int32
	screen      screen
}

type op uint8

const (
	opAccept  op = iota
	opLiteral    // text, ignoring the case of ASCII letters if fold
	opRun        // min to max characters of class
	opChoice     // the first of branches that leads to a match
	opSave       // store the position in slot
	opLoop       // the same, but fail if the position has not moved
	opAssert
)

// node is one step of a match; next is what must match after it.
type node struct {
	id         int32
	op         op
	fold, lazy bool
	assert     syntax.Op
	min, max   int // max is -1 for no limit
	slot       int
	text       string
	class      *class
	branches   []*node
	next       *node
	first      byteSet // the bytes with which a match from here can begin
}

type byteSet [4]uint64

var anyByte = byteSet{^uint64(0), ^uint64(0), ^uint64(0), ^uint64(0)}

func (s *byteSet) has(b byte) bool { return s[b>>6]&(1<<(b&63)) != 0 }
func (s *byteSet) add(b byte)      { s[b>>6] |= 1 << (b & 63) }

func (s *byteSet) addAll(other byteSet) {
	for i := range s {
		s[i] |= other[i]
	}
}

type class struct {
	ascii [256]bool // false from 0x80 up
	wide  []rune    // pairs of bounds, for characters beyond ASCII
}

// Compile parses expr. secretGroup names the part of a match that is secret.
func Compile(expr string, secretGroup int) (*Pattern, error) {
	return compile(expr, secretGroup, false)
}

// CompileForValue parses an expression for which the text is one value.
func CompileForValue(expr string) (*Pattern, error) { return compile(expr, WholeMatch, true) }

func compile(expr string, secretGroup int, forValue bool) (*Pattern, error) {
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := &Pattern{groups: tree.MaxCap(), secretGroup: secretGroup, forValue: forValue}
	if secretGroup > p.groups {
		return nil, fmt.Errorf("secretGroup is %d, but the regex has %d groups", secretGroup, p.groups)
	}
	p.slots = 2 * (p.groups + 1)
	p.start = p.compile(tree, &node{op: opAccept, first: anyByte})
	p.number(p.start)
	return p, nil
}

// compile returns the node that matches re and then next.
func (p *Pattern) compile(re *syntax.Regexp, next *node) *node {
	if ranges, ok := oneCharacter(re); ok && re.Op != syntax.OpLiteral {
		return run(ranges, 1, 1, false, next)
	}
	switch re.Op {
	case syntax.OpEmptyMatch:
		return next
	case syntax.OpNoMatch:
		return choice()
	case syntax.OpLiteral:
		return literal(re.Rune, re.Flags&syntax.FoldCase != 0, next)
	case syntax.OpConcat:
		for i := len(re.Sub) - 1; i >= 0; i-- {
			next = p.compile(re.Sub[i], next)
		}
		return next
	case syntax.OpAlternate:
		branches := make([]*node, len(re.Sub))
		for i, sub := range re.Sub {
			branches[i] = p.compile(sub, next)
		}
		return choice(branches...)
	case syntax.OpCapture:
		body := p.compile(re.Sub[0], &node{op: opSave, slot: 2*re.Cap + 1, next: next, first: next.first})
		return &node{op: opSave, slot: 2 * re.Cap, next: body, first: body.first}
	case syntax.OpQuest:
		return p.repeat(re, 0, 1, next)
	case syntax.OpStar:
		return p.repeat(re, 0, -1, next)
	case syntax.OpPlus:
		return p.repeat(re, 1, -1, next)
	case syntax.OpRepeat:
		return p.repeat(re, re.Min, re.Max, next)
	case syntax.OpBeginText, syntax.OpEndText:
		if !p.forValue {
			re.Op = map[syntax.Op]syntax.Op{syntax.OpBeginText: syntax.OpBeginLine, syntax.OpEndText: syntax.OpEndLine}[re.Op]
		}
	}
	n := &node{op: opAssert, assert: re.Op, next: next, first: next.first}
	if re.Op == syntax.OpEndLine || re.Op == syntax.OpEndText { // so that a run before it is not tried at each length
		n.first = byteSet{0: 1<<'\n' | 1<<'\r'}
	}
	return n
}

func (p *Pattern) repeat(re *syntax.Regexp, least, most int, next *node) *node {
	sub, lazy := re.Sub[0], re.Flags&syntax.NonGreedy != 0
	if ranges, ok := oneCharacter(sub); ok {
		return run(ranges, least, most, lazy, next)
	}
	optional := func(body *node) *node {
		if lazy {
			return choice(next, body)
		}
		return choice(body, next)
	}
	rest := next
	if most < 0 {
		rest = &node{first: anyByte} // filled in once the body, which leads back here, exists
		again := &node{op: opLoop, slot: p.slots}
		p.slots++
		again.next = p.compile(sub, rest)
		again.first = again.next.first
		*rest = *optional(again)
	}
	for range most - least {
		rest = optional(p.compile(sub, rest))
	}
	for range least {
		rest = p.compile(sub, rest)
	}
	return rest
}

func choice(branches ...*node) *node {
	n := &node{op: opChoice, branches: branches}
	for _, branch := range branches {
		n.first.addAll(branch.first)
	}
	return n
}

func literal(runes []rune, fold bool, next *node) *node {
	if len(runes) == 0 {
		return next
	}
	for i, r := range runes {
		if fold && r >= utf8.RuneSelf {
			return literal(runes[:i], fold, run(cases(r), 1, 1, false, literal(runes[i+1:], fold, next)))
		}
	}
	text := []byte(string(runes))
	n := &node{op: opLiteral, fold: fold, next: next}
	if fold {
		for i, b := range text {
			text[i] = lower(b)
		}
		n.first.add(byte(unicode.ToUpper(runes[0])))
	}
	n.first.add(text[0])
	n.text = string(text)
	return n
}

func run(ranges []rune, least, most int, lazy bool, next *node) *node {
	n := &node{op: opRun, class: &class{}, min: least, max: most, lazy: lazy, next: next}
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= min(ranges[i+1], unicode.MaxASCII); r++ {
			n.class.ascii[r] = true
			n.first.add(byte(r))
		}
		if ranges[i+1] > unicode.MaxASCII {
			n.class.wide = append(n.class.wide, ranges[i], ranges[i+1])
			n.first.addAll(byteSet{2: ^uint64(0), 3: ^uint64(0)})
		}
	}
	if least == 0 {
		n.first.addAll(next.first)
	}
	return n
}

// oneCharacter returns the ranges of an expression that matches one character.
func oneCharacter(re *syntax.Regexp) ([]rune, bool) {
	switch {
	case re.Op == syntax.OpCharClass:
		return re.Rune, true
	case re.Op == syntax.OpAnyChar:
		return []rune{0, unicode.MaxRune}, true
	case re.Op == syntax.OpAnyCharNotNL:
		return []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}, true
	case re.Op != syntax.OpLiteral || len(re.Rune) != 1:
		return nil, false
	case re.Flags&syntax.FoldCase != 0:
		return cases(re.Rune[0]), true
	}
	return []rune{re.Rune[0], re.Rune[0]}, true
}

func cases(r rune) []rune {
	ranges := []rune{r, r}
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		ranges = append(ranges, other, other)
	}
	return ranges
}

func lower(b byte) byte {
	if b-'A' < 26 {
		return b | 0x20
	}
	return b
}
