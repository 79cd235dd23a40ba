package broker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
)

const maxRefusedHosts = 100

// RefusedHost is a host that the agent asked for in vain.
type RefusedHost struct {
	Setting string // the one that would allow it: "allow-host" or "unsafe-allow-host"
	Host    string
}

// String returns a line for a workflow or a policy file.
func (h RefusedHost) String() string {
	if strings.HasPrefix(h.Host, "[") { // YAML would see a list
		return fmt.Sprintf("%s: %q", h.Setting, h.Host)
	}
	return h.Setting + ": " + h.Host
}

// proxy is an HTTP and CONNECT proxy to the allowed hosts.
type proxy struct {
	door           *door
	password       string
	allow, unsafe  Hosts
	github, models Hosts // a tunnel to these would go around the broker's rules
	resolve        func(context.Context, string) ([]netip.Addr, error)
	dial           func(ctx context.Context, network, address string) (net.Conn, error)
	corporateProxy func(*url.URL) (*url.URL, error)

	mu      sync.Mutex
	refused map[RefusedHost]bool
}

func (b *Broker) openProxy(config Config) error {
	p := &proxy{
		door: b.door, password: b.password, allow: config.AllowHosts, unsafe: config.UnsafeHosts,
		resolve: config.Resolve, dial: config.Dial, corporateProxy: machineProxy(config.Getenv),
		refused: map[RefusedHost]bool{},
		github:  Hosts{{name: "github.com"}, {name: "githubusercontent.com"}, {name: "ghe.com"}, {name: "ghcr.io"}, {name: "githubcopilot.com"}},
		models:  Hosts{{name: "api.anthropic.com"}, {name: "api.openai.com"}, {name: "generativelanguage.googleapis.com"}},
	}
	if g := b.github; g != nil {
		p.github = append(p.github, g.rest.host, g.graphQL.host)
	}
	for _, m := range b.models {
		p.models = append(p.models, m.upstream.host)
	}
	for _, h := range p.allow {
		if p.isGuarded(h) {
			return fmt.Errorf("allow-host %s: %s", h, guardedReason)
		}
	}
	b.proxy = p
	return nil
}

const guardedReason = "a tunnel to GitHub or a model provider would bypass the checks on their APIs; use scope or provider, or accept that with unsafe-allow-host"

func (p *proxy) isGuarded(h Host) bool {
	return (p.github.guard(h) || p.models.guard(h)) && !p.unsafe.covers(h)
}

func (p *proxy) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		x := p.door.begin(w, r, "proxy", "CONNECT "+r.Host, tunnelError)
		x.finish(p.tunnel(x))
		return
	}
	x := p.door.begin(w, r, "proxy", r.Method+" "+r.URL.Scheme+"://"+r.URL.Host+r.URL.EscapedPath(), plainError)
	x.finish(p.forward(x))
}

// admit decides whether the request may reach the host that u names.
func (p *proxy) admit(x *exchange, u *url.URL) (destination, error) {
	credentials := http.Request{Header: http.Header{"Authorization": x.r.Header["Proxy-Authorization"]}}
	if _, password, _ := credentials.BasicAuth(); !equalSecret(password, p.password) {
		x.w.Header().Set("Proxy-Authenticate", `Basic realm="fumehood"`)
		return destination{}, refuse(http.StatusProxyAuthRequired, "the proxy needs the user and password in $HTTPS_PROXY")
	}
	host, err := hostOf(u)
	switch {
	case err != nil || x.maskOutgoing(u.Host) != u.Host: // even a look-up would carry the secret out
		return destination{}, refuse(http.StatusForbidden, "the host's name is malformed or holds a secret").raising(RefusedHostAlert)
	case p.isGuarded(host):
		return destination{}, p.refuseHost("unsafe-allow-host", host, "%s is refused: "+guardedReason)
	case !p.allow.covers(host) && !p.unsafe.covers(host):
		return destination{}, p.refuseHost("allow-host", host, "%[1]s is not an allowed host; the maintainer can add \"allow-host: %[1]s\"")
	}
	return p.locate(x.r.Context(), host, u)
}

func (p *proxy) refuseHost(setting string, host Host, format string) error {
	// Nobody should be invited to paste the address of a metadata service.
	if addr, ok := host.address(); ok && !isPublic(addr) || host.name == "localhost" {
		return refuse(http.StatusForbidden, "%s is a private address that is not allowed; reach servers inside the sandbox without the proxy", host).raising(RefusedHostAlert)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) < maxRefusedHosts {
		p.refused[RefusedHost{setting, host.String()}] = true
	}
	return refuse(http.StatusForbidden, format, host).raising(RefusedHostAlert)
}

func (p *proxy) refusedHosts() []RefusedHost {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.SortedFunc(maps.Keys(p.refused), func(a, b RefusedHost) int { return cmp.Compare(a.String(), b.String()) })
}

// forward passes on a plain HTTP request.
func (p *proxy) forward(x *exchange) error {
	to, err := p.admit(x, x.r.URL)
	if err != nil {
		return err
	}
	if x.r.URL.Scheme != "http" {
		return refuse(http.StatusBadRequest, "only http:// URLs are forwarded; use CONNECT for the rest")
	}
	body, err := x.readBody(maxBody)
	if err != nil {
		return err
	}
	address := "http://" + strings.TrimSuffix(to.host.hostPort(), ":80") + x.maskOutgoing(x.r.URL.RequestURI())
	req, err := http.NewRequestWithContext(x.r.Context(), x.r.Method, address, strings.NewReader(x.maskOutgoing(body)))
	if err != nil {
		return refuse(http.StatusBadRequest, "the request's address is malformed")
	}
	req.Header = x.headers(func(name string) bool { return !isHopHeader(name) })
	if err := x.decide(Allowed, to.reason()); err != nil {
		return err
	}
	resp, err := p.transportTo(to).RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return x.relay(resp, nil)
}
