package token

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/fumehood/fumehood/internal/broker/jsontree"
	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/textfile"
)

// The names that OAuth gives to grants and to kinds of token.
const (
	JWTBearerGrant = "urn:ietf:params:oauth:grant-type:jwt-bearer"
	ExchangeGrant  = "urn:ietf:params:oauth:grant-type:token-exchange"
	JWTType        = "urn:ietf:params:oauth:token-type:jwt"
)

const (
	maxReply = 1 << 20
	timeout  = 30 * time.Second
)

// Endpoint is an address that hands out tokens.
type Endpoint struct {
	url       *url.URL
	transport http.RoundTripper
}

// NewEndpoint checks an address, which came from what. A credential crosses no
// network in the clear, which also rules out the clouds' metadata services.
func NewEndpoint(env signer.Environment, what, address string) (Endpoint, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil || u.Scheme != "https" && (u.Scheme != "http" || !isLoopback(u.Hostname())) {
		return Endpoint{}, fmt.Errorf("%s must be a URL that begins with https://, since tokens travel there", what)
	}
	return Endpoint{u, env.Transport}, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// Get asks with further parameters, and returns the reply's body.
func (e Endpoint) Get(ctx context.Context, header http.Header, parameters url.Values) ([]byte, error) {
	address := *e.url
	address.RawQuery = strings.Trim(address.RawQuery+"&"+parameters.Encode(), "&")
	e.url = &address
	return e.ask(ctx, http.MethodGet, header, "")
}

// PostForm sends a form, and returns the reply's body.
func (e Endpoint) PostForm(ctx context.Context, form url.Values) ([]byte, error) {
	return e.ask(ctx, http.MethodPost, http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, form.Encode())
}

// PostJSON sends body, and returns the reply's.
func PostJSON[T any](ctx context.Context, e Endpoint, header http.Header, body T) ([]byte, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	header.Set("Content-Type", "application/json")
	return e.ask(ctx, http.MethodPost, header, string(text))
}

// passing is a failure that another attempt may not meet.
type passing struct{ error }

// ask follows no redirect.
func (e Endpoint) ask(ctx context.Context, method string, header http.Header, body string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, e.url.String(), strings.NewReader(body))
	if err != nil {
		return nil, errors.New("the address is malformed")
	}
	request.Header = header.Clone()
	resp, err := e.transport.RoundTrip(request)
	if err != nil {
		return nil, passing{fmt.Errorf("asking %s: %w", e.url.Host, err)}
	}
	defer resp.Body.Close()
	reply, err := textfile.ReadAll(resp.Body, maxReply)
	if err != nil {
		return nil, fmt.Errorf("reading the reply of %s: %w", e.url.Host, err)
	}
	if resp.StatusCode == http.StatusOK {
		return reply, nil
	}
	err = fmt.Errorf("%s answered %d%s", e.url.Host, resp.StatusCode, complaint(reply))
	if resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests {
		err = passing{err}
	}
	return nil, err
}

// complaint finds the explanation in a refusal. A long one is left out whole,
// since a cut could leave half a secret, which no mask would match.
func complaint(reply []byte) string {
	var aws struct {
		Message string `xml:"Error>Message"`
	}
	_ = xml.Unmarshal(reply, &aws)           // most replies are not XML
	root, _ := jsontree.Parse(string(reply)) // and those that are, no JSON
	text := cmp.Or(aws.Message, root.Get("error_description").Str(), root.Get("error", "message").Str(), root.Get("error").Str(), root.Get("message").Str())
	if text = strings.Join(strings.Fields(text), " "); text == "" || len(text) > 2000 {
		return ""
	}
	return " (" + text + ")"
}

// Access reads OAuth's usual reply.
func Access(reply []byte) (string, time.Duration, error) {
	root, _ := jsontree.Parse(string(reply)) // without a root there is no token
	value := root.Get("access_token").Str()
	if value == "" || !signer.FitsAHeader(value) {
		return "", 0, errors.New("the reply holds no access token")
	}
	return value, time.Duration(root.Get("expires_in").Count()) * time.Second, nil
}

// Grant sends a form for which OAuth's usual reply comes back.
func (e Endpoint) Grant(ctx context.Context, form url.Values) (string, time.Duration, error) {
	reply, err := e.PostForm(ctx, form)
	if err != nil {
		return "", 0, err
	}
	return Access(reply)
}
