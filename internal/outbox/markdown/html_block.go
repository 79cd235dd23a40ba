package markdown

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// htmlBlock writes HTML as paragraphs and tables. A table's cells may hold
// Markdown, which the parser gives as blocks of their own.
type htmlBlock struct {
	*writer
	blocks []string
	tables int      // how many are open; one within another is only text
	pieces []piece  // of the cell, or of the text outside any
	row    []string // its finished cells
	inCell bool
	header []string // nil until the table has a first row
	begun  bool     // a part of the table is written
	rows   []string // the lines that are not yet in blocks
}

// html writes the HTML that begins at n, and returns the last node that it took.
func (w *writer) html(n ast.Node, depth int) (string, ast.Node) {
	b := &htmlBlock{writer: w}
	for ; ; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.HTMLBlock:
			raw := string(n.Lines().Value(w.source))
			if n.HasClosure() {
				raw += string(n.ClosureLine.Value(w.source))
			}
			b.add(fromHTML(raw))
		case *ast.Paragraph, *ast.TextBlock, *ast.Heading:
			b.add(append(w.inlines(n), piece{text: "\n"}))
		default: // no cell can hold it, so it interrupts the table
			b.flush()
			b.blocks = append(b.blocks, w.block(n, depth))
		}
		if b.tables == 0 || n.NextSibling() == nil || w.overflowed() {
			b.flush()
			return strings.Join(slices.DeleteFunc(b.blocks, func(s string) bool { return s == "" }), "\n\n"), n
		}
	}
}

func (b *htmlBlock) add(pieces []piece) {
	for _, p := range pieces {
		if text, ok := layout(p); ok {
			p.text = text
		}
		switch {
		case p.tag == "table" && !p.closes:
			if b.tables++; b.tables == 1 {
				b.flush()
				b.header, b.begun = nil, false
			}
		case p.tag == "table" && b.tables > 0:
			if b.tables--; b.tables == 0 {
				b.flush()
			}
		case p.tag == "tr" && b.tables == 1:
			b.endRow()
		case (p.tag == "td" || p.tag == "th") && b.tables == 1:
			b.endCell()
			if b.inCell = !p.closes; p.tag == "td" && b.header == nil && !slices.ContainsFunc(b.row, isFilled) {
				b.header = []string{}
			}
		default:
			b.pieces = append(b.pieces, p)
		}
	}
}

func isFilled(cell string) bool { return cell != "" }

func (b *htmlBlock) endCell() {
	if b.inCell {
		b.row = append(b.row, b.prose(b.pieces, inCell))
	} else if slices.ContainsFunc(b.pieces, piece.visible) {
		b.blocks = append(b.blocks, b.prose(b.pieces, inParagraph))
	}
	b.pieces, b.inCell = nil, false
}

func (b *htmlBlock) endRow() {
	b.endCell()
	if b.header == nil {
		b.header = b.row
	} else if slices.ContainsFunc(b.row, isFilled) {
		b.rows = append(b.rows, tableRow(b.row))
		for len(b.header) < len(b.row) {
			b.header = append(b.header, "")
		}
	}
	b.row = nil
}

// flush writes all that is pending. A table that goes on repeats its header.
func (b *htmlBlock) flush() {
	b.endRow()
	if len(b.rows) > 0 || !b.begun && slices.ContainsFunc(b.header, isFilled) {
		b.begun = true
		top := tableRow(b.header) + "\n|" + strings.Repeat(" --- |", len(b.header))
		b.room -= len(top)
		b.blocks = append(b.blocks, strings.Join(append([]string{top}, b.rows...), "\n"))
	}
	b.rows = nil
}

func tableRow(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }
