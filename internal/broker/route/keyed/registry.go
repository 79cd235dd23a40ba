package keyed

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/signer/key"
)

// Registry is an [API] that only reads, for a private registry of packages. It
// asks for no placeholder, since Go sends no credential over plain HTTP, so it
// belongs only on a listener that nothing but its sandbox can reach.
type Registry struct{ *API }

// OpenRegistry finds the registry's token, which may also be USER:PASSWORD.
func OpenRegistry(b *broker.Broker, c Credential, getenv func(string) string) (Registry, error) {
	api, err := Open(b, c, getenv)
	if err != nil {
		return Registry{}, err
	}
	if _, password, ok := strings.Cut(api.key, ":"); ok {
		b.Learn(c.Name, password)
	}
	return Registry{api}, nil
}

// readingHeaders are all that is passed on. Others can change a request's method or its path.
var readingHeaders = []string{"Accept", "User-Agent", "If-None-Match", "If-Modified-Since"}

// Answer forwards a request that reads.
func (r Registry) Answer(x *broker.Exchange) error {
	if x.R.Method != http.MethodGet && x.R.Method != http.MethodHead { // no alert: npm tries to post an audit
		return broker.Refuse(http.StatusForbidden, "$%s_URL only reads, so only GET and HEAD are forwarded", r.name)
	}
	path := r.withoutBase(x.Path)
	if !staysBeneath(strings.NewReplacer("%2f", "/", "%2F", "/").Replace(path)) || x.MaskOutgoing(path) != path { // npm writes @scope%2fname
		return broker.Refuse(http.StatusForbidden, "only ordinary requests beneath $%s_URL are forwarded", r.name)
	}
	header := x.Headers(func(name string) bool { return slices.Contains(readingHeaders, name) })
	address := r.Upstream.URL(path, x.Query(func(name string) bool {
		return !broker.IsKeyParameter(name) && !strings.Contains(strings.ToLower(name), "method")
	}))
	if err := x.Decide(broker.Allowed, "a read beneath the registry's URL"); err != nil {
		return err
	}
	resp, err := x.Send(x.R.Method, address, header, "", r.signer(x.R))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	r.pointBack(resp, address, "http://"+x.R.Host+"/api/"+r.name)
	return x.Relay(resp, nil)
}

// withoutBase takes off the registry's own path, which npm repeats when it
// moves a lock file's address to another registry.
func (r Registry) withoutBase(path string) string {
	base, _ := url.Parse(r.Upstream.Base) // it was parsed before
	if rest, ok := strings.CutPrefix(path, base.EscapedPath()+"/"); ok {
		return "/" + rest
	}
	return path
}

// signer sends the key as the client sent the placeholder, or else in the usual way.
func (r Registry) signer(request *http.Request) key.Header {
	if name, value, err := r.authorization(request); err == nil && !strings.Contains(r.key, ":") {
		return key.Header{Name: name, Value: value}
	}
	if strings.Contains(r.key, ":") {
		return key.Header{Name: "Authorization", Value: "Basic " + base64.StdEncoding.EncodeToString([]byte(r.key))}
	}
	return key.Header{Name: "Authorization", Value: "Bearer " + r.key}
}

// pointBack turns the registry's own addresses in an index, or in a redirect,
// into those of the route. A redirect elsewhere is the client's to follow.
func (r Registry) pointBack(resp *http.Response, asked, route string) {
	resp.Header.Del("Set-Cookie")
	from, to := r.Upstream.Base+"/", route+"/"
	if base, err := url.Parse(asked); err == nil && resp.Header.Get("Location") != "" {
		if next, err := base.Parse(resp.Header.Get("Location")); err == nil {
			if rest, ours := strings.CutPrefix(next.String(), from); ours {
				resp.Header.Set("Location", to+rest)
			} else {
				resp.Header.Set("Location", next.String())
			}
		}
	}
	if kind := resp.Header.Get("Content-Type"); resp.Body != http.NoBody && (strings.Contains(kind, "json") || strings.Contains(kind, "html")) {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{&replacing{in: resp.Body, from: []byte(from), to: []byte(to)}, resp.Body}
	}
}
