package tools

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/fumehood/fumehood/internal/textfile"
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
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, field{}, fmt.Errorf("%s: %w", name, err)
	}
	file, err := parser.ParseBytes(data, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		// The parser's own text quotes the source, which may be the wrong file.
		return nil, field{}, fmt.Errorf("%s:%d: not valid YAML: %s (indent with spaces, and quote a value that starts with {, [ or *)",
			name, syntax.GetToken().Position.Line, syntax.GetMessage())
	} else if err != nil {
		return nil, field{}, fmt.Errorf("%s is not valid YAML", name)
	}
	d, top := &document{name: name, anchors: map[string]ast.Node{}}, field{key: "the file", line: 1}
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); directive || doc.Body == nil {
			continue
		}
		if top.value != nil {
			return nil, field{}, fmt.Errorf("%s:%d: a tools file is one YAML document; remove the ---", name, lineOf(doc.Body))
		}
		top.value = doc.Body
		for _, node := range ast.Filter(ast.AnchorType, doc.Body) {
			anchor := node.(*ast.AnchorNode)
			d.anchors[anchor.Name.String()] = anchor.Value
		}
	}
	return d, top, nil
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }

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
			line := lineOf(pair.Key)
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
		items[i] = field{"an item of " + f.key, lineOf(value), value}
	}
	return items
}

// text returns a value as it was written, so that 010 and 1.10 stay as they are.
func (d *document) text(f field) string {
	switch node := d.node(f).(type) {
	case nil:
	case *ast.StringNode:
		return node.Value
	case *ast.LiteralNode:
		return node.Value.Value
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.MergeKeyNode:
		return node.GetToken().Value
	case *ast.NullNode:
		d.fail(f, "%s has no value", f.key)
	default:
		d.fail(f, `%s must be a plain value; quote one that starts with { or [, as in "{name}"`, f.key)
	}
	return ""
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
