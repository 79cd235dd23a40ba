// Package broker is the sandbox's only way out: an HTTP server on its
// loopback that keeps the real credentials. It authenticates, records and
// masks; what may pass is for each [Route] to say.
package broker

import (
	"context"
	"crypto/rand"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/semaphore"

	"github.com/fumehood/fumehood/redact"
)

// Limits that keep a hostile client from exhausting the supervisor.
const (
	MaxBody        = 32 << 20  // one request, or one reply that is parsed
	maxBodies      = 128 << 20 // all requests under way
	maxConnections = 512
)

// A Route is one kind of upstream.
type Route interface {
	// Claim reports whether the request is this route's. If so it has named,
	// in x, the service and the shape of its errors.
	Claim(x *Exchange) bool
	// Answer checks the caller's placeholder, judges the request, records the
	// decision, and forwards a new request made of the parts that it judged.
	Answer(x *Exchange) error
	// Needs returns the sandbox's variables, and the files in its HOME by
	// slash-separated name, for a broker that it sees at address.
	Needs(address string) (env, home map[string]string)
}

// Config is what all routes share.
type Config struct {
	// Redactor masks known secrets. The broker adds the real credentials and
	// their placeholders to it.
	Redactor *redact.Redactor
	// Transport reaches the APIs that take a credential.
	Transport http.RoundTripper
	// MaxRequests and MaxTokens limit the use of models; 0 means no limit.
	MaxRequests, MaxTokens int64
	// MCP, if set, is served at $FUMEHOOD_MCP_URL.
	MCP http.Handler

	// OnEvent receives events one at a time, each before it takes effect. After
	// an error the broker lets nothing more through, and calls Stop.
	OnEvent func(Event) error
	// Stop is called once if the run must end, with a [*LimitError], with
	// OnEvent's error or for a panic. It must not wait for Close.
	Stop func(cause error)
}

// Broker serves one run.
type Broker struct {
	config   Config
	routes   []Route
	password string           // see [Broker.Password]
	known    *redact.Redactor // masks known secrets alone
	memory   *semaphore.Weighted
	recorder recorder
	tally    tally
	fixed    fixed

	server *http.Server
	cancel context.CancelFunc
	// Handlers share the lock, so that Close can wait for them by taking it.
	serving    sync.RWMutex
	background sync.WaitGroup
}

// New returns a broker without routes.
func New(config Config) *Broker {
	ctx, cancel := context.WithCancel(context.Background())
	b := &Broker{config: config, password: randomText(), known: config.Redactor.KnownOnly(), memory: semaphore.NewWeighted(maxBodies), cancel: cancel}
	b.tally.models = map[string]int64{}
	b.recorder = recorder{config: config, reported: map[Event]bool{}}
	b.server = &http.Server{
		Handler:           http.HandlerFunc(b.dispatch),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 30 * time.Second,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(io.Discard, "", 0), // it would print unredacted text
	}
	return b
}

// Add adds a route before Serve. Earlier routes win a request or a variable.
func (b *Broker) Add(r Route) { b.routes = append(b.routes, r) }

// Learn makes a credential a known secret. One too short to mask, such as a
// local gateway's dummy key, is no secret.
func (b *Broker) Learn(name, secret string) { _ = b.config.Redactor.AddSecret(name, secret) }

// PlaceholderPrefix begins the name under which the redactor knows a placeholder.
const PlaceholderPrefix = "placeholder-"

// NewPlaceholder returns a value that stands for the credential in variable.
func (b *Broker) NewPlaceholder(variable string) string {
	placeholder := "placeholder_" + randomText()
	b.Learn(PlaceholderPrefix+variable, placeholder)
	return placeholder
}

// Password opens what stands for no credential: the proxy and MCP. It is not
// masked: programs print those addresses in ordinary errors, and it dies with the run.
func (b *Broker) Password() string { return b.password }

func randomText() string { return strings.ToLower(rand.Text()) }

// Env returns the sandbox's variables as NAME=VALUE. address is the listener's
// as the sandbox sees it, such as "127.0.0.1:8080".
func (b *Broker) Env(address string) (env []string) {
	all := map[string]string{}
	if b.config.MCP != nil {
		all["FUMEHOOD_MCP_URL"] = "http://" + address + "/mcp/" + b.password
	}
	for _, r := range slices.Backward(b.routes) {
		variables, _ := r.Needs(address)
		maps.Copy(all, variables)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		env = append(env, name+"="+all[name])
	}
	return env
}

// HomeFiles returns files for the sandbox's HOME, by slash-separated name.
func (b *Broker) HomeFiles() map[string]string {
	all := map[string]string{}
	for _, r := range b.routes {
		_, files := r.Needs("")
		maps.Copy(all, files)
	}
	return all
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
	b.background.Wait()
	b.recorder.close()
	return nil
}

func (b *Broker) dispatch(w http.ResponseWriter, r *http.Request) {
	defer func() {
		if cause := recover(); cause != nil {
			b.recorder.stopOnPanic(cause)
			panic(http.ErrAbortHandler)
		}
	}()
	x := &Exchange{broker: b, W: w, R: r, Path: r.URL.EscapedPath(), Service: "broker", Shape: PlainError}
	misdirected := b.fixed.redirect(x)
	switch {
	case b.recorder.isClosed():
		PlainError(w, http.StatusForbidden, "fumehood: the run is over")
		return
	case misdirected == nil && b.config.MCP != nil && x.IsDirect() && SameSecret(x.Path, "/mcp/"+b.password):
		r.Body = http.MaxBytesReader(w, r.Body, MaxBody)
		b.config.MCP.ServeHTTP(w, r) // Close must not wait for a tool
		return
	}

	b.serving.RLock()
	defer b.serving.RUnlock()
	if misdirected != nil {
		x.finish(misdirected)
	} else if _, isFixed := b.fixed.host(r); r.Method == http.MethodConnect && (isFixed || x.isToBroker()) {
		x.finish(x.ServeInside())
	} else if i := slices.IndexFunc(b.routes, func(route Route) bool { return route.Claim(x) }); i >= 0 {
		x.Subject = r.Method + " " + x.Path
		x.finish(b.routes[i].Answer(x))
	} else {
		// The rest of the path stays out of the record, since it may be a near miss of MCP's.
		first, _, _ := strings.Cut(strings.TrimPrefix(x.Path, "/"), "/")
		x.Subject = r.Method + " /" + first
		x.finish(Refuse(http.StatusNotFound, "nothing is served at this path; use the addresses in the sandbox's environment"))
	}
}
