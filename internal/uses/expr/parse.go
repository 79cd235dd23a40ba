// Package expr evaluates the ${{ }} expressions in an Action's metadata.
//
// What it cannot evaluate, it refuses when parsing, so that no Action starts
// which would stop halfway or go on with an empty value.
package expr

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The limits on one expression are GitHub's own.
const (
	maxLength = 21000
	maxDepth  = 50
)

// Names lists the contexts that may be read, each with its properties in lower
// case, or with nil if it may have any.
type Names map[string][]string

// A node is a literal, a context, or an operator or function with its operands.
type node struct {
	kind     kind
	name     string
	literal  Value
	operands []*node
}

type kind int

const (
	literal kind = iota
	context
	index  // of the first operand, by the second
	filter // ".*"
	operator
	call
)

// levels has the binary operators, the loosest first.
var levels = [][]string{{"||"}, {"&&"}, {"==", "!="}, {"<=", ">=", "<", ">"}}

// parser keeps its first error, after which it has nothing left to read.
type parser struct {
	rest   string
	names  Names
	depth  int
	err    error
	status bool // a function has asked how the job stands
}

func parse(source string, names Names) (*node, *parser) {
	p := &parser{rest: source, names: names}
	if len(source) > maxLength {
		p.fail("it is longer than %d bytes", maxLength)
	}
	n := p.binary(0)
	if strings.TrimSpace(p.rest) != "" {
		p.fail("%.20q is out of place", strings.TrimSpace(p.rest))
	}
	if p.err != nil {
		p.err = fmt.Errorf("the expression %.100q cannot be evaluated: %w", strings.TrimSpace(source), p.err)
	}
	return n, p
}

func (p *parser) fail(format string, args ...any) *node {
	if p.rest = ""; p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	return &node{}
}

// take consumes the first of the tokens that comes next, and returns it or "".
func (p *parser) take(tokens ...string) string {
	p.rest = strings.TrimSpace(p.rest)
	for _, token := range tokens {
		if rest, ok := strings.CutPrefix(p.rest, token); ok {
			p.rest = rest
			return token
		}
	}
	return ""
}

func (p *parser) expect(token string) {
	if p.take(token) == "" {
		p.fail("a %s is missing", token)
	}
}

// word consumes letters, digits and the further characters.
func (p *parser) word(further string) string {
	p.take()
	rest := strings.TrimLeftFunc(p.rest, func(r rune) bool {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' || strings.ContainsRune(further, r)
	})
	word := p.rest[:len(p.rest)-len(rest)]
	p.rest = rest
	return word
}

func (p *parser) binary(level int) *node {
	if level == len(levels) {
		return p.unary()
	}
	n := p.binary(level + 1)
	for op := p.take(levels[level]...); op != ""; op = p.take(levels[level]...) {
		n = &node{kind: operator, name: op, operands: []*node{n, p.binary(level + 1)}}
	}
	return n
}

func (p *parser) unary() *node {
	if p.depth++; p.depth > maxDepth {
		return p.fail("it is nested more than %d deep", maxDepth)
	}
	defer func() { p.depth-- }()
	if p.take("!") != "" {
		return &node{kind: operator, name: "!", operands: []*node{p.unary()}}
	}
	for n := p.primary(); ; {
		switch opened := p.take(".", "["); {
		case opened == "":
			return n
		case p.take("*") != "":
			if n = (&node{kind: filter, operands: []*node{n}}); opened == "[" {
				p.expect("]")
			}
		case opened == "[":
			n = p.index(n, p.binary(0))
			p.expect("]")
		default:
			name := p.word("_-")
			if n = p.index(n, &node{literal: name}); name == "" {
				p.fail("a name is missing after a dot")
			}
		}
	}
}

func (p *parser) index(of, by *node) *node {
	if name, ok := by.literal.(string); ok && of.kind == context && p.names[of.name] != nil && !slices.Contains(p.names[of.name], strings.ToLower(name)) {
		return p.fail("%s.%s is not known in the sandbox", of.name, name)
	}
	return &node{kind: index, operands: []*node{of, by}}
}

func (p *parser) primary() *node {
	switch p.take("(", "'") {
	case "(":
		defer p.expect(")")
		return p.binary(0)
	case "'":
		return p.quoted()
	}
	if p.rest != "" && strings.ContainsAny(p.rest[:1], "+-.0123456789") {
		word := p.word("+-.")
		if n, err := parseNumber(word); err == nil {
			return &node{literal: n}
		}
		return p.fail("%s is no number", word)
	}
	word := p.word("_-")
	name := strings.ToLower(word)
	_, known := p.names[name]
	switch {
	case word == "":
		return p.fail("a value is missing")
	case word == "null":
		return &node{}
	case word == "true" || word == "false":
		return &node{literal: word == "true"}
	case p.take("(") != "":
		return p.call(word)
	case !known:
		return p.fail("the context %s is not known in the sandbox", word)
	}
	return &node{kind: context, name: name}
}

func (p *parser) quoted() *node {
	var text strings.Builder
	for {
		part, rest, closed := strings.Cut(p.rest, "'")
		if !closed {
			return p.fail("a ' is missing")
		}
		text.WriteString(part)
		var doubled bool
		if p.rest, doubled = strings.CutPrefix(rest, "'"); !doubled {
			return &node{literal: text.String()}
		}
		text.WriteByte('\'')
	}
}

func (p *parser) call(name string) *node {
	n := &node{kind: call, name: strings.ToLower(name)}
	least, most, known := arity(n.name)
	if !known {
		return p.fail("the function %s is not provided", name)
	}
	for p.err == nil && p.take(")") == "" {
		if len(n.operands) > 0 {
			p.expect(",")
		}
		n.operands = append(n.operands, p.binary(0))
	}
	if len(n.operands) < least || len(n.operands) > most {
		return p.fail("%s has the wrong number of arguments", name)
	}
	p.status = p.status || most == 0
	return n
}

func parseNumber(text string) (float64, error) {
	if strings.HasPrefix(text, "0x") {
		n, err := strconv.ParseInt(text, 0, 64)
		return float64(n), err
	}
	if strings.Trim(text, "+-.0123456789eE") != "" { // Go would take "inf"
		return 0, errors.New("no number")
	}
	return strconv.ParseFloat(text, 64)
}
