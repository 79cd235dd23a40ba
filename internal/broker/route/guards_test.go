package route

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/route/keyed"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/hosts"
)

// In the landlock tier, any process of the host can reach the broker's port.
func TestEveryRouteNeedsASecretOfTheRun(t *testing.T) {
	n := newNetwork(t, httptest.NewServer)
	r := newRig(t, n.config(t, "a.example.com:80"), broker.Config{MCP: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})})

	address := r.env("FUMEHOOD_MCP_URL")
	r.expect(200, "POST", address, "")
	r.expect(404, "POST", address[:len(address)-1], "")

	testkit.Contains(t, r.get("http://a.example.com/", ""), "reached")
	proxy, _ := url.Parse(r.env("HTTPS_PROXY"))
	for _, proxy.User = range []*url.Userinfo{nil, url.UserPassword("fumehood", "guess")} {
		r.env = getenv("HTTPS_PROXY=" + proxy.String())
		testkit.Contains(t, r.get("http://a.example.com/", ""), "needs the user and password")
	}
}

// keyedRig serves an API that has a key, and reports each request that gets there.
func keyedRig(t *testing.T, answer http.HandlerFunc) (r *rig, seen chan string) {
	seen = make(chan string, 9)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- fmt.Sprint(r.Method, " ", r.URL, " ", r.Header)
		answer(w, r)
	}))
	t.Cleanup(upstream.Close)
	return newRig(t, Config{Credentials: []keyed.Credential{{Name: "LINT_KEY", URL: upstream.URL}}, Getenv: getenv("LINT_KEY=" + testkit.Secret())}), seen
}

const lintKey = "X-Api-Key: ${LINT_KEY}"

func TestAReplyBringsNoSessionAndNothingUnreadable(t *testing.T) {
	session := testkit.Secret()
	r, _ := keyedRig(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "session="+session)
		w.Header().Set("X-Kept", "yes")
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/signed?s="+session, http.StatusFound)
		case "/packed":
			w.Header().Set("Content-Encoding", "br")
			fmt.Fprint(w, "what no scan can read")
		}
	})
	plain := r.expect(200, "GET", "${LINT_KEY_URL}/", "", lintKey)
	testkit.Contains(t, plain, "X-Kept")
	testkit.Lacks(t, plain+r.expect(502, "GET", "${LINT_KEY_URL}/moved", "", lintKey), session)
	testkit.Contains(t, r.expect(502, "GET", "${LINT_KEY_URL}/packed", "", lintKey), "compressed")
}

func TestARequestCannotGetAroundTheMasks(t *testing.T) {
	r, seen := keyedRig(t, func(http.ResponseWriter, *http.Request) {})
	r.expect(403, "TRACE", "${LINT_KEY_URL}/", "", lintKey)
	r.expect(403, "GET", "${LINT_KEY_URL}/${LINT_KEY}", "", lintKey)
	r.expect(415, "POST", "${LINT_KEY_URL}/", "x", lintKey, "Content-Encoding: gzip")
	r.expect(200, "GET", "${LINT_KEY_URL}/?kept=1&api_key=mine", "", lintKey, "Range: bytes=0-3", "Cookie: mine", "X-Kept: yes")
	sent := <-seen
	testkit.Contains(t, sent, "GET /?kept=1 ", "X-Kept")
	testkit.Lacks(t, sent, "Range", "mine")
}

func TestACredentialIsNoWayToGitHub(t *testing.T) {
	config := Config{Credentials: []keyed.Credential{{Name: "MINE", URL: "https://api.github.com"}}, Getenv: getenv("MINE=" + testkit.Secret())}
	_, err := open(config, broker.Config{})
	testkit.Contains(t, fmt.Sprint(err), "write to GitHub unchecked")
	config.Tunnel.Unsafe, _ = hosts.ParseList("api.github.com")
	if _, err := open(config, broker.Config{}); err != nil {
		t.Error(err)
	}
}

func TestTheProviderReadsARequestAsWeDid(t *testing.T) {
	eachProvider(t, hello, broker.Config{}, func(t *testing.T, r *rig, d dialect, model *fakemodel.Server, _ string) {
		with := func(members string) string { return "{" + members + "," + d.plain[1:] }
		testkit.Contains(t, r.expect(400, "POST", d.address, with(`"tool_choice":null,"toolChoice":null`), d.headers...), "repeats a key")
		if stored, ok := map[string]string{"openai": `"prompt":{"id":"p"}`, "gemini": `"cachedContent":"c"`}[path.Base(t.Name())]; ok {
			testkit.Contains(t, r.expect(403, "POST", d.address, with(stored), d.headers...), "what the provider stores")
		}
		r.expect(200, "POST", d.address, with(`"api_base":"elsewhere"`), append(d.headers, "X-Portkey-Custom-Host: elsewhere")...)
		testkit.Lacks(t, fmt.Sprint(model.Requests())+model.Bodies(), "elsewhere")
	})
}

func TestASecretLeavesInNoAddress(t *testing.T) {
	r, hub, _ := newGitHubRig(t)
	testkit.Contains(t, r.expect(403, "GET", repo+"/contents/${GITHUB_TOKEN}", "", authorized), "holds a secret")
	testkit.Contains(t, r.graphQL(`{ `+ours+` { object(expression: "${GITHUB_TOKEN}") { oid } } }`, "{}"), "holds a secret")
	if sent := hub.Requests(); len(sent) > 0 {
		t.Errorf("GitHub got %v", sent)
	}

	n, secret := newNetwork(t, httptest.NewTLSServer), testkit.Secret()
	r = newRig(t, n.config(t, "*.example.com"))
	r.Learn("S", secret)
	if testkit.Contains(t, r.get("https://"+secret+".example.com/", ""), "holds a secret"); n.asked > 0 {
		t.Error("the name was looked up")
	}
}

// Plain HTTP could ask the server behind an allowed name for any other site.
func TestATunnelToPort443CarriesOnlyTLS(t *testing.T) {
	r := newRig(t, newNetwork(t, httptest.NewServer).config(t, "a.example.com", "a.example.com:8080"))
	proxy, _ := url.Parse(r.env("HTTPS_PROXY"))
	password, _ := proxy.User.Password()
	login := http.Request{Header: http.Header{}}
	login.SetBasicAuth(proxy.User.Username(), password)
	for port, want := range map[int]bool{443: false, 8080: true} {
		conn, err := net.Dial("tcp", proxy.Host)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(conn, "CONNECT a.example.com:%d HTTP/1.1\r\nHost: a\r\nProxy-Authorization: %s\r\n\r\nGET / HTTP/1.0\r\nHost: other\r\n\r\n", port, login.Header.Get("Authorization"))
		reply, _ := io.ReadAll(conn)
		if conn.Close(); strings.Contains(string(reply), "reached other") != want {
			t.Errorf("port %d: %s", port, reply)
		}
	}
}

func TestDraftsAreBounded(t *testing.T) {
	r, _, _ := newGitHubRig(t)
	for range broker.MaxDrafts {
		r.expect(201, "POST", repo+"/issues/7/comments", `{"body":"more"}`, authorized)
	}
	testkit.Contains(t, r.expect(403, "POST", repo+"/issues/7/comments", `{"body":"more"}`, authorized), "at most 200")
}
