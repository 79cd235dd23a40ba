package route

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/route/keyed"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/hosts"
)

// The upstream of every route is one server, which counts what reaches it.
func TestARequestThatCannotBeRecordedIsRefused(t *testing.T) {
	for name, ask := range map[string]func(*rig, int){
		"keyed":   func(r *rig, status int) { r.expect(status, "GET", "${LINT_KEY_URL}/", "", lintKey) },
		"REST":    func(r *rig, status int) { r.expect(status, "GET", repo, "", authorized) },
		"GraphQL": func(r *rig, _ int) { r.graphQL("{"+ours+"{name}}", "{}") },
		"draft":   func(r *rig, status int) { r.expect(status, "POST", repo+"/pulls/7/reviews", "{}", authorized) },
		"proxy":   func(r *rig, _ int) { r.get("http://a.example.com/", "") },
		"tunnel":  func(r *rig, _ int) { r.get("https://a.example.com/", "") },
	} {
		for status, fault := range map[int]error{200: nil, 403: io.ErrShortWrite} {
			reached := make(chan bool, 9)
			n := newNetwork(t, func(http.Handler) *httptest.Server {
				return httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached <- true }))
			})
			config := n.config(t, "a.example.com", "a.example.com:80")
			config.Credentials, config.Getenv = []keyed.Credential{{Name: "LINT_KEY", URL: n.server.URL}}, getenv("LINT_KEY="+testkit.Secret())
			config.GitHub = testGitHub(n.server.URL, n.server.URL, testkit.Secret())
			config.Tunnel.Unsafe, _ = hosts.ParseList(n.server.Listener.Addr().String())
			r := newRig(t, config, broker.Config{MCP: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), OnEvent: func(broker.Event) error { return fault }})
			ask(r, status)
			r.expect(status, "POST", "${FUMEHOOD_MCP_URL}", "")
			r.Close()
			if effects := len(reached) + len(n.dialed) + len(r.Drafts()); (effects > 0) != (fault == nil) {
				t.Errorf("%s, when recording gives %v: %d effects", name, fault, effects)
			}
			if fault != nil && !errors.Is(<-r.stopped, fault) {
				t.Errorf("%s: the run was stopped for another cause", name)
			}
		}
	}
}

func TestAToolCallThatCannotBeRecordedIsWithheld(t *testing.T) {
	key := testkit.Secret()
	model := fakemodel.New(t, fakemodel.Anthropic, key, fakemodel.Shell("ls"))
	for fault, want := range map[error]bool{nil: true, io.ErrShortWrite: false} {
		r := newRig(t, Config{Providers: []string{"anthropic"}, Getenv: getenv(model.Env()...)}, broker.Config{OnEvent: func(e broker.Event) error {
			if e.Kind == broker.ToolCall {
				return fault
			}
			return nil
		}})
		d := dialects[fakemodel.Anthropic]
		if reply := r.expect(200, "POST", d.address, `{"tools":[{"name":"Bash"}],`+d.plain[1:], d.headers...); strings.Contains(reply, "content_block_stop") != want {
			t.Errorf("when recording gives %v, the agent got %s", fault, reply)
		}
	}
}

func TestAPanicIsRecordedAndStopsTheRun(t *testing.T) {
	key := testkit.Secret()
	routes := Config{Providers: []string{"openai"}, Getenv: getenv("OPENAI_API_KEY="+key, "OPENAI_BASE_URL=http://127.0.0.1:1")}
	r := newRig(t, routes, broker.Config{Transport: panicking("out of range, near " + key)})
	request, _ := http.NewRequest(http.MethodGet, r.env("OPENAI_BASE_URL")+"/models", nil)
	request.Header.Set("Authorization", r.env("OPENAI_API_KEY"))
	if resp, err := http.DefaultTransport.RoundTrip(request); err == nil {
		resp.Body.Close()
		t.Errorf("the agent got %s", resp.Status)
	}
	if len(r.stopped) == 0 {
		t.Fatal("the run goes on")
	}
	for _, told := range []string{fmt.Sprint(<-r.stopped), r.record()} {
		testkit.Contains(t, told, "a bug in Fumehood: out of range")
		testkit.Lacks(t, told, key)
	}
	r.expect(403, "GET", "${OPENAI_BASE_URL}/models", "", "Authorization: ${OPENAI_API_KEY}")
}

type panicking string

func (p panicking) RoundTrip(*http.Request) (*http.Response, error) { panic(p) }

func TestAPanicInTheBackgroundStopsTheRun(t *testing.T) {
	d, model := dialects[fakemodel.OpenAI], fakemodel.New(t, fakemodel.OpenAI, testkit.Secret(), fakemodel.Say("Hello."))
	r := newRig(t, Config{Providers: []string{"openai"}, Getenv: getenv(model.Env()...), OnShown: func(string) { panic("out of range") }})
	r.expect(200, "POST", d.address, d.plain, d.headers...)
	if r.Close(); len(r.stopped) == 0 {
		t.Error("the run goes on")
	}
	testkit.Contains(t, r.record(), "a bug in Fumehood: out of range")
}
