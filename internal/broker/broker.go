// Package broker is the sandbox's only door: a plain HTTP server on its
// loopback that keeps the real credentials, and forwards only inference calls,
// reads of one GitHub repository and traffic to allowed hosts.
//
// Every route follows the same steps: check the caller's per-run secret, judge
// the request, record the decision, build a new request from the parts that
// were judged, and mask known secrets in both directions.
package broker

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/semaphore"

	"github.com/fumehood/fumehood/redact"
)

// Limits that keep a hostile client from exhausting the supervisor.
const (
	maxConnections = 512
	maxBody        = 32 << 20  // one request, or one reply that is parsed
	maxBodies      = 128 << 20 // all requests under way
)

// Config says what a Broker lets through. Only Redactor is required.
type Config struct {
	// Getenv looks up keys, base URLs and the machine's proxy.
	Getenv func(name string) string
	// Providers are among "anthropic", "openai" and "gemini".
	Providers []string
	// Credentials are other keyed APIs.
	Credentials []Credential
	// GitHub is nil when there is no repository to read.
	GitHub *GitHub
	// AllowHosts can be reached through the proxy. UnsafeHosts can too, even if
	// they are GitHub's or a provider's.
	AllowHosts, UnsafeHosts Hosts
	// MaxRequests and MaxTokens limit the use of models; 0 means no limit.
	MaxRequests, MaxTokens int64
	// MCP, if set, is served at $FUMEHOOD_MCP_URL.
	MCP http.Handler

	// Redactor masks known secrets. The broker adds the real credentials to it;
	// the caller adds [Broker.Placeholders].
	Redactor *redact.Redactor
	// OnEvent receives events one at a time, each before it takes effect. After
	// an error the broker lets nothing more through, and calls Stop.
	OnEvent func(Event) error
	// Stop is called once if the run must end, with a [*LimitError], with
	// OnEvent's error or for a panic. It must not wait for Close.
	Stop func(cause error)

	// Transport reaches providers and GitHub; the default is [NewTransport]'s.
	Transport http.RoundTripper
	// Resolve and Dial reach allowed hosts; the defaults are the system's.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

// Broker serves one run.
type Broker struct {
	door     *door
	password string // of the routes that stand for no credential: the proxy and MCP
	models   []*model
	keyed    []*keyedAPI
	github   *githubAPI
	proxy    *proxy
	budget   *budget
	mcp      http.Handler

	server *http.Server
	cancel context.CancelFunc
	// Handlers share the lock, so that Close can wait for them by taking it.
	serving sync.RWMutex
}

// New checks the configuration and resolves its keys. It contacts nobody.
func New(config Config) (*Broker, error) {
	if err := config.fillDefaults(); err != nil {
		return nil, err
	}
	d := &door{
		redactor: config.Redactor, known: config.Redactor.KnownOnly(), transport: config.Transport,
		onEvent: config.OnEvent, onStop: config.Stop, memory: semaphore.NewWeighted(maxBodies),
	}
	b := &Broker{door: d, password: randomText(), mcp: config.MCP}
	b.budget = &budget{door: d, maxRequests: config.MaxRequests, maxTokens: config.MaxTokens}
	for _, open := range []func(Config) error{b.openModels, b.openGitHub, b.openProxy, b.openKeyedAPIs} {
		if err := open(config); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	b.cancel = cancel
	b.server = &http.Server{
		Handler:           http.HandlerFunc(b.route),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 30 * time.Second,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(io.Discard, "", 0), // it would print unredacted text
	}
	return b, nil
}

func (c *Config) fillDefaults() (err error) {
	if c.Redactor == nil {
		return errors.New("the broker needs a redactor")
	}
	if c.Getenv == nil {
		c.Getenv = func(string) string { return "" }
	}
	if c.OnEvent == nil {
		c.OnEvent = func(Event) error { return nil }
	}
	if c.Stop == nil {
		c.Stop = func(error) {}
	}
	if c.Resolve == nil {
		c.Resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	if c.Dial == nil {
		c.Dial = new(net.Dialer).DialContext
	}
	if c.Transport == nil {
		c.Transport, err = NewTransport(c.Getenv)
	}
	return err
}

// Serve starts to answer on l, in the background. Close closes l.
func (b *Broker) Serve(l net.Listener) {
	go b.server.Serve(netutil.LimitListener(l, maxConnections)) //nolint:errcheck // it ends with Close or with the sandbox
}

// Close ends all connections. Once it returns there are no more events, and
// the drafts and the usage are final.
func (b *Broker) Close() error {
	b.cancel()
	_ = b.server.Close() // fails only if the listener was closed already
	b.serving.Lock()
	defer b.serving.Unlock()
	b.door.shut()
	return nil
}

// Usage returns what the agent has asked of models so far.
func (b *Broker) Usage() Usage { return b.budget.total() }

// Drafts returns the comments and reviews that the agent tried to post, in
// order. They are as it wrote them: untrusted and not redacted.
func (b *Broker) Drafts() []Draft {
	if b.github == nil {
		return nil
	}
	return b.github.drafts.all()
}

// RefusedHosts returns, in order, the hosts that the agent was refused and
// that a setting could allow.
func (b *Broker) RefusedHosts() []RefusedHost { return b.proxy.refusedHosts() }

func (b *Broker) route(w http.ResponseWriter, r *http.Request) {
	defer b.door.stopOnPanic()
	if b.door.isShut() {
		http.Error(w, "fumehood: the run is over", http.StatusForbidden)
		return
	}
	first, path := cutSegment(r.URL.EscapedPath())
	direct := r.Method != http.MethodConnect && (!r.URL.IsAbs() || isOwnAddress(r))
	if direct && first == "mcp" && b.mcp != nil && equalSecret(path, "/"+b.password) {
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		b.mcp.ServeHTTP(w, r)
		return
	}

	b.serving.RLock()
	defer b.serving.RUnlock()
	forGH := b.github != nil && isGHHost(r.Host)
	switch {
	case r.Method == http.MethodConnect && (forGH || isOwnAddress(r)):
		b.serveTunnelToSelf(w)
	case forGH:
		b.github.serve(w, r, "http://"+r.Host, r.URL.EscapedPath())
	case !direct:
		b.proxy.serve(w, r)
	case first == "github" && b.github != nil:
		b.github.serve(w, r, "http://"+r.Host+"/github", path)
	default:
		b.routeToAPI(w, r, first, path)
	}
}

func (b *Broker) routeToAPI(w http.ResponseWriter, r *http.Request, first, path string) {
	for _, m := range b.models {
		if first == m.name {
			m.serve(w, r, path)
			return
		}
	}
	name, path := cutSegment(path)
	for _, api := range b.keyed {
		if first == "api" && name == api.name {
			api.serve(w, r, path)
			return
		}
	}
	// The path stays out of the record, since it may be a near miss of MCP's.
	x := b.door.begin(w, r, "broker", r.Method+" /"+first, plainError)
	x.finish(refuse(http.StatusNotFound, "nothing is served at this path; use the addresses in the sandbox's environment"))
}

// cutSegment splits "/a/b/c" into "a" and "/b/c".
func cutSegment(path string) (first, rest string) {
	path = strings.TrimPrefix(path, "/")
	if i := strings.IndexByte(path, '/'); i >= 0 {
		return path[:i], path[i:]
	}
	return path, ""
}

// isOwnAddress spots a client that ignores NO_PROXY and asks the proxy for the broker.
func isOwnAddress(r *http.Request) bool {
	own, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return ok && r.Host == own.String()
}

func randomText() string { return strings.ToLower(rand.Text()) }

func equalSecret(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
