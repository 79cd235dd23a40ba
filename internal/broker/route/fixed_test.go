package route

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/hosts"
)

// insist makes the rig a client that knows only the services' own addresses,
// and trusts only the run's authority.
func (r *rig) insist() *rig {
	given := r.env
	proxy, _ := url.Parse(given("HTTPS_PROXY"))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(r.Authority())
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), TLSClientConfig: &tls.Config{RootCAs: roots}}
	r.t.Cleanup(transport.CloseIdleConnections)
	r.transport, r.env = transport, func(name string) string {
		if own, ok := map[string]string{
			"GITHUB_API_URL": "https://api.github.com", "GITHUB_GRAPHQL_URL": "https://api.github.com/graphql", "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
			"OPENAI_BASE_URL": "https://api.openai.com/v1", "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com",
		}[name]; ok {
			return own
		}
		return given(name)
	}
	return r
}

const atFixedAddresses = "TestEveryRuleHoldsAtTheFixedAddresses"

// Beneath this test, each rig insists.
func TestEveryRuleHoldsAtTheFixedAddresses(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"key": TestTheKeyGoesIntoTheHeaderAlone, "inference": TestOnlyInferenceIsForwarded, "stream": TestRepliesStream, "budgets": TestBudgets,
		"record": TestNothingPassesOffTheRecord, "reading": TestTheProviderReadsARequestAsWeDid, "gateways": TestNoGatewayIsMadeToSearchTheWeb,
		"scopes": TestReadsAreHeldToTheScopes, "replies": TestRepliesHoldNoCredential, "downloads": TestNoMediaTypeOrFieldCarriesADownloadToken,
		"none": TestScopeNoneForwardsNothing, "graphql": TestGraphQLIsPinnedToTheRepository, "addresses": TestASecretLeavesInNoAddress,
		"comments": TestCommentsBecomeDraftsAndOtherWritesAreRefused, "checks": TestChecksAndStatusesBecomeDrafts,
	} {
		t.Run(name, test)
	}
}

func TestAFixedAddressLeadsToItsOwnRouteAlone(t *testing.T) {
	model := fakemodel.New(t, fakemodel.Anthropic, testkit.Secret(), hello(""))
	n := newNetwork(t, httptest.NewTLSServer)
	config := n.config(t, "a.example.com")
	config.Providers, config.Getenv, config.GitHub = []string{"anthropic"}, getenv(model.Env()...), testGitHub(model.URL, model.URL, "")
	r := newRig(t, config, broker.Config{MCP: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})}).insist()
	d := dialects[fakemodel.Anthropic]

	r.expect(401, "POST", "https://api.github.com/anthropic/v1/messages", d.plain, d.headers...)
	r.expect(401, "POST", "https://api.github.com/../anthropic/v1/messages", d.plain, d.headers...)
	r.expect(401, "POST", "https://api.github.com"+regexp.MustCompile("/mcp/.*").FindString(r.env("FUMEHOOD_MCP_URL")), "")
	request, _ := http.NewRequest(http.MethodGet, "https://api.github.com/", nil)
	request.Host = "a.example.com"
	if resp, err := r.transport.RoundTrip(request); err != nil || resp.Body.Close() != nil || resp.StatusCode != http.StatusMisdirectedRequest {
		t.Errorf("another host within the connection: %v, %v", resp, err)
	}
	if len(model.Requests()) > 0 || len(n.dialed) > 0 {
		t.Errorf("forwarded %v, dialled %v", model.Requests(), n.dialed)
	}
	for _, host := range []string{"api.openai.com", "api.github.com:8443", "uploads.github.com", "a.api.github.com"} {
		testkit.Contains(t, r.get("https://"+host+"/", ""), "is refused")
	}
	testkit.Contains(t, r.expect(200, "POST", "https://API.Anthropic.com:443/v1/messages", strings.Replace(d.plain, "true", "false", 1), d.headers...), "Hello there.")
}

func TestAFixedAddressWithoutATunnel(t *testing.T) {
	r, _, _ := newGitHubRig(t)
	proxy, _ := url.Parse(r.env("HTTPS_PROXY"))
	for address, want := range map[string]string{
		"https://api.github.com/repos/octo/demo/pulls/7/files?per_page=1": "<https://api.github.com/repositories/",
		"https://api.github.com/user":                                     "only the repository under review",
		"https://uploads.github.com/repos/octo/demo/pulls/7":              "HTTP/1.0 40",
	} {
		conn, err := net.Dial("tcp", proxy.Host)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(conn, "GET %s HTTP/1.0\r\nAuthorization: token %s\r\n\r\n", address, r.env("GITHUB_TOKEN"))
		reply, _ := io.ReadAll(conn)
		conn.Close()
		testkit.Contains(t, string(reply), want)
	}
}

func TestOtherTLSIsLeftAlone(t *testing.T) {
	n := newNetwork(t, httptest.NewTLSServer)
	config := n.config(t, "a.example.com")
	config.GitHub = testGitHub("https://git.example.org/api/v3", "https://git.example.org/api/graphql", "")
	config.Tunnel.Unsafe, _ = hosts.ParseList("api.github.com")
	r := newRig(t, config).insist()
	for _, host := range []string{"a.example.com", "api.github.com"} {
		testkit.Contains(t, r.get("https://"+host+"/", ""), "reached "+host)
	}
	testkit.Contains(t, r.expect(403, "GET", "https://git.example.org/api/v3/user", "", authorized), "only the repository under review")
	if newRig(t, Config{}).Authority() != nil {
		t.Error("a broker without fixed addresses has an authority")
	}
}
