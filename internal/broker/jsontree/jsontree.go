// Package jsontree reads and edits JSON without changing what it does not touch.
package jsontree

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	maxDepth  = 200
	maxValues = 1 << 20
)

// Node is a JSON value that points into the text it came from. Unlike a decoded
// map it keeps order, repeated keys and spelling, so what is forwarded is what
// was judged; and the long strings of a conversation are never copied.
//
// The methods that read accept a nil node, which stands for an absent value.
type Node struct {
	Raw    string
	RawKey string // with its quotes, if the node is a member of an object
	Key    string // see Fold
	Items  []*Node
}

// Fold spells a key so that all the forms that some server accepts are equal:
// Google's takes file_uri and fileUri, and one written in Go ignores case.
func Fold(key string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '_':
			return -1
		case 'A' <= r && r <= 'Z':
			return r + 'a' - 'A'
		case r == 'ſ':
			return 's'
		case r == '\u212a': // the Kelvin sign
			return 'k'
		}
		return r
	}, key)
}

// Parse indexes text, which must be one JSON value.
func Parse(text string) (*Node, error) {
	if !json.Valid([]byte(text)) {
		return nil, errors.New("not valid JSON")
	}
	p := parser{text: text}
	root := p.value(0)
	if p.tooBig {
		return nil, errors.New("JSON that is nested too deeply or has too many values")
	}
	return root, nil
}

// parser indexes text that is known to be valid.
type parser struct {
	text       string
	at, values int
	tooBig     bool
}

// next skips white space and separators, and returns the byte after them.
func (p *parser) next() byte {
	for ; ; p.at++ {
		if c := p.text[p.at]; c > ' ' && c != ',' && c != ':' {
			return c
		}
	}
}

func (p *parser) value(depth int) *Node {
	n, first := new(Node), p.next()
	start := p.at
	p.values++
	p.tooBig = p.tooBig || depth > maxDepth || p.values > maxValues
	switch first {
	case '"':
		p.quoted()
	case '{', '[':
		for p.at++; !p.tooBig && p.next() != '}' && p.next() != ']'; {
			var rawKey string
			if first == '{' {
				rawKey = p.quoted()
			}
			item := p.value(depth + 1)
			item.RawKey, item.Key = rawKey, Fold(unquote(rawKey))
			n.Items = append(n.Items, item)
		}
		p.at = min(p.at+1, len(p.text))
	default:
		for p.at < len(p.text) && p.text[p.at] > ' ' && !strings.ContainsRune(",]}", rune(p.text[p.at])) {
			p.at++
		}
	}
	n.Raw = p.text[start:p.at]
	return n
}

func (p *parser) quoted() string {
	start := p.at
	for escaped := true; escaped; {
		p.at += 1 + strings.IndexByte(p.text[p.at+1:], '"')
		escaped = false
		for i := p.at - 1; p.text[i] == '\\'; i-- {
			escaped = !escaped
		}
	}
	p.at++
	return p.text[start:p.at]
}

// unquote decodes a valid string. encoding/json would check it twice more, which
// for a conversation takes longer than all else that the broker does with it.
func unquote(raw string) string {
	if !strings.HasPrefix(raw, `"`) {
		return ""
	}
	plain, rest, escaped := strings.Cut(raw[1:len(raw)-1], `\`)
	if !escaped {
		return plain
	}
	out := make([]byte, 0, len(raw))
	for ; escaped; plain, rest, escaped = strings.Cut(rest, `\`) {
		out = append(out, plain...)
		if i := strings.IndexByte(`nt"\r/bf`, rest[0]); i >= 0 {
			out, rest = append(out, "\n\t\"\\\r/\b\f"[i]), rest[1:]
			continue
		}
		r := hexRune(rest[1:5])
		if rest = rest[5:]; strings.HasPrefix(rest, `\u`) {
			if pair := utf16.DecodeRune(r, hexRune(rest[2:6])); pair != utf8.RuneError {
				r, rest = pair, rest[6:]
			}
		}
		out = utf8.AppendRune(out, r)
	}
	return string(append(out, plain...))
}

func hexRune(digits string) rune {
	r, _ := strconv.ParseUint(digits, 16, 16)
	return rune(r)
}

// IsObject reports whether the value is an object.
func (n *Node) IsObject() bool { return n != nil && n.Raw[0] == '{' }

// IsArray reports whether the value is an array.
func (n *Node) IsArray() bool { return n != nil && n.Raw[0] == '[' }

// IsString reports whether the value is a string.
func (n *Node) IsString() bool { return n != nil && n.Raw[0] == '"' }

// IsSet reports whether the value is there, and neither null nor false.
func (n *Node) IsSet() bool { return n != nil && n.Raw != "null" && n.Raw != "false" }

// Name returns a member's key as it was written.
func (n *Node) Name() string { return unquote(n.RawKey) }

// Get follows a path of keys.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		if !n.IsObject() {
			return nil
		}
		key = Fold(key)
		i := slices.IndexFunc(n.Items, func(item *Node) bool { return item.Key == key })
		if i < 0 {
			return nil
		}
		n = n.Items[i]
	}
	return n
}

// List returns an array's elements, or an object as a list of one.
func (n *Node) List() []*Node {
	switch {
	case n.IsArray():
		return n.Items
	case n.IsObject():
		return []*Node{n}
	}
	return nil
}

// Str returns a string's value, and "" for anything else.
func (n *Node) Str() string {
	if n == nil {
		return ""
	}
	return unquote(n.Raw)
}

// Text returns a string's value, and the JSON of anything else.
func (n *Node) Text() string {
	if n == nil || n.IsString() {
		return n.Str()
	}
	return n.Raw
}

// Count returns a whole number that may be written as a string, or else 0.
func (n *Node) Count() int64 {
	count, _ := strconv.ParseUint(n.Text(), 10, 31)
	return int64(count)
}

// Quote returns s as JSON.
func Quote(s string) string {
	raw, _ := json.Marshal(s) // a string always encodes
	return string(raw)
}

// Remove takes the items that match out of an array or object.
func (n *Node) Remove(match func(item *Node) bool) {
	if n != nil {
		n.Items = slices.DeleteFunc(n.Items, match)
	}
}

// Encode returns the tree's text, with the changes made to it.
func (n *Node) Encode() string {
	var out strings.Builder
	out.Grow(len(n.Raw))
	n.encodeTo(&out)
	return out.String()
}

func (n *Node) encodeTo(out *strings.Builder) {
	if !n.IsObject() && !n.IsArray() {
		out.WriteString(n.Raw)
		return
	}
	out.WriteByte(n.Raw[0])
	for i, item := range n.Items {
		if i > 0 {
			out.WriteByte(',')
		}
		if n.IsObject() {
			out.WriteString(item.RawKey)
			out.WriteByte(':')
		}
		item.encodeTo(out)
	}
	out.WriteByte(n.Raw[len(n.Raw)-1])
}
