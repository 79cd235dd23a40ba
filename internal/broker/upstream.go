package broker

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/broker/jsontree"
	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/hosts"
)

// Upstream is the base URL of a service.
type Upstream struct {
	Base  string // without a final slash
	query string
	Host  hosts.Host
}

// ParseUpstream never quotes the URL, which may hold a secret.
func ParseUpstream(what, rawURL string) (Upstream, error) {
	u, err := url.Parse(strings.TrimSpace(rawURL))
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.User != nil {
		return Upstream{}, fmt.Errorf("%s must be a URL that begins with https:// or http://, and has no user name or password", what)
	}
	host, err := hosts.Of(u)
	if err != nil {
		return Upstream{}, fmt.Errorf("%s has no valid host", what)
	}
	return Upstream{u.Scheme + "://" + u.Host + strings.TrimRight(u.EscapedPath(), "/"), u.RawQuery, host}, nil
}

// URL returns the address of path beneath the base.
func (u Upstream) URL(path, query string) string {
	if query = strings.Trim(u.query+"&"+query, "&"); query != "" {
		return u.Base + path + "?" + query
	}
	return u.Base + path
}

// Send makes one upstream request, signed unless by is nil. It follows no redirect.
func (x *Exchange) Send(method, address string, header http.Header, body string, by signer.Signer) (*http.Response, error) {
	req, err := http.NewRequestWithContext(x.R.Context(), method, address, strings.NewReader(body))
	if err != nil {
		return nil, Refuse(http.StatusBadRequest, "the request's address is malformed")
	}
	req.Header = header.Clone()
	if by != nil {
		if err := by.Sign(req, body); err != nil {
			return nil, err
		}
	}
	return x.broker.config.Transport.RoundTrip(req)
}

// IsKeyParameter reports whether a query's parameter is one in which APIs take a key.
func IsKeyParameter(name string) bool {
	return slices.Contains([]string{"apikey", "api-key", "accesstoken", "privatetoken", "clientsecret"}, jsontree.Fold(name))
}

// HasAnyPrefix reports whether s begins with one of prefixes.
func HasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
