package markdown

import (
	"bufio"
	"bytes"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
	render "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
)

// piece is one step in a block's inline content.
type piece struct {
	kind  kind
	text  string
	aside bool // we show it, but the input as written would not have

	// Of an HTML tag: its name, whether it is the closing one, and a link's address.
	tag    string
	closes bool
	target string
}

type kind int

const (
	words     kind = iota // text as it reads
	code                  // the content of a code span
	address               // a URL that stands for itself
	style                 // an emphasis delimiter
	linkStart             // the opening bracket of a live link
	linkEnd               // its end; text is the target
)

// flattener turns a tree of inlines into pieces.
type flattener struct {
	*writer
	pieces []piece
	styles []string // the delimiters that are open
	depth  int
}

func (w *writer) inlines(parent ast.Node) []piece {
	f := &flattener{writer: w}
	f.children(parent)
	return f.pieces
}

func (f *flattener) add(pieces ...piece) { f.pieces = append(f.pieces, pieces...) }

func (f *flattener) children(parent ast.Node) {
	if f.depth++; f.depth > maxNesting {
		f.room = -1
	}
	for n := parent.FirstChild(); n != nil && !f.overflowed(); n = n.NextSibling() {
		f.node(n)
	}
	f.depth--
}

func (f *flattener) node(n ast.Node) {
	switch n := n.(type) {
	case *ast.Text:
		f.add(piece{text: unescape(n.Value(f.source))})
		if n.SoftLineBreak() || n.HardLineBreak() {
			f.add(piece{text: "\n"})
		}
	case *ast.CodeSpan:
		var content []byte
		for c := n.FirstChild(); c != nil; c = c.NextSibling() {
			if t, ok := c.(*ast.Text); ok {
				content = append(content, t.Value(f.source)...)
			}
		}
		f.add(piece{kind: code, text: strings.ReplaceAll(string(content), "\n", " ")})
	case *ast.Emphasis:
		f.styled(n, strings.Repeat("*", n.Level))
	case *east.Strikethrough:
		f.styled(n, "~~")
	case *ast.AutoLink:
		f.add(piece{kind: address, text: string(n.Label(f.source))})
	case *ast.Link:
		f.link(n)
	case *ast.Image:
		start := len(f.pieces)
		f.children(n)
		f.pieces = append(f.pieces[:start], removedImage(shownText(f.pieces[start:])))
	case *ast.RawHTML:
		f.add(fromHTML(string(n.Segments.Value(f.source)))...)
	}
}

func (f *flattener) styled(n ast.Node, delimiter string) {
	if slices.Contains(f.styles, delimiter) {
		f.children(n)
		return
	}
	start := len(f.pieces)
	f.styles = append(f.styles, delimiter)
	f.children(n)
	f.styles = f.styles[:len(f.styles)-1]
	if slices.ContainsFunc(f.pieces[start:], piece.visible) {
		f.pieces = append(slices.Insert(f.pieces, start, piece{kind: style, text: delimiter}), piece{kind: style, text: delimiter})
	}
}

func (f *flattener) link(n *ast.Link) {
	start := len(f.pieces)
	f.children(n)
	f.pieces = append(f.pieces[:start], f.linked(f.pieces[start:], unescape(n.Destination))...)
}

// linked returns label as a link to target or, if that may not be, with target beside it.
func (w *writer) linked(label []piece, target string) []piece {
	w.room -= len(target)
	live, allowed := w.links.live(target)
	// At the start of a paragraph, "]:" would turn the link into a definition.
	unfit := func(p piece) bool { return p.kind == linkStart || strings.Contains(p.text, "]:") }
	switch {
	case target == "":
		return label
	case !slices.ContainsFunc(label, piece.visible):
		return append(label, piece{kind: address, text: target, aside: true})
	case shownText(label) == target:
		return []piece{{kind: address, text: target}}
	case allowed && !slices.ContainsFunc(label, unfit):
		return slices.Concat([]piece{{kind: linkStart}}, label, []piece{{kind: linkEnd, text: live}})
	}
	return append(label, piece{text: " (", aside: true}, piece{kind: address, text: target, aside: true}, piece{text: ")", aside: true})
}

func (p piece) isText() bool { return p.kind == words || p.kind == code || p.kind == address }

func (p piece) visible() bool {
	return p.isText() && strings.TrimSpace(withoutInvisible(p.text)) != ""
}

func shownText(pieces []piece) string {
	var out strings.Builder
	for _, p := range pieces {
		if p.isText() && !p.aside {
			out.WriteString(p.text)
		}
	}
	return withoutInvisible(out.String())
}

func removedImage(alt string) piece {
	if alt = strings.TrimSpace(alt); alt != "" {
		alt = ": " + alt
	}
	return piece{text: "(image removed" + alt + ")", aside: true}
}

// unescape resolves backslash escapes and entities, as the renderer does.
func unescape(raw []byte) string {
	if !bytes.ContainsAny(raw, `\&`) {
		return string(raw)
	}
	var out strings.Builder
	buffered := bufio.NewWriterSize(&out, len(raw))
	render.DefaultWriter.Write(buffered, raw)
	_ = buffered.Flush() // a Builder does not fail
	return html.UnescapeString(out.String())
}
