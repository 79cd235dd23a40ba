// Package tunnel is the route to the allowed hosts: an HTTP and CONNECT proxy.
package tunnel

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/hosts"
)

// Config says which hosts can be reached, and how.
type Config struct {
	// Allow can be reached. Unsafe can too, even if another route stands for them.
	Allow, Unsafe hosts.List
	// Public allows every public host as well, on any port.
	Public bool
	// NoPassword is for a broker on a loopback of the sandbox's own. All that can
	// reach it could read the password, and Java and browsers cannot send one.
	NoPassword bool
	// Setting is what refusals call Allow. The default is allow-host.
	Setting string
	// Resolve and Dial are the system's unless set.
	Resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

type proxy struct {
	Config
	password       string
	guarded        hosts.List
	corporateProxy func(*url.URL) (*url.URL, error)
}

// Open adds the route, which takes every request for a proxy. A tunnel to one
// of the guarded hosts would go around another route's rules.
func Open(b *broker.Broker, config Config, guarded hosts.List, getenv func(string) string) error {
	p := &proxy{config, b.Password(), guarded, broker.MachineProxy(getenv)}
	p.Setting = cmp.Or(p.Setting, "allow-host")
	if p.Resolve == nil {
		p.Resolve = net.DefaultResolver.LookupNetIP
	}
	if p.Dial == nil {
		p.Dial = new(net.Dialer).DialContext
	}
	if i := slices.IndexFunc(p.Allow, p.isGuarded); i >= 0 {
		return fmt.Errorf("allow-host %s: %s", p.Allow[i], guardedReason)
	}
	b.Add(p)
	return nil
}

const guardedReason = "a tunnel to GitHub or a model provider would bypass the checks on their APIs; use scope or provider, or accept that with unsafe-allow-host"

func (p *proxy) isGuarded(h hosts.Host) bool { return p.guarded.Includes(h) && !p.Unsafe.Covers(h) }

func (p *proxy) Needs(address string) (env, home map[string]string) {
	proxy, direct := "http://fumehood:"+p.password+"@"+address, "localhost,127.0.0.1,::1,0.0.0.0"
	return map[string]string{"HTTP_PROXY": proxy, "http_proxy": proxy, "HTTPS_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": direct, "no_proxy": direct}, nil
}

func (p *proxy) Claim(x *broker.Exchange) bool {
	if x.IsDirect() {
		return false
	}
	x.Service = "proxy"
	return true
}

func (p *proxy) Answer(x *broker.Exchange) error {
	if x.R.Method == http.MethodConnect {
		x.Subject, x.Shape = "CONNECT "+x.R.Host, tunnelError
		return p.tunnel(x)
	}
	x.Subject = x.R.Method + " " + x.R.URL.Scheme + "://" + x.R.URL.Host + x.Path
	return p.forward(x)
}

// admit decides whether the request may reach the host that u names.
func (p *proxy) admit(x *broker.Exchange, u *url.URL) (destination, error) {
	credentials := http.Request{Header: http.Header{"Authorization": x.R.Header["Proxy-Authorization"]}}
	if _, password, _ := credentials.BasicAuth(); !p.NoPassword && !broker.SameSecret(password, p.password) {
		x.W.Header().Set("Proxy-Authenticate", `Basic realm="fumehood"`)
		return destination{}, broker.Refuse(http.StatusProxyAuthRequired, "the proxy needs the user and password in $HTTPS_PROXY")
	}
	host, err := hosts.Of(u)
	switch {
	case err != nil || x.MaskOutgoing(u.Host) != u.Host: // even a look-up would carry the secret out
		return destination{}, broker.Refuse(http.StatusForbidden, "the host's name is malformed or holds a secret").Raising(broker.RefusedHostAlert)
	case p.isGuarded(host):
		return destination{}, refuseHost(x, "unsafe-allow-host", host, "%s is refused: "+guardedReason)
	case !p.Allow.Covers(host) && !p.Unsafe.Covers(host) && (!p.Public || !host.MayBePublic()):
		return destination{}, refuseHost(x, p.Setting, host, "%[1]s is not an allowed host; the maintainer can add \""+p.Setting+": %[1]s\"")
	}
	return p.locate(x.R.Context(), host, u)
}

func refuseHost(x *broker.Exchange, setting string, host hosts.Host, format string) error {
	// Nobody should be invited to paste the address of a metadata service.
	if addr, ok := host.Address(); ok && !hosts.IsPublic(addr) || host.Name == "localhost" {
		return broker.Refuse(http.StatusForbidden, "%s is a private address that is not allowed; reach servers inside the sandbox without the proxy", host).Raising(broker.RefusedHostAlert)
	}
	value := host.String()
	if strings.HasPrefix(value, "[") { // YAML would see a list
		value = strconv.Quote(value)
	}
	x.NoteRefusedHost(setting + ": " + value)
	return broker.Refuse(http.StatusForbidden, format, host).Raising(broker.RefusedHostAlert)
}

// forward passes on a plain HTTP request.
func (p *proxy) forward(x *broker.Exchange) error {
	to, err := p.admit(x, x.R.URL)
	if err != nil {
		return err
	}
	if x.R.URL.Scheme != "http" {
		return broker.Refuse(http.StatusBadRequest, "only http:// URLs are forwarded; use CONNECT for the rest")
	}
	body, err := x.ReadBody(broker.MaxBody)
	if err != nil {
		return err
	}
	address := "http://" + strings.TrimSuffix(to.host.HostPort(), ":80") + x.MaskOutgoing(x.R.URL.RequestURI())
	req, err := http.NewRequestWithContext(x.R.Context(), x.R.Method, address, strings.NewReader(x.MaskOutgoing(body)))
	if err != nil {
		return broker.Refuse(http.StatusBadRequest, "the request's address is malformed")
	}
	req.Header = x.Headers(func(name string) bool { return !broker.IsHopHeader(name) })
	if err := x.Decide(broker.Allowed, to.reason()); err != nil {
		return err
	}
	resp, err := p.transportTo(x, to).RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return x.Relay(resp, nil)
}
