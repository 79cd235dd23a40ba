package broker

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/broker/authority"
	"github.com/fumehood/fumehood/internal/hosts"
)

// fixed are the hosts for which the broker itself answers TLS, since some
// clients can be given no other address. No other TLS is ever opened.
type fixed struct {
	prefixes  map[hosts.Host]string // of each host's route
	authority *authority.Authority
}

// StandFor makes a request for https://HOST/PATH one for prefix + /PATH, for
// each host and its route's prefix. Call it once, before Serve.
func (b *Broker) StandFor(prefixes map[hosts.Host]string) (err error) {
	var names []string
	for host := range prefixes {
		names = append(names, host.Name)
	}
	if slices.Sort(names); len(names) > 0 {
		b.fixed.prefixes = prefixes
		b.fixed.authority, err = authority.New(slices.Compact(names))
	}
	return err
}

// Authority returns the certificate, as PEM, that a client must trust to reach
// the fixed addresses. It is nil if there are none.
func (b *Broker) Authority() []byte {
	if b.fixed.authority == nil {
		return nil
	}
	return b.fixed.authority.PEM()
}

// host returns the host that r names, if it is one of the fixed.
func (f fixed) host(r *http.Request) (hosts.Host, bool) {
	host, err := hosts.Of(&url.URL{Scheme: "https", Host: r.Host})
	return host, err == nil && f.prefixes[host] != ""
}

// secure answers TLS on conn as the host with that name.
func (f fixed) secure(conn net.Conn, name string) net.Conn {
	return tls.Server(conn, &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"}, SessionTicketsDisabled: true,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return f.authority.Issue(name) },
	})
}

// redirect gives a request for a fixed address the path of its route, which
// then judges it like any other. It comes through TLS or, as axios sends it,
// as a request to the proxy for an https:// URL.
func (f fixed) redirect(x *Exchange) error {
	if x.R.TLS == nil && x.R.URL.Scheme != "https" {
		return nil
	}
	switch host, ok := f.host(x.R); {
	case ok && x.R.Method != http.MethodConnect && strings.HasPrefix(x.Path, "/"):
		x.Path, x.IsFixed = f.prefixes[host]+x.Path, true
	case x.R.TLS != nil:
		x.Subject = x.R.Method + " " + x.R.Host
		return Refuse(http.StatusMisdirectedRequest, "a connection to a fixed address leads to no other host").Raising(RefusedHostAlert)
	}
	return nil
}
