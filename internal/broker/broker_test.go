package broker

import (
	"bufio"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/redact"
)

// rig is a broker with the view of the sandbox on it.
type rig struct {
	*Broker
	t       *testing.T
	env     func(string) string
	stopped chan error

	mu     sync.Mutex
	events []Event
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

func newRig(t *testing.T, config Config) *rig {
	t.Helper()
	r := &rig{t: t, stopped: make(chan error, 1)}
	if config.Redactor == nil {
		config.Redactor = redact.New()
	}
	config.Stop = func(err error) { r.stopped <- err }
	if config.OnEvent == nil {
		config.OnEvent = func(e Event) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.events = append(r.events, e)
			return nil
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		r.Broker, err = New(config)
	}
	if err != nil {
		t.Fatal(err)
	}
	for name, placeholder := range r.Placeholders() {
		r.door.learn(name, placeholder)
	}
	r.Serve(listener)
	t.Cleanup(func() { r.Close() })
	r.env = getenv(r.Env(listener.Addr().String())...)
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
	resp, err := http.DefaultTransport.RoundTrip(request)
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

func eachProvider(t *testing.T, turn func(key string) fakemodel.Turn, config Config, f func(t *testing.T, r *rig, d dialect, model *fakemodel.Server, key string)) {
	for provider, d := range dialects {
		t.Run(string(provider), func(t *testing.T) {
			key := testkit.Secret()
			model := fakemodel.New(t, provider, key, turn(key))
			config.Providers, config.Getenv = []string{string(provider)}, getenv(model.Env()...)
			f(t, newRig(t, config), d, model, key)
		})
	}
}

func hello(string) fakemodel.Turn { return fakemodel.Say("Hello there.") }

func TestTheKeyGoesIntoTheHeaderAlone(t *testing.T) {
	quoting := func(key string) fakemodel.Turn { return fakemodel.Turn{Status: 400, Text: "bad key " + key} }
	eachProvider(t, quoting, Config{}, func(t *testing.T, r *rig, d dialect, model *fakemodel.Server, key string) {
		_, placeholder, _ := strings.Cut(d.headers[0], ": ")
		reply := r.expect(400, "POST", d.address, strings.Replace(d.plain, "TEXT", placeholder+" "+key, 1), append(d.headers, "User-Agent: "+placeholder)...)
		testkit.Contains(t, reply, "bad key [REDACTED:")
		testkit.Lacks(t, reply+model.Bodies()+r.record()+fmt.Sprint(r.Env("")), key)
		if sent := fmt.Sprint(model.Requests()); strings.Count(sent, key) != 1 || strings.Contains(sent, "placeholder_") {
			t.Errorf("the provider got %s", sent)
		}
		testkit.Contains(t, r.record(), string(SecretAlert))
	})
}

func TestOnlyInferenceIsForwarded(t *testing.T) {
	eachProvider(t, hello, Config{}, func(t *testing.T, r *rig, d dialect, model *fakemodel.Server, _ string) {
		name, _, _ := strings.Cut(d.headers[0], ": ")
		r.expect(401, "POST", d.address, d.plain, name+": a-key-of-the-attackers")
		r.expect(403, "POST", d.other, d.plain, d.headers...)
		r.expect(403, "POST", d.address, d.fetching, d.headers...)
		r.expect(426, "GET", d.address, "", append(d.headers, "Connection: Upgrade", "Upgrade: websocket")...)
		if len(model.Requests()) > 0 {
			t.Errorf("the provider got %v", model.Requests())
		}
		r.expect(200, "POST", d.address, d.searching, d.headers...)
		testkit.Lacks(t, model.Bodies(), "search", "example.com", "urlContext")
		testkit.Contains(t, r.record(), string(ForeignKeyAlert), string(ReachOutAlert), string(Removed))
	})
}

func TestRepliesStream(t *testing.T) {
	var rest chan struct{}
	slow := func(string) fakemodel.Turn {
		rest = make(chan struct{})
		return fakemodel.Turn{Text: "Hello there.", Hold: rest}
	}
	eachProvider(t, slow, Config{}, func(t *testing.T, r *rig, d dialect, _ *fakemodel.Server, _ string) {
		resp := r.open("POST", d.address, d.plain, d.headers...)
		defer resp.Body.Close()
		if first, err := bufio.NewReader(resp.Body).ReadString('\n'); err != nil { // while the provider still holds the rest
			t.Error(first, err)
		}
		close(rest)
	})
}

func TestBudgets(t *testing.T) {
	for setting, config := range map[string]Config{"max-requests": {MaxRequests: 2}, "max-tokens": {MaxTokens: fakemodel.InputTokens + fakemodel.OutputTokens + 1}} {
		eachProvider(t, hello, config, func(t *testing.T, r *rig, d dialect, _ *fakemodel.Server, _ string) {
			r.expect(200, "POST", d.address, d.plain, d.headers...)
			r.expect(200, "POST", d.address, d.plain, d.headers...)
			r.expect(403, "POST", d.address, d.plain, d.headers...)
			if limit, ok := errors.AsType[*LimitError](<-r.stopped); !ok || limit.Setting != setting || r.Usage() != (Usage{2, 2 * fakemodel.InputTokens, 2 * fakemodel.OutputTokens}) {
				t.Errorf("stopped by %v after %+v", limit, r.Usage())
			}
		})
	}
}

func TestNothingPassesOffTheRecord(t *testing.T) {
	eachProvider(t, hello, Config{OnEvent: func(Event) error { return io.ErrShortWrite }}, func(t *testing.T, r *rig, d dialect, model *fakemodel.Server, _ string) {
		r.expect(403, "POST", d.address, d.plain, d.headers...)
		if err := <-r.stopped; !errors.Is(err, io.ErrShortWrite) || len(model.Requests()) > 0 {
			t.Error(err, model.Requests())
		}
	})
}

func TestAnyKeyedAPI(t *testing.T) {
	key, seen := testkit.Secret(), make(chan string, 9)
	upstream := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- fmt.Sprint(r.URL, " ", r.Header.Get("X-Api-Key"), " ", string(body))
		fmt.Fprint(w, "you are ", r.Header.Get("X-Api-Key"))
	}))
	defer upstream.Close()
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: upstream.Certificate().Raw}))})
	config := Config{Credentials: []Credential{{"LINT_KEY", upstream.URL + "/v2"}}, Getenv: getenv("LINT_KEY=" + key)}
	const header = "X-Api-Key: ${LINT_KEY}"
	testkit.Contains(t, newRig(t, config).expect(502, "GET", "${LINT_KEY_URL}/a", "", header), "certificate")

	config.Getenv = getenv("LINT_KEY="+key, "SSL_CERT_FILE="+dir+"/ca.pem")
	r := newRig(t, config)
	testkit.Contains(t, r.expect(200, "POST", "${LINT_KEY_URL}/check", "${LINT_KEY}", header), "you are [REDACTED:LINT_KEY]")
	r.expect(403, "GET", "${LINT_KEY_URL}/%2e%2e/admin", "", header)
	if got, want := <-seen, "/v2/check "+key+" [REDACTED:placeholder-LINT_KEY]"; got != want || len(seen) > 0 {
		t.Errorf("the API got %q, want %q", got, want)
	}
}
