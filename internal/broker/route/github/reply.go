package github

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/jsontree"
)

// relay passes on a reply without the tokens that GitHub embeds. One that is
// known to hold what was committed has none.
func relay(x *broker.Exchange, resp *http.Response, committed bool) error {
	if err := broker.WithoutSession(resp); err != nil {
		return err
	}
	for _, values := range resp.Header {
		for i, value := range values {
			values[i] = withoutSignatures(value)
		}
	}
	in := bufio.NewReader(resp.Body)
	resp.Body = io.NopCloser(in)
	if isDownload := resp.Request.Header.Get("Authorization") == ""; isDownload || committed || isFileContent(resp.Header.Get("Content-Type"), in) {
		return x.Relay(resp, nil)
	}
	body, err := broker.ReadReply(resp)
	if err != nil {
		return err
	}
	switch root, err := jsontree.Parse(body); {
	case err == nil:
		if dropTokens(root) {
			body = root.Encode()
		}
	case body != "" && strings.HasPrefix(resp.Header.Get("Content-Type"), "application/json"):
		return fmt.Errorf("GitHub's reply is %w", err)
	default:
		body = withoutSignatures(body)
	}
	return x.RelayWhole(resp, body)
}

// isFileContent reports whether a reply is what was committed, in which GitHub
// embeds nothing. A directory has no raw form, and comes as JSON all the same.
func isFileContent(mediaType string, body *bufio.Reader) bool {
	if !slices.ContainsFunc([]string{".raw", ".diff", ".patch"}, func(form string) bool { return strings.Contains(mediaType, form) }) {
		return false
	}
	start, _ := body.Peek(64)
	return bytes.IndexAny(bytes.TrimSpace(start), "[{") != 0
}

// dropTokens reports whether it changed anything.
func dropTokens(n *jsontree.Node) (changed bool) {
	if n.IsString() && n.Key != "patch" && n.Key != "diffhunk" { // those quote a file
		text := n.Str()
		clean := withoutSignatures(text)
		if clean != text {
			n.Raw = jsontree.Quote(clean)
		}
		return clean != text
	}
	members := len(n.Items)
	n.Remove(func(item *jsontree.Node) bool { return item.Key == "tempclonetoken" })
	for _, item := range n.Items {
		changed = dropTokens(item) || changed
	}
	return changed || len(n.Items) < members
}

var signedQuery = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\?(?:[^\s"'<>]*(?:[&;]|\\u0026))?[\w-]*(?i:token|jwt|sig|signature)=[^\s"'<>)]*`)
})

// withoutSignatures cuts the query off each address that grants access by it.
func withoutSignatures(text string) string {
	if !strings.Contains(text, "?") {
		return text
	}
	return signedQuery().ReplaceAllString(text, "")
}
