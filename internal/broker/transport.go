package broker

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/fumehood/fumehood/internal/textfile"
)

// NewTransport returns the supervisor's way out to GitHub and the providers.
// It goes through the proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY name. Beside
// the system's authorities it trusts those in SSL_CERT_FILE and in
// NODE_EXTRA_CA_CERTS, which self-hosted runners set for other actions.
func NewTransport(getenv func(name string) string) (http.RoundTripper, error) {
	var authorities []byte
	for _, variable := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		if path := getenv(variable); path != "" {
			certificates, err := readCertificates(path)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", variable, err)
			}
			authorities = append(authorities, certificates+"\n"...)
		}
	}
	proxyFor := MachineProxy(getenv)
	// Parsing the system's authorities takes longer than a whole short run.
	return lazyTransport(sync.OnceValue(func() *http.Transport {
		t := &http.Transport{
			Proxy:               func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
			DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
			TLSHandshakeTimeout: 30 * time.Second,
			IdleConnTimeout:     time.Minute,
			MaxIdleConnsPerHost: 16,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute},
		}
		if authorities != nil {
			roots, err := x509.SystemCertPool()
			if err != nil {
				roots = x509.NewCertPool()
			}
			roots.AppendCertsFromPEM(authorities)
			t.TLSClientConfig = &tls.Config{RootCAs: roots}
		}
		return t
	})), nil
}

func readCertificates(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s is not in PEM form: %w", path, err)
	}
	if block, _ := pem.Decode(text); block == nil || !strings.Contains(string(text), "BEGIN CERTIFICATE") {
		return "", fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return string(text), nil
}

// Roots returns the authorities that a transport from NewTransport trusts; nil
// means the system's.
func (x *Exchange) Roots() *x509.CertPool {
	if t, ok := x.broker.config.Transport.(lazyTransport); ok && t().TLSClientConfig != nil {
		return t().TLSClientConfig.RootCAs
	}
	return nil
}

type lazyTransport func() *http.Transport

func (t lazyTransport) RoundTrip(r *http.Request) (*http.Response, error) { return t().RoundTrip(r) }

// MachineProxy returns the function that picks the corporate proxy, if any, for a URL.
func MachineProxy(getenv func(string) string) func(*url.URL) (*url.URL, error) {
	either := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToUpper(name))) }
	config := httpproxy.Config{HTTPProxy: either("http_proxy"), HTTPSProxy: either("https_proxy"), NoProxy: either("no_proxy")}
	return config.ProxyFunc()
}
