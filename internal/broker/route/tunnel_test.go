package route

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/route/tunnel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/hosts"
)

// network stands in for DNS and the internet: whatever is dialled, the
// connection goes to a server of the test's.
type network struct {
	server *httptest.Server
	mu     sync.Mutex
	dialed []string
	asked  int
}

const publicAddress = "93.184.215.14"

func (n *network) config(t *testing.T, names ...string) Config {
	allowed, err := hosts.ParseList(names...)
	if err != nil {
		t.Fatal(err)
	}
	return Config{Tunnel: tunnel.Config{
		Allow: allowed,
		Resolve: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			n.mu.Lock()
			defer n.mu.Unlock()
			address, private := map[string]string{
				"loop": "127.0.0.1", "lan": "10.1.2.3", "link": "169.254.1.1", "mapped": "::ffff:10.1.2.3", "six": "fd00::1", "shared": "100.64.0.1",
			}[strings.TrimSuffix(host, ".example.com")]
			if n.asked++; !private {
				address = publicAddress
			}
			return []netip.Addr{netip.MustParseAddr(address)}, nil
		},
		Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.dialed = append(n.dialed, address)
			return new(net.Dialer).DialContext(ctx, "tcp", n.server.Listener.Addr().String())
		},
	}}
}

func newNetwork(t *testing.T, start func(http.Handler) *httptest.Server) *network {
	n := &network{server: start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "reached ", r.Host) }))}
	t.Cleanup(n.server.Close)
	return n
}

func (r *rig) get(address, serverName string) string {
	proxy, _ := url.Parse(r.env("HTTPS_PROXY"))
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), TLSClientConfig: &tls.Config{ServerName: serverName, InsecureSkipVerify: true}}
	defer transport.CloseIdleConnections()
	resp, err := (&http.Client{Transport: transport}).Get(address)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return string(body)
}

func TestTunnels(t *testing.T) {
	n := newNetwork(t, httptest.NewTLSServer)
	r := newRig(t, n.config(t, "*.example.com", "10.9.9.9:8443"))
	testkit.Contains(t, r.get("https://A.example.com/", ""), "reached")
	if fmt.Sprint(n.asked, n.dialed) != "1 ["+publicAddress+":443]" {
		t.Errorf("%d look-ups, and dialled %v", n.asked, n.dialed)
	}
	testkit.Contains(t, r.get("https://10.9.9.9:8443/", ""), "reached")
	testkit.Lacks(t, r.get("https://a.example.com/", "other.example.org"), "reached")

	n.dialed = nil
	for _, host := range []string{
		"loop.example.com", "lan.example.com", "link.example.com", "mapped.example.com", "six.example.com", "shared.example.com",
		"a.example.com:22", "notexample.com", "10.9.9.9", "api.github.com", "api.anthropic.com",
	} {
		testkit.Lacks(t, r.get("https://"+host+"/", ""), "reached")
	}
	if len(n.dialed) > 0 {
		t.Errorf("dialled %v", n.dialed)
	}
	testkit.Contains(t, r.get("https://pypi.org/", ""), "allow-host: pypi.org")
	r.Close()
	testkit.Contains(t, fmt.Sprint(r.RefusedHosts()), "allow-host: a.example.com:22", "allow-host: pypi.org", "unsafe-allow-host: api.github.com")
}

func TestPlainHTTP(t *testing.T) {
	n := newNetwork(t, httptest.NewServer)
	r := newRig(t, n.config(t, "a.example.com:80"))
	testkit.Contains(t, r.get("http://a.example.com/", ""), "reached a.example.com")
	testkit.Contains(t, r.get("http://b.example.com/", ""), "not an allowed host")
}

func TestGitHubsHostsNeedTheUnsafeSetting(t *testing.T) {
	n := newNetwork(t, httptest.NewTLSServer)
	config := n.config(t, "raw.githubusercontent.com")
	_, err := open(config, broker.Config{})
	testkit.Contains(t, fmt.Sprint(err), "unsafe-allow-host")
	config.Tunnel.Allow, config.Tunnel.Unsafe = nil, config.Tunnel.Allow
	testkit.Contains(t, newRig(t, config).get("https://raw.githubusercontent.com/", ""), "reached")
}

func TestThroughACorporateProxy(t *testing.T) {
	inner := newNetwork(t, httptest.NewTLSServer)
	corporate := newRig(t, inner.config(t, "a.example.com")) // another broker plays it
	config := inner.config(t, "a.example.com")
	proxy, _ := url.Parse(corporate.env("HTTPS_PROXY"))
	config.Getenv = getenv("HTTPS_PROXY=" + proxy.String())
	config.Tunnel.Dial = func(ctx context.Context, _, address string) (net.Conn, error) {
		if address != proxy.Host {
			return nil, fmt.Errorf("dialled %s past the proxy", address)
		}
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	testkit.Contains(t, newRig(t, config).get("https://a.example.com/", ""), "reached")
	testkit.Contains(t, corporate.record(), "CONNECT a.example.com:443")
}

// Node's proxy agent tunnels even plain HTTP, also to the broker itself.
func TestATunnelToTheBrokerIsCheckedLikeAnyRequest(t *testing.T) {
	r, _, _ := newGitHubRig(t)
	api, _ := url.Parse(r.env("GITHUB_API_URL"))
	for path, want := range map[string]string{"/repos/octo/demo/pulls/7": "The title", "/user": "403 Forbidden"} {
		conn, err := net.Dial("tcp", api.Host)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(conn, "CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\n\r\nGET %s HTTP/1.0\r\nHost: %[1]s\r\nAuthorization: token %[3]s\r\n\r\n", api.Host, api.Path+path, r.env("GITHUB_TOKEN"))
		reply, _ := io.ReadAll(conn)
		conn.Close()
		testkit.Contains(t, string(reply), "Connection established", want)
	}
}
