package expr

import (
	"errors"
	"strings"
)

// Template is a text with expressions in it.
type Template struct{ parts []*node }

// Parse reads a text in which each expression stands between ${{ and }}.
func Parse(text string, names Names) (t Template, err error) {
	for {
		before, rest, opened := strings.Cut(text, "${{")
		if t.parts = append(t.parts, &node{literal: before}); !opened {
			return t, nil
		}
		end := closing(rest)
		if end < 0 {
			return t, errors.New("an expression that begins with ${{ has no }}")
		}
		n, p := parse(rest[:end], names)
		if p.err != nil {
			return t, p.err
		}
		t.parts, text = append(t.parts, n), rest[end+len("}}"):]
	}
}

// closing returns the place of the first }} outside quotes, or -1.
func closing(text string) int {
	quoted := false
	for i := range len(text) {
		if quoted = quoted != (text[i] == '\''); !quoted && strings.HasPrefix(text[i:], "}}") {
			return i
		}
	}
	return -1
}

// Quote returns the template that stands for exactly this text.
func Quote(text string) string { return strings.ReplaceAll(text, "${{", "${{ '${{' }}") }

// Expand fills the template in. What it puts there is never read as an expression.
func (t Template) Expand(s Scope) (string, error) {
	var text strings.Builder
	for _, part := range t.parts {
		value, err := s.eval(part)
		if err != nil {
			return "", err
		}
		text.WriteString(toText(value))
	}
	return text.String(), nil
}

// Condition is the "if" of a step.
type Condition struct {
	test         *node
	needsSuccess bool
}

// ParseCondition reads an expression, with or without ${{ }} around it. Unless it
// asks how the job stands, it holds only while no step has failed.
func ParseCondition(text string, names Names) (Condition, error) {
	text = strings.TrimSpace(text)
	if inner, ok := strings.CutPrefix(text, "${{"); ok && len(inner) >= len("}}") && closing(inner) == len(inner)-len("}}") {
		text = strings.TrimSuffix(inner, "}}")
	}
	if text == "" {
		text = "success()"
	}
	n, p := parse(text, names)
	return Condition{n, !p.status}, p.err
}

// Holds evaluates the condition.
func (c Condition) Holds(s Scope) (bool, error) {
	if c.needsSuccess && s.Status != Success {
		return false, nil
	}
	value, err := s.eval(c.test)
	return isTrue(value), err
}
