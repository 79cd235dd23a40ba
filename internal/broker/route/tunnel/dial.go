package tunnel

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/hosts"
)

const dialTimeout = 10 * time.Second

// destination is an allowed host, with the way to it.
type destination struct {
	host      hosts.Host
	addresses []netip.AddrPort // checked; the name is never resolved again
	via       *url.URL         // the corporate proxy, if any
}

func (d destination) reason() string {
	if d.via != nil {
		return "an allowed host, through the machine's proxy"
	}
	return fmt.Sprint("an allowed host, at ", d.addresses)
}

// locate resolves an allowed host once, and keeps the addresses that may be dialled.
func (p *proxy) locate(ctx context.Context, host hosts.Host, u *url.URL) (destination, error) {
	to := destination{host: host}
	var err error
	if to.via, err = p.corporateProxy(&url.URL{Scheme: u.Scheme, Host: host.HostPort()}); err != nil {
		return to, errors.New("the machine's proxy setting is malformed")
	}
	if addr, ok := host.Address(); ok {
		to.addresses = []netip.AddrPort{netip.AddrPortFrom(addr, host.Port)}
		return to, nil
	}
	found, err := p.Resolve(ctx, "ip", host.Name)
	if err != nil || len(found) == 0 {
		if to.via != nil { // behind a proxy, often only the proxy can resolve
			return to, nil
		}
		return to, fmt.Errorf("%s cannot be resolved", host.Name)
	}
	for _, addr := range found {
		addr = addr.Unmap()
		literal := hosts.Host{Name: addr.String(), Port: host.Port}
		named := p.Allow.Covers(literal) || p.Unsafe.Covers(literal)
		if named || hosts.IsPublic(addr) && !p.isGuarded(literal) {
			to.addresses = append(to.addresses, netip.AddrPortFrom(addr, host.Port))
		}
	}
	// The corporate proxy picks an address by itself, so all must be good.
	if len(to.addresses) == 0 || to.via != nil && len(to.addresses) < len(found) {
		return to, broker.Refuse(http.StatusForbidden, "%s resolves to a private address, which is allowed only if %s names the address too", host, p.Setting).Raising(broker.RefusedHostAlert)
	}
	return to, nil
}

// connect opens a stream to the destination.
func (p *proxy) connect(x *broker.Exchange, to destination) (conn net.Conn, err error) {
	if to.via != nil {
		return p.connectVia(x, to)
	}
	for _, address := range to.addresses {
		if conn, err = p.dialOne(x.R.Context(), address.String()); err == nil {
			break
		}
	}
	return conn, err
}

func (p *proxy) dialOne(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return p.Dial(ctx, "tcp", address)
}

// connectVia asks the corporate proxy for the host by name, which is what its
// own rules go by.
func (p *proxy) connectVia(x *broker.Exchange, to destination) (net.Conn, error) {
	proxyHost, err := hosts.Of(to.via)
	if err != nil || to.via.Scheme != "http" && to.via.Scheme != "https" {
		return nil, errors.New("the machine's proxy must be an http:// or https:// URL")
	}
	raw, err := p.dialOne(x.R.Context(), proxyHost.HostPort())
	if err != nil {
		return nil, fmt.Errorf("reaching the machine's proxy: %w", err)
	}
	ctx, cancel := context.WithTimeout(x.R.Context(), 3*dialTimeout)
	defer cancel()
	keepOpen := context.AfterFunc(ctx, func() { raw.Close() })
	conn := raw
	if to.via.Scheme == "https" {
		conn = tls.Client(raw, &tls.Config{ServerName: proxyHost.Name, RootCAs: x.Roots()})
	}
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.host.HostPort()}, Host: to.host.HostPort(), Header: http.Header{}}
	if user := to.via.User; user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := req.Write(conn); err != nil {
		return nil, fmt.Errorf("writing to the machine's proxy: %w", err)
	}
	reader := bufio.NewReader(conn)
	resp, err := http.ReadResponse(reader, req) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return nil, fmt.Errorf("reading from the machine's proxy: %w", err)
	}
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the machine's proxy answered %d", resp.StatusCode)
	}
	keepOpen()
	return broker.ReaderConn{Conn: conn, In: reader}, nil
}

// transportTo returns a transport for one plain HTTP request.
func (p *proxy) transportTo(x *broker.Exchange, to destination) *http.Transport {
	t := &http.Transport{DisableKeepAlives: true, Proxy: http.ProxyURL(to.via)}
	t.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		if to.via != nil {
			return p.dialOne(ctx, address)
		}
		return p.connect(x, to)
	}
	if to.via != nil && to.via.Scheme == "https" {
		t.TLSClientConfig = &tls.Config{RootCAs: x.Roots()}
	}
	return t
}
