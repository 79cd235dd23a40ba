package broker

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
)

const (
	maxJSONDepth  = 200
	maxJSONValues = 1 << 20
)

// node is a JSON value that points into the text it came from. Unlike a decoded
// map it keeps order, repeated keys and spelling, so what is forwarded is what
// was judged; and the long strings of a conversation are never copied.
//
// The methods that read accept a nil node, which stands for an absent value.
type node struct {
	raw    string
	rawKey string // with its quotes, if the node is a member of an object
	key    string // see fold
	items  []*node
}

// fold spells a key so that all the forms that some server accepts are equal:
// Google's takes file_uri and fileUri, and one written in Go ignores case.
func fold(key string) string {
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

func parseJSON(text string) (*node, error) {
	if !json.Valid([]byte(text)) {
		return nil, errors.New("not valid JSON")
	}
	p := jsonParser{text: text}
	root := p.value(0)
	if p.tooBig {
		return nil, errors.New("JSON that is nested too deeply or has too many values")
	}
	return root, nil
}

// jsonParser indexes text that is known to be valid.
type jsonParser struct {
	text       string
	at, values int
	tooBig     bool
}

// next skips white space and separators, and returns the byte after them.
func (p *jsonParser) next() byte {
	for ; ; p.at++ {
		if c := p.text[p.at]; c > ' ' && c != ',' && c != ':' {
			return c
		}
	}
}

func (p *jsonParser) value(depth int) *node {
	n, first := new(node), p.next()
	start := p.at
	p.values++
	p.tooBig = p.tooBig || depth > maxJSONDepth || p.values > maxJSONValues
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
			item.rawKey, item.key = rawKey, fold(unquote(rawKey))
			n.items = append(n.items, item)
		}
		p.at = min(p.at+1, len(p.text))
	default:
		for p.at < len(p.text) && p.text[p.at] > ' ' && !strings.ContainsRune(",]}", rune(p.text[p.at])) {
			p.at++
		}
	}
	n.raw = p.text[start:p.at]
	return n
}

func (p *jsonParser) quoted() string {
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

func unquote(raw string) (s string) {
	if !strings.HasPrefix(raw, `"`) {
		return ""
	}
	if !strings.Contains(raw, `\`) {
		return raw[1 : len(raw)-1]
	}
	_ = json.Unmarshal([]byte(raw), &s) // it is a valid string
	return s
}

func (n *node) isObject() bool { return n != nil && n.raw[0] == '{' }
func (n *node) isArray() bool  { return n != nil && n.raw[0] == '[' }
func (n *node) isString() bool { return n != nil && n.raw[0] == '"' }
func (n *node) isSet() bool    { return n != nil && n.raw != "null" && n.raw != "false" }

// get follows a path of keys.
func (n *node) get(path ...string) *node {
	for _, key := range path {
		if !n.isObject() {
			return nil
		}
		key = fold(key)
		i := slices.IndexFunc(n.items, func(item *node) bool { return item.key == key })
		if i < 0 {
			return nil
		}
		n = n.items[i]
	}
	return n
}

// list returns an array's elements, or an object as a list of one.
func (n *node) list() []*node {
	switch {
	case n.isArray():
		return n.items
	case n.isObject():
		return []*node{n}
	}
	return nil
}

// str returns a string's value, and "" for anything else.
func (n *node) str() string {
	if n == nil {
		return ""
	}
	return unquote(n.raw)
}

// text returns a string's value, and the JSON of anything else.
func (n *node) text() string {
	if n == nil || n.isString() {
		return n.str()
	}
	return n.raw
}

// count returns a whole number that may be written as a string, or else 0.
func (n *node) count() int64 {
	count, _ := strconv.ParseUint(n.text(), 10, 31)
	return int64(count)
}

func (n *node) setString(s string) {
	raw, _ := json.Marshal(s) // a string always encodes
	n.raw, n.items = string(raw), nil
}

// remove takes the items that match out of an array or object.
func (n *node) remove(match func(item *node) bool) {
	if n != nil {
		n.items = slices.DeleteFunc(n.items, match)
	}
}

// encode returns the tree's text, with the changes made to it.
func (n *node) encode() string {
	var out strings.Builder
	out.Grow(len(n.raw))
	n.encodeTo(&out)
	return out.String()
}

func (n *node) encodeTo(out *strings.Builder) {
	if !n.isObject() && !n.isArray() {
		out.WriteString(n.raw)
		return
	}
	out.WriteByte(n.raw[0])
	for i, item := range n.items {
		if i > 0 {
			out.WriteByte(',')
		}
		if n.isObject() {
			out.WriteString(item.rawKey)
			out.WriteByte(':')
		}
		item.encodeTo(out)
	}
	out.WriteByte(n.raw[len(n.raw)-1])
}
