package broker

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
)

// relayGitHub passes on a reply without the tokens that GitHub embeds.
func relayGitHub(x *exchange, resp *http.Response) error {
	if err := withoutSession(resp); err != nil {
		return err
	}
	for _, values := range resp.Header {
		for i, value := range values {
			values[i] = withoutSignatures(value)
		}
	}
	in := bufio.NewReader(resp.Body)
	resp.Body = io.NopCloser(in)
	if isDownload := resp.Request.Header.Get("Authorization") == ""; isDownload || isFileContent(resp.Header.Get("Content-Type"), in) {
		return x.relay(resp, nil)
	}
	body, err := readAll(in)
	if err != nil {
		return err
	}
	switch root, err := parseJSON(body); {
	case err == nil:
		if dropTokens(root) {
			body = root.encode()
		}
	case body != "" && strings.HasPrefix(resp.Header.Get("Content-Type"), "application/json"):
		return fmt.Errorf("GitHub's reply is %w", err)
	default:
		body = withoutSignatures(body)
	}
	if err := x.startReply(resp); err != nil {
		return err
	}
	_, err = io.WriteString(x.w, x.maskIncoming(body))
	return err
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
func dropTokens(n *node) (changed bool) {
	if n.isString() && n.key != "patch" && n.key != "diffhunk" { // those quote a file
		text := n.str()
		clean := withoutSignatures(text)
		if clean != text {
			n.setString(clean)
		}
		return clean != text
	}
	members := len(n.items)
	n.remove(func(item *node) bool { return item.key == "tempclonetoken" })
	for _, item := range n.items {
		changed = dropTokens(item) || changed
	}
	return changed || len(n.items) < members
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
