// Package fakecloud stands in for all that lies between a job and a model: the
// runner's OIDC issuer, each service that trades its tokens, and each provider's
// front door. One loopback server answers for all their hosts. It checks
// signatures, audiences, expiry and wire formats, and leaves the talking to
// [fakemodel].
package fakecloud

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// The one account that the services know.
const (
	Region    = "eu-central-1"
	Project   = "online-shop"
	Location  = "europe-west4"
	Resource  = "acme"
	Workspace = "wrkspc_01acme"

	role           = "arn:aws:iam::123456789012:role/review"
	pool           = "projects/123456789/locations/global/workloadIdentityPools/ci/providers/github"
	serviceAccount = "review@" + Project + ".iam.gserviceaccount.com"
	tenant         = "7e4a47a1-0000-4000-8000-00000000000a"
	client         = "c11e47a1-0000-4000-8000-00000000000b"
	organization   = "0a6a47a1-0000-4000-8000-00000000000c"
	issuerHost     = "issuer.actions.test"
)

// Cloud is the server.
type Cloud struct {
	// Lenient lets a request's body hold what only a gateway would take.
	Lenient bool
	// Lifetime is that of the tokens that it issues.
	Lifetime time.Duration

	t      testing.TB
	login  Login
	server *httptest.Server
	models map[fakemodel.Provider]*fakemodel.Server
	// key is the login's stored key, or else the first token that opens a model.
	key, otherSecret, requestToken string
	signingKey                     []byte

	mu       sync.Mutex
	tokens   map[string]grant
	spent    map[string]bool // the ids of OIDC tokens
	secrets  []string
	requests []Request
}

// Request is one request as the server received it.
type Request struct {
	Host, Target string
	Header       http.Header
	Body         string
	Refusal      string // why it was refused, unless it reached a model or got a token
}

// New starts a server that accepts only login. It stops when the test ends.
func New(t testing.TB, login Login, key string, script ...fakemodel.Turn) *Cloud {
	t.Helper()
	c := &Cloud{
		Lifetime: time.Hour, t: t, login: login, key: key, otherSecret: testkit.Secret(), requestToken: testkit.Secret(), signingKey: []byte(testkit.Secret()),
		models: map[fakemodel.Provider]*fakemodel.Server{}, tokens: map[string]grant{}, spent: map[string]bool{},
	}
	c.secrets = []string{c.key, c.otherSecret, c.requestToken}
	for _, protocol := range []fakemodel.Provider{fakemodel.Anthropic, fakemodel.OpenAI, fakemodel.Gemini} {
		c.models[protocol] = fakemodel.New(t, protocol, key, script...)
	}
	c.server = httptest.NewUnstartedServer(http.HandlerFunc(c.serve))
	c.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	c.server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate(t, c.hostNames())}}
	c.server.StartTLS()
	t.Cleanup(c.server.Close)
	return c
}

// Model returns the server behind the door for a protocol.
func (c *Cloud) Model(protocol fakemodel.Provider) *fakemodel.Server { return c.models[protocol] }

// Requests returns every request so far.
func (c *Cloud) Requests() []Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.requests)
}

// Refusals returns why requests were refused.
func (c *Cloud) Refusals() (all []string) {
	for _, r := range c.Requests() {
		if r.Refusal != "" {
			all = append(all, r.Host+r.Target+": "+r.Refusal)
		}
	}
	return all
}

// Secrets returns every credential that was stored or issued.
func (c *Cloud) Secrets() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.secrets)
}

// Transport reaches this server, whatever host it is asked for.
func (c *Cloud) Transport() http.RoundTripper {
	roots := x509.NewCertPool()
	roots.AddCert(c.server.Certificate())
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, c.server.Listener.Addr().String())
	}}
	c.t.Cleanup(transport.CloseIdleConnections)
	return transport
}

// ProxyEnv does the same for another process, which should have no network beside.
func (c *Cloud) ProxyEnv() []string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		inner, err := net.Dial("tcp", c.server.Listener.Addr().String())
		if err != nil {
			return
		}
		defer inner.Close()
		outer, _, _ := http.NewResponseController(w).Hijack()
		defer outer.Close()
		_, _ = io.WriteString(outer, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(outer, inner) //nolint:errcheck // either side may hang up
		_, _ = io.Copy(inner, outer)
	}))
	c.t.Cleanup(proxy.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.server.Certificate().Raw})
	return []string{"HTTPS_PROXY=" + proxy.URL, "SSL_CERT_FILE=" + c.file("ca.pem", string(authority))}
}

func (c *Cloud) file(name, content string) string {
	dir := c.t.TempDir()
	testkit.WriteFiles(c.t, dir, map[string]string{name: content})
	return filepath.Join(dir, name)
}

// exchange is a request with its body read.
type exchange struct {
	*http.Request
	w    http.ResponseWriter
	body []byte
}

func (c *Cloud) hosts() map[string]func(exchange) error {
	return map[string]func(exchange) error{
		issuerHost:                          c.issueIdentity,
		"api.anthropic.com":                 c.anthropic,
		"auth.openai.com":                   c.openAIExchange,
		"api.openai.com":                    c.openAI,
		"generativelanguage.googleapis.com": c.gemini,

		"sts." + Region + ".amazonaws.com":             c.assumeRole,
		"bedrock-runtime." + Region + ".amazonaws.com": c.bedrock,
		"bedrock-mantle." + Region + ".api.aws":        c.mantle,

		"sts.googleapis.com":                    c.googleExchange,
		"iamcredentials.googleapis.com":         c.impersonate,
		"oauth2.googleapis.com":                 c.googleOAuth,
		"aiplatform.googleapis.com":             c.vertex,
		Location + "-aiplatform.googleapis.com": c.vertex,

		"login.microsoftonline.com":         c.entra,
		Resource + ".services.ai.azure.com": c.foundry,
		Resource + ".openai.azure.com":      c.azureOpenAI,
	}
}

func (c *Cloud) hostNames() (names []string) {
	for name := range c.hosts() {
		names = append(names, name)
	}
	return names
}

type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Sprintf(format, args...)}
}

func (c *Cloud) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	c.mu.Lock()
	i := len(c.requests)
	c.requests = append(c.requests, Request{Host: r.Host, Target: r.URL.RequestURI(), Header: r.Header.Clone(), Body: string(body)})
	c.mu.Unlock()
	if answer := c.hosts()[r.Host]; answer == nil {
		err = refuse(http.StatusMisdirectedRequest, "no such host")
	} else if err = answer(exchange{r, w, body}); err == nil {
		return
	}
	refused, ok := errors.AsType[refusal](err)
	if !ok {
		panic(http.ErrAbortHandler) // the model's reply was cut, and so is this one
	}
	c.mu.Lock()
	c.requests[i].Refusal = refused.message
	c.mu.Unlock()
	if r.Host == "sts."+Region+".amazonaws.com" {
		w.WriteHeader(refused.status)
		fmt.Fprintf(w, "<ErrorResponse><Error><Message>%s</Message></Error></ErrorResponse>", refused.message)
		return
	}
	writeJSON(w, refused.status, object{"message": refused.message, "error": object{"message": refused.message}})
}

type object = map[string]any

func encode(v object) string {
	data, _ := json.Marshal(v) // it holds only what JSON can
	return string(data)
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, encode(body))
}
