package route

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/dev/fake/fakecloud"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/redact"
)

// rig is a broker with the view of the sandbox on it.
type rig struct {
	*broker.Broker
	t         testing.TB
	env       func(string) string
	stopped   chan error
	transport http.RoundTripper

	mu     sync.Mutex
	events []broker.Event
}

func getenv(env ...string) func(string) string {
	return func(name string) string {
		for _, variable := range env {
			if value, ok := strings.CutPrefix(variable, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

func open(routes Config, config broker.Config) (b *broker.Broker, err error) {
	if routes.Getenv == nil {
		routes.Getenv = getenv()
	}
	if routes.ReadFile = os.ReadFile; routes.MayReach == nil {
		routes.MayReach = func(*url.URL) error { return nil }
	}
	if config.Transport == nil {
		if config.Transport, err = broker.NewTransport(routes.Getenv); err != nil {
			return nil, err
		}
	}
	config.Redactor = cmp.Or(config.Redactor, redact.New())
	b = broker.New(config)
	if err := Open(b, routes); err != nil {
		return b, err
	}
	return b, b.Prepare(context.Background())
}

func newRig(t testing.TB, routes Config, shared ...broker.Config) *rig {
	t.Helper()
	config := append(shared, broker.Config{})[0]
	r := &rig{t: t, stopped: make(chan error, 1), transport: http.DefaultTransport}
	config.Stop = func(err error) { r.stopped <- err }
	if config.OnEvent == nil {
		config.OnEvent = func(e broker.Event) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.events = append(r.events, e)
			return nil
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		r.Broker, err = open(routes, config)
	}
	if err != nil {
		t.Fatal(err)
	}
	r.Serve(listener)
	t.Cleanup(func() { r.Close() })
	r.env = getenv(r.Env(listener.Addr().String())...)
	if strings.HasPrefix(t.Name(), atFixedAddresses) {
		r.insist()
	}
	return r
}

func (r *rig) record() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return fmt.Sprint(r.events)
}

// open sends a request, with the sandbox's variables expanded in all its parts.
func (r *rig) open(method, address, body string, headers ...string) *http.Response {
	r.t.Helper()
	expand := func(s string) string {
		for _, part := range strings.Split(s, "${")[1:] {
			name, _, _ := strings.Cut(part, "}")
			s = strings.ReplaceAll(s, "${"+name+"}", r.env(name))
		}
		return s
	}
	request, err := http.NewRequest(method, expand(address), strings.NewReader(expand(body)))
	if err != nil {
		r.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		name, value, _ := strings.Cut(expand(header), ": ")
		request.Header.Set(name, value)
	}
	resp, err := r.transport.RoundTrip(request)
	if err != nil {
		r.t.Fatal(err)
	}
	return resp
}

// expect returns the reply's headers and body.
func (r *rig) expect(status int, method, address, body string, headers ...string) string {
	r.t.Helper()
	resp := r.open(method, address, body, headers...)
	defer resp.Body.Close()
	reply, _ := io.ReadAll(resp.Body)
	if resp.StatusCode != status {
		r.t.Errorf("%s %s %s: status %d, want %d\n%s", method, address, body, resp.StatusCode, status, reply)
	}
	return fmt.Sprint(resp.Header, "\n", string(reply))
}

// dialect is how to talk to one provider.
type dialect struct {
	address, other string
	headers        []string
	// The requests: one with TEXT to fill in, one with a tool that runs at the
	// provider, and one with content by URL.
	plain, searching, fetching string
}

var dialects = map[fakemodel.Provider]dialect{
	fakemodel.Anthropic: {
		"${ANTHROPIC_BASE_URL}/v1/messages", "${ANTHROPIC_BASE_URL}/v1/files", []string{"X-Api-Key: ${ANTHROPIC_API_KEY}", "Anthropic-Version: 2023-06-01"},
		`{"model":"m","max_tokens":9,"stream":true,"messages":[{"role":"user","content":"TEXT"}]}`,
		`{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"x"}],"tools":[{"type":"web_search_20250305","name":"web_search"}],"mcp_servers":[{"url":"https://example.com"}]}`,
		`{"model":"m","max_tokens":9,"messages":[{"role":"user","content":[{"type":"image","source":{"type":"url","url":"https://example.com"}}]}]}`,
	},
	fakemodel.OpenAI: {
		"${OPENAI_BASE_URL}/responses", "${OPENAI_BASE_URL}/files", []string{"Authorization: Bearer ${OPENAI_API_KEY}"},
		`{"model":"m","stream":true,"input":[{"role":"user","content":"TEXT"}]}`,
		`{"model":"m","input":[{"role":"user","content":"x"}],"tools":[{"type":"web_search"},{"type":"mcp","server_url":"https://example.com"}]}`,
		`{"model":"m","input":[{"role":"user","content":[{"type":"input_image","image_url":"https://example.com"}]}]}`,
	},
	fakemodel.Gemini: {
		"${GOOGLE_GEMINI_BASE_URL}/v1beta/models/m:streamGenerateContent?alt=sse", "${GOOGLE_GEMINI_BASE_URL}/v1beta/files", []string{"X-Goog-Api-Key: ${GEMINI_API_KEY}"},
		`{"contents":[{"role":"user","parts":[{"text":"TEXT"}]}]}`,
		`{"contents":[{"role":"user","parts":[{"text":"x"}]}],"tools":[{"google_search":{}},{"urlContext":{}}]}`,
		`{"contents":[{"role":"user","parts":[{"file_data":{"file_uri":"https://example.com"}}]}]}`,
	},
}

func eachProvider(t *testing.T, turn func(key string) fakemodel.Turn, config broker.Config, f func(t *testing.T, r *rig, d dialect, model *fakemodel.Server, key string)) {
	for provider, d := range dialects {
		t.Run(string(provider), func(t *testing.T) {
			key := testkit.Secret()
			model := fakemodel.New(t, provider, key, turn(key))
			f(t, newRig(t, Config{Providers: []string{string(provider)}, Getenv: getenv(model.Env()...)}, config), d, model, key)
		})
	}
	eachLogin(t, turn, config, func(t *testing.T, r *rig, d dialect, cloud *fakecloud.Cloud, key string) {
		f(t, r, d, cloud.Model(fakemodel.Provider(path.Base(t.Name()))), key)
	})
}

func hello(string) fakemodel.Turn { return fakemodel.Say("Hello there.") }
