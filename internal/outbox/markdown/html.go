package markdown

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// fromHTML turns raw HTML into text. Comments and tags of mere style vanish;
// any other tag is shown as written, since it is often no tag at all, as in
// List<String>, unless the block around it shows it to be layout.
func fromHTML(raw string) []piece {
	var pieces []piece
	for tokens := html.NewTokenizer(strings.NewReader(raw)); ; {
		kind := tokens.Next()
		written := string(tokens.Raw())
		switch kind {
		case html.ErrorToken: // the end, perhaps in the middle of a tag
			return append(pieces, piece{text: written})
		case html.TextToken:
			pieces = append(pieces, piece{text: string(tokens.Text())})
		case html.StartTagToken, html.EndTagToken, html.SelfClosingTagToken:
			pieces = append(pieces, fromTag(tokens.Token(), written))
		default:
			if !strings.HasPrefix(written, "<!--") {
				pieces = append(pieces, piece{text: written, aside: true})
			}
		}
	}
}

func fromTag(tag html.Token, written string) piece {
	attribute := func(key string) string {
		if i := slices.IndexFunc(tag.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
			return tag.Attr[i].Val
		}
		return ""
	}
	p := piece{text: written, aside: true, tag: tag.Data, closes: tag.Type == html.EndTagToken}
	switch tag.Data {
	case "img", "image":
		return removedImage(attribute("alt"))
	case "br", "p", "details", "summary":
		p.text = "\n"
	case "a":
		p.target = attribute("href")
	case "b", "i", "em", "strong", "sub", "sup", "kbd", "code", "picture", "source":
		if written == strings.ToLower(written) || len(tag.Attr) > 0 { // <B> is a type parameter
			p.text = ""
		}
	}
	return p
}

// layout returns what stands for a tag of layout in a block of HTML.
func layout(p piece) (text string, ok bool) {
	switch p.tag {
	case "li":
		if !p.closes {
			return "\n• ", true
		}
		return "", true
	case "div", "center", "blockquote", "pre", "hr", "ul", "ol", "dl", "dt", "dd", "h1", "h2", "h3", "h4", "h5", "h6", "tr", "caption":
		return "\n", true
	case "td", "th":
		return " ", true
	case "span", "font", "small", "u", "s", "del", "ins", "tt", "g-emoji", "a", "table", "thead", "tbody", "tfoot", "colgroup", "col":
		return "", true
	}
	return "", false
}

// pairTags makes a link, code or bold text of what stands between two tags.
func (w *writer) pairTags(pieces []piece) (paired []piece) {
	open := map[string]int{}
	for _, p := range pieces {
		start, isOpen := open[p.tag]
		switch {
		case !slices.Contains([]string{"a", "code", "summary", "h1", "h2", "h3", "h4", "h5", "h6"}, p.tag):
		case !p.closes:
			open[p.tag] = len(paired)
		case isOpen && start < len(paired) && paired[start].tag == p.tag:
			delete(open, p.tag)
			paired = append(paired[:start], w.enclosed(paired[start], strings.Join(strings.Fields(shownText(paired[start:])), " "))...)
			continue
		}
		paired = append(paired, p)
	}
	return paired
}

func (w *writer) enclosed(by piece, text string) []piece {
	switch lineEnd, bold := (piece{text: "\n", aside: true}), (piece{kind: style, text: "**"}); {
	case by.tag == "a":
		return w.linked([]piece{{text: text}}, by.target)
	case text == "":
		return nil
	case by.tag == "code":
		return []piece{{kind: code, text: text}}
	default:
		return []piece{lineEnd, bold, {text: text}, bold, lineEnd}
	}
}
