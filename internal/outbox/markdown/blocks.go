package markdown

import (
	"fmt"
	"strings"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
)

// blocks writes the children of parent. Those of a tight list's item follow
// each other without a blank line where that cannot be misread.
func (w *writer) blocks(parent ast.Node, depth int, tight bool) string {
	if depth > maxNesting {
		w.room = -1
	}
	var out strings.Builder
	for n := parent.FirstChild(); n != nil && !w.overflowed(); n = n.NextSibling() {
		first, block := n, ""
		if n.Kind() == ast.KindHTMLBlock {
			block, n = w.html(n, depth)
		} else {
			block = w.block(n, depth)
		}
		if block = w.quoteCommands(block); block == "" {
			continue
		}
		if out.Len() > 0 {
			out.WriteByte('\n')
			if !tight || !interruptsParagraph(first) {
				out.WriteByte('\n')
			}
		}
		out.WriteString(block)
	}
	return out.String()
}

func interruptsParagraph(n ast.Node) bool {
	if list, ok := n.(*ast.List); ok {
		return !list.IsOrdered() || list.Start == 1
	}
	return n.Kind() == ast.KindFencedCodeBlock
}

func (w *writer) block(n ast.Node, depth int) string {
	switch n := n.(type) {
	case *ast.Paragraph, *ast.TextBlock:
		return w.prose(w.inlines(n), inParagraph)
	case *ast.Heading:
		if title := w.prose(w.inlines(n), inHeading); title != "" {
			return strings.Repeat("#", n.Level) + " " + title
		}
	case *ast.ThematicBreak:
		if depth > 0 {
			return "___" // after a list's "- ", dashes would swallow the item
		}
		return "---"
	case *ast.CodeBlock:
		return w.code("", string(n.Lines().Value(w.source)))
	case *ast.FencedCodeBlock:
		return w.code(string(n.Language(w.source)), string(n.Lines().Value(w.source)))
	case *ast.Blockquote:
		w.quotes++
		defer func() { w.quotes-- }()
		return w.indent(w.blocks(n, depth+1, false), "> ", "> ")
	case *ast.List:
		return w.list(n, depth)
	case *east.Table:
		return w.table(n)
	}
	return ""
}

func (w *writer) code(language, code string) string {
	// Invisible characters stay in code, but must not hide a secret from the scan.
	if masked, changed := w.show(strings.TrimSuffix(withoutInvisible(code), "\n")); changed {
		code = masked
	}
	code = withoutMark(code)
	if language == "suggestion" && (strings.Contains(code, "[REDACTED:") || strings.Contains(code, inPlaceOfMark) || HasCommand(code)) {
		language = "" // one click would commit the mask, or the marks of a quotation
	}
	return CodeBlock(language, code)
}

func (w *writer) list(list *ast.List, depth int) string {
	var items []string
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		marker := string(list.Marker) + " "
		if list.IsOrdered() {
			marker = fmt.Sprint(min(list.Start+len(items), 999_999_999)) + marker
		}
		if content := w.blocks(item, depth+1, list.IsTight); content != "" {
			items = append(items, w.indent(content, marker, strings.Repeat(" ", len(marker))))
		}
	}
	if list.IsTight {
		return strings.Join(items, "\n")
	}
	return strings.Join(items, "\n\n")
}

// indent puts first before the first line of text, and rest before the others.
func (w *writer) indent(text, first, rest string) string {
	var out strings.Builder
	prefix := first
	for line := range strings.Lines(text) {
		if line == "\n" {
			prefix = strings.TrimRight(prefix, " ")
		}
		w.room -= len(prefix)
		out.WriteString(prefix + line)
		prefix = rest
	}
	return out.String()
}

var delimiterCells = [...]string{east.AlignLeft: " :-- |", east.AlignRight: " --: |", east.AlignCenter: " :-: |", east.AlignNone: " --- |"}

func (w *writer) table(table *east.Table) string {
	var out strings.Builder
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		out.WriteString("\n|")
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			out.WriteString(" " + w.prose(w.inlines(cell), inCell) + " |")
		}
		if row == table.FirstChild() {
			out.WriteString("\n|")
			for _, alignment := range table.Alignments {
				out.WriteString(delimiterCells[alignment])
			}
		}
	}
	return strings.TrimPrefix(out.String(), "\n")
}
