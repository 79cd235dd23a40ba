// Package markdown makes untrusted Markdown safe to show on GitHub and Gitea.
//
// It parses the text and writes the tree out again in a small dialect: closed
// fences, explicit links, no HTML, no definitions, and an escape on whatever
// else could be markup. Nothing of the source is passed through, so a corner
// in which a forge's parser differs from ours is not there to be found.
package markdown

import (
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// Document is rewritten Markdown.
type Document struct {
	Source string
	// Shown is the text that a reader of the input would see in each block:
	// markup gone, entities decoded.
	Shown []string
}

var sharedParser = sync.OnceValue(func() parser.Parser {
	return goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.Linkify)).Parser()
})

// Rewrite returns source with no image, HTML, hidden text, mention, reference
// to another repository, bot's command, [Mark], or live link that links does not allow.
//
// A block whose shown text is a key of masked is replaced by that key's value.
func Rewrite(source string, links Links, masked map[string]string) Document {
	w := &writer{source: []byte(source), links: links, masked: masked, room: 4*len(source) + 64<<10}
	if code, ok := soleCodeBlock(source); ok {
		return w.document(w.quoteCommands(w.code("", code)))
	}
	if !tooIntricate(source) {
		if out := w.blocks(sharedParser().Parse(text.NewReader(w.source)), 0, false); !w.overflowed() {
			return w.document(out)
		}
	}
	w.shown = nil
	return w.document(w.quoteCommands(w.code("", source)))
}

// writer holds the state of one Rewrite.
type writer struct {
	source []byte
	links  Links
	masked map[string]string
	shown  []string
	quotes int // how many are open
	room   int // bytes left for what a short source can repeat: link targets and indentation
}

func (w *writer) overflowed() bool { return w.room < 0 }

func (w *writer) document(source string) Document {
	return Document{Source: source, Shown: w.shown}
}

// show records a block's shown text, and returns its replacement if it has one.
func (w *writer) show(shown string) (masked string, changed bool) {
	if masked, changed = w.masked[shown]; !changed {
		masked = shown
	}
	w.shown = append(w.shown, masked)
	return masked, changed
}

// soleCodeBlock recognises what CodeBlock wrote, also in a quotation, which
// needs no parsing however intricate its content.
func soleCodeBlock(source string) (code string, ok bool) {
	if quoted, ok := strings.CutPrefix(source, "> "); ok {
		plain := strings.NewReplacer("\n> ", "\n", "\n>", "\n").Replace(quoted)
		if !HasCommand(plain) || strings.Count(source, "\n") != strings.Count(source, "\n>") {
			return "", false
		}
		source = plain
	}
	first, last := strings.IndexByte(source, '\n'), strings.LastIndexByte(source, '\n')
	if first < 0 || source[0] != '`' {
		return "", false
	}
	code = source[first+1 : last+1]
	return code, CodeBlock("", code) == source
}
