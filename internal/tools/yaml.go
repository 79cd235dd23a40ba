package tools

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/fumehood/fumehood/internal/yamlfile"
)

// document reads values out of a YAML file and keeps the first mistake, with
// its line. After a mistake its methods return zero values.
type document struct {
	name    string
	anchors map[string]ast.Node
	err     error
}

// field is a key and its value. Mistakes in it are reported at its line.
type field struct {
	key   string
	line  int
	value ast.Node
}

func openDocument(name string, data []byte) (*document, field, error) {
	if len(data) > MaxFileSize {
		return nil, field{}, fmt.Errorf("%s is larger than the %d KiB that a tools file may be", name, MaxFileSize>>10)
	}
	body, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, field{}, err
	}
	d := &document{name: name, anchors: map[string]ast.Node{}}
	if body != nil {
		for _, node := range ast.Filter(ast.AnchorType, body) {
			anchor := node.(*ast.AnchorNode)
			d.anchors[anchor.Name.String()] = anchor.Value
		}
	}
	return d, field{key: "the file", line: 1, value: body}, nil
}

func (d *document) fail(f field, format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("%s:%d: %s", d.name, f.line, fmt.Sprintf(format, args...))
	}
}

func (d *document) node(f field) ast.Node {
	switch node := f.value.(type) {
	case *ast.AnchorNode:
		return node.Value
	case *ast.AliasNode:
		target, ok := d.anchors[node.Value.String()]
		if !ok {
			d.fail(f, "%s refers to an anchor that is not defined; quote a value that starts with *", f.key)
		}
		return target
	}
	return f.value
}

// entries returns the fields of a mapping, in order.
func (d *document) entries(f field) []field {
	var fields []field
	switch node := d.node(f).(type) {
	case nil, *ast.NullNode:
	case *ast.MappingNode:
		for _, pair := range node.Values {
			line := yamlfile.Line(pair.Key)
			fields = append(fields, field{d.text(field{"a key", line, pair.Key}), line, pair.Value})
		}
	default:
		d.fail(f, `%s must hold "name: value" pairs`, f.key)
	}
	return fields
}

// record returns the fields of a mapping that may hold only the known keys,
// in which case and the choice of - or _ do not matter.
func (d *document) record(f field, known ...string) map[string]field {
	fields := map[string]field{}
	for _, entry := range d.entries(f) {
		entry.key = strings.ReplaceAll(strings.ToLower(entry.key), "_", "-")
		if !slices.Contains(known, entry.key) {
			d.fail(entry, "%s has no key %s; it takes %s", f.key, shown(entry.key), strings.Join(known, ", "))
		} else if first, ok := fields[entry.key]; ok {
			d.fail(entry, "%s is already set on line %d; keep one", entry.key, first.line)
		}
		fields[entry.key] = entry
	}
	return fields
}

// shown quotes a name for a message, unless it is long enough to be a secret.
func shown(name string) string {
	if len(name) > 20 {
		return "of this name"
	}
	return strconv.Quote(name)
}

func (d *document) items(f field, example string) []field {
	list, ok := d.node(f).(*ast.SequenceNode)
	if !ok {
		d.fail(f, "%s must be a list, such as %s", f.key, example)
		return nil
	}
	items := make([]field, len(list.Values))
	for i, value := range list.Values {
		items[i] = field{"an item of " + f.key, yamlfile.Line(value), value}
	}
	return items
}

// text returns a plain value, or "" for a field that was left out.
func (d *document) text(f field) string {
	node := d.node(f)
	text, ok := yamlfile.Text(node)
	switch {
	case ok || node == nil:
	case node.Type() == ast.NullType:
		d.fail(f, "%s has no value", f.key)
	default:
		d.fail(f, `%s must be a plain value; quote one that starts with { or [, as in "{name}"`, f.key)
	}
	return text
}

// amount reads a field with parse, or returns fallback if it was left out.
func amount[T ~int64](d *document, f field, parse func(string) (T, error), fallback T) T {
	if f.value == nil {
		return fallback
	}
	n, err := parse(d.text(f))
	if err != nil {
		d.fail(f, "%s: %v", f.key, err)
	}
	return n
}

func (d *document) integer(f field, fallback int64) int64 {
	if f.value == nil {
		return fallback
	}
	n, err := strconv.ParseInt(d.text(f), 10, 64)
	if err != nil {
		d.fail(f, "%s must be a whole number", f.key)
	}
	return n
}

func (d *document) boolean(f field, fallback bool) bool {
	if f.value == nil {
		return fallback
	}
	switch strings.ToLower(d.text(f)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		d.fail(f, "%s must be true or false", f.key)
	}
	return false
}
