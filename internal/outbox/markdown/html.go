package markdown

import (
	"strings"

	"golang.org/x/net/html"
)

// fromHTML turns raw HTML into text. Comments and tags of mere layout vanish;
// any other tag is shown as written, since it is often no tag at all, as in
// List<String>.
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
	switch tag.Data {
	case "img", "image":
		for _, attribute := range tag.Attr {
			if attribute.Key == "alt" {
				return removedImage(attribute.Val)
			}
		}
		return removedImage("")
	case "br", "p", "details", "summary":
		return piece{text: "\n", aside: true}
	case "b", "i", "em", "strong", "sub", "sup", "kbd", "code", "picture", "source":
		if written == strings.ToLower(written) || len(tag.Attr) > 0 { // <B> is a type parameter
			return piece{}
		}
	}
	return piece{text: written, aside: true}
}
