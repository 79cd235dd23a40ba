// Package yamlfile parses the YAML files that operators write, into nodes that
// know their lines. Its errors never quote the source, which may be the wrong file.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/fumehood/fumehood/internal/textfile"
)

// Parse returns the file's one document, or nil if it is empty; name is for messages.
func Parse(name string, data []byte) (ast.Node, error) {
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	file, err := parser.ParseBytes(data, 0)
	if err != nil {
		return nil, syntaxError(name, data, err)
	}
	var body ast.Node
	for _, doc := range file.Docs {
		switch doc.Body.(type) {
		case nil, *ast.NullNode, *ast.DirectiveNode:
			continue
		}
		if body != nil {
			return nil, fmt.Errorf("%s:%d: the file must be one YAML document; remove the ---", name, Line(doc.Body))
		}
		body = doc.Body
	}
	return body, nil
}

func syntaxError(name string, data []byte, err error) error {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		return fmt.Errorf("%s is not valid YAML", name)
	}
	advice := `indent with spaces, and quote a value that starts with {, [ or *, or holds ": "`
	// Text that was copied from a web page has them, and no editor shows them.
	if before, _, found := bytes.Cut(data, []byte("\u00a0")); found {
		advice += fmt.Sprintf("; line %d has a no-break space, where a plain one may be meant", 1+bytes.Count(before, []byte("\n")))
	}
	return fmt.Errorf("%s:%d: not valid YAML: %s (%s)", name, syntax.GetToken().Position.Line, syntax.GetMessage(), advice)
}

// Line returns the line on which a node stands.
func Line(node ast.Node) int { return node.GetToken().Position.Line }

// Text returns a plain value as it was written, so that 010, 1.10 and "no" stay
// as they are. It reports false for any other node.
func Text(node ast.Node) (string, bool) {
	switch node := node.(type) {
	case *ast.StringNode:
		return node.Value, true
	case *ast.LiteralNode:
		return node.Value.Value, true
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.MergeKeyNode:
		return node.GetToken().Value, true
	}
	return "", false
}
