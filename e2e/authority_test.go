//go:build linux

package e2e

import (
	"encoding/pem"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestTheRunsAuthorityIsAddedToTheOperators(t *testing.T) {
	block := func(kind, content string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(content)}))
	}
	dir, company := t.TempDir(), block("CERTIFICATE", "the company's")
	testkit.WriteFiles(t, dir, map[string]string{"ca.pem": "\uFEFF" + strings.ReplaceAll(block("OTHER", "a key")+company, "\n", "\r\n")})
	l := newLocal(t, map[string]string{"theirs.pem": block("CERTIFICATE", "a stranger's")}, "ANTHROPIC_API_KEY="+testkit.Secret())
	const show = `cat "$CURL_CA_BUNDLE"; echo "$REQUESTS_CA_BUNDLE"
		for file in "$CURL_CA_BUNDLE" "$SSL_CERT_FILE" "$NODE_EXTRA_CA_CERTS"; do cmp -n 500 "$file" "$FUMEHOOD_CONTEXT/ca.pem" || exit; done`
	result := l.run(0, show, "--provider", "anthropic", "--env", "CURL_CA_BUNDLE="+dir+"/ca.pem", "--env", "REQUESTS_CA_BUNDLE="+l.dir+"/theirs.pem")
	testkit.Contains(t, result.Stdout, company, l.dir+"/theirs.pem\n")
	testkit.Lacks(t, result.Stdout, "OTHER", "PRIVATE")
	l.run(0, `test -z "$SSL_CERT_FILE$NODE_EXTRA_CA_CERTS" && test ! -e "$FUMEHOOD_CONTEXT/ca.pem"`)
}
